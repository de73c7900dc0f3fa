"""Go through what waits for a principal: see the evidence, then verify, approve and close at once.

A task with no standing pass is verified in your name first, so its checks run and can refuse it.
On a terminal each item is shown and asked about; elsewhere no uid lists them with their evidence.

Example:
    accept
    accept 3fa9 --evidence "Read it on my phone."
    accept --all

---
uid: "acce9701"
type: tool
hub: work
---
"""

from collections.abc import Iterator

from common import terminal
from common.cli import Arguments, Parser, Result, Tool, declare_key, failure, text_or_stdin
from common.studio import Studio
from errors import Objection, Refused, refuse_if
from formats import plain_text
from ops import approving, checks, verifying
from ops.moves import commit_move, prepare
from rules.authority import approvals, principals
from rules.proof import independence, receipts
from rules.work import unattended, worklog
from store.entry import Entry
from store.events import Actor
from views import attention, reports

_CHOICES = "[a]ccept, [r]eject, [s]kip or [q]uit?"


def declare(parser: Parser) -> None:
    parser.add_argument("uid", nargs="?", help="a uid, or a unique prefix of one")
    parser.add_argument(
        "--all", action="store_true", help="close all the work that waits, without asking"
    )
    parser.add_argument("--evidence", type=text_or_stdin, metavar="TEXT", help="what you saw")
    declare_key(parser)
    parser.add_limit(20)


def run(studio: Studio, args: Arguments) -> Result:
    asks = not (args.uid or args.all or args.json) and terminal.is_interactive()
    settled: list[Result] = []
    refusals: list[Refused] = []
    if args.uid or args.all or asks:
        actor = studio.actors.acting(args.actor)
        principals.require_principal(actor, "accept work")
        if args.uid:
            settled.append(accept(studio, actor, studio.index.get(args.uid), args))
        for entry, reason in _chosen(studio, asks) if not args.uid else ():
            try:
                refuse_if(() if asks else _needs_a_look(studio, entry))
                settled.append(_settle(studio, actor, entry, reason, args))
            except Refused as refusal:
                refusals.append(refusal)
    left = [] if args.uid else _waiting(studio)
    page = [] if asks else left[args.offset :][: args.limit]
    result = {
        "settled": settled,
        "waiting": [_facts(studio, entry) for entry in page],
        "total": len(left),
    }
    if refusals:
        causes, fixes = zip(*((r.message, r.fix) for r in refusals), strict=True)
        result |= failure("\n".join(causes), "\n".join(dict.fromkeys(fixes)))
    return result


def _waiting(studio: Studio) -> list[Entry]:
    kinds = ("check", "approve", "decide")
    return [studio.index.get(need.id) for need in attention.needs(studio) if need.kind in kinds]


def _chosen(studio: Studio, asks: bool) -> Iterator[tuple[Entry, str | None]]:
    """Each entry to settle, and the reason if it is to be rejected."""
    for entry in _waiting(studio):
        if not asks:
            # A decision or a request to spend is not swept up with the day's work.
            yield from [(entry, None)] if worklog.is_work(studio, entry) else []
            continue
        answer = terminal.ask(f"\n{_account(plain_text.inert(_facts(studio, entry)))}\n{_CHOICES}")
        if answer == "q":
            return
        if answer == "a":
            yield entry, None
        elif answer == "r" and (reason := _ask_why()):
            yield entry, reason


def _ask_why() -> str:
    try:
        return input("What should be different? ").strip()
    except EOFError:
        return ""


def _needs_a_look(studio: Studio, task: Entry) -> Iterator[Objection]:
    """A principal may overrule a reviewer, but not unawares."""
    story = worklog.story(studio, task)
    if (failed := story.criticism) and failed in story.receipts:
        yield Objection(
            f"{task.label} was left: {failed['actorname']} judged it a fail.",
            f"Read `show {failed['data']['receipt']}`. To overrule it, run"
            f" `make accept ID={task.uid}`.",
        )


def _settle(
    studio: Studio, actor: Actor, shown: Entry, reason: str | None, args: Arguments
) -> Result:
    with studio.locked():
        entry = studio.index.get(shown.uid)
        if entry.hash != shown.hash:
            raise Refused(f"{entry.label} changed after it was shown.", "Run `make accept` again.")
        if reason:
            after = approving.reject(studio, actor, entry, reason, args.key)
            return {**after.summary(), "acts": ["rejected"]}
    return accept(studio, actor, entry, args)


def accept(studio: Studio, actor: Actor, entry: Entry, args: Arguments) -> Result:
    """Call it without the lock, since checks may run."""
    for decision, run in unattended.queued(studio).items():
        if entry.uid in (decision, run["subject"]):
            return _decide(studio, actor, studio.index.get(decision), args)
    is_work, acts = worklog.is_work(studio, entry), []
    if is_work and entry.status == "done" and worklog.story(studio, entry).closing:
        raise Refused(f"{entry.label} is already done.", "See what waits with `make accept`.")
    if is_work:
        _require_closable(studio, entry)
    is_own = is_work and independence.is_own(studio, actor, entry)
    on_word = False
    if is_own and entry.fields.get("checks"):
        _require_passing_checks(studio, entry)
    # A run's receipt is for its branch, and what counts now is the repository.
    if (
        is_work
        and not is_own
        and (unattended.unlanded(studio, entry) or any(receipts.shortfalls(studio, entry)))
    ):
        _verify(studio, actor, entry, args)
        acts.append("verified")
        on_word = not entry.fields.get("checks")
    with studio.locked():
        entry = studio.index.get(entry.uid)
        is_due = approvals.needs_approval(studio, entry) and not approvals.approval(studio, entry)
        if is_due or not is_work:
            entry = approving.approve(studio, actor, entry, args.key)
            acts.append("approved")
        if is_work:
            move = prepare(studio, actor, studio.index.get(entry.uid), "done")
            commit_move(studio, move, args.key)
            entry = move.after
            acts.append("closed")
    return {**entry.summary(), "acts": acts, "on_your_word": on_word}


def _decide(studio: Studio, actor: Actor, decision: Entry, args: Arguments) -> Result:
    """Approve what an unattended run queued, and carry it out at once."""
    from crew import dispatcher

    with studio.locked():
        if not approvals.approval(studio, decision):
            decision = approving.approve(studio, actor, decision, args.key)
    results = dispatcher.settle(studio, decision.uid)
    if stuck := [result["why"] for result in results if result["decision"]]:
        raise Refused(f"It is approved, and did not land: {stuck[0]}", "See `make todo`.")
    return {**decision.summary(), "acts": ["approved", *(each["outcome"] for each in results)]}


def _require_closable(studio: Studio, task: Entry) -> None:
    """Asked first, so that no check runs and no receipt is written in vain."""
    if task.status == "done" and worklog.story(studio, task).status == "cancelled":
        fix = f"To take it up again, run `transition {task.uid} accepted`."
        raise Refused(f"{task.label} was cancelled before `done` was typed.", fix)
    onward = studio.capsule(task.type).moves.get(task.status)
    if onward and task.status in ("blocked", "cancelled") and "done" not in onward:
        fix = f"First use `transition` to move it to one of: {', '.join(onward)}."
        raise Refused(f"{task.label} is {task.status}.", fix)


def _require_passing_checks(studio: Studio, task: Entry) -> None:
    """Work that nobody claimed looks like a person's own, even if an agent handed it in by hand."""
    if failed := list(filter(checks.has_failed, checks.try_checks(studio, task))):
        causes = "; ".join(f"`{each['command']}` ({checks.ending(each)})" for each in failed)
        raise Refused(
            f"{task.label} was not accepted, as its checks fail: {causes}.",
            f"To close it on your word all the same, run `make done ID={task.uid}`.",
        )


def _verify(studio: Studio, actor: Actor, task: Entry, args: Arguments) -> None:
    verifier = independence.resolve(studio, actor.uid, task)
    evidence = args.evidence or f"{actor.name} accepted it, and gave no further account."
    outcome = verifying.verify(studio, verifier, task, "pass", evidence, key=args.key)
    if outcome["verdict"] != "pass":
        account = reports.describe_verification(plain_text.inert(outcome))
        raise Refused(
            f"{task.label} was not accepted.\n{account}",
            f'Send it back with `make reject ID={task.uid} TEXT="why"`.',
        )


def _facts(studio: Studio, entry: Entry) -> Result:
    return {**entry.summary(), "evidence": attention.evidence(studio, entry)}


def _account(facts: Result) -> str:
    heading = terminal.style('{uid} "{title}"'.format(**facts), "bold")
    rows = [(f"{label}:", terminal.shorten(text, 300)) for label, text in facts["evidence"]]
    return "\n".join(filter(None, [f"{heading} ({facts['type']})", terminal.table(rows, "  ")]))


def describe(result: Result) -> str:
    lines = [
        '{0}: {uid} "{title}"'.format(", ".join(item["acts"]).capitalize(), **item)
        + (", on your word alone: it has no checks" if item.get("on_your_word") else "")
        for item in result["settled"]
    ]
    lines += (f"{_account(facts)}\n" for facts in result["waiting"])
    if result["total"]:
        how = '`make accept ID=…`, `make accept ALL=yes` or `make reject ID=… TEXT="why"`'
        lines.append(f"{result['total']:,} waiting. Settle with {how}.")
    return "\n".join(lines) or "Nothing waits for you."


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
