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

from common.database import stamp
from common.survey import Endings, Listing, Survey, list_folder, look_at, stamp_or_zero

# A write through a memory map, or through a link made since the last look, raises no notice.
TRUSTED_SECONDS = 30

# Network, FUSE and virtual-machine shares say nothing of what changes on their other side.
LOCAL_FILE_SYSTEMS = {"btrfs", "ext2", "ext3", "ext4", "f2fs", "overlay", "tmpfs", "xfs", "zfs"}

_RENAMES = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
_WRITES = flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE


class _Folder:
    """What is known of one folder, less what a notice has named since."""

    def __init__(self) -> None:
        self.names: dict[Endings, tuple[list[str], list[str]]] = {}
        self.stamps: dict[str, int] = {}

    def look(self, descriptor: int, endings: Endings) -> Listing:
        if endings not in self.names:
            self.names[endings] = list_folder(descriptor, endings)
        subfolders, names = self.names[endings]
        known = self.stamps.get
        return subfolders, names, [known(name) or self._stamp(name, descriptor) for name in names]

    def _stamp(self, name: str, descriptor: int) -> int:
        with suppress(OSError):
            status = os.lstat(name, dir_fd=descriptor)
            if stat.S_ISREG(status.st_mode):
                if status.st_nlink == 1:  # else it can be written by way of another folder
                    self.stamps[name] = stamp(status)
                return stamp(status)
        return stamp_or_zero(name, descriptor)


class Watcher:
    def __init__(self, root: Path) -> None:
        self._root = str(root)
        self._notices = INotify()
        self._folders: dict[int, _Folder | None] = {}  # by watch; None where notices fall short
        self._expiry = 0.0

    def seconds_left(self) -> float | None:
        """Until a survey must look at every file again. None if each one does so anyway."""
        return max(self._expiry - time.monotonic(), 0) if any(self._folders.values()) else None

    def survey(self) -> Survey:
        self._read_notices()
        if time.monotonic() >= self._expiry:
            self._forget_all()
        return Survey(self._root, self._look)

    def _read_notices(self) -> None:
        for notice in self._notices.read(timeout=0):
            if notice.mask & flags.Q_OVERFLOW:
                self._expiry = 0
            elif folder := self._folders.get(notice.wd):
                folder.stamps.pop(notice.name, None)
                if not notice.name:  # of the folder itself, such as its permissions
                    folder.stamps.clear()
                if notice.mask & _RENAMES:
                    folder.names.clear()

    def _forget_all(self) -> None:
        for watch in self._folders:
            with suppress(OSError):  # it went with its folder
                self._notices.rm_watch(watch)
        self._folders.clear()
        self._expiry = time.monotonic() + TRUSTED_SECONDS

    def _look(self, descriptor: int, endings: Endings) -> Listing:
        # A folder keeps its watch's number, so one that was swapped for another is seen as new.
        try:
            watch = self._notices.add_watch(f"/proc/self/fd/{descriptor}", _RENAMES | _WRITES)
            if watch not in self._folders:
                is_local = _file_system(descriptor) in LOCAL_FILE_SYSTEMS
                self._folders[watch] = _Folder() if is_local else None
        except OSError:  # no watches are left, or there is no /proc
            return look_at(descriptor, endings)
        folder = self._folders[watch]
        return folder.look(descriptor, endings) if folder else look_at(descriptor, endings)


def _file_system(descriptor: int) -> str | None:
    """By the mount's number, since a Btrfs subvolume's device is not that of its mount."""
    mount = re.search(rb"mnt_id:\s+(\d+)", Path(f"/proc/self/fdinfo/{descriptor}").read_bytes())
    mounts = Path("/proc/self/mountinfo").read_bytes()
    found = mount and re.search(rb"(?m)^%b .*? - (\S+)" % mount[1], mounts)
    return os.fsdecode(found[1]) if found else None
