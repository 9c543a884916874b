# shellcheck shell=sh
# Shared by the tests of examples/edges, which start in the top build folder. This script changes
# to a scratch folder. There in/ holds the samples, and the file `expected` holds their output lines.
set -u

built=$PWD
if [ ! -x "$built/examples/edges" ]; then
    echo '1..0 # SKIP examples/edges is not built, for want of libpng'
    exit 0
fi

scratch=$(mktemp -d) || exit 1
trap 'rm -rf "$scratch"' EXIT
trap 'exit 1' HUP INT TERM
cd "$scratch" || exit 1
checks=0

bail_out() {
    echo "Bail out! $1"
    exit 1
}

samples() {
    "$built/tests/examples/edges/samples" "$@"
}

# Leaves the output in the files stdout and stderr, and the exit status in $status.
edges() {
    "$built/examples/edges" "$@" >stdout 2>stderr
    status=$?
}

# check DESCRIPTION COMMAND...
check() {
    checks=$((checks + 1))
    description=$1
    shift
    if "$@"; then
        echo "ok $checks - $description"
    else
        echo "not ok $checks - $description"
        echo "# edges last exited with ${status:-nothing}, and printed:"
        head -n 20 stdout stderr | sed 's/^/#   /'
    fi
}

skip() {
    checks=$((checks + 1))
    echo "ok $checks - $1 # SKIP $2"
}

done_testing() {
    echo "1..$checks"
}

# The lines that the named samples should get, in that order.
lines_of() {
    for name; do
        grep "^$name " expected
    done
}

succeeded_with() {
    [ "$status" = 0 ] && [ ! -s stderr ] && [ "$(cat stdout)" = "$1" ]
}

devices() {
    echo cpu sim
    "$built/weft-info" | awk '$1 ~ /^(cuda|hip):[0-9]+$/ { print $1 }'
}

mkdir in
samples write in >expected || bail_out 'cannot write the samples'
