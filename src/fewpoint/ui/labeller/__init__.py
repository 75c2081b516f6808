"""Labelling in a browser. Nothing here imports torch until the first picture is on its way."""

import sys
import webbrowser
from contextlib import closing, suppress
from os import environ
from threading import Thread

from fewpoint.core.settings import Settings
from fewpoint.io import open_scan
from fewpoint.ui.console import say
from fewpoint.ui.labeller.app import App
from fewpoint.ui.labeller.clicks_file import ClicksFile
from fewpoint.ui.labeller.files import Files
from fewpoint.ui.labeller.server import address, serving
from fewpoint.ui.labeller.shown import Shown

__all__ = ["Files", "run"]


def run(
    files: Files, settings: Settings, *, up: str | None, host: str, port: int, browser: bool, most_points: int
) -> None:
    """Serve the labeller until it is interrupted."""
    scan = open_scan(files.scan, up=up)
    files.check(scan)
    clicks_file = ClicksFile(files.clicks, scan)
    shown = Shown(
        scan, [click.point for click in clicks_file.revision.clicks if click.point is not None], most_points
    )
    with serving(host, port) as server, closing(App(server, shown, clicks_file, files, settings)) as app:
        say(f"Open {address(server)} to label {scan.name}.", style="bold")
        say(f"Each click is saved to {files.clicks}. Stop with Ctrl-C.")
        has_screen = sys.platform != "linux" or environ.get("DISPLAY") or environ.get("WAYLAND_DISPLAY")
        if browser and has_screen:  # with none, a text browser would take over the terminal
            Thread(target=webbrowser.open, args=[address(server)], daemon=True).start()
        with suppress(KeyboardInterrupt):
            app.learner.run()
