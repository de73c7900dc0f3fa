"""Git for an unattended run: a private clone out, a branch back, and a merge that can land.

No git command runs unconfined in a clone that a run has had, since its settings can name programs.
"""

import os
import shutil
import subprocess
from pathlib import Path

from common.errors import Refused

_SAFE = (
    "-c",
    "core.hooksPath=/dev/null",
    "-c",
    "core.fsmonitor=false",
    "-c",
    "commit.gpgsign=false",
)
_NETWORK_SECONDS = 120


class GitFailed(Refused):
    """Git said no, and changed nothing."""


def identity(name: str) -> dict[str, str]:
    facts = {"NAME": name, "EMAIL": f"{name}@crew.invalid"}
    return {f"GIT_{who}_{k}": v for who in ("AUTHOR", "COMMITTER") for k, v in facts.items()}


def packing(branch: str, base: str, message: str, bundle: Path) -> list[str]:
    """A command for inside the run's clone: commit what is left over, and bundle the branch."""
    script = """set -e; git add -A; git diff --cached --quiet || git -c commit.gpgsign=false \\
        commit -qn -m "$3"; git update-ref "refs/heads/$1" HEAD; rm -f "$4"
        [ -z "$(git rev-list "$2..HEAD")" ] || git bundle create -q "$4" "$2..$1" """
    return ["sh", "-c", script, "pack", branch, base, message, str(bundle)]


class Repository:
    def __init__(self, path: Path) -> None:
        self.path = path

    def git(self, *arguments: str | Path, timeout: float | None = None) -> str:
        environment = {**os.environ, **identity("dispatcher"), "GIT_TERMINAL_PROMPT": "0"}
        command = ["git", "-C", str(self.path), *_SAFE, *map(str, arguments)]
        try:
            done = subprocess.run(
                command, env=environment, input=b"", capture_output=True, timeout=timeout
            )
        except subprocess.TimeoutExpired:
            raise GitFailed(f"`git {arguments[0]}` timed out.", "Check the remote.") from None
        if done.returncode:
            said = " ".join((done.stderr or done.stdout).decode(errors="replace").split())
            raise GitFailed(f"`git {arguments[0]}` failed: {said[:400]}", f"Look at {self.path}.")
        return done.stdout.decode(errors="replace").rstrip("\n")

    def tip(self) -> str:
        return self.git("rev-parse", "--verify", "HEAD")

    def branch(self) -> str:
        return self.git("symbolic-ref", "--short", "HEAD")

    def why_unusable(self) -> str:
        try:
            if Path(self.git("rev-parse", "--show-toplevel")) != self.path.resolve():
                return f"{self.path} is not the top of a git repository"
            self.tip(), self.branch()
        except GitFailed:
            return f"{self.path} is not a git repository with a commit on a branch"
        return ""

    def is_dirty(self) -> bool:
        return bool(self.git("status", "--porcelain", "--untracked-files=no"))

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

    def touched(self, base: str, commit: str) -> list[str]:
        """By any commit on the way, so that a change that was undone again counts too."""
        listing = ("--format=", "--name-only", "--no-renames", "-z", "--diff-merges=first-parent")
        return sorted(set(self.git("log", *listing, f"{base}..{commit}").split("\0")) - {""})

    def diff(self, base: str, commit: str) -> str:
        return self.git("diff", "--no-ext-diff", "--no-textconv", "--text", f"{base}...{commit}")

    def open_pull_request(self, branch: str, base: str, title: str, body: str) -> str:
        """Push this one branch, and return the address of its pull request."""
        if not shutil.which("gh"):
            raise GitFailed("`gh` is not installed, so no pull request was opened.", "Install it.")
        pushed = f"refs/heads/{branch}:refs/heads/{branch}"
        self.git("push", "--quiet", "--no-follow-tags", "origin", pushed, timeout=_NETWORK_SECONDS)
        flags = (f"--head={branch}", f"--base={base}", f"--title={title}", "--body-file=-")
        return self.gh("pr", "create", *flags, given=body).rpartition("\n")[2]

    def gh(self, *arguments: str, given: str = "") -> str:
        try:
            done = subprocess.run(
                ["gh", *arguments],
                cwd=self.path,
                input=given.encode(),
                capture_output=True,
                timeout=_NETWORK_SECONDS,
            )
        except (FileNotFoundError, subprocess.TimeoutExpired):
            raise GitFailed("`gh` is not installed, or did not answer.", "Check it.") from None
        if done.returncode:
            said = " ".join(done.stderr.decode(errors="replace").split())
            raise GitFailed(f"`gh {arguments[0]}` failed: {said[:400]}", "Run `gh auth status`.")
        return done.stdout.decode(errors="replace").strip()
