#!/bin/sh
# The trace of a known program, on every device.
# shellcheck source=tests/support/tap.sh
. "${top_srcdir:?}/tests/support/tap.sh"

if ! command -v python3 >/dev/null; then
    echo '1..0 # SKIP there is no python3 to read JSON with'
    exit 0
fi

holds() {
    python3 "$top_srcdir/tests/support/trace/check_trace.py" "$1" "$work/trace.json" "$device"
}

gpus=$(real_gpus)
# Whether launches are tiled together depends on timing, and changes their spans. So fuse is off.
for device in cpu sim:0 $gpus; do
    # This file is longer than the trace, which shows that the trace replaces it.
    head -c 3000000 /dev/zero >"$work/trace.json"
    check "a traced program gives the right result [$device]" \
        tests/trace/small-program "threads=2,fuse=0,device=$device,trace=$work/trace.json"
    check "the trace is JSON with a named row for each worker and stream [$device]" holds rows
    check "every submission is in it [$device]" holds submissions
    check "every transfer is in it, with its bytes [$device]" holds transfers
    check "times are microseconds and follow the dependencies [$device]" holds times
    check "quotes, control characters and broken UTF-8 in names are safe [$device]" holds names
done
[ -n "$gpus" ] || skip 'the trace of a real GPU' 'there is no GPU'

device=any
check 'a trace takes operations and holds whose times overlap' \
    tests/trace/overlapping-spans "$work/trace.json"
check 'each is kept, and those of one row do not overlap' holds overlaps

device=sim:0
check 'a program with chunks, evictions and placements gives the right result' \
    tests/trace/planner-decisions "$work/trace.json"
check 'each split is in the trace, and its chunks are numbered' holds chunks
check 'a pipeline overlaps, and runs depth first' holds pipeline
check 'evictions are in the trace, with names as text' holds evictions
check 'each placement is in the trace once, with the device that was used' holds placements
finish
