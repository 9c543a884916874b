#!/bin/sh
# Generated code for the CPU, from each compiler, and in programs that are built in other ways.
# shellcheck source=tests/support/tap.sh
. "${top_srcdir:?}/tests/support/tap.sh"

case ${BUILD_CC:?} in
*-fsanitize=*)
    echo '1..0 # SKIP the library has a sanitizer of its own'
    exit 0
    ;;
esac

export TSAN_OPTIONS=exitcode=66:atexit_sleep_ms=0:halt_on_error=1
export WEFT_DEVICE=cpu WEFT_THREADS=3 WEFT_CACHE=off
export LD_LIBRARY_PATH="$PWD/.libs${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
if [ -f .libs/libweft.so ]; then library=.libs/libweft.so; else library=.libs/libweft.a; fi
needed=$(sed -n "s/^dependency_libs='\(.*\)'/\1/p" libweft.la)

# build LIBRARY COMPILER FLAG...
build() {
    with=$1
    shift
    rm -f "$work/job"
    # shellcheck disable=SC2086 # The libraries are several words.
    "$@" -I"$top_srcdir/include" -o "$work/job" "$top_srcdir/tests/kernel/guarded-job.c" "$with" \
        $needed -pthread -lm
}

# has_guards CC PROGRAM: the job says nothing, so it has had its code.
has_guards() {
    WEFT_CC=$1 timeout 120 "$2" stray 2>"$work/err"
    status=$?
    cat "$work/err"
    [ "$status" = 0 ] && [ ! -s "$work/err" ]
}

has_tsan() {
    echo 'int main(void) { return 0; }' >"$work/empty.c" &&
        "$1" -fsanitize=thread -o "$work/empty" "$work/empty.c" && "$work/empty"
}

race_is_reported() {
    WEFT_CC=$1 timeout 120 "$work/job" race 2>"$work/err"
    status=$?
    cat "$work/err"
    [ "$status" = 66 ] && grep -q "Location is global 'results'" "$work/err"
}

sanitized=
for compiler in gcc clang; do
    if ! command -v $compiler >/dev/null; then
        skip "code from $compiler" 'it is not installed'
        continue
    fi
    check "code from $compiler has guards" has_guards $compiler tests/kernel/guarded-job
    if has_tsan $compiler >/dev/null 2>&1; then
        sanitized="$sanitized $compiler"
    else
        skip "ThreadSanitizer [$compiler]" 'it does not run here'
    fi
done

for compiler in $sanitized; do
    check "the job builds with ThreadSanitizer [$compiler]" build $library "$compiler" -fsanitize=thread
    for cc in $sanitized; do
        check "it gets no report [$compiler, code from $cc]" has_guards "$cc" "$work/job"
        check "a race in generated code is reported [$compiler, code from $cc]" race_is_reported "$cc"
    done
done

if [ -f .libs/libweft.a ]; then
    # shellcheck disable=SC2086 # It is several words.
    check 'the job builds on the static library' build .libs/libweft.a $BUILD_CC
    check 'and has guards' has_guards cc "$work/job"
else
    skip 'the static library' 'it was not built'
fi
finish
