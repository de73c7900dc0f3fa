"""Which files are indexed, and their stamps now. Every read of the vault starts here."""

import os
import zlib
from collections.abc import Callable, Collection, Iterable
from functools import cached_property

from host.folders import Folder

Endings = tuple[str, ...]

OWN_FOLDERS = ("capsules", "tools", "playbooks", "roles", "skills", "actions", "modes")

# (folder, how many levels below it, endings)
_PLACES: tuple[tuple[str, int, Endings], ...] = (
    ("vault/files", 9, (".md",)),
    ("recycle", 1, (".md",)),
    (".tropo", 9, ("",)),
    *((f"vault/{name}", 1, (".md", ".py")) for name in OWN_FOLDERS),
)
_SHIM = "vault/tools/common.py"
_SETTINGS = ("STUDIO.md",)  # a whole name, not an ending


def is_indexed(path: str) -> bool:
    hidden = "/." in path or "/__pycache__/" in path or path == _SHIM
    return path == "STUDIO.md" or any(
        path.startswith(f"{folder}/") and path.endswith(endings) and not hidden
        for folder, depth, endings in _PLACES
        if path.count("/") <= folder.count("/") + 1 + depth
    )


def storable(path: str) -> str:
    """SQLite and JSON hold only Unicode, so any other byte of a name is spelt out as `\\xe9`."""
    return os.fsencode(path).decode(errors="backslashreplace")


class Listing:
    """One folder: its subfolders, its indexed files and their stamps."""

    def __init__(self, subfolders: list[str], names: Collection[str], stamps: Collection[int]):
        self.subfolders, self.names, self.stamps = subfolders, names, stamps

    @cached_property
    def by_name(self) -> dict[str, int]:
        return dict(zip(self.names, self.stamps, strict=True))


_ABSENT = Listing([], (), ())


def wanted(names: Iterable[str], endings: Endings) -> list[str]:
    if endings == _SETTINGS:
        return [name for name in names if name in endings]
    return [name for name in names if name.endswith(endings) and name[0] != "."]


def list_folder(folder: Folder) -> tuple[list[str], list[str]]:
    subfolders, files = folder.names()
    return [name for name in subfolders if name[0] != "." and name != "__pycache__"], files


def look_at(folder: Folder, endings: Endings) -> Listing:
    """A file that cannot be looked at is listed too: reading it will say what is wrong."""
    subfolders, files = list_folder(folder)
    names = wanted(files, endings)
    return Listing(subfolders, names, folder.stamps(names))


class Survey:
    def __init__(self, root: str, look: Callable[[Folder, Endings], Listing] = look_at) -> None:
        self._root, self._look = root, look
        self._folders: dict[str, Listing] = {}
        self._scan("", 0, _SETTINGS)
        for folder, depth, endings in _PLACES:
            self._scan(f"{folder}/", depth, endings)

    @cached_property
    def fingerprint(self) -> int:
        """Equal fingerprints spare a comparison file by file."""
        return hash(
            tuple(
                (zlib.crc32(os.fsencode(folder + "/".join(listing.names))), *listing.stamps)
                for folder, listing in self._folders.items()
            )
        )

    def stamps(self, only: Iterable[str] | None = None) -> dict[str, int]:
        """By path: of every file, or of those named that exist."""
        found = {}
        if only is None:
            for folder, listing in self._folders.items():
                for name, stamp in zip(listing.names, listing.stamps, strict=True):
                    path = folder + name
                    found[path if path.isascii() else storable(path)] = stamp
        else:
            for path in only:
                name = path.rpartition("/")[2]
                if name in (stamps := self._in(path.removesuffix(name))):
                    found[path] = stamps[name]
        found.pop(_SHIM, None)
        return found

    def differences(self, other: "Survey") -> set[str]:
        paths = set()
        for folder in self._folders.keys() | other._folders.keys():
            ours, theirs = self._in(folder), other._in(folder)
            if ours is not theirs:
                paths |= {storable(folder + name) for name, _ in ours.items() ^ theirs.items()}
        return paths

    def _in(self, folder: str) -> dict[str, int]:
        return self._folders.get(folder, _ABSENT).by_name

    def _scan(self, folder: str, depth: int, endings: Endings) -> None:
        try:
            opened = Folder(f"{self._root}/{folder}")
        except (FileNotFoundError, NotADirectoryError):
            return
        try:
            listing = self._folders[folder] = self._look(opened, endings)
        finally:
            opened.close()
        if depth:
            for name in listing.subfolders:
                self._scan(f"{folder}{name}/", depth - 1, endings)
