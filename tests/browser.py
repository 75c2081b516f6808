"""`fewpoint label` as a process, and its page in headless Chromium. The tests and a benchmark share this."""

import io
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
from PIL import Image
from playwright.sync_api import expect, sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
PATIENCE = 120_000  # milliseconds; a first run compiles
_FLAGS = [
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--enable-unsafe-swiftshader",  # WebGL with no GPU
]


@contextmanager
def labeller(*arguments):
    """Run the command, yield its address, and end it with a kill that leaves it no time to save."""
    command = [sys.executable, "-c", "from fewpoint.ui.cli import main; main()", "label", "--no-browser"]
    with subprocess.Popen(
        [*command, "--port", "0", *map(str, arguments)], stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            said = ""
            while not (found := re.search(r"Open (http://\S+)", said)):
                line = process.stderr.readline()
                assert line, f"The labeller stopped:\n{said}"
                said += line
            yield found[1]
        finally:
            process.kill()
            print(process.stderr.read(), end="", file=sys.stderr)


@contextmanager
def chromium(width=1100, height=760):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_FLAGS)
        page = browser.new_page(viewport={"width": width, "height": height})
        page.set_default_timeout(PATIENCE)
        yield Tab(page)
        browser.close()


class Tab:
    def __init__(self, page):
        self.page = page

    def open(self, address):
        self.page.goto(address)
        self.page.add_style_tag(content="#webgl-software-rendering { display: none }")  # viser's notice
        self.wait_for("click")

    def wait_for(self, *texts, role="status"):
        pattern = re.compile(".*".join(map(re.escape, texts)))
        expect(self.page.locator(f"div[role={role}]")).to_contain_text(pattern, timeout=PATIENCE)

    def type_name(self, text):
        self.page.locator("form input").fill(text)

    def press(self, button):
        self.page.get_by_role("button", name=button).click()

    def picture(self):
        """(height, width, 3) of the 3D view."""
        clip = self.page.locator("canvas").first.bounding_box()
        return np.asarray(Image.open(io.BytesIO(self.page.screenshot(clip=clip))).convert("RGB")).astype(int)

    def picture_when(self, holds):
        """The first picture that stands still and of which `holds` is true."""
        deadline = time.monotonic() + PATIENCE / 1000
        while not (holds(picture := self.picture()) and np.array_equal(picture, self.picture())):
            assert time.monotonic() < deadline, "The view never showed what it should."
        return picture
