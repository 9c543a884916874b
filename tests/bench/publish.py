#!/usr/bin/env python3
"""Puts the results of `make bench` in doc/performance.md, and draws their plot beside it."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

sys.dont_write_bytecode = True

from harness import plot, results, table  # noqa: E402
from harness.results import Results  # noqa: E402

PAGE = Path(__file__).resolve().parents[2] / "doc" / "performance.md"
BEGIN = "<!-- tests/bench/publish.py writes from here ... -->"
END = "<!-- ... to here. -->"


def merged(paths: list[Path]) -> Results:
    whole = results.load(paths[0])
    sections = {section.name: section for section in whole.sections}
    for path in paths[1:]:
        more = results.load(path)
        if more.machine != whole.machine:
            raise ValueError(f"{path} is from another machine or build than {paths[0]}")
        sections.update({section.name: section for section in more.sections})
        whole.command += f"; {more.command}"
    whole.sections = list(sections.values())
    if table.failures(whole):
        raise ValueError(table.failures(whole)[0])
    return whole


def section(run: Results, picture: str) -> str:
    machine = [f"| {name} | {about} |" for name, about in run.machine.items()]
    return "\n\n".join(
        [
            "\n".join(
                ["| Measured with | |", "|---|---|", f"| Command | `{run.command}` |", *machine]
            ),
            f"![Weft's lead on each benchmark that has a peer]({picture})",
            f"{table.LEGEND} {table.score(run)}",
            table.as_markdown(run),
        ]
    )


def publish(paths: list[Path], page: Path) -> None:
    run, picture = merged(paths), page.with_suffix(".svg")
    before, began, rest = page.read_text(encoding="utf-8").partition(BEGIN)
    _, ended, after = rest.partition(END)
    if not began or not ended:
        raise ValueError(f"{page} lacks the lines '{BEGIN}' and '{END}'")
    text = f"{before}{BEGIN}\n\n{section(run, picture.name)}\n\n{END}{after}"
    picture.write_text(plot.as_svg(run), encoding="utf-8")
    page.write_text(text, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "json", nargs="+", type=Path, help="results; a later file's benchmarks replace an earlier's"
    )
    parser.add_argument("--page", type=Path, default=PAGE, help="another page to write in")
    arguments = parser.parse_args()
    try:
        publish(arguments.json, arguments.page)
    except (OSError, ValueError) as error:
        sys.exit(f"publish.py: {error}")


if __name__ == "__main__":
    main()
