"""What a confined harness sees of its own folders in the owner's home.

An author writes to the real ones, less the settings. A reviewer gets private ones that hold only
the settings and the login, so no file that an author leaves there can reach it, whatever its name.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from crew.harnesses import Harness
from host import files
from host.spool import read_untrusted

_EMPTY = {".json": "{}\n", ".jsonc": "{}\n", ".toml": ""}


class Mounts(NamedTuple):
    writable: list[Path]
    fixed: list[Path]  # read-only, though inside something writable
    instead: dict[Path, Path]  # what stands in for a path

    def on_host(self, path: Path) -> Path:
        return self.instead.get(path.resolve(), path)


@contextmanager
def shared(harness: Harness, aside: Path) -> Iterator[Mounts]:
    """Settings that were missing and could not be held so, if they appear, move to `aside`."""
    _make_missing(harness)
    settings = [path for path in harness.settings if _holder(harness, path)]
    missing = [path for path in settings if not os.path.lexists(path)]
    try:
        yield Mounts(harness.state, settings, {})
    finally:
        for path in filter(os.path.lexists, missing):
            shutil.move(path, aside / f"set-aside-{os.urandom(2).hex()}-{path.name}")


@contextmanager
def private(harness: Harness, folder: Path) -> Iterator[Mounts]:
    """Made in `folder`. A harness that names no settings or login could not start in such."""
    _make_missing(harness)
    if not any(_holder(harness, path) for path in (*harness.settings, *harness.login)):
        yield Mounts(harness.state, [], {})
        return
    folders = [path for path in harness.state if path.is_dir()]
    instead = {path: folder / str(number) for number, path in enumerate(harness.state)}
    for path in folders:
        instead[path].mkdir()
    copies = {}
    for path in (*harness.settings, *harness.login):
        if (holder := _holder(harness, path)) and path.exists():
            copy = instead[holder] / path.relative_to(holder)
            copy.parent.mkdir(parents=True, exist_ok=True)
            if path.is_dir():
                shutil.copytree(path, copy, symlinks=True, dirs_exist_ok=True)
            else:
                copies[path] = Path(shutil.copy(path, copy))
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


def _make_missing(harness: Harness) -> None:
    """Only what exists can be mounted. A file is made only in a format where empty says nothing."""
    for path in harness.state:
        if not (path.suffix or path.exists()):
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
    for path in (*harness.state, *harness.settings):
        if path.suffix in _EMPTY and _holder(harness, path) and not os.path.lexists(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(mode=0o600)
            path.write_text(_EMPTY[path.suffix])
