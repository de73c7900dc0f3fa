"""A process that stays, and answers a line with a line on pipes that nothing else in it can use."""

import os
import sys
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import IO

from host.processes import PIPE, Tree


class WorkerProcess:
    """The end that asks. It takes one question at a time."""

    def __init__(self, command: Sequence[str], folder: Path, environment: Mapping[str, str]):
        self._tree = Tree(command, folder, environment, stdin=PIPE, stdout=PIPE)
        self._process = self._tree.process
        self._pipes_in_use = threading.Lock()

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, line: bytes) -> Future[bytes]:
        """The reply is empty if the process ends before it has given a whole line."""
        reply: Future[bytes] = Future()
        # A thread, since on Windows a pipe cannot be read with a time limit.
        threading.Thread(target=self._exchange, args=(line, reply), daemon=True).start()
        return reply

    def end(self) -> None:
        """Kill it and all that it started."""
        self._tree.kill()
        if self._pipes_in_use.acquire(timeout=1):  # or a child that got away holds them open
            for pipe in filter(None, (self._process.stdin, self._process.stdout)):
                with suppress(OSError):
                    pipe.close()
            self._pipes_in_use.release()

    def _exchange(self, line: bytes, reply: Future[bytes]) -> None:
        assert self._process.stdin and self._process.stdout
        said = b""
        with self._pipes_in_use, suppress(OSError, ValueError):
            self._process.stdin.write(line + b"\n")
            self._process.stdin.flush()
            said = self._process.stdout.readline()
        reply.set_result(said if said.endswith(b"\n") else b"")


def private_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """The end that answers. From now on its input is empty, and its output is standard error."""
    questions, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return questions, replies
