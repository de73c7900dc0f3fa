"""All that needs a human, for TODO.md and the dashboard."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from common import clock, terminal
from common.entry import Entry
from common.studio import Studio
from rules import authority, messaging, proof, work

HEADINGS = {
    "check": "Work to check",
    "approve": "Approvals",
    "decide": "Decisions",
    "adopt": "Hand edits to adopt",
    "reply": "Replies you owe",
    "task": "Your tasks",
}


class Need(NamedTuple):
    kind: str  # a key of HEADINGS
    id: str  # a uid or, for a reply, the event's id
    title: str
    detail: str
    command: str
    path: str | None = None


def needs(studio: Studio) -> list[Need]:
    found = {need.id: need for need in (*_own_tasks(studio), *_for_principals(studio))}
    found |= {need.id: need for need in _to_check(studio)}  # accepting also approves
    ordered = [*found.values(), *_replies(studio)]
    return sorted(ordered, key=lambda need: list(HEADINGS).index(need.kind))


def _about(entry: Entry, kind: str, detail: str, command: str) -> Need:
    return Need(kind, entry.uid, entry.title, detail, command, entry.path)


def _to_check(studio: Studio) -> Iterator[Need]:
    tasks = [task for task in work.in_status(studio, "review", "done") if task.state == "active"]
    proofs = proof.proofs(studio, tasks, files=False)
    for task in sorted(tasks, key=lambda task: (task.title, task.uid)):
        found = proofs.get(task.uid)
        if task.status == "review":
            workers = ", ".join(
                sorted(map(studio.actors.name_of, work.story(studio, task).workers))
            )
            facts = [f"by {workers}"] if workers else []
            facts.append(f"{found.label} by {found.by}" if found else "not verified yet")
            facts += ["needs your approval"] if task.fields.get("approval_required") else []
            yield _about(task, "check", "; ".join(facts), f"make accept ID={task.uid}")
        elif found and found.state == proof.UNVERIFIED:
            yield _about(task, "adopt", "marked done, with no proof", f"make adopt ID={task.uid}")


def _for_principals(studio: Studio) -> Iterator[Need]:
    for item in authority.waiting(studio):
        kind = "adopt" if item["needs"] == "adopt" else "approve"
        if (item["needs"], item["type"]) == ("approve", "decision"):
            kind = "decide"
        detail = ", ".join(item["fields"]) or item["type"]
        yield Need(kind, item["uid"], item["title"], detail, item["command"], item["path"])


def _replies(studio: Studio) -> Iterator[Need]:
    for person in studio.actors.principals():
        for message in messaging.owes(studio, person, limit=200).messages:
            detail = f"{message['from']} asked {person.name} on {message['time'][:10]}"
            command = f'make reply ID={message["id"]} TEXT="…"'
            yield Need(
                "reply", message["id"], terminal.shorten(message["body"], 200), detail, command
            )


def _own_tasks(studio: Studio) -> Iterator[Need]:
    unfinished = (
        "type = 'task' AND area = 'vault' AND state = 'active' AND meta_status IS NOT 'Done'"
    )
    owner = "json_extract(fields, '$.owner')"
    names = studio.index.database.rows(f"SELECT DISTINCT {owner} FROM entries WHERE {unfinished}")
    actors = ((name, work.named(studio, str(name or ""))) for (name,) in names)
    theirs = [name for name, actor in actors if actor and actor.principal]
    order = "coalesce(json_extract(fields, '$.due'), '9'), title, uid"
    among = f"{unfinished} AND {owner} IN (SELECT value FROM json_each(?))"
    for task in studio.index.select(among, json.dumps(theirs), order=order):
        due = task.text("due")
        facts = (task.text("priority"), due and f"{'was ' if due < clock.today() else ''}due {due}")
        yield _about(task, "task", ", ".join(filter(None, facts)), f"make done ID={task.uid}")
