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

is_a_full_run() {
    [ "${WEFT_TEST_PERCENT:-100}" -ge 100 ]
}

# check_slow TITLE COMMAND...: for a check that repeats others at a larger size. A short run skips it.
check_slow() {
    if is_a_full_run; then check "$@"; else skip "$1" 'WEFT_TEST_PERCENT asks for a short run'; fi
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
