"""What the crew is at, and how much is ready for it."""

from typing import TypedDict

from common.studio import Studio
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
