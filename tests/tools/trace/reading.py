"""Files that weft-trace must read or refuse, and users' names in what it writes."""

from __future__ import annotations

import functools
import gzip
import json
import os
import random
import subprocess
import xml.etree.ElementTree as xml
import zlib
from pathlib import Path

from common import (
    ODD_NAMES,
    WORK,
    events_of,
    expect,
    expect_near,
    need,
    parse,
    report,
    run_tests,
    test,
    tool,
    try_tool,
)
from program import UNPINNED, UPDATE, Program
from schedule import Schedule

COMMANDS = ("report", "html", "svg", "dot")


@functools.cache
def sample() -> Path:
    """A little of everything, with odd names for tasks, buffers and ranges."""
    program = Program("sim:0", "device_memory=256K,chunk=10000")
    host = program.queue("cpu")
    for name in ODD_NAMES:
        x = program.buffer(name, 128, 128, UNPINNED)
        program.say("begin", name)
        program.kernel(name, x)
        program.task(name, (UPDATE, x.part(0, 8, 0, 128)), ms=20, queue=host)
        program.wait(host)
        program.say("end")
    return program.run()


def saved(content: bytes) -> Path:
    path = WORK / "saved.json"
    path.write_bytes(content)
    return path


def check_refused(content: bytes, reason: str) -> None:
    done = try_tool("report", saved(content))
    assert (done.returncode, done.stdout) == (1, b""), (content[:80], done)
    assert reason.encode() in done.stderr and b"saved.json" in done.stderr, done.stderr


@test
def a_trace_saved_again_gives_the_same_report() -> None:
    def backwards(value: object) -> object:
        if isinstance(value, dict):
            return {key: backwards(value[key]) for key in reversed(value)}
        return [backwards(each) for each in value] if isinstance(value, list) else value

    wanted = report(sample())
    whole = parse(sample().read_text(encoding="utf-8"))
    decorated = [{**event, "extra": {"ph": [{"name": None}]}} for event in whole["traceEvents"]]
    for content in (
        json.dumps(whole, indent=4, sort_keys=True).encode(),
        json.dumps(backwards(whole), ensure_ascii=False).encode(),
        b"\xef\xbb\xbf" + json.dumps(whole, indent="\t").replace("\n", "\r\n").encode(),
        json.dumps(whole["traceEvents"]).encode(),
        json.dumps(backwards(whole), separators=(",", ":")).encode(),
        json.dumps({"a": 1.5, "b": None, **whole, "c": "}", "d": 7}).encode(),
        json.dumps({"other": {"traceEvents": [1]}, "traceEvents": decorated}).encode(),
        json.dumps(json.loads(json.dumps(whole), parse_int=float)).encode(),
    ):
        expect(report(saved(content)), wanted)
    expect(
        parse(try_tool("report", "--json", "-", input=sample().read_bytes()).stdout.decode()),
        wanted,
    )


@test
def lists_count_only_in_args_however_they_are_written() -> None:
    for ending, path_ms in (
        ('"args":{"id":2,"at":0,"after":[[1,"event"]]}', 2),
        ('"args":{"id":2,"at":0,"after":[[1.0,"event"]]}', 2),
        ('"args":{"id":2,"at":0,"after":[[1,"ev\\u0065nt"]],"bytes":1}', 2),
        ('"args":{"id":2,"at":0,"uses":[],"after":[[1,"RAW",1,[-1,4]]]}', 2),
        ('"args":{"id":2,"at":0},"other":{"id":2,"after":[[1,"event"]]}', 1),
        ('"args":{"id":2,"at":0,"other":{"id":2,"after":[[1,"event"]]}}', 1),
    ):
        schedule = Schedule()
        schedule.run("first", "worker 0", 0, 1)
        second = '{"tid":1,"ph":"X","ts":1000,"dur":1000,"cat":"task",' + ending + "}]}"
        content = schedule.save().read_text().removesuffix("]}") + "," + second
        expect(
            (ending, report(saved(content.encode()))["critical_path_s"]), (ending, path_ms / 1e3)
        )


@test
def an_operation_may_have_megabytes_of_dependencies() -> None:
    schedule = Schedule()
    first = schedule.run("first", "worker 0", 0, 1)
    schedule.run("second", "worker 0", 1, 2, after=[[first, "WAR", 1, [0, 10**12]]] * 160_000)
    content = schedule.save().read_bytes().replace(b", ", b",").replace(b": ", b":")
    assert len(content) > 4 << 20
    expect(report(saved(content))["critical_path_s"], 0.002)


@test
def a_trace_of_release_0_1_0_opens_whole() -> None:
    path = Path(__file__).with_name("release-0.1.0.json")
    events, got = events_of(path), report(path)
    ran = [event for event in events if event["ph"] == "X" and "id" in event["args"]]
    expect(
        [got[key] for key in ("complete", "tasks", "failed", "skipped", "operations")],
        [True, 9, 1, 1, len({event["args"]["id"] for event in ran})],
    )
    expect_near(1e6 * got["copy_s"], sum(e["dur"] for e in ran if e["cat"] == "transfer"))
    expect(
        {kernel["name"] for kernel in got["kernels"] if kernel["category"] == "kernel"},
        {"smooth", "total", "smooth + scale"},
    )
    expect(sum(each["bytes_evicted"] for each in got["buffers"]), 20000 * 8)
    for command in COMMANDS:
        done = try_tool(command, path)
        assert (done.returncode, done.stderr) == (0, b"") and b"smooth" in done.stdout, command


@test
def a_gzipped_trace_gives_the_same_report() -> None:
    content, wanted = sample().read_bytes(), report(sample())
    for packed in (
        gzip.compress(content),
        gzip.compress(content, 0),
        gzip.compress(content[:999]) + gzip.compress(b"") + gzip.compress(content[999:]),
        gzip.compress(content + bytes(200_000)) + bytes(200_000),
    ):
        expect(report(saved(packed)), wanted)
    done = try_tool("report", "--json", "-", input=gzip.compress(content))
    expect(parse(done.stdout.decode()), wanted)


@test
def damaged_gzip_data_is_refused() -> None:
    stored = gzip.compress(sample().read_bytes(), 0)
    check_refused(stored.replace(b"worker 0", b"worker 9", 1), "its gzip data is damaged")
    check_refused(stored + b"more text", "its gzip data is damaged")
    check_refused(gzip.compress(b"hello"), "it is no Weft trace")
    check_refused(stored[:2], "it is empty")


@test
def zero_bytes_after_a_cut_change_nothing() -> None:
    content = sample().read_bytes()
    packed = gzip.compress(content)
    for seed in range(8):
        choose = random.Random(seed)
        cut = content[: choose.randrange(len(content) // 4, len(content) - 2)]
        zeros = bytes(choose.choice([1, 4096, 300_000]))
        wanted = report(saved(cut))
        expect((seed, report(saved(cut + zeros)), wanted["complete"]), (seed, wanted, False))
        cut = packed[: choose.randrange(len(packed) // 4, len(packed) - 30)].rstrip(b"\0")
        wanted = report(saved(zlib.decompressobj(31).decompress(cut)))
        expect((seed, report(saved(cut + zeros)), wanted["complete"]), (seed, wanted, False))
    expect(report(saved(content + bytes(4096))), report(sample()))
    for at in (content.index(b"worker 0"), content.rindex(b"\n{"), content.rindex(b"0,")):
        check_refused(content[:at] + bytes(70_000) + content[at:], f"damaged at byte {at} ")
    check_refused(bytes(100_000), "it is no Weft trace")


@test
def a_missing_bracket_is_damage_and_not_a_cut() -> None:
    content = sample().read_bytes()
    for old, new in ((b"}},\n", b"},\n"), (b"}},\n", b"}}\n"), (b'"}', b"}"), (b"]}\n", b"]}]")):
        before, _, after = content.rpartition(old)
        check_refused(before + new + after, "its JSON is damaged at byte")


@test
def what_is_no_weft_trace_is_refused() -> None:
    foreign = b'{"traceEvents":[{"ph":"X","name":"a","ts":1,"dur":2,"pid":1,"tid":1}]}'
    for content in (b"", b"hello", b"\x89PNG\r\n\x1a\n\0\0", b"{}", b"[]", b"7 ", b"null", foreign):
        check_refused(content, "it is no Weft trace")
    check_refused(b'["' + b"x" * (5 << 20), "a value longer than 4 MiB")
    check_refused(
        sample().read_bytes().replace(b'"ph":"X"', b'"ph"?"X"', 1), "its JSON is damaged at byte"
    )
    assert b"No such file" in try_tool("report", WORK / "none").stderr
    assert b"Is a directory" in try_tool("report", WORK).stderr


@test
def an_endless_file_of_another_kind_is_refused() -> None:
    need("yes")
    for item in ('{"ph":"X"},', "1,"):
        with subprocess.Popen(
            ["sh", "-c", 'printf [; exec yes "$0"', item], stdout=subprocess.PIPE
        ) as endless:
            done = try_tool("report", "-", stdin=endless.stdout)
            endless.kill()
        assert b"it is no Weft trace" in done.stderr, done


@test
def a_newer_format_is_refused() -> None:
    check_refused(
        sample().read_bytes().replace(b'"version":1', b'"version":2'), "its format is version 2"
    )


@test
def nesting_is_refused_past_64_levels() -> None:
    def nested(levels: int) -> bytes:
        return (
            b'{"deep":'
            + b"[" * (levels - 1)
            + b"]" * (levels - 1)
            + b","
            + sample().read_bytes()[1:]
        )

    expect(report(saved(nested(64))), report(sample()))
    for content in (nested(65), b"[" * 10**7, b'{"a":' * 10**6):
        check_refused(content, "deeper than the limit of 64 levels")


@test
def a_file_cut_anywhere_is_incomplete() -> None:
    content = sample().read_bytes()
    header = content.index(b"}}") + 2
    counts = []
    for size in sorted(
        {header, len(content) - 2, *random.Random(1).sample(range(header, len(content) - 2), 60)}
    ):
        got = report(saved(content[:size]))
        expect((size, got["complete"]), (size, False))
        counts.append(got["operations"])
    expect(counts, sorted(counts))
    expect(counts[-1], report(sample())["operations"])
    for command in COMMANDS:
        done = try_tool(command, saved(content[: len(content) // 2]))
        assert done.returncode == 0 and b"is incomplete" in done.stdout + done.stderr, command


@test
def a_run_with_no_work_is_shown_too() -> None:
    path = Program().run()
    expect(
        [report(path)[key] for key in ("tasks", "makespan_s", "complete", "findings")],
        [0, 0, True, []],
    )
    xml.fromstring(tool("svg", path))
    assert "makespan" in tool("diff", path, sample())


def mutate(value: object, choose: random.Random, rate: float) -> object:
    odd = [
        0,
        1,
        2,
        9,
        -1,
        1e300,
        2**63,
        2**32 - 1,
        0.5,
        "",
        "X",
        "cpu",
        "join",
        "hold",
        "\0",
        None,
        True,
        [],
        {},
        [[]],
        [[3, "RAW"]],
        [9, 0] * 9,
    ]
    if choose.random() < rate:
        return choose.choice(odd)
    if isinstance(value, dict):
        return {
            key: mutate(each, choose, rate) for key, each in value.items() if choose.random() > rate
        }
    return [mutate(each, choose, rate) for each in value] if isinstance(value, list) else value


@test
def damaged_files_never_crash_it() -> None:
    content, events = sample().read_bytes(), events_of(sample())
    read = 0
    for seed in range(int(os.environ.get("WEFT_TEST_MUTANTS", "200"))):
        choose = random.Random(seed)
        mutant = bytearray(content)
        for _ in range(choose.randint(1, 4)):
            at = choose.randrange(len(mutant))
            mutant[at : at + choose.randint(0, 3)] = choose.choices(
                b'[]{}",:\\u09e-\xff', k=choose.randint(0, 3)
            )
        if seed % 5:
            mutant[:] = json.dumps(
                [events[0], *(mutate(e, choose, 0.2 / (seed % 5) ** 2) for e in events[1:])]
            ).encode()
        command = choose.choice([["report", "--json"], *([each] for each in COMMANDS)])
        done = try_tool(
            *(["--to", "60ms", "--from", "0"] if seed % 3 == 0 else []), *command, saved(mutant)
        )
        assert done.returncode == 0 or (done.returncode == 1 and b"is refused" in done.stderr), (
            seed,
            done.stderr,
        )
        if done.returncode == 0:
            read += 1
            {"--json": parse, "svg": xml.fromstring}.get(command[-1], str)(done.stdout.decode())
    assert read, "every one was refused"


def shown(name: str) -> str:
    escapes = {"\n": "\\n", "\t": "\\t", "\x01": "\\x01", "\x1b": "\\x1b", "\uffff": "\\uffff"}
    return "".join(escapes.get(character, character) for character in name)


def texts_in(svg: str) -> set[str]:
    return {
        each.text or "" for each in xml.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
    }


@test
def names_stay_text_in_json_and_on_a_terminal() -> None:
    got, wanted = report(sample()), set(ODD_NAMES.values())
    expect({kernel["name"] for kernel in got["kernels"]}, wanted)
    expect({buffer["name"] for buffer in got["buffers"]}, wanted)
    for text in (tool("report", sample()), tool("diff", sample(), sample())):
        expect({character for character in text if character < " "}, {"\n"})
        assert "two\\nlines\\tand \\x01\\x1b[31m" in text


@test
def bytes_that_are_not_utf8_in_a_file_become_text() -> None:
    schedule = Schedule()
    schedule.run("a NAME \ud800 \0", "worker 0", 0, 1)
    path = saved(schedule.save().read_bytes().replace(b"NAME", b"\xff\xc0"))
    assert report(path)["kernels"][0]["name"].startswith("a \ufffd\ufffd ")
    for command in COMMANDS:
        assert "a \ufffd\ufffd" in tool(command, path)


@test
def names_stay_text_in_svg() -> None:
    svg = tool("svg", "--width", 20000, sample())
    expect(
        {each.tag.split("}")[1] for each in xml.fromstring(svg).iter()},
        {"svg", "defs", "marker", "path", "rect", "text"},
    )
    for name in map(shown, ODD_NAMES.values()):
        assert any(text.startswith(name[:16]) for text in texts_in(svg)), name


@test
def names_stay_text_through_graphviz() -> None:
    need("dot")
    drawn = subprocess.run(
        ["dot", "-Tsvg"],
        input=tool("dot", sample()),
        capture_output=True,
        encoding="utf-8",
        check=True,
    )
    expect(drawn.stderr, "")
    texts = {text.replace("\xa0", " ") for text in texts_in(drawn.stdout)}
    expect(set(map(shown, ODD_NAMES.values())) - texts, set())
    assert 'read after write on a "quoted" back\\slash \\[0:8, 0:128]' in texts, texts


@test
def any_command_can_look_at_a_part_of_the_run() -> None:
    program = Program()
    for name in ("early", "middle", "late"):
        program.say("begin", name + " phase")
        program.task(name, ms=2)
        program.wait()
        program.say("end")
    path = program.run()
    expect(
        texts_in(tool("svg", "--range", "middle phase", path)) & {"early", "middle", "late"},
        {"middle"},
    )
    schedule = Schedule()
    for start in range(0, 30, 10):
        schedule.run(f"at {start}", "worker 0", start, start + 9)
    graph = tool("dot", "--from", "9.5ms", "--to", "19500us", schedule.save())
    expect([f"at {start}\\n" in graph for start in range(0, 30, 10)], [False, True, False])
    got = parse(tool("report", "--json", "--from", "5ms", "--to", "19500us", schedule.save()))
    expect([got[key] for key in ("tasks", "makespan_s", "work_s")], [2, 0.014, 0.013])
    assert "early" not in tool("diff", "--range", "late phase", path, path)


@test
def an_svg_of_many_tasks_stays_small() -> None:
    program = Program()
    program.task("t", times=50_000)
    assert len(tool("svg", program.run())) < 500_000


@test
def mistakes_on_the_command_line_are_named() -> None:
    for status, words, *arguments in (
        (2, "Usage:"),
        (2, "no command 'plot'", "plot", sample()),
        (2, "needs a trace", "report"),
        (2, "needs two traces", "diff", sample()),
        (2, "no option --fast", "report", "--fast", sample()),
        (2, "no option -json", "report", "-json", sample()),
        (2, "no option -range", "report", "--json", sample(), "-range", "x"),
        (2, "-o needs a value", "html", sample(), "-o"),
        (2, "only for report", "svg", "--json", sample()),
        (2, "'5' is no time", "svg", "--from", "5", sample()),
        (2, "must be later", "svg", "--from", "5s", "--to", "1s", sample()),
        (2, "no width", "svg", "--width", "3", sample()),
        (1, "is after the run", "svg", "--from", "9999s", sample()),
        (1, "no range named 'x'", "svg", "--range", "x", sample()),
        (1, "No space left", "html", sample(), "-o", "/dev/full"),
        (1, "is the trace itself", "html", sample(), "-o", sample()),
    ):
        done = try_tool(*arguments)
        assert done.returncode == status and words.encode() in done.stderr, (arguments, done.stderr)
    expect(report(sample())["complete"], True)
    assert "diff A B" in tool("--help")


run_tests()
