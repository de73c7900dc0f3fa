"""The one way in which a front end calls a tool: by name, for data, and within a time limit.

    with closing(Runner(studio.root, actor)) as runner:
        answer = runner.call(Request("show", [uid, "--json"]), seconds=30)

Calls run in processes that stay warm. One can be ended when its call takes too long or is
cancelled, which a thread cannot, and all are replaced when the tools on disk change.
"""

import json
import os
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from common import terminal
from common.answers import Answer
from crew.worker import Request
from errors import TropoError
from host.files import stamp
from host.workers import WorkerProcess
from store import journal
from store.events import Actor

CALLS_AT_ONCE = 4


def worker_command(root: Path, module: str) -> list[str]:
    """`common` comes first, since it finishes a half-made update of the kernel."""
    start = f"import sys; sys.path.insert(0, sys.argv[1]); import common, {module}; {module}.main()"
    return [sys.executable, "-P", "-c", start, str(root / ".tropo/tools")]


class Unanswered(TropoError):
    """The tool gave no answer of its own."""


class _Warm(NamedTuple):
    process: WorkerProcess
    code: list[int]  # the stamps of the tools that it loaded


class Runner:
    """Any number of threads and event loops may share one. A failure is an answer too.

    It has no gate: a request can name any tool, and override `actor` with `--as`. `command` starts
    a front end's own `Worker`, in place of the one that takes command lines.
    """

    def __init__(
        self,
        root: Path,
        actor: Actor,
        environment: Mapping[str, str] = os.environ,
        command: Sequence[str] = (),
    ) -> None:
        self._root = root
        self._environment = {**environment, "TROPO_STUDIO": str(root), "TROPO_ACTOR": actor.uid}
        self._command = command or worker_command(root, "crew.worker")
        self._threads = ThreadPoolExecutor(CALLS_AT_ONCE)
        self._idle: list[_Warm] = []
        self._idle_lock = threading.Lock()
        self._closed: Future[Any] = Future()

    def call(self, request: Request, seconds: float) -> Answer:
        """The time counts from when the call has its turn."""
        with self._started(request, seconds) as answer:
            return answer.result()

    async def call_async(self, request: Request, seconds: float) -> Answer:
        """Cancelling it ends the call."""
        import asyncio

        with self._started(request, seconds) as answer:
            return await asyncio.wrap_future(answer)

    def close(self) -> None:
        """End every call and every worker."""
        if not self._closed.done():
            self._closed.set_result(None)
        self._threads.shutdown()
        while self._idle:
            self._idle.pop().process.end()

    @contextmanager
    def _started(self, request: Request, seconds: float) -> Iterator[Future[Answer]]:
        abandoned: Future[Any] = Future()
        try:
            yield self._threads.submit(self._answer, request, seconds, abandoned)
        finally:
            abandoned.set_result(None)

    def _answer(self, request: Request, seconds: float, abandoned: Future[Any]) -> Answer:
        if abandoned.done() or self._closed.done():
            return _unanswered("was cancelled")
        question = json.dumps(request).encode()
        try:
            worker = self._take_worker()
        except OSError as error:
            message = f"No worker can start in {self._root}: {error.strerror}."
            fix = "If the Studio has moved, start the server from its new place."
            return Answer.failed(Unanswered(message, fix))
        reply = worker.process.ask(question)
        done, _ = wait([reply, abandoned, self._closed], seconds, FIRST_COMPLETED)
        if reply in done and reply.result():
            with self._idle_lock:
                self._idle.append(worker)
            return Answer(*json.loads(reply.result()))
        worker.process.end()
        if reply in done:
            return _unanswered("stopped without an answer")
        if done:
            return _unanswered("was cancelled")
        return _unanswered(f"was ended after {terminal.count(round(seconds), 'second')}")

    def _take_worker(self) -> _Warm:
        code = self._code_on_disk()
        with self._idle_lock:
            while self._idle:
                worker = self._idle.pop()
                if worker.code == code and worker.process.is_alive():
                    return worker
                worker.process.end()
        return _Warm(WorkerProcess(self._command, self._root, self._environment), code)

    def _code_on_disk(self) -> list[int]:
        watched = [self._root / ".tropo/MANIFEST.json", *self._root.glob("vault/tools/*.py")]
        watched.append(self._root / journal.PLAN)  # an interrupted write may be half an update
        stamps = []
        for file in watched:
            with suppress(OSError):
                stamps.append(stamp(file.stat()))
        return stamps


def _unanswered(cause: str) -> Answer:
    fix = "A write lands whole or not at all: check which, then ask for less or use a shell."
    return Answer.failed(Unanswered(f"The call {cause}.", fix))
