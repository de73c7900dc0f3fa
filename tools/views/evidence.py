"""What a person should see before they accept or approve an entry."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from common import terminal
from common.studio import Studio
from errors import Call, Fix
from rules.process import releases, runs
from rules.proof import flags, receipts
from rules.work import unattended, worklog
from store.entry import Entry
from store.events import Logged
from views import run_progress

FLAG = "Flag"
_SHOWN = {
    "Must": "acceptance_criteria",
    "Shown by": "behaviours",
    "Check": "checks",
    "Delivers": "deliverables",
    "Action": "action",
    "Command": "command",
    "Cost": "cost",
}


class Point(NamedTuple):
    label: str
    text: str  # it may be a `Fix`, which names what a person can run


NO_RECEIPT = Point("Receipt", "none yet, as nobody has verified it")


def of_entry(studio: Studio, entry: Entry) -> list[Point]:
    story, points = worklog.story(studio, entry), []
    if makers := story.workers or story.authors:
        label = "Opened by" if entry.type == runs.GATE else "By"
        points.append(Point(label, ", ".join(sorted(map(studio.actors.name_of, makers)))))
    if worklog.is_work(studio, entry):
        points += (Point(FLAG, flags.as_text(each)) for each in flags.recorded(studio, entry))
    for label, name in _SHOWN.items():
        points += [Point(label, text) for text in entry.texts(name)]
    if story.receipts:
        points += _of_receipt(studio, entry, story.receipts[-1])
    if entry.type == runs.GATE:
        points += _of_sign_off(studio, entry)
    if entry.type == "release":
        points += _of_release(studio, entry)
    if worklog.is_work(studio, entry) and not story.receipts:
        points.append(NO_RECEIPT)
    if prediction := unattended.prediction(studio, entry.uid):
        guess = prediction["data"]
        points.append(Point("Ghost", f"would {guess['call']}. {guess.get('body', '')}"))
    return [*points, *_of_body(studio, entry, is_worked_on=bool(story.workers))]


def _of_receipt(studio: Studio, entry: Entry, written: Logged) -> Iterator[Point]:
    receipt = studio.index.find(written["data"]["receipt"])
    if receipt is None or not receipts.is_genuine(studio, written):
        return
    verdict = f"{receipt.text('verdict')} by {written['actorname']}, {written['time'][:10]}"
    if written["data"]["verdict"] == "pass" and any(receipts.shortfalls(studio, entry)):
        verdict += "; it does not suffice now"
    yield Point("Receipt", verdict)
    for text in receipt.texts("evidence"):
        yield Point("Evidence", text)
    for result in receipt.fields.get("results") or ():
        yield Point("Ran", f"{result['command']} (exit {result['exit_code']})")


def _of_sign_off(studio: Studio, gate: Entry) -> Iterator[Point]:
    run = runs.replay(studio, gate.text("run"))
    if run is None:
        return
    for name in (name for name, uid in run.gates.items() if uid == gate.uid):
        if signed := run_progress.signed_at(studio, run, name):
            yield from (Point("Signs", title) for _, title in signed["entries"])
            yield from (Point("Signs", path) for path in signed["deliverables"])
            yield from (Point("Step", f"{step}: {label}") for step, label in signed["steps"])


def _of_release(studio: Studio, release: Entry) -> Iterator[Point]:
    held = releases.contents(studio, release)
    for entry in held.entries[:20]:
        yield Point("Holds", entry.title)
    for run in held.runs:
        yield Point("Run", f"{run.title}: {run.status}")
    for names in releases.changed_since(studio, held).values():
        yield Point("Changed", f"{', '.join(names)}, since it was verified")
    for objection in releases.unfinished(studio, held):
        yield Point("Lacks", objection.message)


def _of_body(studio: Studio, entry: Entry, is_worked_on: bool) -> Iterator[Point]:
    """Of work, the last thing said. Of anything else the opening, as an approval covers it all."""
    paragraphs = list(_paragraphs(studio.body(entry)))
    shown = paragraphs[-1:] if is_worked_on else paragraphs[:4]
    for paragraph in shown:
        yield Point("Says", paragraph)
    if not is_worked_on and len(paragraphs) > len(shown):
        more = terminal.count(len(paragraphs) - len(shown), "more paragraph")
        yield Point("Also", Fix(f"{more}: ", Call("show", entry.uid, by_person=True)))


def _paragraphs(body: str) -> Iterator[str]:
    """Each with the headings just above it, which may be all that says that it was rejected."""
    headings: list[str] = []
    for part in filter(None, map(str.strip, re.sub(r"(?m)^---+$", "", body).split("\n\n"))):
        if all(re.match(r"#+ ", line) for line in part.splitlines()):
            # A section of the template that was left empty says nothing.
            depth = part.index(" ")
            headings = [*(above for above in headings if above.index(" ") < depth), part]
        else:
            yield "\n\n".join([*headings, part])
            headings = []
