"""A move by a person or a session: a claim marks the task's files, a hand-in snapshots them, and
a close looks at what has become of them.

The lock is let go while git works, and the gates are then asked again. What looks at files is
imported only then, since most moves have no use for it.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from common.studio import Studio
from errors import Refused, refuse_if
from ops import moves
from ops.moves import Move, with_data
from rules.authority import guests
from rules.proof import deliverables, flags, independence
from rules.proof.flags import Overruling
from rules.work import unattended, worklog
from rules.work.marks import Mark
from store.entry import Entry
from store.events import Actor


class Edits(NamedTuple):
    """What rides along with a move."""

    fields: Mapping[str, Any] | None = None
    body: str | None = None
    append: str | None = None


class Overtaken(Refused):
    """Someone else acted on the task while its files were looked at."""


def transition(
    studio: Studio, actor: Actor, entry: Entry, status: str, reason: str | None = None
) -> Entry:
    """Needs the lock, held since the entry was read."""
    move = prepare(studio, actor, entry, status, reason)
    moves.commit_move(studio, move)
    return move.after


def prepare(
    studio: Studio,
    actor: Actor,
    entry: Entry,
    status: str,
    reason: str | None = None,
    holder: Actor | None = None,
    *,
    edits: Edits | None = None,
    overruling: Overruling | None = None,
    in_worktree: bool = False,
) -> Move:
    """As `moves.prepare`. Needs the lock, held since the entry was read."""

    def judged(even_if_so: bool = False) -> Move:
        riding = edits or Edits()
        return moves.prepare(
            studio, actor, entry, status, reason, holder, *riding, overruling, even_if_so
        )

    move = judged()
    if not worklog.is_work(studio, entry):
        return move
    story, task = worklog.story(studio, entry), move.after
    is_claim = bool(move.events) and move.events[0].type == worklog.CLAIMED
    if is_claim and (in_worktree or _begins_afresh(story, move)):
        with _looking(studio, task):
            is_own = (move.events[0].data or {})["holder"] == actor.uid
            mark = _mark(studio, task, in_worktree, is_own)
        return _carrying(judged(), mark=mark)
    if story.hand_in and moves.puts_back(studio, entry, task.status):
        return move
    if task.status == "review" and (move.events or _may_hand_in_again(studio, actor, task)):
        refuse_if(guests.leave_files_alone(studio, actor, task))
        from ops.proof import hand_ins

        with _looking(studio, task):
            hand_in, changes = hand_ins.take(studio, task)
        if not move.events and story.hand_in and story.hand_in["id"] == hand_in["id"]:
            return move
        move = _carrying(judged(even_if_so=True), hand_in=hand_in)
        return move._replace(changes=[*move.changes, *changes])
    if task.status == "done" and move.events and not independence.is_own(studio, actor, task):
        refuse_if(guests.leave_files_alone(studio, actor, task))
        from ops.proof import since

        with _looking(studio, task):
            moved = since.found(studio, entry, may_run=True)
        with flags.overruled(studio, task, overruling):
            refuse_if(flags.objections(studio, task, moved.flags))
        return judged()
    return move


def first_mark(studio: Studio, task: Entry) -> Mark:
    """For a task that is claimed as it is created. Needs the lock."""
    with _looking(studio, task):
        return _mark(studio, task, in_worktree=False, is_own=True)


def _begins_afresh(story: worklog.Story, claim: Move) -> bool:
    """Whoever takes work over, or takes it up again, answers for all that happened meanwhile."""
    holder = (claim.events[0].data or {})["holder"]
    goes_on = story.claim is not None or holder == story.last_holder
    if story.mark is None:
        return not (goes_on and story.is_from_before_marks)
    was_a_run = all(each["attribution"] == "run" for each in story.mark["snapshots"])
    return not goes_on or (was_a_run and holder != story.last_holder)


def _may_hand_in_again(studio: Studio, actor: Actor, task: Entry) -> bool:
    is_worker = actor.uid in worklog.story(studio, task).workers
    return is_worker and not unattended.unlanded(studio, task)


def _mark(studio: Studio, task: Entry, in_worktree: bool, is_own: bool) -> Mark:
    from host.git import GitFailed
    from ops import here
    from ops.proof import hand_ins, worktrees

    worktree = worktrees.make(studio, task) if in_worktree else None
    if is_own and not worktree:  # whoever claims a task in a worktree of their own works there
        worktree = here.other_checkout(deliverables.folder_of(studio, task).resolve())
    try:
        return hand_ins.begin(studio, task, worktree)
    except GitFailed:  # that must not keep anyone from working, and the hand-in will say so
        return hand_ins.without_code(studio, task)


def _carrying(move: Move, **data: object) -> Move:
    return move._replace(events=[with_data(move.events[0], **data), *move.events[1:]])


@contextmanager
def _looking(studio: Studio, task: Entry) -> Iterator[None]:
    if deliverables.repo_holder(studio, task) is None:
        yield
        return
    known = len(studio.log.history(task.uid))
    with studio.unlocked():
        yield
    if len(studio.log.history(task.uid)) != known:
        held = worklog.story(studio, task).claim
        by = f" It is claimed by {studio.actors.name_of(held.holder)}." if held else ""
        raise Overtaken(f"{task.label} changed while its files were read.{by}", "Run this again.")
