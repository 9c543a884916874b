#!/bin/sh
# What a successful exit does with pending work, on each device.
# abnormal-exits.sh has the failing exits.
# shellcheck source=tests/support/tap.sh
. "${top_srcdir:?}/tests/support/tap.sh"

# Contexts are left open on purpose, and their threads with them.
export ASAN_OPTIONS="${ASAN_OPTIONS:-}:detect_leaks=0"
export TSAN_OPTIONS="${TSAN_OPTIONS:-}:report_thread_leaks=0:atexit_sleep_ms=0"
# With no limit, an exit that waits for the wrong thing runs into the timeout.
export WEFT_THREADS=3 WEFT_EXIT_WAIT=0

# exits WAY STATUS OUTPUT [COMPLAINT]: OUTPUT must match all of stdout, joined into one line, and
# COMPLAINT must match a line of stderr. Without a COMPLAINT, stderr must be empty.
exits() {
    timeout 60 tests/api/process/normal-exit "$1" >"$work/out" 2>"$work/err"
    status=$?
    echo "status $status:" && cat "$work/out" "$work/err"
    [ "$status" = "$2" ] && { xargs <"$work/out"; } | grep -Eqx "$3" &&
        if [ $# = 4 ]; then grep -Eq "^weft: $4" "$work/err"; else [ ! -s "$work/err" ]; fi
}

# with VARIABLE=VALUE COMMAND...
with() (
    export "${1?}"
    shift
    "$@"
)

ends_its_trace() {
    with WEFT_TRACE="$work/trace.json" exits plain 0 'main saved 20' &&
        grep -q '"save"' "$work/trace.json" && tail -n 1 "$work/trace.json" | grep -q ']'
}

loses_a_message() {
    ! timeout 60 sh "$top_srcdir/tests/mpi/mpirun.sh" 1 tests/api/process/normal-exit-mpi 2>"$work/err" &&
        grep 'work is lost at exit: .*MPI was finalised' "$work/err"
}

gone='is lost at exit: it depends on wrapped memory'
for device in cpu sim $(real_gpus); do
    export WEFT_DEVICE="$device"
    check "pending work is finished [$device]" exits plain 0 'main saved 20'
    check "so is what tasks submit meanwhile [$device]" exits nested 0 'main saved 20'
    check "and a replay [$device]" exits replay 0 'main saved 20'
    check "and the work of every context [$device]" exits contexts 0 'main saved 20 saved 20'
    check "another thread may exit [$device]" exits other-thread 0 'saved 20'
    check "so may a task [$device]" exits in-a-task 0 'main saved 20'
    check "a thread that keeps submitting is not waited for [$device]" \
        exits submitting-thread 0 'main saved 20'
    check "the trace is complete [$device]" ends_its_trace
    check "with nothing pending the status stands [$device]" exits idle 0 main
    check "cancelled work is not lost [$device]" exits cancelled 0 main

    check "a task on wrapped memory is named, and all else runs [$device]" \
        exits wrapped-task 1 'main (saved 0 handler|handler saved 0)' "task 'save' $gone"
    check "kernels and write-backs leave wrapped memory alone [$device]" \
        exits wrapped-kernel 1 main "kernel 'step' $gone.*20 times"
    check "so do copies from it [$device]" exits wrapped-upload 1 main "task 'save' $gone"
    check "and replays [$device]" exits wrapped-replay 1 main "(a replay|copy 'wrapped') $gone"
    check "nothing follows a task that was running on it [$device]" \
        exits wrapped-running 1 main "task 'gate' $gone"
    check "work behind a map is lost [$device]" exits map 1 main "task 'save' .* a map"
    check "so is work behind the task that exits [$device]" \
        exits behind-the-task 1 main "task 'save' .* the task that called exit"
    check "a failure during the exit is told [$device]" \
        exits failure 1 main "work is lost at exit: task 'a.x0ab' failed with code 8"
    check "so is a recording that was never ended [$device]" \
        exits recording 1 main '20 recorded submissions are lost'
    check "a program that gives up when its recording refuses a call keeps its status [$device]" \
        exits recording-given-up 0 'refused main' '20 recorded submissions are lost'
    check "but not one that goes on recording [$device]" \
        exits recording-continued 1 'refused main' '40 recorded submissions are lost'
    check "the wait ends when nothing makes progress [$device]" \
        with WEFT_EXIT_WAIT=0.1 exits stuck 1 main "task 'hang' .* progress for 0.1 s"
    check "a failing exit does not wait [$device]" exits failing-exit 42 main
    check "nor does _exit [$device]" exits quick-exit 0 '(main)?' # TSan's flushes stdio.

    check "a close from a handler runs the work on wrapped memory [$device]" \
        exits close-in-newer-handler 0 'main WEFT_OK 20'
    # A vendor's driver shuts down before earlier exit handlers run, and does not survive a fork.
    case $device in cpu | sim)
        check "so does one from a handler that is older than the context [$device]" \
            exits close-in-older-handler 0 'main WEFT_OK 20'
        check "and one from a destructor [$device]" exits close-in-destructor 0 'main WEFT_OK 20'
        check "and one from a thread that a handler joins [$device]" \
            exits join-in-handler 0 'main WEFT_OK 20'
        check "what a handler submits is finished [$device]" exits submit-in-handler 0 'main saved 20'
        check "a forked child leaves its parent's work alone [$device]" exits child 0 'main saved 20'
        ;;
    esac
done

export WEFT_DEVICE=cpu
check 'the steps of a replay count as progress' \
    with WEFT_EXIT_WAIT=1 exits slow-replay 0 'main saved 100'
check 'a checked kernel leaves wrapped memory alone' \
    with WEFT_CHECK=1 exits wrapped-kernel 1 main "kernel 'step' $gone"
check 'so does the device serial' \
    with WEFT_DEVICE=serial exits wrapped-kernel 1 main "kernel 'step' $gone"
check "a task that exits on the only worker does not wait for it" \
    with WEFT_THREADS=1 exits in-a-task 1 main "task 'save' .* the task that called exit"
if [ -x tests/api/process/normal-exit-mpi ] && [ -n "${MPIEXEC:-}" ]; then
    check 'work that needs a finalised MPI is lost' loses_a_message
else
    skip 'work that needs a finalised MPI is lost' 'configure found no MPI, or no mpirun'
fi
finish
