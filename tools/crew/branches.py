"""Git for an unattended run: a private clone out, a branch back, and a merge that can land.

Nothing here runs in a clone that a run has had: `packing` does that, confined.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from host import clones, git, github, remotes
from host.git import GitFailed
from host.git_settings import Settings
from host.remotes import NETWORK_SECONDS
from host.trees import Trees, top_of
from rules.work.marks import Base
from rules.work.unattended import BRANCH_PREFIX

EARLIER_WORK = "refs/tropo/earlier-work"  # as git names it in the markers of a conflict
_SHELVED = "refs/tropo/shelved"


class Conflict(GitFailed):
    """A branch cannot be merged onto the tip."""


class Obstructed(GitFailed):
    """The owner's checkout, or the remote, cannot take a landing as it is now."""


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


def is_newly_pushed(then: Base, now: Base) -> bool:
    return "push" in now and now["push"] != then.get("push")


def tip_ref(base: Base) -> str:
    """Of the branch on which it would land."""
    if "upstream" in base:
        return "refs/remotes/{remote}/{branch}".format(**base["upstream"])
    folder = f"remotes/{base['push']}" if "push" in base else "heads"
    return f"refs/{folder}/{base['onto']}"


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

    def why_unusable(self, remote: str = "") -> str:
        if not (top_of(self.path) and self.trees.resolve("HEAD") and self.trees.branch()):
            return f"{self.path} is not in a git repository with a commit on a branch"
        settings = Settings(self.top)
        if remote and remote not in self.git("remote").split():
            return f"its project pushes to `{remote}`, and {self.top} has no such remote"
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
        self.git("update-ref", f"{_SHELVED}/{name.removeprefix(BRANCH_PREFIX)}", commit)

    def take(self, source: Path, theirs: str, ours: str = "") -> None:
        """Fetch from a bundle or a clone, into the ref `ours` if one is named."""
        fetching = ("-c", "transfer.fsckObjects=true", "fetch", "--quiet", "--no-tags")
        alone = ("--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc")
        self.git(*fetching, *alone, source, f"+{theirs}:{ours}")

    def fetch_tip(self, base: Base) -> None:
        source = base.get("upstream") or {"remote": base.get("push", ""), "branch": base["onto"]}
        if source["remote"]:
            wanted = f"+refs/heads/{source['branch']}:{tip_ref(base)}"
            remotes.fetch(self.top, source["remote"], wanted)

    def began_beyond(self, base: Base, tip: str) -> bool:
        """Whether a run began on commits that `tip` lacks, such as the owner's unpushed ones."""
        start = base["commit"]
        return self.trees.has(start) and bool(self.trees.commits(f"{tip}..{start}"))

    def merged(self, tip: str, made: str, message: str, scratch: Path, may_skip: bool) -> str:
        """Merge in a new clone under `scratch`, so that a conflict leaves no trace here."""
        if self.trees.contains(tip, made):
            return tip
        if may_skip and self.trees.contains(made, tip):
            return made
        folder = Path(mkdtemp(dir=scratch))
        clones.make(self.trees, tip, folder, "landing")
        if paths := _merge_into(folder, made, "-m", message):
            raise Conflict(f"Both changed {', '.join(paths[:5])}.", "Have it done again.")
        self.take(folder, "refs/heads/landing")
        return Trees(folder).resolve("HEAD")

    def stacked_tip(self, base: Base, scratch: Path) -> str:
        """The tip, as it will be once the waiting work below has landed."""
        tip = self.git("rev-parse", "--verify", tip_ref(base))
        return self.stacked(tip, base.get("upon", ()), scratch)

    def stacked(self, tip: str, upon: Sequence[str], scratch: Path) -> str:
        for below in upon:
            tip = self.merged(tip, below, "Merge the work on which a task builds", scratch, True)
        return tip

    def candidate(self, base: Base, made: str | None, message: str, scratch: Path) -> Candidate:
        onto = base["onto"]
        try:
            tip = self.stacked_tip(base, scratch)
            if not made:
                return Candidate(self, onto, tip, tip, [])
            # A merge commit carries the trailer that the run's own commits lack.
            is_named = all(each.tasks for each in self.trees.commits(f"{tip}..{made}"))
            merged = self.merged(tip, made, message, scratch, may_skip=is_named)
        except Conflict as error:
            raise Conflict(f"It conflicts with {onto}. {error.message}", error.fix) from None
        # The log shows a change that was undone again, and the diff one that a merge hides.
        names = ("--name-only", "--no-renames", "-z", "--ignore-submodules=none")
        steps = self.git("log", *names, "--format=", "--diff-merges=first-parent", f"{tip}..{made}")
        touched = {*steps.split("\0"), *self.git("diff", *names, tip, merged).split("\0")}
        return Candidate(self, onto, tip, merged, sorted(touched - {""}))

    def gh(self, *arguments: str, given: str = "") -> str:
        return github.gh(self.path, *arguments, given=given, timeout=NETWORK_SECONDS)


def _merge_into(clone: Path, made: str, *options: str) -> list[str]:
    """In a clone that no run has had. Returns the files that are left in conflict.

    Git runs a merge driver before it writes the result, so any script of one is the clone's own.
    """
    environment = {**identity("dispatcher"), "GIT_LFS_SKIP_SMUDGE": "1"}
    try:
        merging = ("merge", "--quiet", "--no-ff", "--no-edit", *options, made)
        git.output(clone, *merging, environment=environment)
    except GitFailed:
        if unmerged := git.output(clone, "diff", "--name-only", "-z", "--diff-filter=U"):
            return unmerged.rstrip("\0").split("\0")
        raise
    return []


class Branch:
    """A branch of one name in each of some repositories."""

    def __init__(self, name: str, bases: list[Base]) -> None:
        self.name, self.ref, self.bases = name, f"refs/heads/{name}", bases
        self.repos = [Repository(Path(base["path"])) for base in bases]
        self.commits: list[str | None] = [None] * len(bases)  # None where it adds nothing
        self.conflicts: list[str] = []  # which its workspaces leave for the author to resolve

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
        """Clones for an author, with an earlier run's commits. A merge that fails is left open."""
        commits, unmerged = [base["commit"] for base in self.bases], {}
        for number, made in enumerate(earlier or ()):
            if made and self.repos[number].trees.has(made):
                message = f"Merge branch '{self.name}' with the work before it"
                try:
                    merged = self.repos[number].merged(
                        commits[number], made, message, scratch, True
                    )
                    commits[number] = merged
                except Conflict:
                    unmerged[self.tops(parent)[number]] = made
        folders = self._clones_at(parent, commits)
        for top, made in unmerged.items():
            git.output(top, "update-ref", EARLIER_WORK, made)
            self.conflicts += _merge_into(top, EARLIER_WORK, "--no-commit")
        return folders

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
        each = zip(self.repos, self.bases, self.commits, strict=True)
        return [repo.candidate(base, made, message, scratch) for repo, base, made in each]

    def fetch_tips(self) -> None:
        for repo, base in zip(self.repos, self.bases, strict=True):
            repo.fetch_tip(base)

    @property
    def is_pushed(self) -> bool:
        return any("push" in base for base in self.bases)

    def whereabouts(self) -> str:
        pairs = zip(self.bases, self.commits, strict=True)
        places = [f"{base['path']} ({made[:10]})" for base, made in pairs if made]
        return f"The work is on `{self.name}` in {', '.join(places)}." if places else ""
