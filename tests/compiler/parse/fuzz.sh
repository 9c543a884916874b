#!/bin/sh
# Usage, in the build folder: fuzz.sh FIRST-SEED MUTANTS
# Builds fuzz.c and the compiler with ASan and UBSan, and runs it.
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
top=${top_srcdir:?}
compiler="${BUILD_CC:?} -std=c11 -pthread -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all"

count=0
for source in "$top"/src/compiler/*.c "$top"/src/compiler/*/*.c "$top"/src/codegen/emit/*.c \
    "$top"/src/kernel/*.c "$top"/src/region/*.c "$top"/src/util/*.c "$top"/tests/compiler/parse/fuzz.c; do
    count=$((count + 1))
    $compiler -D_GNU_SOURCE -I"$top/include" -I"$top/src" -c "$source" -o "$work/$count.o"
done
# shellcheck disable=SC2086 # It is several words.
./libtool --silent --tag=CC --mode=link $compiler -no-install -o "$work/fuzz" "$work"/*.o \
    -Wl,--wrap=wf_arena_take,--wrap=wf_arena_clear tests/support/libharness.la libweft.la -lm
WEFT_TEST_SEED=$1 WEFT_TEST_MUTANTS=$2 "$work/fuzz"
