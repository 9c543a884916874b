"""Recursions in which every call is a task that waits for its children."""

from __future__ import annotations

import statistics
from collections.abc import Iterator

from .machine import PROGRAMS, Machine
from .results import Failure, Finding, LeftOut, Row

WORK = {"fibonacci": "Fibonacci of 30", "queens": "12 queens"}
PEERS = {"libgomp": "gcc", "libomp": "clang and libomp", "oneTBB": "oneTBB"}
MOST_SECONDS = 120


def sample(machine: Machine, runtime: str, bound: bool, work: str, threads: int) -> list[float]:
    """Returns the milliseconds, and the peak of memory in MiB."""
    command = [str(PROGRAMS / f"recursions-{runtime.lower()}"), work, str(threads)]
    outcome = machine.run(command, MOST_SECONDS, {"OMP_PROC_BIND": str(bound).lower()}, threads)
    if outcome.status != 0:
        raise Failure(f"{' '.join(command)}: {outcome.complaint()}")
    return [float(word) for word in outcome.output.split()]


def race(machine: Machine, threads: int) -> Iterator[Finding]:
    """An OpenMP runtime is tried with bound and with unbound threads, and the better counts."""
    peers = [peer for peer in PEERS if (PROGRAMS / f"recursions-{peer.lower()}").exists()]
    for peer in PEERS.keys() - peers:
        yield LeftOut(peer, f"configure did not find {PEERS[peer]}")
    settings = [(who, False) for who in ("Weft", *peers)]
    settings += [(peer, True) for peer in peers if peer != "oneTBB"]
    for work, title in WORK.items():
        rounds = [
            {(who, bound): sample(machine, who, bound, work, threads) for who, bound in settings}
            for _ in range(machine.rounds_or(5))
        ]
        times = {key: statistics.median(each[key][0] for each in rounds) for key in settings}
        for peer in peers:
            best = min(time for (who, _), time in times.items() if who == peer)
            target = None if peer == "oneTBB" else 1
            yield Row("cost", title, "ms", times["Weft", False], peer, best, target)
        peak = max(each["Weft", False][1] for each in rounds)
        yield Row("amount", f"{title}, peak of the process", "MiB", peak, target=32)


def on_two_cores(machine: Machine) -> Iterator[Finding]:
    return race(machine, 2)


def on_all_cores(machine: Machine) -> Iterator[Finding]:
    return race(machine, len(machine.cores))
