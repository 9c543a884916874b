"""The machine, and the running of programs on it."""

from __future__ import annotations

import os
import re
import signal
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .results import Failure

PROGRAMS = Path("tests/bench")
SETTINGS = re.compile(r"(WEFT|OMP|GOMP|KMP|STARPU)_")


@dataclass(frozen=True)
class Outcome:
    """`status` is None if the program ran out of time."""

    status: int | None
    output: str
    errors: str

    def complaint(self) -> str:
        ending = "it ran out of time" if self.status is None else f"status {self.status}"
        return "; ".join([*self.errors.strip().splitlines()[-3:], ending])


@dataclass(frozen=True)
class Machine:
    cores: list[int]  # a processor of each core that Weft would use
    has_cuda: bool
    description: dict[str, str]
    scratch: Path
    quick: bool
    chosen_rounds: int | None

    def rounds_or(self, usual: int) -> int:
        return self.chosen_rounds or usual

    def run(
        self,
        command: Sequence[str | Path],
        seconds: float,
        variables: Mapping[str, str] | None = None,
        cores: int | None = None,
    ) -> Outcome:
        """With `cores`, the program is kept to that many."""
        settings = {"WEFT_CACHE": str(self.scratch / "cache"), **(variables or {})}
        if self.chosen_rounds:
            settings["BENCH_ROUNDS"] = str(self.chosen_rounds)
        allowed = os.sched_getaffinity(0)
        os.sched_setaffinity(0, self.cores[:cores] if cores else allowed)
        try:
            return run_program(command, seconds, settings)
        finally:
            os.sched_setaffinity(0, allowed)


def run_program(
    command: Sequence[str | Path], seconds: float, settings: Mapping[str, str]
) -> Outcome:
    """Ignores the user's options for Weft and its peers, since each contender sets its own."""
    inherited = {name: value for name, value in os.environ.items() if not SETTINGS.match(name)}
    with subprocess.Popen(
        command,
        env={**inherited, **settings},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
    ) as child:
        try:
            output, errors = child.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            child.send_signal(signal.SIGTERM)  # mpirun passes this on to its ranks
            return Outcome(None, *child.communicate())
        return Outcome(child.returncode, output, errors)


def one_processor_of_each_core() -> list[int]:
    firsts: dict[str, int] = {}
    for processor in sorted(os.sched_getaffinity(0)):
        siblings = Path(f"/sys/devices/system/cpu/cpu{processor}/topology/thread_siblings_list")
        firsts.setdefault(siblings.read_text() if siblings.exists() else str(processor), processor)
    return list(firsts.values())


def examine(scratch: Path, quick: bool, rounds: int | None) -> Machine:
    info = run_program(["./weft-info"], 60, {})
    threads = re.search(r"^ +threads +(\d+)$", info.output, re.MULTILINE)
    if info.status != 0 or not threads:
        raise Failure(f"weft-info failed: {info.complaint()}")
    description = {"Weft": info.output.split()[1]}
    devices = re.search(r"^Devices\n((?: .*\n)+)", info.output, re.MULTILINE)
    for line in devices[1].splitlines() if devices else []:
        name, about = line.split(maxsplit=1)
        description[name] = about
    for name in ("CC", "NVCC", "MPIEXEC"):
        words = os.environ.get(f"BENCH_{name}", "").split()
        lines = run_program([*words, "--version"], 60, {}).output.splitlines() if words else []
        if versions := [line for line in lines if re.search(r"\d\.\d", line)]:
            description[name] = versions[0]
    cores = one_processor_of_each_core()[: int(threads[1])]
    return Machine(cores, "cuda:0" in description, description, scratch, quick, rounds)
