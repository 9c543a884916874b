#!/bin/sh
# The README and doc/: their programs run and print what they show, their other C compiles, and
# they keep up with the code.
# shellcheck source=tests/user/compile.sh
. "${top_srcdir:?}/tests/user/compile.sh"

gpus=$(real_gpus)

# builds STEM LIBRARY...
builds() {
    stem=$1
    shift
    compile -Wall -Wextra -Werror -c -o "$stem.o" "$stem.c" && link_program "$stem" "$stem.o" "$@"
}

# prints_as_shown STEM COMMAND...
prints_as_shown() {
    stem=$1
    shift
    "$@" "$stem" >"$stem.got" && diff -Z "$stem.out" "$stem.got"
}

# try_program TITLE STEM
try_program() {
    launcher='' libraries=''
    if grep -q '<weft/mpi.h>' "$2.c"; then
        if [ ! -f libweft-mpi.la ] || [ -z "${MPIEXEC:-}" ]; then
            skip "$1" 'configure found no MPI, or no mpirun'
            return
        fi
        launcher="sh $top_srcdir/tests/mpi/mpirun.sh 3" libraries="libweft-mpi.la ${BUILD_MPI_LIBS:-}"
    fi
    # shellcheck disable=SC2086 # The libraries and the launcher are several words.
    {
        check "$1 builds with no warning" builds "$2" $libraries
        for device in cpu sim $gpus; do
            check "$1 prints what is shown [$device]" \
                prints_as_shown "$2" env WEFT_DEVICE="$device" $launcher
        done
        check "$1 passes check=1" prints_as_shown "$2" env WEFT_DEVICE=cpu WEFT_CHECK=1 $launcher
    }
}

# try_parts PAGE NAME
try_parts() {
    if grep '^#include' "$work/$2.parts" | compile -E -x c - >/dev/null 2>&1; then
        check "the excerpts in $1 compile" compile -fsyntax-only -fopenmp -Wall -Wno-unused -Werror \
            "-DPAGE_$2" -include "$top_srcdir/tests/user/names.h" -x c "$work/$2.parts"
    else
        skip "the excerpts in $1 compile" 'a header that they include is missing'
    fi
}

for page in "$top_srcdir/README.md" "$top_srcdir"/doc/*.md; do
    name=$(basename "$page" .md | tr - _)
    awk -v stem="$work/$name" -f "$top_srcdir/tests/user/blocks.awk" "$page"
    for source in "$work/$name"-*.c; do
        line=${source##*-}
        [ ! -f "$source" ] || try_program "the program at ${page##*/}:${line%.c}" "${source%.c}"
    done
    [ ! -f "$work/$name.parts" ] || try_parts "${page##*/}" "$name"
done
check 'the README and the tutorial have programs' ls "$work"/README-*.c "$work"/tutorial-*.c

links_lead_somewhere() (
    cd "$top_srcdir" && ! awk -f tests/user/links.awk README.md doc/*.md | grep .
)

# all_in TEXT FILE...: each word of the text, which has some, stands in one of the files.
all_in() {
    words=$1 absent=''
    shift
    for word in $words; do
        grep -qwF -- "$word" "$@" || absent="$absent $word"
    done
    echo "absent:$absent"
    [ -n "$words" ] && [ -z "$absent" ]
}

# Each row of the walk through the code that says `function` in `file` is right.
walk_is_current() {
    # shellcheck disable=SC2016 # These are Markdown's backquotes.
    sed -n 's/^| [0-9]* | `\([a-z_]*\)` in `\([a-z/.]*\)`.*/\1 \2/p' "$top_srcdir/doc/architecture.md" |
        while read -r function file; do
            grep -q "^[a-z].*[ *]$function(" "$top_srcdir/src/$file" || echo "$file has no $function"
        done | { ! grep .; }
}

# Prints the functions that stand in a paragraph with no comment.
without_contract() {
    awk -v RS= '/(^|\n)(WEFT_API|static inline [a-z_ *]*[a-z]\()/ && !/\/\*|^template/' \
        "$top_srcdir"/include/weft/*.h
}

has_every_contract() {
    ! without_contract | grep .
}

# man_page_is_whole TOOL
man_page_is_whole() {
    sed 's/\\-/-/g' "$top_srcdir/doc/man/$1.1" >"$work/man" &&
        all_in "$("./$1" --help | grep -oE ' --?[a-z]+')" "$work/man"
}

check 'every link leads to a page and a heading' links_lead_somewhere
check 'the README lists every page' all_in "$(cd "$top_srcdir" && ls doc/*.md)" "$top_srcdir/README.md"
check 'the manual names every public function' all_in \
    "$(sed -n 's/^WEFT_API [^(]*[ *]\(weft_[a-z_]*\)(.*/\1/p' "$top_srcdir"/include/weft/*.h)" \
    "$top_srcdir"/doc/*.md
check 'every public function has its contract in the header' has_every_contract
check 'options.md has every option' all_in \
    "$(./weft-info | awk '/^[A-Z]/ { part = $1; next } part == "Options" { print $1 }')" \
    "$top_srcdir/doc/options.md"
check 'the walk through the code names functions that are there' walk_is_current
for tool in weft-info weft-compile weft-trace; do
    if [ -x "$tool" ]; then
        check "the man page of $tool has all its flags" man_page_is_whole "$tool"
    else
        skip "the man page of $tool" 'configure left the tool out'
    fi
done
finish
