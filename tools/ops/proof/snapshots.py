"""Record a checkout as a git tree, uncommitted files included and private ones left out."""

import json
import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from common.studio import Studio
from formats.credentials import find_credentials
from formats.suites import matches
from host import copies, git
from host.trees import Trees, top_of
from rules.proof import terms
from rules.proof.terms import Terms
from rules.work import dispatching
from rules.work.marks import Snapshot
from store.entry import sha256

REFS = "refs/tropo/snapshots"
LARGEST_FILE = 5 * 2**20
MOST_NEW_FILES = 5000
UNCHANGED = "untracked, and as it was at the claim"
CARRIED, MADE = "carried", "made by a tool"


class Taken(NamedTuple):
    head: str
    branch: str
    tree: str
    left_out: dict[str, str]  # why, by path
    untracked: dict[str, str]  # the hash of each file that stays out for as long as it is unchanged


class Details(NamedTuple):
    """These name the owner's files, so they stay in the repository and out of the shared log."""

    left_out: dict[str, str]
    untracked: dict[str, str]


def trees_at(studio: Studio, folder: Path) -> Trees | None:
    """None where the folder is not in git. A Studio's own records are no part of any code."""
    top = top_of(folder) if folder.is_dir() else None
    if top is None:
        return None
    records = (studio.root / name for name in dispatching.LIVE)
    return Trees(top, [p.relative_to(top).as_posix() for p in records if top in p.parents])


def repository_of(studio: Studio, snapshot: Snapshot) -> Trees | None:
    """None unless this machine has the snapshot."""
    trees = trees_at(studio, terms.folder_named(studio, snapshot["repo"]))
    return trees if trees and trees.has(snapshot["tree"], snapshot["base"]) else None


def are_here(studio: Studio, taken: list[Snapshot]) -> bool:
    """Whether this machine has them all. It asks git."""
    return all(repository_of(studio, snapshot) for snapshot in taken)


def checkout_of(studio: Studio, snapshot: Snapshot) -> Path:
    """Its top. Projects in several folders of one repository share it."""
    if snapshot["worktree"]:
        return Path(snapshot["worktree"])
    folder = terms.folder_named(studio, snapshot["repo"])
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)


def take(
    trees: Trees,
    folder: Path,
    agreed: Terms,
    known: Collection[str],
    untracked: Mapping[str, str] | None,
) -> Taken:
    """`known` are new files that were handed in before. `untracked` are those that the claim found;
    without it, all other new files are taken to be their owner's."""
    head = trees.resolve("HEAD")
    prefix = folder.resolve().relative_to(trees.top)
    carried = [
        f"{(prefix / path).as_posix()}/" for path in copies.carried_paths(folder, agreed.carry)
    ]
    wanted, removed, left_out, unchanged = [], [], {}, {}
    for path, code in trees.status().items():
        file, is_new = trees.top / path, code[0] in "?A!" or code[1] == "A"
        if code == "D " or (code[1] == "D" and code[0] != "U"):
            removed.append(path)
        elif is_new and (why := _why_never_taken(path, code, agreed, carried)):
            left_out[path] = why
        elif agreed.suites.is_private(path):
            left_out[path] = "named like a credential"
        elif not os.path.isfile(file) or file.is_symlink():  # gone, a link or a submodule
            if not is_new or path in known or (untracked is not None and path not in untracked):
                wanted.append(path)
            else:
                left_out[path], unchanged[path] = UNCHANGED, ""
        elif not os.access(file, os.R_OK) or file.stat().st_size > LARGEST_FILE:
            left_out[path] = "unreadable, or larger than 5 MiB"
        else:
            content = file.read_bytes()
            digest = sha256(content)
            is_staged = code != "??"
            is_owners = untracked.get(path) == digest if untracked is not None else not is_staged
            if is_new and path not in known and is_owners:
                left_out[path], unchanged[path] = UNCHANGED, digest
            elif kind := _new_credential(trees, path, content):
                left_out[path] = f"it holds {kind}"
            else:
                wanted.append(path)
    if len(wanted) > MOST_NEW_FILES:
        message = (
            f"{trees.top} has {len(wanted):,} uncommitted files; the most is {MOST_NEW_FILES:,}."
        )
        raise git.GitFailed(message, "Commit them, or add what tools made to .gitignore.")
    tree = trees.with_files(trees.tree_of(head), dict.fromkeys(removed))
    tree = trees.with_live_files(tree, wanted)
    return Taken(head, trees.branch(), tree, left_out, unchanged)


def _why_never_taken(path: str, code: str, agreed: Terms, carried: list[str]) -> str:
    if f"{path.rstrip('/')}/".startswith(tuple(carried)):
        return CARRIED
    if matches(path, agreed.suites.data["generated"]):
        return MADE
    if code == "!!":
        return "ignored"
    if path.endswith("/"):
        return "a repository of its own"
    return ""


def _new_credential(trees: Trees, path: str, content: bytes) -> str:
    """One that is committed already is in git's objects whatever we do."""
    for kind, match in find_credentials(content.decode("latin-1")):
        committed = git.run(trees.top, "cat-file", "blob", f"HEAD:{path}").stdout
        if match[0].encode("latin-1") not in committed:
            return kind
    return ""


def keep(trees: Trees, task: str, taken: Taken, base: str) -> str:
    """Returns a ref that no push sends unasked. `git show` of it is the task's diff."""
    details = Details(dict(list(taken.left_out.items())[:200]), taken.untracked)
    before = trees.commit(base, taken.head, f"Without task {task}\n")
    kept = trees.commit(taken.tree, before, f"Task {task}\n\n{json.dumps(details)}\n")
    ref = f"{REFS}/{task}/{kept[:12]}"
    git.output(trees.top, "update-ref", ref, kept)
    return ref


def details_of(trees: Trees, snapshot: Snapshot) -> Details | None:
    """None where the ref is not in this repository."""
    with suppress(ValueError, TypeError):
        return Details(*json.loads(trees.message(snapshot["ref"]).partition("\n\n")[2]))
    return None


def uncommitted(trees: Trees, snapshot: Snapshot) -> list[str]:
    """The paths that the snapshot had otherwise than its commit."""
    if not trees.has(snapshot["tree"]) or (snapshot["head"] and not trees.has(snapshot["head"])):
        return []
    return list(trees.changes(trees.tree_of(snapshot["head"]), snapshot["tree"]))
