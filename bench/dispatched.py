"""Time a dispatched run, from its claim to its landing, beside the same change made with git alone.

The harness is a script that answers at once, so all of a run's time is overhead.
"""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

from bench import commands, timing

FILES = 500
_HARNESS = """
cat >/dev/null
case $TROPO_ACTOR in
executor*) echo made >"made-$(git rev-list --count HEAD).txt" ;;
*) echo '{"verdict": "pass", "summary": "Read it.", "findings": []}' >"$TROPO_SCRATCH/review.json"
esac
"""


def measure(root: Path, runs: int) -> tuple[timing.Timed, timing.Timed]:
    """Dispatched, and with git alone."""
    commands.use_harness(root, "sh", "-c", _HARNESS)
    repo = root.with_name(f"{root.name}-site")
    _fill(repo)
    fields = ("--set=autonomy=open", f"--set=repo={repo}")
    project = commands.run(root, "create", "project", repo.name, *fields)["uid"]
    _dispatch(root, project, repo)  # the first enlists the crew
    dispatched = timing.typical(root, runs, lambda: _dispatch(root, project, repo))
    return dispatched, timing.typical(root, runs, lambda: _with_git_alone(repo))


def _git(folder: Path, *arguments: str) -> str:
    identity = ("-c", "user.name=Ada", "-c", "user.email=ada@example.org")
    return subprocess.check_output(["git", "-C", folder, *identity, *arguments], text=True).strip()


def _fill(repo: Path) -> None:
    repo.mkdir()
    _git(repo, "init", "-qb", "main")
    for number in range(FILES):
        (repo / f"page-{number}.txt").write_text(f"Page {number}\n" * 200)
    _git(repo, "add", ".")
    _git(repo, "commit", "-qm", "Start")


def _dispatch(root: Path, project: str, repo: Path) -> float:
    made = f"made-{_git(repo, 'rev-list', '--count', 'HEAD')}.txt"
    fields = (f"--set=member_of={project}", "--set=owner=executor", f"--set=checks=test -f {made}")
    task = commands.run(root, "create", "task", f"Make {made}", *fields)["uid"]
    with tempfile.TemporaryDirectory() as settings:
        start = time.perf_counter()
        printed = subprocess.check_output(
            commands.command(root, "dispatch", task),
            env={**os.environ, "XDG_CONFIG_HOME": settings},
        )
        seconds = time.perf_counter() - start
    assert made in _git(repo, "ls-tree", "--name-only", "main"), json.loads(printed)
    return seconds


def _with_git_alone(repo: Path) -> float:
    work, start = repo.with_name(f"{repo.name}-work"), time.perf_counter()
    _git(repo, "worktree", "add", "-qb", "work", str(work))
    (work / f"plain-{time.time_ns()}.txt").write_text("made\n")
    _git(work, "add", ".")
    _git(work, "commit", "-qm", "Make it")
    _git(repo, "merge", "-q", "work")
    _git(repo, "worktree", "remove", str(work))
    _git(repo, "branch", "-qd", "work")
    return time.perf_counter() - start
