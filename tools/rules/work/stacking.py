"""Gated work may build on other work that waits for the owner, and stands or falls with it."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from common.studio import Studio, remembered
from rules.authority import principals
from rules.proof import standing
from rules.work import grants, unattended, worklog
from store.entry import Entry
from store.events import Logged

Item = TypeVar("Item")


@remembered
def buildable(studio: Studio) -> dict[str, Logged]:
    """By task: the end of each run whose code waits only because all gated work does."""
    found = {}
    for finished in unattended.queued(studio).values():
        uid, data = finished["subject"], finished["data"]
        if not (data.get("is_routine") and any(data["commits"])):
            continue
        hand_in = worklog.story(studio, studio.index.get(uid)).hand_in
        if hand_in and not hand_in["entries"] and _stands(studio, uid, data["run"]):
            found[uid] = finished
    return found


def foundations(studio: Studio, task: Entry) -> dict[str, Logged]:
    """Those on which a run of this task would build."""
    waiting = buildable(studio)
    needed = {uid: waiting[uid] for uid in task.texts("depends_on") if uid in waiting}
    if not needed or (grant := grants.of_task(studio, task)).level != grants.GATED:
        return {}
    return {
        uid: finished
        for uid, finished in needed.items()
        if grants.of_task(studio, studio.index.get(uid)).repos == grant.repos
    }


def lacks(studio: Studio, task: Entry) -> set[str]:
    """What it depends on that is neither done nor fit to build on."""
    return standing.unfinished(studio, task.texts("depends_on")) - foundations(studio, task).keys()


def may_start_early(studio: Studio) -> set[str]:
    """The tasks that wait for nothing but work on which they can build."""
    if not buildable(studio):
        return set()
    open_tasks = worklog.in_status(studio, "new", "accepted", "active")
    return {t.uid for t in open_tasks if foundations(studio, t) and not lacks(studio, t)}


def built_on(started: Logged) -> dict[str, str]:
    """By task, the run on whose work this one began."""
    return dict(started["data"].get("builds_on", {}))


def fallen(studio: Studio, started: Logged) -> list[str]:
    """The tasks below this run whose work will not land as it was."""
    return [uid for uid, run in built_on(started).items() if not _stands(studio, uid, run)]


def awaited(studio: Studio, started: Logged) -> list[str]:
    """The tasks below this run that have yet to land."""
    waiting = {finished["subject"] for finished in unattended.queued(studio).values()}
    return [uid for uid in built_on(started) if uid in waiting]


def in_landing_order(
    studio: Studio, items: Iterable[Item], uid_of: Callable[[Item], str]
) -> list[Item]:
    """As they are, except that a run's decision is preceded by those on the work below it."""
    queued, listed = unattended.queued(studio), list(items)
    decisions = {finished["subject"]: uid for uid, finished in queued.items()}
    places: dict[str, int] = {}
    ahead, opened = [uid_of(item) for item in reversed(listed)], set()
    while ahead:
        uid = ahead.pop()
        if uid in queued and uid not in opened:
            opened.add(uid)
            below = built_on(studio.log.get(queued[uid]["causationid"]))
            ahead += [uid, *(decisions[task] for task in reversed(below) if task in decisions)]
        else:
            places.setdefault(uid, len(places))
    return sorted(listed, key=lambda item: places[uid_of(item)])


@remembered
def _built_upon(studio: Studio) -> dict[str, list[str]]:
    """By a task whose work waits: those whose runs, waiting or under way, began on that work."""
    ends = unattended.queued(studio).values()
    passed = (end for end in ends if end["data"]["outcome"] == unattended.QUEUED)
    waiting = (studio.log.get(end["causationid"]) for end in passed)
    found: dict[str, list[str]] = {}
    for started in (*waiting, *unattended.unended(studio)):
        if built_on(started) and not fallen(studio, started):
            for below in awaited(studio, started):
                found.setdefault(below, []).append(started["subject"])
    return found


def resting_on(studio: Studio, uid: str) -> list[Entry]:
    """The tasks that are done again if this one's waiting work is rejected, the nearest first."""
    if not unattended.queued(studio):
        return []
    found = [uid]
    for each in found:
        found += [above for above in _built_upon(studio).get(each, ()) if above not in found]
    return list(filter(None, map(studio.index.find, found[1:])))


def _stands(studio: Studio, uid: str, run: str) -> bool:
    task, started = studio.index.find(uid), unattended.last_start(studio, uid)
    if not (task and started and started["data"]["run"] == run):
        return False
    for decision, finished in unattended.queued(studio).items():
        if finished["subject"] == uid:
            act = principals.last_act(studio, decision, principals.APPROVED, principals.REJECTED)
            is_rejected = bool(act and act["type"] == principals.REJECTED)
            has_passed = finished["data"]["outcome"] == unattended.QUEUED
            return has_passed and not is_rejected and not fallen(studio, started)
    last_end = unattended.ends(studio, uid)[-1:]
    return task.status == "done" or any(e["data"]["outcome"] == unattended.LANDED for e in last_end)
