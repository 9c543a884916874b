#!/bin/sh
# Usage: install.sh [--installed]
# Uses an installation as a user would. Without the flag it makes one under a temporary DESTDIR,
# which also shows that an installation can be moved.
# shellcheck source=tests/support/tap.sh
. "${top_srcdir:?}/tests/support/tap.sh"

case ${BUILD_CC:?} in
*-fsanitize=*)
    echo '1..0 # SKIP a sanitized library cannot be loaded by a plain program'
    exit 0
    ;;
esac

root=$work/root
[ "${1:-}" != --installed ] || root=
libraries=$root${libdir:?} headers=$root${includedir:?}
gpus=$(real_gpus)
unset MAKEFLAGS MFLAGS MAKELEVEL

# check_if FILE-OR-PROGRAM... -- TITLE COMMAND...: skips it if one of those is missing.
check_if() {
    absent=''
    while [ "$1" != -- ]; do
        [ -e "$libraries/$1" ] || command -v "$1" >/dev/null || absent=$1
        shift
    done
    shift
    if [ -z "$absent" ]; then check "$@"; else skip "$1" "there is no $absent"; fi
}

on_library_path() {
    LD_LIBRARY_PATH=$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} "$@"
}

# A program that is installed in the prefix must run without a library path.
if_moved() {
    if [ -n "$root" ]; then on_library_path "$@"; else "$@"; fi
}

# The same, for a program that has the flags of weft.pc.
run() {
    if grep -q '^Libs:.*rpath' "$libraries/pkgconfig/weft.pc"; then "$@"; else on_library_path "$@"; fi
}

# build PACKAGE SOURCE COMPILER...: builds $work/program with nothing but the package's flags.
build() {
    package=$1 source=$2 static=''
    shift 2
    [ -e "$libraries/libweft.so" ] || static=--static
    rm -f "$work/program"
    flags=$(PKG_CONFIG_PATH=$libraries/pkgconfig:${PKG_CONFIG_PATH:-} pkg-config $static --cflags --libs \
        "--define-variable=libdir=$libraries" "--define-variable=includedir=$headers" "$package") || return
    # shellcheck disable=SC2086 # The flags are several words.
    "$@" -o "$work/program" "$source" $flags
}

# is_static PROGRAM
is_static() {
    readelf -d "$1" >"$work/needed" && grep NEEDED "$work/needed" && ! grep libweft "$work/needed"
}

# same_back_ends COMMAND...: the command prints the same about GPUs as the build's weft-info.
same_back_ends() {
    ./weft-info | grep -E '^ +(cuda|hip)' >"$work/built" &&
        "$@" | grep -E '^ +(cuda|hip)' | diff "$work/built" -
}

static_link_finds_the_modules() {
    build weft-static "$top_srcdir/src/tools/weft-info.c" gcc -D_GNU_SOURCE &&
        is_static "$work/program" && same_back_ends if_moved "$work/program"
}

# runs_heat PROGRAM
runs_heat() {
    run sh "$top_srcdir/tests/mpi/mpirun.sh" 2 "$1" --weft-device=cpu 40 4
}

# builds_heat PACKAGE
builds_heat() {
    build "$1" "$top_srcdir/examples/heat_mpi.c" gcc -Wall -Wextra -Werror &&
        runs_heat "$work/program" && { [ "$1" = weft-mpi ] || is_static "$work/program"; }
}

builds_cxx_for_mpi() {
    printf '#include <weft/mpi.h>\nint main() { return !!weft_mpi_open(MPI_COMM_WORLD, nullptr); }\n' \
        >"$work/open.cc" && build weft-mpi "$work/open.cc" g++ -std=c++17 -Wall -Wextra -Werror
}

nvcc_takes_the_flags() {
    printf '#include <weft.h>\nint main() { return weft_close(weft_open("device=cpu")); }\n' \
        >"$work/open.cu" && build weft "$work/open.cu" "$BUILD_NVCC" -std=c++17 && run "$work/program"
}

# configure_outside ARGUMENT...
configure_outside() {
    cmake -S "$top_srcdir/tests/package" -B "$work/cmake" "-Dweft_DIR=$libraries/cmake/weft" "$@"
}

cmake_builds() {
    configure_outside && cmake --build "$work/cmake" && "$work/cmake/sums"
}

cmake_links_statically() {
    is_static "$work/cmake/sums-static" && "$work/cmake/sums-static" &&
        if [ -e "$libraries/libweft-mpi.a" ]; then is_static "$work/cmake/heat-static"; fi
}

cmake_names_what_is_missing() {
    configure_outside -DNEEDED=fortran 2>&1 | grep "no component 'fortran'"
}

# exports LIBRARY HEADER...: it exports the functions that the headers declare, and nothing else.
exports() {
    nm -D --defined-only "$libraries/$1" | awk '$2 != "A" { sub(/@.*/, "", $3); print $3 }' |
        sort >"$work/symbols"
    shift
    sed -n 's/^WEFT_API [^(]*[ *]\(weft_[a-z_]*\)(.*/\1/p' "$@" | sort | diff - "$work/symbols" &&
        [ -s "$work/symbols" ]
}

libweft_exports_its_api() {
    # shellcheck disable=SC2046 # One word for each header.
    exports libweft.so "$headers/weft.h" $(find "$headers/weft" -name '*.h' ! -name mpi.h)
}

archive_keeps_to_its_names() {
    ! nm -g --defined-only "$libraries"/libweft*.a | awk 'NF == 3 { print $3 }' | grep -Ev '^(weft|wf)_'
}

modules_export_one_table() {
    for module in "$libraries"/weft/*.so; do
        [ ! -e "$module" ] ||
            [ "$(nm -D --defined-only "$module" | awk '{ print $3 }')" = weft_backend ] || return
    done
}

links_no_vendor_library() {
    readelf -d "$libraries/libweft.so" >"$work/needed" && grep NEEDED "$work/needed" &&
        ! grep -Ei 'NEEDED.*(cuda|nvrtc|hip|mpi)' "$work/needed"
}

has_every_header() {
    (cd "$top_srcdir/include" && find . -name '*.h' ! -name mpi.h) | while read -r header; do
        ls "$headers/$header" || exit
    done
}

has_man_pages() {
    for tool in "$root${bindir:?}"/weft-*; do
        ls "$root${mandir:?}/man1/${tool##*/}.1" || return
    done
}

uninstalls() {
    "${MAKE:-make}" uninstall DESTDIR="$root" && ! find "$root" ! -type d | grep .
}

[ -z "$root" ] || check 'make install works' "${MAKE:-make}" install DESTDIR="$root"
for compiler in gcc 'gcc -O2 -std=c11 -pedantic' 'clang -O2'; do
    # shellcheck disable=SC2086 # The compiler comes with its flags.
    check_if "${compiler%% *}" -- "$compiler builds the tour with no warning" \
        build weft "$top_srcdir/tests/package/tour.c" $compiler -Wall -Wextra -Werror
    for device in cpu sim $gpus; do
        check_if "${compiler%% *}" -- "the tour from $compiler passes [$device]" \
            run env WEFT_DEVICE="$device" "$work/program"
    done
done
[ -n "$gpus" ] || skip 'the tour on a real GPU' 'there is no GPU'
check_if "${BUILD_NVCC:-working-nvcc}" -- 'nvcc takes the flags of weft.pc' nvcc_takes_the_flags

launcher=${MPIEXEC:-mpirun} mpi=pkgconfig/weft-mpi.pc
launcher=${launcher%% *}
check_if $mpi "$launcher" -- 'heat_mpi builds with weft-mpi.pc, and runs' builds_heat weft-mpi
check_if libweft-mpi.a "$launcher" -- 'and with weft-mpi-static.pc' builds_heat weft-mpi-static
check_if $mpi g++ -- 'g++ builds a program with weft-mpi.pc' builds_cxx_for_mpi

check_if cmake -- 'CMake builds a program that runs' cmake_builds
check_if cmake libweft.a -- 'CMake links statically' cmake_links_statically
check_if cmake $mpi "$launcher" -- "CMake's heat_mpi runs" runs_heat "$work/cmake/heat"
check_if cmake libweft-mpi.a "$launcher" -- 'and its static one' runs_heat "$work/cmake/heat-static"
check_if cmake -- 'CMake names a component that is missing' cmake_names_what_is_missing

check 'the installed weft-info finds the same back ends' \
    same_back_ends on_library_path "$root$bindir/weft-info"
check_if libweft.a -- 'a static link finds them too' static_link_finds_the_modules
check_if libweft.so -- 'libweft exports what its headers declare (src/weft.map)' libweft_exports_its_api
check_if libweft-mpi.so -- 'so does libweft-mpi (src/mpi/weft-mpi.map)' \
    exports libweft-mpi.so "$headers/weft/mpi.h"
check 'a module exports only its table' modules_export_one_table
check_if libweft.a -- 'the static libraries define only weft_ and wf_ names' archive_keeps_to_its_names
check_if libweft.so -- 'libweft links no GPU or MPI library' links_no_vendor_library
check 'every header is installed' has_every_header
check 'every tool has its man page' has_man_pages
[ -z "$root" ] || check 'make uninstall leaves no file' uninstalls
finish
