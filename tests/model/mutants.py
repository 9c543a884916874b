"""Usage: mutants.py [PART OF A TITLE...]

Shows that the model test finds faults. For each fault in mutants.txt whose title has one of the
parts, or for all faults if no part is given, this links the model test with one source changed, and
expects the test to fail. For the other faults it only checks that the change still applies. Run it
in the build folder. It prints TAP.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
MOST_PROGRAMS = 20000
MOST_SECONDS = int(os.environ.get("WEFT_TEST_SECONDS", "600"))


class Mutant(NamedTuple):
    title: str
    source: str
    case: str
    old: str
    new: str


def read_mutants() -> list[Mutant]:
    mutants = []
    for block in (HERE / "mutants.txt").read_text().strip().split("\n\n")[1:]:
        title, place, old, new = block.split("\n")
        source, case = place.split(": ")
        mutants.append(
            Mutant(title, source, case, *(t[2:].replace("\\n", "\n") for t in (old, new)))
        )
    return mutants


def behind_libtool(name: str) -> str:
    """The object or archive for which a .lo or .la file stands."""
    path = Path(name)
    if path.suffix not in (".lo", ".la"):
        return name
    found = re.search(
        r"^(?:pic_object|non_pic_object|old_library)='(.+\.[oa])'", path.read_text(), re.M
    )
    assert found, f"{name} names no object"
    return str(path.parent / (".libs" if path.suffix == ".la" else "") / found[1])


def build(mutant: Mutant, text: str, folder: Path) -> None:
    """Of two definitions the linker takes the first, which is the mutant's."""
    compile_line, link_line = Path("tests/model/commands").read_text().splitlines()
    (folder / "mutant.c").write_text(text.replace(mutant.old, mutant.new))
    compiler = shlex.split(compile_line)
    linker, inputs = link_line.split(" -- ")
    subprocess.run(
        [*compiler, "-O1", "-g0", "-w", "-c", folder / "mutant.c", "-o", folder / "mutant.o"],
        check=True,
    )
    subprocess.run(
        [
            *shlex.split(linker),
            "-s",
            "-Wl,--allow-multiple-definition",
            "-o",
            folder / "model",
            folder / "mutant.o",
        ]
        + [behind_libtool(name) for name in shlex.split(inputs)],
        check=True,
    )


def hunt(mutant: Mutant, folder: Path) -> tuple[bool, str]:
    settings = {"WEFT_TEST_CASE": mutant.case, "WEFT_TEST_PROGRAMS": str(MOST_PROGRAMS)}
    try:
        run = subprocess.run(
            [folder / "model"],
            env={**os.environ, **settings},
            capture_output=True,
            text=True,
            errors="replace",
            timeout=MOST_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return False, f"nothing found in {MOST_SECONDS} seconds"
    if run.returncode == 0:
        return (
            False,
            f"{MOST_PROGRAMS} programs passed" if "passed" in run.stdout else "no such case",
        )
    seed = re.search(r"WEFT_TEST_SEED=(\d+)", run.stdout)
    how = (
        "a check"
        if "to repeat it" in run.stdout
        else "a hang"
        if "out of time" in run.stdout
        else "a crash"
    )
    return True, f"found by {how}" + (f" in the batch of seed {seed[1]}" if seed else "")


def try_mutant(mutant: Mutant, is_chosen: bool) -> tuple[bool, str]:
    text = (HERE.parent.parent / mutant.source).read_text()
    if text.count(mutant.old) != 1:
        return (
            False,
            f"its text is {text.count(mutant.old)} times in {mutant.source}: update mutants.txt",
        )
    if not is_chosen:
        return True, ""
    with tempfile.TemporaryDirectory() as folder:
        build(mutant, text, Path(folder))
        return hunt(mutant, Path(folder))


def main(parts: list[str]) -> int:
    mutants = read_mutants()
    chosen = [not parts or any(part in mutant.title for part in parts) for mutant in mutants]
    count = failures = 0
    with ThreadPoolExecutor(max(len(os.sched_getaffinity(0)) // 2, 1)) as pool:
        for mutant, (is_good, words) in zip(mutants, pool.map(try_mutant, mutants, chosen)):
            if words:
                count += 1
                failures += not is_good
                print(
                    f"{'' if is_good else 'not '}ok {count} - {mutant.title}: {words}", flush=True
                )
    print(f"1..{count}")
    return 1 if failures or not count else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
