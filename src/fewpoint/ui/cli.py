"""The ``fewpoint`` command."""

import gc
import io
import signal
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from fewpoint.core.errors import FewpointError
from fewpoint.ui.commands.demo import demo
from fewpoint.ui.commands.evaluate import evaluate
from fewpoint.ui.commands.info import info
from fewpoint.ui.commands.label import label
from fewpoint.ui.commands.predict import predict
from fewpoint.ui.commands.reproduce import reproduce
from fewpoint.ui.commands.review import review
from fewpoint.ui.commands.sample_labels import sample_labels
from fewpoint.ui.commands.segment import segment
from fewpoint.ui.commands.suggest import suggest
from fewpoint.ui.commands.train import train

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (
    demo,
    segment,
    review,
    train,
    predict,
    evaluate,
    suggest,
    label,
    info,
    sample_labels,
    reproduce,
):
    app.command()(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"fewpoint {version('fewpoint')}")
        raise typer.Exit


@app.callback()
def fewpoint(
    show_version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Click a few points of a 3D scan; get every point classified and every object separated."""


def main() -> None:
    """Run a command. A mistake ends with a message and status 2."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # unwinds like Ctrl-C, removing partial files
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # its code page may lack the letters of a name
            stream.reconfigure(errors="backslashreplace")
    gc.set_threshold(200_000)  # frequent collections slow the import of torch by a third
    try:
        app(prog_name="fewpoint")
    except FewpointError as error:
        _fail(str(error))
    except OSError as error:
        if not error.filename:
            raise
        _fail(f"Cannot use {error.filename}: {error.strerror}. Check the path.")
    finally:
        gc.freeze()  # spares the collections at exit


def _fail(message: str) -> None:
    from fewpoint.ui.console import say

    say(f"Error: {message}", style="red")
    sys.exit(2)
