"""Verify someone else's work, and write the receipt."""

import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from common import terminal
from common.changes import new_entry, preview
from common.cli import Result
from common.studio import Studio
from errors import BadInput, Refused, refuse_if
from ops import signing
from ops.checks import Outcome, ending, has_failed, run_checks, workplace
from rules.agents import mail
from rules.proof import deliverables, independence, receipts, requirements
from rules.proof.deliverables import MISSING
from rules.proof.receipts import BUILD, COLD_BOOT, REVIEW
from rules.work import claims, worklog
from store.entry import VAULT, Entry
from store.events import Actor, Event


class Subject(NamedTuple):
    """What a verifier looked at. It must still be so when the receipt is written."""

    entry: Entry
    folder: Path
    claim: str | None
    deliverables: dict[str, str]


def verify(
    studio: Studio,
    verifier: Actor,
    entry: Entry,
    verdict: str | None = None,
    evidence: str | None = None,
    instrument: str | None = None,
    timeout: float | None = None,
    key: str | None = None,
) -> Result:
    """Call it without the lock: the checks may be slow."""
    refuse_if(requirements.unusable(studio, entry))
    _require_judgment(entry, verdict, evidence, instrument)
    refuse_if(() if verdict else receipts.unanswered_criticism(studio, entry))
    subject = look_at(studio, verifier, entry, instrument=instrument)
    outcomes = run_checks(studio, entry.texts("checks"), subject.folder, timeout)
    return record(studio, verifier, subject, outcomes, verdict, evidence, instrument, key)


def _require_judgment(
    entry: Entry, verdict: str | None, evidence: str | None, instrument: str | None
) -> None:
    how = 'Give `--verdict pass|fail --evidence "what you did and saw"`.'
    if verdict and not (evidence or "").strip():
        raise BadInput("A judged verdict needs evidence.", how)
    if not verdict and not entry.texts("checks"):
        raise BadInput(f"{entry.label} lists no checks, so it must be judged.", how)
    if not verdict and instrument in (REVIEW, COLD_BOOT):
        raise BadInput(f"A {instrument} receipt needs a verdict.", how)


def look_at(
    studio: Studio,
    verifier: Actor,
    entry: Entry,
    folder: Path | None = None,
    instrument: str | None = None,
) -> Subject:
    """Before the checks run. `folder` stands in for the project's repo, as a worktree does."""
    if entry.area != VAULT or entry.type == "receipt":
        raise Refused(f"{entry.label} is not something to verify.", "Name a task or a document.")
    refuse_if(
        [
            *independence.objections(studio, verifier, entry),
            *requirements.unusable(studio, entry),
            *(requirements.as_claimed(studio, entry) if worklog.is_work(studio, entry) else ()),
            *(receipts.comes_cold(studio, verifier, entry) if instrument == COLD_BOOT else ()),
        ]
    )
    folder, claim = folder or workplace(studio, entry), worklog.story(studio, entry).claim
    refuse_if(deliverables.self_defeating(studio, entry, folder))
    return Subject(
        entry,
        folder,
        claim.id if claim else None,
        deliverables.hashes(studio, entry, folder),
    )


def record(
    studio: Studio,
    verifier: Actor,
    subject: Subject,
    outcomes: Sequence[Outcome],
    verdict: str | None = None,
    evidence: str | None = None,
    instrument: str | None = None,
    key: str | None = None,
) -> Result:
    """Write the receipt for outcomes that `run_checks` gave."""
    _require_judgment(subject.entry, verdict, evidence, instrument)
    if [outcome["command"] for outcome in outcomes] != subject.entry.texts("checks"):
        raise ValueError("a receipt needs the outcome of every check")
    absent = [name for name, digest in subject.deliverables.items() if digest == MISSING]
    instruments = [*([BUILD] if outcomes else []), *([instrument or REVIEW] if verdict else [])]
    judged = verdict
    verdict = "fail" if absent or verdict == "fail" or any(map(has_failed, outcomes)) else "pass"
    now = deliverables.hashes(studio, subject.entry, subject.folder)
    commissioner = independence.commissioners(studio).get(verifier.uid)
    fields = {
        "verifies": subject.entry.uid,
        "verdict": verdict,
        "verifier": verifier.name,
        "verifier_uid": verifier.uid,
        "commissioned_by": studio.actors.name_of(commissioner) or None,
        "instruments": list(dict.fromkeys(instruments)),
        "evidence": evidence,
        "results": [{k: v for k, v in o.items() if k != "tail" and v is not None} for o in outcomes]
        or None,
        **_commit_of(subject.folder),
        "claim": subject.claim,
        "criteria_hash": receipts.criteria_hash(subject.entry),
        "deliverable_hashes": subject.deliverables or None,
    }
    body = _account(subject, outcomes, absent, evidence)
    with studio.locked():
        entry = _still_as_judged(studio, verifier, subject, now)
        refuse_if(() if judged else receipts.unanswered_criticism(studio, entry))
        title = f"{verdict.capitalize()}: {terminal.shorten(entry.title, 100)}"
        change = new_entry(studio, verifier, "receipt", title, fields, body)
        receipt = preview(studio, change)
        is_elsewhere = subject.folder != deliverables.folder_of(studio, entry)
        data = {
            "receipt": receipt.uid,
            "verdict": verdict,
            "judged": judged,
            "instruments": fields["instruments"],
            "criteria": fields["criteria_hash"],
            "deliverables": subject.deliverables,
            "folder": str(subject.folder) if is_elsewhere else None,
            "seal": receipts.seal(receipt, body),
        }
        event = Event(worklog.RECEIPT_WRITTEN, verifier, entry.uid, data)
        signing.commit_as(
            studio, [change], event, *_notices(studio, verifier, entry, receipt), key=key
        )
    facts = {"uid": entry.uid, "title": entry.title, "receipt": receipt.uid, "verdict": verdict}
    return {**facts, "checks": list(outcomes), "missing_deliverables": absent}


def _still_as_judged(
    studio: Studio, verifier: Actor, subject: Subject, now: dict[str, str]
) -> Entry:
    entry = studio.index.get(subject.entry.uid)
    claim = worklog.story(studio, entry).claim
    if changed := [name for name, digest in subject.deliverables.items() if now[name] != digest]:
        fix = "Run `verify` again. A check must leave the deliverables as it found them."
        raise Refused(f"{', '.join(changed)} changed while the checks ran.", fix)
    same_criteria = receipts.criteria_hash(entry) == receipts.criteria_hash(subject.entry)
    if not same_criteria or (claim.id if claim else None) != subject.claim:
        raise Refused(f"{entry.label} changed while the checks ran.", "Run `verify` again.")
    refuse_if(independence.objections(studio, studio.actors.party(verifier.uid), entry))
    return entry


def _notices(studio: Studio, verifier: Actor, entry: Entry, receipt: Entry) -> list[Event]:
    held = claims.hold(studio, entry)
    holder = mail.reachable(studio, held.holder if held else None, but=verifier)
    passed = receipt.text("verdict") == "pass"
    onward = (
        f"Close it with `transition {entry.uid} done`."
        if passed
        else f"`show {receipt.uid}` says why."
    )
    text = f"{entry.label} {'passed' if passed else 'failed'} verification. {onward}"
    return [mail.message(verifier, holder, text, subject=entry.uid)] if holder else []


def _commit_of(folder: Path) -> dict[str, Any]:
    def git(*arguments: str) -> str:
        command = ["git", "-c", "core.fsmonitor=false", "--no-optional-locks", *arguments]
        done = subprocess.run(command, cwd=folder, capture_output=True, timeout=60, check=True)
        return done.stdout.decode(errors="replace").strip()

    try:
        return {
            "commit": git("rev-parse", "HEAD"),
            "uncommitted_changes": bool(git("status", "--porcelain", "--ignore-submodules=all")),
        }
    except (OSError, subprocess.SubprocessError):
        return {}  # no git, no repository, or no commit yet


def _account(
    subject: Subject, outcomes: Sequence[Outcome], absent: list[str], evidence: str | None
) -> str:
    parts = []
    if criteria := subject.entry.texts("acceptance_criteria"):
        parts += ["## Criteria", "\n".join(f"- {' '.join(line.split())}" for line in criteria)]
    if absent:
        parts += ["## Missing deliverables", _as_code("\n".join(absent))]
    if evidence:
        parts += ["## Evidence", _as_code(evidence)]
    for number, outcome in enumerate(outcomes, 1):
        parts += [
            f"## Check {number}: {ending(outcome)}",
            _as_code("$ {command}\n{tail}".format(**outcome)),
        ]
    return "\n\n".join(parts)


def _as_code(text: str) -> str:
    return "\n".join(f"    {line}".rstrip() for line in text.splitlines())
