"""The page leads to causes: findings' links, overlap, the top strip, messages and addresses."""

from __future__ import annotations

import functools
import re
import subprocess
from pathlib import Path

from browser import SHIFT, Browser
from common import WORK, events_of, expect, report, test, tool
from schedule import Schedule
from screen import (
    MILLISECONDS,
    Timeline,
    boxes_of,
    colour_at,
    show_still,
    text_of,
    theme_colour,
    window_of,
    words_on,
)

# For each kind of finding: the interval that its link must mark, the heading of the panel, and a
# row that must be in sight.
Examples = dict[str, tuple[float, float, str, str]]


def needless_copies() -> tuple[list[Path], Examples]:
    schedule = Schedule()
    ball, state, tile = (schedule.buffer(name, 1000) for name in ("ball", "state", "tile"))
    last: list[int] = []
    on_the_device = {"device": "cuda:0", "bytes": 4000}
    for start in range(0, 200, 50):
        last = [schedule.copy(ball, "up", start, start + 10, *last)]
        last = [schedule.copy(ball, "down", start + 10, start + 20, *last)]
        last = [schedule.copy(state, "up", start + 20, start + 30, *last)]
        last = [schedule.copy(state, "down", start + 30, start + 40, *last, **{"for": "weft_wait"})]
        schedule.event("give_back", "state", "planner", start + 40, None, **on_the_device)
        last = [schedule.copy(tile, "up", start + 40, start + 50, *last)]
        schedule.event("eviction", "tile", "planner", start + 50, None, **on_the_device)
    schedule.copy(schedule.buffer("input", 1000), "staged up", 200, 260, *last)
    return [schedule.save()], {
        "bounce": (150, 170, "copy \u2192 cpu", "down"),
        "given_back": (180, 190, "copy \u2192 cpu", "down"),
        "thrashing": (190, 200, "copy \u2192 cuda:0", "up"),
        "unpinned": (200, 260, "copy \u2192 cuda:0", "staged up"),
    }


def copies_that_take_turns() -> tuple[list[Path], Examples]:
    schedule = Schedule()
    x = schedule.buffer("x", 1000)
    kernel = schedule.run(
        "k", "cuda:0 compute 0", 30, 60, schedule.copy(x, "up", 0, 30), cat="kernel"
    )
    schedule.copy(x, "down", 60, 100, kernel)
    return [schedule.save()], {"no_overlap": (60, 100, "copy \u2192 cpu", "down")}


def false_dependencies() -> tuple[list[Path], Examples]:
    """The queue's order passes through joins, and links the first and the last of many rows."""
    schedule = Schedule(workers=40)
    scratch, matrix = schedule.buffer("scratch", 1), schedule.buffer("matrix", 1000)
    last = schedule.run("start", "worker 0", 0, 10)
    for k in range(1, 5):
        facts = {"uses": [[scratch, "w"]], "after": [[last, "WAR", scratch]]}
        last = schedule.run("overwrite", f"worker {k}", 10 * k, 10 * k + 10, **facts)
    for k in range(5, 10):
        facts = {"uses": [[matrix, "rw"]], "after": [[last, "RAW", matrix]]}
        last = schedule.run("update", f"worker {k}", 10 * k, 10 * k + 10, **facts)
    for k in range(10, 14):
        join = schedule.run("gate", "main thread", 0, None, cat="join", after=[[last, "queue"]])
        last = schedule.run("alone", f"worker {49 - k}", 10 * k, 10 * k + 10, join)
    for k in range(10, 36):
        schedule.run("aside", f"worker {k}", 0, 1)
    return [schedule.save()], {
        "reused_temporary": (0, 20, "overwrite", "worker 1"),
        "whole_buffer": (40, 60, "update", "worker 5"),
        "in_order": (90, 110, "alone", "worker 39"),
    }


def delays_on_the_last_rank() -> tuple[list[Path], Examples]:
    """Rank 0 submits most and pauses longest, but the run waits for rank 5."""
    ranks = [Schedule() for _ in range(6)]
    for rank, schedule in enumerate(ranks):
        schedule.event("rank", "rank", "main thread", 0, None, rank=rank)
        for at in (0, 1, 2, 3, 4, 5, 150)[: 1 if rank else None]:
            schedule.run("aside", "worker 1", at, at + 1, at=at)
    last = ranks[-1]
    last.event("compile", "fresh", "main thread", 0, 20, **{"from": "compiler"})
    piece = last.run("cut", "worker 0", 90, 130, at=90, tasks=0)
    last.run("cut", "main thread", 90, None, piece, cat="join", at=90, tasks=1)
    total = last.buffer("total", 1)
    get = last.run("weft_get", "held 0", 130, 130, piece, cat="hold", at=91, uses=[[total, "r"]])
    last.event("wait", "weft_get", "main thread", 91, 130, op=get)
    last.run("next", "worker 0", 131, 171, at=131)
    return [schedule.save() for schedule in ranks], {
        "compile": (0, 20, "compile fresh", "rank 5 \xb7 program"),
        "submitter": (20, 90, "pause between submissions", "rank 5 \xb7 program"),
        "draining_wait": (91, 130, "weft_get", "rank 5 \xb7 program"),
    }


def small_tasks() -> tuple[list[Path], Examples]:
    schedule = Schedule()
    for k in range(200):
        schedule.run("grain", "worker 0", k / 100, k / 100 + 0.001)
    schedule.run("grain", "worker 0", 2, 2.1)
    return [schedule.save()], {"small_tasks": (0.9, 1.091, "grain", "worker 0")}


@functools.cache
def traces_of_examples() -> dict[str, Path]:
    for command in (
        ["examples/cg", "64", f"--weft-trace={WORK}/cg.json"],
        ["examples/overlap", WORK],
    ):
        subprocess.run(command, check=True, capture_output=True)
    return {name: WORK / f"{name}.json" for name in ("cg", "whole", "split")}


def follow_finding(page: Browser, nth: int) -> tuple[Timeline, float, float]:
    """Clicks a link. The timeline must then frame and mark the interval in the finding's text."""
    card = f".finding:nth-of-type({nth + 1})"
    ((start, end, unit),) = re.findall(r"from ([\d.]+) to ([\d.]+) (\S?s)\b", text_of(page, card))
    page.click_on(f"{card} button")
    timeline = Timeline(page)
    assert window_of(page).holds(timeline.box), timeline.box
    edges = timeline.edges("warning")
    assert len(edges) == 2 and edges[1] - edges[0] > (timeline.box.right - 140) / 2, edges
    rounding = 0.5 * 10.0 ** -len(end.partition(".")[2]) * MILLISECONDS[unit]
    for x, words in zip(edges, (start, end)):
        named = float(words) * MILLISECONDS[unit]
        assert abs(timeline.time_at(x) - named) <= rounding + timeline.pixel, (
            timeline.time_at(x),
            named,
        )
    return timeline, timeline.time_at(edges[0]), timeline.time_at(edges[1])


@test
def every_findings_link_frames_and_marks_the_time_that_its_text_names() -> None:
    makers = (
        needless_copies,
        copies_that_take_turns,
        false_dependencies,
        delays_on_the_last_rank,
        small_tasks,
    )
    for number, make in enumerate(makers):
        paths, examples = make()
        kinds = [finding["kind"] for finding in report(*paths)["findings"]]
        expect(sorted(kinds), sorted(examples))
        page = show_still(*paths, width=1300 if number % 2 else 700, dark=number > 2)
        for nth, kind in enumerate(kinds):
            timeline, *marked = follow_finding(page, nth)
            *wanted, heading, row = examples[kind]
            assert all(abs(a - b) <= timeline.pixel for a, b in zip(marked, wanted)), (kind, marked)
            expect(text_of(page, "#details h3"), heading)
            timeline.y_of(row)
        expect(page.problems, [])


@test
def the_links_of_real_runs_mark_what_the_trace_recorded() -> None:
    followed = 0
    for path in traces_of_examples().values():
        page = show_still(path)
        for nth, finding in enumerate(report(path)["findings"]):
            timeline, start, end = follow_finding(page, nth)
            followed += 1
            if finding["kind"] in ("draining_wait", "compile"):
                lengths = [
                    e["dur"] / 1000
                    for e in events_of(path)
                    if e.get("name") == finding["subject"] and e.get("cat") in ("wait", "compile")
                ]
                assert min(abs(end - start - each) for each in lengths) <= 2 * timeline.pixel
        expect(page.problems, [])
    assert followed


@test
def a_wait_names_its_buffer_and_leads_to_the_work_behind_it() -> None:
    page = show_still(*delays_on_the_last_rank()[0])
    assert "weft_get waits 39.0 ms for buffer 'total'" in text_of(page, "#report")
    page.press("/", *"weft_get", "Enter")
    page.mouse("mouseMoved", *Timeline(page).place(110, "main thread", "rank 5 \xb7 program"))
    expect(text_of(page, "#tip"), "weft_get 39.0 ms, for buffer total")
    details = text_of(page, "#details")
    assert "waited for buffer total." in details and "WAITED FOR cut 40.0 ms" in details, details


@functools.cache
def pipeline() -> Path:
    """Ten chunks go up, through a short kernel and down, after 50 ms of preparations."""
    schedule = Schedule()
    x = schedule.buffer("x", 1000)
    schedule.event("allocate", "cuda:0", "main thread", 0, 20)
    schedule.run("x", "cuda:0 compute 0", 20, 50, cat="poison")
    for k, start in enumerate(range(50, 150, 10)):
        up = schedule.copy(x, "up", start, start + 10)
        kernel = schedule.run(
            "k", "cuda:0 chunks", start + 10, start + 11, up, cat="kernel", chunk=k, chunks=10
        )
        schedule.copy(x, "down", start + 11, start + 20, kernel)
    return schedule.save()


@test
def overlap_says_what_overlaps_what_the_limit_is_and_how_near_the_run_came() -> None:
    sentences = (
        "Downloads run beside uploads for 90% of their time. "
        "Tasks and kernels run beside a copy for 90% of their time. "
        "The limit is the uploads to cuda:0, which alone would take 100 ms. "
        "Copies and compute took 110 ms, so the run reached 91% of that limit. "
        "With no overlap they would take 200 ms."
    )
    text = text_of(show_still(pipeline()), "#report")
    assert sentences in text and "Overlap 91% of its limit" in text and "hidden" not in text, text
    assert sentences in " ".join(tool("report", pipeline()).split())


@test
def the_top_strip_tells_preparing_memory_from_copying() -> None:
    page = show_still(pipeline())
    timeline, bottom = Timeline(page), boxes_of(page, "#overview")[0].bottom
    legend = {
        word.text: colour_at(page, 18, word.y, "overview") for word in words_on(page, "overview")
    }
    expect(list(legend), ["computing", "copying", "preparing memory"])
    expect(len(set(legend.values())), 3)
    expect(
        [
            colour_at(page, timeline.x_of(time), bottom - 3, "overview")
            for time in (10, 35, 55, 60.5)
        ],
        [legend[each] for each in ("preparing memory", "preparing memory", "copying", "computing")],
    )


@functools.cache
def exchange() -> list[Path]:
    """Rank 1 sends to rank 0, and later rank 0 sends to rank 7, whose rows are far below."""
    ranks = [Schedule(workers=1) for _ in range(8)]
    for rank, schedule in enumerate(ranks):
        schedule.event("rank", "rank", "main thread", 0, None, rank=rank)
        schedule.run("work", "worker 0", 0, 5)
        schedule.buffer("halo", 512)
    for sender, receiver, start in ((1, 0, 0), (0, 7, 100)):
        facts = {"sequence": 0, "bytes": 2048}
        op = ranks[sender].run(
            "send", "held 0", start + 40, start + 55, cat="hold", uses=[[1, "r"]]
        )
        ranks[sender].event(
            "message", "send", "main thread", start + 42, None, peer=receiver, op=op, **facts
        )
        op = ranks[receiver].run(
            "receive", "held 0", start + 10, start + 75, cat="hold", uses=[[1, "w"]]
        )
        ranks[receiver].event(
            "message", "receive", "main thread", start + 72, None, peer=sender, op=op, **facts
        )
    return [schedule.save() for schedule in ranks]


def program(rank: int) -> str:
    return f"rank {rank} \xb7 program"


@test
def a_send_and_a_receive_take_as_long_as_their_bars_wherever_that_is_said() -> None:
    page = show_still(*exchange())
    timeline = Timeline(page)
    for rank, start, end, sentence in (
        (0, 10, 75, "It waited 32.0 ms for rank 1 to send, and 30.0 ms for the message to travel."),
        (
            1,
            40,
            55,
            "Its message left for rank 0 after 2.00 ms, and it kept the data for 13.0 ms more.",
        ),
    ):
        y = timeline.y_of("held 0", program(rank)) + 6
        bar = [
            colour_at(page, timeline.x_of(time), y)
            for time in (start - 1, start + 1, end - 1, end + 1)
        ]
        expect([each == theme_colour(page, "hold") for each in bar], [False, True, True, False])
        page.mouse("mouseMoved", timeline.x_of(end - 1), y)
        assert f"hold \xb7 {end - start}.0 ms rank 1 \u2192 rank 0" in text_of(page, "#tip")
        page.click(timeline.x_of(end - 1), y)
        details = text_of(page, "#details")
        for words in (sentence, f"Took {end - start}.0 ms", "Left at 42.0 ms Arrived at 72.0 ms"):
            assert words in details, (words, details)
    page.click_on("#details .entry")
    assert "Received by receive of halo 65.0 ms".lower() in text_of(page, "#details").lower()
    expect(page.problems, [])


@test
def an_arrow_can_be_hovered_and_clicked_and_then_both_its_ends_are_in_view() -> None:
    page = show_still(*exchange())
    timeline = Timeline(page)
    y = (timeline.y_of("held 0", program(0)) + timeline.y_of("held 0", program(1))) / 2
    page.mouse("mouseMoved", timeline.x_of(57) - 2, y - 1)
    expect(
        text_of(page, "#tip"),
        "message rank 1 \u2192 rank 0, 2.00 KiB left at 42.0 ms arrived at 72.0 ms, 30.0 ms later",
    )
    page.wheel(timeline.x_of(140), y, -900)
    timeline = Timeline(page)
    assert timeline.x_of(172) > timeline.box.right and program(7) not in [
        w.text for w in timeline.words
    ]
    x, y = timeline.place(142, "held 0", program(0))
    page.click(x + 2, y)
    details = text_of(page, "#details")
    assert "rank 0 \u2192 rank 7, 2.00 KiB Left at 142.0 ms Arrived at 172.0 ms" in details, details
    timeline = Timeline(page)
    for time, rank, inside in ((142, 0, 2), (172, 7, -3)):
        x, y = timeline.place(time, "held 0", program(rank))
        assert 140 < x < timeline.box.right, x
        assert theme_colour(page, "text") in [
            colour_at(page, x + inside, y + k) for k in (-2, -1, 0)
        ]
    (fold,) = [word for word in timeline.words if "folded away" in word.text]
    page.click(fold.x + 20, fold.y)
    timeline = Timeline(page)
    timeline.y_of("held 0", program(1))
    page.click(*timeline.place(152, "held 0", program(0)))
    expect(text_of(page, "#details h3"), "send of halo")
    Timeline(page).y_of("held 0", program(7))
    expect(page.problems, [])


@test
def the_arrow_of_a_dependency_says_why_and_leads_to_its_other_end() -> None:
    schedule = Schedule()
    x = schedule.buffer("x", 10)
    first = schedule.run("write", "worker 0", 0, 10)
    schedule.run("read", "worker 1", 30, 40, after=[[first, "RAW", x]])
    page = show_still(schedule.save())
    timeline = Timeline(page)
    page.click(*timeline.place(35, "worker 1"))
    middle = timeline.x_of(20), (timeline.y_of("worker 0") + timeline.y_of("worker 1")) / 2 - 1
    page.mouse("mouseMoved", *middle)
    expect(text_of(page, "#tip"), "read waited for write read after write on x")
    page.click(*middle)
    expect((text_of(page, "#details h3"), page.problems), ("write", []))


@test
def the_page_of_one_rank_warns_of_unmatched_messages_and_shows_their_known_ends() -> None:
    assert "unmatched" not in text_of(show_still(*exchange()), "#report")
    page = show_still(exchange()[0])
    assert "2 sends and receives are unmatched" in text_of(page, "#report .warning")
    page.click(*Timeline(page).place(30, "held 0"))
    details = text_of(page, "#details")
    assert "rank 1 \u2192 rank 0, 2.00 KiB Left at a time that is not in these files" in details, (
        details
    )
    assert "Arrived at 72.000 ms" in details, details


def sight_of(page: Browser) -> object:
    """All that a link should bring back. Places are rounded to pixels."""
    timeline = Timeline(page)
    return (
        [(word.text, round(word.x), round(word.y)) for word in timeline.words],
        [timeline.edges(colour) for colour in ("warning", "accent")],
        [text_of(page, selector) for selector in ("#details", "#matches")],
        page.value("document.querySelector('#critical').ariaPressed"),
    )


def address_of(page: Browser, *parts: str) -> str:
    """Waits until the address has these parts, and has then caught up with the page."""
    page.wait_until(f"{list(parts)}.every((part) => location.hash.includes(part)) && !addressTimer")
    return page.value("location.hash")


@test
def the_address_brings_back_the_view_and_the_selection() -> None:
    def check(paths: list[Path], *parts: str) -> None:
        seen = sight_of(page)
        expect(sight_of(show_still(*paths, fragment=address_of(page, *parts))), seen)

    page = show_still(*exchange())
    page.press("/", *"to rank 7", "Enter")
    check(exchange(), "message=", "search=")
    page.press("Escape", "]", "]", "c", "w")
    page.drag(400, 200, 600, SHIFT)
    check(exchange(), "op=", "critical=1", "measure=")
    paths = delays_on_the_last_rank()[0]
    page = show_still(*paths)
    whole = sight_of(page)
    page.click_on(".finding:nth-of-type(2) button")
    check(paths, "finding=2")
    page.click_on("#details .close")
    page.press("0")
    page.value("document.querySelector('#scroller').scrollTop = 0")
    page.click_on(".finding button")
    address_of(page, "finding=1")
    page.value("history.back()")
    page.wait_until("!document.querySelector('#details .close')")
    expect((sight_of(page), page.problems), (whole, []))


@test
def an_address_can_be_typed_and_a_wrong_one_says_what_is_wrong() -> None:
    page = show_still(pipeline(), fragment="#from=60ms&to=80000us&op=0.3")
    timeline = Timeline(page)
    expect([round(timeline.time_at(x)) for x in (140, timeline.box.right)], [60, 80])
    expect(text_of(page, "#details h3"), "k 1/10")
    expect(boxes_of(page, "#notice"), [(0, 0, 0, 0)])
    markup = "<img src=x onerror=alert(1)>"
    page.value(f"location.hash = 'op=0.999&message=1&from=2s&to={markup}&search=%&row=-1'")
    page.wait_until("!document.querySelector('#notice').hidden")
    notice = text_of(page, "#notice")
    for words in (
        '"op=0.999" is not',
        '"message=1" is not',
        f'"to={markup}" is not a time',
        "takes 160 ms",
    ):
        assert words in notice, (words, notice)
    assert "160 ms shown" in [word.text for word in words_on(page)]
    expect((page.value("document.images.length"), page.problems), (0, []))
