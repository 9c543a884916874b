#!/bin/sh
# Random bodies of integer arithmetic give, as generated code on each device, what the host's compiler
# makes of the same text without optimisation. WEFT_TEST_SEED and WEFT_TEST_BODIES choose other
# bodies.
# shellcheck source=tests/support/compile.sh
. "${top_srcdir:?}/tests/support/compile.sh"
unset WEFT_SOURCES
seed=${WEFT_TEST_SEED:-1}
count=${WEFT_TEST_BODIES:-10}
here=$top_srcdir/tests/kernel/random

build() {
    tests/kernel/random/generate-integers "$seed" "$count" >"$work/bodies.c" &&
        compile -w -O0 -I"$here" -c "$work/bodies.c" -o "$work/bodies.o" &&
        compile -O0 -c "$here/compare-integers.c" -o "$work/compare.o" &&
        link_program "$work/compare" "$work/compare.o" "$work/bodies.o" tests/compiler/parse/libtext.la
}

on_the_emulator() (
    for name in libamdhip64 libhiprtc; do
        ln -s "$PWD/tests/device/hip/.libs/emulator.so" "$work/$name.so.${HIP_MAJOR:?}"
    done
    export LD_LIBRARY_PATH="$work${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" CUDA_VISIBLE_DEVICES=
    "$work/compare" "device=hip:0,cache=$work/cache" $((count / 5 + 1))
)

check "the bodies of seed $seed compile" build
for device in cpu $(real_gpus); do
    check "generated code agrees on $device" "$work/compare" "device=$device" "$count"
done
if [ -f tests/device/hip/.libs/emulator.so ]; then
    check_slow 'generated code agrees on the HIP emulator' on_the_emulator
else
    skip 'generated code agrees on the HIP emulator' 'the emulator was not built'
fi
finish
