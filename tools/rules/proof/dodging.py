"""Whoever took a task up cannot get out from under its checks by moving it or putting it away."""

from collections.abc import Iterator

from common.studio import Studio
from errors import Call, Fix, Objection
from rules import WARNING, Check, Problem, Write
from rules.authority import principals
from rules.proof import deliverables
from rules.work import worklog
from store.entry import Entry
from store.events import Actor


def _has_taken_up(studio: Studio, actor: Actor, task: Entry) -> bool:
    if actor.principal or not worklog.is_work(studio, task) or task.meta_status == "Done":
        return False
    hands = {actor.uid, actor.registered_by} if actor.kind == "commission" else {actor.uid}
    return bool(worklog.story(studio, task).workers & hands)


def puts_away(studio: Studio, actor: Actor, task: Entry, deed: str) -> Iterator[Objection]:
    if _has_taken_up(studio, actor, task) and worklog.requester(studio, task) != actor.uid:
        release, cancel = (Call("transition", task.uid, to) for to in ("accepted", "cancelled"))
        fix = Fix("Release it with ", release, ", or drop it with ", cancel, ", which tells them.")
        yield Objection(
            f"{actor.name} took up {task.label} for another, so may not {deed} it.", fix
        )


def stays_in_sight(studio: Studio, write: Write) -> Iterator[Objection]:
    task, actor = write.before, write.actor
    if task is None:
        return
    if write.changes("state") and write.after.state == "archived":
        yield from puts_away(studio, actor, task, "archive")
    is_moved = write.changes("member_of") and _has_taken_up(studio, actor, task)
    if is_moved and _project(studio, task) != _project(studio, write.after):
        message = f"{actor.name} took up {task.label}, so may not move it to another repository."
        yield Objection(message, "Ask a principal to move it.")


def _project(studio: Studio, task: Entry) -> str:
    holder = deliverables.repo_holder(studio, task)
    return holder.uid if holder else ""


def left_project(studio: Studio, task: Entry) -> str:
    """The uid of the project whose repository it was meant for, if it no longer lies there."""
    story, now = worklog.story(studio, task), _project(studio, task)
    for value, event in reversed(principals.settings_of(studio, task.uid, "member_of")):
        if event["clock"] > story.began_at and principals.stands(studio, event):
            meant = _project(studio, task._replace(fields={"member_of": value}))
            return meant if meant != now else ""
        if event["actor"] not in worklog.non_people(studio, story.workers - {story.creator or ""}):
            meant = _project(studio, task._replace(fields={"member_of": value}))
            if meant and meant != now:
                return meant
            break
    claimed = story.mark["project"] if story.mark else ""
    return claimed if claimed != now else ""


def dodges(studio: Studio) -> Iterator[tuple[Entry, str]]:
    """Claimed work that was moved or archived behind the tools' back, and the field that did it."""
    held = worklog.in_status(studio, *worklog.HELD)
    stories = worklog.stories(studio, held)
    for task in held:
        if not worklog.non_people(studio, stories[task.uid].workers):
            continue
        if task.state == "archived" and not _is_recorded_as_archived(studio, task):
            yield task, "state"
        elif stories[task.uid].mark and left_project(studio, task):
            yield task, "member_of"


def _is_recorded_as_archived(studio: Studio, task: Entry) -> bool:
    settings = principals.settings_of(studio, task.uid, "state")
    return bool(settings) and settings[-1][0] == "archived"


def dodged_work(studio: Studio) -> Iterator[Problem]:
    for task, field in dodges(studio):
        what = "archived" if field == "state" else "moved out of its project"
        adopt = Call("adopt", task.uid, by_person=True)
        fix = Fix("Put it back. If you did it, run ", adopt, ".")
        yield Problem(
            task.path, f"this claimed task was {what}, and not by a principal", fix, field
        )


GUARDS = [stays_in_sight]
CHECKS = [Check("task.dodged", WARNING, "Claimed work was moved or archived by hand", dodged_work)]
