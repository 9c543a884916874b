#!/bin/sh
# Whole programs under mpirun: the examples, which check their own results, and misuses of MPI.
# shellcheck source=tests/support/tap.sh
. "${top_srcdir:?}/tests/support/tap.sh"

if [ ! -x examples/heat_mpi ] || [ -z "${MPIEXEC:-}" ]; then
    echo '1..0 # SKIP configure found no MPI, or no mpirun'
    exit 0
fi

# says STATUS PATTERN RANKS COMMAND...
says() {
    wanted=$1 pattern=$2
    shift 2
    sh "$top_srcdir/tests/mpi/mpirun.sh" "$@" >"$work/out" 2>&1
    status=$?
    cat "$work/out"
    [ "$status" = "$wanted" ] && grep -Eq "$pattern" "$work/out"
}

# same_checksum DEVICE
same_checksum() {
    says 0 checksum 1 examples/heat_mpi "--weft-device=$1" 61 20 || return
    checksum=$(grep -o 'checksum.*' "$work/out")
    says 0 "$checksum" 3 examples/heat_mpi "--weft-device=$1" 61 20 &&
        says 0 "$checksum" 8 examples/heat_mpi "--weft-device=$1" 61 20 2
}

# This needs Python, which tests/trace/known-programs.sh reports if it is missing.
events_nest() {
    command -v python3 >/dev/null || return 0
    for trace; do
        python3 "$top_srcdir/tests/support/trace/check_trace.py" nesting "$trace" any || return 1
    done
}

# Three ranks in a row send 4 halos in each of 4 steps, and 4 messages for each of 2 reductions.
traces_are_joined() {
    says 0 checksum 3 examples/heat_mpi "--weft-device=$1" "--weft-trace=$work/run.json" 600 4 &&
        set -- "$work/run.0.json" "$work/run.1.json" "$work/run.2.json" &&
        events_nest "$@" &&
        ./weft-trace report --json "$@" >"$work/report" &&
        grep '"ranks": 3,' "$work/report" && grep '"messages": 24,' "$work/report" &&
        grep '"unmatched_messages": 0,' "$work/report" &&
        [ "$(./weft-trace svg "$@" | grep -c 'class="message".*#arrow')" = 24 ]
}

gpus=$(real_gpus | head -n 1)
check_slow 'heat_mpi runs with no arguments' says 0 '^the largest error' 2 examples/heat_mpi
check_slow 'dirac runs with no arguments' says 0 'GFLOP/s, .* GB/s' 1 examples/dirac
for device in cpu sim $gpus; do
    check "heat_mpi has one checksum on 1, 3 and 8 ranks [$device]" same_checksum "$device"
    check "dirac is right on 6 ranks [$device]" \
        says 0 GFLOP/s 6 examples/dirac "--weft-device=$device" 4 4 2
    if [ -x weft-trace ]; then
        check "the ranks' traces are joined, with an arrow for each message [$device]" \
            traces_are_joined "$device"
    else
        skip "the ranks' traces are joined [$device]" 'configure left weft-trace out'
    fi
done
[ -n "$gpus" ] || skip 'the examples on a real GPU' 'there is no GPU'
check 'heat_mpi passes check=1' says 0 checksum 4 examples/heat_mpi --weft-check=1 20 2 2
check_slow 'dirac passes check=1' says 0 GFLOP/s 2 examples/dirac --weft-check=1 4 4 1

check 'dirac fails when a rank does' says 1 'sim:0' 2 examples/dirac --weft-device=sim \
    --weft-sim-fault=launch:9 4
check 'heat_mpi names a grid that does not fit' says 1 'does not divide the number of ranks' \
    2 examples/heat_mpi 20 2 3
check 'an MPI that is not initialised is named' says 0 'MPI is not initialised' \
    1 tests/mpi/misuse uninitialised
check 'too low a thread level is named' says 0 'level is MPI_THREAD_FUNNELED, .* need|unasked' \
    2 tests/mpi/misuse funneled
check 'finalising before the close fails what waits' says 0 'MPI was finalised before' \
    2 tests/mpi/misuse finalises
finish
