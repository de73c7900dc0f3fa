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
from host.files import READ_AT_ONCE
from host.folders import Folder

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
    if not hasattr(os, "O_NOFOLLOW") and os.path.islink(name):
        raise OSError(f"{name} is a link")
    descriptor = os.open(name, READ_AT_ONCE | getattr(os, "O_NOFOLLOW", 0), dir_fd=folder)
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
        self.folder = Folder(str(folder))

    def close(self) -> None:
        self.folder.close()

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
        _, names = self.folder.names()
        for name in names:
            if name.endswith(".request"):
                with suppress(OSError, ValueError, TypeError, KeyError, RecursionError):
                    sent = self._take(name)
                    argv = [str(word) for word in sent["argv"]]
                    question = Question(tool=str(sent["tool"]), argv=argv, stdin=str(sent["stdin"]))
                    reply = reply_to(question)
                    place = f"{name.removesuffix('.request')}.answer"
                    self._put(place, reply if _fits(reply) else None)

    def _put(self, name: str, message: Question | Reply | None) -> None:
        prefix, inside = self.folder.prefix, self.folder.descriptor
        draft = prefix + os.urandom(8).hex()
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        with open(os.open(draft, flags, 0o600, dir_fd=inside), "w") as file:
            json.dump(message, file)
        os.rename(draft, prefix + name, src_dir_fd=inside, dst_dir_fd=inside)

    def _take(self, name: str) -> Any:
        path, inside = self.folder.prefix + name, self.folder.descriptor
        content = read_untrusted(path, inside)
        os.unlink(path, dir_fd=inside)
        return json.loads(content)
