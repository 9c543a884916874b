#!/bin/sh
# The HIP module as built for ROCm, and the code that it is given, on emulated GPUs.
# shellcheck source=tests/device/hip/common.sh
. "${top_srcdir:?}/tests/device/hip/common.sh"
use_the_emulator

usual='kernel/reductions kernel/combiners kernel/guards kernel/guard-failures
    kernel/loop-guards kernel/sums/along kernel/sums/scatters kernel/sums/wrapping
    plan/diagnose/check-races replay/fusion replay/execution host/transfers'
for program in ${WEFT_TEST_EMULATED:-$usual}; do
    check "$program, with 64 lanes" passes "$program" '[hip:0]'
done
check 'a moved pointer in a replay, with 64 lanes' passes memory/layouts 'came later [hip:0]'
check 'hip/bodies, on both GPUs' passes device/hip/bodies '[hip:'
check 'scratch memory of teams, with 64 lanes' passes kernel/teams 'across a barrier [hip:0]'
check_slow 'loops of teams, with 64 lanes' passes kernel/teams 'ragged tiles [hip:0]'

names_the_gpus() {
    ./weft-info | tee "$work/out" && grep -q 'hip:0 .*, gfx90a, ' "$work/out" &&
        grep -q 'hip:1 .*, gfx1030, ' "$work/out"
}

check 'weft-info names the GPUs and their targets' names_the_gpus
check 'a job compiles nothing after weft-compile' job_compiles_nothing gfx90a
finish
