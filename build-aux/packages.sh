# shellcheck shell=sh
# Installs what is missing on Debian and Ubuntu. Call `need` for each package, then install_missing.

missing=

# need PACKAGE PROBE...: the probe is a command that succeeds if what PACKAGE offers is there, from
# whatever source.
need() {
    package=$1
    shift
    "$@" >/dev/null 2>&1 && return
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' && return
    missing="$missing $package"
}

need_build_packages() {
    need gcc command -v "${CC:-cc}"
    need libc6-dev sh -c "echo '#include <stdio.h>' | ${CC:-cc} -E -"
    need make command -v make
    need autoconf command -v autoreconf
    need automake command -v automake
    need libtool command -v libtoolize
    need pkg-config command -v pkg-config
    need libhwloc-dev pkg-config --exists hwloc
    need zlib1g-dev pkg-config --exists zlib
    need libpng-dev pkg-config --exists libpng
    need libjson-c-dev pkg-config --exists json-c
}

install_missing() {
    [ -n "$missing" ] || return 0
    if ! command -v apt-get >/dev/null; then
        echo "This system has no apt-get. Install what Debian calls$missing, and try again." >&2
        return 1
    fi
    as_root=
    if [ "$(id -u)" != 0 ]; then
        if ! command -v sudo >/dev/null; then
            echo "There is no sudo. As root, run: apt-get install$missing" >&2
            return 1
        fi
        as_root=sudo
    fi
    echo "Installing with apt-get:$missing"
    # One unreachable source fails the update, though the others may have all that is needed.
    $as_root apt-get -qq update || true
    # shellcheck disable=SC2086 # one word for each package
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends $missing
}
