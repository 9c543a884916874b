#!/bin/sh
# Usage: compute-sanitizer.sh [TOOL:PROGRAM...]
# Runs built test programs on the first NVIDIA GPU under the tools of compute-sanitizer, JOBS at a
# time, each for at most WEFT_TEST_SECONDS. The logs are kept in the folder sanitizer-logs.
set -eu

# Those with teams, scans, sorts and reductions use shared memory and barriers.
cooperative='teams scans sorts reductions combiners'
others='accesses any buffers check-sound counters cuda-graphs cuda-libraries cxx eviction fusion
    graphs host-memory kernel-text large layouts libraries overlap policies replays sharing spoiling
    streaming subscripts tasks transfers'

if [ "${1:-}" = --one ]; then
    tool=${2%%:*} program=${2#*:}
    log=sanitizer-logs/$tool-${program##*/}.log
    # Under every tool at once, the largest cases would fill the card, and take minutes.
    [ "$tool" = memcheck ] || export WEFT_TEST_PERCENT=10
    # The tools run one kernel at a time, whatever its stream.
    export WEFT_TEST_SERIAL_GPU=1
    # Weft learns from the driver's refusals, as when a card is full, so those are no errors.
    # libtool names the program itself, so that the tool need not follow a wrapper's processes.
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
    # This one races the GPU against the CPU, so it gets the card to itself.
    [ ! -x tests/cuda ] || sh "$0" memcheck:tests/cuda || status=$?
    exit $status
fi
mkdir -p sanitizer-logs
printf '%s\n' "$@" | xargs -P "${JOBS:-4}" -n 1 sh "$0" --one
