#!/bin/sh
# Scans and sorts, whose code depends on the width of a wavefront, on emulated cards.
# shellcheck source=tests/hip/common.sh
. "${top_srcdir:?}/tests/hip/common.sh"
use_the_emulator

check 'scans, with 64 lanes' passes scans '[hip:0]'
check 'sorts, with 64 lanes' passes sorts '[hip:0]'
check 'hip/wavefronts, with 64 lanes and with 32' passes hip/wavefronts '[hip:'
finish
