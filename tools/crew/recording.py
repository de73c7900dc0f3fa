"""Record how a run ended: its event, the task's status, and any decision that it asks for."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NotRequired, cast

from common.changes import edited, new_entry, preview
from common.commit import commit
from common.verbs import worded
from crew import entry_work, packing, publishing, tidying
from crew.attempts import Attempt, Progress, Stop, Terms, run_event
from crew.branches import Obstructed
from errors import Refused, TropoError, explain
from formats.credentials import redacted
from ops import holding, moves
from ops.syncing import committing
from rules.work import dispatching
from rules.work.dispatching import Conclusion, Ruling
from rules.work.unattended import (
    FAILED,
    FINISHED,
    FORBIDDEN,
    LANDED,
    PULL_REQUEST,
    QUEUED,
    SETTLED,
    TAKEN_OVER,
    WITHDRAWN,
    YIELDED,
)
from rules.work.worklog import CLAIMED
from store.entry import Entry
from store.events import Logged
from store.journal import Change

SENT_BACK, LEFT_BLOCKED, DEFERRED = "sent-back", "left-blocked", "deferred"
REBUILT = "rebuilt"  # it is to be done again, since the work below it is


class RunResult(Terms, Progress):
    """One that was only sent back, left blocked or deferred has none of the optional keys."""

    uid: str  # the task's
    outcome: str
    why: str
    decision: str | None  # the uid of what now waits for a principal
    commits: NotRequired[list[str | None]]
    cost: NotRequired[float | None]
    tokens: NotRequired[int | None]
    transcripts: NotRequired[list[str]]
    is_returned: NotRequired[bool]
    is_routine: NotRequired[bool]


def finish(attempt: Attempt, carry_out: Callable[[Attempt], Conclusion]) -> RunResult:
    """Do it, and record however it ends."""
    try:
        conclusion = carry_out(attempt)
    except Stop as stop:
        conclusion = stop.conclusion
    except Obstructed as obstacle:  # the approval stands, so nobody is asked a second time
        entry_work.postpone(attempt)
        return _held_up(attempt, obstacle)
    except (TropoError, OSError) as error:
        conclusion = Conclusion(FAILED, explain(error).message)
    studio = attempt.studio
    is_on_github = attempt.decided and "proposal" in attempt.progress
    if conclusion.outcome not in (LANDED, FORBIDDEN, WITHDRAWN) and not is_on_github:
        publishing.push_branch(attempt)
    if conclusion.outcome != LANDED:
        try:
            entry_work.catch_up(attempt)
        except TropoError as error:
            if not attempt.decided:
                raise
            return _held_up(attempt, error)
    with studio.locked():
        if attempt.is_overtaken():
            return _give_up(attempt)
        conclusion = entry_work.settle(attempt, conclusion)
        conclusion = conclusion._replace(why=redacted(worded(conclusion.why)))
        result = _record(attempt, dispatching.within_returns(studio, attempt.uid, conclusion))
    if conclusion.outcome == LANDED:
        tidying.clear_branches(studio, attempt.uid)
        committing.commit_unattended(studio, f"Record the landing of task {attempt.uid}")
    return result


def _held_up(attempt: Attempt, cause: TropoError) -> RunResult:
    return deferred(attempt.started, f"{cause.message} {cause.fix}", attempt.decided)


def _spending(attempt: Attempt) -> dict[str, float | None]:
    tokens, dollars = attempt.place.live.usage
    return {"cost": None if dollars is None else round(dollars, 4), "tokens": tokens}


def _give_up(attempt: Attempt) -> RunResult:
    """Only its cost is recorded, and not under the task, whose story another machine now tells."""
    why = f"Another machine has taken the task over. {attempt.branch.whereabouts()}".strip()
    data = {"outcome": WITHDRAWN, "why": why, "decision": None, **_spending(attempt)}
    if not attempt.decided:
        entry_work.give_up(attempt)
        event = run_event(attempt.studio, YIELDED, data, attempt.started)
        commit(attempt.studio, [], event._replace(subject=None))
    return _result(attempt.started, data)


def _record(attempt: Attempt, conclusion: Conclusion) -> RunResult:
    studio, branch = attempt.studio, attempt.branch
    is_ours = not attempt.why_withdrawn()
    decision = _decision(attempt, conclusion) if is_ours and conclusion.needs_decision else None
    data = {
        **attempt.progress,
        "run": attempt.started["data"]["run"],
        "outcome": conclusion.outcome,
        "why": conclusion.why,
        "decision": preview(studio, decision).uid if decision else None,
        "branch": branch.name if any(branch.commits) else None,
        "commits": branch.commits,
        **_spending(attempt),
        "transcripts": [session.transcript for session in attempt.sessions if session.transcript],
    }
    if conclusion.is_returned:
        data["is_returned"] = True
    if conclusion.is_routine:
        data["is_routine"] = True
    events = []
    if attempt.decided:
        events.append(run_event(studio, SETTLED, data, attempt.decided))
    if decision or not attempt.decided or conclusion.outcome == PULL_REQUEST:
        ended = {**data, "again": bool(attempt.decided)}
        events.append(run_event(studio, FINISHED, ended, attempt.started))
    commit(studio, [*([decision] if decision else []), *_filed(attempt)], *events)
    if task := studio.index.find(attempt.uid):
        released = "accepted" if task.status == "active" else task.status
        note = f"Run {data['run']}: {conclusion.why} {_whereabouts(attempt, conclusion)}".strip()
        _move(attempt, task, conclusion.statuses() if is_ours else [released], note)
    return _result(attempt.started, data)


def complete(attempt: Attempt, ended: Logged) -> RunResult | None:
    """Move the task of a run whose dispatcher died between recording its end and that move."""
    studio, data = attempt.studio, ended["data"]
    attempt.place.live.end(data["outcome"])
    with studio.locked():
        later = (e for e in studio.log.history(attempt.uid) if e["clock"] > ended["clock"])
        if attempt.why_withdrawn() or any(e["type"] in (CLAIMED, TAKEN_OVER) for e in later):
            return None
        statuses = Conclusion(data["outcome"], data["why"], "is_returned" in data).statuses()
        _move(attempt, studio.index.get(attempt.uid), statuses, f"Run {data['run']}: {data['why']}")
    return _result(attempt.started, data)


def _whereabouts(attempt: Attempt, conclusion: Conclusion) -> str:
    said = attempt.branch.whereabouts()
    if conclusion.outcome == LANDED:
        landed = zip(attempt.branch.bases, attempt.progress["landed"], strict=True)
        said = " ".join(f"{b['onto']} in {b['path']} is at {commit[:10]}." for b, commit in landed)
    kept = attempt.place.record.with_name(attempt.started["data"]["run"]) / packing.KEPT
    if kept.exists():
        said += f" What it made outside its branch is in {kept}."
    return said.strip()


def _decision(attempt: Attempt, conclusion: Conclusion) -> Change:
    studio = attempt.studio
    task = studio.index.get(attempt.uid)
    if conclusion.outcome == QUEUED and "is_merged" in attempt.progress.get("proposal", ()):
        title, choice = f"Close {task.title}", "Accept to close it. Reject to have it mended."
    elif conclusion.outcome == QUEUED:
        title, choice = f"Land {task.title}", "Accept to land it. Reject to have it done again."
    else:
        title, choice = f"Run again: {task.title}", "Accept to run it again. Reject to leave it."
    parts = [conclusion.why, _whereabouts(attempt, conclusion), *attempt.labelled_notes(), choice]
    body = redacted("\n\n".join(filter(None, parts)))
    fields = {"member_of": task.texts("member_of"), "refs": [task.uid]}
    return new_entry(studio, attempt.agent, "decision", title, fields, body)


def _filed(attempt: Attempt) -> list[Change]:
    """The decision that has now been carried out. It binds no later work, so it is archived."""
    studio = attempt.studio
    decision = attempt.decided and studio.index.find(attempt.decided["data"]["decision"] or "")
    if not decision or decision.locked:
        return []
    return [edited(studio, decision, {"state": "archived"})]


def _move(attempt: Attempt, task: Entry, statuses: list[str], note: str) -> None:
    """To the first of the statuses that the gates allow, if any."""
    studio, overruling = attempt.studio, attempt.overruling()
    agent = attempt.agent
    for status in statuses:
        with suppress(Refused):  # someone took the task meanwhile, or it needs more
            move = moves.prepare(studio, agent, task, status, append=note, overruling=overruling)
            if overruling and status == "done":  # it is no news to whoever has just accepted it
                told = studio.actors.party(overruling.by).uid
                move = move._replace(events=[e for e in move.events if e.recipient != told])
            moves.commit_move(studio, move)
            return


def settle_unlanded(attempt: Attempt, finished: Logged, answer: Ruling) -> RunResult:
    """Carry out an answer that lands nothing: the task is to be done again, or stays blocked."""
    studio = attempt.studio
    is_to_run_again = answer.is_yes or finished["data"]["outcome"] == QUEUED
    outcome = SENT_BACK if is_to_run_again else LEFT_BLOCKED
    note = None
    if not answer.is_principals:
        outcome, note = REBUILT, answer.reason
    elif answer.reason:
        note = f"The principal turned down {attempt.branch.name}: {answer.reason}"
    with studio.locked():
        holding.set_aside(studio, attempt.uid)  # what a killed landing left in place
        agent, task = attempt.agent, studio.index.get(attempt.uid)
        status = task.status
        if is_to_run_again:
            status = {"review": "active", "blocked": "accepted"}.get(status, status)
        move = moves.prepare(studio, agent, task, status, append=note)
        settled = run_event(studio, SETTLED, {"outcome": outcome}, finished)
        commit(studio, [*move.changes, *_filed(attempt)], *move.events, settled)
    return _result(attempt.started, {"outcome": outcome, "why": answer.reason, "decision": None})


def sent_back(started: Logged, why: str) -> RunResult:
    return _result(started, {"outcome": SENT_BACK, "why": why, "decision": None})


def deferred(started: Logged, why: str = "", stuck: Logged | None = None) -> RunResult:
    """An answer that cannot be carried out yet. Nothing is recorded, so a later dispatch will."""
    decision = stuck["data"]["decision"] if stuck else None
    return _result(started, {"outcome": DEFERRED, "why": why, "decision": decision})


def _result(started: Logged, ended: dict[str, Any]) -> RunResult:
    return cast(RunResult, {"uid": started["subject"], **started["data"], **ended})
