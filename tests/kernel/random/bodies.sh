#!/bin/sh
# Random kernel bodies give what the same text gives as a plain loop that is compiled without
# optimisation. They do so at every vector width, and as generated code on each device.
# WEFT_TEST_SEED and WEFT_TEST_BODIES choose other bodies.
# shellcheck source=tests/support/compile.sh
. "${top_srcdir:?}/tests/support/compile.sh"
unset WEFT_SOURCES
seed=${WEFT_TEST_SEED:-1}
here=$top_srcdir/tests/kernel/random

# build SEED COUNT FLAG...: the flags are for the kernels.
build() {
    rm -f "$work/compare"
    tests/kernel/random/generate kernels "$1" "$2" >"$work/kernels.c" &&
        tests/kernel/random/generate loops "$1" "$2" >"$work/loops.c" || return
    shift 2
    compile -w -O2 -g0 -I"$here" "$@" -c "$work/kernels.c" -o "$work/kernels.o" &&
        compile -w -O0 -I"$here" -c "$work/loops.c" -o "$work/loops.o" &&
        compile -O0 -c "$here/compare.c" -o "$work/compare.o" &&
        link_program "$work/compare" "$work/compare.o" "$work/kernels.o" "$work/loops.o" \
            tests/compiler/parse/libtext.la
}

succeeded() {
    cat "$work/output"
    [ "$status" = 0 ]
}

# compare_widths LANGUAGE
compare_widths() {
    for width in base AVX2 AVX-512; do
        "$work/compare" "$width" >"$work/output" 2>&1
        status=$?
        if [ "$status" = 77 ]; then
            skip "$1: the $width loops agree with plain loops" "this processor has no $width"
        else
            check "$1: the $width loops agree with plain loops" succeeded
        fi
    done
}

# compare_generated LANGUAGE COUNT
compare_generated() {
    for device in serial $(real_gpus); do
        check "$1: generated code agrees with plain loops on $device" \
            "$work/compare" "device=$device" "${WEFT_TEST_BODIES:-$2}"
    done
}

check "C: the bodies of seed $seed compile" build "$seed" "${WEFT_TEST_BODIES:-36}"
compare_widths C
compare_generated C 18

as_cxx='-x c++ -std=c++17 -fno-exceptions -fno-threadsafe-statics'
# shellcheck disable=SC2086 # It is several words.
if echo '#include <type_traits>' | compile -w $as_cxx -fsyntax-only - 2>/dev/null; then
    check "C++: the bodies of seed $((seed + 1)) compile" \
        build "$((seed + 1))" "${WEFT_TEST_BODIES:-18}" $as_cxx
    compare_widths C++
    compare_generated C++ 3
else
    skip 'C++: the loops agree with plain loops' 'the compiler does not take C++17'
fi
finish
