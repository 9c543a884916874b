"""Traces with times of the test's own choosing, written as doc/trace-format.md says."""

from __future__ import annotations

import itertools
import json
from pathlib import Path
from typing import Any

from common import WORK, Json

MAIN = 10001

_serials = itertools.count()


class Schedule:
    """Times are milliseconds."""

    def __init__(self, workers: int = 2, opened_ms: float = 0) -> None:
        self.events: list[Json] = []
        self.rows = {"main thread": MAIN}
        self.operations = self.buffers = 0
        self.note("weft_trace", version=1, main=MAIN, opened=1e15 + 1000 * opened_ms)
        self.note("thread_name", tid=MAIN, name="main thread")
        for worker in range(workers):
            self.row(f"worker {worker}")

    def note(self, title: str, tid: int = 0, **args: Any) -> None:
        self.events.append({"pid": 1, "tid": tid, "ph": "M", "name": title, "args": args})

    def row(self, name: str) -> int:
        if name not in self.rows:
            self.rows[name] = len(self.rows)
            self.note("thread_name", tid=self.rows[name], name=name)
        return self.rows[name]

    def buffer(self, name: str, elements: int) -> int:
        self.buffers += 1
        self.note("weft_buffer", buffer=self.buffers, name=name, box=[0, elements], element=4)
        return self.buffers

    def event(
        self, cat: str, name: str, row: str, start: float, end: float | None, **args: Any
    ) -> None:
        length = {"ph": "i"} if end is None else {"ph": "X", "dur": 1000 * (end - start)}
        where = {"pid": 1, "tid": self.row(row), "ts": 1000 * start}
        self.events.append({**where, **length, "cat": cat, "name": name, "args": args})

    def run(
        self,
        name: str,
        row: str,
        start: float,
        end: float | None,
        *after: int,
        cat: str = "task",
        at: float = 0,
        **args: Any,
    ) -> int:
        self.operations += 1
        args.setdefault("after", [[each, "event"] for each in after])
        self.event(cat, name, row, start, end, id=self.operations, at=1000 * at, **args)
        return self.operations

    def copy(
        self,
        buffer: int,
        way: str,
        start: float,
        end: float,
        *after: int,
        size: int = 4000,
        **more: Any,
    ) -> int:
        ends = ("cpu", "cuda:0") if way.endswith("up") else ("cuda:0", "cpu")
        facts = {
            "from": ends[0],
            "to": ends[1],
            "for": "someone",
            "bytes": size,
            "box": [0, size // 4],
            **more,
        }
        return self.run(
            "copy", f"cuda:0 {way}", start, end, *after, cat="transfer", buffer=buffer, **facts
        )

    def save(self) -> Path:
        path = WORK / f"schedule-{next(_serials)}.json"
        end = {"pid": 1, "tid": 0, "ph": "M", "name": "weft_end", "args": {}}
        path.write_text(json.dumps({"traceEvents": [*self.events, end]}))
        return path
