"""Record a principal's own hand edits as theirs, so that they count.

A grant, a contract's terms, a closed task or changed requirements that were typed into a file wait
until they are adopted. A file that was made by hand gets its uid, and an edit that `guard` took
back is brought back. On a terminal each is shown and asked about; elsewhere no uid lists them.

Example:
    adopt
    adopt 3fa9
    adopt 9f3c01d2 --dismiss

Notes:
- Until it is adopted, a field with authority grants nothing, tags cannot widen a grant, and both
  the old and the new terms of a contract apply. Claimed work that was archived or moved also waits
  here.
- --all leaves the edits that `guard` took back: adopt or dismiss each by its id.
- `done` on an agent's work needs `accept`. Verified work must be reopened for new requirements.

---
uid: "ad097e11"
type: tool
hub: governance
---
"""

import json

from common import terminal
from common.answers import failures
from common.changes import edited, written
from common.cli import Arguments, Parser, Result, Tool, declare_key
from common.commit import commit
from common.studio import Studio
from common.verbs import typed
from errors import BadInput, Call, Fix, Refused, refuse_if
from formats import plain_text
from host.files import contents
from ops.signing import commit_act
from rules.authority import adoption, principals
from rules.authority.adoption import HandEdit
from store.entry import Entry, Fields, content_hash, sha256
from store.events import Actor, Event, Logged, as_recorded
from store.journal import Change

MOST_LINES = 200
_WHOLE_FILE = {"uid": "a new file, with no uid yet", adoption.REMOVAL: "this contract is gone"}

_LIST = Call("adopt", by_person=True)

Item = HandEdit | Logged


def declare(parser: Parser) -> None:
    parser.add_argument("uid", nargs="?", help="an entry's uid, or the id of a reverted edit")
    parser.add_argument("--all", action="store_true", help="adopt every hand edit without asking")
    parser.add_argument("--dismiss", action="store_true", help="the reverted edit was not yours")
    parser.add_argument("--seen", metavar="HASH", help="refuse if this is no longer what is shown")
    declare_key(parser)
    parser.add_limit()


def run(studio: Studio, args: Arguments) -> Result:
    if args.dismiss and not args.uid:
        raise BadInput("Nothing was named to dismiss.", "Give the id that `adopt` lists.")
    asks = not (args.uid or args.all or args.json) and terminal.is_interactive()
    # What `guard` reverted was most likely an agent's, so it is never adopted wholesale.
    items = [_named(studio, args.uid)] if args.uid else _waiting(studio, with_reverted=not args.all)
    if args.seen is not None and not args.uid:
        raise BadInput("--seen is the hash of one hand edit.", "Name that edit.")
    if args.seen is not None and args.seen != _facts(studio, items[0])["seen"]:
        fix = Fix("Run ", _LIST, " again.")
        raise Refused("That hand edit changed after it was shown.", fix, stale=True)
    adopted, refused = [], []
    if args.uid or args.all or asks:
        actor = studio.actors.acting(args.actor)
        principals.require_principal(actor, "adopt a hand edit")
        for item, facts in [(item, _facts(studio, item)) for item in items]:
            if asks and terminal.ask(f"\n{_account(facts)}\nIs this yours? [y/N]") != "y":
                continue
            try:
                _settle(studio, actor, item, args)
                adopted.append(facts)
            except Refused as refusal:
                if args.uid:
                    raise
                refused.append(refusal)
    left = [] if args.uid else _waiting(studio)
    result = {
        "dismissed" if args.dismiss else "adopted": adopted,
        "waiting": [_facts(studio, item) for item in left[args.offset :][: args.limit]],
        "total": len(left),
    }
    return result | failures(refused)


def _waiting(studio: Studio, with_reverted: bool = True) -> list[Item]:
    items: list[Item] = [*adoption.pending(studio)]
    if with_reverted:
        items += adoption.reverted(studio)
    return items


def _named(studio: Studio, reference: str) -> Item:
    taken = [e for e in adoption.reverted(studio) if e["id"].startswith(reference.lower())]
    if len(taken) == 1 and len(reference) >= 4:
        return taken[0]
    gone = [e for e in adoption.removed_contracts(studio) if e.uid.startswith(reference.lower())]
    if len(gone) == 1 and len(reference) >= 4:
        return HandEdit(gone[0], [adoption.REMOVAL])
    entry = studio.index.get(reference)
    for edit in adoption.pending(studio):
        if edit.entry.path == entry.path:
            return edit
    fix = Fix("Run ", _LIST, " to see those that do.")
    raise Refused(f"No hand edit of {entry.label} waits.", fix)


def _settle(studio: Studio, actor: Actor, item: Item, args: Arguments) -> None:
    with studio.locked():
        if isinstance(item, HandEdit) and args.dismiss:
            raise BadInput("Only what `guard` reverted is dismissed.", "Undo this one in its file.")
        if isinstance(item, HandEdit):
            adopt(studio, actor, item, args.key)
        elif args.dismiss:
            event = Event(adoption.DISMISSED, actor, data={"reverted": item["id"]})
            commit_act(studio, [], event, key=args.key)
        else:
            _bring_back(studio, actor, item, args.key)


def adopt(studio: Studio, actor: Actor, edit: HandEdit, key: str | None = None) -> None:
    """Needs the lock."""
    if edit.fields == [adoption.REMOVAL]:
        _adopt_removal(studio, actor, edit.entry, key)
        return
    entry = studio.peek_path(edit.entry.path)
    if entry is None or entry.hash != edit.entry.hash:
        raise Refused(
            f"{edit.entry.label} changed after it was shown.", Fix("Run ", _LIST, " again.")
        )
    refuse_if(adoption.objections(studio, edit))
    names = [name for name in edit.fields if name != "uid"]
    if adoption.needs_verifying(studio, edit):
        names.remove("status")
    if "uid" in edit.fields:
        entry = _with_uid(studio, actor, entry)
    given = {name: as_recorded(entry.fields.get(name)) for name in names}
    record = {"path": entry.path, "uid": entry.uid, "before": entry.hash, "after": entry.hash}
    data = {"type": entry.type, "changes": [{**record, "set": given}]}
    commit_act(studio, [], Event(principals.ADOPTED, actor, entry.uid, data), key=key)


def _adopt_removal(studio: Studio, actor: Actor, gone: Entry, key: str | None) -> None:
    if gone not in adoption.removed_contracts(studio):
        raise Refused(f"{gone.label} changed after it was shown.", Fix("Run ", _LIST, " again."))
    data = {"type": gone.type, adoption.REMOVAL: gone.path}
    commit_act(studio, [], Event(principals.ADOPTED, actor, gone.uid, data), key=key)


def _with_uid(studio: Studio, actor: Actor, entry: Entry) -> Entry:
    """It keeps the uid that it was known by. Nothing else in it is recorded by this."""
    fields: Fields = {"uid": entry.uid, "type": entry.type, "title": entry.title}
    if not entry.status and (start := studio.capsule(entry.type).start):
        fields["status"] = start
    change = edited(studio, entry, fields)
    path = f"{entry.path.rpartition('/')[0]}/{entry.uid}.md"
    moves = [Change(path, None, change.after), Change(entry.path, change.before, None)]
    event = Event("tropo.entry.named", actor, entry.uid)
    commit(studio, [change] if path == entry.path else moves, event)
    return studio.index.get(entry.uid)


def _bring_back(studio: Studio, actor: Actor, reverted: Logged, key: str | None) -> None:
    data = reverted["data"]
    if data.get("fields"):
        change = edited(studio, studio.index.get(reverted["subject"]), data["fields"])
    else:
        saved = _saved(studio, reverted)
        if data["saved"] and (saved is None or content_hash(saved) != data["hash"]):
            raise Refused(f"{data['saved']} is gone or was changed.", "Make the edit again.")
        change = written(studio, data["path"], saved)
        if change.before is not None and content_hash(change.before) != data["restored"]:
            fix = f"Copy what you want from {data['saved']}, then dismiss it."
            raise Refused(f"{data['path']} has changed since.", fix)
    event = Event(principals.ADOPTED, actor, reverted.get("subject"), {"reverted": reverted["id"]})
    commit_act(studio, [change], event, key=key)


def _saved(studio: Studio, reverted: Logged) -> bytes | None:
    path = reverted["data"]["saved"]
    return contents(studio.root / path) if path else None


def _facts(studio: Studio, item: Item) -> Result:
    shown = _shown(studio, item)
    return {**shown, "seen": sha256(json.dumps(shown).encode())[:12]}


def _shown(studio: Studio, item: Item) -> Result:
    if isinstance(item, HandEdit):
        entry = item.entry
        edits = [
            {
                "field": n,
                "was": adoption.last_recorded(studio, entry, n),
                "now": entry.fields.get(n),
            }
            for n in item.fields
        ]
        facts = {"id": entry.uid, "title": entry.title, "path": entry.path, "reverted": False}
        return {**facts, "fields": edits, "diff": ""}
    import difflib

    data = item["data"]
    sides = (contents(studio.root / data["path"]), _saved(studio, item))
    now, saved = ((side or b"").decode(errors="replace").splitlines() for side in sides)
    diff = [] if data.get("fields") else list(difflib.unified_diff(now, saved, n=0, lineterm=""))
    shown = diff[2:MOST_LINES]
    if len(diff) > MOST_LINES:
        shown.append(f"The rest is in {data['saved']}.")
    edits = [{"field": n, "was": None, "now": v} for n, v in (data.get("fields") or {}).items()]
    facts = {"id": item["id"], "title": data["path"], "path": data["path"], "reverted": True}
    return {**facts, "fields": edits, "diff": "\n".join(shown)}


def _account(facts: Result) -> str:
    facts = plain_text.inert(facts)
    origin = ", which `guard` reverted" if facts["reverted"] else ""
    lines = [f'{facts["id"]} "{facts["title"]}"{origin}']
    for edit in facts["fields"]:
        was, now = (_as_shown(edit[side]) for side in ("was", "now"))
        change = _WHOLE_FILE.get(edit["field"], f"{was} -> {now}")
        lines.append(f"  {edit['field']}: {change}")
    return "\n".join([*lines, *(f"  {line}" for line in facts["diff"].splitlines())])


def _as_shown(value: object) -> str:
    return "nothing" if value is None else json.dumps(value, ensure_ascii=False)


def describe(result: Result) -> str:
    lines = [
        f"{deed.capitalize()} {_account(facts)}"
        for deed in ("adopted", "dismissed")
        for facts in result.get(deed, ())
    ]
    if result["waiting"]:
        lines += ["Waiting:", *map(_account, result["waiting"])]
        one, every = typed("adopt", ID="…"), typed("adopt", ALL="yes")
        lines.append(f"If one is yours, run `{one}`; for all, `{every}`.")
    return "\n".join(lines) or "No hand edit waits."


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
