"""Have git merge entries by their fields. Both settings belong to one clone and never travel."""

import shlex
import sys
from pathlib import Path

from host import files, git

_SETTING = "merge.tropo-entry.driver"
_ATTRIBUTE = b"**/vault/files/**/*.md merge=tropo-entry\n"


def install(root: Path, python: str = sys.executable) -> None:
    """Does nothing outside a repository."""
    found = git.run(root, "rev-parse", "--git-path", "info/attributes")
    if not found.ok:
        return
    ours = shlex.join([Path(python).as_posix(), (root / ".tropo/tools/sync.py").as_posix()])
    # Git's own merge marks a real conflict, and also serves if the Studio has since been moved.
    by_lines = "git merge-file -L ours -L base -L theirs %A %O %B"
    command = f"{ours} --merge-entry %O %A %B >/dev/null 2>&1 || {by_lines}"
    if git.run(root, "config", _SETTING).text.strip() != command:
        git.output(root, "config", _SETTING, command)
    attributes = root / found.text.rstrip("\n")
    present = files.contents(attributes) or b""
    if _ATTRIBUTE not in present:
        files.replace_file(attributes, _ATTRIBUTE + present)  # first, so that the owner's lines win
