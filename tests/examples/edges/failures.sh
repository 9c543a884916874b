#!/bin/sh
# What examples/edges does with bad files, and when it cannot or must not write.
# shellcheck source=tests/examples/edges/common.sh
. "$(dirname "$0")/common.sh"

good=in/rgb-8.png
size=$(wc -c <$good)
mkdir bad bad/folder.png
: >bad/empty.png
echo 'some words' >bad/text.png
head -c 20 $good >bad/cut-in-header.png
head -c $((size / 2)) $good >bad/cut-in-pixels.png
head -c $((size - 6)) $good >bad/cut-at-end.png
cp $good bad/corrupt.png
printf 'not what was here' | dd of=bad/corrupt.png bs=1 seek=$((size / 2)) conv=notrunc 2>/dev/null
samples claim bad/big.png 30000
samples claim bad/huge.png 2147483647

failed_saying() {
    [ "$status" = 1 ] && [ "$(wc -l <stderr)" -eq 1 ] && grep -q "^edges: $1" stderr
}

holds() {
    folder=$1
    shift
    [ "$(LC_ALL=C ls -A "$folder")" = "$(printf '%s\n' "$@")" ]
}

# is_reported NAME CAUSE
is_reported() {
    rm -rf out
    edges -o out in/grey-8.png "bad/$1" in/rgba-8.png
    failed_saying "bad/$1: $2" && [ "$(cat stdout)" = "$(lines_of grey-8.png rgba-8.png)" ] &&
        holds out grey-8.png rgba-8.png
}

a_failed_job_is_used_again() {
    set --
    for _ in $(seq 20); do
        set -- "$@" bad/cut-in-pixels.png $good $good
    done
    edges "$@"
    [ "$status" = 1 ] && [ "$(grep -c cut-in-pixels stderr)" = 20 ] &&
        [ "$(wc -l <stdout)" -eq 40 ] && [ "$(uniq stdout)" = "$(lines_of rgb-8.png)" ]
}

for WEFT_DEVICE in $(devices); do
    export WEFT_DEVICE
    check "$WEFT_DEVICE: a file cut in its pixels" is_reported cut-in-pixels.png '.*cut short'
    check "$WEFT_DEVICE: a file cut after its pixels" is_reported cut-at-end.png '.*cut short'
    check "$WEFT_DEVICE: corrupt pixels" is_reported corrupt.png '.'
    check "$WEFT_DEVICE: failures do not reach later pictures" a_failed_job_is_used_again
done

WEFT_DEVICE=cpu
check 'a missing file' is_reported missing.png 'No such file'
check 'a folder' is_reported folder.png 'Is a directory'
check 'an empty file' is_reported empty.png '.*empty'
check 'a text file' is_reported text.png 'not a PNG'
check 'a file cut in its header' is_reported cut-in-header.png '.*cut short'
check 'a header that claims gigabytes' is_reported big.png '.*30000x30000'
check 'a header that claims the largest size' is_reported huge.png '.*2147483647x2147483647'

a_huge_picture_in_a_pipe() {
    # shellcheck disable=SC2002 # With a redirection the program could see the size of the file.
    cat bad/huge.png | "$built/examples/edges" /dev/stdin >stdout 2>stderr
    status=$?
    failed_saying '/dev/stdin: .*do not fit'
}
check 'a picture too large for memory' a_huge_picture_in_a_pipe

keeps_its_input() {
    mkdir same && cp $good same/ && edges -o ./same/ same/rgb-8.png
    failed_saying 'same/rgb-8.png: .*replace the input' && cmp $good same/rgb-8.png &&
        holds same rgb-8.png
}
check 'an input is not replaced by its own edges' keeps_its_input

keeps_a_later_input() {
    mkdir later && cp in/grey-8.png later/rgb-8.png && ln -s later/rgb-8.png link.png
    edges -o later $good link.png
    failed_saying "$good: .*replace the input link.png" && cmp in/grey-8.png later/rgb-8.png
}
check 'nor by those of another file, even behind a link' keeps_a_later_input

keeps_the_first_of_a_name() {
    mkdir other && cp in/grey-8.png other/rgb-8.png && edges -o alone $good
    edges -o both $good other/rgb-8.png
    failed_saying "other/rgb-8.png: .*replace the edges of $good" &&
        [ "$(wc -l <stdout)" -eq 2 ] && cmp alone/rgb-8.png both/rgb-8.png && holds both rgb-8.png
}
check 'of two inputs with one name, the second is reported' keeps_the_first_of_a_name

replaces_an_old_result() {
    mkdir again && echo stale >again/rgb-8.png && edges -o again $good
    succeeded_with "$(lines_of rgb-8.png)" && cmp alone/rgb-8.png again/rgb-8.png
}
check "an earlier run's picture is replaced" replaces_an_old_result

a_failed_write_leaves_nothing() {
    (
        ulimit -f 4
        unset WEFT_SOURCES
        edges -o full in/large-8.png in/dot-8.png
        exit "$status"
    )
    status=$?
    # Weft says that it cannot write its generated code under that limit either.
    sed -i '/^weft: /d' stderr
    failed_saying 'in/large-8.png: cannot write full/large-8.png: File too large' &&
        [ "$(cat stdout)" = "$(lines_of large-8.png dot-8.png)" ] && holds full dot-8.png
}
check 'a failed write is reported and leaves no half file' a_failed_write_leaves_nothing

a_folder_is_in_the_way() {
    mkdir -p blocked/rgb-8.png && edges -o blocked $good
    failed_saying "$good: cannot write blocked/rgb-8.png" && holds blocked rgb-8.png
}
check "a folder in the picture's place" a_folder_is_in_the_way

edges -o expected $good
check 'a file in the place of the output folder' failed_saying ".*'expected': Not a directory"

edges -x
check 'an unknown flag gets the usage' [ "$status $(grep -c '^Usage' stderr)" = '2 1' ]

WEFT_DEVICE=abacus
edges $good
check 'an unknown device is named' failed_saying '.*abacus'

done_testing
