"""What the crew is at, how much is ready for it, and what holds up a sync."""

from contextlib import suppress
from typing import TypedDict

from common.studio import Studio
from errors import TropoError
from host import whereabouts
from rules.work import claims, worklog
from rules.work.ready_work import candidates


class Running(TypedDict):
    uid: str
    title: str
    holder: str
    lease_expires: str


class Work(TypedDict):
    running: list[Running]
    ready: int


def at_work(studio: Studio) -> Work:
    active = worklog.in_status(studio, "active")
    held = claims.holds(studio, active)
    running = [
        Running(uid=task.uid, title=task.title, holder=hold.name, lease_expires=hold.expires)
        for task in active
        if (hold := held.get(task.uid)) and not hold.lapsed
    ]
    return {"running": running, "ready": len(candidates(studio, None))}


def conflicts(studio: Studio) -> list[str]:
    """The Studio's files that keep a merge from ending. Git is asked only during one."""
    if not whereabouts.is_merging(studio.root):
        return []
    from ops.syncing.belongings import Belongings
    from ops.syncing.repository import Repository

    with suppress(TropoError):  # `sync` tells what is wrong with git, and a look must not fail
        repo = Repository(studio)
        own = Belongings(studio, repo)
        return [path.removeprefix(repo.prefix) for path in repo.unmerged() if own.owns(path)]
    return []
