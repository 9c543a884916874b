"""The benchmarks of empty tasks on the CPU."""

from __future__ import annotations

import statistics
from collections.abc import Iterator

from .machine import Machine
from .results import Finding, Row
from .samplers import NEEDS, PATTERNS, WEFT, Contender, best_of, gather, race, sample

FEW = 2
MILLION = 1_000_000


def length(machine: Machine) -> list[str]:
    """A sample ends early when its time is up, so a slow peer does not build a longer backlog."""
    return ["-m", "5" if machine.quick else "50"]


def beside(
    work: str,
    weft: float,
    figures: dict[Contender, float],
    target: float | None,
    runtime: str | None = None,
) -> Row:
    best = best_of(figures, runtime)
    if not best:
        return Row("amount", work, "ns", weft)
    return Row("cost", work, "ns", weft, str(best), figures[best], target)


def mean_of(work: str, rows: list[Row], peer: str, target: float | None) -> Iterator[Row]:
    theirs = [row.theirs for row in rows if row.theirs]
    if len(theirs) == len(rows):
        ours = statistics.geometric_mean(row.weft for row in rows)
        yield Row("cost", work, "ns", ours, peer, statistics.geometric_mean(theirs), target)


def replayed(machine: Machine) -> Contender:
    return Contender("Weft", "replayed", ("-r", "-n", "5000" if machine.quick else "100000"))


def race_patterns(
    machine: Machine, contenders: list[Contender], threads: int
) -> dict[str, dict[Contender, float]]:
    return {
        pattern: race(machine, contenders, threads, [*length(machine), pattern])
        for pattern in PATTERNS
    }


def on_two_cores(machine: Machine) -> Iterator[Finding]:
    found, replay = gather(machine, FEW), replayed(machine)
    yield from found.left_out
    figures = race_patterns(machine, [WEFT, replay, *found.peers], FEW)
    live = [beside(pattern, of[WEFT], of, 2) for pattern, of in figures.items()]
    yield from live
    yield from mean_of("geometric mean", live, "the best on each", 3)
    for runtime in NEEDS:
        rows = [beside(pattern, of[WEFT], of, None, runtime) for pattern, of in figures.items()]
        yield from mean_of(f"geometric mean, beside {runtime} alone", rows, runtime, None)
    again = [beside(f"{name}, replayed", of[replay], of, None) for name, of in figures.items()]
    yield from again
    yield from mean_of("geometric mean, replayed", again, "the best on each", 5)


def on_all_cores(machine: Machine) -> Iterator[Finding]:
    threads = len(machine.cores)
    found, replay = gather(machine, threads), replayed(machine)
    yield from found.left_out
    on_few = Contender("Weft", f"{FEW} threads", cores=FEW)
    figures = race_patterns(machine, [WEFT, on_few, replay, *found.peers], threads)
    for pattern, of in figures.items():
        yield beside(pattern, of[WEFT], of, 5, "libgomp")
    for runtime in ("libomp", "StarPU"):
        rows = [beside(pattern, of[WEFT], of, None, runtime) for pattern, of in figures.items()]
        yield from mean_of(f"geometric mean, beside {runtime}", rows, runtime, None)
    for pattern, of in figures.items():
        yield Row("cost", f"{pattern}, scaling", "ns", of[WEFT], str(on_few), of[on_few], 1 / 2)
    again = [beside(pattern, of[replay], of, None) for pattern, of in figures.items()]
    yield from mean_of("geometric mean, replayed", again, "the best on each", None)


def round_trips(machine: Machine) -> Iterator[Finding]:
    for threads in sorted({FEW, max(FEW, len(machine.cores))}):
        found = gather(machine, threads, ["libgomp"])
        yield from found.left_out
        contenders = [WEFT, *(who for who in found.peers if not who.arguments)]
        for work, name in (("one task", "chain"), ("a loop over 1,024 doubles", "loop")):
            figures = race(machine, contenders, threads, [*length(machine), "-w", "1", name])
            yield beside(f"{work}, {threads} threads", figures[WEFT], figures, 1)


def long_run(machine: Machine) -> Iterator[Finding]:
    few = MILLION // 100 if machine.quick else MILLION
    rounds = [
        [sample(machine, WEFT, FEW, ["-n", str(count), "stencil"]) for count in (few, 10 * few)]
        for _ in range(machine.rounds_or(3))
    ]
    short, long = (statistics.median(pair[k].nanoseconds for pair in rounds) for k in (0, 1))
    work = f"{10 * few:,} stencil tasks"
    yield Row("cost", work, "ns", long, f"Weft, {few:,}", short, 1 / 1.1)
    peak = max(pair[1].peak_mebibytes for pair in rounds)
    yield Row("amount", f"{work}, peak of the process", "MiB", peak, target=32)
