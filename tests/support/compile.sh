# shellcheck shell=sh
# Builds programs on the library in the build folder, with the compiler and flags that built it.
# shellcheck source=tests/support/tap.sh
. "${top_srcdir:?}/tests/support/tap.sh"
export LC_ALL=C

# compile ARGUMENT...
compile() {
    # shellcheck disable=SC2086 # Both are several words.
    ${BUILD_CC:?} ${BUILD_CPPFLAGS:-} -std=c11 -I"$top_srcdir/include" "$@"
}

# link_program PROGRAM ARGUMENT...: libtool knows what a shared or a static libweft needs.
link_program() {
    # shellcheck disable=SC2086 # It is several words.
    ./libtool --silent --tag=CC --mode=link $BUILD_CC -no-install -o "$@" libweft.la -lm
}
