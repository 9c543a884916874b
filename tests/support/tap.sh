# shellcheck shell=sh
# TAP for shell tests, which run in the build folder. $work is a folder of the test's own.

results=0
work=$(mktemp -d) || exit 1
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM

# check TITLE COMMAND...: shows the command's output if it fails.
check() {
    title=$1
    shift
    results=$((results + 1))
    if "$@" >"$work/check.log" 2>&1; then
        echo "ok $results - $title"
    else
        sed 's/^/# /' "$work/check.log"
        echo "not ok $results - $title"
    fi
}

# skip TITLE REASON
skip() {
    results=$((results + 1))
    echo "ok $results - $1 # SKIP $2"
}

finish() {
    echo "1..$results"
}

real_gpus() {
    ./weft-info | awk '$1 ~ /^(cuda|hip):[0-9]+$/ { print $1 }'
}
