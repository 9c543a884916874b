#!/bin/sh
# Programs that are built with ThreadSanitizer, while the library is not.
# shellcheck source=tests/support/tap.sh
. "${top_srcdir:?}/tests/support/tap.sh"

case ${BUILD_CC:?} in
*-fsanitize=*)
    echo '1..0 # SKIP the library has a sanitizer of its own'
    exit 0
    ;;
esac

export TSAN_OPTIONS=exitcode=66:atexit_sleep_ms=0 WEFT_THREADS=3
export LD_LIBRARY_PATH="$PWD/.libs${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"

has_tsan() {
    echo 'int main(void) { return 0; }' >"$work/empty.c" &&
        "$1" -fsanitize=thread -o "$work/empty" "$work/empty.c" && "$work/empty"
}

compile() {
    "$1" -fsanitize=thread -O1 -g -I"$top_srcdir/include" -c -o "$work/program.o" \
        "$top_srcdir/tests/api/process/tsan-program.c"
}

# link_with COMPILER LIBRARY...
link_with() {
    rm -f "$work/program"
    "$@" -fsanitize=thread -o "$work/program" -pthread -lm
}

# is_silent VARIABLE=VALUE...
is_silent() {
    env "$@" timeout 120 "$work/program" correct
}

# is_reported DEVICE CASE
is_reported() {
    WEFT_DEVICE=$1 timeout 120 "$work/program" "$2" 2>"$work/report"
    status=$?
    cat "$work/report"
    [ "$status" = 66 ] && grep -q "Location is global 'contested'" "$work/report" &&
        grep -q 'reported 1 warnings' "$work/report"
}

check_shared() {
    check "the shared library links [$1]" link_with "$1" "$work/program.o" .libs/libweft.so
    for device in cpu serial sim; do
        check "a correct program gets no report [$1, $device]" is_silent WEFT_DEVICE=$device
    done
    check "nor under a trace [$1, cpu+sim]" \
        is_silent WEFT_DEVICE=cpu+sim WEFT_TRACE="$work/trace.json"
    for race in race_of_tasks race_with_main race_in_a_replay race_with_a_kernel race_without_a_wait; do
        check "$race is reported [$1, cpu]" is_reported cpu $race
    done
    check "race_with_main is reported [$1, serial]" is_reported serial race_with_main
    check "race_of_tasks is reported [$1, sim]" is_reported sim race_of_tasks
    check "race_with_a_kernel is reported [$1, sim]" is_reported sim race_with_a_kernel
}

check_static() {
    # shellcheck disable=SC2046 # The libraries are several words.
    check "the static library links [$1]" link_with "$1" "$work/program.o" .libs/libweft.a \
        $(sed -n "s/^dependency_libs='\(.*\)'/\1/p" libweft.la)
    check "a correct program gets no report [$1, static]" is_silent WEFT_DEVICE=cpu
    check "race_of_tasks is reported [$1, static]" is_reported cpu race_of_tasks
}

for compiler in gcc clang; do
    if ! has_tsan $compiler >/dev/null 2>&1; then
        skip "ThreadSanitizer [$compiler]" "there is no $compiler whose ThreadSanitizer runs here"
        continue
    fi
    check "the program compiles [$compiler]" compile $compiler
    if [ -f .libs/libweft.so ]; then
        check_shared $compiler
    else
        skip "the shared library [$compiler]" 'it was not built'
    fi
    if [ -f .libs/libweft.a ]; then
        check_static $compiler
    else
        skip "the static library [$compiler]" 'it was not built'
    fi
done
finish
