"""What a process that runs many commands on one Studio keeps between them, to read quickly."""

import functools
import gc
from contextlib import suppress
from pathlib import Path
from typing import IO

from common import kernel_path  # noqa: F401
from common.studio import Studio
from errors import BadInput, Fix, Objection
from store.database import DATABASE, Database
from store.kept_database import KeptDatabase
from store.watcher import Watcher, start_watcher


class Resident:
    """Unless it `trusts_watcher`, each write begins with a look at every file."""

    def __init__(self, root: Path, trusts_watcher: bool = False) -> None:
        self.trusts_watcher = trusts_watcher
        self.database = KeptDatabase(root / DATABASE)
        self.watcher: Watcher | None = None
        self.warning: Objection | None = None  # for whoever runs the process
        try:
            self.watcher = start_watcher(root)
        except BadInput as lack:
            self.warning = Objection(
                f"Reads are slower, as the vault is not watched: {lack.message}.",
                Fix(lack.fix, ", then restart the server."),
            )

    def studio(self, root: Path, tool: str) -> Studio:
        """For one command."""
        is_ours = root / DATABASE == self.database.path
        return _Visit(root, tool, self) if is_ours else Studio(root, tool)

    def wait_for(self, requests: IO[bytes]) -> None:
        """Meanwhile, renew what the watcher knows, so that no command has to."""
        if self.watcher:
            self.watcher.keep_fresh_until(requests)

    def tidy(self) -> None:
        """After a command that may have left a cursor half read, which would block all writers."""
        self.database.disconnect()
        gc.collect()


def watch(studio: Studio) -> None:
    """For one command that looks at the vault again and again. Without a watcher it is slower."""
    with suppress(BadInput):
        studio.watcher = studio.watcher or start_watcher(studio.root)


class _Visit(Studio):
    sweeps_aside = False

    def __init__(self, root: Path, tool: str, resident: Resident) -> None:
        super().__init__(root, tool)
        self._resident, self.watcher = resident, resident.watcher

    @functools.cached_property
    def database(self) -> Database:
        return Database(None) if self.in_memory else self._resident.database.take()

    def close(self) -> None:
        if not self.in_memory and self.__dict__.pop("database", None):
            self._resident.database.give_back()
        super().close()

    def _compare_files(self) -> None:
        if self._lock and not self._resident.trusts_watcher:
            self.indexer.sweep()
        else:
            super()._compare_files()
