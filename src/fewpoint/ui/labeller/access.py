"""Who may connect: only our own page, opened from the address that was printed."""

import ipaddress
import secrets
import socket
from dataclasses import dataclass
from http import HTTPStatus

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

PUBLIC = "/web/"
"""The page's scripts and styles, which hold nothing of the user's and so need no token."""

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True)
class Guard:
    """Checks each request before `app` sees it.

    The token is never a cookie, since a browser would send that to every other port of the machine too.
    """

    app: ASGIApp
    host: str
    token: str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        reason = self._refusal(Request(scope))
        respond = PlainTextResponse(reason, HTTPStatus.FORBIDDEN) if reason else self.app
        await respond(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> str | None:
        hosts, origins = request.headers.getlist("host"), request.headers.getlist("origin")
        if len(hosts) != 1 or not self._is_our_name(hosts[0].lower()):
            return "Open the address that fewpoint printed, or give this machine's name as --host."
        if any(origin.lower().partition("://")[2] != hosts[0].lower() for origin in origins):
            return "Pages of other sites may not connect."
        given = request.query_params.get("token", "").encode(errors="replace")
        if not (
            request.scope["path"].startswith(PUBLIC) or secrets.compare_digest(given, self.token.encode())
        ):
            return "Open the whole address that fewpoint printed, with its token. Each run has a new one."
        return None

    def _is_our_name(self, host: str) -> bool:
        """A foreign site can point its own name at this machine, but cannot have an address or our name."""
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        try:
            ipaddress.ip_address(name)
        except ValueError:
            return name in ("localhost", self.host.lower(), socket.gethostname().lower())
        return True
