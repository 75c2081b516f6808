"""`fewpoint label` as a process, and its page in a headless browser. The tests and a benchmark share this."""

import base64
import io
import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright
from websockets.sync.client import connect

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
FIREFOX = next(filter(None, map(shutil.which, ["firefox-esr", "firefox"])), None)
PATIENCE = 120  # seconds; a first run compiles
COMMAND = [sys.executable, "-m", "fewpoint", "label", "--no-browser", "--port", "0"]
_CHROMIUM_FLAGS = [
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--enable-unsafe-swiftshader",  # WebGL with no GPU
]
_FIREFOX_SETTINGS = {
    "webgl.force-enabled": True,  # with no GPU
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
}
_SETTLED = "!document.querySelector('[aria-busy=true]:not([hidden]), [data-state=busy]')"


@contextmanager
def labeller(*arguments):
    """Run the command, yield its `address` and `process`, and end it with a kill, so that it cannot save."""
    with subprocess.Popen([*COMMAND, *map(str, arguments)], stderr=subprocess.PIPE, text=True) as process:
        try:
            said = ""
            while not (found := re.search(r"Open (http://\S+)", said)):
                line = process.stderr.readline()
                assert line, f"The labeller stopped:\n{said}"
                said += line
            yield SimpleNamespace(address=found[1], process=process)
        finally:
            process.kill()
            print(process.stderr.read(), end="", file=sys.stderr)


class Tab:
    """What a person does on the page. Places are in pixels of the 3D view. A subclass drives the browser."""

    def open(self, address):
        self.go_to(address)
        self.settle()

    def wait_until(self, condition, patience=PATIENCE):
        deadline = time.monotonic() + patience
        while not self.evaluate(f"Boolean({condition})"):
            assert time.monotonic() < deadline, f"Never {condition}. The page says: {self.text('body')}"
            time.sleep(0.03)

    def settle(self, patience=PATIENCE):
        """Wait until all is saved, learned and drawn."""
        self.wait_until(_SETTLED, patience)

    def text(self, selector):
        return self.evaluate(f"{_element(selector)}.innerText")

    def says(self, selector, text):
        self.wait_until(f"{_element(selector)}.innerText.includes({json.dumps(text)})")

    def keys(self, *keys):
        for key in keys:
            self.strike(key)
            self.settle()

    def press(self, selector):
        left, top, width, height = self._box(selector)
        self.point_at(left + width // 2, top + height // 2)
        self._hold(lambda: None)

    def add_classes(self, names):
        self.press("#new-class")
        for letter in names:
            self.strike(letter)
        self.keys("Enter")

    def move(self, x, y):
        left, top, _, _ = self._box("#view")
        self.point_at(left + round(x), top + round(y))

    def drag(self, start, *places):
        self.move(*start)
        self._hold(lambda: [self.move(*place) for place in places])

    def click(self, x, y):
        self.drag((x, y))

    def hover(self, x, y):
        """The (3,) position that the page gives for the point at a place."""
        self.point_at(0, 0)
        self.wait_until("!document.querySelector('#cursor').textContent")
        self.move(x, y)
        self.says("#cursor", "z")
        return np.array(re.findall(r"\b[xyz] (-?[\d.]+)", self.text("#cursor"))[:3], float)

    def picture(self, selector="#view"):
        """(height, width, 3), with the pointer out of the way."""
        self.point_at(0, 0)
        left, top, width, height = self._box(selector)
        whole = np.asarray(Image.open(io.BytesIO(self.screenshot())).convert("RGB"))
        return whole[top : top + height, left : left + width].astype(int)

    def _hold(self, meanwhile):
        self.button(down=True)
        meanwhile()
        self.button(down=False)
        self.settle()

    def _box(self, selector):
        box = f"{_element(selector)}.getBoundingClientRect()"
        return self.evaluate(f"['x', 'y', 'width', 'height'].map((side) => Math.round({box}[side]))")


def _element(selector):
    return f"document.querySelector({json.dumps(selector)})"


class ChromiumTab(Tab):
    """`page` is Playwright's."""

    def __init__(self, page):
        self.page, self.go_to, self.evaluate = page, page.goto, page.evaluate
        self.strike, self.point_at, self.screenshot = page.keyboard.press, page.mouse.move, page.screenshot

    def button(self, *, down):
        self.page.mouse.down() if down else self.page.mouse.up()


@contextmanager
def chromium(width=900, height=720):
    """A `ChromiumTab`. A script that fails in it fails the block."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_CHROMIUM_FLAGS)
        page, errors = browser.new_page(viewport={"width": width, "height": height}), []
        page.set_default_timeout(1000 * PATIENCE)
        page.on("pageerror", lambda error: errors.append(error))
        yield ChromiumTab(page)
        browser.close()
        assert not errors


class FirefoxTab(Tab):
    """Driven by WebDriver BiDi, since Playwright needs a Firefox of its own."""

    def __init__(self, link, width, height):
        self._link, self._serials = link, itertools.count()
        self._ask("session.new", capabilities={})
        self._context = self._ask("browsingContext.create", type="tab")["context"]
        self._tell("browsingContext.setViewport", viewport={"width": width, "height": height})

    def go_to(self, address):
        self._tell("browsingContext.navigate", url=address, wait="complete")

    def evaluate(self, expression):
        details = {"target": {"context": self._context}, "awaitPromise": False}
        answer = self._ask("script.evaluate", expression=f"JSON.stringify({expression})", **details)
        assert answer["type"] == "success", answer
        return json.loads(answer["result"]["value"])

    def strike(self, key):
        value = {"Enter": "\ue007", "Escape": "\ue00c"}.get(key, key)
        self._perform("key", {"type": "keyDown", "value": value}, {"type": "keyUp", "value": value})

    def point_at(self, x, y):
        self._perform("pointer", {"type": "pointerMove", "x": x, "y": y})

    def button(self, *, down):
        self._perform("pointer", {"type": "pointerDown" if down else "pointerUp", "button": 0})

    def screenshot(self):
        return base64.b64decode(self._tell("browsingContext.captureScreenshot")["data"])

    def _perform(self, device, *actions):
        self._tell("input.performActions", actions=[{"type": device, "id": device, "actions": actions}])

    def _tell(self, method, **details):
        return self._ask(method, context=self._context, **details)

    def _ask(self, method, **details):
        self._link.send(json.dumps({"id": next(self._serials), "method": method, "params": details}))
        answer = json.loads(self._link.recv(PATIENCE))
        assert answer["type"] == "success", answer
        return answer["result"]


@contextmanager
def firefox(width=900, height=720):
    """A `FirefoxTab`."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        lines = (f"user_pref({json.dumps(list(pair))[1:-1]});\n" for pair in _FIREFOX_SETTINGS.items())
        Path(profile, "user.js").write_text("".join(lines))
        command = [FIREFOX, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
        environment = os.environ | {
            "EGL_PLATFORM": "surfaceless",
            "MOZ_WEBGL_FORCE_EGL": "1",
        }  # with no screen
        with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
            try:
                address = next(line.split()[-1] for line in process.stderr if "BiDi listening" in line)
                with connect(f"{address}/session", max_size=None, proxy=None) as link:
                    yield FirefoxTab(link, width, height)
            finally:
                process.terminate()
