"""Builds programs for player.c to run. Tasks sleep, so that busy cores matter little."""

from __future__ import annotations

import itertools
import subprocess
from pathlib import Path
from typing import Any, NamedTuple, Union

from common import WORK

PLAYER = "tests/support/trace/player"
CREATED, UNPINNED, PINNED, TOKEN, SCALAR = range(5)
READ, WRITE, UPDATE, COMMUTE = 1, 2, 3, 4

Name = Union[str, bytes]

_serials = itertools.count()


class Slice(NamedTuple):
    buffer: int
    box: tuple[int, ...] = ()

    def part(self, *box: int) -> Slice:
        return Slice(self.buffer, box)


Access = tuple[int, Slice]


def words_of(value: object) -> str:
    if isinstance(value, Slice):
        return words_of((value.buffer, len(value.box) // 2, *value.box))
    if isinstance(value, tuple):
        return " ".join(map(words_of, value))
    if isinstance(value, (str, bytes)):
        return "x" + (value.encode() if isinstance(value, str) else value).hex()
    assert isinstance(value, int)
    return str(int(value))


class Program:
    """Queue 0 is on `device`. After a run, `tasks` is Weft's own count."""

    def __init__(self, device: str = "cpu", options: str = "", in_order: bool = False) -> None:
        self.path = WORK / f"run-{next(_serials)}.json"
        self.options = f"threads=4,bind=0,device={device}" + (f",{options}" if options else "")
        self.lines: list[str] = []
        self.queues = self.buffers = self.tasks = self.peak_kib = 0
        self.queue(device, in_order)

    def say(self, command: str, *values: object) -> None:
        self.lines.append(f"{command} {words_of(values)}\n")

    def queue(self, device: str, in_order: bool = False) -> int:
        self.say("queue", in_order, device)
        self.queues += 1
        return self.queues - 1

    def buffer(self, name: Name, rows: int = 1, columns: int = 1, kind: int = CREATED) -> Slice:
        self.say("buffer", kind, rows, columns, name)
        self.buffers += 1
        return Slice(self.buffers - 1)

    def task(
        self,
        name: Name,
        *accesses: Access,
        ms: float = 0,
        queue: int = 0,
        times: int = 1,
        follows: bool = False,
    ) -> None:
        """A negative time makes the task fail. With `follows`, it follows the last submission."""
        self.say("task", queue, int(1000 * ms), times, follows, len(accesses), *accesses, name)

    def kernel(self, label: Name, x: Slice, queue: int = 0) -> None:
        """Adds 1 to each element."""
        self.say("kernel", queue, x, label)

    def wait(self, queue: int = 0, fails: bool = False) -> None:
        self.say("wait", queue, fails)

    def pause(self, ms: float) -> None:
        self.say("pause", int(1000 * ms))

    def start(self, traced: bool = True, **more: Any) -> subprocess.Popen[bytes]:
        script = WORK / f"script-{next(_serials)}"
        script.write_text("".join(self.lines))
        options = self.options + (f",trace={self.path}" if traced else "")
        with script.open() as lines:
            return subprocess.Popen(
                [PLAYER, options],
                stdin=lines,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                **more,
            )

    def finish(self, process: subprocess.Popen[bytes]) -> Path:
        output, errors = process.communicate(timeout=200)
        assert process.returncode == 0, (process.returncode, errors)
        self.tasks, self.peak_kib = map(int, output.split()[1:])
        return self.path

    def run(self, **more: Any) -> Path:
        return self.finish(self.start(**more))
