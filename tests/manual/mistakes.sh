#!/bin/sh
# A newcomer's mistakes. The first message for each must say how to correct it.
# shellcheck source=tests/support/compile.sh
. "${top_srcdir:?}/tests/support/compile.sh"
unset WEFT_SOURCES # Not all of these kernels are for a GPU.

# write_program DEFINITIONS STATEMENTS
write_program() {
    cat >"$work/program.c" <<PROGRAM
#include <stdio.h>
#include <weft.h>
$1
int main(void)
{
    weft_context *ctx = weft_open(NULL);
    weft_queue *q = weft_queue_create(ctx, NULL, 0);
    weft_box all = weft_shape(8);
    weft_buffer a = weft_buffer_create(ctx, "a", WEFT_TYPE(double), all);
    weft_buffer b = weft_buffer_create(ctx, "b", WEFT_TYPE(double), all);
    $2
    weft_status status = weft_close(ctx);
    puts(weft_error());
    return status;
}
PROGRAM
}

# is_the_first_error MESSAGE KERNEL [COUNT]: checked in C and in C++, with each compiler.
is_the_first_error() {
    write_program "$2" 'k(q, all, a, b);'
    for compiler in "$BUILD_CC" clang 'g++ -std=c++17 -x c++'; do
        command -v "${compiler%% *}" >/dev/null || continue
        $compiler -fsyntax-only -I"$top_srcdir/include" "$work/program.c" 2>&1 |
            grep 'error:' >"$work/errors"
        cat "$work/errors"
        head -n 1 "$work/errors" | grep -qiF -- "$1" || return
        [ -z "${3:-}" ] || [ "$(wc -l <"$work/errors")" = "$3" ] || return
    done
}

# is_the_only_error MESSAGE ARGUMENTS: the arguments are those of a WEFT_KERNEL named k.
is_the_only_error() {
    is_the_first_error "kernel k: $1" "WEFT_KERNEL(k, $2, {})" 1
}

x='WEFT_IN(double, x, i)' y='WEFT_OUT(double, y, i)'
indices='give 1 to 6 indices in parentheses and without types'
parameters='give 1 to 32 parameters in one pair of parentheses, each a WEFT_VALUE'
check 'a forgotten subscript' is_the_only_error 'the array y needs a subscript' \
    "(i), ($x, WEFT_OUT(double, y))"
check 'seven subscripts' is_the_only_error 'the array y has more than 6 subscripts' \
    "(i), ($x, WEFT_OUT(double, y, i, 0, 0, 0, 0, 0, 0))"
check 'an index without parentheses' is_the_only_error "$indices" "i, ($x, $y)"
check 'an index with a type' is_the_only_error "$indices" "(int i), ($x, $y)"
check 'an index with a qualifier' is_the_only_error "$indices" "(const uint32_t i), ($x, $y)"
check 'forgotten indices' is_the_only_error "$indices" "($x, $y)"
check 'no index' is_the_only_error "$indices" "(), ($x, $y)"
check 'seven indices' is_the_only_error "$indices" "(i, j, l, m, n, o, p), ($x, $y)"
check 'parameters without parentheses' is_the_only_error "$parameters" "(i), $x, $y"
check 'a parameter written as in C' is_the_only_error "$parameters" "(i), (double a, $y)"
check 'a misspelt parameter' is_the_only_error "$parameters" "(i), (WEFT_INPUT(double, x, i), $y)"
check 'a comma after the last parameter' is_the_only_error "$parameters" "(i), ($x, $y,)"
check '33 parameters' is_the_only_error "$parameters" \
    "(i), ($(seq -f 'WEFT_VALUE(int, v%g),' 31) $x, $y)"
check 'scratch memory without a team' is_the_only_error 'the scratch array t needs a WEFT_TEAM_KERNEL' \
    "(i), ($x, $y, WEFT_SCRATCH(double, t, 4))"
# gcc moves the pragma in front of the kernel, where it is an error, and clang leaves it in the body.
pragma_is_explained() {
    write_program "WEFT_KERNEL(k, (i), ($x, $y), {
#pragma GCC unroll 2
        for (int n = 0; n < 2; n++) y[i] = x[i]; })" 'k(q, all, a, b);'
    $BUILD_CC -fsyntax-only -I"$top_srcdir/include" "$work/program.c" 2>"$work/errors" && return
    cat "$work/errors"
    grep -qF 'write _Pragma(...) in a body' "$work/errors" && [ "$(wc -l <"$work/errors")" -lt 25 ]
}

check 'a pragma in a body' pragma_is_explained
body='kernel k: the body goes inside the parentheses'
check 'a body after the parentheses' is_the_first_error "$body" "WEFT_KERNEL(k, (i), ($x, $y)) {}"
check 'no comma before the body' is_the_first_error "$body" "WEFT_KERNEL(k, (i), ($x, $y) {})" 1

# Each of these would be right on the CPU, but wrong on a GPU. The message names the correction or
# the function.
for construct in 'WEFT_TEAM_FOR_NOWAIT(j, 0, 1) y[i] = 0' 'WEFT_TEAM_SINGLE y[i] = 0' \
    'WEFT_TEAM_SUM(double, sum, j, 0, 1, x[i])'; do
    check "${construct%%[( ]*} without a team" is_the_first_error weft_team_ \
        "WEFT_KERNEL(k, (i), ($x, $y), { $construct; })"
done

# build DEFINITIONS STATEMENTS
build() {
    write_program "$1" "$2"
    compile -O0 -c -o "$work/program.o" "$work/program.c" &&
        link_program "$work/program" "$work/program.o"
}

# ends_with MESSAGE [VARIABLE=VALUE...]: the program checks nothing but its close.
ends_with() {
    message=$1
    shift
    ! env "$@" "$work/program" >"$work/out" && cat "$work/out" && grep -qF -- "$message" "$work/out"
}

# fails_with MESSAGE DEFINITIONS STATEMENTS [VARIABLE=VALUE...]
fails_with() {
    message=$1
    build "$2" "$3" && shift 3 && ends_with "$message" "$@"
}

twice="WEFT_KERNEL(twice, (i), ($x, $y), { y[i] = 2 * x[i]; })"
check 'a buffer of another type' fails_with "'x' has the type double, but buffer 'f' holds float" \
    "$twice" 'twice(q, all, weft_buffer_create(ctx, "f", WEFT_TYPE(float), all), b);'
check 'too few subscripts' fails_with "'x' has 1 subscript, but buffer 'm' has rank 2" \
    "$twice" 'twice(q, all, weft_buffer_create(ctx, "m", WEFT_TYPE(double), weft_shape(8, 8)), b);'
check 'weft_span for weft_shape' fails_with 'weft_span takes pairs' "$twice" 'twice(q, weft_span(8), a, b);'
check "the body's own subscript" fails_with 'say what it can touch with WEFT_NEAR, WEFT_PERIODIC' \
    "WEFT_KERNEL(k, (i), (WEFT_IN(double, x, (i + 1) % 8), $y), { y[i] = x[(i + 1) % 8]; })" \
    'k(q, all, a, b);'
check 'a function outside WEFT_COMMON' fails_with "program.c:3: 'one' is not declared in WEFT_COMMON" \
    "static double one(void) { return 1; } WEFT_KERNEL(k, (i), ($y), { y[i] = one(); })" \
    'k(q, all, b);'
check 'and the way to keep it on the CPU' ends_with 'can be a WEFT_HOST_KERNEL'
check 'a misspelt device' fails_with "'cdua' is no device: use cpu, " "$twice" 'twice(q, all, a, b);' \
    WEFT_DEVICE=cdua
check 'a bad value in a variable' ends_with 'from 1 to 4096 (from WEFT_THREADS)' WEFT_THREADS=four

# info_says MESSAGE ARGUMENT [VARIABLE=VALUE...]
info_says() {
    message=$1 argument=$2
    shift 2
    env "$@" ./weft-info "$argument" 2>&1 | tee "$work/out" && grep -qF -- "$message" "$work/out"
}

ignores_no_right_variable() {
    ! info_says 'name no option' '' WEFT_DEVICE_MEMORY=1G WEFT_MPI_GPU_AWARE=0 WEFT_TEST_SEED=1
}

check 'a misspelt option' info_says "unknown option 'thread'; the options are threads, " thread=4
check 'options without a comma' info_says 'put a comma between options' 'threads=4 check=1'
check 'a misspelt variable' info_says 'WEFT_THREAD=4' '' WEFT_THREAD=4
check 'a variable in small letters' info_says 'WEFT_threads=4' '' WEFT_threads=4
check 'right variables are not called misspelt' ignores_no_right_variable
finish
