"""Headless Chromium, driven through its DevTools pipe."""

from __future__ import annotations

import base64
import fcntl
import json
import os
import select
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

PATIENCE_SECONDS = 120
ALT, CONTROL, SHIFT = 1, 2, 8

# The browser does what these keys do by default, such as scrolling, only if it gets their codes.
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, "ArrowLeft": 37, "ArrowUp": 38, "ArrowDown": 40}


def find_chromium() -> str | None:
    names = [os.environ.get("WEFT_TEST_CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    return next(filter(None, map(shutil.which, names)), None)


class Browser:
    """One tab. `problems` collects its scripts' errors, dialogs, and requests for anything else."""

    def __init__(self, program: str) -> None:
        self.profile = tempfile.mkdtemp()
        its_input, self.commands = os.pipe()
        self.answers, its_output = os.pipe()

        def connect() -> None:
            spares = [fcntl.fcntl(end, fcntl.F_DUPFD, 10) for end in (its_input, its_output)]
            os.dup2(spares[0], 3)
            os.dup2(spares[1], 4)

        flags = """--headless --disable-gpu --disable-quic --no-first-run --remote-debugging-pipe
            --disable-background-networking --disable-component-update --disable-sync
            --disable-extensions""".split()
        # These make each page cost a new process or a new frame.
        flags.append(
            "--disable-features=BackForwardCache,RenderDocument,SpareRendererForSitePerProcess"
        )
        if os.geteuid() == 0:
            flags.append("--no-sandbox")
        self.process = subprocess.Popen(
            [program, *flags, f"--user-data-dir={self.profile}", "about:blank"],
            preexec_fn=connect,
            close_fds=False,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        os.close(its_input)
        os.close(its_output)
        self.unread = b""
        self.sent = 0
        self.url = ""
        self.is_loaded = False
        self.problems: list[str] = []
        self.attachment: dict[str, str] = {}
        tab = self.call("Target.createTarget", url="about:blank")
        self.attachment = self.call("Target.attachToTarget", flatten=True, **tab)
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.call(f"{domain}.enable")

    def close(self) -> None:
        os.close(self.commands)  # which tells it to exit
        try:
            self.process.wait(PATIENCE_SECONDS)
        finally:
            self.process.kill()
            shutil.rmtree(self.profile, ignore_errors=True)

    def receive(self) -> dict[str, Any]:
        while b"\0" not in self.unread:
            ready = select.select([self.answers], [], [], PATIENCE_SECONDS)[0]
            more = os.read(self.answers, 1 << 20) if ready else b""
            if not more:
                raise RuntimeError(f"Chromium does not answer; so far: {self.problems}")
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        event, details = message.get("method"), message.get("params")
        self.is_loaded |= event == "Page.loadEventFired"
        if event in ("Runtime.exceptionThrown", "Page.javascriptDialogOpening") or (
            event == "Log.entryAdded" and details["entry"]["level"] == "error"
        ):
            self.problems.append(json.dumps(details)[:1500])
        if event == "Network.requestWillBeSent" and details["request"]["url"] != self.url:
            self.problems.append("a request for " + details["request"]["url"])
        return message

    def call(self, method: str, **params: Any) -> dict[str, Any]:
        self.sent += 1
        command = {"id": self.sent, "method": method, "params": params, **self.attachment}
        os.write(self.commands, json.dumps(command).encode() + b"\0")
        while (message := self.receive()).get("id") != self.sent:
            pass
        if "error" in message:
            raise RuntimeError(f"{method}: {message['error']}")
        return message["result"]

    def open(
        self,
        page: Path,
        dark: bool = False,
        width: int = 1500,
        height: int = 860,
        fragment: str = "",
        animates: bool = True,
    ) -> None:
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        motion = {"name": "prefers-reduced-motion", "value": "" if animates else "reduce"}
        self.call("Emulation.setEmulatedMedia", features=[scheme, motion])
        # An address that differs only in its fragment would not load the page anew.
        if fragment and self.url == page.resolve().as_uri():
            self.load("about:blank")
        self.load(page.resolve().as_uri(), fragment)
        self.settle()

    def load(self, url: str, fragment: str = "") -> None:
        self.url = url
        self.is_loaded = False
        self.call("Page.navigate", url=url + fragment)
        while not self.is_loaded:
            self.receive()

    def value(self, script: str) -> Any:
        answer = self.call(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        if "exceptionDetails" in answer:
            raise RuntimeError(f"{script}: {answer['result'].get('description')}")
        return answer["result"].get("value")

    def wait_until(self, condition: str) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self.value(
            f"new Promise(requestAnimationFrame).then(() => Boolean({condition}))"
        ):
            assert time.monotonic() < deadline, f"it never came true that {condition}"

    def settle(self) -> None:
        """Waits until the view has stood still for some frames."""
        self.value(
            """(async () => {
              for (let still = 0, seen = ''; still < 4;) {
                await new Promise(requestAnimationFrame);
                still = seen === `${view.from} ${view.to}` ? still + 1 : 0;
                seen = `${view.from} ${view.to}`;
              }
            })()"""
        )

    def mouse(self, kind: str, x: float, y: float, **more: Any) -> None:
        self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, **more)

    def drag(self, x: float, y: float, to_x: float, modifiers: int = 0) -> None:
        held = {"button": "left", "clickCount": 1, "modifiers": modifiers}
        self.mouse("mousePressed", x, y, buttons=1, **held)
        if to_x != x:
            self.mouse("mouseMoved", to_x, y, buttons=1, **held)
        self.mouse("mouseReleased", to_x, y, **held)
        self.settle()

    def click(self, x: float, y: float) -> None:
        self.drag(x, y, x)

    def click_on(self, selector: str) -> None:
        self.click(
            *self.value(
                f"""(() => {{
                  const found = document.querySelector({json.dumps(selector)});
                  found.scrollIntoView({{block: 'nearest'}});
                  const box = found.getBoundingClientRect();
                  return [box.x + box.width / 2, box.y + box.height / 2];
                }})()"""
            )
        )

    def wheel(self, x: float, y: float, amount: float) -> None:
        self.mouse("mouseWheel", x, y, deltaX=0, deltaY=amount)
        self.settle()

    def press(self, *keys: str, modifiers: int = 0) -> None:
        for key in keys:
            text = "\r" if key == "Enter" else key if len(key) == 1 and not modifiers & ALT else ""
            which = {
                "key": key,
                "modifiers": modifiers,
                "windowsVirtualKeyCode": KEY_CODES.get(key, 0),
            }
            self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **which)
            self.call("Input.dispatchKeyEvent", type="keyUp", **which)
        self.settle()

    def screenshot(self, path: Path) -> None:
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
