#!/bin/sh
# The HIP module as built for ROCm, and the code that it is given, on emulated cards.
# shellcheck source=tests/hip/common.sh
. "${top_srcdir:?}/tests/hip/common.sh"
use_the_emulator

for program in ${WEFT_TEST_EMULATED:-reductions combiners fusion replays transfers}; do
    check "$program, with 64 lanes" passes "$program" '[hip:0]'
done
check 'hip/bodies, on both cards' passes hip/bodies '[hip:'
check 'scratch memory of teams, with 64 lanes' passes teams 'across a barrier [hip:0]'
check_slow 'loops of teams, with 64 lanes' passes teams 'ragged tiles [hip:0]'

names_the_cards() {
    ./weft-info | tee "$work/out" && grep -q 'hip:0 .*, gfx90a, ' "$work/out" &&
        grep -q 'hip:1 .*, gfx1030, ' "$work/out"
}

check 'weft-info names the cards and their targets' names_the_cards
check 'a job compiles nothing after weft-compile' job_compiles_nothing gfx90a
finish
