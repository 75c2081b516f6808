"""A viser server that only its own page can talk to, and whose page sends all that the user does.

Browsers let any site open a websocket to 127.0.0.1, and viser accepts them all and has no hook to refuse
one. So while viser starts, the function that it listens with is wrapped in one that checks each request.
"""

import io
import ipaddress
import socket
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from http import HTTPStatus
from importlib.resources import files
from typing import Any
from unittest.mock import patch

import viser
import websockets.asyncio.server
from websockets.asyncio.server import ServerConnection
from websockets.http11 import Request, Response

from fewpoint.core.errors import FewpointError


def refusal(request: Request, listening_on: str) -> str | None:
    """Why `request` must not be served, or None if it may be."""
    hosts, origins = request.headers.get_all("Host"), request.headers.get_all("Origin")
    if len(hosts) != 1 or not _is_our_name(hosts[0].lower(), listening_on):
        return "Open the address that fewpoint printed, or give this machine's name as --host."
    if any(origin.lower().partition("://")[2] != hosts[0].lower() for origin in origins):
        return "Pages of other sites may not connect."
    if "?" in request.path:  # with ?websocket=..., viser's page would run another server's scripts as ours
        return "Open this address without the part from '?' on."
    return None


def _is_our_name(host: str, listening_on: str) -> bool:
    """A foreign site can point its own name at this machine, but cannot be an address or one of our names."""
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return name in ("localhost", listening_on.lower(), socket.gethostname().lower())
    return True


def _unthrottle(response: Response) -> None:
    """Add to viser's page the script that keeps picks and clicks in order."""
    if response.headers.get("Content-Type", "").startswith("text/html"):
        script = (files("fewpoint.ui.labeller") / "unthrottle.js").read_bytes()
        response.body = bytes(response.body).replace(b"<script", b"<script>%s</script><script" % script, 1)
        del response.headers["Content-Length"]
        response.headers["Content-Length"] = str(len(response.body))


def address(server: viser.ViserServer) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(server.get_host(), server.get_host())
    return f"http://{f'[{host}]' if ':' in host else host}:{server.get_port()}"


@contextmanager
def serving(host: str, port: int) -> Iterator[viser.ViserServer]:
    """Listen on `port`, or on the next free one; 0 picks any."""
    try:  # on an address that is not this machine's, viser would wait for ever
        family, _, _, _, place = socket.getaddrinfo(host, 0, type=socket.SOCK_STREAM)[0]
        socket.create_server(place, family=family).close()
    except (OSError, UnicodeError) as error:
        raise FewpointError(
            f"Cannot listen on '{host}': {error}. Give one of this machine's addresses."
        ) from error

    serve, guarded = websockets.asyncio.server.serve, []

    def guarded_serve(*arguments: Any, process_request: Any, **options: Any) -> Any:
        def check(connection: ServerConnection, request: Request) -> Response | None:
            if reason := refusal(request, host):
                return connection.respond(HTTPStatus.FORBIDDEN, reason)
            if "Accept-Encoding" in request.headers:  # a zipped page could not be added to
                del request.headers["Accept-Encoding"]
            if response := process_request(connection, request):
                response.headers["Content-Security-Policy"] = "frame-ancestors 'none'"
                _unthrottle(response)
            return response

        guarded.append(True)
        return serve(*arguments, process_request=check, **options)

    with patch.object(websockets.asyncio.server, "serve", guarded_serve), redirect_stdout(io.StringIO()):
        server = viser.ViserServer(host, port, verbose=False)
    try:
        if not guarded:
            raise FewpointError(
                f"With viser {viser.__version__}, other sites' pages cannot be kept out. Install viser 1.1.1."
            )
        yield server
    finally:
        with redirect_stdout(io.StringIO()):
            server.stop()
