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
    for path, inner_commit in submodules(source, commit).items():
        inner = Trees(source.top / path)
        if not (is_checked_out(inner.top) and (folder / path).is_dir()):
            continue
        if not inner.has(inner_commit):
            message = f"The submodule {inner.top} lacks the commit {inner_commit[:10]}."
            raise GitFailed(message, "Run `git submodule update --recursive`.")
        make(inner, inner_commit, folder / path)


def start(source: Trees, folder: Path) -> Path:
    """A repository with no commit. Returns the source's folder of objects, which it borrows."""
    folder.mkdir(parents=True, exist_ok=True)
    asking = [word for name in ("objects", *_COPIED) for word in ("--git-path", name)]
    answer = git.output(source.top, "rev-parse", "--show-object-format", *asking)
    hashing, objects, *files = answer.split("\n")
    starting = ("init", "--quiet", "--template=", f"--object-format={hashing}")
    git.output(folder, *starting, environment={"GIT_DEFAULT_REF_FORMAT": "files"})
    borrowed = (source.top / objects).resolve()
    borrow(folder, borrowed)
    (folder / ".git/info").mkdir(exist_ok=True)
    for name, file in zip(_COPIED, files, strict=True):
        if (source.top / file).is_file():
            shutil.copyfile(source.top / file, folder / ".git" / name)
    return borrowed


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
    _settle_index(settings, folder)


def _settle_index(settings: Settings, folder: Path) -> None:
    """See that git there takes nothing for a change that nobody has made."""
    off = ("clean=", "process=", "required=false")
    flags = [w for n in settings.filter_names() for key in off for w in ("-c", f"filter.{n}.{key}")]
    differing = git.output(folder, *flags, "ls-files", "-z", "-t", "--deleted", "--modified")
    if missing := [line[2:] for line in differing.split("\0") if line.startswith("R")]:
        message = f"Git could not check out {missing[0]} from {settings.top}."
        raise GitFailed(message, "Run `git fsck` there, and see that its remote can be reached.")
    if differing:
        # They are filtered, or were committed before today's rule for line ends. Git reads a file
        # again only while the index is of the same second.
        time.sleep(1.05 - time.time() % 1)
        os.utime(folder / ".git/index")


def submodules(source: Trees, commit: str) -> dict[str, str]:
    """The commit of each, by its path."""
    if not source.resolve(f"{commit}:.gitmodules"):
        return {}
    return {path: blob.id for path, blob in source.files(commit).items() if blob.mode == SUBMODULE}


def is_checked_out(folder: Path) -> bool:
    return os.path.lexists(folder / ".git")
