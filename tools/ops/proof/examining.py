"""Run a task's checks for a verdict: on its snapshot where it has one, and else where it lies."""

import re
from pathlib import Path
from typing import NamedTuple

from common.studio import Studio
from ops import checks
from ops.checks import Outcome
from ops.proof import attribution, hand_ins, since, snapshots, trials
from ops.proof.hand_ins import Handing
from rules.proof import flags
from rules.work import worklog
from rules.work.marks import Flag, HandIn, flag
from store.entry import Entry


class Examination(NamedTuple):
    outcomes: list[Outcome]
    flags: list[Flag]  # what the trials found
    hand_in: HandIn | None = None  # what was examined
    handing: Handing | None = None  # the same, if the log does not have it yet

    @property
    def raised(self) -> list[Flag]:
        """By reading the diff, and by the trials."""
        return [*self.hand_in["flags"], *self.flags] if self.hand_in else self.flags

    @property
    def passed(self) -> bool:
        return not any(map(checks.has_failed, self.outcomes))


def examine(studio: Studio, task: Entry, folder: Path, timeout: float | None = None) -> Examination:
    """Call it without the lock. `folder` is where the work lies."""

    def in_place() -> list[Outcome]:
        return checks.run_checks(studio, task.texts("checks"), folder, timeout)

    story = worklog.story(studio, task)
    if not worklog.is_work(studio, task) or story.status == "done":
        return Examination(in_place(), [])
    hand_in = story.hand_in
    if hand_in and any(each["attribution"] == "run" for each in hand_in["snapshots"]):
        # A run was tried on its branch, and what counts now is the repository.
        return Examination(in_place(), flags.of_trials(studio, task) or [], hand_in)
    handing = None
    # This checkout must not be recorded in the place of work that was handed in elsewhere.
    if hand_in is None or (_is_outdated(studio, task, hand_in) and not is_elsewhere(studio, task)):
        handing = hand_ins.take(studio, task)
        hand_in = handing.hand_in
    if not trials.apply_to(studio, task, hand_in):
        return Examination(in_place(), [], hand_in, handing)
    tried = trials.run(studio, task, hand_in, timeout)
    may_be_mended = not tried.passed and handing is None and not is_elsewhere(studio, task)
    if may_be_mended and _has_checkout_to_itself(studio, task, hand_in):
        mended = hand_ins.take(studio, task)
        if mended.hand_in["id"] != hand_in["id"]:
            handing, hand_in = mended, mended.hand_in
            tried = trials.run(studio, task, hand_in, timeout)
    if tried.passed and tried.outcomes:
        return Examination(tried.outcomes, tried.flags, hand_in, handing)
    live = Examination(in_place(), tried.flags, hand_in, handing)
    if live.passed and tried.outcomes:
        live.flags.append(_needs_local_files(studio, hand_in, tried.outcomes))
        trials.remember(studio, task, hand_in, trials.Tried(live.outcomes, live.flags))
    return live


def is_elsewhere(studio: Studio, task: Entry) -> bool:
    """Whether it is handed in, and this machine lacks the snapshot."""
    story = worklog.story(studio, task)
    taken = story.hand_in["snapshots"] if story.hand_in and story.status == "review" else []
    return not snapshots.are_here(studio, taken)


def _is_outdated(studio: Studio, task: Entry, hand_in: HandIn) -> bool:
    """Work that was never handed in may have gone on. Checks that run in place see any change."""
    story = worklog.story(studio, task)
    if story.status != "review" and task.status != "review":
        return bool(hand_in["snapshots"]) or not story.receipts or _has_failed(story)
    if trials.apply_to(studio, task, hand_in):
        return False
    if hand_in["snapshots"]:
        return bool(since.found(studio, task).flags)
    return _has_failed(story)


def _has_failed(story: worklog.Story) -> bool:
    return bool(story.receipts) and story.receipts[-1]["data"]["verdict"] != "pass"


def _has_checkout_to_itself(studio: Studio, task: Entry, hand_in: HandIn) -> bool:
    return not any(attribution.neighbours(studio, task, each) for each in hand_in["snapshots"])


def _has_word(text: str, word: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text))


def _needs_local_files(studio: Studio, hand_in: HandIn, clean: list[Outcome]) -> Flag:
    failed = next(filter(checks.has_failed, clean))
    first = hand_in["snapshots"][0]
    trees = snapshots.repository_of(studio, first)
    details = snapshots.details_of(trees, first) if trees else None
    left_out = details.left_out if details else {}
    named = [path for path in left_out if _has_word(failed["tail"], Path(path).stem)]
    last_line = checks.last_line(failed)[:200]
    message = (
        f"`{failed['command']}` passes only in the live folder. In a clean copy: "
        f"{last_line or checks.ending(failed)}. "
        "A project's `carry` or `setup` supplies what git ignores."
    )
    return hand_ins.storable(flag("needs-local-files", message, next(iter(named), None)))
