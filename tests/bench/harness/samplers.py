"""The runtimes that run empty tasks, the settings of each, and comparisons of them."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from .machine import PROGRAMS, Machine
from .results import Failure, LeftOut

DECLINED = 77
PATTERNS = ("chain", "independent", "stencil", "fan", "random")
NEEDS = {"libgomp": "gcc", "libomp": "clang and libomp", "StarPU": "StarPU"}

# With some settings a peer takes minutes and may time out. For Weft a timeout is a failure.
PEERS_SECONDS = 1.5
WEFTS_SECONDS = 120


@dataclass(frozen=True)
class Contender:
    runtime: str
    setting: str = ""
    arguments: tuple[str, ...] = ()
    variables: tuple[tuple[str, str], ...] = ()
    cores: int | None = None  # in place of the race's count of threads

    def __str__(self) -> str:
        return f"{self.runtime}, {self.setting}" if self.setting else self.runtime


@dataclass(frozen=True)
class Sample:
    nanoseconds: float
    serial_nanoseconds: float
    count: float
    peak_mebibytes: float


class Declined(Exception):
    """The runtime cannot take such a sample."""


WEFT = Contender("Weft")
TOO_SLOW = Sample(math.inf, 0, 0, 0)


def openmp_settings(runtime: str) -> Iterator[Contender]:
    """OpenMP slows down as its backlog grows, so it is also tried with waits."""
    bound = (("OMP_PROC_BIND", "true"), ("KMP_USE_YIELD", "0"))
    spinning = (("OMP_PROC_BIND", "true"), ("OMP_WAIT_POLICY", "active"))
    for name, variables in (("unbound", ()), ("bound", bound), ("spinning", spinning)):
        yield Contender(runtime, name, (), variables)
        yield Contender(runtime, f"{name}, waits", ("-w", "256"), variables)


def starpu_settings() -> Iterator[Contender]:
    limits = (
        ("STARPU_LIMIT_MAX_SUBMITTED_TASKS", "2000"),
        ("STARPU_LIMIT_MIN_SUBMITTED_TASKS", "1000"),
    )
    for scheduler in ("eager", "lws"):
        yield Contender("StarPU", scheduler, (), (*limits, ("STARPU_SCHED", scheduler)))


def sample(machine: Machine, who: Contender, threads: int, arguments: Sequence[str]) -> Sample:
    """The process gets as many cores as threads, and its submitting thread must share them."""
    is_weft = who.runtime == "Weft"
    threads = who.cores or threads
    program = PROGRAMS / f"sample-{who.runtime.lower()}"
    command = [str(program), "-t", str(threads), *who.arguments, *arguments]
    variables = {"STARPU_HOME": str(machine.scratch), "STARPU_SILENT": "1", **dict(who.variables)}
    outcome = machine.run(command, WEFTS_SECONDS if is_weft else PEERS_SECONDS, variables, threads)
    if outcome.status == 0:
        return Sample(*map(float, outcome.output.split()))
    if outcome.status is None and not is_weft:
        return TOO_SLOW
    if outcome.status == DECLINED:
        raise Declined(outcome.errors.strip())
    raise Failure(f"{' '.join(command)} ({who}): {outcome.complaint()}")


@dataclass
class Field:
    """The peers that can run on that many threads, in all their settings."""

    peers: list[Contender] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)


def gather(machine: Machine, threads: int, runtimes: Sequence[str] = tuple(NEEDS)) -> Field:
    found = Field()
    for runtime in runtimes:
        settings = list(starpu_settings() if runtime == "StarPU" else openmp_settings(runtime))
        try:
            if not (PROGRAMS / f"sample-{runtime.lower()}").exists():
                raise Declined(f"configure did not find {NEEDS[runtime]}")
            sample(machine, settings[0], threads, ["-n", "1", "chain"])
            found.peers += settings[:1] if machine.quick else settings
        except Declined as reason:
            found.left_out.append(LeftOut(f"{runtime} on {threads} threads", str(reason)))
    return found


def race(
    machine: Machine, contenders: Sequence[Contender], threads: int, arguments: Sequence[str]
) -> dict[Contender, float]:
    """Median nanoseconds for each task, from samples taken in turn.

    A peer's setting drops out once its quickest sample is far slower than another setting's median.
    """
    samples: dict[Contender, list[float]] = {who: [] for who in contenders}
    running = list(contenders)
    for taken in range(1, machine.rounds_or(5) + 1):
        for who in running:
            samples[who].append(sample(machine, who, threads, arguments).nanoseconds)
        usual = [statistics.median(samples[who]) for who in running if who.runtime != "Weft"]
        bar = min(usual, default=0) * (3 if taken == 1 else 1.3)
        running = [who for who in running if who.runtime == "Weft" or min(samples[who]) <= bar]
    return {who: statistics.median(times) for who, times in samples.items()}


def best_of(figures: dict[Contender, float], runtime: str | None = None) -> Contender | None:
    """Chooses among all peers, or among the settings of one peer."""
    rivals = [
        who
        for who, figure in figures.items()
        if who.runtime != "Weft" and runtime in (None, who.runtime) and figure < math.inf
    ]
    return min(rivals, key=figures.__getitem__) if rivals else None
