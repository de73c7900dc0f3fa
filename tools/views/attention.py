"""All that needs a human, for TODO.md and the dashboard."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from common import terminal
from common.studio import Studio
from host import clock
from rules.agents import mail
from rules.authority import adoption, approvals
from rules.authority.adoption import awaiting_adoption
from rules.authority.approvals import approval, needs_approval, policies
from rules.process import releases
from rules.proof import receipts, standing
from rules.vault import evolution
from rules.work import unattended, worklog
from store.entry import Entry


def awaiting_approval(studio: Studio) -> list[Entry]:
    from rules.process import run_gates  # which imports this module

    found = []
    for kind, rules in policies(studio).items():
        waiting = f"type = ? AND status IN ({', '.join('?' * len(rules.waits))})"
        live = "area IN ('vault', 'own') AND state = 'active'"
        found += studio.index.select(f"{waiting} AND {live}", kind, *rules.waits, order="title")
    found = [e for e in found if needs_approval(studio, e) and not approval(studio, e)]
    return list({e.uid: e for e in (*found, *run_gates.awaiting_approval(studio))}.values())


def waiting(studio: Studio) -> list[dict[str, Any]]:
    """All that waits for a principal: each entry's summary, `needs`, `fields` and `command`."""
    from rules.vault import evolution  # which imports this module

    asks: list[tuple[Entry, str, list[str]]]
    asks = [(entry, "approve", []) for entry in awaiting_approval(studio)]
    asks += [(entry, "approve", []) for entry in evolution.unapproved(studio)]
    asks += [(entry, "adopt", names) for entry, names in awaiting_adoption(studio)]
    return [
        {
            **entry.summary(),
            "needs": verb,
            "fields": names,
            "command": f"make {verb} ID={entry.uid}",
        }
        for entry, verb, names in asks
    ]


HEADINGS = {
    "check": "Work to check",
    "approve": "Approvals",
    "decide": "Decisions",
    "adopt": "Hand edits to adopt",
    "reply": "Replies you owe",
    "task": "Your tasks",
}

_SHOWN = {
    "Must": "acceptance_criteria",
    "Shown by": "behaviours",
    "Check": "checks",
    "Delivers": "deliverables",
    "Action": "action",
    "Command": "command",
    "Cost": "cost",
}


class Need(NamedTuple):
    kind: str  # a key of HEADINGS
    id: str  # a uid or, for a reply, the event's id
    title: str
    detail: str
    command: str
    path: str | None = None


def needs(studio: Studio) -> list[Need]:
    found = {
        need.id: need for need in (*_own_tasks(studio), *_hand_edits(studio), *_approvals(studio))
    }
    found |= {need.id: need for need in _to_check(studio)}  # accepting also approves
    for decision, run in unattended.queued(studio).items():  # the decision stands for its task
        found.pop(run["subject"], None)
        if decision in found:
            found[decision] = found[decision]._replace(command=f"make accept ID={decision}")
    ordered = [*found.values(), *_replies(studio)]
    return sorted(ordered, key=lambda need: list(HEADINGS).index(need.kind))


def _about(entry: Entry, kind: str, detail: str, command: str) -> Need:
    return Need(kind, entry.uid, entry.title, detail, command, entry.path)


def _to_check(studio: Studio) -> Iterator[Need]:
    tasks = [task for task in worklog.in_status(studio, "review", "done") if task.state == "active"]
    worklog.stories(studio, tasks)
    proofs = standing.proofs(studio, (task for task in tasks if task.status == "review"))
    for task in sorted(tasks, key=lambda task: (task.title, task.uid)):
        found, story = proofs.get(task.uid), worklog.story(studio, task)
        if task.status == "review":
            workers = ", ".join(sorted(map(studio.actors.name_of, story.workers)))
            facts = [f"by {workers}"] if workers else []
            none = "its receipt no longer stands" if story.receipts else "not verified yet"
            facts.append(f"{found.label} by {found.by}" if found else none)
            facts += ["needs your approval"] if task.fields.get("approval_required") else []
            yield _about(task, "check", "; ".join(facts), f"make accept ID={task.uid}")
        elif not story.closing and adoption.needs_verifying(
            studio, adoption.HandEdit(task, ["status"])
        ):
            yield _about(task, "check", "marked done, with no proof", f"make accept ID={task.uid}")


def _approvals(studio: Studio) -> Iterator[Need]:
    for entry in (*awaiting_approval(studio), *evolution.unapproved(studio)):
        kind = "decide" if entry.type == "decision" else "approve"
        yield _about(entry, kind, entry.type.replace("-", " "), f"make approve ID={entry.uid}")


def _hand_edits(studio: Studio) -> Iterator[Need]:
    for entry, names in adoption.pending(studio):
        detail = {"uid": "a new file", "status": f"marked {entry.status} by hand"}
        what = ", ".join(detail.get(name, name) for name in names)
        yield _about(entry, "adopt", what, f"make adopt ID={entry.uid}")
    for event in adoption.reverted(studio):
        detail_of, command = "reverted after a run", f"make adopt ID={event['id'][:8]}"
        yield Need("adopt", event["id"], event["data"]["path"], detail_of, command)


def evidence(studio: Studio, entry: Entry) -> list[tuple[str, str]]:
    """What a person should see before they accept or approve the entry: label and text."""
    story, found = worklog.story(studio, entry), []
    makers = story.workers or story.authors
    if makers:
        found.append(("By", ", ".join(sorted(map(studio.actors.name_of, makers)))))
    for label, name in _SHOWN.items():
        found += [(label, text) for text in entry.texts(name)]
    for written in story.receipts[-1:]:
        receipt = studio.index.find(written["data"]["receipt"])
        if receipt and receipts.is_genuine(studio, written):
            verdict = f"{receipt.text('verdict')} by {written['actorname']}, {written['time'][:10]}"
            stands = written["data"]["verdict"] != "pass" or not any(
                receipts.shortfalls(studio, entry)
            )
            found.append(("Receipt", verdict + ("" if stands else "; it does not suffice now")))
            found += [("Evidence", text) for text in receipt.texts("evidence")]
            results = receipt.fields.get("results") or ()
            found += [("Ran", "{command} (exit {exit_code})".format(**each)) for each in results]
    if entry.type == "release":
        held = releases.contents(studio, entry)
        found += [("Holds", each.title) for each in held.entries[:20]]
        found += [("Run", f"{run.title}: {run.status}") for run in held.runs]
        changed = releases.changed_since(studio, held).values()
        found += [("Changed", f"{', '.join(names)}, since it was verified") for names in changed]
        found += [("Lacks", each.message) for each in releases.unfinished(studio, held)]
    if worklog.is_work(studio, entry) and not story.receipts:
        found.append(("Receipt", "none yet"))
    if guess := unattended.prediction(studio, entry.uid):
        found.append(("Ghost", f"would {guess['data']['call']}. {guess['data'].get('body', '')}"))
    parts = map(str.strip, re.sub(r"(?m)^(#+ .*|---+)$", "", studio.body(entry)).split("\n\n"))
    prose = [part for part in parts if part]
    said = prose[-1:] if story.workers else prose[:4]
    found += [("Says", part) for part in said]
    if not story.workers and (rest := len(prose) - len(said)):  # an approval covers all of it
        more = terminal.count(rest, "more paragraph")
        found.append(("Also", f"{more}: make show ID={entry.uid}"))
    return found


def _replies(studio: Studio) -> Iterator[Need]:
    for person in studio.actors.principals():
        for message in mail.owes(studio, person, limit=200).messages:
            detail = f"{message['from']} asked {person.name} on {message['time'][:10]}"
            command = f'make reply ID={message["id"]} TEXT="…"'
            title = terminal.shorten(message["body"], 200) or "A message with no text"
            yield Need("reply", message["id"], title, detail, command)


def _own_tasks(studio: Studio) -> Iterator[Need]:
    for asked in studio.index.select("type = 'request' AND status = 'approved' AND area = 'vault'"):
        if approvals.approval(studio, asked):
            detail = "approved, for you to carry out"
            yield _about(asked, "task", detail, f"make done ID={asked.uid}")
    unfinished = (
        "type = 'task' AND area = 'vault' AND state = 'active' AND meta_status IS NOT 'Done'"
    )
    names = studio.index.database.rows(f"SELECT DISTINCT owner FROM entries WHERE {unfinished}")
    actors = ((name, worklog.named(studio, str(name or ""))) for (name,) in names)
    theirs = [name for name, actor in actors if actor and actor.principal]
    order = "coalesce(due, '9'), title, uid"
    among = f"{unfinished} AND owner IN (SELECT value FROM json_each(?))"
    for task in studio.index.select(among, json.dumps(theirs), order=order):
        due = task.text("due")
        facts = (task.text("priority"), due and f"{'was ' if due < clock.today() else ''}due {due}")
        yield _about(task, "task", ", ".join(filter(None, facts)), f"make done ID={task.uid}")
