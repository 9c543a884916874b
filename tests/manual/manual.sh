#!/bin/sh
# Checks the README and doc/. Their programs must run and print the output that is shown, their
# other C must compile, and they must cover the current functions and options.
# shellcheck source=tests/support/compile.sh
. "${top_srcdir:?}/tests/support/compile.sh"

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
            "-DPAGE_$2" -include "$top_srcdir/tests/manual/names.h" -x c "$work/$2.parts"
    else
        skip "the excerpts in $1 compile" 'a header that they include is missing'
    fi
}

for page in "$top_srcdir/README.md" "$top_srcdir"/doc/*.md; do
    name=$(basename "$page" .md | tr - _)
    [ "$page" != "$top_srcdir/doc/README.md" ] || name=index
    awk -v stem="$work/$name" -f "$top_srcdir/tests/manual/blocks.awk" "$page"
    for source in "$work/$name"-*.c; do
        line=${source##*-}
        [ ! -f "$source" ] || try_program "the program at ${page##*/}:${line%.c}" "${source%.c}"
    done
    [ ! -f "$work/$name.parts" ] || try_parts "${page##*/}" "$name"
done
check 'the README and the tutorial have programs' ls "$work"/README-*.c "$work"/tutorial-*.c

links_lead_somewhere() (
    cd "$top_srcdir" && ! awk -f tests/manual/links.awk README.md doc/*.md doc/internals/*.md | grep .
)

# all_in TEXT FILE...: the text is not empty, and each of its words appears in one of the files.
all_in() {
    words=$1 absent=''
    shift
    for word in $words; do
        grep -qwF -- "$word" "$@" || absent="$absent $word"
    done
    echo "absent:$absent"
    [ -n "$words" ] && [ -z "$absent" ]
}

# architecture.md has a walk through the code. Each "`function` in `file`" in it must be true.
walk_is_current() {
    # shellcheck disable=SC2016 # These are Markdown's backquotes.
    sed -n 's/^| [0-9]* | `\([a-z_]*\)` in `\([a-z/.]*\)`.*/\1 \2/p' "$top_srcdir/doc/internals/architecture.md" |
        while read -r function file; do
            grep -q "^[a-z].*[ *]$function(" "$top_srcdir/src/$file" || echo "$file has no $function"
        done | { ! grep .; }
}

# Prints the functions that are declared in a paragraph without a comment.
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

# trace-format.md promises this for a category that only Weft 0.1 wrote.
reads_an_old_category() {
    cat >"$work/old.json" <<'TRACE'
{"traceEvents":[
{"pid":1,"tid":0,"ph":"M","name":"weft_trace","args":{"version":1,"weft":"0.1.0","opened":1e15,"main":1}},
{"pid":1,"tid":2,"ph":"M","name":"thread_name","args":{"name":"worker 0"}},
{"pid":1,"tid":2,"ph":"X","ts":0,"dur":900,"cat":"check","name":"relax","args":{"id":1,"at":0}},
{"pid":1,"tid":2,"ph":"X","ts":900,"dur":100,"cat":"kernel","name":"relax",
 "args":{"id":2,"at":0,"tasks":1,"after":[[1,"gate"]]}},
{"pid":1,"tid":0,"ph":"M","name":"weft_end","args":{"dropped_records":0,"dropped_dependencies":0}}]}
TRACE
    ./weft-trace report --json "$work/old.json" | tr -d ' \n' >"$work/old.report" &&
        grep -F '"critical_path_operations":2' "$work/old.report" &&
        grep -F '"category":"check"' "$work/old.report"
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
if [ -x weft-trace ]; then
    check 'weft-trace reads the category check of an old trace' reads_an_old_category
else
    skip 'weft-trace reads the category check of an old trace' 'configure left the tool out'
fi
for tool in weft-info weft-compile weft-trace; do
    if [ -x "$tool" ]; then
        check "the man page of $tool has all its flags" man_page_is_whole "$tool"
    else
        skip "the man page of $tool" 'configure left the tool out'
    fi
done
finish
