"""Which tasks can be started, best first."""

from collections.abc import Iterator

from common.studio import Studio
from rules.proof import standing
from rules.work import claims, worklog
from store.entry import Entry
from store.events import Actor
from store.queries import open_tasks


def candidates(
    studio: Studio, actor: Actor | None, project: str | None = None, tag: str | None = None
) -> list[str]:
    """Uids, best first. With no actor, whoever owns them. `ready` has the last word on each."""
    priorities = studio.capsule("task").fields["priority"]["values"]
    tag = tag.removeprefix("#") if tag else None
    queue = open_tasks.queue(studio.index, studio.log, priorities, project, tag)
    lapsed = claims.lapsed(studio, [task.uid for task in queue if task.status == "active"])
    owners = {task.owner for task in queue}
    if actor:
        owners = {name for name in owners if not name or worklog.named(studio, str(name)) == actor}
    return [
        uid
        for uid, status, owner in queue
        if uid in lapsed or (status != "active" and owner in owners)
    ]


def ready(studio: Studio, uids: list[str]) -> Iterator[Entry]:
    for task in filter(None, map(studio.index.find, uids)):
        if not task.locked and not standing.unfinished(studio, task.texts("depends_on")):
            yield task
