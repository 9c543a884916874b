"""The report's figures, on schedules with known answers, and the joining of ranks."""

from __future__ import annotations

import os
import random
import xml.etree.ElementTree as xml

from common import (
    Json,
    events_of,
    expect,
    expect_near,
    report,
    run_tests,
    test,
    test_on,
    tool,
    try_tool,
)
from program import READ, UPDATE, WRITE, Program
from schedule import Schedule


def path_of(got: Json) -> list[str]:
    return [step["name"] for step in got["critical_path"]]


def spent(got: Json) -> dict[str, float]:
    return {
        part["on"]: round(1000 * part["time_s"], 6) for part in got["time_spent"] if part["time_s"]
    }


@test
def a_diamond() -> None:
    schedule = Schedule()
    top = schedule.run("top", "worker 0", 0, 10)
    short = schedule.run("short", "worker 0", 10, 15, top)
    long = schedule.run("long", "worker 1", 11, 41, top)
    schedule.run("bottom", "worker 0", 42, 50, short, long)
    got = report(schedule.save())
    expect(path_of(got), ["top", "long", "bottom"])
    expect(
        [got[key] for key in ("tasks", "makespan_s", "critical_path_s", "work_s")],
        [4, 0.05, 0.048, 0.053],
    )
    expect_near(got["work_over_span"], 53 / 48)
    expect([(row["busy_s"], row["idle_s"]) for row in got["rows"]], [(0.023, 0.027), (0.03, 0.02)])
    expect(spent(got), {"compute": 48, "latency": 2})


@test
def the_critical_path_is_the_longest_chain_and_not_what_ended_last() -> None:
    schedule = Schedule(workers=1)
    first = schedule.run("first", "worker 0", 0, 6)
    join = schedule.run("join", "main thread", 0, None, first, cat="join")
    schedule.run("second", "worker 0", 6, 12, join)
    schedule.run("queued", "worker 0", 12, 22)
    schedule.run("late", "worker 0", 30, 40, at=29)
    got = report(schedule.save())
    expect((path_of(got), got["critical_path_s"]), (["first", "second"], 0.012))
    expect(spent(got), {"compute": 10, "latency": 1, "submitter": 29})


@test
def a_kernel_on_several_workers_counts_once_in_the_span() -> None:
    schedule = Schedule()
    kernel = schedule.run(
        "wide",
        "worker 0",
        0,
        9,
        cat="kernel",
        tasks=1,
        uses=[[schedule.buffer("x", 250_000), "rw"]],
    )
    schedule.event("kernel", "wide", "worker 1", 1, 10, id=kernel)
    got = report(schedule.save())
    expect([got[key] for key in ("tasks", "critical_path_s", "work_s")], [1, 0.01, 0.018])
    expect(
        [(k["runs"], k["time_s"], k["bytes"], k["bytes_per_s"]) for k in got["kernels"]],
        [(1, 0.01, 2e6, 2e8)],
    )


@test
def copies_count_as_hidden_only_behind_compute() -> None:
    schedule = Schedule()
    x, y = schedule.buffer("x", 1000), schedule.buffer("y", 1000)
    schedule.copy(x, "up", 0, 10)
    schedule.copy(x, "up", 10, 20)
    schedule.run("k", "cuda:0 compute 0", 10, 14, cat="kernel")
    schedule.run("k", "cuda:0 compute 1", 12, 16, cat="kernel")
    schedule.copy(y, "down", 15, 35, size=400)
    got = report(schedule.save())
    expect_near(got["copy_hidden_fraction"], (6 + 1) / 40)
    expect(
        [(b["name"], b["bytes_up"], b["bytes_down"], b["copies"]) for b in got["buffers"]],
        [("x", 8000, 0, 2), ("y", 0, 400, 1)],
    )


@test
def the_limit_of_overlap_is_the_busiest_device_or_direction_of_the_rank_that_copies_most() -> None:
    idle, busy = Schedule(), Schedule()
    for rank, schedule in enumerate((idle, busy)):
        schedule.event("rank", "rank", "main thread", 0, None, rank=rank)
        x = schedule.buffer("x", 1000)
        schedule.copy(x, "up", 0, 10)
    idle.run("long", "worker 0", 0, 100)
    busy.copy(x, "staged up", 5, 20)
    busy.copy(x, "down", 15, 40)
    busy.run("k", "cuda:0 compute 0", 30, 60, cat="kernel")
    busy.run("k", "cuda:0 compute 1", 50, 70, cat="kernel")
    busy.run("x", "cuda:0 compute 0", 70, 90, cat="zero")
    got = report(idle.save(), busy.save())
    keys = (
        "overlap_s",
        "overlap_in_turn_s",
        "overlap_limit_s",
        "copy_both_ways_fraction",
        "compute_beside_copy_fraction",
    )
    expect([got[key] for key in keys], [0.07, 0.085, 0.04, 5 / 20, 10 / 40])
    for words in ("Rank 1 copies most", "Uploads run beside downloads", "the computing on cuda:0"):
        assert words in got["overlap"], got["overlap"]
    plain = Schedule()
    plain.run("t", "worker 0", 0, 10)
    expect(report(plain.save())["overlap"], "")
    lines = [
        " ".join(line.split()) for line in tool("diff", busy.save(), plain.save()).splitlines()
    ]
    assert "left to gain by overlap 30.0 ms 0 ns -30.0 ms gone" in lines, lines


@test
def random_schedules_in_any_order_of_events() -> None:
    for seed in range(40):
        choose = random.Random(seed)
        schedule, free = Schedule(workers=3), [0] * 3
        ends: dict[int, int] = {}
        chains: dict[int, int] = {}
        for _ in range(choose.randint(1, 80)):
            after = choose.sample(sorted(ends), min(len(ends), choose.randint(0, 3)))
            worker, length = choose.randrange(3), choose.randint(1, 20)
            start = max([free[worker], *(ends[each] for each in after)])
            made = schedule.run("t", f"worker {worker}", start, start + length, *after)
            ends[made] = free[worker] = start + length
            chains[made] = length + max((chains[each] for each in after), default=0)
        choose.shuffle(schedule.events)
        got = report(schedule.save())
        expect_near(1000 * got["critical_path_s"], max(chains.values()))
        expect_near(sum(step["time_s"] for step in got["critical_path"]), got["critical_path_s"])
        expect(spent(got), {"compute": max(free)})


@test
def the_critical_path_of_a_real_run() -> None:
    program = Program()
    a, b, c = (program.buffer(name) for name in "abc")
    program.task("top", (WRITE, a), ms=1)
    program.wait()
    program.task("short", (READ, a), (WRITE, b), ms=1)
    program.task("long", (READ, a), (WRITE, c), ms=500)
    program.task("apart", ms=5)
    program.task("bottom", (READ, b), (READ, c), ms=1)
    path = program.run()
    got = report(path)
    expect(path_of(got), ["top", "long", "bottom"])
    lengths = {
        event["name"]: event["dur"] for event in events_of(path) if event.get("cat") == "task"
    }
    expect_near(1e6 * got["critical_path_s"], lengths["top"] + lengths["long"] + lengths["bottom"])


@test
def the_critical_path_runs_through_the_steps_of_replays_on_the_cpu() -> None:
    program = Program()
    a, b, c = (program.buffer(name) for name in "abc")
    program.task("before", (WRITE, a), ms=1)
    program.wait()
    program.say("record")
    program.task("short", (READ, a), (WRITE, b), ms=1)
    program.task("long", (READ, a), (WRITE, c), ms=300)
    program.task("last", (READ, b), (READ, c), (UPDATE, a), ms=1)
    program.say("replay", 2)
    program.wait()
    program.task("after", (READ, a), ms=1)
    got = report(program.run())
    expect(path_of(got), ["before", "long", "last", "long", "last", "after"])
    expect((got["tasks"], got["operations"]), (program.tasks, 8))


@test_on("cpu", "sim:0", "gpu")
def a_replay_of_kernels_follows_what_had_finished_and_counts_its_steps(device: str) -> None:
    program = Program(device)
    x = program.buffer("x", 64, 64)
    program.kernel("before", x)
    program.wait()
    program.say("record")
    for _ in range(3):
        program.kernel("k", x)
    program.say("replay", 4)
    program.wait()
    program.kernel("after", x)
    got = report(program.run())
    names = [
        step["name"] for step in got["critical_path"] if step["category"] in ("kernel", "replay")
    ]
    expect((names[0], names[-1], got["tasks"], program.tasks), ("before", "after", 14, 14))
    expect(len(names), sum(kernel["operations"] for kernel in got["kernels"]))


def exchange(skew: float) -> list[Schedule]:
    """Rank 1's clock is 500 ms ahead, and it notes the common moment `skew` late."""
    zero, one = Schedule(), Schedule()
    zero.event("rank", "rank", "main thread", 0, None, rank=0, ranks=2)
    one.event("rank", "rank", "main thread", 500 + skew, None, rank=1, ranks=2)
    send = zero.run("send", "held 0", 20, 30, zero.run("make", "worker 0", 0, 20), cat="hold")
    zero.event("message", "send", "main thread", 20, None, peer=1, sequence=5, bytes=64, op=send)
    zero.event("message", "send", "main thread", 21, None, peer=1, sequence=6, bytes=1)
    receive = one.run("receive", "held 0", 503, 522, cat="hold", at=503)
    one.event(
        "message", "receive", "main thread", 522, None, peer=0, sequence=5, bytes=64, op=receive
    )
    one.run("use", "worker 0", 522, 540, receive, at=503)
    return [zero, one]


@test
def ranks_are_put_on_one_clock_and_the_critical_path_crosses_a_message() -> None:
    zero, one = (schedule.save() for schedule in exchange(0))
    got = report(one, zero)
    expect(
        [(step["rank"], step["name"]) for step in got["critical_path"]],
        [(0, "make"), (0, "send"), (1, "receive"), (1, "use")],
    )
    keys = (
        "ranks",
        "makespan_s",
        "critical_path_s",
        "messages",
        "message_bytes",
        "unmatched_messages",
    )
    expect([got[key] for key in keys], [2, 0.04, 0.04, 1, 64, 1])
    expect(spent(got), {"compute": 38, "message": 2})
    assert b"are both rank 0" in try_tool("report", zero, zero).stderr


@test
def waiting_for_a_send_to_end_is_time_spent_on_a_message() -> None:
    zero, one = exchange(0)
    zero.run("overwrite", "worker 0", 30, 50, zero.operations)
    expect(spent(report(zero.save(), one.save())), {"compute": 40, "message": 10})


@test
def no_message_arrives_before_it_is_sent() -> None:
    expect(report(*(schedule.save() for schedule in exchange(3)))["makespan_s"], 0.038)


@test
def files_without_ranks_are_joined_by_the_calendar() -> None:
    early, late = Schedule(), Schedule(opened_ms=64)
    for schedule in (early, late):
        schedule.run("t", "worker 0", 0, 10)
    expect(round(report(late.save(), early.save())["makespan_s"], 5), 0.074)


@test
def two_processes_that_play_ping_pong() -> None:
    pipes = [os.pipe(), os.pipe()]
    programs = [Program(), Program()]
    for rank, program in enumerate(programs):
        incoming, outgoing = pipes[rank][0], pipes[1 - rank][1]
        ball = program.buffer("ball")
        program.pause(50 * rank)
        program.say("meet", rank, outgoing, incoming)
        for turn in range(4):
            if turn % 2 == rank:
                program.task(f"hit {turn}", (UPDATE, ball), ms=200 if turn == 0 else 20)
                program.say("send", outgoing, 1 - rank, turn, ball)
            else:
                program.say("receive", incoming, 1 - rank, turn, ball)
    processes = [program.start(pass_fds=[*pipes[0], *pipes[1]]) for program in programs]
    paths = [program.finish(process) for program, process in zip(programs, processes)]
    got = report(*paths)
    expect(
        [got[key] for key in ("tasks", "messages", "message_bytes", "unmatched_messages")],
        [12, 4, 4000, 0],
    )
    hits = [(step["rank"], step["name"]) for step in got["critical_path"] if "hit" in step["name"]]
    expect(hits, [(turn % 2, f"hit {turn}") for turn in range(4)])
    arrows = [
        each
        for each in xml.fromstring(tool("svg", *paths)).iter()
        if each.get("class") == "message"
    ]
    expect(len(arrows), 4)
    expect(tool("dot", *paths).count('label="message"'), 4)


@test
def time_tiles_have_the_time_and_the_bytes_of_their_launches() -> None:
    program = Program(options="cache_block=16K")
    x = program.buffer("x", 256, 256)
    program.task("hold up", (WRITE, x), ms=300)
    for _ in range(5):
        program.kernel("odd", x)
        program.kernel("even", x)
    got = report(program.run())
    expect(
        {each["name"]: (each["category"], each["runs"], each["bytes"]) for each in got["kernels"]},
        {
            "hold up": ("task", 1, 256 * 256 * 4),
            "odd + even": ("kernel", 1, 10 * 2 * 256 * 256 * 4),
            "odd": ("tiled", 4, 0),
            "even": ("tiled", 5, 0),
        },
    )
    expect(got["tasks"], 11)


@test
def diff_lists_kernels_by_their_change() -> None:
    before, after = Schedule(), Schedule()
    for name, start, end in (("same", 0, 5), ("faster", 5, 45), ("old", 45, 46)):
        before.run(name, "worker 0", start, end)
    for name, start, end in (
        ("same", 0, 5),
        ("faster", 5, 10),
        ("faster", 10, 15),
        ("added", 15, 18),
    ):
        after.run(name, "worker 0", start, end)
    text = tool("diff", before.save(), after.save())
    lines = [" ".join(line.split()) for line in text.splitlines()]
    assert "makespan 46.0 ms 18.0 ms -28.0 ms 0.39x" in lines, text
    expect(
        lines[lines.index("Tasks and kernels A B change B / A") + 1 :],
        [
            "faster 40.0 ms 10.0 ms -30.0 ms 0.25x 1 -> 2 runs",
            "added 0 ns 3.00 ms +3.00 ms new 0 -> 1 runs",
            "old 1.00 ms 0 ns -1.00 ms gone 1 -> 0 runs",
            "same 5.00 ms 5.00 ms - 1.00x",
        ],
    )


run_tests()
