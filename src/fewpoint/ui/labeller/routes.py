"""The requests that the page makes. Each takes JSON, and gives JSON or bytes."""

import mimetypes
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path
from typing import Any

import numpy as np
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from fewpoint.ui.labeller import buffers
from fewpoint.ui.labeller.access import PUBLIC
from fewpoint.ui.labeller.actions import act
from fewpoint.ui.labeller.learner import explained
from fewpoint.ui.labeller.points.levels import Frustum
from fewpoint.ui.labeller.state import Json, point_facts, state_of
from fewpoint.ui.labeller.workspace import Workspace

_WEB = Path(__file__).with_name("web")
_LONGEST_WAIT = 4  # seconds; the page takes a much longer silence for a broken connection


def state(work: Workspace, after: int = -1) -> Json:
    """The state, once its version is past `after`."""
    with work.lock:
        work.lock.wait_for(lambda: work.version > after or work.closed, _LONGEST_WAIT)
        return state_of(work)


def do(work: Workspace, action: str, **arguments: Any) -> Json:
    act(work, action, **arguments)
    return state_of(work)


def view(work: Workspace, planes: list[list[float]], eye: list[float] | None) -> Json:
    """The nodes to draw, and the state that follows from drawing them."""
    seen = Frustum(np.array(planes, float).reshape(-1, 4), None if eye is None else np.array(eye, float))
    nodes, growth, widest_gap = work.look_at(seen)
    drawn = zip(nodes.tolist(), work.points.nodes["count"][nodes].tolist(), growth.tolist(), strict=True)
    return {"nodes": list(drawn), "widestGap": widest_gap, "state": state_of(work)}


def application(work: Workspace) -> Starlette:
    def route(answer: Callable[..., Any]) -> Route:
        async def respond(request: Request) -> Response:
            try:
                result = await run_in_threadpool(answer, work, **await request.json())
            except Exception as error:
                return PlainTextResponse(explained(error), HTTPStatus.BAD_REQUEST)
            if isinstance(result, bytes):
                return Response(result, media_type="application/octet-stream")
            return JSONResponse(result)

        return Route(f"/{answer.__name__}", respond, methods=["POST"])

    mimetypes.add_type("text/javascript", ".js")  # Windows may have it registered as plain text
    answers: tuple[Callable[..., Any], ...] = (
        state,
        do,
        view,
        point_facts,
        buffers.node_points,
        buffers.node_colours,
        buffers.pins,
        buffers.cutout,
    )
    page = Route("/", lambda _: FileResponse(_WEB / "index.html"))
    return Starlette(routes=[page, *map(route, answers), Mount(PUBLIC, StaticFiles(directory=_WEB))])
