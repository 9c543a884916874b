#!/bin/sh
# Installs under a temporary DESTDIR, and uses the result as a user would.
# shellcheck source=tests/support/tap.sh
. "${top_srcdir:?}/tests/support/tap.sh"

if readelf -d .libs/libweft.so | grep -q 'NEEDED.*san'; then
    echo '1..0 # SKIP a sanitized library cannot be loaded by a plain program'
    exit 0
fi

root=$work/root
libraries=$root${libdir:?}
gpus=$(real_gpus)

make_in_root() {
    MAKEFLAGS='' "${MAKE:-make}" "$1" DESTDIR="$root"
}

installed() {
    LD_LIBRARY_PATH=$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} "$@"
}

build_tour() {
    flags=$(PKG_CONFIG_PATH=$libraries/pkgconfig PKG_CONFIG_SYSROOT_DIR=$root \
        PKG_CONFIG_ALLOW_SYSTEM_CFLAGS=1 PKG_CONFIG_ALLOW_SYSTEM_LIBS=1 \
        pkg-config --cflags --libs weft) || return
    # shellcheck disable=SC2086 # The flags are several words.
    "$@" -Wall -Wextra -Werror -o "$work/tour" "$top_srcdir/tests/tour.c" $flags
}

exports_only_weft_names() {
    nm -D --defined-only "$libraries/libweft.so" | awk '$2 != "A" { print $3 }' >"$work/symbols" &&
        grep -q '^weft_open' "$work/symbols" && ! grep -v '^weft_' "$work/symbols"
}

exports_every_declared_function() {
    find "$root" -name '*.h' ! -name mpi.h -exec sed -n 's/^WEFT_API .*[ *]\(weft_[a-z_]*\)(.*/\1/p' {} + |
        sort >"$work/declared" &&
        sed 's/@.*//' "$work/symbols" | sort | diff "$work/declared" -
}

links_no_vendor_library() {
    readelf -d "$libraries/libweft.so" >"$work/needed" && grep NEEDED "$work/needed" &&
        ! grep -Ei 'NEEDED.*(cuda|nvrtc|hip|mpi)' "$work/needed"
}

finds_the_same_back_ends() {
    ./weft-info | grep -E '^ +(cuda|hip)' >"$work/built" &&
        installed "$root${bindir:?}/weft-info" | grep -E '^ +(cuda|hip)' | diff "$work/built" -
}

# build_for_mpi SOURCE COMPILER...: with nothing but the flags of weft-mpi.pc. MPI's own folders
# must not be moved below the root, so Weft's are moved by name.
build_for_mpi() {
    source=$1
    shift
    flags=$(PKG_CONFIG_PATH=$libraries/pkgconfig pkg-config --cflags --libs \
        "--define-variable=libdir=$libraries" "--define-variable=includedir=$root${includedir:?}" \
        weft-mpi) || return
    # shellcheck disable=SC2086 # The flags are several words.
    "$@" -Wall -Wextra -Werror -o "$work/for-mpi" "$source" $flags
}

builds_and_runs_heat() {
    build_for_mpi "$top_srcdir/examples/heat_mpi.c" gcc &&
        installed sh "$top_srcdir/tests/mpi/mpirun.sh" 2 "$work/for-mpi" --weft-device=cpu 40 4
}

builds_cxx_for_mpi() {
    printf '#include <weft/mpi.h>\nint main() { return !!weft_mpi_open(MPI_COMM_WORLD, nullptr); }\n' \
        >"$work/open.cc" && build_for_mpi "$work/open.cc" g++ -std=c++17
}

uninstalls() {
    make_in_root uninstall && ! find "$root" ! -type d | grep .
}

check 'make install works' make_in_root install
for compiler in gcc 'gcc -O2 -std=c11 -pedantic' 'clang -O2'; do
    if ! command -v "${compiler%% *}" >/dev/null; then
        skip "$compiler builds the tour" "there is no ${compiler%% *}"
        continue
    fi
    rm -f "$work/tour"
    # shellcheck disable=SC2086 # The compiler comes with its flags.
    check "$compiler builds the tour with no warning" build_tour $compiler
    for device in cpu sim $gpus; do
        check "the tour from $compiler passes [$device]" \
            installed env WEFT_DEVICE="$device" "$work/tour"
    done
done
[ -n "$gpus" ] || skip 'the tour on a real GPU' 'there is no GPU'
if [ -e "$libraries/libweft-mpi.so" ] && [ -n "${MPIEXEC:-}" ]; then
    check 'gcc builds heat_mpi with weft-mpi.pc, and it runs' builds_and_runs_heat
    if command -v g++ >/dev/null; then
        check 'g++ builds a program with weft-mpi.pc' builds_cxx_for_mpi
    else
        skip 'g++ builds a program with weft-mpi.pc' 'there is no g++'
    fi
else
    skip 'a program for MPI' 'configure found no MPI, or no mpirun'
fi
check 'only weft_ names are exported' exports_only_weft_names
check 'the exports are the functions that the headers declare' exports_every_declared_function
check 'libweft links no GPU or MPI library' links_no_vendor_library
check 'the installed library finds the same back ends' finds_the_same_back_ends
check 'make uninstall leaves no file' uninstalls
finish
