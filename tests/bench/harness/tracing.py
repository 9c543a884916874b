"""What tracing costs a task, and what a report on the trace costs."""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from .machine import Machine
from .results import Failure, Finding, LeftOut, Row
from .samplers import PATTERNS, WEFT, Contender, sample
from .tasks import FEW, MILLION

TOOL = Path("./weft-trace")


def run_tasks(machine: Machine, pattern: str, count: int, trace: Path | None) -> float:
    """Runs on all cores, so that the trace's threads can use spare cores if there are any."""
    variables = (("WEFT_TRACE", str(trace)),) if trace else ()
    who = Contender(WEFT.runtime, "traced", ("-t", str(FEW)), variables)
    if trace:
        trace.unlink(missing_ok=True)
    return sample(machine, who, len(machine.cores), ["-n", str(count), pattern]).nanoseconds


def cost_of_a_task(machine: Machine) -> Iterator[Finding]:
    count, trace = 5000 if machine.quick else 200_000, machine.scratch / "trace.json"
    for pattern in PATTERNS:
        pairs = [
            [run_tasks(machine, pattern, count, to) for to in (None, trace)]
            for _ in range(machine.rounds_or(5))
        ]
        plain, traced = (statistics.median(times) for times in zip(*pairs))
        yield Row("amount", f"{pattern}, added to a task", "ns", traced - plain, target=150)


def time_report(machine: Machine, count: int) -> tuple[float, float]:
    """The seconds, and the peak of memory in MiB."""
    trace, report = machine.scratch / "trace.json", machine.scratch / "report.json"
    run_tasks(machine, "stencil", count, trace)
    start = time.monotonic()
    with report.open("w") as output:
        child = subprocess.Popen([f"./{TOOL}", "report", "--json", str(trace)], stdout=output)
        _, child.returncode, usage = os.wait4(child.pid, 0)
    seconds = time.monotonic() - start
    trace.unlink()
    if child.returncode or json.loads(report.read_text())["tasks"] != count:
        raise Failure("weft-trace gave a wrong report")
    return seconds, usage.ru_maxrss / 1024


def cost_of_a_report(machine: Machine) -> Iterator[Finding]:
    if not TOOL.exists():
        yield LeftOut("reports", "configure did not find json-c, which weft-trace needs")
        return
    count = MILLION // 100 if machine.quick else MILLION
    tenth, _ = time_report(machine, count // 10)
    seconds, peak = time_report(machine, count)
    work = f"a report on {count:,} stencil tasks"
    yield Row("amount", work, "s", seconds, target=10)
    yield Row("amount", f"{work}, peak", "MiB", peak, target=500)
    yield Row("cost", f"{work}, scaling", "s", seconds, f"ten on {count // 10:,}", 10 * tenth)
