"""Trace a check that could not fail before the work began to the task that made it so."""

from collections.abc import Iterable, Iterator

from common.studio import Studio
from ops.proof import snapshots, trials
from rules.proof import flags, receipts
from rules.work import worklog
from rules.work.marks import Flag, HandIn
from store.entry import Entry
from store.queries import hand_ins

RIGGED = "check-rigged"
SEARCHED = 100  # of the latest hand-ins


def is_inherited(found: Iterable[Flag]) -> bool:
    """Whether the check was rigged in the work's base. Only that finding has no place."""
    return any(each["id"] == RIGGED and not each["path"] for each in found)


def own_holds(found: list[Flag]) -> list[Flag]:
    """The flags that hold the work, less those that rigging in its base accounts for."""
    held = flags.holding(found)
    if not is_inherited(held):
        return held
    return [each for each in held if each["id"] != flags.PASSED_BEFORE and not is_inherited([each])]


def sources(studio: Studio, task: Entry, hand_in: HandIn) -> Iterator[tuple[Entry, Flag]]:
    """Other tasks that were found to rig their check, by a change that is in this work's base.

    One that has been sent back counts too, since that does not take its change out of the base.
    """
    named = {task.uid}
    for event in reversed(hand_ins.latest(studio.log, SEARCHED)):
        other, theirs = studio.index.find(event["subject"]), event["data"]["hand_in"]
        if other is None or other.uid in named:
            continue
        held = flags.holding(_found_in(studio, other, theirs))
        rigged = [each for each in held if each["id"] == RIGGED]
        if rigged and not is_inherited(rigged) and _is_below(studio, theirs, rigged[0], hand_in):
            named.add(other.uid)
            yield other, rigged[0]


def _found_in(studio: Studio, task: Entry, hand_in: HandIn) -> list[Flag]:
    for event in reversed(studio.log.history(task.uid)):
        is_receipt = event["type"] == worklog.RECEIPT_WRITTEN
        is_of_it = is_receipt and event["data"].get("hand_in_id") == hand_in["id"]
        if is_of_it and receipts.is_genuine(studio, event):
            return list(event["data"]["flags"])
    tried = trials.last_run(studio, task, hand_in)
    return tried.flags if tried else []


def _is_below(studio: Studio, theirs: HandIn, found: Flag, ours: HandIn) -> bool:
    """Whether making their change to our base alters nothing: in the flagged file, if they
    changed that, and else in any."""
    for own in ours["snapshots"]:
        trees = snapshots.repository_of(studio, own)
        for other in theirs["snapshots"]:
            sides = other["base"], other["tree"]
            if trees and trees.has(*sides) and (changed := trees.changes(*sides).keys()):
                again = trees.replayed(own["base"], *sides, insist=True)
                telling = changed & {found["path"]} or changed
                if telling.isdisjoint(trees.changes(own["base"], again)):
                    return True
    return False
