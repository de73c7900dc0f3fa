"""What a confined harness sees of its own folders in the owner's home.

An author writes to the real ones, less the settings. A reviewer gets private ones that hold only
the settings and the login, so no file that an author leaves there can reach it, whatever its name.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from crew.harnesses import Harness
from host import files
from host.spool import read_untrusted


class Mounts(NamedTuple):
    writable: list[Path]
    fixed: list[Path]  # read-only, though inside something writable
    instead: dict[Path, Path]  # what stands in for a path

    def on_host(self, path: Path) -> Path:
        return self.instead.get(path.resolve(), path)


def shared(harness: Harness) -> Mounts:
    """Only what exists can be mounted, so what is missing is made, empty."""
    for path in harness.state:
        if path.suffix == ".json" and not path.exists():
            _make_empty(path)
        elif not (path.suffix or path.exists()):
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
    fixed = [path for path in harness.settings if _holder(harness, path)]
    for path in fixed:
        if not path.exists():
            _make_empty(path)
    return Mounts(harness.state, fixed, {})


@contextmanager
def private(harness: Harness, folder: Path) -> Iterator[Mounts]:
    """Made in `folder`. A harness that names no settings or login could not start in such."""
    mounts = shared(harness)
    if not any(_holder(harness, path) for path in (*harness.settings, *harness.login)):
        yield mounts
        return
    folders = [path for path in harness.state if path.is_dir()]
    instead = {path: folder / str(number) for number, path in enumerate(harness.state)}
    for path in folders:
        instead[path].mkdir()
    copies = {}
    for path in (*harness.settings, *harness.login):
        if (holder := _holder(harness, path)) and path.is_file():
            copies[path] = instead[holder] / path.relative_to(holder)
            copies[path].parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copies[path])
    logins = {path: copy.read_bytes() for path, copy in copies.items() if path in harness.login}
    standing = {path.resolve(): stand_in for path, stand_in in instead.items() if stand_in.exists()}
    try:
        yield Mounts(list(standing.values()), [], standing)
    finally:
        for path, before in logins.items():
            _keep_renewed(path, before, copies[path])


def _keep_renewed(login: Path, before: bytes, copy: Path) -> None:
    """Renewing a token may have spent the one that the owner has."""
    with suppress(OSError):
        after = read_untrusted(copy)
        if after and after != before and files.contents(login) == before:
            files.replace_file(login.resolve(), after)


def _holder(harness: Harness, path: Path) -> Path | None:
    return next((state for state in harness.state if path.is_relative_to(state)), None)


def _make_empty(path: Path) -> None:
    with suppress(OSError):  # the harness will say so, if it needs it
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600, exist_ok=False)
        path.write_text("{}\n" if path.suffix.startswith(".json") else "")
