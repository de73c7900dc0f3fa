"""How the crew's tasks were received, and where that has earned a wider grant."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from common.studio import Studio
from rules.work import feedback, grants, unattended
from store.entry import Entry
from store.events import Logged
from store.queries.work import of_types_since

LONG_ENOUGH = 10  # tasks in a row


class Judged(NamedTuple):
    """A task with a completed run, which is done or has been sent back."""

    task: Entry
    agent: str
    project: str | None
    was_gated: bool  # so a principal looked at it before it landed
    is_done: bool
    is_clean: bool  # done, and never sent back
    dollars: float | None  # of all its runs

    @property
    def tags(self) -> list[str]:
        return sorted({tag.lstrip("#").lower() for tag in self.task.texts("tags")})


class Earned(NamedTuple):
    project: Entry
    tag: str  # empty for all of its tasks
    streak: int


def judged(studio: Studio, since: str) -> list[Judged]:
    """In the order of their last runs."""
    ends: dict[str, list[Logged]] = {}
    for event in of_types_since(studio.log, [unattended.FINISHED], since):
        if not event["data"].get("again"):
            ends[event["subject"]] = [*ends.pop(event["subject"], []), event]
    starts = {event["id"]: event["data"] for event in studio.log.of_type(unattended.STARTED)}
    found = []
    for uid, runs in ends.items():
        completed = [each for each in runs if each["data"]["outcome"] in unattended.COMPLETED]
        terms = starts.get(completed[0].get("causationid", "")) if completed else None
        task = studio.index.find(uid)
        if not (task and terms):
            continue
        is_done, was_sent_back = task.status == "done", bool(feedback.rejections(studio, task))
        costs = [each["data"]["cost"] for each in runs if each["data"].get("cost") is not None]
        if is_done or was_sent_back:
            found.append(
                Judged(
                    task=task,
                    agent=terms.get("agent", unattended.EXECUTOR),
                    project=terms.get("project"),
                    was_gated=terms.get("level") == grants.GATED,
                    is_done=is_done,
                    is_clean=is_done and not was_sent_back,
                    dollars=sum(costs) if costs else None,
                )
            )
    return found


def earned(studio: Studio, record: list[Judged]) -> Iterator[Earned]:
    """A tag is named only where its whole project has not earned as much."""
    groups: dict[tuple[str, str], list[Judged]] = defaultdict(list)
    for each in record:
        if each.was_gated and each.project:
            for tag in ("", *each.tags):
                groups[each.project, tag].append(each)
    whole = set()
    for (uid, tag), group in sorted(groups.items()):
        streak = len(list(takewhile(lambda each: each.is_clean, reversed(group))))
        project = studio.index.find(uid)
        if not project or uid in whole or streak < LONG_ENOUGH:
            continue
        if grants.of_task(studio, group[-1].task).level == grants.GATED:
            if not tag:
                whole.add(uid)
            yield Earned(project, tag, streak)
