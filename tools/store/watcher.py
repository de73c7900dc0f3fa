"""Survey the files without looking at each again, for a process that answers many reads.

Linux queues the notice of a change before the call that made it returns. So once the queue is
read, what it did not name is as it was, and no delay is needed. Whatever it cannot vouch for is
looked at every time.
"""

import stat
import time
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import IO

from host import watching
from host.files import stamp
from host.folders import Folder
from store.indexer import Indexer, Sweep
from store.survey import Endings, Listing, Survey, list_folder, look_at, wanted

# A write through a memory map, or through a link made since the last look, raises no notice.
TRUSTED_SECONDS = 30


class _Known:
    """One folder as last seen, and the names in it that may have changed since."""

    def __init__(self, endings: Endings) -> None:
        self.endings = endings
        self.listing: Listing | None = None
        self.doubted: dict[str, None] = {}  # in order, which a fingerprint depends on

    def look(self, folder: Folder) -> Listing:
        if self.listing is None:
            subfolders, files = list_folder(folder)
            self.listing, self.doubted = Listing(subfolders, (), ()), dict.fromkeys(files)
        if self.doubted:
            stamps = dict(self.listing.by_name)  # a copy: an earlier survey holds the other
            still_doubted: dict[str, None] = {}
            for name in wanted(self.doubted, self.endings):
                try:
                    status = folder.own_status(name)
                except FileNotFoundError:
                    stamps.pop(name, None)
                    continue
                if stat.S_ISREG(status.st_mode) and status.st_nlink == 1:
                    stamps[name] = stamp(status)
                else:  # a link, whose file can be written by way of another folder
                    stamps[name] = folder.stamp_or_zero(name)
                    still_doubted[name] = None
            self.listing = Listing(self.listing.subfolders, stamps.keys(), stamps.values())
            self.listing.by_name, self.doubted = stamps, still_doubted
        return self.listing


class Watcher:
    def __init__(self, root: Path) -> None:
        self._root = str(root)
        self._notices = watching.Notices()
        self._folders: dict[int, _Known | None] = {}  # by watch; None where notices fall short
        self._expiry = 0.0
        self._last_sweep: Sweep | None = None  # any earlier one will do, whichever thread made it
        self._surveying = Lock()

    def sweep(self, indexer: Indexer) -> None:
        self._last_sweep = indexer.catch_up(self.survey, self._last_sweep)

    def survey(self) -> Survey:
        with self._surveying:
            self._read_notices()
            if time.monotonic() >= self._expiry:
                self._forget_all()
            return Survey(self._root, self._look)

    def survey_ahead(self) -> None:
        with suppress(OSError):  # the next command will meet it, and say so
            self.survey()

    def keep_fresh_until(self, requests: IO[bytes]) -> None:
        while not watching.has_input(requests, self.seconds_left()):
            self.survey_ahead()

    def seconds_left(self) -> float | None:
        """Until a survey must look at every file again. None if each one does so anyway."""
        return max(self._expiry - time.monotonic(), 0) if any(self._folders.values()) else None

    def _read_notices(self) -> None:
        for notice in self._notices.read():
            if notice.is_overflow:
                self._expiry = 0
            elif known := self._folders.get(notice.watch):
                known.doubted[notice.name] = None
                if notice.is_of_folder:
                    known.listing = None

    def _forget_all(self) -> None:
        for watch in self._folders:
            self._notices.unwatch(watch)
        self._folders.clear()
        self._expiry = time.monotonic() + TRUSTED_SECONDS

    def _look(self, folder: Folder, endings: Endings) -> Listing:
        with suppress(OSError):  # the folder cannot be watched, or a file cannot be looked at
            watch = self._notices.watch(folder)
            if watch not in self._folders:
                self._folders[watch] = _Known(endings) if watching.is_local(folder) else None
            if (known := self._folders[watch]) and known.endings == endings:
                return known.look(folder)
        return look_at(folder, endings)


def start_watcher(root: Path) -> Watcher | None:
    """None on a system that offers no watching. Raises BadInput where something is lacking."""
    if not watching.IS_OFFERED:
        return None
    watcher = Watcher(root)
    watcher.survey_ahead()
    return watcher
