# shellcheck shell=bash
# For the steps that build Weft again. Source it in the top folder.
export LC_ALL=C
[[ -x configure ]] || autoreconf --install

# quiet_make ARGUMENT...: runs make, and hides the lines that only report progress. libtool starts
# twice as fast under sh as under bash.
quiet_make() {
    make -j"$(nproc)" LIBTOOL='sh ./libtool' "$@" 2>&1 | sed -uE \
        '/^(  (CC|CXX|GEN|CCLD|CXXLD) |(PASS|SKIP):|ok |libtool: |make --| *(&&|rm -f|test -z) | ?[a-z/]*\/(install|mkdir) )/d'
}
