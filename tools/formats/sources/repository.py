"""Reads the documents that a git repository tracks."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from errors import BadInput
from formats import records
from formats.records import Record, Skip
from formats.sources import documents

TIME_LIMIT_SECONDS = 300


def read(root: Path) -> Iterator[Record | Skip]:
    """Tracked files as they are on disk; `revision` is set on those that match the commit."""
    revision = _git(root, "rev-parse", "HEAD").strip()
    tracked = set(_git(root, "ls-files", "-z").split("\0"))
    edited = set(_git(root, "diff-index", "--name-only", "--relative", "-z", "HEAD").split("\0"))
    for path in records.walk(root):
        source = path.source if isinstance(path, Skip) else records.relative(path, root)
        if source in tracked:
            found = path if isinstance(path, Skip) else documents.read_file(path, source)
            if isinstance(found, Record) and source not in edited:
                found.fields["revision"] = revision
            yield found


def read_remote(url: str) -> Iterator[Record | Skip]:
    with tempfile.TemporaryDirectory() as folder:
        _git(Path(folder), "clone", "--quiet", "--depth=1", "--", url, ".")
        yield from read(Path(folder))


def _git(folder: Path, *arguments: str) -> str:
    fix = "Check the repository and that it has a commit, or read it with --kind folder."
    # A repository's own settings could name a file watcher for git to run.
    command = ["git", "-c", "core.fsmonitor=false", "-C", str(folder), *arguments]
    environment = os.environ | {"GIT_TERMINAL_PROMPT": "0"}
    try:
        run = subprocess.run(
            command, capture_output=True, env=environment, timeout=TIME_LIMIT_SECONDS, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise BadInput(f"git {arguments[0]} did not finish: {error}", fix) from error
    if run.returncode:
        cause = run.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise BadInput(f"git {arguments[0]} failed: {cause}", fix)
    return run.stdout.decode(errors="replace")
