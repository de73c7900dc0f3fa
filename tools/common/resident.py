"""What a process that runs many commands on one Studio keeps between them, to read quickly."""

import functools
import gc
import os
import select
import sys
from contextlib import suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING

from common import kernel_path  # noqa: F401
from common.studio import Studio
from store.database import DATABASE, Database, stamp

if TYPE_CHECKING:
    from store.watcher import Watcher


class Resident:
    def __init__(self, root: Path) -> None:
        self.watcher = _watcher(root)
        self._path = root / DATABASE
        self._database: Database | None = None
        self._left_as: os.stat_result | None = None

    def studio(self, root: Path, tool: str) -> Studio:
        """For one command."""
        return _Visit(root, tool, self) if root / DATABASE == self._path else Studio(root, tool)

    def wait_for(self, requests: IO[bytes]) -> None:
        """Meanwhile, renew what the watcher knows, so that no command has to."""
        watcher = self.watcher
        while watcher and not select.select([requests], [], [], watcher.seconds_left())[0]:
            _survey_ahead(watcher)

    def open_index(self) -> Database:
        """The last command's connection, with its cached pages, if the file is as that left it."""
        found = self._status()
        is_same = found and self._left_as and stamp(found) == stamp(self._left_as)
        if not (self._database and is_same):
            self._disconnect()
            self._database = Database(self._path)
        self._left_as = found
        return self._database

    def leave_index(self) -> None:
        found = self._status()
        is_the_index = found and self._left_as and os.path.samestat(found, self._left_as)
        if is_the_index and self._database and not self._database.connection.in_transaction:
            self._left_as = found
        else:
            self._disconnect()

    def tidy(self) -> None:
        """After a command that may have left a cursor half read, which would block all writers."""
        self._disconnect()
        gc.collect()

    def _disconnect(self) -> None:
        if self._database:
            self._database.connection.close()
        self._database = None

    def _status(self) -> os.stat_result | None:
        try:
            return self._path.stat()
        except OSError:
            return None


class _Visit(Studio):
    sweeps_aside = False

    def __init__(self, root: Path, tool: str, resident: Resident) -> None:
        super().__init__(root, tool)
        self._resident = resident

    @functools.cached_property
    def database(self) -> Database:
        return Database(None) if self.in_memory else self._resident.open_index()

    def close(self) -> None:
        if not self.in_memory and self.__dict__.pop("database", None):
            self._resident.leave_index()
        super().close()

    def _compare_files(self) -> None:
        """Under the lock every file is looked at, so that no write rests on the watcher."""
        if self._resident.watcher and not self._holds_lock:
            self._resident.watcher.sweep(self.indexer)
        else:
            super()._compare_files()


def _watcher(root: Path) -> "Watcher | None":
    if sys.platform != "linux":
        return None
    try:
        from store.watcher import Watcher

        watcher = Watcher(root)
    except (ImportError, OSError) as error:
        fix = (
            f"Install inotify-simple for {sys.executable} (`make setup-mcp` does, for the Studio's)"
            if isinstance(error, ImportError)
            else "Raise fs.inotify.max_user_instances"
        )
        cause = f"Reads are slower, as the vault is not watched: {error}."
        print(f"{cause}\nFix: {fix}, then restart the server.", file=sys.stderr)
        return None
    _survey_ahead(watcher)
    return watcher


def _survey_ahead(watcher: "Watcher") -> None:
    with suppress(OSError):  # the next command will meet it, and say so
        watcher.survey()
