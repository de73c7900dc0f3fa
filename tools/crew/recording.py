"""Record how a run ended: its event, the task's status, and any decision that it asks for."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NotRequired, cast

from common.changes import new_entry, preview
from common.commit import commit
from common.verbs import worded
from crew.attempts import Attempt, Progress, Stop, Terms, run_event
from errors import Refused, TropoError, explain
from formats.credentials import redacted
from ops import moves
from rules.work.dispatching import Answer, Conclusion
from rules.work.unattended import EXECUTOR, FAILED, FINISHED, QUEUED, SETTLED
from store.entry import Entry
from store.events import Logged
from store.journal import Change

SENT_BACK, LEFT_BLOCKED, DEFERRED = "sent-back", "left-blocked", "deferred"


class RunResult(Terms, Progress):
    """One that was only sent back, left blocked or deferred has none of the optional keys."""

    uid: str  # the task's
    outcome: str
    why: str
    decision: str | None  # the uid of what now waits for a principal
    commits: NotRequired[list[str | None]]
    cost: NotRequired[float | None]
    transcripts: NotRequired[list[str]]


def finish(attempt: Attempt, carry_out: Callable[[Attempt], Conclusion]) -> RunResult:
    """Do it, and record however it ends."""
    try:
        outcome, why = carry_out(attempt)
    except Stop as stop:
        outcome, why = stop.conclusion
    except (TropoError, OSError) as error:
        outcome, why = FAILED, explain(error).message
    with attempt.studio.locked():
        return _record(attempt, Conclusion(outcome, redacted(worded(why))))


def _record(attempt: Attempt, conclusion: Conclusion) -> RunResult:
    studio, branch = attempt.studio, attempt.branch
    is_ours = not attempt.why_withdrawn()
    decision = _decision(attempt, conclusion) if is_ours and conclusion.needs_decision else None
    costs = [session.cost for session in attempt.sessions if session.cost is not None]
    data = {
        **attempt.progress,
        "run": attempt.started["data"]["run"],
        "outcome": conclusion.outcome,
        "why": conclusion.why,
        "decision": preview(studio, decision).uid if decision else None,
        "branch": branch.name if any(branch.commits) else None,
        "commits": branch.commits,
        "cost": round(sum(costs), 4) if costs else None,
        "transcripts": [session.transcript for session in attempt.sessions],
    }
    events = []
    if attempt.decided:
        events.append(run_event(studio, SETTLED, data, attempt.decided))
    if decision or not attempt.decided:
        ended = {**data, "again": bool(attempt.decided)}
        events.append(run_event(studio, FINISHED, ended, attempt.started))
    commit(studio, [decision] if decision else [], *events)
    if task := studio.index.find(attempt.uid):
        released = "accepted" if task.status == "active" else task.status
        note = f"Run {data['run']}: {conclusion.why} {branch.whereabouts()}".strip()
        _move(attempt, task, conclusion.statuses() if is_ours else [released], note)
    return _result(attempt.started, data)


def _decision(attempt: Attempt, conclusion: Conclusion) -> Change:
    studio = attempt.studio
    task = studio.index.get(attempt.uid)
    if conclusion.outcome == QUEUED:
        title, choice = f"Land {task.title}", "Accept to land it. Reject to have it done again."
    else:
        title, choice = f"Run again: {task.title}", "Accept to run it again. Reject to leave it."
    parts = [conclusion.why, attempt.branch.whereabouts(), *attempt.labelled_notes(), choice]
    body = redacted("\n\n".join(filter(None, parts)))
    fields = {"member_of": task.texts("member_of"), "refs": [task.uid]}
    return new_entry(studio, studio.actors.party(EXECUTOR), "decision", title, fields, body)


def _move(attempt: Attempt, task: Entry, statuses: list[str], note: str) -> None:
    """To the first of the statuses that the gates allow, if any."""
    studio, overruling = attempt.studio, attempt.overruling()
    executor = studio.actors.party(EXECUTOR)
    for status in statuses:
        with suppress(Refused):  # someone took the task meanwhile, or it needs more
            move = moves.prepare(studio, executor, task, status, append=note, overruling=overruling)
            moves.commit_move(studio, move)
            return


def settle_unlanded(attempt: Attempt, finished: Logged, answer: Answer) -> RunResult:
    """Carry out an answer that lands nothing: the task is to be done again, or stays blocked."""
    studio = attempt.studio
    is_to_run_again = answer.is_yes or finished["data"]["outcome"] == QUEUED
    outcome = SENT_BACK if is_to_run_again else LEFT_BLOCKED
    note = None
    if answer.reason:
        note = f"The principal turned down {attempt.branch.name}: {answer.reason}"
    with studio.locked():
        executor, task = studio.actors.party(EXECUTOR), studio.index.get(attempt.uid)
        status = task.status
        if is_to_run_again:
            status = {"review": "active", "blocked": "accepted"}.get(status, status)
        move = moves.prepare(studio, executor, task, status, append=note)
        settled = run_event(studio, SETTLED, {"outcome": outcome}, finished)
        commit(studio, move.changes, *move.events, settled)
    return _result(attempt.started, {"outcome": outcome, "why": answer.reason, "decision": None})


def deferred(started: Logged) -> RunResult:
    """An answer that cannot be carried out yet. Nothing is recorded, so a later dispatch will."""
    return _result(started, {"outcome": DEFERRED, "why": "", "decision": None})


def _result(started: Logged, ended: dict[str, Any]) -> RunResult:
    return cast(RunResult, {"uid": started["subject"], **started["data"], **ended})
