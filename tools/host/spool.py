"""Questions and replies as files in a folder, which works from inside any harness's sandbox."""

import json
import os
import stat
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TypedDict

from errors import BadInput

MAX_BYTES = 2**22
PATIENCE_SECONDS = 300


class Question(TypedDict):
    tool: str
    argv: list[str]
    stdin: str


class Reply(TypedDict):
    status: int
    result: dict[str, Any]
    text: str


def read_untrusted(name: str | Path, folder: int | None = None) -> bytes:
    """A plain file of bounded size. A link could lead to what its writer may not read."""
    descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    try:
        is_plain = stat.S_ISREG(os.fstat(descriptor).st_mode)
        return os.read(descriptor, MAX_BYTES) if is_plain else b""
    finally:
        os.close(descriptor)


def ask(folder: Path, question: Question) -> Reply:
    """Wait for the dispatcher that serves the folder."""
    reply = None
    if _fits(question):
        try:
            with closing(Spool(folder)) as spool:
                reply = spool.exchange(question)
        except OSError as error:
            raise BadInput(f"This run has ended: {error}.", "Stop.") from None
    if reply is None:
        message = "A run's call, or its answer, may not exceed 4 MiB."
        raise BadInput(message, "Send or ask for less.")
    return reply


def _fits(message: Question | Reply) -> bool:
    return len(json.dumps(message)) <= MAX_BYTES


class Spool:
    """It keeps the folder open, so that swapping the folder for a link redirects nothing."""

    def __init__(self, folder: Path) -> None:
        self.folder = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)

    def close(self) -> None:
        os.close(self.folder)

    def exchange(self, question: Question) -> Reply | None:
        """None if the reply was too large to pass."""
        name, deadline = os.urandom(8).hex(), time.monotonic() + PATIENCE_SECONDS
        self._put(f"{name}.request", question)
        while time.monotonic() < deadline:
            with suppress(FileNotFoundError):
                reply: Reply | None = self._take(f"{name}.answer")
                return reply
            time.sleep(0.01)
        raise TimeoutError("the dispatcher did not answer")

    def serve(self, reply_to: Callable[[Question], Reply]) -> None:
        """Answer what waits now. What is not a question is dropped."""
        for name in os.listdir(self.folder):
            if name.endswith(".request"):
                with suppress(OSError, ValueError, TypeError, KeyError, RecursionError):
                    sent = self._take(name)
                    argv = [str(word) for word in sent["argv"]]
                    question = Question(tool=str(sent["tool"]), argv=argv, stdin=str(sent["stdin"]))
                    reply = reply_to(question)
                    place = f"{name.removesuffix('.request')}.answer"
                    self._put(place, reply if _fits(reply) else None)

    def _put(self, name: str, message: Question | Reply | None) -> None:
        draft = os.urandom(8).hex()
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        with open(os.open(draft, flags, 0o600, dir_fd=self.folder), "w") as file:
            json.dump(message, file)
        os.rename(draft, name, src_dir_fd=self.folder, dst_dir_fd=self.folder)

    def _take(self, name: str) -> Any:
        content = read_untrusted(name, self.folder)
        os.unlink(name, dir_fd=self.folder)
        return json.loads(content)
