"""A run's changes to entries wait with its code: they are in place only while it is being tried."""

from pathlib import Path

from common import terminal
from common.studio import Studio
from crew import machines
from crew.attempts import Attempt
from errors import Fix, TropoError
from ops import holding
from rules.authority import approvals
from rules.work import dispatching, grants, held_entries, unattended, worklog
from rules.work.dispatching import Conclusion
from rules.work.unattended import CONFLICT, LANDED, PULL_REQUEST, QUEUED
from store import provisional
from store.events import Logged

_MOST_NAMED = 30


def resume(attempt: Attempt) -> bool:
    """Put back the earlier runs' changes, unless it starts afresh. Returns whether any clashed."""
    studio, task = attempt.studio, attempt.uid
    with studio.locked():
        if not dispatching.goes_on(studio, task):
            for step in held_entries.waiting(studio, task):
                holding.leave_out(studio, task, step)
        clashes = holding.put_back(studio, task)
        for step, why in clashes:
            holding.leave_out(studio, task, step, why)
    return bool(clashes)


def account(attempt: Attempt) -> str:
    """What an author is told of the entries that were changed before it began."""
    studio, task, parts = attempt.studio, attempt.uid, []
    on_trial = held_entries.on_trial(studio, task)
    if on_trial:
        named = ", ".join(list(on_trial)[:_MOST_NAMED])
        parts.append(f"Your earlier changes to entries are in place. Go on from them: {named}.")
    began = worklog.story(studio, attempt.current_task()).began_at
    for step, event in held_entries.left_out(studio, task):
        is_open = event["clock"] > began and step.subject not in on_trial
        if is_open and step.before and (why := event["data"].get("clash")):
            copy = _copy_of(attempt, step)
            parts.append(f"{why} Make it again if it still holds. Your version is in {copy}.")
    return "\n\n".join(parts[:_MOST_NAMED])


def bring_back(attempt: Attempt) -> Conclusion | None:
    """For the checks that come before a landing. A clash sends the work back to its author."""
    has_any = bool(held_entries.waiting(attempt.studio, attempt.uid))
    if clashes := holding.put_back(attempt.studio, attempt.uid):
        return Conclusion(CONFLICT, " ".join(each.why for each in clashes[:5]), is_returned=True)
    if has_any and attempt.turn:
        attempt.turn.publish()  # or a machine that took over would put them back a second time
    return None


def catch_up(attempt: Attempt) -> None:
    """Before a run's changes are taken back, which unawares would undo another machine's work.

    Raises if the remote is out of reach. They then stay in place, as after a kill, until
    `recovering` ends the run or the landing is tried again. Call it unlocked.
    """
    attempt.studio.refresh()
    if not held_entries.on_trial(attempt.studio, attempt.uid):
        return
    if attempt.turn:
        attempt.turn.confirm()
    if attempt.is_overtaken():
        machines.sync(attempt.studio)


def postpone(attempt: Attempt) -> None:
    """Set them aside until the landing is tried again, unless another machine may be at that."""
    try:
        catch_up(attempt)
    except TropoError:
        return
    if not attempt.is_overtaken():
        holding.set_aside(attempt.studio, attempt.uid)


def settle(attempt: Attempt, conclusion: Conclusion) -> Conclusion:
    """Let them stand or set them aside, as the run ends, and say so. Needs the lock."""
    studio, task, said = attempt.studio, attempt.uid, [conclusion.why]
    attempt.place.dismiss_all()  # which releases whatever its author has claimed
    if conclusion.outcome == LANDED:
        for step, why in holding.put_back(studio, task):  # where a landing was cut short
            holding.leave_out(studio, task, step, why)
            said.append(f"{why} Its version is in {_copy_of(attempt, step)}.")
        holding.keep(studio, task)
    elif _must_wait(attempt, conclusion.outcome):
        holding.set_aside(studio, task)
        if waiting := held_entries.waiting(studio, task):
            files = terminal.count(len(waiting), "file")
            said.append(f"Its changes to {files} of the vault are set aside.")
    else:
        holding.keep(studio, task)
    return conclusion._replace(why=Fix(said[0], *(f" {each}" for each in said[1:])))


def _copy_of(attempt: Attempt, step: held_entries.Step) -> Path:
    assert step.before is not None  # no tool deletes an entry
    return attempt.studio.root / provisional.path_of(attempt.uid, step.before.hash)


def _must_wait(attempt: Attempt, outcome: str) -> bool:
    if attempt.decided or outcome in (QUEUED, PULL_REQUEST):
        return True
    return _is_held(attempt.studio, attempt.started)


def _is_held(studio: Studio, started: Logged) -> bool:
    """Whether a run's changes wait for a principal, however it ends."""
    if any(_were_put_back(studio, started["subject"])):  # a wider grant frees nothing that waited
        return True
    if (task := studio.index.find(started["subject"])) is None:
        return bool(started["data"]["level"] != grants.OPEN)
    is_open = dispatching.grant_now(studio, started).level == grants.OPEN
    return not is_open or approvals.needs_approval(studio, task)


def was_sent_by_held_run(studio: Studio, message: Logged) -> bool:
    """Whoever it wakes could do at once what its sender may only propose."""
    for started in studio.log.matching(type=unattended.STARTED):
        terms, sent = started["data"], message["clock"]
        is_theirs = terms.get("agent", unattended.EXECUTOR) == message["actorname"]
        if is_theirs and started["clock"] < sent:
            ends = studio.log.matching(type=unattended.FINISHED, cause=started["id"])
            if all(end["clock"] >= sent for end in ends) and _is_held(studio, started):
                return True
    return False


def give_up(attempt: Attempt) -> None:
    """Take back what it wrote after another machine had taken the task over. Needs the lock."""
    studio, task, authors = attempt.studio, attempt.uid, attempt.place.actors()
    attempt.place.dismiss_all()
    earlier = held_entries.waiting(studio, task)
    holding.set_aside(studio, task, authors)
    for step in held_entries.waiting(studio, task):
        if step not in earlier:
            holding.leave_out(studio, task, step)


def strays(studio: Studio) -> list[str]:
    """The tasks that no longer run or wait, and whose changes a killed process left in place."""
    found = []
    for uid in provisional.tasks(studio.root):
        if held_entries.on_trial(studio, uid) and _status(studio, uid) != "review":
            found.append(uid)
    running = {started["subject"] for started in unattended.unended(studio)} if found else ()
    return [uid for uid in found if uid not in running]


def settle_strays(studio: Studio) -> None:
    """They stand only if they had been put back for an acceptance, which then closed the task."""
    with studio.locked():
        for uid in strays(studio):
            if _status(studio, uid) == "done" and all(_were_put_back(studio, uid)):
                holding.keep(studio, uid)
            else:
                holding.set_aside(studio, uid)


def _status(studio: Studio, uid: str) -> str | None:
    task = studio.index.find(uid)
    return worklog.story(studio, task).status if task else None


def _were_put_back(studio: Studio, task: str) -> list[bool]:
    """For each write that is on trial."""
    on_trial = held_entries.on_trial(studio, task).values()
    return [step.event["type"] == provisional.PUT_BACK for steps in on_trial for step in steps]
