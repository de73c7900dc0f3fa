"""Approve or reject an entry, or lock or unlock it. Only a principal may.

The entry's capsule says what approval does: the status that it moves to, and whether it locks. An
approval covers what the entry says now, and lapses when that changes. No uid lists what waits.

Example:
    approve 3fa9
    approve 3fa9 --reject "Cost it first."
    approve 3fa9 --reject "Not yet." --comment "calc.py:12:This divides by zero." --remember
    approve 3fa9 --unlock

Notes:
- Approval accepts a decision and supersedes those that it names, locks a spec, creates a plan's
  tasks, puts an amendment in force, and lets a release, a gate or a task go on.
- Requoting, and changes to status, tags or `member_of`, do not make it lapse. A task's lapses when
  the work is sent back or handed in anew; its receipt is what covers the deliverables.
- A rejection withdraws any approval and voids a task's receipts. A task goes back to active with
  its last holder, a decision or request becomes rejected, and a spec a draft.
- A typed `accepted` is `approval.missing`, and a typed `approver:` means nothing.
- Tools neither change nor recycle a locked entry. To unlock one that was deleted, give its whole
  uid. A typed `locked: true` stops the tools, but records no hash.

---
uid: "a99207e1"
type: tool
hub: work
---
"""

import re

from common import terminal
from common.changes import edited, preview
from common.cli import Arguments, Parser, Result, Tool, declare_key, text_or_stdin
from common.studio import Studio
from common.verbs import worded
from errors import BadInput, Call, Refused, refuse_if
from ops.approving import allowed_changes, approve, reject
from ops.proof import sight
from ops.signing import commit_act
from rules.authority import adoption, locks, principals, signatures
from rules.proof import independence
from rules.vault import evolution
from rules.work import plans, stacking
from rules.work.feedback import Comment
from store.entry import OWN, VAULT, Entry, Fields
from store.events import Actor, Event
from views import attention, work_evidence


def declare(parser: Parser) -> None:
    parser.add_argument("uid", nargs="?", help="a uid, or a unique prefix of one")
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--reject", type=text_or_stdin, metavar="REASON", help="say no, and why")
    action.add_argument("--lock", action="store_true", help="make any change to it an error")
    action.add_argument("--unlock", action="store_true", help="let it be changed again")
    parser.add_argument("--seen", metavar="HASH", help="refuse if this is no longer what is shown")
    parser.add_argument(
        "--comment",
        action="append",
        default=[],
        metavar="PATH:LINE:TEXT",
        help="with --reject: a remark on one line; may repeat",
    )
    parser.add_argument(
        "--remember", action="store_true", help="with --reject: make it a lasting correction"
    )
    declare_key(parser)
    parser.add_limit()


def _comment(text: str) -> Comment:
    found = re.fullmatch(r"(?s)(.+?):([0-9]{1,9}):(.*\S.*)", text)
    if not found:
        raise BadInput(f"The comment {text!r} has no place.", "Write it as PATH:LINE:TEXT.")
    return {"path": found[1], "line": int(found[2]), "text": found[3].strip()}


def run(studio: Studio, args: Arguments) -> Result:
    if (args.comment or args.remember) and args.reject is None:
        raise BadInput("--comment and --remember go with a rejection.", "Add `--reject REASON`.")
    comments = [_comment(text) for text in args.comment]
    if args.uid is None:
        if args.lock or args.unlock or args.seen or args.reject is not None:
            raise BadInput("No entry was named.", "Give its uid.")
        found = _waiting(studio)
        page = found[args.offset : args.offset + args.limit]
        return {"waiting": [_row(studio, *each) for each in page], "total": len(found)}
    actor = studio.actors.acting(args.actor)
    principals.require_principal(actor, "approve, reject, lock or unlock")
    if args.unlock and locks.is_gone_while_locked(studio, args.uid):
        return _unlock_removed(studio, actor, args.uid, args.key)
    entry = studio.index.get(args.uid)
    if entry.area not in (VAULT, OWN):
        raise Refused(f"{entry.label} is {entry.area}.", "Name a live entry of this Studio.")
    shown = sight.of_entry(studio, entry)
    sight.require_current(shown, args.seen)
    redone: list[Entry] = []
    with sight.locked_as_shown(studio, entry, shown):
        if args.reject is not None:
            act, redone = "rejected", stacking.resting_on(studio, shown.work.uid)
            after = reject(studio, actor, entry, args.reject, args.key, comments, args.remember)
        elif args.unlock:
            act, after = "unlocked", unlock(studio, actor, entry, args.key)
        elif args.lock:
            act, after = "locked", lock(studio, actor, entry, args.key)
        else:
            refuse_if(independence.borrowed_name(studio, actor, shown.work))
            despite = sight.overruled_by_decision(studio, entry, shown, args.seen, "approve")
            act, after = "approved", approve(studio, actor, entry, args.key, despite)
        signed = signatures.trust(studio).is_signed
    facts = {"act": act, "locked": after.locked, "signed": signed}
    facts |= {"redone": [task.uid for task in redone], "note": work_evidence.redoing(redone)}
    return {**after.summary(), **facts, "tasks": plans.made(studio, after)}


def _waiting(studio: Studio) -> list[tuple[Entry, str, list[str]]]:
    unapproved = (*attention.awaiting_approval(studio), *evolution.unapproved(studio))
    in_order = stacking.in_landing_order(studio, unapproved, lambda entry: entry.uid)
    rows = [(entry, "approve", list[str]()) for entry in in_order]
    return rows + [(entry, "adopt", names) for entry, names in adoption.awaiting_adoption(studio)]


def _row(studio: Studio, entry: Entry, tool: str, names: list[str]) -> Result:
    command = worded(Call(tool, entry.uid, by_person=True))
    facts = {"needs": tool, "fields": names, "command": command}
    return {**entry.summary(), **facts, "seen": sight.of_entry(studio, entry).seen}


def lock(studio: Studio, actor: Actor, entry: Entry, key: str | None = None) -> Entry:
    changes, after = allowed_changes(studio, actor, entry, {} if entry.locked else {"locked": True})
    event = Event(principals.LOCKED, actor, entry.uid, {"locked_at": after.hash})
    commit_act(studio, changes, event, key=key)
    return after


def unlock(studio: Studio, actor: Actor, entry: Entry, key: str | None = None) -> Entry:
    fields: Fields = {"locked": None}
    if entry.status == "locked":
        capsule = studio.capsule(entry.type)
        fields["status"] = next(iter(capsule.moves.get("locked", ())), capsule.start or "active")
    change = edited(studio, entry, fields)
    commit_act(studio, [change], Event(principals.UNLOCKED, actor, entry.uid), key=key)
    return preview(studio, change)


def _unlock_removed(studio: Studio, actor: Actor, uid: str, key: str | None) -> Result:
    commit_act(studio, [], Event(principals.UNLOCKED, actor, uid), key=key)
    title = studio.log.recorded(uid).get("title")
    facts = {"uid": uid, "title": title.value if title else uid, "status": "removed"}
    signed = signatures.trust(studio).is_signed
    return {**facts, "act": "unlocked", "locked": False, "signed": signed}


def describe(result: Result) -> str:
    if "waiting" in result:
        rows = [(e["uid"], e["type"], e["title"], e["command"]) for e in result["waiting"]]
        return terminal.table(rows) or "Nothing waits for a principal."
    facts = [result["status"], *(word for word in ("locked", "signed") if result[word])]
    state = ", ".join(dict.fromkeys(filter(None, facts)))
    line = f'{result["act"].capitalize()} {result["uid"]} "{result["title"]}"'
    if result.get("tasks") and result["act"] == "approved":
        line += f", which created {terminal.count(len(result['tasks']), 'task')}"
    if state:
        line += f" ({state})"
    return f"{line}\n{result['note']}" if result.get("note") else line


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
