"""Git for an unattended run: a private clone out, a branch back, and a merge that can land.

Nothing here runs in a clone that a run has had: `packing` does that, confined.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypedDict

from host import clones, git, github
from host.git import GitFailed
from host.git_settings import Settings
from host.trees import Trees, top_of

NETWORK_SECONDS = 120
PREFIX = "tropo/"  # then the task's uid, a dash and the run's id
_SHELVED = "refs/tropo/shelved"


class Conflict(GitFailed):
    """A branch cannot be merged onto the tip."""


class Obstructed(GitFailed):
    """The owner's checkout cannot take a landing as it is now."""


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
    touched: list[str]  # from the top of the repository

    def diff(self) -> str:
        plain = ("--no-color", "--no-ext-diff", "--no-textconv", "--text", "--submodule=diff")
        diff = self.repo.git("diff", *plain, "--ignore-submodules=none", self.tip, self.commit)
        return f"=== {self.repo.top.name}: git diff {self.tip} HEAD\n{diff}" if diff else ""

    def changes_nothing(self) -> bool:
        return not self.repo.trees.changes(self.tip, self.commit)

    def moved_submodules(self) -> dict[str, str]:
        """The new commit of each, by its path."""
        changes = self.repo.trees.changes(self.tip, self.commit).items()
        return {path: new.id for path, (_, new) in changes if new and new.mode == clones.SUBMODULE}


def identity(name: str) -> dict[str, str]:
    facts = {"NAME": name, "EMAIL": f"{name}@crew.invalid"}
    return {f"GIT_{who}_{k}": v for who in ("AUTHOR", "COMMITTER") for k, v in facts.items()}


class Repository:
    """`path` is a project's folder, which may lie below the top of its checkout."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @cached_property
    def top(self) -> Path:
        return top_of(self.path) or self.path.resolve()

    @property
    def trees(self) -> Trees:
        return Trees(self.top)

    def git(self, *arguments: str | Path, timeout: float | None = None) -> str:
        return git.output(self.top, *arguments, environment=identity("dispatcher"), timeout=timeout)

    def tip(self) -> str:
        return self.git("rev-parse", "--verify", "HEAD")

    def why_unusable(self) -> str:
        if not (top_of(self.path) and self.trees.resolve("HEAD") and self.trees.branch()):
            return f"{self.path} is not in a git repository with a commit on a branch"
        settings = Settings(self.top)
        if settings.is_on("merge.verifysignatures"):
            return f"{self.top} merges only signed commits, and a run has no key"
        if settings.is_on("commit.gpgsign") and not settings.is_on("tropo.allowunsigned"):
            return (
                f"{self.top} has commit.gpgSign on, and a run has no key. To take its commits "
                "unsigned, run `git config tropo.allowUnsigned true` there"
            )
        return ""

    def shelve(self, name: str, commit: str) -> None:
        """Keep a branch's commits under a hidden ref."""
        self.git("update-ref", f"{_SHELVED}/{name.removeprefix(PREFIX)}", commit)

    def take(self, source: Path, theirs: str, ours: str = "") -> None:
        """Fetch from a bundle or a clone, into the ref `ours` if one is named."""
        fetching = ("-c", "transfer.fsckObjects=true", "fetch", "--quiet", "--no-tags")
        alone = ("--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc")
        self.git(*fetching, *alone, source, f"+{theirs}:{ours}")

    def merged(self, tip: str, made: str, message: str, folder: Path, may_skip: bool) -> str:
        """Merge in a new clone at `folder`, so that a conflict leaves no trace here.

        Git runs a merge driver before it writes the result, so any script of one is the tip's.
        """
        if self.trees.contains(tip, made):
            return tip
        if may_skip and self.trees.contains(made, tip):
            return made
        clones.make(self.trees, tip, folder, "landing")
        merging = ("merge", "--quiet", "--no-ff", "--no-edit", "-m", message, made)
        environment = {**identity("dispatcher"), "GIT_LFS_SKIP_SMUDGE": "1"}
        try:
            git.output(folder, *merging, environment=environment)
        except GitFailed as error:
            if git.output(folder, "ls-files", "--unmerged"):
                raise Conflict(error.message, error.fix) from None
            raise
        self.take(folder, "refs/heads/landing")
        return Trees(folder).resolve("HEAD")

    def candidate(self, onto: str, made: str | None, message: str, folder: Path) -> Candidate:
        tip = self.git("rev-parse", "--verify", f"refs/heads/{onto}")
        if not made:
            return Candidate(self, onto, tip, tip, [])
        # A merge commit carries the trailer that the run's own commits lack.
        is_named = all(each.tasks for each in self.trees.commits(f"{tip}..{made}"))
        try:
            merged = self.merged(tip, made, message, folder, may_skip=is_named)
        except Conflict as error:
            raise Conflict(f"It conflicts with {onto}. {error.message}", error.fix) from None
        # The log shows a change that was undone again, and the diff one that a merge hides.
        names = ("--name-only", "--no-renames", "-z", "--ignore-submodules=none")
        steps = self.git("log", *names, "--format=", "--diff-merges=first-parent", f"{tip}..{made}")
        touched = {*steps.split("\0"), *self.git("diff", *names, tip, merged).split("\0")}
        return Candidate(self, onto, tip, merged, sorted(touched - {""}))

    def gh(self, *arguments: str, given: str = "") -> str:
        return github.gh(self.path, *arguments, given=given, timeout=NETWORK_SECONDS)


class Branch:
    """A branch of one name in each of some repositories."""

    def __init__(self, name: str, bases: list[Base]) -> None:
        self.name, self.ref, self.bases = name, f"refs/heads/{name}", bases
        self.repos = [Repository(Path(base["path"])) for base in bases]
        self.commits: list[str | None] = [None] * len(bases)  # None where it adds nothing

    @staticmethod
    def bases_in(paths: Sequence[Path]) -> list[Base]:
        """Where a branch that began now would start from. Folders of one checkout share it."""
        repos: dict[Path, Repository] = {}
        for repo in map(Repository, paths):
            repos.setdefault(repo.top, repo)
        return [
            Base(path=str(repo.path), onto=repo.trees.branch(), commit=repo.tip())
            for repo in repos.values()
        ]

    def sources(self) -> list[Path]:
        """The folders that its clones read from."""
        found = [repo.top for repo in self.repos]
        for repo in self.repos:
            with suppress(GitFailed):  # it has been moved away
                found.append(repo.trees.git_path("objects").resolve().parent)
        return found

    def tops(self, parent: Path) -> list[Path]:
        """Of its clones. They have their own names, so that one finds another at ../name."""
        names = [repo.top.name for repo in self.repos]
        return [parent / (f"{n}-{i}" if n in names[:i] else n) for i, n in enumerate(names)]

    def folders(self, parent: Path) -> list[Path]:
        """The project's folder in each clone."""
        each = zip(self.repos, self.tops(parent), strict=True)
        return [top / repo.path.resolve().relative_to(repo.top) for repo, top in each]

    def clones(self, parent: Path, candidates: Sequence[Candidate]) -> list[Path]:
        """All the folders that a program needs, the one to start in first."""
        return self._clones_at(parent, [candidate.commit for candidate in candidates])

    def workspaces(
        self, parent: Path, scratch: Path, earlier: Sequence[str | None] | None
    ) -> list[Path]:
        """Clones for an author, with an earlier run's commits where they still merge."""
        commits = [base["commit"] for base in self.bases]
        for number, made in enumerate(earlier or ()):
            repo, folder = self.repos[number], self.tops(scratch)[number]
            if made and repo.trees.has(made):
                with suppress(Conflict):
                    message = f"Merge branch '{self.name}' with the work before it"
                    commits[number] = repo.merged(commits[number], made, message, folder, True)
        return self._clones_at(parent, commits)

    def _clones_at(self, parent: Path, commits: Sequence[str]) -> list[Path]:
        parent.mkdir(exist_ok=True)
        tops, folders = self.tops(parent), self.folders(parent)
        for repo, commit, top, folder in zip(self.repos, commits, tops, folders, strict=True):
            clones.make(repo.trees, commit, top, self.name)
            if folder.resolve() != folder:
                raise GitFailed(f"The work makes a link of {repo.path}.", "Have it done again.")
            folder.mkdir(parents=True, exist_ok=True)
        return list(dict.fromkeys([*folders, *tops])) or [parent]

    def look_up(self) -> None:
        """Learn what has been brought back, perhaps by a process that has died."""
        self.commits = [repo.trees.resolve(self.ref) or None for repo in self.repos]

    def candidates(self, message: str, scratch: Path) -> list[Candidate]:
        message = f"Merge branch '{self.name}': {message}"  # checkers of messages pass this form
        each = zip(self.repos, self.bases, self.commits, self.tops(scratch), strict=True)
        return [repo.candidate(base["onto"], made, message, to) for repo, base, made, to in each]

    def whereabouts(self) -> str:
        pairs = zip(self.bases, self.commits, strict=True)
        places = [f"{base['path']} ({made[:10]})" for base, made in pairs if made]
        return f"The work is on `{self.name}` in {', '.join(places)}." if places else ""


def require_clear_way(candidates: Sequence[Candidate]) -> None:
    """Uncommitted work stands in the way only where the landing would write."""
    for repo, onto, tip, commit, _ in candidates:
        if commit == tip:
            continue
        if repo.trees.branch() != onto:
            raise Obstructed(f"{repo.top} is not on {onto}.", f"Switch to {onto}.")
        changes = repo.trees.changes(tip, commit)
        in_the_way = [
            path
            for path in repo.trees.status()
            if path in changes and not clones.is_checked_out(repo.top / path)
        ]
        if in_the_way:
            message = f"{repo.top} has uncommitted changes to {', '.join(in_the_way[:5])}."
            raise Obstructed(message, "Commit, stash or move them.")


def fast_forward(candidates: Sequence[Candidate]) -> bool:
    """Fast-forward every checkout, or none. False when a tip has moved since the merge."""
    moving = [candidate for candidate in candidates if candidate.commit != candidate.tip]
    require_clear_way(moving)
    if any(candidate.repo.tip() != candidate.tip for candidate in moving):
        return False
    for number, candidate in enumerate(moving):
        try:
            _advance(candidate.repo, candidate.commit)
        except GitFailed as error:
            # Not by `reset`, which would unstage the owner's work.
            for repo, _, tip, commit, _ in moving[:number]:
                repo.git("read-tree", "-m", "-u", "--no-recurse-submodules", commit, tip)
                repo.git("update-ref", "HEAD", tip, commit)
            raise Obstructed(error.message, error.fix) from None
    for candidate in moving:
        for path, commit in candidate.moved_submodules().items():
            if clones.is_checked_out(inner := candidate.repo.top / path):
                with suppress(GitFailed):  # then it lags, as after any pull
                    _advance(Repository(inner), commit)
    return True


def _advance(repo: Repository, commit: str) -> None:
    # Left to itself, git would write over an ignored file, of which there may be no other copy.
    careful = ("--ff-only", "--no-squash", "--no-overwrite-ignore", "--no-autostash")
    repo.git("merge", "--quiet", *careful, commit)
