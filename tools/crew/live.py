"""Say what a run is doing as it does it: in its files, and to whoever is listening."""

from collections.abc import Callable, Sequence
from pathlib import Path

from formats.credentials import redacted
from formats.streams.updates import Update, Usage
from host import clock
from store import run_files
from store.run_files import RUNNING, Stage, Status

MAX_TEXT = 2000  # characters of an update; the raw transcript has the rest

Listener = Callable[[Status, Update], None]  # called in the run's own thread


class Live:
    """Before `begin` it keeps nothing, as when a place only serves to land earlier work."""

    def __init__(self, root: Path, run: str, listener: Listener | None = None) -> None:
        self._root, self._run, self._listener = root, run, listener
        self._status = run_files.status(root, run)

    @property
    def usage(self) -> Usage:
        """Of all its processes, the one in progress included."""
        return Usage(self._status["tokens"], self._status["dollars"]) if self._status else Usage()

    def begin(self, task: str | None, title: str, agent: str, harness: str) -> None:
        self._status = Status(
            run=self._run,
            task=task,
            title=title,
            agent=agent,
            harness=harness,
            state=RUNNING,
            stage="preparing",
            started=clock.timestamp(),
            ended=None,
            tokens=None,
            dollars=None,
        )
        run_files.save(self._root, self._status)

    def enter(self, stage: Stage) -> None:
        if self._status:
            self._status["stage"] = stage
            run_files.save(self._root, self._status)

    def count(self, usage: Usage) -> None:
        if self._status and usage != self.usage:
            self._status["tokens"], self._status["dollars"] = usage
            run_files.save(self._root, self._status)

    def tell(self, updates: Sequence[Update]) -> None:
        if not (self._status and updates):
            return
        now = clock.timestamp()
        shown: list[Update] = [{**each, "text": _short(each), "time": now} for each in updates]
        run_files.append(self._root, self._run, shown)
        if self._listener:
            for update in shown:
                self._listener(self._status, update)

    def end(self, outcome: str) -> None:
        """The first outcome stands."""
        if self._status and self._status["state"] == RUNNING:
            self._status.update({"state": outcome, "stage": None, "ended": clock.timestamp()})
            run_files.save(self._root, self._status)


def _short(update: Update) -> str:
    """Of a program's output the end matters most."""
    if update["kind"] in ("output", "result"):
        text = redacted(update["text"][-10 * MAX_TEXT :])
        return text if len(text) <= MAX_TEXT else f"…{text[-MAX_TEXT:]}"
    text = redacted(update["text"][: 10 * MAX_TEXT])
    return text if len(text) <= MAX_TEXT else f"{text[:MAX_TEXT]}…"
