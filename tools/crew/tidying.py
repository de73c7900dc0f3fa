"""Take away the branches that runs have left, once their work has landed or their task is done."""

import re
from contextlib import suppress

from common.studio import Studio
from crew.branches import PREFIX, Repository
from host import git
from host.git import GitFailed
from rules.work import grants, unattended


def sweep(studio: Studio) -> None:
    """For tasks that were closed by hand, as after a draft or a pull request."""
    projects = (p for p in studio.index.entries("project") if p.fields.get("autonomy"))
    for path in {path for project in projects for path in grants.repos_of(studio, project)}:
        listed = git.run(path, "for-each-ref", "--format=%(refname)", f"refs/heads/{PREFIX}").text
        for uid in set(re.findall(rf"(?m)^refs/heads/{PREFIX}(\w+)-\w+$", listed)):
            task = studio.index.find(uid)
            if task and task.status == "done":
                clear_branches(studio, uid)


def clear_branches(studio: Studio, uid: str) -> None:
    """Those of all the task's runs."""
    events = [event for event in studio.log.history(uid) if event.get("subject") == uid]
    starts = {e["data"]["run"]: e["data"] for e in events if e["type"] == unattended.STARTED}
    for event in events:
        start = starts.get(event["data"].get("run"))
        if start and event["type"] == unattended.FINISHED:
            for base, commit in zip(start["repos"], event["data"]["commits"], strict=False):
                with suppress(GitFailed):  # it is checked out, or the repository has gone
                    _clear(studio, base["path"], base["onto"], start["branch"], commit)


def clear_superseded(studio: Studio, uid: str) -> None:
    """The branch of a paused run, once the next holds all of it. A long pause has many tries."""
    ends = studio.log.matching(type=unattended.FINISHED, subject=uid)[-2:]
    if len(ends) < 2 or ends[0]["data"]["outcome"] != unattended.PAUSED:
        return
    earlier, later = (studio.log.get(end["causationid"])["data"] for end in ends)
    for base, commit in zip(earlier["repos"], ends[0]["data"]["commits"], strict=False):
        trees = Repository(studio.root / base["path"]).trees
        with suppress(GitFailed):
            if commit and trees.contains(f"refs/heads/{later['branch']}", commit):
                _clear(studio, base["path"], later["branch"], earlier["branch"], commit)


def _clear(studio: Studio, path: str, onto: str, name: str, commit: str | None) -> None:
    """One that someone has added to is theirs. Commits that did not land keep a hidden ref."""
    repo = Repository(studio.root / path)
    if not commit or repo.trees.resolve(f"refs/heads/{name}") != commit:
        return
    if not repo.trees.contains(f"refs/heads/{onto}", commit):
        repo.shelve(name, commit)
    repo.git("branch", "--quiet", "--delete", "--force", name)
