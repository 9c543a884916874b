"""The page's layout, search, keyboard and words."""

from __future__ import annotations

import functools
import re
from pathlib import Path

from browser import ALT, CONTROL, SHIFT, Browser
from common import expect, test, tool
from schedule import Schedule
from screen import Timeline, boxes_of, show_still, text_of, window_of, words_on

LONG_NAME = "a_kernel_with_a_very_long_name_" * 20


@functools.cache
def crowd() -> Path:
    """One task reads twelve buffers, and waits for forty tasks with long names."""
    schedule = Schedule()
    x = schedule.buffer(LONG_NAME, 1000)
    before = [schedule.run(f"{LONG_NAME}{k}", "worker 0", k, k + 0.125) for k in range(40)]
    uses = [[x, "r"]] + [[schedule.buffer(f"b{k}", 1), "r"] for k in range(11)]
    after = [[each, "RAW", x] for each in before]
    gather = schedule.run(LONG_NAME, "worker 1", 40, 60, uses=uses, after=after)
    schedule.run("last", "worker 1", 60, 70, gather)
    return schedule.save()


@functools.cache
def medley() -> Path:
    """A little of everything that the timeline can show."""
    schedule = Schedule()
    x = schedule.buffer("picture", 1000)
    schedule.event("rank", "rank", "main thread", 0, None, rank=0)
    schedule.event("compile", "brighten", "main thread", 0, 4, **{"from": "compiler"})
    last = schedule.run("picture", "sim:0 compute 0", 4, 10, cat="poison", at=4)
    schedule.event("split", "brighten", "planner", 5, None, device="sim:0", why="to overlap")
    for k in range(32):
        cut = {"cat": "kernel", "chunk": k, "chunks": 32, "at": 5}
        last = schedule.run("brighten", "sim:0 chunks", 10 + 2 * k, 11.5 + 2 * k, last, **cut)
    last = schedule.run("two  blanks ", "worker 0", 74, 80, last, at=5)
    schedule.event("wait", "weft_wait", "main thread", 6, 80, op=last)
    join = schedule.run("join", "main thread", 80, None, last, cat="join", at=80)
    for name, row, start in (("send", "held 0", 81), ("receive", "held 1", 85)):
        hold = schedule.run(name, row, start, start + 8, join, cat="hold", at=81, uses=[[x, "r"]])
        facts = {"peer": 0, "sequence": 0, "bytes": 4000, "op": hold}
        schedule.event("message", name, "main thread", start + 1, None, **facts)
    schedule.run("tiny", "worker 1", 50, 50.25, at=5)
    for phase, time in (("B", 5), ("E", 93)):
        where = {"pid": 1, "tid": schedule.row("main thread"), "ts": 1000 * time}
        schedule.events.append({**where, "ph": phase, "cat": "range", "name": "timed run"})
    return schedule.save()


@test
def the_panel_keeps_its_shape_at_any_width_beside_long_lists_and_names() -> None:
    for width in (1500, 920, 700, 380):
        page = show_still(crowd(), width=width, dark=width == 700)
        page.click(*Timeline(page).place(55, "worker 1"))
        (panel,) = boxes_of(page, "#details")
        expect(text_of(page, "#details h2"), "WAITED FOR")
        for part in (boxes_of(page, "#details h2")[0], boxes_of(page, "#details .entry .line")[0]):
            assert panel.holds(part) and window_of(page).holds(part), (width, part, panel)
        facts = boxes_of(page, "#details dd")
        assert all(b.top - a.bottom < 4 for a, b in zip(facts, facts[1:])), (width, facts)
        lines = page.value(
            """[...document.querySelectorAll('#details, #report')].flatMap((part) => {
              const walker = document.createTreeWalker(part, NodeFilter.SHOW_TEXT), counts = [];
              for (let node; (node = walker.nextNode());) {
                for (const found of node.data.matchAll(/[\\d.]+ [\xb5m]s/g)) {
                  const range = new Range();
                  range.setStart(node, found.index);
                  range.setEnd(node, found.index + found[0].length);
                  counts.push(range.getClientRects().length);
                }
              }
              return counts;
            })"""
        )
        assert len(lines) > 40 and set(lines) == {1}, (width, lines)
        entries = zip(boxes_of(page, "#details .entry"), boxes_of(page, "#details .line .soft"))
        assert all(entry.holds(time) for entry, time in entries), width
        overflows = "[...document.querySelectorAll('html, #details, #report')]"
        assert page.value(f"{overflows}.every((each) => each.scrollWidth <= each.clientWidth)"), (
            width
        )


def find(page: Browser, text: str) -> None:
    page.press("/")
    page.call("Input.insertText", text=text)
    page.press("Enter")


@test
def search_finds_whatever_the_timeline_shows() -> None:
    page = show_still(medley())
    for text, count, heading in (
        ("brighten 3/32", 1, "brighten 3/32"),
        ("timed run", 1, "timed run"),
        ("weft_wait", 1, "weft_wait"),
        ("message", 1, "message from rank 0 to rank 0"),
        (" Tiny ", 1, "tiny"),
        ("two blanks", 1, "two blanks"),
        ("compile brighten", 1, "compile brighten"),
        ("split of", 1, "split of brighten"),
        ("poison", 1, "poison picture"),
        ("hold", 2, "send of picture"),
        ("worker 1", 1, "tiny"),
    ):
        find(page, text)
        expect(
            (text_of(page, "#matches"), text_of(page, "#details h3")), (f"1 of {count}", heading)
        )
        page.press("Escape")
    expect(page.problems, [])


@test
def enter_goes_on_from_what_was_clicked() -> None:
    page = show_still(medley())
    page.press("/", *"/32")
    timeline = Timeline(page)
    page.click(*timeline.place(28.7, "chunks"))
    expect(text_of(page, "#matches"), "10 of 32")
    page.press("Enter")
    expect(text_of(page, "#details h3"), "brighten 11/32")
    page.click(*timeline.place(50.1, "worker 1"))
    page.press("Enter")
    expect(text_of(page, "#details h3"), "brighten 22/32")
    page.press("Enter", "Enter", modifiers=SHIFT)
    expect((text_of(page, "#details h3"), page.problems), ("brighten 20/32", []))


@test
def escape_ends_the_search_and_keeps_the_selection() -> None:
    page = show_still(medley())
    find(page, "tiny")
    page.press("Escape", "Escape")
    expect((text_of(page, "#matches"), text_of(page, "#details h3")), ("", "tiny"))
    page.click_on("#details .close")
    assert text_of(page, "#details h3").startswith("Click a bar")


@test
def arrows_scroll_the_report_or_move_the_timeline_as_the_focus_says() -> None:
    for width, scrolled in (
        (1500, "document.querySelector('#report').scrollTop"),
        (700, "scrollY"),
    ):
        page = show_still(medley(), width=width)
        page.click(*Timeline(page).place(20, "worker 0"))
        whole = Timeline(page).pixel
        page.press("ArrowUp")
        zoomed = Timeline(page).pixel
        assert zoomed < 0.8 * whole and page.value(scrolled) == 0
        page.click_on("#report .card")
        before = page.value(scrolled)
        page.press("ArrowDown")
        page.wait_until(f"{scrolled} > {before}")
        expect(Timeline(page).pixel, zoomed)


@test
def keys_with_modifiers_are_left_to_the_browser() -> None:
    page = show_still(medley())
    page.press("w")
    before = Timeline(page).ruler
    # A listener after the page's sees what the page took, and keeps the browser from leaving.
    page.value(
        """window.taken = [];
        addEventListener('keydown', (event) => {
          taken.push(event.defaultPrevented);
          event.preventDefault();
        })"""
    )
    for modifiers in (ALT, CONTROL):
        page.press("ArrowLeft", "d", "f", "0", modifiers=modifiers)
    expect((page.value("taken"), Timeline(page).ruler), ([False] * 8, before))
    page.press("]", modifiers=ALT)
    expect(text_of(page, "#details h3"), "poison picture")


@test
def tab_reaches_every_row_of_the_report_that_a_click_does() -> None:
    page = show_still(medley())
    page.click_on("#report .card")
    rows = "[...document.querySelectorAll('#report tr')]"
    live = page.value(
        f"{rows}.flatMap((row, k) => getComputedStyle(row).cursor === 'pointer' ? k : [])"
    )
    reached, headings = [], []
    for _ in range(40):
        page.press("Tab")
        row = page.value(f"{rows}.indexOf(document.activeElement.closest('tr'))")
        if row >= 0:
            reached.append(row)
            # The first Enter on a kernel's row searches for it, and the second goes to a match.
            page.press("Enter", "Enter")
            headings.append((text_of(page, ":focus"), text_of(page, "#details h3")))
        if row == live[-1]:
            break
    assert reached == live and len(live) >= 6, (reached, live)
    assert all(name in heading for name, heading in headings), headings


@test
def microseconds_are_written_one_way() -> None:
    schedule = Schedule()
    for k in range(200):
        schedule.run("grain", "worker 0", k / 100, k / 100 + 0.0015, at=k / 100)
    path = schedule.save()
    page = show_still(path)
    page.click_on(".finding button")
    drawn = " ".join(word.text for word in words_on(page))
    outputs = [tool(command, path) for command in ("report", "dot")] + [tool("diff", path, path)]
    for text in (text_of(page, ".finding"), text_of(page, "body"), drawn, *outputs):
        assert "\xb5s" in text and not re.search(r"\d us\b", text), text
    rows = [line for line in outputs[0].splitlines() if line.startswith("  worker 0")]
    heading = next(line for line in outputs[0].splitlines() if line.startswith("Rows"))
    expect(rows[0].index("\xb5s") + 2, heading.index("busy") + 4)
    expect(tool("report", "--from", "500\xb5s", path), tool("report", "--from", "500us", path))


@test
def hold_poison_and_join_are_explained_where_they_appear() -> None:
    page = show_still(medley())
    timeline = Timeline(page)
    for place, words in (
        (timeline.place(7, "compute 0"), "To poison is to fill"),
        (timeline.place(92, "held 1"), "A hold is the time"),
    ):
        page.mouse("mouseMoved", *place)
        assert words in text_of(page, "#tip")
        page.click(*place)
        assert words in text_of(page, "#details")
    page.mouse("mouseMoved", 40, timeline.y_of("held 0"))
    assert text_of(page, "#tip").startswith("held 0 A hold is the time")
    assert "join A join does no work" in text_of(page, "#report")
    assert "To poison is to fill" in tool("report", medley())
