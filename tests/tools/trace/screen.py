"""Opens pages in one shared browser, and reads what is on the screen.

A canvas has no elements to ask, so these functions read its pixels and the words drawn on it, as a
user does. They take no position or time from the page's scripts.
"""

from __future__ import annotations

import atexit
import functools
import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from browser import Browser, find_chromium
from common import Skip, expect, tool

MILLISECONDS = {"ns": 1e-6, "\xb5s": 1e-3, "ms": 1, "s": 1e3}


@functools.cache
def browser() -> Browser:
    program = find_chromium()
    if not program:
        raise Skip("there is no chromium")
    started = Browser(program)
    atexit.register(started.close)
    return started


def show(*paths: Path, **window: Any) -> Browser:
    page = paths[0].with_suffix(".html")
    tool("html", *paths, "-o", page)
    browser().problems.clear()
    browser().open(page, **window)
    expect(browser().problems, [])
    return browser()


def show_still(*paths: Path, **window: Any) -> Browser:
    """Without animations, a test draws far fewer frames."""
    return show(*paths, animates=False, **window)


def text_of(page: Browser, selector: str) -> str:
    return " ".join(page.value(f"document.querySelector({json.dumps(selector)}).innerText").split())


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def holds(self, other: Box) -> bool:
        across = self.left <= other.left and other.right <= self.right + 1
        return across and self.top <= other.top and other.bottom <= self.bottom + 1


def boxes_of(page: Browser, selector: str) -> list[Box]:
    found = page.value(
        f"""[...document.querySelectorAll({json.dumps(selector)})]
            .map((each) => each.getBoundingClientRect())
            .map((box) => [box.left, box.top, box.right, box.bottom])"""
    )
    return [Box(*each) for each in found]


def window_of(page: Browser) -> Box:
    return Box(0, 0, *page.value("[innerWidth, innerHeight]"))


def pixels_at(page: Browser, x: float, y: float, count: int, canvas: str = "timeline") -> list[str]:
    """The colours from a point of the window to the right."""
    data = page.value(
        f"""(() => {{
          const canvas = document.getElementById('{canvas}'), box = canvas.getBoundingClientRect();
          const pen = canvas.getContext('2d');
          return [...pen.getImageData({x} - box.left, {y} - box.top, {count}, 1).data];
        }})()"""
    )
    return ["#" + bytes(data[k : k + 3]).hex() for k in range(0, len(data), 4)]


def colour_at(page: Browser, x: float, y: float, canvas: str = "timeline") -> str:
    return pixels_at(page, x, y, 1, canvas)[0]


def theme_colour(page: Browser, name: str) -> str:
    style = f"getComputedStyle(document.documentElement).getPropertyValue('--{name}')"
    return page.value(style).split()[0]


class Word(NamedTuple):
    text: str
    x: float
    y: float


def words_on(page: Browser, canvas: str = "timeline") -> list[Word]:
    """The texts that a new frame draws, with their places in the window."""
    drawn = page.value(
        f"""(async () => {{
          const canvas = document.getElementById('{canvas}'), box = canvas.getBoundingClientRect();
          const pen = canvas.getContext('2d');
          let words = [];
          pen.clearRect = (...values) => {{
            words = [];
            CanvasRenderingContext2D.prototype.clearRect.apply(pen, values);
          }};
          pen.fillText = (text, x, y, ...rest) => {{
            words.push([text, box.left + x, box.top + y]);
            CanvasRenderingContext2D.prototype.fillText.call(pen, text, x, y, ...rest);
          }};
          redraw();
          await new Promise(requestAnimationFrame);
          delete pen.clearRect;
          delete pen.fillText;
          return words;
        }})()"""
    )
    return [Word(*each) for each in drawn]


class Timeline:
    """The timeline as it is now. Times are milliseconds, and are read off its ruler."""

    LABEL_AFTER_TICK = 5
    RULER_HEIGHT = 26

    def __init__(self, page: Browser) -> None:
        self.page = page
        self.box = boxes_of(page, "#timeline")[0]
        self.words = words_on(page)
        self.ruler = [word for word in self.words if word.y < self.box.top + self.RULER_HEIGHT]
        ticks = []
        for word in self.ruler:
            if word.text.endswith("shown"):
                break
            if found := re.fullmatch(r"(-?[\d.]+)(?: (\S+))?", word.text):
                time = float(found[1]) * MILLISECONDS[found[2] or "s"]
                ticks.append((word.x - self.LABEL_AFTER_TICK, time))
        (self.first_x, self.first_time), (last_x, last_time) = ticks[0], ticks[-1]
        self.pixel = (last_time - self.first_time) / (last_x - self.first_x)

    def time_at(self, x: float) -> float:
        return self.first_time + (x - self.first_x) * self.pixel

    def x_of(self, time: float) -> float:
        return self.first_x + (time - self.first_time) / self.pixel

    def y_of(self, row: str, group: str = "") -> float:
        """The height of a row's label, which must be in sight. It may be given its heading."""
        labels = [word for word in self.words if word.x < 30 and word not in self.ruler]
        texts = [word.text for word in labels]
        assert not group or group in texts, (group, texts)
        start = texts.index(group) if group else 0
        assert row in texts[start:], (row, texts)
        y = labels[texts.index(row, start)].y
        assert self.box.top + self.RULER_HEIGHT < y < self.box.bottom, (row, y, self.box)
        return y

    def place(self, time: float, row: str, group: str = "") -> tuple[float, float]:
        return self.x_of(time), self.y_of(row, group)

    def edges(self, colour: str) -> list[float]:
        """The positions of the vertical lines of one of the theme's colours."""
        line = pixels_at(
            self.page, self.box.left, self.box.top + 1, int(self.box.right - self.box.left)
        )
        wanted = theme_colour(self.page, colour)
        return [self.box.left + x for x, seen in enumerate(line) if seen == wanted]
