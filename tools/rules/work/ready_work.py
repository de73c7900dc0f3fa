"""Which tasks can be started, best first."""

from collections.abc import Collection, Iterator

from common import terminal
from common.studio import Studio
from rules.agents import scope_guard
from rules.proof import standing
from rules.work import claims, holdups, strangers, worklog
from store.entry import VAULT, Entry
from store.events import Actor
from store.queries import open_tasks

MOST_REASONS = 8


def candidates(
    studio: Studio,
    actor: Actor | None,
    project: str | None = None,
    tag: str | None = None,
    spared: Collection[str] = (),
    spellings: list[str] | None = None,
) -> list[str]:
    """Uids, best first. With no actor, whoever owns them. `ready` has the last word on each.

    Those that are `spared` need not wait for what they depend on. With `spellings`, only those
    whose owner is one of them.
    """
    priorities = studio.capsule("task").fields["priority"]["values"]
    tag = tag.removeprefix("#") if tag else None
    queue = open_tasks.queue(studio.index, studio.log, priorities, project, tag, spared, spellings)
    held_up = holdups.holdups(studio) if queue else {}
    queue = [task for task in queue if task.uid not in held_up]
    lapsed = claims.lapsed(studio, [task.uid for task in queue if task.status == "active"])
    owners = {task.owner for task in queue}
    if actor:
        owners = {name for name in owners if not name or worklog.named(studio, str(name)) == actor}
    uids = [
        uid
        for uid, status, owner in queue
        if uid in lapsed or (status != "active" and owner in owners)
    ]
    if actor and scope_guard.binding(studio, actor):
        return [uid for uid in uids if scope_guard.may_take(studio, actor, studio.index.get(uid))]
    return uids


def ready(studio: Studio, uids: list[str], spared: Collection[str] = ()) -> Iterator[Entry]:
    for task in filter(None, map(studio.index.find, uids)):
        is_barred = task.locked or strangers.is_untriaged(studio, task)
        awaited = [] if task.uid in spared else task.texts("depends_on")
        if not is_barred and not standing.unfinished(studio, awaited):
            yield task


def why_none(studio: Studio, actor: Actor | None) -> list[str]:
    """What each open task waits for. Those that wait for no other task come first."""
    tasks = studio.index.matching(
        type="task", area=VAULT, state="active", meta_status=("To Do", "In Progress")
    )
    tasks.sort(key=lambda task: (task.status not in worklog.HELD, bool(task.texts("depends_on"))))
    held_up = holdups.holdups(studio)
    reasons = [
        _waits_for(studio, actor, task, held_up.get(task.uid)) for task in tasks[:MOST_REASONS]
    ]
    if more := len(tasks) - len(reasons):
        reasons.append(f"And {terminal.count(more, 'more open task')}.")
    return reasons or ["There is no open task."]


def _waits_for(
    studio: Studio, actor: Actor | None, task: Entry, holdup: holdups.Holdup | None
) -> str:
    if task.status == "review":
        return f"{task.label} is handed in, and waits to be accepted."
    if (held := claims.hold(studio, task)) and not held.lapsed:
        if actor and held.name == actor.name:
            from rules.work import feedback

            state = "was sent back" if feedback.rejections(studio, task) else "is not handed in"
            return f"{task.label} is yours, and {state}. Go on with `next_task {task.uid} --claim`."
        return f"{task.uid} is claimed by {held.name}: {task.title}"
    if awaited := next(standing.waits_for(studio, task), None):
        return awaited.message
    if holdup:
        return f"{task.label} {holdups.as_text(studio, holdup)}."
    if strangers.is_untriaged(studio, task):
        return strangers.waits_for_triage(task).message
    if task.locked:
        return f"{task.label} is locked."
    owner = task.text("owner")
    if actor and owner and worklog.named(studio, owner) != actor:
        return f"{task.label} is for {owner}."
    if actor and not scope_guard.may_take(studio, actor, task):
        return f"{task.label} is outside the write scope of {actor.name}."
    if task.status in ("new", "accepted", "active"):
        return f"{task.label} is ready, under another project or tag."
    return f"{task.label} is {task.status}."
