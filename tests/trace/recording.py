"""The contents of the traces that the library writes."""

from __future__ import annotations

import collections
import itertools
import os
import random
import resource
import subprocess
import time
from pathlib import Path

from common import (
    WORK,
    Json,
    events_of,
    expect,
    need,
    parse,
    report,
    run_tests,
    test,
    test_on,
    tool,
)
from program import COMMUTE, PINNED, READ, SCALAR, UNPINNED, UPDATE, WRITE, Program

DEVICES = ("cpu", "sim:0", "gpu")


def operations(path: Path) -> dict[int, Json]:
    """The first event of each operation, by the operation's number."""
    return {e["args"]["id"]: e for e in events_of(path) if "at" in e.get("args", {})}


def causes(path: Path) -> dict[str, set[tuple[str, str]]]:
    all_of = operations(path)
    return {
        event["name"]: {
            (all_of[link[0]]["name"], link[1]) for link in event["args"].get("after", [])
        }
        for event in all_of.values()
    }


def cells(box: tuple[int, ...]) -> set[tuple[int, int]]:
    return set(itertools.product(range(box[0], box[1]), range(box[2], box[3])))


def check_random_hazards(seed: int, device: str, share_of_whole: float) -> None:
    """Compares with a model that tracks every element."""
    side, choose = 6, random.Random(seed)
    everything = (0, side, 0, side)
    program = Program(device)
    buffers = [program.buffer(f"b{k}", side, side) for k in range(2)]
    writer: dict[object, str] = {}
    readers: dict[object, set[str]] = collections.defaultdict(set)
    wanted = collections.defaultdict(set)
    for name in map(str, range(150)):
        accesses = []
        for buffer in choose.sample(buffers, choose.randint(1, 2)):
            box = (
                *sorted(choose.sample(range(side + 1), 2)),
                *sorted(choose.sample(range(side + 1), 2)),
            )
            is_whole, mode = (
                choose.random() < share_of_whole,
                choose.choice([READ, READ, WRITE, UPDATE]),
            )
            accesses.append((mode, buffer if is_whole else buffer.part(*box)))
            for cell in cells(everything if is_whole else box):
                key = (buffer.buffer, cell)
                if key in writer and (mode & READ or not readers[key]):
                    wanted[name, writer[key], "RAW" if mode & READ else "WAW", key[0]].add(cell)
                if not mode & WRITE:
                    readers[key].add(name)
                    continue
                for reader in readers.pop(key, ()):
                    wanted[name, reader, "WAR", key[0]].add(cell)
                writer[key] = name
        program.task(name, *accesses)
        if choose.random() < 0.1:
            program.wait()
            program.task("filler", times=3000 * (choose.random() < 0.2))
    all_of = operations(program.run())
    got = collections.defaultdict(set)
    for event in all_of.values():
        for source, cause, *rest in event["args"].get("after", []):
            if event["cat"] == "task" and rest:
                box = rest[1] if rest[1:] else everything
                got[event["name"], all_of[source]["name"], cause, rest[0] - 1] |= cells(box)
    expect((seed, set(got) ^ set(wanted)), (seed, set()))
    for key, elements in wanted.items():
        rows, columns = zip(*elements)
        hull = cells((min(rows), max(rows) + 1, min(columns), max(columns) + 1))
        assert elements <= got[key] <= hull, (seed, key)


@test_on("cpu", "sim:0")
def every_hazard_is_there_with_its_cause_and_box_however_old(device: str) -> None:
    for seed in range(10):
        check_random_hazards(seed, device, 0.2 if seed < 8 else 1)


@test
def each_task_has_its_own_name_and_is_submitted_within_its_range() -> None:
    names = ["a", "ab", 'a"', "A", "a" * 31, "a" * 32, "a" * 33, "a" + "\x01" * 20]
    program = Program()
    for name in names * 100:
        program.say("begin", name)
        program.task(name, times=3)
        program.say("end")
    path = program.run()
    marks = sorted((e["ts"], e["ph"]) for e in events_of(path) if e.get("cat") == "range")
    tasks = [event for _, event in sorted(operations(path).items())]
    expect([task["name"] for task in tasks], [name for name in names * 100 for _ in range(3)])
    for k, task in enumerate(tasks):
        assert (
            marks[k // 3 * 2][0] < task["args"]["at"] <= min(marks[k // 3 * 2 + 1][0], task["ts"])
        ), task


@test
def queues_and_events_are_causes_too() -> None:
    program = Program(in_order=True)
    other = program.queue("cpu")
    program.task("first")
    program.task("second", ms=300)
    program.task("third", queue=other, follows=True)
    expect(
        causes(program.run()),
        {"first": set(), "second": {("first", "queue")}, "third": {("second", "event")}},
    )


@test
def a_chunk_follows_the_writers_of_its_whole_launch_as_a_gate() -> None:
    program = Program(options="chunk=32")
    x = program.buffer("x", 8, 8)
    program.task("writer", (WRITE, x.part(0, 1, 0, 8)), ms=300)
    program.kernel("k", x)
    chunks = [event["args"] for event in operations(program.run()).values() if event["name"] == "k"]
    got = {args["chunk"]: args["after"] for args in chunks if "chunk" in args}
    expect(got, {0: [[1, "RAW", 1, [0, 1, 0, 8]]], 1: [[1, "gate"]]})


@test
def commutative_updates_do_not_follow_one_another() -> None:
    program = Program()
    x = program.buffer("x", 4, 4)
    program.task("before", (WRITE, x), ms=300)
    for name in "abc":
        program.task(name, (COMMUTE, x))
    program.task("after", (READ, x))
    all_of = operations(program.run())

    def behind(event: Json) -> set[str]:
        sources = [all_of[link[0]] for link in event["args"].get("after", [])]
        return set().union(*(behind(e) if e["cat"] == "join" else {e["name"]} for e in sources))

    got = {event["name"]: behind(event) for event in all_of.values() if event["cat"] == "task"}
    expect(
        got,
        {"before": set(), "a": {"before"}, "b": {"before"}, "c": {"before"}, "after": set("abc")},
    )


@test
def a_task_may_have_thousands_of_accesses_and_dependencies() -> None:
    count = 3000
    program = Program()
    x = program.buffer("x", count, 1)
    for k in range(count):
        program.task("writer", (WRITE, x.part(k, k + 1, 0, 1)))
    program.task("reader", *((READ, x.part(k, k + 1, 0, 1)) for k in range(count)))
    args = operations(program.run())[count + 1]["args"]
    expect(args["uses"], [[1, "r", [k, k + 1, 0, 1]] for k in range(count)])
    expect(args["after"], [[k + 1, "RAW", 1, [k, k + 1, 0, 1]] for k in range(count)])


@test_on("sim:0", "gpu")
def a_copy_says_what_it_moves_and_who_needs_it(device: str) -> None:
    program = Program(device)
    x = program.buffer("x", 64, 32, UNPINNED)
    program.say("keep", x)
    program.kernel("there", x.part(8, 24, 0, 32))
    program.task("back", (READ, x.part(8, 10, 0, 32)), queue=program.queue("cpu"))
    path = program.run()
    keys = ("buffer", "box", "bytes", "from", "to", "for")
    copies = [e["args"] for _, e in sorted(operations(path).items()) if e["cat"] == "transfer"]
    expect(
        [[args[key] for key in keys] for args in copies],
        [
            [1, [8, 24, 0, 32], 2048, "cpu", device, "there"],
            [1, [8, 10, 0, 32], 256, device, "cpu", "back"],
            [1, [10, 24, 0, 32], 1792, device, "cpu", "weft_close"],
        ],
    )
    expect(causes(path)["back"], {("x", "copy"), ("there", "RAW")})


@test_on("sim:0", "gpu")
def evictions_and_memory_in_use_are_there(device: str) -> None:
    mib = 1 << 20
    program = Program(device, "device_memory=2M,split=0")
    buffers = [program.buffer(name, 512, 512) for name in "abc"]
    for buffer in buffers:
        program.kernel("k", buffer)
    for buffer in buffers:
        program.say("release", buffer)
    events = events_of(program.run())
    used = [e["args"]["bytes in use"] for e in events if e["ph"] == "C" and e["name"] == device]
    expect([size // mib for size in used], [1, 2, 1, 2, 1, 0])
    expect(
        [e["args"]["bytes in use"] for e in events if e["ph"] == "C" and e["name"] == "cpu"],
        [mib, 0],
    )
    expect([e["name"] for e in events if e.get("cat") == "eviction"], ["a"])
    expect(
        [(e["name"], e["args"]["bytes"]) for e in events if e.get("args", {}).get("evicted")],
        [("a", mib)],
    )


@test_on(*DEVICES)
def arrows_run_forward_from_one_event_to_another_on_one_clock(device: str) -> None:
    program = Program(device)
    x, host = program.buffer("x", 256, 256, PINNED), program.queue("cpu")
    for _ in range(20):
        program.kernel("k", x)
        program.task("t", (UPDATE, x), queue=host)
    events = events_of(program.run())
    starts = {event["id"]: event for event in events if event["ph"] == "s"}
    ends = [event for event in events if event["ph"] == "f"]
    expect(len(starts), len(ends))
    hazards = [end for end in ends if end["name"] == "read after write"]
    assert len(hazards) >= 39, len(hazards)
    expect({(e["args"]["buffer"], *e["args"]["box"]) for e in hazards}, {("x", 0, 256, 0, 256)})
    spans = [event for event in events if event["ph"] == "X"]
    # A GPU's clock is matched to the host's only approximately.
    slack = 0.002 if device in ("cpu", "sim:0") else 5000
    for end in ends:
        assert starts[end["id"]]["ts"] <= end["ts"] + slack, end
        for point in (starts[end["id"]], end):
            assert any(
                s["tid"] == point["tid"] and -0.002 <= point["ts"] - s["ts"] <= s["dur"] + 0.002
                for s in spans
            ), point


@test
def waits_holds_and_ranges_are_named() -> None:
    program = Program()
    x = program.buffer("x")
    program.say("begin", "outer")
    program.task("slow", (WRITE, x), ms=300)
    program.say("begin", "inner")
    program.wait()
    program.say("end")
    program.task("slow", (WRITE, x), ms=300)
    program.say("holds", x, 0)
    program.say("end")
    events = events_of(program.run())
    expect(
        [(e["ph"], e.get("name")) for e in events if e.get("cat") == "range"],
        [("B", "outer"), ("B", "inner"), ("E", None), ("E", None)],
    )
    expect(
        [(e["name"], e["args"]["op"]) for e in events if e.get("cat") == "wait"],
        [("weft_wait", 1), ("weft_map", 3)],
    )
    expect(
        [(e["name"], e["args"]["after"]) for e in events if e.get("cat") == "hold"],
        [("weft_map", [[2, "RAW", 1]])],
    )


@test_on(*DEVICES)
def a_merge_has_the_label_of_its_launch(device: str) -> None:
    program = Program(device)
    program.say(
        "sum", 0, program.buffer("x", 1024, 1024), program.buffer("sum", kind=SCALAR), "energy"
    )
    expect(
        [e["name"] for e in operations(program.run()).values() if e["cat"] == "merge"], ["energy"]
    )


@test_on("gpu")
def compiles_are_there_and_lie_outside_operations(device: str) -> None:
    for source in ("compiler", "cache"):
        program = Program(device, f"cache={WORK}/cache")
        x = program.buffer("x", 64, 64)
        program.say("fill", 0, x)
        program.kernel("k", x)
        events = events_of(program.run())
        compiles = {event["name"]: event for event in events if event.get("cat") == "compile"}
        expect(
            {name: e["args"]["from"] for name, e in compiles.items()},
            {"k": source, "built-in kernels": source},
        )
        (fill,) = (event for event in events if event.get("cat") == "fill")
        built = compiles["built-in kernels"]
        assert source == "cache" or fill["ts"] > built["ts"] + built["dur"] / 2, (fill, built)


@test_on(*DEVICES)
def the_report_counts_tasks_failures_and_skips_as_weft_does(device: str) -> None:
    program = Program(device, "chunk=1000")
    x, y = program.buffer("x", 64, 64), program.buffer("y", 64, 64, UNPINNED)
    program.kernel("cut", y)
    program.say("flush", 0, y)
    program.task("fails", (WRITE, x), ms=-1)
    program.kernel("skipped", x)
    program.task("skipped", (READ, x))
    program.wait(fails=True)
    program.say("fill", 0, x)
    got = report(program.run())
    expect(
        [got[key] for key in ("tasks", "failed", "skipped", "complete")],
        [program.tasks, 1, 2, True],
    )


@test
def a_killed_run_leaves_what_had_finished() -> None:
    program = Program()
    program.task("early", (UPDATE, program.buffer("x")), times=100)
    program.say("begin", "for ever")
    program.pause(100_000)
    process = program.start()
    for _ in range(6000):
        if program.path.exists() and program.path.read_bytes().count(b'"early"') == 100:
            break
        time.sleep(0.01)
    process.kill()
    process.communicate()
    got = report(program.path)
    expect((got["complete"], got["tasks"], got["critical_path_operations"]), (False, 100, 100))
    assert "is incomplete" in tool("report", program.path)


@test
def a_full_disk_fails_the_close_and_nothing_else() -> None:
    program = Program()
    x = program.buffer("x", 8, 8)
    for _ in range(3000):
        program.kernel("k", x)
    program.say("holds", x, 3000)
    process = program.start(
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
    )
    output, errors = process.communicate(timeout=200)
    expect((process.returncode, output.split()[:2]), (1, [b"done", b"3000"]))
    assert b"is incomplete: File too large" in errors, errors
    expect(report(program.path)["complete"], False)


@test
def a_disk_that_stalls_costs_records_which_are_counted_and_little_memory() -> None:
    count = 600_000
    small, program = Program(), Program()
    small.task("t", (UPDATE, small.buffer("x")), times=20_000)
    small.run()
    x = program.buffer("x")
    program.task("t", (UPDATE, x), times=count)
    os.mkfifo(program.path)
    process = program.start()
    with program.path.open("rb") as pipe:
        assert process.stdout
        _, tasks, peak_kib = process.stdout.readline().split()
        saved = WORK / "stalled.json"
        saved.write_bytes(pipe.read())
    expect((process.wait(), int(tasks)), (0, count))
    assert int(peak_kib) - small.peak_kib < 64 << 10, (peak_kib, small.peak_kib)
    got = report(saved)
    assert 0 < got["tasks"] < count <= got["operations"] + got["dropped_records"], got[
        "dropped_records"
    ]
    assert "has dropped" in tool("report", saved)


@test
def a_long_run_drops_nothing_but_the_oldest_of_very_many_readers() -> None:
    count = 200_000
    program = Program()
    x = program.buffer("x")
    program.task("reader", (READ, x), times=count)
    program.task("writer", (WRITE, x))
    path = program.run()
    with path.open() as lines:
        (writer,) = (parse(line.rstrip(",\n")) for line in lines if '"writer"' in line)
    got = report(path)
    kept = sum(link[1] == "WAR" for link in writer["args"]["after"])
    expect(
        (got["tasks"], got["dropped_records"], got["dropped_dependencies"] + kept),
        (count + 1, 0, count),
    )


@test
def each_rank_of_a_launcher_writes_its_own_file() -> None:
    for given, rank, size, written in (
        ("a.json", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "a.3.json"),
        ("b", "PMI_RANK", "PMI_SIZE", "b.3"),
        ("c.json", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "c.3.json"),
        ("d.json", "SLURM_PROCID", "SLURM_NTASKS", "d.json"),
    ):
        Program().run(
            traced=False, env={**os.environ, "WEFT_TRACE": str(WORK / given), rank: "3", size: "4"}
        )
        expect(events_of(WORK / written)[-1]["name"], "weft_end")


@test_on(*DEVICES)
def an_attached_profiler_gets_named_ranges_without_a_trace(device: str) -> None:
    need("cc")
    source = Path(__file__).with_name("profiler.c")
    program = Program(device)
    x = program.buffer("x", 8, 8)
    program.say("begin", "mine")
    program.task("a task", (UPDATE, x))
    program.kernel("a kernel", x)
    program.wait()
    program.say("end")
    for library, variable, is_attached in (
        ("libnvtx3interop.so.1", "NVTX_INJECTION64_PATH", True),
        ("librocprofiler-sdk-roctx.so.1", "ROCP_TOOL_LIBRARIES", True),
        ("libroctx64.so.4", "ROCP_TOOL_LIB", True),
        ("libnvtx3interop.so.1", "NO_PROFILER", False),
    ):
        subprocess.run(["cc", "-shared", "-fPIC", "-o", WORK / library, source], check=True)
        paths = ":".join(filter(None, [str(WORK), os.environ.get("LD_LIBRARY_PATH")]))
        process = program.start(
            traced=False, env={**os.environ, variable: "none", "LD_LIBRARY_PATH": paths}
        )
        lines = process.communicate(timeout=200)[1].decode().splitlines()
        names = {line[5:] for line in lines if line.startswith("push ")}
        expect(
            (library, names & {"mine", "a task", "a kernel"}),
            (library, {"mine", "a task", "a kernel"} if is_attached else set()),
        )
        expect((process.returncode, 2 * lines.count("pop")), (0, len(lines)))


run_tests()
