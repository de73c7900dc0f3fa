"""Survey the files without looking at each again, for a process that answers many reads.

Linux queues the notice of a change before the call that made it returns. So once the queue is
read, what it did not name is as it was, and no delay is needed. Whatever it cannot vouch for is
looked at every time.
"""

import os
import re
import stat
import time
from contextlib import suppress
from pathlib import Path

from inotify_simple import INotify, flags

from store.database import stamp
from store.indexer import Indexer, Sweep
from store.survey import Endings, Listing, Survey, list_folder, look_at, stamp_or_zero, wanted

# A write through a memory map, or through a link made since the last look, raises no notice.
TRUSTED_SECONDS = 30

# Network, FUSE and virtual-machine shares say nothing of what changes on their other side.
LOCAL_FILE_SYSTEMS = {"btrfs", "ext2", "ext3", "ext4", "f2fs", "overlay", "tmpfs", "xfs", "zfs"}

_CHANGES = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
_CHANGES |= flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE


class _Folder:
    """One folder as last seen, and the names in it that may have changed since."""

    def __init__(self, endings: Endings) -> None:
        self.endings = endings
        self.listing: Listing | None = None
        self.doubted: dict[str, None] = {}  # in order, which a fingerprint depends on

    def look(self, descriptor: int) -> Listing:
        if self.listing is None:
            subfolders, files = list_folder(descriptor)
            self.listing, self.doubted = Listing(subfolders, (), ()), dict.fromkeys(files)
        if self.doubted:
            stamps = dict(self.listing.by_name)  # a copy: an earlier survey holds the other
            still_doubted: dict[str, None] = {}
            for name in wanted(self.doubted, self.endings):
                try:
                    status = os.lstat(name, dir_fd=descriptor)
                except FileNotFoundError:
                    stamps.pop(name, None)
                    continue
                if stat.S_ISREG(status.st_mode) and status.st_nlink == 1:
                    stamps[name] = stamp(status)
                else:  # a link, whose file can be written by way of another folder
                    stamps[name] = stamp_or_zero(name, descriptor)
                    still_doubted[name] = None
            self.listing = Listing(self.listing.subfolders, stamps.keys(), stamps.values())
            self.listing.by_name, self.doubted = stamps, still_doubted
        return self.listing


class Watcher:
    def __init__(self, root: Path) -> None:
        self._root = str(root)
        self._notices = INotify()
        self._folders: dict[int, _Folder | None] = {}  # by watch; None where notices fall short
        self._expiry = 0.0
        self._last_sweep: Sweep | None = None

    def sweep(self, indexer: Indexer) -> None:
        self._last_sweep = indexer.catch_up(self.survey, self._last_sweep)

    def survey(self) -> Survey:
        self._read_notices()
        if time.monotonic() >= self._expiry:
            self._forget_all()
        return Survey(self._root, self._look)

    def seconds_left(self) -> float | None:
        """Until a survey must look at every file again. None if each one does so anyway."""
        return max(self._expiry - time.monotonic(), 0) if any(self._folders.values()) else None

    def _read_notices(self) -> None:
        for notice in self._notices.read(timeout=0):
            if notice.mask & flags.Q_OVERFLOW:
                self._expiry = 0
            elif folder := self._folders.get(notice.wd):
                folder.doubted[notice.name] = None
                if notice.mask & flags.ISDIR:  # of a subfolder, or of this one's permissions
                    folder.listing = None

    def _forget_all(self) -> None:
        for watch in self._folders:
            with suppress(OSError):  # it went with its folder
                self._notices.rm_watch(watch)
        self._folders.clear()
        self._expiry = time.monotonic() + TRUSTED_SECONDS

    def _look(self, descriptor: int, endings: Endings) -> Listing:
        # It fails where no watches are left, there is no /proc, or a file cannot be looked at.
        with suppress(OSError):
            # A folder keeps its watch's number, so one that was swapped for another is seen as new.
            watch = self._notices.add_watch(f"/proc/self/fd/{descriptor}", _CHANGES)
            if watch not in self._folders:
                is_local = _file_system(descriptor) in LOCAL_FILE_SYSTEMS
                self._folders[watch] = _Folder(endings) if is_local else None
            if (folder := self._folders[watch]) and folder.endings == endings:
                return folder.look(descriptor)
        return look_at(descriptor, endings)


def _file_system(descriptor: int) -> str | None:
    """By the mount's number, since a Btrfs subvolume's device is not that of its mount."""
    mount = re.search(rb"mnt_id:\s+(\d+)", Path(f"/proc/self/fdinfo/{descriptor}").read_bytes())
    mounts = Path("/proc/self/mountinfo").read_bytes()
    found = mount and re.search(rb"(?m)^%b .*? - (\S+)" % mount[1], mounts)
    return os.fsdecode(found[1]) if found else None
