"""`fewpoint label` as a process, and its page in a headless browser. The tests and a benchmark share this."""

import io
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
from PIL import Image
from playwright.sync_api import expect, sync_playwright

PROGRAMS = {
    "chromium": next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    ),
    "firefox": next(filter(None, map(shutil.which, ["firefox-esr", "firefox"])), None),
}
PATIENCE, FIRST_PATIENCE = 15_000, 90_000  # milliseconds; a first run compiles
COMMAND = [sys.executable, "-m", "fewpoint", "label", "--no-browser", "--port", "0"]
_CHROMIUM_FLAGS = [
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--enable-unsafe-swiftshader",  # WebGL with no GPU
]


@contextmanager
def labeller(*arguments):
    """Run the command, yield its `address` and `process`, and end it with a kill that leaves no time to save."""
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


@contextmanager
def browser_tab(name, width=900, height=640):
    """A tab of "chromium" or "firefox". A script that fails in it fails the block."""
    with sync_playwright() as playwright:
        if name == "chromium":
            browser = playwright.chromium.launch(executable_path=PROGRAMS[name], args=_CHROMIUM_FLAGS)
        else:
            browser = playwright.firefox.launch(executable_path=PROGRAMS[name], channel="moz-firefox")
        page, errors = browser.new_page(viewport={"width": width, "height": height}), []
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: errors.append(error))
        yield Tab(page)
        browser.close()
        assert not errors


class Tab:
    """Places are in pixels of the 3D view."""

    def __init__(self, page):
        self.page = page

    def open(self, address):
        self.page.goto(address)
        self.settle(FIRST_PATIENCE)

    def settle(self, patience=FIRST_PATIENCE):
        """Wait until all is saved, learned and drawn."""
        self.page.wait_for_selector("body:not(:has([aria-busy=true]:not([hidden])))", timeout=patience)

    def says(self, selector, text):
        expect(self.page.locator(selector)).to_contain_text(text, timeout=PATIENCE)

    def keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def press(self, button):
        self.page.get_by_role("button", name=button, exact=True).click()
        self.settle()

    def add_classes(self, names):
        self.page.get_by_role("textbox", name="Add a class").fill(names)
        self.keys("Enter")

    def move(self, x, y):
        box = self.page.locator("#view").bounding_box()
        self.page.mouse.move(box["x"] + x, box["y"] + y)

    def drag(self, *places):
        """Through these places. With only one, that is a click."""
        self.move(*places[0])
        self.page.mouse.down()
        for place in places[1:]:
            self.move(*place)
        self.page.mouse.up()
        self.settle()

    def click(self, x, y):
        self.drag((x, y))

    def picture(self):
        """(height, width, 3) of the 3D view."""
        shot = self.page.screenshot(clip=self.page.locator("#view").bounding_box())
        return np.asarray(Image.open(io.BytesIO(shot)).convert("RGB")).astype(int)
