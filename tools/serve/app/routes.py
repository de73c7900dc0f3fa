"""The app's addresses: its pages, a session for a code, the tools, and the stream of changes."""

import json
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from common.answers import Answer
from errors import TropoError
from serve.app import menu
from serve.app.calls import Calls
from serve.app.guard import refusal
from serve.app.news import News, has_news
from store import links
from store.app_files import Link

LARGEST_BODY = 2 * 2**20
HEARTBEAT_SECONDS = 10

_MEDIA = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
_STATUS = {0: 200, 1: 409, 2: 400}  # by a tool's exit code
_NEW_LINK = "Ask a principal for a new link."
_FIXES = {
    404: "The pages are at /, and the tools at /api/tools/NAME.",
    405: "Use POST for a session or a tool, and GET for the rest.",
}


class Unwelcome(HTTPException):
    def __init__(self, status: int, message: str, fix: str) -> None:
        super().__init__(status, message)
        self.fix = fix


class Routes:
    def __init__(self, root: Path, calls: Calls, news: News) -> None:
        self._root, self._calls, self._news = root, calls, news

    def all(self) -> list[Route]:
        return [
            Route("/", self._page),
            Route("/api/session", self._session, methods=["POST"]),
            Route("/api/tools/{name}", self._tool, methods=["POST"]),
            Route("/api/changes", self._changes),
            Route("/{name}", self._page),
        ]

    async def _page(self, request: Request) -> Response:
        """They hold nothing of the Studio, so anyone may have them."""
        pages = {file.name: file for file in (self._root / ".tropo/dashboard").iterdir()}
        file = pages.get(request.path_params.get("name", "index.html"))
        if file is None or file.suffix not in _MEDIA:
            raise HTTPException(404)
        return Response(file.read_bytes(), media_type=_MEDIA[file.suffix])

    async def _session(self, request: Request) -> Response:
        code = (await _json_object(request)).get("code")
        if not isinstance(code, str):
            raise Unwelcome(400, "No code was given.", 'Send {"code": CODE}.')
        token = links.redeem(self._root, code)
        if token is None:
            raise Unwelcome(401, "This link has been used, has expired or was revoked.", _NEW_LINK)
        return _json({"token": token})

    async def _tool(self, request: Request) -> Response:
        link, name = self._link(request), request.path_params["name"]
        if name not in menu.BY_NAME:
            fix = f"It serves {', '.join(sorted(menu.BY_NAME))}."
            raise Unwelcome(404, "The app serves no tool of that name.", fix)
        answer = await self._calls.call(link, name, await _json_object(request))
        return _json(answer.result, _status_of(answer))

    async def _changes(self, request: Request) -> Response:
        self._link(request)
        # A proxy that gathers a response before it passes it on would hold every change back.
        headers = {"X-Accel-Buffering": "no"}
        return StreamingResponse(self._stream(_token(request)), 200, headers, "text/event-stream")

    async def _stream(self, token: str) -> AsyncIterator[str]:
        """A line that begins with a colon only shows that the connection is alive."""
        with self._news.subscribed() as subscription:
            said = ": connected\n\n"
            while not self._news.has_ended and links.of_token(self._root, token):
                yield said
                has_changed = await has_news(subscription, HEARTBEAT_SECONDS)
                said = 'data: {"changed": true}\n\n' if has_changed else ":\n\n"

    def _link(self, request: Request) -> Link:
        link = links.of_token(self._root, _token(request))
        if link is None:
            message = "This browser has not been let in, or its link was revoked."
            raise Unwelcome(401, message, _NEW_LINK)
        return link


async def explained(request: Request, error: Exception) -> Response:
    if isinstance(error, TropoError):
        return _json(Answer.failed(error).result, 500)
    assert isinstance(error, HTTPException)
    fix = error.fix if isinstance(error, Unwelcome) else _FIXES.get(error.status_code, "")
    return refusal(error.status_code, f"{error.detail.removesuffix('.')}.", fix)


def _token(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


async def _json_object(request: Request) -> dict[str, Any]:
    body = bytearray()
    async for part in request.stream():
        body += part
        if len(body) > LARGEST_BODY:
            raise Unwelcome(413, "A request may hold 2 MiB.", "Put long text in a file.")
    try:
        given = json.loads(body or b"{}")
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):
        raise Unwelcome(400, "The body is not a JSON object.", "Send the arguments by name.")
    return given


def _status_of(answer: Answer) -> int:
    return 403 if answer.result.get("forbidden") else _STATUS.get(answer.status, 500)


def _json(value: object, status: int = 200) -> Response:
    """As ASCII, since a file's name may hold what UTF-8 cannot encode."""
    return Response(json.dumps(value, separators=(",", ":")), status, media_type="application/json")
