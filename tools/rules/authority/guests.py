"""Someone who acts through a link to the app has no shell on this machine, and gains none by it.

So unless they are a principal, they write nothing that is run, or that the crew obeys unattended.
"""

from collections.abc import Iterator

from common.studio import Studio
from errors import Objection
from host import session
from rules import Write
from rules.work import dispatching
from store.entry import VAULT

TYPES = (
    *("task", "note", "project", "board", "collection"),
    *("decision", "document", "idea", "knowledge", "meeting"),
)
FIELDS = (
    *("uid", "type", "title", "description", "status", "state", "tags", "created", "created_by"),
    *("modified", "modified_by", "member_of", "subsystem_hub", "refs", "superseded_by", "number"),
    *("owner", "requested_by", "priority", "due", "not_before", "target", "depends_on"),
    "acceptance_criteria",
)
_ASK = "Ask a principal to do it, or do it in a clone of your own."


def write_nothing_that_runs(studio: Studio, write: Write) -> Iterator[Objection]:
    if write.actor.principal or not session.is_by_link():
        return
    lead, entry = "In the app, only a principal may", write.after
    sides = [each for each in (write.before, entry) if each]
    if any(each.type not in TYPES or each.area != VAULT for each in sides):
        yield Objection(f"{lead} write this {entry.type}.", _ASK)
    elif barred := [name for name in write.changed_fields() if name not in FIELDS]:
        yield Objection(f"{lead} set `{'`, `'.join(barred)}`.", _ASK)
    elif any(dispatching.is_delegated(studio, each) for each in sides):
        yield Objection(f"{lead} give work to the unattended crew, or change it.", _ASK)
    elif write.changes("status") and entry.status == "done" and entry.texts("checks"):
        yield Objection(f"{lead} close {entry.label}, since that may run its checks.", _ASK)


GUARDS = [write_nothing_that_runs]
