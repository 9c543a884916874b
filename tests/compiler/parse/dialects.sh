#!/bin/sh
# The C library's macros expand to other text with each compiler, language and set of flags. The
# claims of library.h hold in all of those texts.
# shellcheck source=tests/support/tap.sh
. "${top_srcdir:?}/tests/support/tap.sh"
unset WEFT_SOURCES

# claims_hold COMPILER FLAG...
claims_hold() {
    "$@" -E -D_DEFAULT_SOURCE -I"$top_srcdir/include" "$top_srcdir/tests/compiler/parse/expanded.c" \
        >"$work/expanded" || return
    sed '/^#/d' "$work/expanded" | WEFT_DEVICE=serial tests/compiler/parse/run-expanded
}

# with COMPILER FLAG...
with() {
    if command -v "$1" >/dev/null; then
        check "the text of $*" claims_hold "$@"
    else
        skip "the text of $*" "there is no $1"
    fi
}

for compiler in gcc clang; do
    with $compiler -std=c11 -O0
    with $compiler -std=gnu17 -O2 -D_FORTIFY_SOURCE=2 -funsigned-char
    with $compiler -std=c2x -Os -DNDEBUG -D_GNU_SOURCE -fsigned-char
    with $compiler -std=c11 -DWITH_TGMATH
done
with gcc -std=gnu17 -O2 -fsignaling-nans -D_GNU_SOURCE
with gcc -std=gnu17 -O2 -DWITH_TGMATH -D_GNU_SOURCE
with g++ -x c++ -std=c++17 -O2 -D_FORTIFY_SOURCE=2
with clang++ -x c++ -std=gnu++20 -O2 -D_FORTIFY_SOURCE=2 -DNDEBUG
if [ "${BUILD_NVCC:-no}" = no ]; then
    skip 'the text of nvcc' 'there is no nvcc'
else
    with "$BUILD_NVCC" -x cu -std=c++17
fi
finish
