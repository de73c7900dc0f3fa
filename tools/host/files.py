"""Read, replace and sync files."""

import os
import stat
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from io import FileIO
from operator import attrgetter
from pathlib import Path
from typing import TypeVar

Outcome = TypeVar("Outcome")

_IS_WINDOWS = sys.platform == "win32"
REPLACES_OPEN_FILES = not _IS_WINDOWS
_PATIENCE_SECONDS = 5
_CHANGED = "st_mtime_ns" if _IS_WINDOWS else "st_ctime_ns"  # whose ctime is when a file was made
CHANGED_NS = attrgetter(_CHANGED)
STAMPED = attrgetter("st_size", "st_ino", "st_mtime_ns", _CHANGED)
READ_AT_ONCE = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


def stamp(status: os.stat_result) -> int:
    """Changes whenever the file does, even if git puts back the same size and inode."""
    return hash(STAMPED(status))


def patiently(act: Callable[..., Outcome], *arguments: object) -> Outcome:
    """Windows refuses to replace or remove a file while a reader or a virus scanner has it open,
    and to open one while it is being replaced. Either soon passes."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            return act(*arguments)
        except PermissionError:
            if REPLACES_OPEN_FILES or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def move_over(source: Path | str, target: Path | str) -> None:
    patiently(os.replace, source, target)


def remove(path: Path) -> None:
    with suppress(FileNotFoundError):
        patiently(os.unlink, path)


def contents(path: Path | str) -> bytes | None:
    try:
        with patiently(FileIO, path) as file:
            return file.readall()
    except FileNotFoundError:
        return None


def read_at_most(path: str, size: int) -> tuple[os.stat_result, bytes]:
    """It never waits, as opening a pipe otherwise would."""
    with open(patiently(os.open, path, READ_AT_ONCE), "rb") as file:
        status = os.fstat(file.fileno())
        return status, file.read(min(status.st_size, size))


def replace_file(path: Path | str, content: bytes | Iterable[bytes], durable: bool = True) -> None:
    """A reader sees the old bytes or the new, and on failure the old remain. No event is logged.

    A file that is not `durable` may be empty after a power cut, which suits one that is derived.
    """
    folder = os.path.dirname(path) or "."  # as text, since views are written by the thousand
    try:
        mode = stat.S_IMODE(os.stat(path).st_mode)
    except FileNotFoundError:
        mode = None
        _make_folder(folder, durable)
    temporary = f"{folder}/.{os.urandom(8).hex()}.tmp"
    try:
        with open(temporary, "xb") as file:
            if mode is not None:
                with suppress(PermissionError):  # a file system that has no modes
                    os.chmod(temporary, mode)
            file.writelines([content] if isinstance(content, bytes) else content)
            if durable:
                file.flush()
                sync_open(file.fileno())
        move_over(temporary, path)
    except BaseException:
        Path(temporary).unlink(missing_ok=True)
        raise
    if durable:
        sync(folder)


def make_executable(path: Path) -> None:
    path.chmod(path.stat().st_mode | stat.S_IXUSR)


def _make_folder(folder: str, durable: bool) -> None:
    if os.path.isdir(folder):
        return
    parent = os.path.dirname(folder) or "."
    if parent != folder:
        _make_folder(parent, durable)
    os.makedirs(folder, exist_ok=True)
    if durable:
        sync(parent)


def stage(path: Path, content: bytes) -> None:
    """Write a file that is about to be synced together with others."""
    with open(path, "wb") as file:
        file.write(content)
        file.flush()
        # On Linux this starts the write to disk, so that the files wait together.
        if hasattr(os, "posix_fadvise"):
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def sync(path: Path | str) -> None:
    """Wait until a file's bytes, or a folder's names, are on the disk."""
    access = os.O_RDONLY
    if sys.platform == "win32":
        if os.path.isdir(path):
            return  # Windows cannot open a folder
        access = os.O_RDWR  # and flushes only what is open for writing
    descriptor = os.open(path, access)
    try:
        sync_open(descriptor)
    finally:
        os.close(descriptor)


def sync_open(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":  # whose fsync leaves the bytes in the drive's own cache
        import fcntl

        with suppress(OSError):  # a network file system may not offer it
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
