"""Tell the open pages that files have changed, and the principals what now needs them."""

import asyncio
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from errors import BadInput
from serve.app.calls import Calls
from store import app_files, notices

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
        await notices.follow(self._root, self._tell)

    async def announce(self, calls: Calls, batch_seconds: float) -> None:
        """All that happens within `batch_seconds` of a change goes into one notification."""
        with self.subscribed() as subscription:
            while True:
                await asyncio.sleep(batch_seconds)
                subscription.clear()
                patience = None
                if self._may_have_listeners():
                    answer = await calls.announce()
                    if answer.status:
                        print(answer.complaint, file=sys.stderr, flush=True)
                        patience = RETRY_SECONDS
                await has_news(subscription, patience)

    def _may_have_listeners(self) -> bool:
        try:
            return bool(app_files.read(self._root)["listeners"])
        except BadInput:
            return True  # the tool will say what is wrong

    def _tell(self) -> None:
        for subscription in self._subscriptions:
            subscription.set()
