"""What a trace says of the kernels and loops in known-costs.c, against counts made by hand."""

from __future__ import annotations

import functools
import itertools
import os
import re
import subprocess
from pathlib import Path

from common import WORK, Json, Skip, events_of, expect, report, run_tests, test, test_on, tool

SOURCE = Path(__file__).with_name("known-costs.c")
N, SIDE, LARGE = 1000, 100, 1 << 16
DEVICES = ("cpu", "sim:0", "gpu")

_serials = itertools.count()


def trace_of(scenario: str, options: str, **variables: str) -> Path:
    path = WORK / f"run-{next(_serials)}.json"
    others = {name: value for name, value in os.environ.items() if name != "WEFT_ROOFLINE"}
    subprocess.run(
        ["tests/trace/known-costs", scenario, f"threads=2,bind=0,trace={path},{options}"],
        env={**others, **variables},
        check=True,
    )
    return path


@functools.cache
def report_of(scenario: str, device: str, options: str = "roofline=0") -> Json:
    return report(trace_of(scenario, f"roofline=0,device={device},{options}"))


def members_of(got: Json) -> dict[str, Json]:
    members = [member for group in got["roofline"] for member in group["members"]]
    expect(len({member["name"] for member in members}), len(members))
    return {member["name"]: member for member in members}


def figures_of(member: Json) -> tuple[int, int, int, str]:
    return member["launches"], member["bytes"], member["flops"], member["count"]


@test_on(*DEVICES)
def each_kernel_has_its_bytes_and_operations(device: str) -> None:
    inside = (SIDE - 2) ** 2
    wanted = {
        "axpy": (12 * N, 2 * N, "exact"),
        "dot": (16 * N, 2 * N, "exact"),
        "laplace": (8 * SIDE**2 + 8 * inside, 6 * inside, "exact"),
        "product": (24 * SIDE**2, 2 * SIDE**3, "exact"),
        "iterate 5": (16 * N, 3 * 4 * N, "exact"),
        "iterate 200": (16 * N, 100 * 4 * N, "exact"),
        "tabled": (16 * N, 3 * 2 * N, "exact"),
        "mode 0": (16 * N, N, "exact"),
        "mode 1": (16 * N, 2 * N, "exact"),
        "rotate": (16 * N, (6 + 2 + 2) * N, "exact"),
        "either": (16 * N, N, "exact"),
        "masked": (16 * N, 2 * N, "rough"),
        "halve": (16 * N, 0, "unknown"),
        "recurse": (16 * N, 0, "unknown"),
        "pick": (10 * (4 + 8 + 8), 0, "exact"),
        "rows": (16 * SIDE**2, SIDE**2, "exact"),
    }
    got = report_of("kernels", device)
    members = members_of(got)
    triangle = members.pop("triangle")
    expect(
        {name: figures_of(member) for name, member in members.items()},
        {name: (1, *figures) for name, figures in wanted.items()},
    )
    assert triangle["count"] == "rough" and abs(triangle["flops"] - N * (N - 1) / 2) <= N, triangle
    expect(
        {g["name"]: g["single_flops"] for g in got["roofline"] if g["single_flops"]},
        {"axpy": 2 * N},
    )
    expect({group["device"] for group in got["roofline"]}, {device})


@test
def each_kernel_has_its_file_and_line() -> None:
    """Compilers differ in which line of a macro's call they give."""
    lines = SOURCE.read_text().splitlines()
    labels = {
        "iterate 5": "iterate",
        "iterate 200": "iterate",
        "mode 0": "moded",
        "mode 1": "moded",
    }
    for name, member in members_of(report_of("kernels", "cpu")).items():
        defined = re.findall(r"^WEFT_\w*KERNEL\((\w+)", "\n".join(lines[: member["line"]]), re.M)
        expect((Path(member["file"]).name, defined[-1]), (SOURCE.name, labels.get(name, name)))


@test
def the_chunks_of_a_launch_add_up_to_one_launch() -> None:
    got = report_of("kernels", "sim:0", "chunk=300")
    assert next(each for each in got["kernels"] if each["name"] == "axpy")["operations"] > 1
    expect(figures_of(members_of(got)["axpy"]), (1, 12 * N, 2 * N, "exact"))


def loop_in(got: Json, kind: str, applied: bool, name: str) -> Json:
    entries = [each for each in got["loops"] if each["kind"] == kind and name in each["names"]]
    if any("ThreadSanitizer" in each["obstacles"][0]["why"] for each in entries):
        raise Skip("live launches are not tiled under ThreadSanitizer")
    found = [each for each in entries if each["applied"] == applied]
    assert found, got["loops"]
    return found[0]


@test_on(*DEVICES)
def a_fusion_moves_no_temporary_and_names_what_ended_it(device: str) -> None:
    got, count = report_of("fusion", device), 3 * (N - 2)
    expect(
        {name: figures_of(member) for name, member in members_of(got).items()},
        {
            "square": (3, 8 * count, count, "exact"),
            "again": (3, 8 * count, count, "exact"),
            "relax": (3, 8 * (count + 3 * N), 2 * count, "exact"),
        },
    )
    fused = loop_in(got, "fusion", True, "square")
    (obstacle,) = fused["obstacles"]
    expect(
        [fused[key] for key in ("names", "recorded", "times", "submissions")],
        [["square", "again"], True, 3, 6],
    )
    expect(
        (obstacle["by"], obstacle["line"], obstacle["why"]),
        (
            "relax",
            members_of(got)["relax"]["line"],
            "they do not go element for element through 'v'",
        ),
    )


def tiles_of(scenario: str, options: str = "") -> Json:
    return report_of(scenario, "cpu", f"cache_block=32K{options}")


def check_the_whole_loop(way: str) -> None:
    got = tiles_of(way)
    tiled = loop_in(got, "tiling", True, "relax")
    expect([tiled[key] for key in ("recorded", "times", "submissions")], [way == "recorded", 1, 8])
    expect(
        figures_of(members_of(got)["relax"]),
        (8, 8 * 8 * (2 * LARGE - 2), 8 * 2 * (LARGE - 2), "exact"),
    )


def check_obstacles(way: str) -> None:
    tiled = loop_in(tiles_of(f"{way} task"), "tiling", True, "relax")
    expect((tiled["times"], tiled["obstacles"][0]["by"]), (4, "output"))
    assert "cannot be cut into tiles" in tiled["obstacles"][0]["why"]
    got = tiles_of(f"{way} mirror")
    (obstacle,) = loop_in(got, "tiling", True, "relax")["obstacles"]
    expect((obstacle["by"], obstacle["why"]), ("mirror", "it would lag too far behind for 'u'"))
    expect(loop_in(got, "tiling", False, "mirror")["obstacles"][0]["by"], "weft_copy")


@test
def a_recorded_loop_says_what_was_tiled_and_what_ended_the_tiles() -> None:
    check_the_whole_loop("recorded")
    check_obstacles("recorded")


@test
def a_live_loop_says_what_was_tiled_and_what_ended_the_tiles() -> None:
    check_the_whole_loop("live")
    check_obstacles("live")


@test
def a_loop_that_is_not_transformed_says_why() -> None:
    for way, options, kind, why in (
        ("live", "cache_block=1G", "tiling", "fits in the caches"),
        ("recorded", "cache_block=1G", "tiling", "fits in the caches"),
        ("live", "cache_block=1G", "fusion", "record the loop"),
        ("live", "fuse=0", "tiling", "the option fuse is 0"),
        ("recorded", "fuse=0", "fusion", "the option fuse is 0"),
    ):
        entry = loop_in(report_of(way, "cpu", options), kind, False, "relax")
        assert entry["times"] == 8 and why in entry["obstacles"][0]["why"], entry


@test
def a_loop_that_is_streamed_through_a_device_is_tiled_too() -> None:
    got = report_of("recorded", "sim:0", "device_memory=512K")
    expect(loop_in(got, "tiling", True, "relax")["submissions"], 8)
    relax = members_of(got)["relax"]
    expect((relax["launches"], relax["flops"]), (8, 8 * 2 * (LARGE - 2)))


def time_of(path: Path, name: str) -> float:
    """In seconds. An operation lasts from the start of its first event to the end of its last."""
    spans: dict[int, list[float]] = {}
    for event in events_of(path):
        if event["ph"] == "X" and event["cat"] == "kernel" and event["name"] == name:
            spans.setdefault(event["args"]["id"], []).extend(
                [event["ts"], event["ts"] + event["dur"]]
            )
    return sum(max(times) - min(times) for times in spans.values()) / 1e6


@test_on(*DEVICES)
def a_gradient_has_its_phases_and_its_tape(device: str) -> None:
    """16 steps make 17 arrays. The program's own two buffers hold two of them."""
    (whole,) = report_of("gradient", device, "tape_memory=1M")["gradients"]
    keys = ("output", "input", "runs", "tape_bytes", "whole_tape_bytes", "recomputed_steps")
    expect([whole[key] for key in keys], ["v", "u", 3, 15 * 8 * N, 15 * 8 * N, 0])
    expect(whole["recomputed_s"], 0)

    got = report_of("gradient", device, f"tape_memory={6 * 8 * N}")
    (cut,) = got["gradients"]
    expect([cut[key] for key in keys[2:5]], [3, 6 * 8 * N, 15 * 8 * N])
    squares = sum(
        member["launches"]
        for group in got["roofline"]
        for member in group["members"]
        if member["name"] == "square"
    )
    assert 0 < squares - 3 * 16 <= cut["recomputed_steps"] and cut["recomputed_s"] > 0, cut
    assert device == "cpu" or cut["divided_s"] == 0, cut


@test
def without_fusion_each_phase_has_exactly_the_time_of_its_steps() -> None:
    path = trace_of("gradient", f"roofline=0,device=cpu,fuse=0,tape_memory={6 * 8 * N}")
    (gradient,) = report(path)["gradients"]
    moves = sum(e["dur"] for e in events_of(path) if e.get("cat") in ("fill", "copy")) / 1e6
    rest = [
        gradient["forward_s"] + gradient["recomputed_s"] - time_of(path, "square"),
        gradient["reverse_s"] - time_of(path, "square_adjoint"),
    ]
    assert min(rest) > -1e-8 and sum(rest) < moves + 1e-8, (rest, moves)
    expect(gradient["divided_s"], 0)


@test_on(*DEVICES)
def limits_are_measured_outside_the_trace_and_then_come_from_the_cache(device: str) -> None:
    options = f"device={device},device_memory=8M,cache={WORK / 'cache'}"
    got = report(trace_of("fusion", options, WEFT_ROOFLINE="1"))
    (limits,) = got["limits"]
    if "ThreadSanitizer" in limits.get("error", ""):
        raise Skip("limits are not measured under ThreadSanitizer")
    rates = [value for key, value in limits.items() if key.endswith("_per_s")]
    assert limits["device"] == device and len(rates) == 4, limits
    assert all(1e6 < rate < 1e16 for rate in rates), limits
    expect(set(members_of(got)), {"square", "again", "relax"})
    assert got["complete"] and all(group["fraction_of_limit"] > 0 for group in got["roofline"])
    expect(report(trace_of("fusion", options))["limits"], [limits])
    expect(report(trace_of("fusion", options, WEFT_ROOFLINE="0"))["limits"], [])


@test
def a_measurement_that_fails_costs_only_the_limits() -> None:
    path = trace_of("fusion", "device=cpu,cache=off,cc=off,roofline=1")
    got = report(path)
    assert got["complete"] and got["limits"][0]["error"], got["limits"]
    expect([group for group in got["roofline"] if "limit" in group], [])
    assert "cpu could not be measured" in tool("report", path)


run_tests()
