"""A trace grows with the operations, and not with the pairs of them that conflict."""

from __future__ import annotations

import collections
import itertools
import random
from pathlib import Path
from typing import Callable

from common import Json, events_of, expect, report, run_tests, test, test_on
from program import READ, UPDATE, WRITE, Program, Slice


def operations(path: Path) -> dict[int, Json]:
    return {e["args"]["id"]: e for e in events_of(path) if "at" in e.get("args", {})}


def tasks_behind(all_of: dict[int, Json], source: int) -> set[str]:
    """The names of the tasks that an operation stands for."""
    names, pending, seen = set(), [source], {source}
    while pending:
        event = all_of[pending.pop()]
        if event["cat"] != "join":
            names.add(event["name"])
            continue
        sources = {link[0] for link in event["args"]["after"]} - seen
        seen |= sources
        pending += sources
    return names


def element(x: Slice, k: int) -> Slice:
    return x.part(0, 1, k, k + 1)


def writers_then_readers(program: Program, x: Slice, count: int) -> None:
    for _ in range(2):
        for k in range(count):
            program.task("writer", (WRITE, element(x, k)))
        program.task("reader", (READ, x), times=count)


def prefixes(program: Program, x: Slice, count: int) -> None:
    for k in range(1, count):
        program.task("step", (READ, x.part(0, 1, 0, k)), (WRITE, element(x, k)))


def readers_then_writers(program: Program, x: Slice, count: int) -> None:
    program.task("reader", (READ, x), times=count)
    for k in range(count):
        program.task("writer", (WRITE, element(x, k)))


def dependencies_for_each_task(
    job: Callable[[Program, Slice, int], None], device: str, count: int
) -> float:
    program = Program(device)
    job(program, program.buffer("x", 1, count), count)
    events = events_of(program.run())
    expect(events[-1]["args"], {"dropped_records": 0, "dropped_dependencies": 0})
    return sum(len(event.get("args", {}).get("after", [])) for event in events) / program.tasks


@test_on("cpu", "sim:0")
def ten_times_the_tasks_have_about_ten_times_the_dependencies(device: str) -> None:
    for job in (writers_then_readers, prefixes, readers_then_writers):
        few, many = (dependencies_for_each_task(job, device, count) for count in (150, 1500))
        assert many < 2 * few and many < 100, (job.__name__, few, many)


def check_random_hazards(seed: int, device: str, rows: int, columns: int) -> None:
    """Compares with a model that tracks every element."""
    choose = random.Random(seed)
    program = Program(device)
    x = program.buffer("x", rows, columns)
    writer: dict[tuple[int, int], str] = {}
    readers = collections.defaultdict(set)
    wanted = collections.defaultdict(set)

    def submit(name: str, *accesses: tuple[int, tuple[int, ...]]) -> None:
        for mode, box in accesses:
            for cell in itertools.product(range(*box[:2]), range(*box[2:])):
                if cell in writer and (mode & READ or not readers[cell]):
                    wanted[name, "RAW" if mode & READ else "WAW"].add(writer[cell])
                if mode & WRITE:
                    wanted[name, "WAR"] |= readers.pop(cell, set()) - {name}
                    writer[cell] = name
                else:
                    readers[cell].add(name)
        program.task(name, *((mode, x.part(*box)) for mode, box in accesses))

    def bounds(extent: int, most: int) -> tuple[int, int]:
        start = choose.randrange(extent)
        return start, min(extent, start + choose.randint(1, most))

    def wide(extent: int) -> tuple[int, int]:
        return choose.randrange(extent // 4 + 1), extent - choose.randrange(extent // 4 + 1)

    for i, j in itertools.product(range(rows), range(0, columns, 2)):
        submit(f"first {i} {j}", (WRITE, (i, i + 1, j, j + 2)))
    for name in map(str, range(400)):
        read = (READ, (*wide(rows), *wide(columns)))
        small = (choose.choice([READ, WRITE, UPDATE]), (*bounds(rows, 2), *bounds(columns, 5)))
        submit(name, *choose.choices([[read], [small], [read, small]], [8, 1, 1])[0])

    all_of = operations(program.run())
    got = collections.defaultdict(set)
    for event in all_of.values():
        for source, cause, *_ in event["args"].get("after", []) if event["cat"] == "task" else []:
            if cause not in ("join", "copy", "memory"):  # A device adds these.
                got[event["name"], cause] |= tasks_behind(all_of, source)
    expect({"writers of x", "readers of x"} - {event["name"] for event in all_of.values()}, set())
    expect((seed, [key for key in {*got, *wanted} if got[key] != wanted[key]]), (seed, []))


@test_on("cpu", "sim:0")
def the_joins_stand_for_exactly_the_tasks_in_conflict(device: str) -> None:
    for seed in range(2):
        check_random_hazards(seed, device, *((1, 400) if seed % 2 else (14, 28)))


@test
def the_critical_path_goes_through_the_joins() -> None:
    """The longest chain is found here from the times and the program alone."""
    count = 200
    program = Program()
    x = program.buffer("x", 1, count)
    for k in range(count):
        program.task("writer", (WRITE, element(x, k)), ms=20 * (k == 77))
    for k in range(count):
        program.task("reader", (READ, x), ms=20 * (k == 99))
    for k in range(count):
        program.task("rewriter", (WRITE, element(x, k)), ms=20 * (k == 55))
    path = program.run()
    longest: dict[str, float] = collections.defaultdict(float)
    for event in operations(path).values():
        longest[event["name"]] = max(longest[event["name"]], event.get("dur", 0))
    got = report(path)
    expect((got["tasks"], got["critical_path_operations"]), (3 * count, 3))
    assert abs(1e6 * got["critical_path_s"] - sum(longest.values())) < 0.01, (
        got["critical_path_s"],
        longest,
    )


run_tests()
