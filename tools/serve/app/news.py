"""Tell the open pages that files have changed, and the principals what now needs them."""

import asyncio
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from host import changes
from serve.app.calls import Calls
from store import app_files
from store.database import DATABASE

RETRY_SECONDS = 300  # after a notification that nobody took


async def has_news(subscription: asyncio.Event, patience: float | None) -> bool:
    """However many changes came since the last asking, they are one piece of news."""
    try:
        await asyncio.wait_for(subscription.wait(), patience)
    except TimeoutError:
        return False
    subscription.clear()
    return True


class News:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._subscriptions: set[asyncio.Event] = set()
        self.has_ended = False

    @contextmanager
    def subscribed(self) -> Iterator[asyncio.Event]:
        self._subscriptions.add(subscription := asyncio.Event())
        try:
            yield subscription
        finally:
            self._subscriptions.remove(subscription)

    def end(self) -> None:
        self.has_ended = True
        self._tell()

    async def watch(self) -> None:
        """Not the whole Studio, which holds a Python environment and maybe repositories."""
        folders = [self._root / name for name in ("vault", "agents")]
        for folder in folders:
            folder.mkdir(exist_ok=True)
        await asyncio.gather(
            self._pass_on(folders, recursive=True), self._pass_on([self._root], recursive=False)
        )

    async def announce(self, calls: Calls, batch_seconds: float) -> None:
        """All that happens within `batch_seconds` of a change goes into one notification."""
        with self.subscribed() as subscription:
            while True:
                await asyncio.sleep(batch_seconds)
                subscription.clear()
                patience = None
                if app_files.read(self._root)["listeners"]:
                    answer = await calls.announce()
                    if answer.status:
                        print(answer.complaint, file=sys.stderr, flush=True)
                        patience = RETRY_SECONDS
                await has_news(subscription, patience)

    async def _pass_on(self, folders: list[Path], recursive: bool) -> None:
        index = str(self._root / DATABASE)  # which a read may write
        async for paths in changes.changes_in(folders, recursive):
            if not all(str(path).startswith(index) for path in paths):
                self._tell()

    def _tell(self) -> None:
        for subscription in self._subscriptions:
            subscription.set()
