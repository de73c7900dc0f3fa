"""Take away the branches, copies and leases that runs have left, once they are of no more use."""

import re
from contextlib import suppress
from pathlib import Path

from common.studio import Studio
from crew import machines, publishing
from crew.branches import Repository, tip_ref
from host import git, remotes
from host.git import GitFailed
from ops import holding
from rules.work import dispatching, grants, unattended
from rules.work.marks import Base
from rules.work.unattended import BRANCH_PREFIX

_OURS = f"refs/heads/{BRANCH_PREFIX}"


def sweep(studio: Studio) -> None:
    """Call it without the lock."""
    machines.clear_leases(studio)
    holding.prune(studio)
    _clear_closed(studio)


def _clear_closed(studio: Studio) -> None:
    """For tasks that were closed by hand, as after a draft or a pull request."""
    projects = (p for p in studio.index.entries("project") if p.fields.get("autonomy"))
    for path in {path for project in projects for path in grants.repos_of(studio, project)}:
        listed = git.run(path, "for-each-ref", "--format=%(refname)", _OURS).text
        for uid in set(re.findall(rf"(?m)^{_OURS}(\w+)-\w+$", listed)):
            task = studio.index.find(uid)
            if task and task.status == "done":
                clear_branches(studio, uid)


def clear_branches(studio: Studio, uid: str) -> None:
    """Those of all the task's runs. Call it without the lock."""
    starts = studio.log.matching(type=unattended.STARTED, subject=uid)
    by_run = {start["data"]["run"]: start for start in starts}
    for end in studio.log.matching(type=unattended.FINISHED, subject=uid):
        if started := by_run.get(end["data"].get("run")):
            name, bases = started["data"]["branch"], publishing.bases_now(studio, started)
            for base, commit in zip(bases, end["data"]["commits"], strict=False):
                with suppress(GitFailed):  # it is checked out, or the repository has gone
                    _clear(base, tip_ref(base), name, commit)


def clear_superseded(studio: Studio, uid: str) -> None:
    """The branch of a paused run, once the next holds all of it. A long pause has many tries."""
    ends = studio.log.matching(type=unattended.FINISHED, subject=uid)[-2:]
    if len(ends) < 2 or ends[0]["data"]["outcome"] != unattended.PAUSED:
        return
    earlier, later = (studio.log.get(end["causationid"]) for end in ends)
    heir, bases = f"refs/heads/{later['data']['branch']}", dispatching.bases_of(studio, earlier)
    for base, commit in zip(bases, ends[0]["data"]["commits"], strict=False):
        with suppress(GitFailed):
            if commit and Repository(Path(base["path"])).trees.contains(heir, commit):
                _clear(base, heir, earlier["data"]["branch"], commit)


def _clear(base: Base, heir: str, name: str, commit: str | None) -> None:
    """One that someone has added to is theirs. Commits that `heir` lacks keep a hidden ref."""
    repo, ref = Repository(Path(base["path"])), f"refs/heads/{name}"
    if not commit:
        return
    is_held = repo.trees.contains(heir, commit)
    if repo.trees.resolve(ref) == commit:
        if not is_held:
            repo.shelve(name, commit)
        repo.git("branch", "--quiet", "--delete", "--force", name)
    is_pushed = "push" in base and repo.trees.resolve(f"refs/remotes/{base['push']}/{name}")
    if is_pushed and repo.trees.contains(tip_ref(base), commit):
        remotes.swap(repo.top, base["push"], ref, commit, "")
