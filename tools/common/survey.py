"""Which files are indexed, and their stamps now. Every read of the vault starts here."""

import os
import zlib

from common.database import STAMPED

OWN_FOLDERS = ("capsules", "tools", "playbooks", "roles", "skills", "actions", "modes")

# (folder, how many levels below it, endings)
_PLACES: tuple[tuple[str, int, tuple[str, ...]], ...] = (
    ("vault/files", 9, (".md",)),
    ("recycle", 1, (".md",)),
    (".tropo", 9, ("",)),
    *((f"vault/{name}", 1, (".md", ".py")) for name in OWN_FOLDERS),
)
_SHIM = "vault/tools/common.py"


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


class Survey:
    def __init__(self, root: str) -> None:
        self._root = root
        self._folders: list[tuple[str, list[str], tuple[int, ...]]] = []
        self._scan("", 0, ("STUDIO.md",))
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

    def _scan(self, folder: str, depth: int, endings: tuple[str, ...]) -> None:
        try:
            descriptor = os.open(f"{self._root}/{folder}", os.O_RDONLY | os.O_DIRECTORY)
        except (FileNotFoundError, NotADirectoryError):
            return
        try:
            files = []
            for item in os.scandir(descriptor):
                if item.is_dir(follow_symlinks=False):
                    if depth and item.name[0] != "." and item.name != "__pycache__":
                        self._scan(f"{folder}{item.name}/", depth - 1, endings)
                else:
                    files.append(item.name)
            names = [name for name in files if name.endswith(endings) and name[0] != "."]
            names = names if folder else [name for name in names if name in endings]
            try:
                stamps = [hash(STAMPED(os.stat(name, dir_fd=descriptor))) for name in names]
            except OSError:
                stamps = [_stamp_or_zero(name, descriptor) for name in names]
            self._folders.append((folder, names, tuple(stamps)))
        finally:
            os.close(descriptor)


def _stamp_or_zero(name: str, folder: int) -> int:
    try:
        return hash(STAMPED(os.stat(name, dir_fd=folder)))
    except OSError:
        return 0  # reading it will say what is wrong
