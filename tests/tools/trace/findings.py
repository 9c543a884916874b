"""For each finding, a program that provokes it and one that takes its advice."""

from __future__ import annotations

from pathlib import Path
from typing import Callable

from common import WORK, expect, report, run_tests, test, test_on
from program import PINNED, READ, UNPINNED, UPDATE, WRITE, Program
from schedule import Schedule

SLOW_LINK = "sim_bandwidth=200M"


def check(kind: str, subject: str, make: Callable[[bool], Path], *words: str) -> None:
    """The argument of `make` says whether the program should provoke the finding."""
    findings = report(make(True))["findings"]
    costs = [finding["cost_s"] for finding in findings]
    expect(costs, sorted(costs, reverse=True))
    found = [finding for finding in findings if finding["kind"] == kind]
    assert [finding["subject"] for finding in found] == [subject], findings
    for word in words:
        assert word in found[0]["title"] + found[0]["evidence"], (word, found)
    expect([finding for finding in report(make(False))["findings"] if finding["kind"] == kind], [])


def run_warm(program: Program, device: str) -> Path:
    """A first run fills the cache, so that compiling does not dwarf the rest."""
    if not device.startswith("sim"):
        program.run()
    return program.run()


def rows_for(device: str) -> int:
    """Each is 1 KiB, and there are enough for copies to take most of a run."""
    return 1 << 10 if device.startswith("sim") else 1 << 16


@test_on("sim:0", "gpu")
def a_buffer_that_bounces(device: str) -> None:
    def make(provokes: bool) -> Path:
        program = Program(device, SLOW_LINK)
        x, host = program.buffer("ball", rows_for(device), 256, PINNED), program.queue("cpu")
        for _ in range(10):
            program.kernel("serve", x)
            if provokes:
                program.task("volley", (UPDATE, x), queue=host)
            else:
                program.kernel("volley", x)
        return run_warm(program, device)

    check(
        "bounce", "ball", make, "10 round trips", f"to {device} for 'serve'", "to cpu for 'volley'"
    )


@test_on("sim:0", "gpu")
def a_loop_whose_waits_give_wrapped_memory_back(device: str) -> None:
    def make(provokes: bool) -> Path:
        program = Program(device, SLOW_LINK)
        x = program.buffer("state", rows_for(device), 256, PINNED)
        if not provokes:
            program.say("keep", x)
        for _ in range(10):
            program.kernel("advance", x)
            program.wait()
        return run_warm(program, device)

    check("given_back", "state", make, "loop of 'advance'", "about 10 times")
    findings = {finding["kind"]: finding for finding in report(make(True))["findings"]}
    assert "weft_buffer_keep_on_device" in findings["given_back"]["advice"], findings
    assert "bounce" not in findings, findings


@test
def a_loop_that_only_reads_wrapped_memory_pays_for_its_waits_too() -> None:
    def make(provokes: bool) -> Path:
        program = Program("sim:0", SLOW_LINK)
        table = program.buffer("table", 1 << 10, 256, PINNED)
        for _ in range(10):
            program.task("look up", (READ, table))
            if provokes:
                program.wait()
        program.wait()
        return program.run()

    check("given_back", "table", make, "loop of 'look up'", "about 10 times")


@test
def a_halo_is_no_bounce() -> None:
    program = Program("sim:0", SLOW_LINK + ",sim=2")
    other = program.queue("sim:1")
    x = program.buffer("grid", 4, 1 << 18)
    for _ in range(10):
        program.task("upper", (UPDATE, x.part(0, 2, 0, 1 << 18)), (READ, x.part(2, 3, 0, 1 << 18)))
        program.task(
            "lower",
            (UPDATE, x.part(2, 4, 0, 1 << 18)),
            (READ, x.part(1, 2, 0, 1 << 18)),
            queue=other,
        )
    got = report(program.run())
    assert got["buffers"][0]["bytes_peer"] + got["buffers"][0]["bytes_up"] >= 19 << 20, got[
        "buffers"
    ]
    expect([finding for finding in got["findings"] if finding["kind"] == "bounce"], [])


@test
def a_false_dependency_through_a_whole_buffer() -> None:
    def make(provokes: bool) -> Path:
        program = Program()
        x = program.buffer("matrix", 16, 64)
        for row in range(16):
            program.task("row", (UPDATE, x if provokes else x.part(row, row + 1, 0, 64)), ms=15)
        return program.run()

    check("whole_buffer", "matrix", make, "15 times")


@test
def a_false_dependency_through_a_reused_temporary() -> None:
    def make(provokes: bool) -> Path:
        program = Program()
        shared = program.buffer("scratch", 8, 8)
        for _ in range(12):
            temporary = shared if provokes else program.buffer("scratch", 8, 8)
            program.task("produce", (WRITE, temporary), ms=10)
            program.task("consume", (READ, temporary), (WRITE, program.buffer("result")), ms=10)
        return program.run()

    check("reused_temporary", "scratch", make, "'produce' waits for 'consume'")


@test
def true_chains_are_no_false_dependencies() -> None:
    program = Program()
    grids, count = [program.buffer(name) for name in "uv"], program.buffer("count")
    for step in range(12):
        program.task(
            "step", (READ, grids[step % 2]), (WRITE, grids[1 - step % 2]), (UPDATE, count), ms=15
        )
    expect(report(program.run())["findings"], [])


@test
def an_in_order_queue_of_independent_tasks() -> None:
    def make(provokes: bool) -> Path:
        program = Program(in_order=provokes)
        program.task("alone", ms=15, times=16)
        return program.run()

    check("in_order", "alone", make)


@test
def tasks_too_small_for_their_overhead() -> None:
    def make(provokes: bool) -> Path:
        program = Program()
        program.task(
            "grain",
            (UPDATE, program.buffer("x")),
            ms=0 if provokes else 0.5,
            times=50_000 if provokes else 200,
        )
        return program.run()

    check("small_tasks", "grain", make)


@test_on("gpu")
def kernels_too_small_for_their_overhead(device: str) -> None:
    def make(provokes: bool) -> Path:
        program = Program(device)
        x = program.buffer("x", 8 if provokes else 1 << 18, 256)
        for _ in range(5000 if provokes else 200):
            program.kernel("grain", x)
        return run_warm(program, device)

    check("small_tasks", "grain", make)


@test
def kernels_whose_time_is_their_launch() -> None:
    def make(provokes: bool) -> Path:
        schedule = Schedule()
        for k in range(500):
            size = {"iterations": 2048 if provokes else 1 << 22, "tasks": 1, "at": k * 0.002}
            schedule.run(
                "grain", "cuda:0 compute 0", k * 0.025, k * 0.025 + 0.02, cat="kernel", **size
            )
        return schedule.save()

    check("small_tasks", "grain", make)


@test
def the_submitter_as_the_bottleneck() -> None:
    def make(provokes: bool) -> Path:
        program = Program()
        for _ in range(12):
            item = program.buffer("item")
            if provokes:
                program.say("begin", "parsing")
                program.pause(20)
                program.say("end")
            else:
                program.task("parse", (WRITE, item), ms=100)
            program.task("use", (READ, item), ms=1)
        return program.run()

    check("submitter", "use", make, "in the range 'parsing'")


@test
def a_wait_that_drains_the_pipeline() -> None:
    def make(provokes: bool) -> Path:
        program = Program()
        for _ in range(12):
            program.task("frame", (WRITE, program.buffer("frame")), ms=20)
            if provokes:
                program.wait()
        return program.run()

    check("draining_wait", "weft_wait", make, "'frame'")


@test
def a_wait_says_what_it_was_for_and_never_names_a_join_or_itself() -> None:
    for name, category, wanted in (
        ("weft_get", "hold", "buffer 'sum'"),
        ("weft_flush", "join", "buffer 'sum'"),
        ("join", "join", "'add'"),
    ):
        schedule = Schedule()
        uses = [] if name == "join" else [[schedule.buffer("sum", 1), "r"]]
        add = schedule.run("add", "worker 0", 0, 10)
        end = 10 if category == "hold" else None
        awaited = schedule.run(name, "held 0", end or 0, end, add, cat=category, uses=uses)
        schedule.event("wait", "the call", "main thread", 1, 10, op=awaited)
        schedule.run("next", "worker 1", 10, 20, at=10)
        (finding,) = report(schedule.save())["findings"]
        assert f"waits 9.00 ms for {wanted}, from 1.00 to 10.00 ms" in finding["evidence"], finding
        expect((finding["from_s"], finding["to_s"]), (0.001, 0.01))


@test
def waits_that_lose_nothing_drain_nothing() -> None:
    schedule = Schedule()
    for step in range(0, 100, 10):
        steps = [
            schedule.run("step", f"worker {k}", step + 0.02, step + 10, at=step + 0.01)
            for k in range(2)
        ]
        schedule.event("wait", "weft_wait", "main thread", step + 0.015, step + 10.005, op=steps[1])
    expect(report(schedule.save())["findings"], [])


@test
def one_wait_before_a_short_last_step_drains_nothing() -> None:
    schedule = Schedule()
    last = 0
    for start in range(0, 1000, 100):
        last = schedule.run("step", "worker 0", start, start + 10, *([last] if last else []))
    schedule.event("wait", "weft_wait", "main thread", 1, 910, op=last)
    schedule.run("sum", "worker 0", 911, 912, at=910.5)
    expect(report(schedule.save())["findings"], [])


@test_on("sim:0", "gpu")
def thrashing(device: str) -> None:
    def make(provokes: bool) -> Path:
        rows = rows_for(device)
        program = Program(device, f"{SLOW_LINK},device_memory={5 * rows // 2}K")
        buffers = [program.buffer("tile", rows, 256, PINNED) for _ in range(4)]
        for step in range(24):
            program.kernel("k", buffers[step % 4 if provokes else step // 6])
        return run_warm(program, device)

    check("thrashing", "tile", make, device)


@test_on("sim:0", "gpu")
def unpinned_copies(device: str) -> None:
    def make(provokes: bool) -> Path:
        program = Program(device, SLOW_LINK)
        program.kernel(
            "k",
            program.buffer("input", 8 * rows_for(device), 256, UNPINNED if provokes else PINNED),
        )
        return run_warm(program, device)

    check("unpinned", "input", make)


@test_on("sim:0", "gpu")
def copies_and_compute_that_take_turns(device: str) -> None:
    def make(provokes: bool) -> Path:
        program = Program(device, f"{SLOW_LINK},split={int(not provokes)}")
        x = program.buffer("x", 16 * rows_for(device), 256, PINNED)
        program.kernel("k", x)
        program.say("flush", 0, x)
        return run_warm(program, device)

    check("no_overlap", "x", make)


@test
def slow_zeroing_does_not_hide_copies_that_take_turns() -> None:
    schedule = Schedule()
    x = schedule.buffer("x", 1000)
    up = schedule.copy(x, "up", 300, 380, schedule.run("x", "cuda:0 compute 0", 0, 300, cat="zero"))
    schedule.copy(
        x, "down", 390, 470, schedule.run("k", "cuda:0 compute 0", 380, 390, up, cat="kernel")
    )
    expect(
        [(f["kind"], f["cost_s"]) for f in report(schedule.save())["findings"]],
        [("no_overlap", 0.16)],
    )


@test_on("gpu")
def compile_time(device: str) -> None:
    def make(provokes: bool) -> Path:
        program = Program(device, f"cache={WORK}/cache")
        x = program.buffer("x", 8, 8, PINNED)
        program.kernel("fresh", x)
        program.task("other work", (READ, x), ms=500)
        return program.run()

    check("compile", "fresh", make, "1 kernel was compiled")


@test
def compile_time_in_a_schedule() -> None:
    def make(provokes: bool) -> Path:
        schedule = Schedule()
        ready = 150 if provokes else 1
        schedule.event(
            "compile",
            "fresh",
            "main thread",
            0,
            ready,
            **{"from": "compiler" if provokes else "cache"},
        )
        schedule.run("fresh", "cuda:0 compute 0", ready, ready + 100, cat="kernel", at=ready)
        return schedule.save()

    check("compile", "fresh", make, "1 kernel was compiled", "150 ms")


run_tests()
