"""The leads of a run as SVG: a bar for each, on a logarithmic scale, with a mark at its target."""

from __future__ import annotations

import math
from collections.abc import Iterator
from html import escape

from .results import Results, Row, Section

COLUMN, LABELS, BARS, LINE, TOP = 620, 350, 230, 15, 72
LEAST, MOST = 1 / 4, 64
TICKS = {1 / 4: "¼", 1 / 2: "½", 1: "1", 2: "2", 4: "4", 8: "8", 16: "16", 32: "32", 64: "64"}
LONGEST_LABEL = 68
STYLE = """
text { font: 10px sans-serif; fill: #222 }
.heading { font-weight: bold } .label { text-anchor: end } .tick { text-anchor: middle }
.missed { font-weight: bold; fill: #b3261e }
.ahead { fill: #3b78b4 } .behind { fill: #e08a2e }
.grid { stroke: #ddd } .even { stroke: #777 } .target { stroke: #000; stroke-width: 1.5 }
"""


def across(lead: float) -> float:
    """Bars are cut off at the ends of the scale, but the figure beside a bar is exact."""
    within = min(max(lead, LEAST), MOST)
    return LABELS + BARS * math.log(within / LEAST) / math.log(MOST / LEAST)


def text(x: float, y: float, words: str, kind: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" class="{kind}">{escape(words)}</text>'


def upright(x: float, top: float, bottom: float, kind: str) -> str:
    return f'<path d="M{x:.1f} {top:.1f}V{bottom:.1f}" class="{kind}"/>'


def block(x: float, y: float, width: float, kind: str) -> str:
    return f'<rect x="{x:.1f}" y="{y - 9:.1f}" width="{width:.1f}" height="10" class="{kind}"/>'


def bar(row: Row, lead: float, y: float) -> Iterator[str]:
    label = f"{row.work} / {row.peer.split(',')[0]}"
    if len(label) > LONGEST_LABEL:
        label = label[: LONGEST_LABEL - 1] + "…"
    left, right = sorted((across(1), across(lead)))
    yield text(LABELS - 6, y, label, "label")
    yield block(left, y, right - left, "ahead" if lead >= 1 else "behind")
    if row.target:
        yield upright(across(row.target), y - 11, y + 3, "target")
        right = max(right, across(row.target))
    is_missed = row.met is False
    yield text(right + 4, y, f"{lead:.2f}" + " missed" * is_missed, "missed" * is_missed)


def lines_of(section: Section) -> int:
    return 1 + sum(row.lead is not None for row in section.rows)


def column(sections: list[Section]) -> Iterator[str]:
    bottom = TOP + LINE * sum(map(lines_of, sections))
    for lead, words in TICKS.items():
        yield upright(across(lead), TOP - 6, bottom - LINE + 4, "even" if lead == 1 else "grid")
        yield text(across(lead), TOP - 10, words, "tick")
    y = TOP
    for section in sections:
        yield text(8, y, section.title, "heading")
        y += LINE
        for row in section.rows:
            if row.lead is not None:
                yield from bar(row, row.lead, y)
                y += LINE


def legend(results: Results) -> Iterator[str]:
    devices = [about for name, about in results.machine.items() if name == "cpu" or ":" in name]
    yield text(8, 16, "How many times as fast as its peer Weft is (work / peer)", "heading")
    yield text(8, 30, "; ".join(devices))
    yield from (block(8, 44, 14, "ahead"), text(26, 44, "ahead"))
    yield from (block(70, 44, 14, "behind"), text(88, 44, "behind"))
    yield from (upright(138, 33, 47, "target"), text(144, 44, "target"))


def as_svg(results: Results) -> str:
    sections = [section for section in results.sections if lines_of(section) > 1]

    def tallest(cut: int) -> int:
        return max(sum(map(lines_of, half)) for half in (sections[:cut], sections[cut:]))

    cut = min(range(1, len(sections) + 1), key=tallest, default=0)
    size = f'width="{2 * COLUMN}" height="{TOP + LINE * tallest(cut)}"'
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', f"<style>{STYLE}</style>"]
    parts += [f'<rect {size} fill="#fff"/>', *legend(results)]
    for nth, half in enumerate((sections[:cut], sections[cut:])):
        if half:
            parts += [f'<g transform="translate({nth * COLUMN})">', *column(half), "</g>"]
    return "\n".join([*parts, "</svg>", ""])
