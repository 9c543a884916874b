"""The results of a run, and their form as JSON."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Union

FORMAT = 1


@dataclass(frozen=True)
class Row:
    """One figure of Weft's.

    A lower `cost` is better, and so is a higher `rate`. Their target is the smallest accepted lead
    over the peer. An `amount` has no peer, and its target is a limit.
    """

    kind: str
    work: str
    unit: str
    weft: float
    peer: str = ""
    theirs: float | None = None
    target: float | None = None

    @property
    def lead(self) -> float | None:
        if self.theirs is None:
            return None
        return self.theirs / self.weft if self.kind == "cost" else self.weft / self.theirs

    @property
    def met(self) -> bool | None:
        if self.target is None:
            return None
        return self.weft < self.target if self.lead is None else self.lead >= self.target


@dataclass(frozen=True)
class LeftOut:
    work: str
    reason: str


Finding = Union[Row, LeftOut]


@dataclass
class Section:
    """What one benchmark gave."""

    name: str
    title: str
    rows: list[Row] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    failure: str | None = None
    seconds: float = 0.0


@dataclass
class Results:
    machine: dict[str, str]
    command: str
    sections: list[Section] = field(default_factory=list)


class Failure(Exception):
    """A benchmark crashed, hung, or got a wrong result."""


def parse_line(line: str) -> Finding:
    """Reads what bench.h prints."""
    kind, *words = line.split("\t")
    if kind == "left out" and len(words) == 2:
        return LeftOut(*words)
    if kind not in ("cost", "rate", "amount") or len(words) != 6:
        raise Failure(f"an unexpected line: {line}")
    work, unit, weft, peer, theirs, target = words
    peers_figure = None if kind == "amount" else float(theirs)
    return Row(kind, work, unit, float(weft), peer, peers_figure, float(target) or None)


def save(results: Results, path: Path) -> None:
    document: dict[str, Any] = {"format": FORMAT, **asdict(results)}
    for section, saved in zip(results.sections, document["sections"]):
        for row, saved_row in zip(section.rows, saved["rows"]):
            saved_row.update(lead=row.lead, met=row.met)
    path.write_text(json.dumps(document, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def load(path: Path) -> Results:
    """Raises ValueError, with the cause, for a file that `save` did not write."""
    try:
        document = json.loads(path.read_text(encoding="utf-8"))
        if document["format"] != FORMAT:
            raise ValueError(f"its format is {document['format']}, not {FORMAT}")
        results = Results(document["machine"], document["command"])
        for saved in document["sections"]:
            for row in saved["rows"]:
                del row["lead"], row["met"]
            saved["rows"] = [Row(**row) for row in saved["rows"]]
            saved["left_out"] = [LeftOut(**entry) for entry in saved["left_out"]]
            results.sections.append(Section(**saved))
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} holds no results of `make bench`: {error!r}") from error
    return results
