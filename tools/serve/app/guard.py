"""What every request must pass, and what every response says to the browser."""

from collections.abc import Sequence
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from common.answers import failure

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self';"
    " img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none';"
    " frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def refusal(status: int, message: str, fix: str) -> Response:
    return JSONResponse(failure(message, fix), status)


class Guard:
    """Another site can point its own name at this machine, or send a request from its pages."""

    def __init__(self, app: ASGIApp, origins: Sequence[str]) -> None:
        self._app, self._origins = app, origins
        self._hosts = [urlsplit(origin).netloc for origin in origins]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refused = self._refusal(Headers(scope=scope)) if scope["type"] == "http" else None
        await (refused or self._app)(scope, receive, send_with_headers)

    def _refusal(self, headers: Headers) -> Response | None:
        fix = "Open the link that it printed. For a tunnel, start it with --public-url."
        if headers.get("host", "").lower() not in self._hosts:
            return refusal(403, "The app is not served under that name.", fix)
        if headers.get("origin", self._origins[0]).lower() not in self._origins:
            return refusal(403, "That request came from another site's page.", fix)
        return None
