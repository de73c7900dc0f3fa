"""A principal accepts an entry: whatever it still lacks of a pass, an approval and its closing."""

from typing import NamedTuple

from common.commit import commit
from common.studio import Studio, remembered
from errors import Call, Fix, Objection, Refused, TropoError, refuse_if
from host import bubblewrap
from ops import approving, checks, holding, moves, planning, transitions, verifying
from ops.proof import examining, merging, sight, trials
from ops.proof.examining import Examination
from ops.proof.hand_ins import Handing
from ops.proof.merging import Merge
from ops.proof.sight import Sight
from rules.authority import approvals
from rules.proof import flags, independence, receipts, requirements, standing
from rules.proof.flags import Overruling
from rules.work import plans, unattended, worklog
from rules.work.marks import Flag
from store.entry import Entry, Summary
from store.events import Actor, Event

_TAIL_LINES = 15


class Terms(NamedTuple):
    evidence: str | None = None  # what the principal saw
    key: str | None = None
    seen: str | None = None
    is_unread: bool = False  # one of many that are accepted without a look


class Accepted(Summary):
    acts: list[str]
    on_your_word: bool
    despite: list[str]  # the ids of the flags that were overruled
    answered: list[str]  # and of those that held it until the principal judged its criteria
    commit: str | None  # by which its work was merged from a worktree
    worktree: str | None  # one that was kept, as it holds more than was handed in
    tasks: dict[str, str]  # the uids of those that approving a plan created, by number
    followers: list[str]  # tasks that were approved before, built on it, and have now landed too
    note: str  # why a run's work has not landed yet, or what rejecting it brings about


def result(entry: Entry, acts: list[str]) -> Accepted:
    return {
        **entry.summary(),
        "acts": acts,
        "on_your_word": False,
        "despite": [],
        "answered": [],
        "commit": None,
        "worktree": None,
        "tasks": {},
        "followers": [],
        "note": "",
    }


@remembered
def _has_sandbox(studio: Studio) -> bool:
    """The queue asks for each of its items."""
    return not bubblewrap.why_not()


def awaits_trials(studio: Studio, entry: Entry) -> bool:
    """They run ahead only in a sandbox, since the principal has not yet read the checks."""
    if entry.type == plans.PLAN:
        return planning.awaits_rehearsal(studio, entry)
    hand_in = worklog.story(studio, entry).hand_in
    if hand_in is None or not _has_sandbox(studio) or not trials.apply_to(studio, entry, hand_in):
        return False
    return flags.of_trials(studio, entry) is None and not trials.last_run(studio, entry, hand_in)


def try_ahead(studio: Studio, entry: Entry) -> None:
    """Run the trials of work that nobody has verified, so that its evidence has their flags."""
    planning.rehearse(studio, entry)
    hand_in = worklog.story(studio, entry).hand_in
    if hand_in and awaits_trials(studio, entry):
        trials.run(studio, entry, hand_in)
    if hand_in and not bubblewrap.why_not() and trials.apply_to(studio, entry, hand_in):
        sight.of_entry(studio, entry, may_run=True)


def obstacles(studio: Studio, actor: Actor, entry: Entry) -> list[Objection]:
    """Why `accept` would be refused, as far as that is known before any check runs."""
    try:
        if not worklog.is_work(studio, entry):
            approving.approval_changes(studio, actor, entry)
            if entry.type == plans.PLAN:
                planning.enactment(studio, actor, entry)
        elif not _is_closed(studio, entry):
            _require_closable(studio, entry, Terms())
            refuse_if(requirements.as_claimed(studio, entry))
            lacking = list(receipts.shortfalls(studio, entry))
            if lacking and not independence.is_own(studio, actor, entry):
                refuse_if(independence.objections(studio, actor, entry))
                # Accepting writes one receipt, and load-bearing work needs several.
                refuse_if(lacking[1:] if entry.fields.get("load_bearing") else ())
    except TropoError as refusal:
        return [Objection(refusal.message, refusal.fix)]
    return []


def accept(studio: Studio, actor: Actor, entry: Entry, terms: Terms) -> Accepted:
    """Call it without the lock, since checks may run."""
    shown = sight.of_entry(studio, entry)
    sight.require_current(shown, terms.seen)
    refuse_if(independence.borrowed_name(studio, actor, entry))
    if not worklog.is_work(studio, entry):
        with sight.locked_as_shown(studio, entry, shown):
            approved = approving.approve(studio, actor, entry, terms.key)
            return {**result(approved, ["approved"]), "tasks": plans.made(studio, approved)}
    if _is_closed(studio, entry) and (merge := merging.prepare(studio, entry)):
        with sight.locked_as_shown(studio, entry, shown):
            landed = merging.carry_out(studio, entry, merge)
        return _with_merge(studio, entry, result(entry, []), merge, landed)
    _require_closable(studio, entry, terms)
    with holding.on_offer(studio, entry):
        return _close(studio, actor, entry, terms, shown)


def _close(studio: Studio, actor: Actor, entry: Entry, terms: Terms, shown: Sight) -> Accepted:
    acts, overruled, held_by = [], list[Flag](), list[str]()
    if independence.is_own(studio, actor, entry):
        _require_passing_checks(studio, entry)
    else:
        held_by = flags.ids(flags.holding(shown.flags))
        overruled = flags.holding(shown.flags) if terms.seen else []
        if _needs_a_receipt(studio, shown, terms):
            _verify(studio, actor, entry, terms, overruled)
            acts.append("verified")
        shown = sight.of_entry(studio, entry, may_run=True)
        sight.require_shown(shown, overruled, "accept", entry.uid)
        overruled = flags.holding(shown.flags)
    merge = merging.prepare(studio, entry)
    with sight.locked_as_shown(studio, entry, shown):
        if approvals.needs_approval(studio, entry) and not approvals.approval(studio, entry):
            entry = approving.approve(studio, actor, entry, terms.key)
            acts.append("approved")
        move = transitions.prepare(
            studio, actor, entry, "done", overruling=Overruling(actor.name, overruled)
        )
        moves.commit_move(studio, move, terms.key)
        holding.keep(studio, entry.uid)
        # After the close, which may yet be refused. If git fails, accepting it again merges it.
        landed = merging.carry_out(studio, entry, merge) if merge else ""
    accepted: Accepted = {
        **result(move.after, [*acts, "closed"]),
        "on_your_word": "verified" in acts and not entry.fields.get("checks"),
        "despite": flags.ids(overruled),
        "answered": [id for id in held_by if id not in flags.ids(overruled)],
    }
    return _with_merge(studio, entry, accepted, merge, landed) if merge else accepted


def _with_merge(
    studio: Studio, task: Entry, so_far: Accepted, merge: Merge, landed: str
) -> Accepted:
    kept = None if merging.clear_away(studio, task, merge) else merge.snapshot["worktree"]
    return {**so_far, "acts": [*so_far["acts"], "merged"], "commit": landed, "worktree": kept}


def _is_closed(studio: Studio, task: Entry) -> bool:
    closing = worklog.story(studio, task).closing
    return task.status == "done" and closing is not None and not standing.disputes(studio, task)


def _require_closable(studio: Studio, task: Entry, terms: Terms) -> None:
    """Asked first, so that no check runs and no receipt is written in vain."""
    story, disputes = worklog.story(studio, task), standing.disputes(studio, task)
    if _is_closed(studio, task):
        fix: str = Fix("See what waits with ", Call("accept", by_person=True), ".")
        raise Refused(f"{task.label} is already done.", fix)
    if task.status == "done" and story.status == "cancelled":
        fix = Fix("To take it up again, run ", Call("transition", task.uid, "accepted"), ".")
        raise Refused(f"{task.label} was cancelled before `done` was typed.", fix)
    onward = studio.capsule(task.type).moves.get(task.status)
    if onward and task.status in ("blocked", "cancelled") and "done" not in onward:
        fix = f"First use `transition` to move it to one of: {', '.join(onward)}."
        raise Refused(f"{task.label} is {task.status}.", fix)
    # A principal may overrule someone's word, but not unawares.
    overrule = Call("accept", task.uid, by_person=True)
    if terms.is_unread and disputes:
        message = f"{task.label} was left: {standing.dispute_text(disputes[-1])}."
        raise Refused(message, Fix("To close it all the same, run ", overrule, "."))
    if terms.is_unread and (failed := story.criticism) and failed in story.receipts:
        read = Call("show", failed["data"]["receipt"])
        raise Refused(
            f"{task.label} was left: {failed['actorname']} judged it a fail.",
            Fix("Read ", read, ". To overrule it, run ", overrule, "."),
        )


def _needs_a_receipt(studio: Studio, shown: Sight, terms: Terms) -> bool:
    task = shown.work
    awaits_judgment = any(each["id"] == flags.PASSED_BEFORE for each in flags.holding(shown.flags))
    # A run's receipt is for its branch, and what counts now is the repository.
    if unattended.unlanded(studio, task) or any(receipts.shortfalls(studio, task)):
        return True
    return awaits_judgment and not terms.is_unread


def _require_passing_checks(studio: Studio, task: Entry) -> None:
    """Work that nobody claimed looks like a person's own, even if an agent handed it in by hand."""
    outcomes = checks.try_checks(studio, task) if task.fields.get("checks") else []
    if failed := list(filter(checks.has_failed, outcomes)):
        causes = "; ".join(f"`{each['command']}` ({checks.ending(each)})" for each in failed)
        close = Call("transition", task.uid, "done", by_person=True)
        raise Refused(
            f"{task.label} was not accepted, as its checks fail: {causes}.",
            Fix("To close it on your word all the same, run ", close, "."),
        )


def _verify(studio: Studio, actor: Actor, task: Entry, terms: Terms, shown: list[Flag]) -> None:
    """The receipt is written only once nothing that the checks found stands in the way."""
    verifier = independence.resolve(studio, actor.uid, task)
    subject = verifying.look_at(studio, verifier, task)
    found = examining.examine(studio, task, subject.folder)
    if not found.passed or subject.missing:
        raise _failed(studio, task, found, subject.missing)
    if found.handing:
        is_other_code = _record_hand_in(studio, actor, task, found.handing)
        if is_other_code and terms.seen:
            sight.require_current(sight.of_entry(studio, task), terms.seen)
        subject = subject._replace(marked_at=worklog.story(studio, task).marked_at)
    now = sight.of_entry(studio, task, may_run=True)
    # To name a task and accept it is to judge its criteria.
    judged = [] if terms.is_unread else [f for f in now.flags if f["id"] == flags.PASSED_BEFORE]
    sight.require_shown(now, [*shown, *judged], "accept", task.uid)
    merging.prepare(studio, task)
    said = terms.evidence or f"{actor.name} gave no further account."
    judgment = verifying.Judgment("pass", said)
    found = found._replace(handing=None)
    verifying.record(studio, verifier, subject, found, judgment, terms.key, holder_closes=False)


def _record_hand_in(studio: Studio, actor: Actor, task: Entry, handing: Handing) -> bool:
    """So that its evidence can be shown, if it is refused. Returns whether its code is news."""
    with studio.locked():
        if not handing.is_news(studio, task):
            return False
        event = Event(worklog.HANDED_IN, actor, task.uid, {"hand_in": handing.hand_in})
        commit(studio, handing.changes, event)
    return bool(handing.hand_in["files"])


def _failed(studio: Studio, task: Entry, found: Examination, missing: list[str]) -> Refused:
    lines = [f"{task.label} was not accepted."]
    for outcome in filter(checks.has_failed, found.outcomes):
        lines.append(f"FAIL  {outcome['command']}  ({checks.ending(outcome)})")
        lines += (f"      {line}" for line in outcome["tail"].splitlines()[-_TAIL_LINES:])
    lines += (f"The deliverable {name} does not exist." for name in missing)
    if examining.is_elsewhere(studio, task):
        lines.append("What was handed in is not on this machine, so that was your checkout.")
        return Refused("\n".join(lines), "Have it committed and pushed, and pull it first.")
    reject = Call("approve", task.uid, "--reject", "why", by_person=True)
    return Refused("\n".join(lines), Fix("Send it back with ", reject, "."))
