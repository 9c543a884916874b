"""The one table of a run, as plain text and as Markdown."""

from __future__ import annotations

from .results import Results, Row

HEADINGS = ("Work", "Unit", "Weft", "Peer", "Which peer", "Lead", "Target", "")
IS_NUMERIC = (False, False, True, True, False, True, True, False)
LEGEND = "A lead is how many times as fast as the peer Weft is: under 1 is a loss."


def figure(value: float) -> str:
    """Three digits, and never an exponent."""
    size = abs(value)
    return f"{value:.{0 if size >= 99.95 else 1 if size >= 9.995 else 2 if size >= 0.9995 else 3}f}"


def target_of(row: Row) -> str:
    if row.target is None:
        return ""
    return f"< {row.target:g}" if row.lead is None else f"≥ {row.target:.2f}"


def cells_of(row: Row) -> tuple[str, ...]:
    return (
        row.work,
        row.unit,
        figure(row.weft),
        "" if row.theirs is None else figure(row.theirs),
        row.peer,
        "" if row.lead is None else f"{row.lead:.2f}",
        target_of(row),
        {None: "", True: "met", False: "MISSED"}[row.met],
    )


def omissions(results: Results) -> list[str]:
    """What was left out, by reason."""
    by_reason: dict[str, list[str]] = {}
    for section in results.sections:
        for entry in section.left_out:
            name = f"{section.name} ({entry.work})" if entry.work else section.name
            by_reason.setdefault(entry.reason, []).append(name)
    return [f"Left out, since {why}: {', '.join(names)}." for why, names in by_reason.items()]


def failures(results: Results) -> list[str]:
    return [f"{each.name} FAILED: {each.failure}" for each in results.sections if each.failure]


def score(results: Results) -> str:
    verdicts = [row.met for section in results.sections for row in section.rows]
    met = verdicts.count(True)
    return f"{met} of {met + verdicts.count(False)} targets are met."


def as_text(results: Results) -> str:
    body = [cells_of(row) for section in results.sections for row in section.rows]
    widths = [max(map(len, column)) for column in zip(HEADINGS, *body)]

    def line_of(cells: tuple[str, ...]) -> str:
        columns = zip(cells, widths, IS_NUMERIC)
        padded = (cell.rjust(n) if right else cell.ljust(n) for cell, n, right in columns)
        return f"  {'  '.join(padded)}".rstrip()

    lines = [f"{name}: {about}" for name, about in results.machine.items()]
    lines += ["", LEGEND, "", line_of(HEADINGS)]
    for section in results.sections:
        if section.rows:
            lines.append(f"{section.title} ({section.name})")
            lines += [line_of(cells_of(row)) for row in section.rows]
    return "\n".join([*lines, "", *omissions(results), *failures(results), score(results)])


def as_markdown(results: Results) -> str:
    def line_of(cells: tuple[str, ...]) -> str:
        return (
            "| " + " | ".join(cell.replace("|", r"\|").replace("*", r"\*") for cell in cells) + " |"
        )

    lines = [line_of(HEADINGS), line_of(tuple("--:" if right else "---" for right in IS_NUMERIC))]
    for section in results.sections:
        if section.rows:
            lines.append(f"| **{section.title}** (`{section.name}`) |" + " |" * (len(HEADINGS) - 1))
            lines += [
                line_of(cells_of(row)).replace("MISSED", "**missed**") for row in section.rows
            ]
    notes = [f"- {note}" for note in (*omissions(results), *failures(results))]
    return "\n".join([*lines, *([""] if notes else []), *notes])
