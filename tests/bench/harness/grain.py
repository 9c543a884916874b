"""The smallest stencil task that a runtime runs at 50% efficiency.

Efficiency is the serial time over the product of the threads and the time taken. A task is made
longer by `grain` multiplications. The search doubles or halves that until the efficiency has been
seen on both sides of a half, halves the gap once, and interpolates.
"""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, field

from .machine import Machine
from .results import Finding, LeftOut, Row
from .samplers import WEFT, Contender, Sample, best_of, gather, sample
from .tasks import FEW

HALF = 0.5
FINEST, COARSEST = 16, 1 << 18
GRAIN_FOR_EACH_THREAD = 512


@dataclass(frozen=True)
class Point:
    grain: int
    nanoseconds: float  # of a task, run serially
    efficiency: float


@dataclass
class Search:
    points: list[Point] = field(default_factory=list)

    def sides(self) -> tuple[Point | None, Point | None]:
        """The coarsest point that is inefficient, and the finest that is not."""
        ordered = sorted(self.points, key=lambda point: point.grain)
        below = [point for point in ordered if point.efficiency < HALF]
        above = [point for point in ordered if point.efficiency >= HALF]
        return below[-1] if below else None, above[0] if above else None

    def next_grain(self, first: int) -> int | None:
        below, above = self.sides()
        if below and above:
            is_close = above.grain < 1.5 * below.grain
            return None if is_close else round(math.sqrt(below.grain * above.grain))
        grain = 2 * below.grain if below else above.grain // 2 if above else first
        return grain if FINEST <= grain <= COARSEST else None

    def result(self) -> float:
        below, above = self.sides()
        if not above or not below or not below.efficiency:
            return above.nanoseconds if above else math.inf
        share = (HALF - below.efficiency) / (above.efficiency - below.efficiency)
        return below.nanoseconds + share * (above.nanoseconds - below.nanoseconds)


def point_of(grain: int, samples: list[Sample], threads: int) -> Point:
    serial = statistics.median(taken.serial_nanoseconds for taken in samples)
    each = statistics.median(taken.nanoseconds for taken in samples)
    return Point(grain, serial, serial / threads / each)


def is_beaten(search: Search, rivals: list[Search]) -> bool:
    """Whether this peer is inefficient at a grain at which another peer is efficient."""
    below = search.sides()[0]
    aboves = (rival.sides()[1] for rival in rivals)
    return below is not None and any(above and above.grain <= below.grain for above in aboves)


def smallest_tasks(
    machine: Machine, peers: list[Contender], threads: int
) -> dict[Contender, float]:
    searches = {who: Search() for who in (WEFT, *peers)}
    steps_in_a_sample = (2 if machine.quick else 12) * 1_000_000 * threads
    while True:
        rivals = [searches[who] for who in peers]
        grains = {
            who: grain
            for who, search in searches.items()
            if (grain := search.next_grain(GRAIN_FOR_EACH_THREAD * threads))
            and (who == WEFT or not is_beaten(search, rivals))
        }
        if not grains:
            return {who: search.result() for who, search in searches.items()}
        samples: dict[Contender, list[Sample]] = {who: [] for who in grains}
        for _ in range(machine.rounds_or(3)):
            for who, grain in grains.items():
                # A first sample that is far from efficient is not repeated.
                if samples[who] and point_of(grain, samples[who], threads).efficiency < HALF / 4:
                    continue
                count = max(256, steps_in_a_sample // grain)
                arguments = ["-m", "40", "-g", str(grain), "-n", str(count), "stencil"]
                samples[who].append(sample(machine, who, threads, arguments))
        for who, grain in grains.items():
            searches[who].points.append(point_of(grain, samples[who], threads))


def at_half_efficiency(machine: Machine) -> Iterator[Finding]:
    for threads in sorted({FEW, len(machine.cores)}):
        found = gather(machine, threads)
        yield from found.left_out
        figures = smallest_tasks(machine, found.peers, threads)
        work, ours, best = f"{threads} threads", figures[WEFT], best_of(figures)
        if ours == math.inf:
            yield LeftOut(work, "Weft reached 50% at no size of task: is the machine busy?")
        elif best:
            yield Row("cost", work, "ns", ours, str(best), figures[best], 2)
        else:
            yield Row("amount", work, "ns", ours)
