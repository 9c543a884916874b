#!/bin/sh
# The harness of `make bench`, on a few quick benchmarks. No check depends on a time.
# shellcheck source=tests/support/tap.sh
. "${top_srcdir:?}/tests/support/tap.sh"

if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 9))' 2>/dev/null; then
    echo '1..0 # SKIP there is no Python 3.9 or later'
    exit 0
fi
sources=$(cd "$top_srcdir" && pwd)

bench() {
    python3 -B "$sources/tests/bench/run.py" "$@"
}

publish() {
    python3 -B "$sources/tests/bench/publish.py" --page "$work/page.md" "$@"
}

# refuses WORDS COMMAND...
refuses() {
    words=$1
    shift
    ! "$@" >"$work/refusal" 2>&1 && cat "$work/refusal" && grep -qF -- "$words" "$work/refusal"
}

# holds FILE EXPRESSION: the expression may use `rows`, `left_out` and `failure`, each of which
# is indexed by benchmark.
holds() {
    python3 - "$@" <<'PYTHON'
import json, sys
sections = json.load(open(sys.argv[1], encoding="utf-8"))["sections"]
found = {key: {s["name"]: s[key] for s in sections} for key in ("rows", "left_out", "failure")}
sys.exit(0 if eval(f"({sys.argv[2]})", found) else f"not so in {found}")
PYTHON
}

real_run() {
    bench --quick --json "$work/real.json" tasks long-run >"$work/table" &&
        grep -q 'targets are met' "$work/table" &&
        holds "$work/real.json" 'len(rows["long-run"]) == 2 and rows["long-run"][0]["lead"] > 0' &&
        holds "$work/real.json" '"cores" in str(left_out["tasks"]) or
            {"chain", "independent", "stencil", "fan", "random"} <=
            {row["work"] for row in rows["tasks"] if row["weft"] > 0}'
}

# A build folder in which `kernels` prints known rows, `replays` fails, and `cholesky` is missing.
mkdir -p "$work/build/tests/bench"
cat >"$work/build/weft-info" <<'SCRIPT'
#!/bin/sh
printf 'Weft 0.1.0\n\nDevices\n  cpu  a <mock>\n\nOptions\n  threads  1\n'
SCRIPT
cat >"$work/build/tests/bench/kernels" <<'SCRIPT'
#!/bin/sh
printf 'cost\tquick <&|>\tms\t2\tpeer\t6\t2.5\nrate\tslow\tGB/s\t2\tpeer\t8\t0.5\n'
printf 'amount\tlarge\tMiB\t40\t\t0\t32\nleft out\ta part\tit rains\n'
SCRIPT
printf '#!/bin/sh\necho "a wrong result" >&2; exit 1\n' >"$work/build/tests/bench/replays"
chmod +x "$work/build/weft-info" "$work"/build/tests/bench/*

mock_bench() {
    (cd "$work/build" && bench "$@")
}

judges_rows() {
    mock_bench --json "$work/mock.json" kernels cholesky scan >"$work/table" &&
        cat "$work/table" && grep -q '1 of 3 targets are met' "$work/table" &&
        holds "$work/mock.json" '[(row["lead"], row["met"]) for row in rows["kernels"]] ==
            [(3, True), (0.25, False), (None, False)]'
}

says_what_is_left_out() {
    grep -q 'it rains: kernels (a part)' "$work/table" &&
        grep -q 'OpenBLAS.*: cholesky' "$work/table" && grep -q 'no NVIDIA GPU: scan' "$work/table"
}

fails_but_goes_on() {
    refuses 'replays FAILED: a wrong result' \
        mock_bench --json "$work/failed.json" replays cholesky &&
        holds "$work/failed.json" 'failure["replays"] and left_out["cholesky"]'
}

publishes() {
    cp "$sources/doc/performance.md" "$work/page.md" && chmod u+w "$work/page.md" &&
        publish "$work/mock.json" && cp "$work/page.md" "$work/first.md" &&
        publish "$work/mock.json" "$work/mock.json" && publish "$work/mock.json" &&
        cmp "$work/first.md" "$work/page.md" &&
        grep -qF '| slow | GB/s | 2.00 | 8.00 | peer | 0.25 | ≥ 0.50 | **missed** |' "$work/page.md" &&
        [ "$(tail -n 1 "$work/page.md")" = "$(tail -n 1 "$sources/doc/performance.md")" ] &&
        python3 -c 'import sys, xml.etree.ElementTree as tree
words = list(tree.parse(sys.argv[1]).getroot().itertext())
sys.exit("quick <&|> / peer" not in words or "0.25 missed" not in words)' "$work/page.svg"
}

keeps_the_page() {
    refuses 'holds no results' publish "$work/table" &&
        refuses 'replays FAILED' publish "$work/failed.json" &&
        refuses 'another machine' publish "$work/mock.json" "$work/real.json" &&
        cmp "$work/first.md" "$work/page.md"
}

check 'a quick run gives a table and JSON' real_run
check 'leads and verdicts follow from the figures' judges_rows
check 'the table says what was left out, and why' says_what_is_left_out
check 'a wrong result fails the run, after the rest' fails_but_goes_on
check 'an unknown benchmark is refused' refuses "no benchmark 'taks'" bench taks
check 'publishing replaces the table and draws the plot' publishes
check 'bad results leave the page as it was' keeps_the_page
finish
