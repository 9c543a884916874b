#!/bin/sh
# Memory and open files do not grow with the number of pictures.
# shellcheck source=tests/examples/edges/common.sh
. "$(dirname "$0")/common.sh"

few=300
many=3000
# Keeping each picture would cost 190 KiB, and keeping only its mask would cost 19 KiB.
allowed_growth_kib=16384

# AddressSanitizer would hold on to freed memory.
export ASAN_OPTIONS="${ASAN_OPTIONS:-}:quarantine_size_mb=1"
# shellcheck disable=SC3045 # every sh on Linux has it
ulimit -n 200 || bail_out 'cannot limit the open files'

# One file in ten fails while it is decoded.
head -c 9000 in/rgb-8.png >cut.png
mkdir many
for k in $(seq $many); do
    case $k in
    *0) ln cut.png "many/$k.png" ;;
    *) ln in/rgb-8.png "many/$k.png" ;;
    esac
done

# run_on COUNT: leaves the peak in the file peak-COUNT.
run_on() {
    # shellcheck disable=SC2046 # one word for each file
    "$built/tests/examples/edges/peak-memory" "peak-$1" "$built/examples/edges" -o out \
        $(seq -f 'many/%g.png' "$1") >stdout 2>stderr
    status=$?
    [ "$status" = 1 ] && [ "$(wc -l <stderr)" -eq $(($1 / 10)) ] &&
        [ "$(cut -d . -f 1 stdout)" = "$(seq "$1" | grep -v '0$')" ] &&
        [ "$(cut -d ' ' -f 2- stdout | uniq)" = "$(lines_of rgb-8.png | cut -d ' ' -f 2-)" ]
}

stays_small() {
    run_on $few || return
    echo "# $(cat peak-$few) KiB for $few files, $(cat peak-$many) KiB for $many"
    [ $(($(cat peak-$many) - $(cat peak-$few))) -lt $allowed_growth_kib ]
}

for WEFT_DEVICE in $(devices); do
    export WEFT_DEVICE
    # This fills a GPU's compile cache, so that no measured run loads the compiler.
    edges in/rgb-8.png
    check "$WEFT_DEVICE: $many files get their lines in order, with few open" run_on $many
    check "$WEFT_DEVICE: they take no more memory than $few" stays_small
done

done_testing
