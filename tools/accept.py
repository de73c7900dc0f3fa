"""Go through what waits for a principal: see the evidence, then verify, approve and close at once.

A task with no standing pass is verified in your name first, so its checks run and can refuse it.
On a terminal each item is shown and asked about, the riskiest first; elsewhere no uid lists them.
Work that a flag holds is accepted only in that walk, or with the `--seen` that its evidence gives.

Example:
    accept
    accept 3fa9 --evidence "Read it on my phone."
    accept 3fa9 --seen 5d41402abc4b
    accept --all

Notes:
- The checks run first, and an accept that they refuse leaves no receipt. With `approval_required`
  it also approves.
- The hash covers the task, its snapshot, the flags that hold it and its deliverables.
- --all leaves decisions, requests, held or disputed work, and what a reviewer has just failed.
  Accepting that by uid, or in the walk, overrules the reviewer.
- A task that no agent claimed or owns closes on its checks, with no receipt. One that you held as
  well as an agent needs another verifier, and a `load_bearing` one another's cold-boot test.
- Trials run confined before you are asked, where there is a sandbox. Checks in the live folder run
  only once you accept, with your file permissions: read them first.
- A worktree's snapshot becomes one commit on the branch that it was begun from, unless they
  conflict, fail together or meet your uncommitted changes. The worktree and its branch then go,
  unless they hold more than was handed in. One that an agent closed waits here to be merged.
- Of a run, the commit that was reviewed lands, even if its branch has moved. If your checkout is in
  the way the approval stands: clear the way and accept again. What is `deferred`, or was answered
  with `approve`, is carried out by the next dispatch.
- The walk shows 200 lines of a diff, and the rest on request.

---
uid: "acce9701"
type: tool
hub: work
---
"""

import sys
from typing import NamedTuple

from common import terminal
from common.answers import failures
from common.cli import Arguments, Parser, Result, Tool, declare_key, text_or_stdin
from common.studio import Studio
from common.verbs import typed, worded
from errors import BadInput, Call, Fix, Refused, refuse_if
from formats import plain_text
from ops import accepting, approving
from ops.accepting import Accepted, Terms
from ops.proof import sight
from rules.authority import approvals, principals
from rules.proof import flags, independence
from rules.work import proposals, stacking, unattended, worklog
from store.entry import Entry
from store.events import Actor
from views import attention, evidence_text, work_evidence

DIFF_LINES = 200  # of each item, until the whole is asked for
ACCEPT, REJECT, SKIP, QUIT = "accept", "reject", "skip", "quit"
NO_REASON = "Skipped, as a rejection needs a reason."


class Item(NamedTuple):
    entry: Entry
    facts: Result


def declare(parser: Parser) -> None:
    parser.add_argument("uid", nargs="?", help="a uid, or a unique prefix of one")
    parser.add_argument(
        "--all", action="store_true", help="close all the work that nothing holds, without asking"
    )
    parser.add_argument("--evidence", type=text_or_stdin, metavar="TEXT", help="what you saw")
    parser.add_argument(
        "--seen", metavar="HASH", help="you were shown its flags; refused if it has changed since"
    )
    parser.add_argument(
        "--try", dest="only_try", action="store_true", help="run its trials, and decide nothing"
    )
    declare_key(parser)
    parser.add_limit(20)


def run(studio: Studio, args: Arguments) -> Result:
    if args.seen is not None and not args.uid:
        raise BadInput("--seen is the hash of one entry's evidence.", "Name that entry.")
    if args.only_try:
        if not args.uid or args.all:
            raise BadInput("--try is for one task.", "Name it, and leave out --all.")
        items = _riskiest_first(studio, [studio.index.get(args.uid)])
        waiting = [item.facts for item in items]
        return {"settled": [], "waiting": waiting, "total": 1, "can_sweep": False}
    asks = not (args.uid or args.all or args.json) and terminal.is_interactive()
    terms = Terms(args.evidence, args.key, args.seen)
    settled, refusals = list[Accepted](), list[Refused]()
    if args.uid or args.all or asks:
        actor = studio.actors.acting(args.actor)
        principals.require_principal(actor, "accept work")
        if args.uid:
            accepted = _accept(studio, actor, studio.index.get(args.uid), terms)
            return {"settled": [accepted], "waiting": [], "total": 0, "can_sweep": False}
        if asks:
            settled = _walk(studio, actor, terms)
        else:
            settled, refusals = _sweep(studio, actor, terms)
    left = _waiting(studio)
    page = [] if asks else _riskiest_first(studio, left)[args.offset :][: args.limit]
    result = {"settled": settled, "waiting": [item.facts for item in page], "total": len(left)}
    result["can_sweep"] = not args.all and any(worklog.is_work(studio, each) for each in left)
    return result | failures(refusals)


def _waiting(studio: Studio) -> list[Entry]:
    found = sorted(attention.to_judge(studio), key=lambda need: attention.TO_JUDGE.index(need.kind))
    return [studio.index.get(need.id) for need in found]


def _riskiest_first(studio: Studio, entries: list[Entry]) -> list[Item]:
    for number, entry in enumerate(entries, 1):
        if sys.stderr.isatty():
            doing = "Running the trials of" if accepting.awaits_trials(studio, entry) else "Reading"
            progress = f"[{number}/{len(entries)}] {doing} {entry.label}"
            print(terminal.shorten(plain_text.inert(progress), 79), file=sys.stderr)
        accepting.try_ahead(studio, entry)
    items = sorted((_item(studio, each) for each in entries), key=lambda item: -item.facts["risk"])
    return stacking.in_landing_order(studio, items, lambda item: item.entry.uid)


def _item(studio: Studio, entry: Entry) -> Item:
    return Item(entry, {**entry.summary(), **work_evidence.of_entry(studio, entry, worded)})


def _sweep(studio: Studio, actor: Actor, terms: Terms) -> tuple[list[Accepted], list[Refused]]:
    """A decision or a request to spend is not swept up with the day's work, and held work waits."""
    settled, refusals = [], []
    for entry in _waiting(studio):
        if not worklog.is_work(studio, entry) or entry.uid in proposals.awaited(studio):
            continue
        try:
            settled.append(_accept(studio, actor, entry, terms._replace(is_unread=True)))
        except sight.Held:
            continue
        except Refused as refusal:
            refusals.append(refusal)
    return settled, refusals


def _walk(studio: Studio, actor: Actor, terms: Terms) -> list[Accepted]:
    """A refusal is shown at once, and what it brought to light is asked about again."""
    items, settled = _riskiest_first(studio, _waiting(studio)), []
    for number, item in enumerate(items, 1):
        print(f"\n{terminal.style(f'── {number} of {len(items)} ' + '─' * 40, 'dim')}")
        while (answer := _ask_about(item)) in (ACCEPT, REJECT):
            try:
                decide = _accept if answer == ACCEPT else _reject
                decided = decide(studio, actor, item.entry, terms._replace(seen=item.facts["seen"]))
                if decided:
                    settled.append(decided)
                print(plain_text.inert(_settled_line(decided)) if decided else NO_REASON)
                break
            except Refused as refusal:
                print(plain_text.inert(f"{refusal.message}\nFix: {worded(refusal.fix)}\n"))
                studio.refresh()
                item = _item(studio, studio.index.get(item.entry.uid))
        if answer == QUIT:
            break
        if answer == SKIP:
            print("Skipped.")
    if settled:
        print(f"\n{terminal.style('── Summary ' + '─' * 40, 'dim')}")
    return settled


def _ask_about(item: Item) -> str:
    """Held work takes another key than the rest, so that habit cannot accept it."""
    facts = plain_text.inert(item.facts)
    print(evidence_text.as_text({**facts, "seen": ""}, DIFF_LINES))  # the walk passes that itself
    held = ", ".join(flags.ids(flags.holding(facts["flags"])))
    key, accept = ("o", f"HELD by {held}: [o]verrule and accept") if held else ("a", "[a]ccept")
    is_cut = facts["diff"].count("\n") > DIFF_LINES
    choices = f"{accept}, [r]eject, {'whole [d]iff, ' if is_cut else ''}[s]kip or [q]uit?"
    answers = {key: ACCEPT, "r": REJECT, "s": SKIP, "": SKIP, "q": QUIT}
    while (answer := terminal.ask(choices)) not in answers:
        if answer == "d":
            print(evidence_text.coloured(facts["diff"]))
        elif answer == "a":
            print("It is held. To accept it all the same, answer o.")
    return answers[answer]


def _reject(studio: Studio, actor: Actor, entry: Entry, terms: Terms) -> Accepted | None:
    try:
        reason = input("What should be different? ").strip()
    except EOFError:
        reason = ""
    if not reason:
        return None
    studio.refresh()
    shown = sight.of_entry(studio, studio.index.get(entry.uid))
    sight.require_current(shown, terms.seen)
    with sight.locked_as_shown(studio, entry, shown):
        note = work_evidence.redoing(stacking.resting_on(studio, shown.work.uid))
        rejected = approving.reject(studio, actor, entry, reason, terms.key)
    return {**accepting.result(rejected, ["rejected"]), "note": note}


def _accept(studio: Studio, actor: Actor, entry: Entry, terms: Terms) -> Accepted:
    studio.refresh()
    if entry.uid in proposals.awaited(studio) and _is_closed_by_merge(studio, entry):
        return accepting.result(studio.index.get(entry.uid), [unattended.LANDED])
    for decision, run in unattended.queued(studio).items():
        if entry.uid in (decision, run["subject"]):
            return _decide(studio, actor, studio.index.get(decision), terms)
    for run in studio.log.history(entry.uid):
        is_end = run["type"] in (unattended.FINISHED, unattended.SETTLED)
        if is_end and run["data"].get("decision") == entry.uid:
            look = Call("show", run["subject"], by_person=True)
            message = f"{entry.label} no longer waits, so accepting it would land nothing."
            raise Refused(message, Fix("See where its task stands: ", look, "."))
    return accepting.accept(studio, actor, studio.index.get(entry.uid), terms)


def _is_closed_by_merge(studio: Studio, task: Entry) -> bool:
    """Refused unless its pull request is merged, and passes."""
    from crew import awaiting

    where = proposals.addresses(proposals.awaited(studio)[task.uid]["data"]["proposal"])
    news = list(awaiting.look(studio, task.uid))
    if not news:
        reject = Call("approve", task.uid, "--reject", "why", by_person=True)
        fix = Fix("Merge it there, or send it back with ", reject, ".")
        raise Refused(f"{task.label} lands by its pull request, {where}", fix)
    if news[0]["outcome"] not in (unattended.LANDED, unattended.QUEUED):
        fix = Fix("See where it stands: ", Call("todo", by_person=True), ".")
        raise Refused(f"{task.label} was not accepted. {news[0]['why']}", fix)
    return studio.index.get(task.uid).status == "done"


def _decide(studio: Studio, actor: Actor, decision: Entry, terms: Terms) -> Accepted:
    """Approve what an unattended run queued, and carry it out at once."""
    from crew import landing, settling

    shown = sight.of_entry(studio, decision)
    sight.require_current(shown, terms.seen)
    refuse_if(independence.borrowed_name(studio, actor, shown.work))
    despite = []
    with sight.locked_as_shown(studio, decision, shown):
        if not approvals.approval(studio, decision):
            despite = sight.overruled_by_decision(studio, decision, shown, terms.seen, "accept")
            decision = approving.approve(studio, actor, decision, terms.key, despite)
    results = settling.settle(studio, decision.uid)
    own = [result for result in results if result["uid"] == shown.work.uid]
    for result in own:
        message = f"It is approved, and did not land: {result['why']}"
        if result["decision"]:
            again = Call("accept", shown.work.uid, by_person=True)
            fix = Fix("See ", Call("todo", by_person=True), ", then run ", again, ".")
            raise Refused(message, fix)
        if result.get("is_returned"):
            raise Refused(message, "It has gone back to its author, and will come to you again.")
    accepted = accepting.result(decision, ["approved", *(each["outcome"] for each in own)])
    landed = [each["uid"] for each in results if each["outcome"] == unattended.LANDED]
    followers = [uid for uid in landed if uid != shown.work.uid]
    note = " ".join(each["why"] for each in own if each["why"] != landing.AS_USUAL)
    return {**accepted, "despite": flags.ids(despite), "followers": followers, "note": note}


def describe(result: Result) -> str:
    lines = [_settled_line(item) for item in result["settled"]]
    if len(lines) > 1:
        lines.append(_totals(result["settled"]))
    lines += (f"{evidence_text.as_text(facts, DIFF_LINES)}\n" for facts in result["waiting"])
    if result["total"]:
        one, every = typed("accept", ID="…"), typed("accept", ALL="yes")
        ways = f"`{one}`, `{every}`" if result["can_sweep"] else f"`{one}`"
        how = f"{ways} or `{typed('reject', ID='…', TEXT='why')}`"
        lines.append(f"{result['total']:,} waiting. Settle with {how}.")
    return "\n".join(lines) or "Nothing waits for you."


def _totals(settled: list[Accepted]) -> str:
    accepted = [item for item in settled if "rejected" not in item["acts"]]
    held = sum(bool(item["despite"] or item["answered"]) for item in accepted)
    despite = f" ({held:,} despite flags)" if held else ""
    return f"{len(accepted):,} accepted{despite}, {len(settled) - len(accepted):,} rejected."


def _settled_line(item: Accepted) -> str:
    acts = ["judged" if act == "verified" and item["on_your_word"] else act for act in item["acts"]]
    line = f'{", ".join(acts).capitalize()}: {item["uid"]} "{item["title"]}"'
    if held_by := [*item["despite"], *item["answered"]]:
        line += f", despite {', '.join(held_by)}"
    if item["on_your_word"]:
        line += ", on your word alone: it has no checks"
    if item["tasks"]:
        line += f", which created {terminal.count(len(item['tasks']), 'task')}"
    if item["followers"]:
        line += f", and {terminal.count(len(item['followers']), 'approved task')} that built on it"
    if item["commit"]:
        line += f", in the commit {item['commit'][:10]}"
    if item["worktree"]:
        line += f". {item['worktree']} is kept, as it holds more than was handed in."
    if item["note"]:
        line += f". {item['note']}"
    return line


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
