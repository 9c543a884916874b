#!/bin/sh
# Scans, sorts and compactions, whose code depends on the width of a wavefront, on emulated GPUs.
# shellcheck source=tests/device/hip/common.sh
. "${top_srcdir:?}/tests/device/hip/common.sh"
use_the_emulator

check 'scans, with 64 lanes' passes device/scans '[hip:0]'
check 'sorts, with 64 lanes' passes device/sorts '[hip:0]'
check 'compactions, with 64 lanes' passes device/compactions '[hip:0]'
check 'scans of teams and lanes, with 64 lanes' passes kernel/lanes '[hip:0]'
check 'hip/wavefronts, with 64 lanes and with 32' passes device/hip/wavefronts '[hip:'
finish
