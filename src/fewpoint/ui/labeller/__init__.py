"""Labelling in a browser: a page in `web`, and the server that holds all of its logic.

The main thread reads the scan and then learns. The server's threads answer the page meanwhile, and nothing
imports torch until the first picture is on its way.
"""

from contextlib import nullcontext, suppress

from fewpoint.core.errors import FewpointError
from fewpoint.core.settings import Settings
from fewpoint.io import is_model, open_scan
from fewpoint.ui.console import say
from fewpoint.ui.labeller.files import Files
from fewpoint.ui.labeller.routes import application
from fewpoint.ui.labeller.server import opening, serving
from fewpoint.ui.labeller.workspace import Workspace

__all__ = ["Files", "run"]


def run(
    files: Files, settings: Settings, *, up: str | None, host: str, port: int, browser: bool, most_points: int
) -> None:
    """Serve the labeller until it is interrupted."""
    if files.start and not is_model(files.start):
        raise FewpointError(
            f"{files.start} is not a model file. Check the path, or make one with fewpoint train."
        )
    scan = open_scan(files.scan, up=up)
    files.check(scan)
    with files.locked():
        work = Workspace(scan, files, settings, most_points)
        loading = work.load()
        next(loading, None)  # all of a small scan and its labels, so that a fault in them ends the run here
        with (
            serving(application(work), host, port) as address,
            opening(address) if browser else nullcontext(),
        ):
            say(f"Open {address} to label {scan.name}.", style="bold")
            say(f"Each label is saved to {files.clicks}. Stop with Ctrl-C.")
            try:
                with suppress(KeyboardInterrupt):
                    for _ in loading:
                        pass
                    work.learn()
            finally:
                work.close()
