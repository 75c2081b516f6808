"""Listening for the page, and opening it."""

import errno
import secrets
import socket
import sys
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from os import environ
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

import uvicorn
from starlette.types import ASGIApp

from fewpoint.core.errors import FewpointError
from fewpoint.ui.labeller.access import Guard

_PORTS_TRIED = 100


@contextmanager
def serving(app: ASGIApp, host: str, port: int) -> Iterator[str]:
    """Serve on another thread at `port` or the next free one, with 0 for any, and yield the address."""
    token = secrets.token_urlsafe(24)
    config = uvicorn.Config(
        Guard(app, host, token),
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        proxy_headers=False,
    )
    server = uvicorn.Server(config)
    with _listen(host, port) as listener:
        shown = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        address = (
            f"http://{f'[{shown}]' if ':' in shown else shown}:{listener.getsockname()[1]}/?token={token}"
        )
        thread = Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def opening(address: str) -> Iterator[None]:
    """Open a browser by way of a private file, since other accounts can read a command's arguments."""
    has_screen = sys.platform != "linux" or environ.get("DISPLAY") or environ.get("WAYLAND_DISPLAY")
    with TemporaryDirectory(prefix="fewpoint-") as folder:
        if has_screen:  # with none, a text browser would take over the terminal
            page = Path(folder, "open.html")
            page.write_text(f'<!doctype html><meta http-equiv="refresh" content="0;url={escape(address)}">')
            Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
        yield


def _listen(host: str, first: int) -> socket.socket:
    try:
        family = socket.getaddrinfo(host, 0, type=socket.SOCK_STREAM)[0][0]
        for port in range(first, first + _PORTS_TRIED):
            try:
                listener = socket.create_server((host, port), family=family)
            except OSError as error:
                if error.errno != errno.EADDRINUSE:
                    raise
            else:
                listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                return listener
    except (OSError, UnicodeError) as error:
        raise FewpointError(
            f"Cannot listen on '{host}': {error}. Give one of this machine's addresses, or another --port."
        ) from error
    raise FewpointError(f"The {_PORTS_TRIED} ports from {first} are all in use. Give another --port.")
