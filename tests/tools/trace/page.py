"""The page, in headless Chromium, by mouse and keys.

The cases of page_causes.py and page_controls.py run here too, because a browser is slow to start.
"""

from __future__ import annotations

import functools
import json
from pathlib import Path

import page_causes  # noqa: F401
import page_controls  # noqa: F401
from browser import SHIFT, Browser
from common import ODD_NAMES, WORK, expect, report, run_tests, test
from program import UNPINNED, UPDATE, Program
from schedule import Schedule
from screen import colour_at, show, text_of


@functools.cache
def pipeline() -> Path:
    schedule = Schedule()
    x = schedule.buffer("field", 1000)
    make = schedule.run("make", "worker 0", 0, 20, uses=[[x, "w"]])
    schedule.run("aside", "worker 1", 0, 15)
    up = schedule.copy(x, "staged up", 20, 50, make)
    smooth = schedule.run(
        "smooth",
        "cuda:0 compute 0",
        52,
        80,
        cat="kernel",
        uses=[[x, "rw", [0, 500]]],
        after=[[up, "copy"], [make, "RAW", x, [0, 500]]],
    )
    schedule.run("again", "worker 0", 80, 100, after=[[smooth, "WAW", x]], uses=[[x, "w"]])
    return schedule.save()


def place_of(page: Browser, name: str, below: int = 0) -> list[float]:
    """The position on the screen of the bar's middle, or with `below` of the mark under it."""
    return page.value(
        f"""(() => {{
          const op = indices(0, ops.count).find((each) => nameOf(each) === {json.dumps(name)});
          const lane = laneOf(op);
          return [xOf(ops.start[op] + ops.length[op] / 2),
            timeline.canvas.getBoundingClientRect().top +
                  ({below} ? topOf(lane) + lane.height - 2 : middleOf(lane))];
        }})()"""
    )


@test
def a_click_shows_what_a_task_waited_for_and_why() -> None:
    page = show(pipeline())
    page.mouse("mouseMoved", *place_of(page, "smooth"))
    assert text_of(page, "#tip").startswith("smooth kernel \xb7 28.0 ms")
    page.click(*place_of(page, "smooth"))
    details = text_of(page, "#details")
    for words in (
        "smooth kernel on the critical path",
        "It started 2.00 ms after copy \u2192 cuda:0 had finished.",
        "Updates field[0:500]",
        "finished last a copy of field",
        "make 20.0 ms read after write on field[0:500]",
        "again 20.0 ms write after write on field",
    ):
        assert words in details, (words, details)
    page.click_on("#details .entry")
    assert "Direction cpu \u2192 cuda:0 For someone" in text_of(page, "#details")
    expect(page.problems, [])


@test
def the_critical_path_is_marked_and_can_be_walked() -> None:
    page = show(pipeline())
    marked = {
        name: colour_at(page, *place_of(page, name, below=1)) == page.value("colours.critical")
        for name in ("make", "aside", "smooth", "again")
    }
    expect(marked, {"make": True, "aside": False, "smooth": True, "again": True})
    before = [colour_at(page, *place_of(page, name)) for name in ("make", "aside")]
    page.click_on("#critical")
    expect(
        [
            colour_at(page, *place_of(page, name)) == was
            for name, was in zip(("make", "aside"), before)
        ],
        [True, False],
    )
    page.press("]", "]", "]", "]", "[")
    expect((text_of(page, "#details h3"), page.problems), ("smooth", []))


@test
def it_zooms_about_the_pointer_pans_and_measures() -> None:
    page = show(pipeline())
    whole = page.value("[view.from, view.to]")
    x, y = map(round, place_of(page, "copy"))
    under = page.value(f"timeAt({x})")
    page.wheel(x, y, -600)
    assert page.value("view.to - view.from") < (whole[1] - whole[0]) / 3
    assert abs(page.value(f"xOf({under})") - x) < 1
    page.drag(x, y, x + 100)
    assert abs(page.value(f"xOf({under})") - x - 100) < 1
    page.drag(x, y, x + 100, SHIFT)
    page.press("f")
    assert abs(page.value("view.to") - under) < 1000
    page.click_on("#fit")
    expect(
        [round(time) for time in page.value("[view.from, view.to]")],
        [round(time) for time in whole],
    )
    page.drag(page.value("overviewX(50e6)"), 70, page.value("overviewX(75e6)"))
    expect([round(time / 1e6) for time in page.value("[view.from, view.to]")], [50, 75])
    expect(page.problems, [])


@test
def search_finds_tasks_by_name_and_by_buffer() -> None:
    page = show(pipeline())
    page.press("/", *"SMOO")
    expect(text_of(page, "#matches"), "1 match")
    page.press("Escape", "/", *"field", "Enter", "Enter")
    expect((text_of(page, "#matches"), text_of(page, "#details h3")), ("2 of 3", "smooth"))
    page.press(*"zz", "Enter")
    expect((text_of(page, "#matches"), page.problems), ("0 matches", []))


@test
def the_report_is_beside_it_and_leads_into_it() -> None:
    page = show(pipeline())
    text = text_of(page, "#report")
    findings = report(pipeline())["findings"]
    assert findings and "Makespan 100 ms" in text and "Critical path 98.0 ms" in text, text
    for finding in findings:
        assert finding["title"] in text and finding["advice"] in text
    page.click_on(".finding button")
    expect((page.value("ops.id[view.selected]"), page.problems), (findings[0]["id"], []))


@test
def it_follows_the_system_into_the_dark_and_can_be_switched() -> None:
    def is_dark(page: Browser) -> list[bool]:
        red = page.value("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
        return [int(red) < 64, colour_at(page, 4, 300) < "#4"]

    expect(is_dark(show(pipeline())), [False, False])
    page = show(pipeline(), dark=True)
    expect(is_dark(page), [True, True])
    page.click_on("#theme")
    expect(is_dark(page), [False, False])


@test
def names_stay_text() -> None:
    program = Program("sim:0")
    for name in ODD_NAMES:
        program.say("begin", name)
        program.task(name, (UPDATE, program.buffer(name, 8, 8, UNPINNED)), ms=5)
        program.wait()
        program.say("end")
    program.path = WORK / "<b>&amp;.json"
    page = show(program.run())
    expect(text_of(page, "#subtitle"), str(program.path))
    for name in ODD_NAMES.values():
        visible = page.value(f"visible({json.dumps(name)})")
        assert visible == name or "\n" in name
        page.value(
            f"searchFor({json.dumps(visible)}); "
            "search.matches.filter(({table}) => table === 'operations')"
            ".forEach(({index}) => computes(index) && select(index))"
        )
        expect(text_of(page, "#details h3"), visible)
        assert visible in text_of(page, "#report")
    expect(
        (page.value("[document.scripts.length, document.images.length]"), page.problems),
        ([1, 0], []),
    )


@test
def ranks_messages_and_incomplete_or_empty_runs_are_shown() -> None:
    ranks = [Schedule(), Schedule()]
    for rank, name in enumerate(("send", "receive")):
        ranks[rank].event("rank", "rank", "main thread", 0, None, rank=rank)
        hold = ranks[rank].run(name, "held 0", 0, 10 + 10 * rank, cat="hold")
        ranks[rank].event(
            "message",
            name,
            "main thread",
            5 + 15 * rank,
            None,
            peer=1 - rank,
            sequence=0,
            bytes=2048,
            op=hold,
        )
    paths = [schedule.save() for schedule in ranks]
    paths[1].write_bytes(paths[1].read_bytes()[:-10])
    page = show(*paths)
    assert f"{paths[1]} is incomplete" in text_of(page, "#report")
    middle = page.value(
        "[xOf(12.5e6), timeline.canvas.getBoundingClientRect().top + "
        "(middleOf(laneOf(0)) + middleOf(laneOf(1))) / 2]"
    )
    assert len(
        {colour_at(page, middle[0], middle[1] + down) for down in (-1, 0, 1)}
        - {colour_at(page, 900, middle[1])}
    ), "no arrow"
    page.click(*place_of(page, "receive"))
    assert "a message of 2.00 KiB" in text_of(page, "#details")
    page = show(Program().run())
    page.press("]", "w", "f", "/", "x", "Enter")
    expect(page.problems, [])


@test
def a_frame_of_200000_tasks_draws_no_more_than_its_pixels() -> None:
    program = Program()
    buffers = [program.buffer("x") for _ in range(4)]
    for step in range(200):
        program.task(f"step {step % 5}", (UPDATE, buffers[step % 4]), times=1000)
    page = show(program.run())
    page.press("/", *"p 3", "Enter")
    expect(text_of(page, "#matches"), "1 of 40,000")
    most, milliseconds = page.value(
        """(() => {
          let calls = 0, most = 0;
          for (const name of ['fillRect', 'fill']) {
            const real = timeline.pen[name].bind(timeline.pen);
            timeline.pen[name] = (...values) => (calls++, real(...values));
          }
          const began = performance.now();
          show(WHOLE.from, WHOLE.to);
          for (let frame = 0; frame < 40; frame++, calls = 0) {
            drawTimeline();
            drawOverview();
            timeline.pen.getImageData(0, 0, 1, 1);
            most = Math.max(most, calls / (lanes.length * plotWidth()));
            zoom(0.75);
          }
          return [most, (performance.now() - began) / 40];
        })()"""
    )
    print(f"# a frame takes {milliseconds:.1f} ms")
    assert 0 < most < 3, most
    expect(page.problems, [])


run_tests()
