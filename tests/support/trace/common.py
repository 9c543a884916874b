"""TAP, and running weft-trace. The tests start in the build folder."""

from __future__ import annotations

import functools
import json
import os
import re
import shutil
import subprocess
import tempfile
import traceback
from pathlib import Path
from typing import Any, Callable

from check_trace import check_nesting

Json = dict[str, Any]

TOOL = "./weft-trace"
WORK = Path(tempfile.mkdtemp())

# Each name as the program gives it, and as the output should show it.
ODD_NAMES = {
    b'a "quoted" back\\slash \\': 'a "quoted" back\\slash \\',
    b"two\nlines\tand \x01\x1b[31m": "two\nlines\tand \x01\x1b[31m",
    b"</script><script>alert(1)</script>": "</script><script>alert(1)</script>",
    b"<!-- <img src=x onerror=alert(1)>": "<!-- <img src=x onerror=alert(1)>",
    b"&amp; ]]> \\N %s @DATA@": "&amp; ]]> \\N %s @DATA@",
    b"caf\xc3\xa9 \xf0\x9f\xa7\xb5 \xef\xbf\xbf": "caf\xe9 \U0001f9f5 \uffff",
    b"broken \xff \xc0\x80 \xe2\x82": "broken \ufffd \ufffd\ufffd \ufffd\ufffd",
}

_tests: list[tuple[str, Callable[[], None]]] = []


class Skip(Exception):
    """Skips a test. The message is the reason."""


def test(function: Callable[[], None]) -> None:
    _tests.append((function.__name__.replace("_", " "), function))


@functools.cache
def real_gpus() -> list[str]:
    listing = subprocess.run("./weft-info", capture_output=True, text=True, check=True).stdout
    return re.findall(r"^ *((?:cuda|hip):\d+) ", listing, re.MULTILINE)[:1]


def test_on(*devices: str) -> Callable[[Callable[[str], None]], None]:
    """The device "gpu" is the first real one."""

    def run(function: Callable[[str], None], device: str) -> None:
        if device == "gpu" and not real_gpus():
            raise Skip("there is no GPU")
        function(real_gpus()[0] if device == "gpu" else device)

    def add(function: Callable[[str], None]) -> None:
        for device in devices:
            title = f"{function.__name__.replace('_', ' ')} [{device}]"
            _tests.append((title, functools.partial(run, function, device)))

    return add


def check_new_traces(checked: set[Path]) -> None:
    """In every trace that the library has written, the events of one row must nest."""
    for path in set(WORK.glob("run-*.json")) - checked:
        checked.add(path)
        try:
            if path.is_file():
                check_nesting(path)
        except SystemExit as complaint:
            raise AssertionError(complaint.code) from None


def run_tests() -> None:
    checked: set[Path] = set()
    chosen = [each for each in _tests if os.environ.get("WEFT_TEST_CASE", "") in each[0]]
    for number, (title, function) in enumerate(chosen, 1):
        try:
            function()
            check_new_traces(checked)
            print(f"ok {number} - {title}", flush=True)
        except Skip as reason:
            print(f"ok {number} - {title} # SKIP {reason}")
        except Exception:
            for line in traceback.format_exc().splitlines():
                print("#", ascii(line[:2000])[1:-1])
            print(f"not ok {number} - {title}", flush=True)
    print(f"1..{len(chosen)}")
    shutil.rmtree(WORK)


def expect(got: object, wanted: object) -> None:
    assert got == wanted, f"got {got!r}, not {wanted!r}"


def expect_near(got: float, wanted: float) -> None:
    assert abs(got - wanted) <= 1e-9 * max(abs(wanted), 1), f"got {got!r}, not {wanted!r}"


def need(program: str) -> None:
    if not shutil.which(program):
        raise Skip(f"there is no {program}")


def try_tool(*arguments: object, **more: Any) -> subprocess.CompletedProcess[bytes]:
    if not os.access(TOOL, os.X_OK):
        raise Skip("weft-trace is not built: configure found no json-c")
    more.setdefault("stdout", subprocess.PIPE)
    return subprocess.run([TOOL, *map(str, arguments)], stderr=subprocess.PIPE, timeout=120, **more)


def tool(*arguments: object) -> str:
    """Runs weft-trace and returns its output, which must be UTF-8."""
    done = try_tool(*arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def parse(text: str) -> Any:
    def refuse(name: str) -> None:
        raise ValueError(f"{name} is not JSON")

    return json.loads(text, parse_constant=refuse)


def report(*paths: Path) -> Json:
    return parse(tool("report", "--json", *paths))


def events_of(path: Path) -> list[Json]:
    return parse(path.read_text(encoding="utf-8"))["traceEvents"]
