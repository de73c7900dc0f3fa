"""Turn the loose text of INBOX.md into notes, list what waits, and route or promote an item.

Alone, it empties INBOX.md into notes and lists every inbox. `list` only reads. A project is named
by its title or uid, and a hub by its short name.

Example:
    triage
    triage add "Ask the printer about paper weights"
    triage route 3fa9 "Website launch"
    triage promote 3fa9 --set priority=high

Notes:
- An inbox is the `new` notes of a project or hub. The root's also has those whose project is gone.
- INBOX.md may be 1 MiB. Each top-level item, paragraph or headed section becomes a note. Its title
  is its first line, cut to 100 characters. A twin of a waiting note is not made again.
- An item that holds a credential, or that a contract refuses, stays in the file and is reported.

---
uid: "93beed22"
type: tool
hub: work
---
"""

import os
from pathlib import Path
from typing import Any, BinaryIO

from common import cli, terminal
from common.changes import edited, new_entry
from common.cli import Arguments, Parser, Result, Tool, text_or_stdin
from common.commit import commit
from common.studio import Studio
from common.verbs import typed, worded
from errors import BadInput, Call, Fix, Refused, TropoError
from formats import loose_text
from formats.credentials import find_credentials
from host.files import REPLACES_OPEN_FILES, contents
from ops import here, signing
from ops.assignments import typed_fields
from ops.entries import creatable, create
from rules import Write, writes
from rules.agents import scope_guard
from rules.vault import inboxes
from rules.work import dispatching, worklog
from store.entry import Entry, Fields
from store.events import Actor, Event
from store.journal import Change

INBOX = "INBOX.md"
BATCH = 100  # notes in one event
MAX_INBOX_BYTES = 2**20
PASSES = 5  # how often to start again when the file is saved meanwhile


def declare(parser: Parser) -> None:
    parser.set_defaults(inbox=None, limit=50, offset=0)
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    listing = actions.add_parser("list", help="list what waits, and write nothing")
    listing.add_argument("inbox", nargs="?", help="only this project or hub and those below it")
    listing.add_limit(50)
    add = actions.add_parser("add", help="capture a note or a task; its first line is its title")
    add.add_argument("text", type=text_or_stdin, help="any text; - reads stdin")
    route = actions.add_parser("route", help="file an item under a project or hub")
    route.add_argument("uid")
    route.add_argument("to", help="a project, a hub, or `root`")
    route.add_argument("--wait", action="store_true", help="leave it waiting in that inbox")
    promote = actions.add_parser("promote", help="make a task, or another type, of a note")
    promote.add_argument("uid")
    promote.add_argument("--title", help="default: the note's")
    for action, kind in ((add, "note"), (promote, "task")):
        action.add_argument("--type", default=kind, help=f"default: {kind}")
        action.add_argument("--to", metavar="PROJECT", help="its project or hub")
        action.add_argument("--set", action="append", default=[], metavar="K=V", help="a field")
        cli.declare_key(action)
    dismiss = actions.add_parser("dismiss", help="close a note that needs nothing more")
    dismiss.add_argument("uid")


def run(studio: Studio, args: Arguments) -> Result:
    if args.action == "list":
        return _waiting(studio, args)
    with studio.locked():
        actor = studio.actors.acting(args.actor)
        if not args.action:
            return _capture(studio, actor) | _waiting(studio, args)
        act = {"add": _add, "route": _route, "promote": _promote, "dismiss": _dismiss}[args.action]
        entry = act(studio, actor, args)
        way = [inbox._asdict() for inbox in inboxes.way_up(studio, entry)]
        owner = entry.text("owner")
        is_known = bool(worklog.named(studio, owner)) or dispatching.is_delegated(studio, entry)
        whose = {"owner": owner or None, "owner_known": is_known}
    return {**entry.summary(), "action": args.action, "inboxes": way, **whose}


def _capture(studio: Studio, actor: Actor) -> Result:
    """Needs the lock. Text leaves INBOX.md only in the commit that makes its note."""
    captured: list[dict[str, Any]] = []
    left: list[dict[str, str]] = []
    path = studio.root / INBOX
    if not path.exists():
        return {"captured": captured, "left": left}
    for _ in range(PASSES):
        with path.open("rb") as held:
            page = held.read()
            if not REPLACES_OPEN_FILES:
                held.close()
            left = _take(studio, actor, page, captured)
            if not held.closed:
                _rescue_late_writing(held, page, path)
        if len(_jottings(contents(path) or b"")) == len(left):
            break
    return {"captured": captured, "left": left}


def _rescue_late_writing(held: BinaryIO, page: bytes, path: Path) -> None:
    """An editor that had the file open may have written to the copy that was just replaced."""
    held.seek(0)
    if (late := held.read()) != page and not os.fstat(held.fileno()).st_nlink:
        with path.open("ab") as current:
            current.write(b"\n" + late.removeprefix(page))


def _jottings(page: bytes) -> list[loose_text.Jotting]:
    return [jotting for jotting in _cut(page)[1] if jotting.title]


def _cut(page: bytes) -> tuple[str, list[loose_text.Jotting]]:
    if len(page) > MAX_INBOX_BYTES:
        raise BadInput(
            f"{INBOX} is larger than 1 MiB.", "Move the long text out; `ingest` takes it."
        )
    try:
        return loose_text.cut(page.decode())
    except UnicodeDecodeError:
        raise BadInput(f"{INBOX} is not UTF-8 text.", "Save it as UTF-8.") from None


def _take(
    studio: Studio, actor: Actor, page: bytes, captured: list[dict[str, Any]]
) -> list[dict[str, str]]:
    """Returns what had to stay on the page, and why."""
    head, jottings = _cut(page)
    if not jottings:
        return []
    left: list[dict[str, str]] = []
    # An editor that saves its old buffer brings back text that is a note already.
    known = {(note.title, studio.body(note)) for note in inboxes.waiting(studio)}
    for start in range(0, len(jottings), BATCH):
        changes, notes = [], []
        for jotting in jottings[start : start + BATCH]:
            if not jotting.title or (jotting.title, jotting.body) in known:
                continue
            try:
                for kind, _ in find_credentials(jotting.source):
                    raise Refused(f"It holds {kind}.", f"Take that out of {INBOX}.")
                change = new_entry(studio, actor, "note", jotting.title, body=jotting.body)
                notes.append(writes.allow(studio, actor, None, change).summary())
                changes.append(change)
            except TropoError as error:
                head += jotting.source
                left.append({"message": error.message, "fix": worded(error.fix)})
        rest = (head + "".join(jotting.source for jotting in jottings[start + BATCH :])).encode()
        if rest == page:
            continue
        emptied = Change(INBOX, page, rest)
        scope_guard.require_within(studio, actor, [emptied])
        try:
            commit(studio, [*changes, emptied], Event("tropo.inbox.captured", actor))
        except Refused:
            if contents(studio.root / INBOX) == page:
                raise
            return []  # saved meanwhile: the next pass starts from the new text
        captured += map(dict, notes)
        page = rest
    return left


def _waiting(studio: Studio, args: Arguments) -> Result:
    notes = inboxes.waiting(studio)
    if args.inbox and args.inbox.lower() != inboxes.ROOT:
        uid = inboxes.place(studio, args.inbox).uid
        notes = [note for note in notes if uid in inboxes.above(studio, note)]
    shown = [
        {
            **note.summary(),
            "created": note.text("created"),
            "inboxes": [inbox._asdict() for inbox in inboxes.way_up(studio, note)],
        }
        for note in notes[args.offset : args.offset + args.limit]
    ]
    loose = len(_jottings(contents(studio.root / INBOX) or b""))
    return {"total": len(notes), "offset": args.offset, "waiting": shown, "in_inbox_file": loose}


def _home(studio: Studio, reference: str | None) -> Fields:
    if not reference:
        return {}
    if reference.lower() == inboxes.ROOT:
        return {"member_of": None, "subsystem_hub": None}
    home = inboxes.place(studio, reference)
    if home.type == "project":
        return {"member_of": [home.uid]}
    return {"member_of": None, "subsystem_hub": [home.uid]}


def _given(studio: Studio, args: Arguments) -> tuple[str, Fields]:
    capsule = creatable(studio, args.type.lower())
    fields = typed_fields(studio, capsule, args.set)
    writes.require_settable(studio, capsule.name, fields)
    return capsule.name, _home(studio, args.to) | fields


def _add(studio: Studio, actor: Actor, args: Arguments) -> Entry:
    jotting = loose_text.as_one(args.text)
    if not jotting.title:
        fix = Fix("Give some: ", Call("triage", "add", "…", by_person=True), ".")
        raise BadInput("There is no text to capture.", fix)
    kind, fields = _given(studio, args)
    fields = here.with_defaults(studio, kind, fields)
    return create(studio, actor, kind, jotting.title, fields, jotting.body or None, args.key)


def _route(studio: Studio, actor: Actor, args: Arguments) -> Entry:
    entry, fields = studio.index.get(args.uid), _home(studio, args.to)
    if entry.type == "note" and entry.status in ("new", "", "accepted"):
        fields["status"] = "new" if args.wait else "accepted"
    return _change(studio, actor, entry, fields, "tropo.inbox.routed")


def _dismiss(studio: Studio, actor: Actor, args: Arguments) -> Entry:
    note = _open_note(studio, args.uid)
    return _change(studio, actor, note, {"status": "done"}, "tropo.inbox.dismissed")


def _change(studio: Studio, actor: Actor, entry: Entry, fields: Fields, kind: str) -> Entry:
    change = edited(studio, entry, fields)
    after = writes.allow(studio, actor, entry, change)
    if change.before != change.after:
        commit(studio, [change], Event(kind, actor, entry.uid))
    return after


def _promote(studio: Studio, actor: Actor, args: Arguments) -> Entry:
    """The note stays, closed, and points to what it became."""
    note = _open_note(studio, args.uid)
    kind, given = _given(studio, args)
    carried = ("member_of", "subsystem_hub", "tags", "description", "owner")
    fields = {name: note.fields.get(name) for name in carried} | {"refs": [note.uid]} | given
    title = " ".join((args.title or note.title).split())
    born = new_entry(studio, actor, kind, title, fields, studio.body(note) or None)
    entry = writes.allow(studio, actor, None, born)
    closed = edited(studio, note, {"status": "done", "superseded_by": entry.uid})
    writes.allow(studio, actor, note, closed)
    event = Event("tropo.entry.created", actor, entry.uid, {"promoted_from": note.uid})
    if writes.needs_signature(studio, Write(actor, None, entry)):
        signing.commit_as(studio, [born, closed], event, key=args.key)
    else:
        commit(studio, [born, closed], event)
    return entry


def _open_note(studio: Studio, reference: str) -> Entry:
    note = studio.index.get(reference)
    if note.type != "note":
        raise Refused(f"{note.label} is a {note.type}, not a note.", "Use `transition` or `edit`.")
    if note.status == "done":
        became = f"It became {heir}. " if (heir := note.text("superseded_by")) else ""
        fix = Fix(f"{became}To reopen it, run ", Call("edit", note.uid, "--set", "status=new"), ".")
        raise Refused(f"{note.label} is already dealt with.", fix)
    return note


def _trail(way: list[dict[str, str]]) -> str:
    return " / ".join(inbox["title"] for inbox in reversed(way))


def _who_takes_it(task: Result) -> str:
    if not task["owner"]:
        return ", for any agent to take"
    if task["owner_known"]:
        return f", for {task['owner']}"
    return f". Nobody is registered as {task['owner']}, so it reaches nobody: see `register_actor`."


def _describe_act(result: Result) -> str:
    deed = {"route": "Filed", "dismiss": "Closed"}.get(result["action"], "Created")
    label = f'{result["type"]} {result["uid"]} "{result["title"]}"'
    line = f"{deed} {label} in {_trail(result['inboxes'])}"
    if result["action"] in ("add", "promote") and result["type"] == "task":
        line += _who_takes_it(result)
    return line


def describe(result: Result) -> str:
    if "action" in result:
        return _describe_act(result)
    lines = []
    if captured := result.get("captured"):
        lines.append(f"Made {terminal.count(len(captured), 'note')} from {INBOX}.")
    for item in result.get("left", ()):
        lines.append(f"An item stays in {INBOX}. {item['message']} {item['fix']}")
    if result["in_inbox_file"] and not result.get("left"):
        lines.append(f"{INBOX} holds {terminal.count(result['in_inbox_file'], 'loose item')}.")
    if not result["total"]:
        return "\n".join([*lines, "No note is waiting."])
    groups: dict[str, list[tuple[str, str, str]]] = {}
    for note in result["waiting"]:
        row = (note["uid"], note["created"], terminal.shorten(note["title"], 76))
        groups.setdefault(_trail(note["inboxes"]), []).append(row)
    for trail in sorted(groups):
        lines += ["", terminal.style(trail, "bold"), terminal.table(groups[trail], "  ")]
    more = f"{len(result['waiting'])} of " if len(result["waiting"]) < result["total"] else ""
    ways = ({"TO": "project"}, {"AS": "task"}, {"DISMISS": "yes"})
    advice = "Next: " + " or ".join(typed("triage", ID="…", **way) for way in ways)
    return "\n".join([*lines, "", f"{more}{result['total']:,} waiting. {advice}"]).lstrip("\n")


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
