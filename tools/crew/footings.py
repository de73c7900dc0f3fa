"""Where a run of a task would start: the tips, the waiting work below it, and its own earlier work.

Call it without the lock, since it may fetch and merge.
"""

from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from common.studio import Studio
from crew import pull_requests
from crew.branches import Conflict, Repository, is_newly_pushed, tip_ref
from errors import Call, Fix
from host.git import GitFailed
from ops.syncing import run_work
from rules.work import dispatching, grants, proposals, run_settings, stacking, unattended
from rules.work.grants import Grant
from rules.work.marks import Base
from store.entry import Entry
from store.events import Logged


class Footing(NamedTuple):
    bases: list[Base]
    builds_on: dict[str, str]  # by task, the run
    continues: list[str | None]


def foundations_of(studio: Studio, task: Entry) -> dict[str, str]:
    return {uid: end["data"]["run"] for uid, end in stacking.foundations(studio, task).items()}


def find(studio: Studio, task: Entry, grant: Grant) -> Footing | None:
    """None if it cannot be built on the work below it, and so must wait for that to land."""
    below, bases = stacking.foundations(studio, task), []
    for repo, base in _starting_points(studio, task, grant):
        if "push" in base:
            for uid in (task.uid, *below):
                if unattended.ends(studio, uid):
                    run_work.fetch(repo.top, base["push"], uid)
        repo.fetch_tip(base)
        if not repo.trees.has(*base.get("upon", ())):  # it is on another machine
            return None
        try:
            with TemporaryDirectory() as scratch:
                base["commit"] = repo.stacked_tip(base, Path(scratch))
        except Conflict:
            return None
        bases.append(base)
    work = pull_requests.with_requests(studio, task.uid, bases, _earlier_work(studio, task, bases))
    return Footing(bases, foundations_of(studio, task), work)


def why_none(studio: Studio, task: Entry, grant: Grant) -> str:
    """Why it cannot be built on the work below it, as far as is known without the network."""
    if not (below := stacking.foundations(studio, task)):
        return ""
    for repo, base in _starting_points(studio, task, grant):
        if cause := _why_unfit(studio, repo, base, list(below.values())):
            named = " and ".join(studio.index.get(uid).label for uid in below)
            accept = Call("accept", next(iter(below)), by_person=True)
            message = f"it waits for {named} to land, since that work {cause}"
            return Fix(message, " Settle that first: ", accept, ".")
    return ""


def _why_unfit(studio: Studio, repo: Repository, base: Base, below: list[Logged]) -> str:
    for finished in below:
        for other, made in _work_in(studio, finished, base):
            if is_newly_pushed(other, base):  # it may rest on commits that this remote lacks
                return f"began before its project had `push: {base['push']}`."
            if made and not repo.trees.has(made):
                return "is only on the machine that ran it."
    try:
        tip = repo.git("rev-parse", "--verify", tip_ref(base))
        conflict = _conflict(repo.top, tip, *base.get("upon", ()))
    except GitFailed:  # `find` fetches what is missing, or reports the failure
        return ""
    among = "itself or with " if below[1:] else ""
    return f"conflicts with {among}{base['onto']}. {conflict}" if conflict else ""


def _starting_points(studio: Studio, task: Entry, grant: Grant) -> list[tuple[Repository, Base]]:
    """Each still without its commit."""
    remote, below = run_settings.remote_for(studio, task), stacking.foundations(studio, task)
    repos: dict[Path, Repository] = {}
    for repo in map(Repository, grant.repos):
        repos.setdefault(repo.top, repo)  # folders of one checkout share a branch
    found = []
    for repo in repos.values():
        name = grants.name_of_repo(studio, task, repo.path)
        base = Base(path=str(repo.path), onto=repo.trees.branch(), commit="", name=name)
        if remote:
            base["push"] = remote
        if proposals.are_asked_for(studio, task):
            base["upstream"] = pull_requests.upstream_of(repo, base)
        work = (each for end in below.values() for each in _work_in(studio, end, base))
        # Where a run made nothing, its start holds what lies below it in turn.
        if upon := [made or other["commit"] for other, made in work]:
            base["upon"] = upon
        found.append((repo, base))
    return found


@lru_cache(maxsize=256)
def _conflict(top: Path, tip: str, *upon: str) -> str:
    """Kept, since a merge takes a clone, and this is asked at every look."""
    try:
        with TemporaryDirectory() as scratch:
            Repository(top).stacked(tip, upon, Path(scratch))
    except Conflict as conflict:
        return conflict.message
    return ""


def _work_in(studio: Studio, finished: Logged, base: Base) -> list[tuple[Base, str | None]]:
    """Where that run began in the same repository, and what it made there."""
    theirs = dispatching.bases_of(studio, studio.log.get(finished["causationid"]))
    each = zip(theirs, finished["data"]["commits"], strict=True)
    return [(other, made) for other, made in each if other["path"] == base["path"]]


def _earlier_work(studio: Studio, task: Entry, bases: list[Base]) -> list[str | None]:
    """None of it, if it would bring along dropped work of another task, or unpushed commits."""
    earlier = dispatching.work_to_continue(studio, task, [base["path"] for base in bases])
    started = unattended.last_start(studio, task.uid)
    if not (earlier and started):
        return []
    for then, now in zip(started["data"]["repos"], bases, strict=True):
        repo = Repository(Path(now["path"]))
        if not all(repo.trees.contains(now["commit"], below) for below in then.get("upon", ())):
            return []
        if is_newly_pushed(then, now) and repo.began_beyond(then, now["commit"]):
            return []
    return earlier
