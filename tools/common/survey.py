"""Which files are indexed, and their stamps now. Every read of the vault starts here."""

import os
import zlib
from collections.abc import Callable

from common.database import STAMPED

Endings = tuple[str, ...]
Listing = tuple[list[str], list[str], list[int]]  # subfolders, files, and the files' stamps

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


def list_folder(descriptor: int, endings: Endings) -> tuple[list[str], list[str]]:
    subfolders, files = [], []
    for item in os.scandir(descriptor):
        if not item.is_dir(follow_symlinks=False):
            files.append(item.name)
        elif item.name[0] != "." and item.name != "__pycache__":
            subfolders.append(item.name)
    if endings == _SETTINGS:
        return subfolders, [name for name in files if name in endings]
    return subfolders, [name for name in files if name.endswith(endings) and name[0] != "."]


def look_at(descriptor: int, endings: Endings) -> Listing:
    subfolders, names = list_folder(descriptor, endings)
    try:
        stamps = [hash(STAMPED(os.stat(name, dir_fd=descriptor))) for name in names]
    except OSError:
        stamps = [stamp_or_zero(name, descriptor) for name in names]
    return subfolders, names, stamps


def stamp_or_zero(name: str, folder: int) -> int:
    try:
        return hash(STAMPED(os.stat(name, dir_fd=folder)))
    except OSError:
        return 0  # reading it will say what is wrong


class Survey:
    def __init__(self, root: str, look: Callable[[int, Endings], Listing] = look_at) -> None:
        self._root, self._look = root, look
        self._folders: list[tuple[str, list[str], tuple[int, ...]]] = []
        self._scan("", 0, _SETTINGS)
        for folder, depth, endings in _PLACES:
            self._scan(f"{folder}/", depth, endings)
        # Equal fingerprints spare a comparison file by file.
        self.fingerprint = hash(
            tuple(
                (zlib.crc32(os.fsencode(f + "/".join(names))), s) for f, names, s in self._folders
            )
        )

    def stamps(self) -> dict[str, int]:
        found = {}
        for folder, names, stamps in self._folders:
            for name, stamp in zip(names, stamps, strict=True):
                path = folder + name
                found[path if path.isascii() else storable(path)] = stamp
        found.pop(_SHIM, None)
        return found

    def _scan(self, folder: str, depth: int, endings: Endings) -> None:
        try:
            descriptor = os.open(f"{self._root}/{folder}", os.O_RDONLY | os.O_DIRECTORY)
        except (FileNotFoundError, NotADirectoryError):
            return
        try:
            subfolders, names, stamps = self._look(descriptor, endings)
        finally:
            os.close(descriptor)
        for name in subfolders if depth else ():
            self._scan(f"{folder}{name}/", depth - 1, endings)
        self._folders.append((folder, names, tuple(stamps)))
