"""Rooflines, loops and gradients in the reports and on the page, from traces with chosen times."""

from __future__ import annotations

import functools
import json
import math
import random
from pathlib import Path
from typing import Any

from common import ODD_NAMES, WORK, Json, expect, expect_near, parse, report, run_tests, test, tool
from schedule import Schedule
from screen import boxes_of, show_still, text_of

MB = 10**6


def kernel(
    schedule: Schedule, name: str, start: float, end: float, *parts: Json, **more: Any
) -> int:
    """Each kernel gets a cost of its own, which has the number of its operation."""
    cost = schedule.operations + 1
    for part in parts:
        usual = {"name": name, "file": "src/solver.c", "line": 10 * cost, "count": "exact"}
        facts = {**usual, "launches": 1, "data": part["bytes"], **part}
        schedule.note("weft_cost", cost=cost, **facts)
    return schedule.run(name, "worker 0", start, end, cat="kernel", cost=cost, **more)


def loop(schedule: Schedule, kind: str, names: str, submissions: int, **more: Any) -> None:
    schedule.note("weft_loop", kind=kind, names=names, submissions=submissions, times=1, **more)


@functools.cache
def sample() -> Path:
    """The memory gives 10 GB/s and the cache 100. The peaks are 200 and 100 Gflop/s."""
    schedule = Schedule()
    schedule.note("weft_peak", device="cpu", single=200e9, double=100e9)
    for size, rate in ((1000 * MB, 10e9), (MB, 100e9), (100 * MB, 10e9), (MB / 10, 50e9)):
        schedule.note("weft_bandwidth", device="cpu", bytes=size, bandwidth=rate)
    kernel(schedule, "stream", 0, 40, {"bytes": 200 * MB, "double": 20 * MB})
    kernel(schedule, "crunch", 40, 60, {"bytes": 100 * MB, "single": 1e9, "double": 1e9})
    kernel(schedule, "small", 60, 60.5, {"bytes": MB, "double": MB})
    kernel(schedule, "sparse", 61, 71, {"bytes": 80 * MB, "count": "unknown"})
    phases = [
        {"name": name, "bytes": size, "double": size, "gradient": 1, "phase": phase, "ends": ends}
        for name, size, phase, ends in (
            ("step", 100 * MB, "recomputed", 0),
            ("step_adjoint", 300 * MB, "reverse", 1),
        )
    ]
    tiles = kernel(schedule, "step + step_adjoint", 71, 79, *phases)
    culprit = {"by": "probe", "file": "src/probe.c", "line": 7, "why": "it needs ", "buffer": "x"}
    loop(schedule, "tiling", "step + step_adjoint", 2, cost=tiles, recorded=1, bytes=1e9, **culprit)
    forward = {"bytes": 100 * MB, "double": MB, "gradient": 1, "phase": "forward"}
    kernel(schedule, "step", 79, 91, forward)
    tape = {"tape": 3 << 20, "whole_tape": 30 << 20, "tape_limit": 4 << 20, "derivatives": 1 << 20}
    schedule.note("weft_gradient", gradient=1, output="drag", input="shape", **tape)
    for start in (91, 93):
        alone = kernel(schedule, "alone", start, start + 1, {"bytes": MB, "line": 5}, at=start)
        schedule.event("wait", "weft_get", "main thread", start + 0.1, start + 1.5)
        loop(schedule, "tiling", "alone", 1, op=alone, awaits_program=1, why="nothing followed")
    return schedule.save()


@test
def each_kernel_is_compared_with_the_limit_that_binds_it() -> None:
    groups = {group["name"]: group for group in report(sample())["roofline"]}
    for name, limit, fraction in (
        ("stream", "memory", 20 / 40),
        ("crunch", "arithmetic", (5 + 10) / 20),
        ("small", "cache", 0.01 / 0.5),
        ("sparse", "memory", 8 / 10),
        ("step + step_adjoint", "cache", 4 / 8),
    ):
        expect((name, groups[name]["limit"]), (name, limit))
        expect_near(groups[name]["fraction_of_limit"], fraction)
    expect([groups["stream"][key] for key in ("bytes_per_s", "flops_per_s")], [5e9, 0.5e9])
    expect((groups["alone"]["bytes"], groups["alone"]["members"][0]["launches"]), (2 * MB, 2))


@test
def an_excerpt_takes_its_part_of_a_kernel() -> None:
    (group,) = parse(tool("report", "--json", "--to", "10ms", sample()))["roofline"]
    expect((group["bytes"], group["bytes_per_s"], group["fraction_of_limit"]), (50 * MB, 5e9, 0.5))


@test
def the_time_of_several_phases_is_divided_by_their_bytes() -> None:
    (gradient,) = report(sample())["gradients"]
    keys = ("runs", "forward_s", "recomputed_s", "reverse_s", "divided_s")
    expect([gradient[key] for key in keys], [1, 0.012, 0.002, 0.006, 0.008])


@test
def the_text_report_has_it_all() -> None:
    text = " ".join(tool("report", sample()).split())
    for words in (
        "stream cpu 40.0 ms 5.00 GB/s 500 Mflop/s 0.1 50% of memory",
        "src/solver.c:10: 1 launch of 191 MiB and 20.0 Mflop",
        "sparse cpu 10.0 ms 8.00 GB/s - - 80% of memory",
        "cpu reaches 10.0 GB/s in memory and 100 GB/s in a cache, and 200 Gflop/s in single",
        "tiled: step + step_adjoint (replayed on cpu, 1 time, with 2 submissions each) "
        "ended by 'probe' at src/probe.c:7: it needs 'x'",
        "not tiled: alone (live on cpu, 2 times) the program waited in 'weft_get'",
        "Gradient of 'drag' with respect to 'shape': 1 run forward 12.0 ms 60%",
        "tape 3.00 MiB for a limit of 4.00 MiB; with nothing recomputed it would take 30.0 MiB",
    ):
        assert words in text, (words, text)


@test
def the_plot_has_each_point_and_roof_where_its_axes_say() -> None:
    page = show_still(sample())

    def value_at(axis: str, position: float) -> float:
        lines = boxes_of(page, f".roofline .{axis}.tick line")
        labels = page.value(
            f"[...document.querySelectorAll('.{axis}.tick text')].map((e) => +e.textContent)"
        )
        first, last = (box.left if axis == "x" else box.top for box in (lines[0], lines[-1]))
        return labels[0] * (labels[-1] / labels[0]) ** ((position - first) / (last - first))

    def check(x: float, y: float, intensity: float, rate: float) -> None:
        got = (value_at("x", x), value_at("y", y))
        assert all(math.isclose(*pair, rel_tol=0.05) for pair in zip(got, (intensity, rate))), got

    titles = page.value("[...document.querySelectorAll('.point title')].map((e) => e.textContent)")
    points = dict(zip((each.split(":")[0] for each in titles), boxes_of(page, ".point circle")))
    for name, intensity, rate in (("stream", 0.1, 0.5), ("crunch", 20, 100), ("small", 1, 2)):
        box = points[name]
        check((box.left + box.right) / 2, (box.top + box.bottom) / 2, intensity, rate)
    assert "sparse" not in points
    for name, intensity, rate in (("memory", 20, 200), ("cache", 2, 200)):
        (box,) = boxes_of(page, f".roof.{name} line")
        check(box.right, box.top, intensity, rate)
    (box,) = boxes_of(page, ".roof.double line")
    check(box.left, box.top, 1, 100)


@test
def the_cards_say_what_the_report_says_and_lead_to_the_timeline() -> None:
    page = show_still(sample())
    expect(
        text_of(page, ".card.rated"),
        "1 stream 40.0 ms live on cpu: 5.00 GB/s, 500 Mflop/s, 0.1 flop/B 50% of the memory limit "
        "solver.c:10: 1 launch of 191 MiB and 20.0 Mflop",
    )
    assert "Ended by 'probe' at probe.c:7: it needs 'x'" in text_of(page, ".card.loop")
    for words in ("recomputed 1 2.00 ms 10%", "The tape takes 3.00 MiB for a limit of 4.00 MiB"):
        assert words in text_of(page, ".card.gradient"), text_of(page, ".card.gradient")
    page.click_on(".point:last-of-type circle")
    assert "Source solver.c:10 Arithmetic 20.0 Mflop, 500 Mflop/s" in text_of(page, "#details")
    page.click_on(".card.loop button")
    assert "Gradient recomputed, reverse" in text_of(page, "#details")
    expect(page.problems, [])


@test
def names_and_paths_stay_text() -> None:
    schedule = Schedule()
    for k, name in enumerate(ODD_NAMES.values()):
        part = {"bytes": MB, "double": MB, "file": name, "gradient": k + 1, "phase": "reverse"}
        cost = kernel(schedule, name, k, k + 1, part)
        loop(schedule, "fusion", name, 2, cost=cost, by=name, file=name, why=name, buffer=name)
        schedule.note("weft_gradient", gradient=k + 1, output=name, input=name)
        schedule.note("weft_peak", device=name if k else "cpu", why=name)
    path = schedule.save()
    got = report(path)
    expect({group["members"][0]["file"] for group in got["roofline"]}, set(ODD_NAMES.values()))
    expect({each for each in tool("report", path) if each < " "}, {"\n"})
    page = show_still(path)
    expect(page.value("document.querySelectorAll('aside img, aside script').length"), 0)
    assert text_of(page, "#report").count("<img src=x onerror=alert(1)>") >= 6


@test
def odd_values_give_a_report_all_the_same() -> None:
    events = json.loads(sample().read_text())["traceEvents"]
    odd = [0, 1, 2, 5, -1, 1e300, 0.5, "", "cpu", "tiling", " + ", None, [], {}]
    for seed in range(40):
        choose = random.Random(seed)
        mutant = [
            {
                **event,
                "args": {
                    key: choose.choice(odd) if choose.random() < 0.2 else value
                    for key, value in event["args"].items()
                },
            }
            for event in choose.choices(events[1:], k=len(events))
        ]
        path = WORK / "odd.json"
        path.write_text(json.dumps([events[0], *mutant]))
        expect(report(path)["ranks"], 1)
        assert "Findings" in tool("report", path)
        if seed < 4:
            show_still(path)


run_tests()
