"""A Studio: its folder, its lock, and answers about it that are never stale."""

import functools
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from common import kernel_path  # noqa: F401
from errors import BadInput, Call, Fix, Refused
from store import PLAN
from store.database import DATABASE, Database
from store.entry import Entry, Fields, without_nav
from store.index import Index

if TYPE_CHECKING:  # each is imported on first use, since every read does without some of them
    from host.locks import Lock
    from store.actors import Actors
    from store.capsules import Capsule
    from store.indexer import Indexer
    from store.log import Log
    from store.watcher import Watcher

Answer = TypeVar("Answer")

LOCK_PATIENCE_SECONDS = 120


def remembered(question: Callable[["Studio"], Answer]) -> Callable[["Studio"], Answer]:
    """Work an answer out once, until the Studio is next locked, written or refreshed."""

    @functools.wraps(question)
    def ask(studio: "Studio") -> Answer:
        if question not in studio.answers:
            studio.answers[question] = question(studio)
        answer: Answer = studio.answers[question]
        return answer

    return ask


def is_studio(folder: Path) -> bool:
    return (folder / ".tropo/capsules").is_dir()


class Studio:
    """The files are compared with the index on first use, and again each time the lock is taken.

    An `uncached` Studio trusts nothing derived: it reads every file into an index in memory, which
    has no full-text search.
    """

    sweeps_aside = True  # whether `while_sweeping` may fork, which a large process should not

    def __init__(self, root: Path, tool: str = "script", uncached: bool = False) -> None:
        self.root = root.resolve()
        self.kernel = self.root / ".tropo"
        self.tool = tool
        self.uncached = self.in_memory = uncached
        self.has_written = False
        self.minted: set[str] = set()
        self.answers: dict[object, Any] = {}
        self.watcher: Watcher | None = None  # which spares a look at every file
        self._swept = self._log_synced = False
        self._lock: Lock | None = None  # while it is held

    def for_another_thread(self) -> "Studio":
        other = Studio(self.root, self.tool)
        other.watcher = self.watcher
        return other

    @functools.cached_property
    def database(self) -> Database:
        return Database(None if self.in_memory else self.root / DATABASE)

    @functools.cached_property
    def indexer(self) -> "Indexer":
        from store.indexer import Indexer

        return Indexer(self.root, self.database, full_text=not self.uncached)

    @property
    def index(self) -> Index:
        self._sweep()
        return Index(self.database)

    @property
    def log(self) -> "Log":
        from store.log import Log

        log = Log(self.root, self.database)
        if not self._log_synced:
            self._finish_interrupted_write()
            log.sync()
            self._log_synced = True
        return log

    @property
    @remembered
    def actors(self) -> "Actors":
        from store.actors import Actors

        return Actors(self.log, self.peek)

    @property
    @remembered
    def capsules(self) -> dict[str, "Capsule"]:
        self._sweep()
        return self.indexer.capsules()

    @property
    @remembered
    def settings(self) -> Fields:
        """The frontmatter of STUDIO.md over the defaults that the `studio` capsule gives."""
        stored = self.peek_path("STUDIO.md")
        if stored is None or stored.type != "studio":
            raise BadInput(
                "STUDIO.md (the settings) is missing, unreadable or not `type: studio`.",
                Fix("Mend or restore it; ", Call("validate"), " names the line."),
            )
        capsule = self.indexer.capsules()["studio"]
        defaults = {
            k: capsule.typed(k, field.get("default")) for k, field in capsule.fields.items()
        }
        return defaults | {key: value for key, value in stored.fields.items() if value is not None}

    def capsule(self, kind: str) -> "Capsule":
        return self.capsules.get(kind) or self.capsules["core"]

    def text(self, entry: Entry) -> str:
        from formats import frontmatter

        return frontmatter.decode((self.root / entry.path).read_bytes())

    def body(self, entry: Entry) -> str:
        """Without the navigation block, and with plain line ends."""
        from formats import frontmatter

        if not entry.path.endswith(".md"):
            return self.text(entry)
        return without_nav(frontmatter.split(self.text(entry))[1]).replace("\r\n", "\n").strip("\n")

    def peek_path(self, path: str) -> Entry | None:
        """One up-to-date entry without a sweep of the vault."""
        if not self._swept:
            self._finish_interrupted_write()
            self.indexer.sync([path])
        return next(iter(Index(self.database).matching(path=path)), None)

    def peek(self, uid: str) -> Entry | None:
        entry = self.peek_path(f"vault/files/{uid}.md")
        return entry if entry and entry.uid == uid else self.index.find(uid)

    def while_sweeping(self, read: Callable[[], Answer]) -> Answer:
        """Begin a long read at once, and do it again if the files turn out to have changed.

        It must have no effects, and it may not take the lock.
        """
        self._finish_interrupted_write()
        is_wanted = self.sweeps_aside and not (self._swept or self._lock)
        if not (is_wanted and (was_current := self.indexer.start_survey())):
            return read()
        self._swept = True
        try:
            answer = read()
        except Exception:
            if was_current():
                raise
        else:
            if was_current():
                return answer
        self.refresh()
        return read()

    def refresh(self) -> None:
        """Look at the files again before the next answer. For commands that wait or serve."""
        self._swept = self._log_synced = False
        self.forget_answers()

    def forget_answers(self) -> None:
        self.answers.clear()

    def close(self) -> None:
        if database := self.__dict__.pop("database", None):
            database.close()
        self.__dict__.pop("indexer", None)
        self.refresh()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Cover a read, a decision and a write. Nothing slow may run inside."""
        if self._lock:
            yield
            return
        try:
            self._acquire()
            yield
        finally:
            self._release()

    @contextmanager
    def unlocked(self) -> Iterator[None]:
        """Let go of the lock for something slow. What was read before may be stale afterwards."""
        was_held = self._lock is not None
        self._release()
        try:
            yield
        finally:
            if was_held:
                self._acquire()

    def _acquire(self) -> None:
        from host.locks import Lock
        from store import journal

        lock = Lock(journal.local_folder(self.root) / "lock")
        if not lock.acquire(LOCK_PATIENCE_SECONDS):
            raise Refused(
                f"Another command has held the Studio's lock for {LOCK_PATIENCE_SECONDS} seconds.",
                "Let it finish, or end it. The lock goes with its process.",
            )
        self._lock = lock
        journal.recover(self.root)
        self.refresh()

    def _release(self) -> None:
        lock, self._lock = self._lock, None
        if lock:
            lock.release()

    def _sweep(self) -> None:
        if not self._swept:
            self._finish_interrupted_write()
            self._compare_files()
            self._swept = True

    def _compare_files(self) -> None:
        if self.watcher:
            self.watcher.sweep(self.indexer)
        else:
            self.indexer.sweep()

    def _finish_interrupted_write(self) -> None:
        plan = self.root / PLAN
        if not self._lock and os.path.exists(plan) and os.access(plan, os.W_OK):
            with self.locked():
                pass
