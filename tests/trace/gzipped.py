"""Traces that the library compresses."""

from __future__ import annotations

import gzip
import os
import resource
import time
import zlib

from common import WORK, expect, parse, report, run_tests, test
from program import UPDATE, Program


def chain(count: int) -> Program:
    program = Program()
    program.path = program.path.with_suffix(".json.gz")
    program.task("link", (UPDATE, program.buffer("x")), times=count)
    return program


@test
def a_name_that_ends_in_gz_gives_a_gzipped_trace() -> None:
    path = chain(10_000).run()
    text = gzip.decompress(path.read_bytes())
    expect(sum(event.get("cat") == "task" for event in parse(text.decode())["traceEvents"]), 10_000)
    assert 3 * path.stat().st_size < len(text)
    expect([report(path)[key] for key in ("complete", "tasks")], [True, 10_000])


@test
def the_rank_goes_before_both_suffixes() -> None:
    for given, written in (("a.json.gz", "a.3.json.gz"), ("b.gz", "b.3.gz")):
        variables = {"WEFT_TRACE": str(WORK / given), "PMI_RANK": "3", "PMI_SIZE": "4"}
        Program().run(traced=False, env={**os.environ, **variables})
        assert b"weft_end" in gzip.decompress((WORK / written).read_bytes())


@test
def a_killed_run_leaves_what_had_finished() -> None:
    program = chain(100)
    program.pause(100_000)
    process = program.start()
    for _ in range(6000):
        packed = program.path.read_bytes() if program.path.exists() else b""
        if zlib.decompressobj(31).decompress(packed).count(b'"link"') == 100:
            break
        time.sleep(0.01)
    process.kill()
    process.communicate()
    expect([report(program.path)[key] for key in ("complete", "tasks")], [False, 100])


@test
def a_full_disk_fails_the_close() -> None:
    program = chain(5000)
    process = program.start(
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
    )
    output, errors = process.communicate(timeout=200)
    expect((process.returncode, output.split()[:2]), (1, [b"done", b"5000"]))
    assert b"is incomplete: File too large" in errors, errors
    expect(report(program.path)["complete"], False)


run_tests()
