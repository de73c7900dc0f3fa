"""A clone that is its source in all that git knows: settings, filters, hooks, submodules, gaps.

It borrows the source's objects, and has no remote to push to. Making one runs nothing that is in
the commit.
"""

import os
import shutil
import time
from pathlib import Path

from host import git
from host.git import GitFailed
from host.git_settings import Settings
from host.trees import Trees

SUBMODULE = "160000"
_COPIED = ("shallow", "info/attributes", "info/exclude", "info/sparse-checkout")


def make(source: Trees, commit: str, folder: Path, branch: str = "") -> None:
    """With no branch, its HEAD is detached."""
    settings = Settings(source.top)
    start(source, folder)
    settings.give_to(folder)
    names = ["refs/tags", *([f"refs/heads/{own}"] if (own := source.branch()) else [])]
    refs = git.run(source.top, "for-each-ref", "--format=%(objectname) %(refname)", *names)
    (folder / ".git/packed-refs").write_bytes(refs.stdout)
    if branch:
        git.output(folder, "symbolic-ref", "HEAD", f"refs/heads/{branch}")
    git.output(folder, "update-ref", *([] if branch else ["--no-deref"]), "HEAD", commit)
    write_files(source, commit, folder)
    _require_as_committed(source, folder)
    for path, inner_commit in submodules(source, commit).items():
        inner = Trees(source.top / path)
        if not (is_checked_out(inner.top) and (folder / path).is_dir()):
            continue
        if not inner.has(inner_commit):
            message = f"The submodule {inner.top} lacks the commit {inner_commit[:10]}."
            raise GitFailed(message, "Run `git submodule update --recursive`.")
        make(inner, inner_commit, folder / path)


def start(source: Trees, folder: Path) -> None:
    """A repository with no commit, which can read all that the source has."""
    folder.mkdir(parents=True, exist_ok=True)
    asking = [word for name in ("objects", *_COPIED) for word in ("--git-path", name)]
    answer = git.output(source.top, "rev-parse", "--show-object-format", *asking)
    hashing, objects, *files = answer.split("\n")
    starting = ("init", "--quiet", "--template=", f"--object-format={hashing}")
    git.output(folder, *starting, environment={"GIT_DEFAULT_REF_FORMAT": "files"})
    borrow(folder, (source.top / objects).resolve())
    (folder / ".git/info").mkdir(exist_ok=True)
    for name, file in zip(_COPIED, files, strict=True):
        if (source.top / file).is_file():
            shutil.copyfile(source.top / file, folder / ".git" / name)


def borrow(clone: Path, objects: Path) -> None:
    (clone / ".git/objects/info/alternates").write_bytes(os.fsencode(objects) + b"\n")


def write_files(source: Trees, tree: str, folder: Path) -> None:
    """Fill a new clone and its index. The source does it, as it can fetch what it lacks.

    A sparse source gives its own set of files, and those that the tree changes outside the set.
    """
    settings = Settings(source.top)
    place = {"GIT_INDEX_FILE": str(folder / ".git/index"), "GIT_WORK_TREE": str(folder)}
    overruled = ["core.splitIndex=false", "index.sparse=false", "submodule.recurse=false"]
    overruled += (f"{each.key}={each.value}" for each in settings.filters_at_home())
    flags = [word for setting in overruled for word in ("-c", setting)]
    git.output(source.top, *flags, "read-tree", "--reset", "-u", tree, environment=place)
    if settings.is_on("core.sparsecheckout"):
        changes = source.changes(source.tree_of(source.resolve("HEAD")), tree)
        paths = b"".join(os.fsencode(path) + b"\0" for path, (_, new) in changes.items() if new)
        for step in (("update-index", "--no-skip-worktree"), ("checkout-index", "--force", "-u")):
            git.output(source.top, *flags, *step, "-z", "--stdin", environment=place, given=paths)


def _require_as_committed(source: Trees, folder: Path) -> None:
    """Or `git add` there would take for a change what nobody has changed."""
    differing = git.output(folder, "ls-files", "-z", "-t", "--deleted", "--modified").split("\0")
    if missing := [line[2:] for line in differing if line.startswith("R")]:
        message = f"Git could not check out {missing[0]} from {source.top}."
        raise GitFailed(message, "Run `git fsck` there, and see that its remote can be reached.")
    if any(differing):
        # They were committed before today's line ends or filter. Git sees that only because they
        # are as new as the index, to the second.
        time.sleep(1.1)
        os.utime(folder / ".git/index")


def submodules(source: Trees, commit: str) -> dict[str, str]:
    """The commit of each, by its path."""
    if not source.resolve(f"{commit}:.gitmodules"):
        return {}
    return {path: blob.id for path, blob in source.files(commit).items() if blob.mode == SUBMODULE}


def is_checked_out(folder: Path) -> bool:
    return os.path.lexists(folder / ".git")
