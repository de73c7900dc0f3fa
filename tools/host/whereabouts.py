"""Which Studio a folder belongs to: the one around it, or the one that its repository is linked to.

The `tropo` command loads this file alone, before it knows whose kernel to import. So it imports
nothing of ours, and it reads git's files, since starting git would double a quick command's time.
"""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

# In git's own folder, which all worktrees share and no commit holds.
LINK = "tropo/link.json"


class Link(NamedTuple):
    studio: Path
    project: str


def git_folder(checkout: Path) -> Path | None:
    """The one that all worktrees share, if this folder is the top of any of them."""
    try:
        own = _own_git_folder(checkout)
        if (own / "commondir").is_file():
            own = own / (own / "commondir").read_text("utf-8").strip()
        return own.resolve() if own.is_dir() else None
    except (OSError, ValueError):
        return None


def _own_git_folder(checkout: Path) -> Path:
    own = checkout / ".git"
    if own.is_file():
        return checkout / own.read_text("utf-8").removeprefix("gitdir:").strip()
    return own


def is_merging(folder: Path) -> bool:
    """Whether a merge is under way in the checkout that the folder lies in."""
    top = next(filter(git_folder, (folder, *folder.parents)), None)
    return top is not None and (_own_git_folder(top) / "MERGE_HEAD").exists()


def link_of(checkout: Path) -> Link | None:
    """A link that cannot be read is none, and linking again mends it."""
    shared = git_folder(checkout)
    if shared is None:
        return None
    try:
        stated = json.loads((shared / LINK).read_bytes())
        return Link(Path(stated["studio"]), str(stated["project"]))
    except (OSError, ValueError, KeyError, TypeError):
        return None


def candidates(start: Path) -> Iterator[Path]:
    """The folders that may be this one's Studio, nearest first."""
    for folder in (start, *start.parents):
        yield folder
        if link := link_of(folder):
            yield link.studio


def linked_checkout(start: Path) -> tuple[Path, Link] | None:
    """The top of the nearest linked checkout, unless a Studio is nearer."""
    for folder in (start, *start.parents):
        if os.path.isdir(folder / ".tropo/capsules"):
            break
        if link := link_of(folder):
            return folder, link
    return None
