"""Take back a run of `groom`, by what it logged."""

from collections.abc import Iterable, Iterator

from common.changes import entry_path
from common.studio import Studio
from errors import BadInput, Refused
from formats import hunks
from ops.grooming.batches import FIXED, Grooming, Proposal, head
from rules.vault.canon import Repair
from store.entry import Entry
from store.journal import Change

UNDONE = "tropo.groom.undone"


def undo(job: Grooming, reference: str) -> None:
    """Lines that were changed again since are left alone, and so is the rest of their file."""
    studio = job.studio
    run = _undoable_run(studio, reference)
    steps = _steps_left(studio, run)
    job.event_type = UNDONE
    job.facts["undoes"] = run

    def reversal(entry: Entry) -> Proposal:
        before = (studio.root / entry.path).read_bytes()
        present = head(before)
        if (restored := hunks.reverted(present, steps[entry.uid])) is None:
            raise Refused("Those lines were changed again since.", "Put them back with `edit`.")
        after = restored.encode() + before[len(present.encode()) :]
        repair = Repair("undo", f"as it was before run {run}")
        return Proposal(entry, Change(entry.path, before, after), [repair])

    job.repair_each(_still_here(job, steps), reversal)


def _undoable_run(studio: Studio, reference: str) -> str:
    batches = (event["data"] for event in studio.log.of_type(FIXED))
    undoable = (data for data in batches if any("undo" in record for record in data["entries"]))
    runs: list[str] = list(dict.fromkeys(data["run"] for data in undoable))
    if reference == "last" and runs:
        return runs[-1]
    if reference not in runs:
        fix = f"The latest are {', '.join(runs[-5:])}." if runs else "No run has been applied."
        raise BadInput(f"No run {reference!r} can be undone.", fix)
    return reference


def _steps_left(studio: Studio, run: str) -> dict[str, list[hunks.Hunk]]:
    """By uid, what the run did to each entry that has not been put back yet."""
    undone = (e["data"] for e in studio.log.of_type(UNDONE) if e["data"]["undoes"] == run)
    done = {record["uid"] for data in undone for record in data["entries"]}
    steps: dict[str, list[hunks.Hunk]] = {}
    for data in (e["data"] for e in studio.log.of_type(FIXED) if e["data"]["run"] == run):
        for record in data["entries"]:
            if "undo" in record and record["uid"] not in done:
                steps.setdefault(record["uid"], []).extend(map(hunks.Hunk._make, record["undo"]))
    return steps


def _still_here(job: Grooming, uids: Iterable[str]) -> Iterator[Entry]:
    for uid in uids:
        try:
            yield job.studio.index.get(uid)
        except BadInput as error:
            job.skip(entry_path(uid), error)
