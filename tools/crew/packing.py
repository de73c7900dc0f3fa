"""Get all that a run made out of a clone that it has had.

The clone's settings can name programs, so git runs there only as the run itself did: confined, and
with nothing left running afterwards.
"""

import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from crew.branches import Branch, Repository, identity
from errors import Refused, TropoError, explain
from formats.suites import matches
from host import clones, git, lfs
from host.git import GitFailed
from host.git_settings import Settings
from host.processes import Finished
from rules.work.unattended import EXECUTOR

KEPT = "kept"  # in a run's record: what it made that is no part of its branch
_SECONDS = 600
_SET_ASIDE = "refs/set-aside"

Wrapper = Callable[[Sequence[Path]], Sequence[str]]  # given what may be written


class UsedClone:
    def __init__(self, folder: Path, wrapper: Sequence[str]) -> None:
        self.folder, self.wrapper = folder, wrapper

    def inside(self, path: str) -> "UsedClone":
        return UsedClone(self.within(path), self.wrapper)

    def within(self, path: str) -> Path:
        """Git's answer here is the run's word, so it may not lead outside."""
        found = self.folder / path
        if self.folder not in found.parents or found.parent.resolve() != found.parent:
            raise GitFailed(f"{path} leads out of the clone.", f"Look at {self.folder}.")
        if found.name == "..":
            raise GitFailed(f"{path} is not a file's name.", f"Look at {self.folder}.")
        return found

    def succeeds(self, *arguments: str) -> bool:
        return self._git(arguments).ok

    def git(self, *arguments: str) -> str:
        done = self._git(arguments)
        if not done.ok:
            raise GitFailed(done.complaint[:400] or "it failed", f"Look at {self.folder}.")
        return os.fsdecode(done.stdout).rstrip("\n")

    def listed(self, *arguments: str) -> list[str]:
        return [line for line in self.git("ls-files", "-z", *arguments).split("\0") if line]

    def _git(self, arguments: Sequence[str]) -> Finished:
        author = identity(EXECUTOR)
        return git.run_confined(
            self.folder, *arguments, wrapper=self.wrapper, environment=author, timeout=_SECONDS
        )


def require_working_filters(branch: Branch, work: Path, wrapper: Wrapper) -> None:
    """Before an author starts, since its work could not be committed without them."""
    for repo, top in zip(branch.repos, branch.tops(work), strict=True):
        for name in Settings(repo.top).filter_names():
            clone = UsedClone(top, wrapper([top]))
            paths = (p for p in clone.listed(f":(attr:filter={name})") if (top / p).is_file())
            try:
                if path := next(paths, None):
                    clone.git("hash-object", "--", path)
            except GitFailed as error:
                message = f"The filter `{name}` of {repo.top} fails in a run: {error.message}"
                raise Refused(message, "See that it needs nothing that is hidden.") from None


class Packer:
    """`reproducible` are patterns for ignored files that a tool can make again."""

    def __init__(
        self, branch: Branch, message: str, record: Path, reproducible: Sequence[str]
    ) -> None:
        self._branch, self._message, self._record = branch, message, record
        self._reproducible = reproducible

    def collect(self, work: Path, wrapper: Wrapper) -> None:
        """Bring each clone's work into its repository. A clone that will not go is kept whole."""
        branch, faults = self._branch, []
        for repo, base, top in zip(branch.repos, branch.bases, branch.tops(work), strict=True):
            if not top.is_dir():
                continue
            try:
                with tempfile.TemporaryDirectory(dir=work.parent) as out:
                    clone = UsedClone(top, wrapper([top, Path(out)]))
                    self._bring_back(clone, repo, base["commit"], Path(out), Path(top.name))
            except (TropoError, OSError) as error:
                kept = shutil.move(top, self._record / top.name)
                said = explain(error).message
                faults.append(f"Its work could not be committed, and is in {kept}: {said}")
        branch.look_up()
        self._keep_loose(work)
        if faults:
            raise Refused(" ".join(faults), "Copy what you want from there.")

    def _bring_back(
        self, clone: UsedClone, repo: Repository, base: str, out: Path, name: Path
    ) -> None:
        ref, kept = self._branch.ref, self._record / KEPT / name
        if clone.folder.is_symlink() or not clones.is_checked_out(clone.folder):
            raise GitFailed(f"{name} is no longer a repository.", f"Look at {clone.folder}.")
        _remove_locks(clone.folder / ".git")
        known = clones.submodules(repo.trees, base)
        for path, commit in known.items():
            if clones.is_checked_out(repo.top / path) and _has_files(clone.within(path)):
                inner = Repository(repo.top / path)
                self._bring_back(clone.inside(path), inner, commit, out, name / path)
        self._dissolve_nested(clone, repo, base, kept)
        self._commit(clone)
        self._follow_head(clone)
        self._keep_ignored(clone, kept)
        lfs.take(clone.folder, repo.top)
        if bundle := _bundle(clone, out, ref, "--not", base):
            repo.take(bundle, ref, ref)
        elif undone := repo.trees.resolve(ref):  # or what its author took back would land
            repo.shelve(self._branch.name, undone)
            repo.git("branch", "--quiet", "--delete", "--force", self._branch.name)
        aside = ("--branches", f"--glob={_SET_ASIDE}", "--not", ref, base, "--tags")
        if bundle := _bundle(clone, out, *aside):
            kept.mkdir(parents=True, exist_ok=True)
            shutil.move(bundle, kept / "other-commits.bundle")

    def _dissolve_nested(self, clone: UsedClone, repo: Repository, base: str, kept: Path) -> None:
        """Of a folder with its own .git, git would commit a pointer and none of the files."""
        known, seen = repo.trees.files(base), set[str]()
        while found := [path for path in _nested(clone) if path not in seen]:
            seen.update(found)
            for path in found:
                inner = clone.inside(path)
                is_known = path in known and known[path].mode == clones.SUBMODULE
                is_brought_back = is_known and clones.is_checked_out(repo.top / path)
                if is_brought_back or not _has_files(inner.folder):
                    continue
                if _is_published_submodule(clone, path):
                    continue
                if is_known:
                    message = f"It wrote in the submodule {path}, which is not checked out."
                    raise GitFailed(message, "Run `git submodule update --init`.")
                if clones.is_checked_out(inner.folder):
                    history = kept / f"{path}.{os.urandom(2).hex()}.git"
                    _make_room(history)
                    shutil.move(inner.folder / ".git", history)
                clone.git("update-index", "--force-remove", "--", path)

    def _commit(self, clone: UsedClone) -> None:
        """What is left over. The hooks may mend it; their refusal counts with the checks."""
        committing = ("commit", "--quiet", "--no-gpg-sign", "-m", self._message)
        if _stages_anything(clone) and not clone.succeeds(*committing) and _stages_anything(clone):
            clone.git("-c", f"core.hooksPath={os.devnull}", *committing)

    def _follow_head(self, clone: UsedClone) -> None:
        """The branch follows HEAD, unless the run ended on a commit that adds nothing to it."""
        ref = self._branch.ref
        aside = clone.git("stash", "list", "--format=%H").split()
        if not clone.succeeds("merge-base", "--is-ancestor", "HEAD", ref):
            aside += clone.git("for-each-ref", "--format=%(objectname)", ref).split()
            clone.git("update-ref", ref, "HEAD")
        for commit in aside:
            clone.git("update-ref", f"{_SET_ASIDE}/{commit}", commit)

    def _keep_loose(self, work: Path) -> None:
        """What is in no clone, as is all that a run without a repository writes."""
        tops = self._branch.tops(work)
        for folder, inner, names in os.walk(work):
            below = (Path(folder, name) for name in inner)
            inner[:] = [each.name for each in below if not (each in tops or _is_cache(each))]
            for source in (Path(folder, name) for name in names):
                path = source.relative_to(work).as_posix()
                is_plain = source.is_file() and not source.is_symlink()
                if is_plain and not matches(path, self._reproducible):
                    _make_room(target := self._record / KEPT / "loose" / path)
                    shutil.copyfile(source, target)

    def _keep_ignored(self, clone: UsedClone, kept: Path) -> None:
        for path in clone.listed("--others", "--ignored", "--exclude-standard"):
            if matches(path, self._reproducible):
                continue
            source, target = clone.within(path), kept / "ignored" / path
            if source.is_symlink() or any(map(_is_cache, source.parents[: path.count("/")])):
                continue
            _make_room(target)
            if source.is_file():
                shutil.copyfile(source, target)
            elif source.is_dir():  # a repository of its own
                shutil.copytree(source, target, symlinks=True)


def _remove_locks(git_folder: Path) -> None:
    """A git that was killed leaves them, and nothing of the run is alive to hold one."""
    if not git_folder.is_symlink():
        for folder, _, names in os.walk(git_folder):
            for name in names:
                if name.endswith(".lock"):
                    os.unlink(os.path.join(folder, name))


def _nested(clone: UsedClone) -> list[str]:
    """The folders that git takes for other repositories."""
    staged = (line for line in clone.listed("--stage") if line.startswith(clones.SUBMODULE))
    new = (path for path in clone.listed("--others", "--exclude-standard") if path.endswith("/"))
    return [*(line.partition("\t")[2] for line in staged), *(path.rstrip("/") for path in new)]


def _is_published_submodule(clone: UsedClone, path: str) -> bool:
    """It is declared, and all that is in it can be had from its remote."""
    naming = ("--file=.gitmodules", "--fixed-value", "--get-regexp", r"^submodule\..*\.path$", path)
    inner = clone.inside(path)
    if not (clones.is_checked_out(inner.folder) and clone.succeeds("config", *naming)):
        return False
    unpublished = inner.git("rev-list", "-1", "HEAD", "--not", "--remotes")
    return not (unpublished or inner.git("status", "--porcelain", "--untracked-files=normal"))


def _stages_anything(clone: UsedClone) -> bool:
    clone.git("add", "--all", "--sparse")
    return not clone.succeeds("diff", "--cached", "--quiet", "--ignore-submodules=none")


def _bundle(clone: UsedClone, out: Path, *selection: str) -> Path | None:
    """None if that selects no commit."""
    if not clone.git("rev-list", "-1", *selection):
        return None
    bundle = out / f"{os.urandom(8).hex()}.bundle"
    clone.git("bundle", "create", "--quiet", str(bundle), *selection)
    if bundle.is_symlink() or not bundle.is_file():
        raise GitFailed("Its bundle is not a plain file.", f"Look at {clone.folder}.")
    return bundle


def _has_files(folder: Path) -> bool:
    return folder.is_dir() and not folder.is_symlink() and any(folder.iterdir())


def _is_cache(folder: Path) -> bool:
    """As Cargo, pytest and others mark theirs, or a Python environment."""
    return (folder / "CACHEDIR.TAG").exists() or (folder / "pyvenv.cfg").exists()


def _make_room(target: Path) -> None:
    """What an earlier round left there may hold links, or be of the other kind: file or folder."""
    if target.resolve() != target:
        raise GitFailed(f"{target} leads through a link.", "Look at it.")
    if target.is_dir():
        shutil.rmtree(target)
    for each in (target, *target.parents):
        if each.is_file():
            each.unlink()
    target.parent.mkdir(parents=True, exist_ok=True)
