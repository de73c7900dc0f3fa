"""Git for an unattended run: a private clone out, a branch back, and a merge that can land.

Nothing here runs in a clone that a run has had: `packing` does that, confined.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypedDict

from host import git, processes
from host.git import GitFailed
from host.trees import Trees

_NETWORK_SECONDS = 120


class Conflict(GitFailed):
    """A branch cannot be merged onto the tip."""


class Base(TypedDict):
    """Where a branch starts in one repository."""

    path: str
    onto: str  # the branch that was checked out, on which it would land
    commit: str


class Candidate(NamedTuple):
    """What would land in one repository: the branch, merged onto the tip of `onto`."""

    repo: "Repository"
    onto: str
    tip: str
    commit: str
    touched: list[str]

    def diff(self) -> str:
        plain = ("--no-color", "--no-ext-diff", "--no-textconv", "--text")
        diff = self.repo.git("diff", *plain, self.tip, self.commit)
        return f"=== {self.repo.path.name}: git diff {self.tip} HEAD\n{diff}" if diff else ""


def identity(name: str) -> dict[str, str]:
    facts = {"NAME": name, "EMAIL": f"{name}@crew.invalid"}
    return {f"GIT_{who}_{k}": v for who in ("AUTHOR", "COMMITTER") for k, v in facts.items()}


class Repository:
    def __init__(self, path: Path) -> None:
        self.path = path

    def git(self, *arguments: str | Path, timeout: float | None = None) -> str:
        return git.output(
            self.path, *arguments, environment=identity("dispatcher"), timeout=timeout
        )

    def tip(self) -> str:
        return self.git("rev-parse", "--verify", "HEAD")

    def branch(self) -> str:
        return self.git("symbolic-ref", "--short", "HEAD")

    def why_unusable(self) -> str:
        try:
            if Path(self.git("rev-parse", "--show-toplevel")) != self.path.resolve():
                return f"{self.path} is not the top of a git repository"
            self.tip()
            self.branch()
        except GitFailed:
            return f"{self.path} is not a git repository with a commit on a branch"
        return ""

    def is_dirty(self, ignoring: Sequence[Path]) -> bool:
        top = self.path.resolve()
        spared = [f":(exclude,literal){p.relative_to(top)}" for p in ignoring if top in p.parents]
        return bool(self.git("status", "--porcelain", "--untracked-files=no", "--", ".", *spared))

    def clone(self, folder: Path, commit: str, branch: str) -> "Repository":
        """It borrows our objects read-only, and has no remote to push to."""
        self.git("clone", "--quiet", "--shared", "--no-checkout", "--", ".", folder)
        clone = Repository(folder)
        clone.git("checkout", "--quiet", "-B", branch, commit)
        clone.git("remote", "remove", *clone.git("remote").split())
        return clone

    def take(self, source: Path, theirs: str, ours: str) -> str:
        """Fetch a branch from a bundle or a clone, and return its commit."""
        fetching = ("-c", "transfer.fsckObjects=true", "fetch", "--quiet", "--no-tags")
        self.git(*fetching, "--no-write-fetch-head", source, f"+refs/heads/{theirs}:{ours}")
        return self.git("rev-parse", "--verify", ours)

    def candidate(self, onto: str, made: str | None, message: str, folder: Path) -> Candidate:
        """Merge in a new clone at `folder`, so that a conflict leaves no trace here."""
        tip = self.git("rev-parse", "--verify", f"refs/heads/{onto}")
        if not made:
            return Candidate(self, onto, tip, tip, [])
        clone, passing = self.clone(folder, tip, "landing"), f"refs/tropo/{os.urandom(4).hex()}"
        # A merge commit carries the trailer that the run's own commits lack.
        is_named = all(each.tasks for each in Trees(self.path).commits(f"{tip}..{made}"))
        how = "--ff" if is_named else "--no-ff"
        try:
            clone.git("merge", "--quiet", how, "--no-edit", "-m", message, made)
        except GitFailed as error:
            raise Conflict(f"It conflicts with {onto}. {error.message}", error.fix) from None
        merged = self.take(folder, "landing", passing)
        self.git("update-ref", "-d", passing)
        # The log shows a change that was undone again, and the diff one that a merge hides.
        names = ("--name-only", "--no-renames", "-z")
        steps = self.git("log", *names, "--format=", "--diff-merges=first-parent", f"{tip}..{made}")
        touched = {*steps.split("\0"), *self.git("diff", *names, tip, merged).split("\0")}
        return Candidate(self, onto, tip, merged, sorted(touched - {""}))

    def open_pull_request(self, branch: str, base: str, title: str, body: str) -> str:
        """Push this one branch, and return the address of its pull request."""
        if not processes.find_program("gh"):
            raise GitFailed("`gh` is not installed, so no pull request was opened.", "Install it.")
        pushed = f"refs/heads/{branch}:refs/heads/{branch}"
        alone = ("--no-follow-tags", "--recurse-submodules=no")
        self.git("push", "--quiet", *alone, "origin", pushed, timeout=_NETWORK_SECONDS)
        flags = (f"--head={branch}", f"--base={base}", f"--title={title}", "--body-file=-")
        return self.gh("pr", "create", *flags, given=body).rpartition("\n")[2]

    def gh(self, *arguments: str, given: str = "") -> str:
        command = ["gh", *arguments]
        try:
            done = processes.run(command, self.path, given=given.encode(), timeout=_NETWORK_SECONDS)
        except FileNotFoundError:
            raise GitFailed("`gh` is not installed.", "Install it.") from None
        if done.timed_out:
            raise GitFailed("`gh` did not answer.", "Check the network.")
        if not done.ok:
            said = " ".join(done.complaint.split())
            raise GitFailed(f"`gh {arguments[0]}` failed: {said[:400]}", "Run `gh auth status`.")
        return done.text.strip()


class Branch:
    """A branch of one name in each of some repositories."""

    def __init__(self, name: str, bases: list[Base]) -> None:
        self.name, self.bases = name, bases
        self.repos = [Repository(Path(base["path"])) for base in bases]
        self.commits: list[str | None] = [None] * len(bases)  # None where it adds nothing

    @staticmethod
    def bases_in(paths: Sequence[Path]) -> list[Base]:
        """Where a branch that began now would start from."""
        repos = map(Repository, paths)
        return [Base(path=str(r.path), onto=r.branch(), commit=r.tip()) for r in repos]

    def folders(self, parent: Path) -> list[Path]:
        """Under their own names, so that one finds another at ../name."""
        names = [repo.path.resolve().name for repo in self.repos]
        return [parent / (f"{n}-{i}" if n in names[:i] else n) for i, n in enumerate(names)]

    def clones(self, parent: Path, candidates: Sequence[Candidate] = ()) -> list[Path]:
        """Of the candidates, or else of the bases. With no repository, the empty parent."""
        parent.mkdir(exist_ok=True)
        commits = [c.commit for c in candidates] or [base["commit"] for base in self.bases]
        for repo, folder, at in zip(self.repos, self.folders(parent), commits, strict=True):
            repo.clone(folder, at, self.name)
        return self.folders(parent) or [parent]

    def workspaces(self, parent: Path, earlier: Sequence[str | None] | None) -> list[Path]:
        """Clones for an author, with an earlier run's commits where they still merge."""
        folders = self.clones(parent)
        for folder, commit in zip(folders, earlier or (), strict=False):
            clone = Repository(folder)
            try:
                if commit:
                    clone.git("merge", "--quiet", "--ff", "--no-edit", commit)
            except GitFailed:
                clone.git("reset", "--quiet", "--hard")
        return folders

    def take(self, number: int, bundle: Path) -> None:
        """What `packing` left for that repository, if anything."""
        if bundle.is_file() and not bundle.is_symlink():
            ours = f"refs/heads/{self.name}"
            self.commits[number] = self.repos[number].take(bundle, self.name, ours)

    def look_up(self) -> None:
        """Learn what a process that has died had already brought back."""
        for number, repo in enumerate(self.repos):
            with suppress(GitFailed):
                self.commits[number] = repo.git("rev-parse", "--verify", f"refs/heads/{self.name}")

    def candidates(self, message: str, scratch: Path) -> list[Candidate]:
        each = zip(self.repos, self.bases, self.commits, self.folders(scratch), strict=True)
        return [repo.candidate(base["onto"], made, message, to) for repo, base, made, to in each]

    def open_pull_requests(self, title: str, body: str) -> list[str]:
        each = zip(self.repos, self.bases, self.commits, strict=True)
        return [r.open_pull_request(self.name, b["onto"], title, body) for r, b, c in each if c]

    def whereabouts(self) -> str:
        pairs = zip(self.bases, self.commits, strict=True)
        places = [f"{base['path']} ({made[:10]})" for base, made in pairs if made]
        return f"The work is on `{self.name}` in {', '.join(places)}." if places else ""


def fast_forward(candidates: Sequence[Candidate], ignoring: Sequence[Path]) -> bool:
    """Fast-forward every checkout, or none. False when a tip has moved since the merge."""
    moving = [candidate for candidate in candidates if candidate.commit != candidate.tip]
    for repo, onto, *_ in moving:
        if repo.is_dirty(ignoring) or repo.branch() != onto:
            cause = f"{repo.path} has uncommitted changes, or is not on {onto}."
            raise GitFailed(cause, "Commit or stash them.")
    if any(candidate.repo.tip() != candidate.tip for candidate in moving):
        return False
    # Left to itself, git would write over an ignored file, of which there may be no other copy.
    merging = ("merge", "--quiet", "--ff-only", "--no-squash", "--no-overwrite-ignore")
    for number, candidate in enumerate(moving):
        try:
            candidate.repo.git(*merging, candidate.commit)
        except GitFailed:
            for earlier in moving[:number]:
                earlier.repo.git("reset", "--quiet", "--keep", earlier.tip)
            raise
    return True
