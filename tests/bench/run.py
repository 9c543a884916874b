#!/usr/bin/env python3
"""Runs the benchmarks that this machine allows, from the build folder, and prints one table.

A wrong result makes the exit status 1. A missed target does not.
"""

from __future__ import annotations

import argparse
import shlex
import sys
import tempfile
import time
from pathlib import Path

from harness import machine, results, table
from harness.catalogue import BENCHMARKS, Benchmark
from harness.results import Failure, LeftOut, Results, Row, Section


def parse_arguments() -> argparse.Namespace:
    names = [benchmark.name for benchmark in BENCHMARKS]
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="benchmarks:\n" + "".join(f"  {b.name:15} {b.title}\n" for b in BENCHMARKS),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="run only these benchmarks")
    parser.add_argument("--skip", action="append", default=[], metavar="NAME", help="not this one")
    parser.add_argument("--json", type=Path, metavar="FILE", help="save the results")
    parser.add_argument("--rounds", type=int, metavar="N", help="samples for each median, 1 to 99")
    parser.add_argument("--quick", action="store_true", help="one round and few tasks: a trial")
    arguments = parser.parse_intermixed_args()
    for name in (*arguments.names, *arguments.skip):
        if name not in names:
            parser.error(f"there is no benchmark '{name}'; there are {', '.join(names)}")
    if arguments.rounds is not None and not 1 <= arguments.rounds <= 99:
        parser.error(f"--rounds must be from 1 to 99, not {arguments.rounds}")
    if not Path("weft-info").exists():
        parser.error(
            "there is no weft-info here: run this in the build folder, or use `make bench`"
        )
    return arguments


def run(benchmark: Benchmark, on: machine.Machine) -> Section:
    section = Section(benchmark.name, benchmark.title)
    obstacle = benchmark.obstacle(on)
    if obstacle:
        section.left_out.append(LeftOut("", obstacle))
        return section
    print(f"{benchmark.name} ... ", end="", file=sys.stderr, flush=True)
    start = time.monotonic()
    try:
        for finding in benchmark.run(on):
            if isinstance(finding, Row):
                section.rows.append(finding)
            else:
                section.left_out.append(finding)
    except (Failure, OSError) as failure:
        section.failure = str(failure)
    section.seconds = round(time.monotonic() - start, 1)
    print(
        f"FAILED: {section.failure}" if section.failure else f"{section.seconds} s", file=sys.stderr
    )
    return section


def main() -> int:
    arguments = parse_arguments()
    words = [*arguments.names, *(f"--skip={name}" for name in arguments.skip)]
    words += ["--quick"] * arguments.quick + [f"--rounds={arguments.rounds}"] * bool(
        arguments.rounds
    )
    command = "make bench" + (f" BENCH={shlex.quote(' '.join(words))}" if words else "")
    with tempfile.TemporaryDirectory(prefix="weft-bench-") as scratch:
        rounds = arguments.rounds or (1 if arguments.quick else None)
        on = machine.examine(Path(scratch), arguments.quick, rounds)
        found = Results(on.description, command)
        if arguments.json:
            results.save(found, arguments.json)  # reports a bad path before the long run
        for benchmark in BENCHMARKS:
            is_chosen = benchmark.name in arguments.names or not arguments.names
            if is_chosen and benchmark.name not in arguments.skip:
                found.sections.append(run(benchmark, on))
                if arguments.json:
                    results.save(found, arguments.json)
    print(table.as_text(found))
    return 1 if table.failures(found) else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (Failure, OSError) as error:
        sys.exit(f"run.py: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
