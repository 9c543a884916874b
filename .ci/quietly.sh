# shellcheck shell=bash
# For the steps that build Weft again. Source it in the top folder.
export LC_ALL=C
[[ -x configure ]] || autoreconf --install

# quietly COMMAND...: leaves out the lines about what went well.
quietly() {
    "$@" 2>&1 | sed -uE '/^(  (CC|CXX|GEN|CCLD|CXXLD) |(PASS|SKIP):|ok |checking |libtool: |make --| ?[a-z/]*\/(install|mkdir) )/d'
}
