"""Every benchmark, in the order of the table, with what it needs."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from . import grain, recursions, tasks, tracing
from .machine import PROGRAMS, Machine
from .results import Failure, Finding, LeftOut, parse_line

MPIRUN = Path(__file__).resolve().parents[2] / "mpi" / "mpirun.sh"
MOST_SECONDS = 900


@dataclass(frozen=True)
class Benchmark:
    name: str
    title: str
    run: Callable[[Machine], Iterator[Finding]]
    on_gpu: bool = False
    least_cores: int = 1

    def obstacle(self, machine: Machine) -> str | None:
        if self.on_gpu and not machine.has_cuda:
            return "there is no NVIDIA GPU"
        if len(machine.cores) < self.least_cores:
            return f"it needs {self.least_cores} cores or more"
        return None


@dataclass(frozen=True)
class Program:
    """A program that prints its rows with bench.h. It is only built if `needs` is found."""

    name: str
    needs: str = ""
    arguments: tuple[str, ...] = ()
    cores: int | None = None
    most_ranks: int = 0

    def __call__(self, machine: Machine) -> Iterator[Finding]:
        path = PROGRAMS / self.name
        if not path.exists() and not self.needs:
            raise Failure(f"{path} is not built: run `make bench-programs`")
        if not path.exists():
            yield LeftOut("", f"configure did not find {self.needs}")
            return
        command = [str(path), *self.arguments]
        if self.most_ranks:
            ranks = min(self.most_ranks, max(2, len(machine.cores) // 2))
            command = ["sh", str(MPIRUN), str(ranks), *command]
        launcher = {"MPIEXEC": os.environ.get("BENCH_MPIEXEC", "")}
        outcome = machine.run(command, MOST_SECONDS, launcher, self.cores)
        yield from map(parse_line, outcome.output.splitlines())
        if outcome.status != 0:
            raise Failure(outcome.complaint())


def on_gpu(name: str, title: str, program: Program | None = None) -> Benchmark:
    return Benchmark(name, title, program or Program(name, "nvcc"), on_gpu=True)


BLAS = "OpenBLAS and LAPACKE"

BENCHMARKS = (
    Benchmark("tasks", "Empty tasks on 2 cores", tasks.on_two_cores, least_cores=2),
    Benchmark("tasks-all", "Empty tasks on all cores", tasks.on_all_cores, least_cores=3),
    Benchmark(
        "grain", "Smallest stencil task at 50% efficiency", grain.at_half_efficiency, least_cores=2
    ),
    Benchmark("tiles", "Tasks on tiles of one buffer", Program("tiles", cores=2)),
    Benchmark("round-trips", "Submit and wait on the CPU", tasks.round_trips, least_cores=2),
    Benchmark("recursions", "Fork and join on 2 cores", recursions.on_two_cores, least_cores=2),
    Benchmark(
        "recursions-all", "Fork and join on all cores", recursions.on_all_cores, least_cores=3
    ),
    Benchmark("long-run", "Tasks with no wait", tasks.long_run),
    Benchmark("overheads", "Starting and idling", Program("overheads")),
    Benchmark("kernels", "Kernels on the CPU", Program("kernels")),
    Benchmark("lbm", "The example lbm on the CPU", Program("lbm")),
    Benchmark("replays", "Eight replayed kernels on the CPU", Program("replays")),
    Benchmark("sums", "Sums in a body on 2 cores", Program("sums", cores=2), least_cores=2),
    Benchmark("sums-all", "Sums in a body on all cores", Program("sums"), least_cores=3),
    Benchmark("codes", "Real codes on 2 cores", Program("real-codes", cores=2), least_cores=2),
    Benchmark("codes-all", "Real codes on all cores", Program("real-codes"), least_cores=3),
    Benchmark("gradients", "Derivatives on the CPU", Program("gradients", "", ("cpu",))),
    Benchmark("compiler", "The kernel compiler on the CPU", Program("compiler", "", ("cpu",))),
    on_gpu("compiler-gpu", "The kernel compiler on the GPU", Program("compiler", "", ("gpu",))),
    on_gpu("irregular", "Sums and guards on the GPU", Program("irregular", "nvcc, CUB and cuBLAS")),
    on_gpu("launches", "Tiny kernels on the GPU"),
    on_gpu("bandwidth", "Kernels on the GPU"),
    on_gpu("scan", "Scans, sorts and compaction on the GPU", Program("scan", "nvcc and CUB")),
    on_gpu("random", "Random numbers on the GPU", Program("random", "nvcc and cuRAND")),
    on_gpu("graphs", "Replays on the GPU"),
    on_gpu("cg", "Conjugate gradients on the GPU", Program("cg", "nvcc, cuSPARSE and cuBLAS")),
    on_gpu("overlap", "1 GiB up, kernels, and 1 GiB down"),
    Benchmark("devices", "Several devices", Program("devices")),
    Benchmark("cholesky", "Cholesky on the CPU", Program("cholesky", BLAS, ("cpu",))),
    on_gpu("cholesky-gpu", "Cholesky on the GPU", Program("cholesky", BLAS, ("gpu",))),
    Benchmark("heat", "A step of heat_mpi", Program("heat", "MPI", most_ranks=8)),
    on_gpu("dirac", "The Dirac operator", Program("dirac", "MPI and nvcc", most_ranks=1)),
    Benchmark("halo-planner", "Planning a step on one rank", Program("halo-planner")),
    Benchmark("trace-tasks", "Tracing empty tasks", tracing.cost_of_a_task),
    Benchmark("trace-overlap", "Tracing a pipeline", Program("trace")),
    Benchmark("trace-report", "weft-trace", tracing.cost_of_a_report),
)
