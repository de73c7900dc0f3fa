"""Be told of changes in folders. Only Linux queues the notice before the change returns."""

import os
import re
import select
import sys
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from errors import BadInput, Call, Fix
from host.folders import Folder

IS_OFFERED = sys.platform == "linux"

# Network, FUSE and virtual-machine shares say nothing of what changes on their other side.
LOCAL_FILE_SYSTEMS = {"btrfs", "ext2", "ext3", "ext4", "f2fs", "overlay", "tmpfs", "xfs", "zfs"}


class Notice(NamedTuple):
    watch: int
    name: str
    is_of_folder: bool  # a subfolder, or the watched one's permissions
    is_overflow: bool  # others were dropped


class Notices:
    """Raises BadInput where this machine could watch and something is lacking."""

    def __init__(self) -> None:
        try:
            from inotify_simple import INotify, flags

            self._queue, self._flags = INotify(), flags
        except ImportError as error:
            raise BadInput(str(error), Fix("Run ", Call("setup", by_person=True))) from None
        except OSError as error:
            raise BadInput(str(error), "Raise fs.inotify.max_user_instances") from None
        self._changes = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
        self._changes |= flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE

    def watch(self, folder: Folder) -> int:
        """A folder keeps its number, and one that is swapped in for it gets another.

        Raises OSError where no watches are left, or there is no /proc.
        """
        return int(self._queue.add_watch(f"/proc/self/fd/{folder.descriptor}", self._changes))

    def unwatch(self, watch: int) -> None:
        with suppress(OSError):  # it went with its folder
            self._queue.rm_watch(watch)

    def read(self) -> list[Notice]:
        """What has been queued. It does not wait."""
        of_folder, overflow = self._flags.ISDIR, self._flags.Q_OVERFLOW
        return [
            Notice(each.wd, each.name, bool(each.mask & of_folder), bool(each.mask & overflow))
            for each in self._queue.read(timeout=0)
        ]


def is_local(folder: Folder) -> bool:
    """By the mount's number, since a Btrfs subvolume's device is not that of its mount."""
    about = Path(f"/proc/self/fdinfo/{folder.descriptor}").read_bytes()
    mount = re.search(rb"mnt_id:\s+(\d+)", about)
    if not mount:
        return False
    mounts = Path("/proc/self/mountinfo").read_bytes()
    found = re.search(rb"(?m)^%b .*? - (\S+)" % mount[1], mounts)
    return found is not None and os.fsdecode(found[1]) in LOCAL_FILE_SYSTEMS


def has_input(stream: IO[bytes], patience: float | None) -> bool:
    """Whether there is something to read within that many seconds. None waits for ever."""
    return bool(select.select([stream], [], [], patience)[0])
