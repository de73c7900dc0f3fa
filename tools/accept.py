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
from common.verbs import worded
from errors import Call, Fix, Objection, Refused, as_lines, refuse_if
from formats import plain_text
from ops import approving, checks, verifying
from ops.moves import commit_move, prepare
from rules.authority import approvals, principals
from rules.proof import independence, receipts
from rules.work import unattended, worklog
from store.entry import Entry
from store.events import Actor
from views import attention, evidence, reports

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
            accepted = accept(studio, actor, studio.index.get(args.uid), args)
            return {"settled": [accepted], "waiting": [], "total": 0}
        chosen = _asked_about(studio) if asks else _all_work(studio)
        for entry, reason in chosen:
            try:
                if not asks:
                    refuse_if(_needs_a_look(studio, entry))
                settled.append(_settle(studio, actor, entry, reason, args))
            except Refused as refusal:
                refusals.append(refusal)
    left = _waiting(studio)
    page = [] if asks else left[args.offset :][: args.limit]
    result = {
        "settled": settled,
        "waiting": [_facts(studio, entry) for entry in page],
        "total": len(left),
    }
    if refusals:
        causes = "\n".join(refusal.message for refusal in refusals)
        result |= failure(causes, as_lines(refusal.fix for refusal in refusals))
    return result


def _waiting(studio: Studio) -> list[Entry]:
    kinds = ("check", "approve", "decide")
    return [studio.index.get(need.id) for need in attention.needs(studio) if need.kind in kinds]


def _all_work(studio: Studio) -> Iterator[tuple[Entry, None]]:
    """A decision or a request to spend is not swept up with the day's work."""
    return ((entry, None) for entry in _waiting(studio) if worklog.is_work(studio, entry))


def _asked_about(studio: Studio) -> Iterator[tuple[Entry, str | None]]:
    """Each entry to settle, and the reason if it is to be rejected."""
    for entry in _waiting(studio):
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
        read = Call("show", failed["data"]["receipt"])
        overrule = Call("accept", task.uid, by_person=True)
        yield Objection(
            f"{task.label} was left: {failed['actorname']} judged it a fail.",
            Fix("Read ", read, ". To overrule it, run ", overrule, "."),
        )


def _settle(
    studio: Studio, actor: Actor, shown: Entry, reason: str | None, args: Arguments
) -> Result:
    with studio.locked():
        entry = studio.index.get(shown.uid)
        if entry.hash != shown.hash:
            fix = Fix("Run ", Call("accept", by_person=True), " again.")
            raise Refused(f"{entry.label} changed after it was shown.", fix)
        if reason:
            after = approving.reject(studio, actor, entry, reason, args.key)
            return {**after.summary(), "acts": ["rejected"]}
    return accept(studio, actor, entry, args)


def accept(studio: Studio, actor: Actor, entry: Entry, args: Arguments) -> Result:
    """Call it without the lock, since checks may run."""
    for decision, run in unattended.queued(studio).items():
        if entry.uid in (decision, run["subject"]):
            return _decide(studio, actor, studio.index.get(decision), args)
    is_work, acts, on_word = worklog.is_work(studio, entry), [], False
    if is_work:
        _require_closable(studio, entry)
        if independence.is_own(studio, actor, entry):
            if entry.fields.get("checks"):
                _require_passing_checks(studio, entry)
        # A run's receipt is for its branch, and what counts now is the repository.
        elif unattended.unlanded(studio, entry) or any(receipts.shortfalls(studio, entry)):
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
        fix = Fix("See ", Call("todo", by_person=True), ".")
        raise Refused(f"It is approved, and did not land: {stuck[0]}", fix)
    return {**decision.summary(), "acts": ["approved", *(each["outcome"] for each in results)]}


def _require_closable(studio: Studio, task: Entry) -> None:
    """Asked first, so that no check runs and no receipt is written in vain."""
    story = worklog.story(studio, task)
    if task.status == "done" and story.closing:
        fix: str = Fix("See what waits with ", Call("accept", by_person=True), ".")
        raise Refused(f"{task.label} is already done.", fix)
    if task.status == "done" and story.status == "cancelled":
        fix = Fix("To take it up again, run ", Call("transition", task.uid, "accepted"), ".")
        raise Refused(f"{task.label} was cancelled before `done` was typed.", fix)
    onward = studio.capsule(task.type).moves.get(task.status)
    if onward and task.status in ("blocked", "cancelled") and "done" not in onward:
        fix = f"First use `transition` to move it to one of: {', '.join(onward)}."
        raise Refused(f"{task.label} is {task.status}.", fix)


def _require_passing_checks(studio: Studio, task: Entry) -> None:
    """Work that nobody claimed looks like a person's own, even if an agent handed it in by hand."""
    if failed := list(filter(checks.has_failed, checks.try_checks(studio, task))):
        causes = "; ".join(f"`{each['command']}` ({checks.ending(each)})" for each in failed)
        close = Call("transition", task.uid, "done", by_person=True)
        raise Refused(
            f"{task.label} was not accepted, as its checks fail: {causes}.",
            Fix("To close it on your word all the same, run ", close, "."),
        )


def _verify(studio: Studio, actor: Actor, task: Entry, args: Arguments) -> None:
    verifier = independence.resolve(studio, actor.uid, task)
    seen = args.evidence or f"{actor.name} accepted it, and gave no further account."
    outcome = verifying.verify(
        studio, verifier, task, verifying.Judgment("pass", seen), key=args.key
    )
    if outcome["verdict"] != "pass":
        account = reports.describe_verification(plain_text.inert(outcome))
        reject = Call("approve", task.uid, "--reject", "why", by_person=True)
        fix = Fix("Send it back with ", reject, ".")
        raise Refused(f"{task.label} was not accepted.\n{account}", fix)


def _facts(studio: Studio, entry: Entry) -> Result:
    points = [(label, worded(text)) for label, text in evidence.of_entry(studio, entry)]
    return {**entry.summary(), "evidence": points}


def _account(facts: Result) -> str:
    heading = terminal.style('{uid} "{title}"'.format(**facts), "bold")
    rows = [(f"{label}:", terminal.shorten(text, 300)) for label, text in facts["evidence"]]
    return "\n".join(filter(None, [f"{heading} ({facts['type']})", terminal.table(rows, "  ")]))


def describe(result: Result) -> str:
    lines = []
    for item in result["settled"]:
        acts = ", ".join(item["acts"]).capitalize()
        caveat = ", on your word alone: it has no checks" if item.get("on_your_word") else ""
        lines.append(f'{acts}: {item["uid"]} "{item["title"]}"{caveat}')
    lines += (f"{_account(facts)}\n" for facts in result["waiting"])
    if result["total"]:
        how = '`make accept ID=…`, `make accept ALL=yes` or `make reject ID=… TEXT="why"`'
        lines.append(f"{result['total']:,} waiting. Settle with {how}.")
    return "\n".join(lines) or "Nothing waits for you."


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
