#!/bin/sh
# The ways in which a program may end, or unload Weft, on each device.
# shellcheck source=tests/support/tap.sh
. "${top_srcdir:?}/tests/support/tap.sh"

# Contexts are left open on purpose, and their threads with them.
export ASAN_OPTIONS="${ASAN_OPTIONS:-}:detect_leaks=0"
export TSAN_OPTIONS="${TSAN_OPTIONS:-}:report_thread_leaks=0:atexit_sleep_ms=0"

# ends WAY PATTERN: the pattern must match all of the program's output, joined into one line.
ends() {
    timeout 60 tests/api/process/abnormal-exit "$1" >"$work/out"
    status=$?
    echo "status $status:" && cat "$work/out"
    [ "$status" = 42 ] && { xargs <"$work/out"; } | grep -Eqx "$2"
}

unloads() {
    timeout 60 tests/api/process/loader "$PWD/tests/api/process/.libs/plugin.so" "$1"
}

for device in cpu sim $(real_gpus); do
    export WEFT_DEVICE="$device"
    # A vendor's driver may have shut down before an exit handler that was registered earlier runs.
    case $device in
    cpu | sim) late='WEFT_OK 200' ;;
    *) late='WEFT_OK 200|WEFT_ERR_DEVICE 0' ;;
    esac
    check "an exit without a close keeps its status [$device]" ends plain ''
    check "a close from atexit finishes the work [$device]" ends atexit 'WEFT_OK 200'
    check "so does one registered before the open [$device]" ends atexit-first "$late"
    check "and one from a destructor [$device]" ends destructor "$late"
    check "after an exit in a task it is refused [$device]" ends in-a-task 'WEFT_ERR_DEADLOCK 0'
    case $device in cpu | sim)
        check "in a forked child it is refused [$device]" \
            ends in-a-child 'WEFT_ERR_INVALID 0 WEFT_OK 200'
        ;;
    esac
    if [ ! -f tests/api/process/.libs/plugin.so ]; then
        skip "dlclose [$device]" 'no shared library was built'
        continue
    fi
    check "dlclose after a close, a thread's end and a fork [$device]" unloads close
    check "the same with work in flight and no close [$device]" unloads leave
    check "a context outlives the plugin that used it [$device]" unloads outlive
done
finish
