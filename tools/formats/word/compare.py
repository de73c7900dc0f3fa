"""Compare and merge two versions of a document's markdown."""

import subprocess
from difflib import unified_diff
from pathlib import Path
from tempfile import TemporaryDirectory


def differences(before: str, after: str) -> list[str]:
    """The lines removed (-) and added (+)."""
    old, new = ([line for line in text.split("\n") if line] for text in (before, after))
    lines = list(unified_diff(old, new, n=0, lineterm=""))[2:]
    return [f"{line[0]} {line[1:]}" for line in lines if not line.startswith("@@")]


def merge(base: str, ours: str, theirs: str) -> str | None:
    """Both sets of changes, or None where they touch the same or neighbouring lines."""
    with TemporaryDirectory() as folder:
        for name, text in (("ours", ours), ("base", base), ("theirs", theirs)):
            Path(folder, name).write_bytes(text.encode() + b"\n")
        command = ["git", "merge-file", "--stdout", "ours", "base", "theirs"]
        merged = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    return None if merged.returncode else merged.stdout.decode()
