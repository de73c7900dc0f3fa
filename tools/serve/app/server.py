"""Listen on loopback, and serve the app until a signal ends it."""

import asyncio
import errno
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from types import FrameType
from urllib.parse import urlsplit

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from errors import BadInput, TropoError
from serve.app import routes
from serve.app.calls import Calls
from serve.app.guard import Guard
from serve.app.news import News
from store.app_files import LOOPBACK
from store.events import Actor

USUAL_PORT = 8767


def listen(asked: int | None, last: int) -> socket.socket:
    """A browser keeps its token by the port, so the last one is tried if none is asked for."""
    if asked is not None and asked > 65535:
        raise BadInput(f"{asked} is not a port.", "Give one up to 65535, or 0 for any.")
    try:
        return socket.create_server((LOOPBACK, (last or USUAL_PORT) if asked is None else asked))
    except OSError as error:
        if asked is None:
            return socket.create_server((LOOPBACK, 0))
        cause = "is taken" if error.errno == errno.EADDRINUSE else f"is refused: {error.strerror}"
        raise BadInput(f"The port {asked} {cause}.", "Give another, or 0 for any.") from None


def origin_of(public_url: str) -> str:
    """As a browser would send it."""
    try:
        parts = urlsplit(public_url.strip().lower())
        usual_port = {"http": 80, "https": 443}[parts.scheme]
        is_bare = parts.path in ("", "/") and not (parts.query or parts.fragment or parts.username)
        if parts.hostname and parts.port != 0 and is_bare and parts.netloc.isascii():
            return f"{parts.scheme}://{parts.netloc.removesuffix(f':{usual_port}')}"
    except (ValueError, KeyError):
        pass
    fix = "Give the tunnel's address with no path, such as https://studio.example.org."
    raise BadInput(f"{public_url!r} is not an address at which the app can stand.", fix)


def serve(
    root: Path,
    starter: Actor,
    listening: socket.socket,
    origins: list[str],
    batch_seconds: float,
    when_ready: Callable[[], None],
) -> None:
    # Asyncio sets this only on sockets of its own, and without it each answer waits 40 ms.
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    calls, news = Calls(root, starter), News(root)

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        work = (news.watch(), calls.warm_up(), news.announce(calls, batch_seconds))
        jobs = list(map(asyncio.create_task, work))
        await asyncio.sleep(0.05)  # the watches are set before anyone is told to come
        when_ready()
        yield
        for job in jobs:
            job.cancel()
        await asyncio.gather(*jobs, return_exceptions=True)
        calls.close()

    app = Starlette(
        routes=routes.Routes(root, calls, news).all(),
        exception_handlers={
            HTTPException: routes.explained,
            TropoError: routes.explained,
            ClientDisconnect: _nobody_to_answer,
        },
        lifespan=lifespan,
    )
    config = uvicorn.Config(
        Guard(app, origins),
        ws="none",
        log_level="warning",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_graceful_shutdown=5,
    )
    _Server(config, news).run([listening])


async def _nobody_to_answer(request: Request, error: Exception) -> Response:
    return Response(status_code=400)


class _Server(uvicorn.Server):
    """Uvicorn waits for responses to finish, which a stream of changes never would by itself."""

    def __init__(self, config: uvicorn.Config, news: News) -> None:
        super().__init__(config)
        self._news = news

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        super().handle_exit(sig, frame)
        asyncio.get_running_loop().call_soon_threadsafe(self._news.end)
