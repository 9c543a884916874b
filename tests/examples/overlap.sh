#!/bin/sh
# The results, traces and error messages of examples/overlap.
# shellcheck source=tests/support/tap.sh
. "${top_srcdir:?}/tests/support/tap.sh"

prints_both_times() {
    examples/overlap "$work" >"$work/out" &&
        grep -E '^splitting off +[0-9.]+ ms .*/whole\.json$' "$work/out" &&
        grep -E '^splitting on +[0-9.]+ ms .*/split\.json$' "$work/out"
}

holds() {
    python3 "$top_srcdir/tests/support/trace/check_trace.py" "$1" "$work/$2" any
}

# fails STATUS MESSAGE ARGUMENT...
fails() {
    wanted=$1 message=$2
    shift 2
    examples/overlap "$@" 2>"$work/err"
    [ $? -eq "$wanted" ] && grep -F "$message" "$work/err"
}

check 'it prints the time with splitting off and on' prints_both_times
if command -v python3 >/dev/null; then
    check 'nothing is cut in the first trace' holds whole whole.json
    check 'the second trace has every chunk' holds chunks split.json
else
    skip 'the traces' 'there is no python3 to read JSON with'
fi
check 'a missing folder is named' fails 1 "overlap: cannot write to '$work/none'" "$work/none"
check 'a comma is refused' fails 2 'cannot hold a comma' "$work/a,b"
check 'an unknown option gives the usage' fails 2 'Usage:' --fast
finish
