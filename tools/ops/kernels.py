"""The files of a kernel, for a new Studio or an update."""

import compileall
import os
from collections.abc import Iterator
from pathlib import Path

from rules.vault.kernel import MANIFEST

SOURCE = Path(__file__).resolve().parents[2]


def kernel_files(source: Path) -> dict[str, Path]:
    """Each kernel file by its path in a Studio. The source is a checkout, a package or a .tropo."""
    if (source / "kernel").is_dir():
        files = dict(files_below(source / "kernel", ".tropo/"))
        for folder in ("tools", "capsules", "playbooks", "vault_template"):
            files.update(files_below(source / folder, f".tropo/{folder}/"))
        return files
    return {path: file for path, file in files_below(source, ".tropo/") if path != MANIFEST}


def files_below(folder: Path, prefix: str) -> Iterator[tuple[str, Path]]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(
            name for name in folders if not name.endswith("cache__") and name[0] != "."
        )
        for name in sorted(set(names) - {".DS_Store"}):
            yield prefix + Path(parent, name).relative_to(folder).as_posix(), Path(parent, name)


def precompile(root: Path) -> None:
    """Where Python is told to write no bytecode, every command would compile the kernel anew."""
    compileall.compile_dir(root / ".tropo/tools", quiet=2)
