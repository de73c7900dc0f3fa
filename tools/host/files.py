"""Read and replace files."""

import os
from collections.abc import Iterable
from pathlib import Path


def contents(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def replace_file(path: Path, content: bytes | Iterable[bytes]) -> None:
    """For derived files, which need no event: a reader sees the old bytes or the new."""
    folder = os.path.dirname(path) or "."  # as text, since views are written by the thousand
    if not os.path.isdir(folder):
        os.makedirs(folder, exist_ok=True)
    temporary = f"{folder}/.{os.getpid()}.tmp"
    try:
        with open(temporary, "wb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
        os.replace(temporary, path)
    except BaseException:
        Path(temporary).unlink(missing_ok=True)
        raise
