"""Requests and answers as files in a folder, which works from inside any harness's sandbox."""

import json
import os
import stat
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

MAX_BYTES = 2**22
PATIENCE_SECONDS = 300

Message = dict[str, Any]

_TOO_LARGE = {
    "status": 2,
    "out": "",
    "err": "A run's call, or its answer, may not exceed 4 MiB.\nFix: Send or ask for less.\n",
}


def read_untrusted(name: str | Path, folder: int | None = None) -> bytes:
    """A plain file of bounded size. A link could lead to what its writer may not read."""
    descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    try:
        is_plain = stat.S_ISREG(os.fstat(descriptor).st_mode)
        return os.read(descriptor, MAX_BYTES) if is_plain else b""
    finally:
        os.close(descriptor)


def _fits(message: Message) -> bool:
    return len(json.dumps(message)) <= MAX_BYTES


class Spool:
    """It keeps the folder open, so that swapping the folder for a link redirects nothing."""

    def __init__(self, folder: Path) -> None:
        self.folder = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)

    def close(self) -> None:
        os.close(self.folder)

    def ask(self, request: Message) -> Message:
        if not _fits(request):
            return _TOO_LARGE
        name, deadline = os.urandom(8).hex(), time.monotonic() + PATIENCE_SECONDS
        self._put(f"{name}.request", request)
        while time.monotonic() < deadline:
            with suppress(FileNotFoundError):
                return self._take(f"{name}.answer")
            time.sleep(0.01)
        raise TimeoutError("the dispatcher did not answer")

    def serve(self, answer: Callable[[Message], Message]) -> None:
        """Answer what waits now. What is not a request is dropped."""
        for name in os.listdir(self.folder):
            if name.endswith(".request"):
                with suppress(OSError, ValueError, TypeError, KeyError, RecursionError):
                    said = answer(self._take(name))
                    place = f"{name.removesuffix('.request')}.answer"
                    self._put(place, said if _fits(said) else _TOO_LARGE)

    def _put(self, name: str, message: Message) -> None:
        draft = os.urandom(8).hex()
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        with open(os.open(draft, flags, 0o600, dir_fd=self.folder), "w") as file:
            json.dump(message, file)
        os.rename(draft, name, src_dir_fd=self.folder, dst_dir_fd=self.folder)

    def _take(self, name: str) -> Message:
        content = read_untrusted(name, self.folder)
        os.unlink(name, dir_fd=self.folder)
        return dict(json.loads(content))
