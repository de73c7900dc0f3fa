"""Start a short-lived specialist for one query, and take its response.

`start` registers an actor of its own, writes its activation record, logs the query and prints a
prompt. Give that prompt to a fresh context, such as a subagent. The specialist ends with `respond`,
which sends its answer to the commissioner and shuts it down. It cannot act after that.

Example:
    commission start reviewer "Verify this task." --about 3fa9
    commission respond "Pass: all three criteria hold." --as reviewer-5c01d2e7
    commission close reviewer-5c01d2e7 --reason "Its conversation was lost."

---
uid: "e4a70b39"
type: tool
hub: agents
---
"""

import shlex
from collections.abc import Sequence
from contextlib import suppress

from common import clock
from common.actors import COMMISSION, REGISTERED, SHUT_DOWN, Actor
from common.changes import edited, mint_uid, new_entry
from common.cli import Arguments, Parser, Result, Tool, text_or_stdin
from common.commit import commit
from common.entry import Entry
from common.errors import BadInput, Refused, refuse_if
from common.events import Event, Logged
from common.studio import Studio
from rules import claims, commissions, lineage, memories, messaging
from transition import transition

MAX_TEXT = 100_000  # characters in a query or a response


def declare(parser: Parser) -> None:
    commands = parser.add_subparsers(dest="command", required=True)
    begin = commands.add_parser("start", help="commission a specialist and print its prompt")
    begin.add_argument("role", help="`catalog role` lists them")
    begin.add_argument("query", type=text_or_stdin, help="the job, complete in itself; - is stdin")
    begin.add_argument(
        "--about", action="append", default=[], metavar="UID", help="an entry that it concerns"
    )
    begin.add_argument("--model", help="the model that will run it")
    begin.add_argument("--harness", help="the program that will run it")
    respond = commands.add_parser("respond", help="as the specialist: answer, and shut down")
    respond.add_argument("response", type=text_or_stdin, help="- reads stdin")
    close = commands.add_parser("close", help="shut down one that will never respond")
    close.add_argument("name", help="its name or uid")
    close.add_argument("--reason", required=True, metavar="TEXT", help="why")
    show = commands.add_parser("show", help="its prompt again or, once it has ended, its response")
    show.add_argument("name", help="its name or uid")
    listing = commands.add_parser("list", help="those that are running, newest first")
    listing.add_argument("--all", action="store_true", help="those that have ended too")
    listing.add_limit()


def run(studio: Studio, args: Arguments) -> Result:
    if args.command == "list":
        return _list(studio, args)
    if args.command == "show":
        return _facts(studio, _specialist(studio, args.name))
    with studio.locked():
        actor = studio.actors.acting(args.actor)
        if args.command == "start":
            specialist = start(
                studio, actor, args.role, args.query, args.about, args.model, args.harness
            )
        elif args.command == "respond":
            specialist = actor
            respond(studio, specialist, args.response)
        else:
            specialist = _specialist(studio, args.name)
            close(studio, actor, specialist, args.reason)
        return _facts(studio, specialist)


def start(
    studio: Studio,
    commissioner: Actor,
    role: str,
    query: str,
    about: Sequence[str] = (),
    model: str | None = None,
    harness: str | None = None,
) -> Actor:
    """Needs the lock."""
    wanted, query = commissions.role(studio, role), _bounded(query, "query")
    refuse_if(commissions.may_start(commissioner, wanted))
    role, uid = wanted.text("name"), mint_uid(studio)
    specialist = Actor(uid, f"{role}-{uid}", COMMISSION, registered_by=commissioner.uid)
    subjects = [studio.index.get(reference).uid for reference in about]
    facts = {"name": specialist.name, "role": role, "commissioned_by": commissioner.uid}
    fields = {"uid": uid, **facts, "about": subjects or None, "model": model, "harness": harness}
    record = new_entry(
        studio,
        commissioner,
        COMMISSION,
        f"Commission {specialist.name}",
        {
            **fields,
            "generation": lineage.current_generation(studio, commissioner) or None,
            "activated_at": clock.timestamp(),
        },
        f"## Query\n\n{query}\n",
    )
    data = {**facts, "kind": COMMISSION, "role_hash": wanted.hash}
    asking = Event(commissions.QUERIED, commissioner, uid, {"body": query, "about": subjects}, uid)
    _prompt(studio, specialist, asking.data or {})  # an unreadable memory stops it before it exists
    commit(studio, [record], Event(REGISTERED, commissioner, uid, data), asking)
    return specialist


def respond(studio: Studio, specialist: Actor, response: str) -> None:
    """Needs the lock."""
    if specialist.kind != COMMISSION:
        raise Refused(
            f"{specialist.name} is not a commission, so it has no query to respond to.",
            "The specialist runs this under its own name; `commission list` shows those running.",
        )
    response = _bounded(response, "response")
    asker = messaging.heir(studio, specialist.registered_by or "")
    answer = Event(commissions.RESPONDED, specialist, specialist.uid, {"body": response}, asker)
    answer = messaging.in_answer_to(_said(studio, specialist, commissions.QUERIED)[0], answer)
    _shut_down(studio, specialist, specialist, "answered", f"## Response\n\n{response}", answer)


def close(studio: Studio, actor: Actor, specialist: Actor, reason: str) -> None:
    """Needs the lock."""
    refuse_if(commissions.may_close(studio, actor, specialist))
    if not studio.actors.is_tombstone(specialist):
        ending = f"## Closed without a response\n\n{_bounded(reason, 'reason')}"
        _shut_down(studio, actor, specialist, "abandoned", ending)


def prompt(studio: Studio, specialist: Actor) -> str:
    """All that a fresh context needs in order to be this specialist."""
    return _prompt(studio, specialist, _said(studio, specialist, commissions.QUERIED)[0]["data"])


def _shut_down(
    studio: Studio, actor: Actor, specialist: Actor, status: str, ending: str, *said: Event
) -> None:
    fields = {"status": status, "closed_at": clock.timestamp(), "closed_by": actor.name}
    change = edited(studio, _record(studio, specialist), fields, append=ending)
    for task in claims.held_by(studio, specialist):
        if task.status == "active":
            with suppress(Refused):  # a locked task must not keep it alive; that claim will lapse
                transition(studio, actor, task, "accepted", f"{specialist.name} shut down")
    closed = Event(SHUT_DOWN, actor, specialist.uid, {"status": status})
    commit(studio, [change], *said, closed)


def _prompt(studio: Studio, specialist: Actor, query: Result) -> str:
    role = commissions.role_of(specialist)
    learned = memories.load(studio, memories.of_role(role))
    pinned = memories.endorsed(studio, learned)
    recent = [pin for pin in map(memories.as_pin, learned.unfolded[-10:]) if pin not in pinned]
    groups = {
        "The Studio's pins": memories.endorsed(studio, memories.load(studio, memories.THE_STUDIO)),
        "Your role's pins": pinned,
        "Recent memories of your role, which nobody has ratified": recent,
    }
    shown = [f"{title}:\n{memories.within_bounds(pins)}" for title, pins in groups.items() if pins]
    subjects = filter(None, map(studio.index.find, query["about"]))
    concerning = "".join(f"\n- It concerns the {entry.type} {entry.label}." for entry in subjects)
    return memories.read_text(studio, ".tropo/templates/commission.md").format(
        name=specialist.name,
        commissioner=studio.actors.name_of(specialist.registered_by),
        root=studio.root,
        tools=shlex.quote(str(studio.kernel / "tools")),
        role=studio.body(commissions.role(studio, role)),
        role_name=role,
        memory="\n".join([*shown, "`memory recall WORDS` searches all that they remember."]),
        query=f"{query['body']}\n{concerning}".strip(),
    )


def _bounded(text: str, what: str) -> str:
    if not 0 < len(text.strip()) <= MAX_TEXT:
        raise BadInput(
            f"A {what} has 1 to {MAX_TEXT} characters, not {len(text.strip())}.",
            "Say it in full. If it is long, put it in an entry and cite that.",
        )
    return text.strip()


def _specialist(studio: Studio, reference: str) -> Actor:
    found = studio.actors.find(reference)
    if found is None or found.kind != COMMISSION:
        raise BadInput(f"{reference!r} is not a commission.", "See `commission list --all`.")
    return found


def _record(studio: Studio, specialist: Actor) -> Entry:
    if record := studio.actors.entry(specialist):
        return record
    fix = f"Restore vault/files/{specialist.uid}.md from git."
    raise Refused(f"The record of {specialist.name} is missing or unreadable.", fix)


def _said(studio: Studio, specialist: Actor, kind: str) -> list[Logged]:
    found = [event for event in studio.log.history(specialist.uid) if event["type"] == kind]
    if not found and kind == commissions.QUERIED:
        raise Refused(f"The query of {specialist.name} is not in the log.", "Run `verify_log`.")
    return found


def _row(studio: Studio, record: Entry) -> Result:
    facts = {key: record.text(key) for key in ("uid", "name", "role", "status", "activated_at")}
    return {**facts, "commissioned_by": studio.actors.name_of(record.text("commissioned_by"))}


def _facts(studio: Studio, specialist: Actor) -> Result:
    facts = _row(studio, _record(studio, specialist))
    facts["query"] = _said(studio, specialist, commissions.QUERIED)[0]["data"]["body"]
    if not studio.actors.is_tombstone(specialist):
        return {**facts, "prompt": prompt(studio, specialist)}
    answers = _said(studio, specialist, commissions.RESPONDED)
    return {**facts, "response": answers[0]["data"]["body"] if answers else None}


def _list(studio: Studio, args: Arguments) -> Result:
    condition = "type = ? AND area = 'vault'" + ("" if args.all else " AND status = 'active'")
    newest = f"json_extract(fields, '$.activated_at') DESC LIMIT {args.limit} OFFSET {args.offset}"
    page = studio.index.select(condition, COMMISSION, order=newest)
    total = studio.database.value(f"SELECT count(*) FROM entries WHERE {condition}", [COMMISSION])
    return {"total": total, "commissions": [_row(studio, record) for record in page]}


def describe(result: Result) -> str:
    if "commissions" in result:
        line = "{name}  {status}  {activated_at}  for {commissioned_by}"
        rows = [line.format(**row) for row in result["commissions"]]
        return "\n".join([*rows, f"{len(rows)} of {result['total']} commissions"])
    if "prompt" in result:
        return (
            "{name} is commissioned. Give all that is below the line to a fresh context, such as"
            " a subagent.\nIts response will show in `check_messages`.\n{0}\n{prompt}"
        ).format("-" * 80, **result)
    return "{name} has shut down ({status}).\n{0}".format(
        result["response"] or "", **result
    ).strip()


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
