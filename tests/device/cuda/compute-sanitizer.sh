#!/bin/sh
# Usage: compute-sanitizer.sh [TOOL:PROGRAM...]
# Runs built test programs on the first NVIDIA GPU under the tools of compute-sanitizer, JOBS at a
# time, each for at most WEFT_TEST_SECONDS. The logs are kept in the folder sanitizer-logs.
set -eu

# The tests of teams, scans, sorts and reductions use shared memory and barriers.
cooperative='device/scans device/sorts kernel/combiners kernel/reductions kernel/teams'
others='api/buffers api/counters api/cxx api/libraries api/policies api/tasks device/cuda/graphs
    device/cuda/libraries device/large-launches host/staging host/transfers kernel/c-semantics
    kernel/subscripts memory/eviction memory/layouts memory/spoiling plan/commutative-and-scratch
    plan/diagnose/check-valid-kernels plan/schedule/placement plan/split/multi-device
    plan/split/overlap plan/split/streaming replay/execution replay/fusion replay/recording'

if [ "${1:-}" = --one ]; then
    tool=${2%%:*} program=${2#*:}
    log=sanitizer-logs/$tool-$(echo "${program#tests/}" | tr / -).log
    # Under every tool at once, the largest cases would fill the GPU, and take minutes.
    [ "$tool" = memcheck ] || export WEFT_TEST_PERCENT=10
    # The tools run one kernel at a time, whatever its stream.
    export WEFT_TEST_SERIAL_GPU=1
    # Weft expects some driver calls to fail, as when a GPU is full, so those do not count as errors.
    # libtool passes the real program, so that the tool need not follow a wrapper script.
    if WEFT_TEST_CASE='[cuda:0]' timeout "${WEFT_TEST_SECONDS:-1800}" ./libtool --mode=execute \
        compute-sanitizer --tool "$tool" --target-processes all --report-api-errors no \
        --error-exitcode 99 "$program" >"$log" 2>&1 &&
        grep -q '^ok.*cuda:0]$' "$log"; then
        echo "clean: $2 ($(grep -c '^ok.*cuda:0]$' "$log") cases)"
    else
        status=$?
        [ $status = 124 ] && verdict='OUT OF TIME' || verdict='NOT CLEAN'
        echo "$verdict: $2 (status $status); see $log" && exit 1
    fi
    exit 0
fi

if [ $# = 0 ]; then
    for name in $cooperative; do
        set -- "$@" racecheck:tests/"$name" initcheck:tests/"$name" synccheck:tests/"$name"
    done
    for name in $cooperative $others; do
        [ ! -x "tests/$name" ] || set -- "$@" memcheck:tests/"$name"
    done
    status=0
    sh "$0" "$@" || status=$?
    # This test compares the speeds of the GPU and the CPU, so it runs alone.
    [ ! -x tests/device/cuda/kernels ] || sh "$0" memcheck:tests/device/cuda/kernels || status=$?
    exit $status
fi
mkdir -p sanitizer-logs
printf '%s\n' "$@" | xargs -P "${JOBS:-4}" -n 1 sh "$0" --one
