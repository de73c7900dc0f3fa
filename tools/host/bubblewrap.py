"""The command line that confines a program with bubblewrap."""

import functools
import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from host import processes

_BASE = (
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
    *("--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL", "--die-with-parent"),
)
# Agents' and daemons' sockets live here, and a read-only mount would not stop a connection.
_EMPTIED = (Path("/tmp"), Path("/var/tmp"), Path("/run"))
_RESOLVER = Path("/etc/resolv.conf")


def why_not() -> str:
    """Empty when programs can be confined here."""
    if sys.platform != "linux":
        return "the sandbox needs Linux"
    program = processes.find_program("bwrap")
    return _failure(program) if program else "bubblewrap is not installed"


@functools.cache
def _failure(program: str) -> str:
    tried = processes.run([program, *_BASE, "true"])
    return "" if tried.ok else f"bubblewrap does not work here: {tried.complaint}"


def wrapper(
    writable: Iterable[Path],
    readable: Iterable[Path],
    hidden: Iterable[Path],
    instead: Mapping[Path, Path],
) -> list[str]:
    """All is read-only, and the temporary folders are empty but for what is named.

    At each path of `instead` the program finds the other, which it may write if that is `writable`.
    """
    mounts: dict[Path, list[str]] = {}
    writable = list(writable)
    for path in _present(_EMPTIED):
        mounts[path] = ["--tmpfs", str(path)]
    for flag, paths in (("--ro-bind", [*readable, _RESOLVER]), ("--bind", writable)):
        for path in _present(paths):
            if path.parent != path and path not in _EMPTIED:
                mounts[path] = [flag, str(path), str(path)]
    for path in _present(hidden):
        cover = ["--tmpfs"] if path.is_dir() else ["--ro-bind", os.devnull]
        mounts[path] = [*cover, str(path)]
    for place, folder in instead.items():
        mounts = {path: mount for path, mount in mounts.items() if not path.is_relative_to(place)}
        mounts[place] = ["--bind" if folder in writable else "--ro-bind", str(folder), str(place)]
    outer_first = sorted(mounts, key=lambda path: len(path.parts))
    return ["bwrap", *_BASE, *(word for path in outer_first for word in mounts[path]), "--"]


def _present(paths: Iterable[Path]) -> list[Path]:
    return [path.resolve() for path in paths if os.path.exists(path)]
