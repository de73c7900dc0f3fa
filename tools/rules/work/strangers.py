"""Anyone can file an issue, so one that a tracker brought is no work until a principal says so."""

from collections.abc import Iterator

from common.studio import Studio
from errors import Call, Fix, Objection
from rules import Write
from rules.authority import principals
from rules.work import worklog
from store.entry import Entry

GITHUB = "github"
_IDLE = ("new", "cancelled")


def is_untriaged(studio: Studio, task: Entry) -> bool:
    """Until a principal has moved it on or given it an owner. No edit by hand changes that."""
    if not worklog.story(studio, task).imported:
        return False
    if not any(event["data"].get("format") == GITHUB for event in studio.log.history(task.uid)):
        return False
    acts = [e for to, e in principals.settings_of(studio, task.uid, "status") if to not in _IDLE]
    acts += (e for owner, e in principals.settings_of(studio, task.uid, "owner") if owner)
    return not any(principals.stands(studio, event) for event in acts)


def waits_for_triage(task: Entry) -> Objection:
    take_up = Call("transition", task.uid, "accepted", by_person=True)
    message = f"{task.label} came from a tracker, and no principal has triaged it."
    return Objection(message, Fix("A principal reads it, and runs ", take_up, "."))


def principals_triage(studio: Studio, write: Write) -> Iterator[Objection]:
    task = write.before
    if task is None or task.type != "task" or write.actor.principal:
        return
    is_put_aside = write.changed_fields() == ["status"] and write.after.status in _IDLE
    if not is_put_aside and is_untriaged(studio, task):
        yield waits_for_triage(task)


GUARDS = [principals_triage]
