"""The routes: the page's files, what it shows, what it does, and the stream of changes."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Mount, Route

from collab.board.actions import act
from collab.board.pages import page
from collab.errors import CollabError, Invalid, NotFound, Unavailable
from collab.project import Project

from .change_notifier import ChangeNotifier

MAX_BODY_BYTES = 8 << 20

_STATIC = Path(__file__).parent / "static"
# Not `mimetypes`: on Windows it asks the registry, which often calls a script text/plain.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_STATUS_CODES = {Invalid: 400, NotFound: 404, Unavailable: 503}


def build_app(project: Project, reader: Project, notifier: ChangeNotifier, secret: str) -> Starlette:
    """Build the routes. `project` runs actions. `reader` is the same caller but passive, so pages renew no lease."""
    files = {path.relative_to(_STATIC).as_posix(): path for path in _STATIC.rglob("*") if path.suffix in _TYPES}

    async def static(request: Request) -> Response:
        path = files.get(request.path_params["name"] or "index.html")
        if path is None:
            return Response(status_code=404)
        # Each start has a new secret, and so new addresses: what a browser has kept is never out of date.
        return Response(path.read_bytes(), 200, {"cache-control": "private, max-age=86400"}, _TYPES[path.suffix])

    async def show(request: Request) -> Response:
        hand_edits = list(notifier.hand_edits)
        return await _answer(lambda: page(reader, request.query_params, hand_edits))

    async def do(request: Request) -> Response:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                return _json(Invalid("too-large", "the request is larger than 8 MB", "send less").to_json(), 413)
        return await _answer(lambda: act(project, request.path_params["verb"], bytes(body)))

    async def changes(_: Request) -> Response:
        return StreamingResponse(notifier.stream(), media_type="text/event-stream")

    routes = [
        Route("/api/page", show),
        Route("/api/changes", changes),
        Route("/api/do/{verb}", do, methods=["POST"]),
        Route("/{name:path}", static),
    ]
    return Starlette(routes=[Mount(f"/{secret}", routes=routes)])


async def _answer(work: Callable[[], dict[str, Any]]) -> Response:
    try:
        return _json(await run_in_threadpool(work))
    except CollabError as error:
        return _json(error.to_json(), _STATUS_CODES.get(type(error), 409))


def _json(data: dict[str, Any], status: int = 200) -> Response:
    return Response(json.dumps(data, separators=(",", ":")), status, media_type="application/json")
