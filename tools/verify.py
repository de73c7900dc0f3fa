"""Verify someone else's work: run its checks, or judge it, and write a receipt.

Runs each of the entry's `checks` in the project's `repo`, or else in the Studio, and writes a
receipt and one event. A failing check is a fail whatever the verdict. Exits with 1 on a fail.

Example:
    verify 3fa9 --as checker
    verify 3fa9 --verdict pass --evidence "Read the page on a phone; all three links work."
    verify 3fa9 --dry-run

---
uid: "c9770b0f"
type: tool
hub: test-harness
---
"""

import hashlib
import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

import keys
from common import terminal
from common.actors import Actor
from common.changes import new_entry, preview
from common.cli import Arguments, Parser, Result, Tool, failure, seconds, text_or_stdin
from common.credentials import redacted
from common.entry import VAULT, Entry
from common.errors import BadInput, Refused, refuse_if
from common.events import Event
from common.studio import Studio
from formats import processes
from rules import claims, independence, messaging, proof, receipts, work
from rules.receipts import BUILD, COLD_BOOT, MISSING, REVIEW

TAIL_BYTES = 2000

Outcome = dict[str, Any]  # of one check: command, exit_code, stopped, seconds, tail, digest


class Subject(NamedTuple):
    """What a verifier looked at. It must still be so when the receipt is written."""

    entry: Entry
    folder: Path
    claim: str | None
    deliverables: dict[str, str]


def declare(parser: Parser) -> None:
    parser.add_argument("uid", help="a uid, or a unique prefix of one")
    parser.add_argument("--verdict", choices=("pass", "fail"), help="your own judgment of it")
    parser.add_argument(
        "--evidence", type=text_or_stdin, metavar="TEXT", help="what you did and saw"
    )
    parser.add_argument(
        "--instrument", choices=receipts.INSTRUMENTS, help="what kind of judgment it is"
    )
    parser.add_argument("--timeout", type=seconds, metavar="SECONDS", help="for each check")
    parser.add_argument("--dry-run", action="store_true", help="run the checks and record nothing")
    keys.declare_key(parser)


def run(studio: Studio, args: Arguments) -> Result:
    entry = studio.index.get(args.uid)
    if args.dry_run:
        outcomes = try_checks(studio, entry, args.timeout)
        verdict = "fail" if any(map(has_failed, outcomes)) else "pass" if outcomes else None
        result = {
            "uid": entry.uid,
            "title": entry.title,
            "receipt": None,
            "verdict": verdict,
            "checks": outcomes,
        }
    else:
        verifier = independence.resolve(studio, args.actor, entry)
        result = verify(
            studio,
            verifier,
            entry,
            args.verdict,
            args.evidence,
            args.instrument,
            args.timeout,
            args.key,
        )
    if result["verdict"] == "fail":
        result |= failure(
            f"{entry.label} did not pass.", "Mend the work, then have it verified again."
        )
    return result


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
    refuse_if(receipts.unusable_requirements(studio, entry))
    _require_judgment(entry, verdict, evidence, instrument)
    refuse_if(() if verdict else receipts.unanswered_criticism(studio, entry))
    subject = look_at(studio, verifier, entry, instrument=instrument)
    outcomes = run_checks(studio, entry.texts("checks"), subject.folder, timeout)
    return record(studio, verifier, subject, outcomes, verdict, evidence, instrument, key)


def try_checks(studio: Studio, entry: Entry, timeout: float | None = None) -> list[Outcome]:
    """Run the checks and record nothing."""
    refuse_if(receipts.unusable_requirements(studio, entry))
    return run_checks(studio, entry.texts("checks"), workplace(studio, entry), timeout)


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


def workplace(studio: Studio, entry: Entry) -> Path:
    refuse_if(receipts.typed_repos(studio, entry))
    folder = receipts.folder_of(studio, entry)
    if not folder.is_dir():
        fix = "Clone it there, or ask a principal to correct the project's `repo`."
        raise Refused(f"{folder}, where {entry.label} is done, is not on this machine.", fix)
    return folder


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
            *receipts.unusable_requirements(studio, entry),
            *(proof.requirements_as_claimed(studio, entry) if work.is_work(studio, entry) else ()),
            *(receipts.comes_cold(studio, verifier, entry) if instrument == COLD_BOOT else ()),
        ]
    )
    folder, claim = folder or workplace(studio, entry), work.story(studio, entry).claim
    refuse_if(receipts.self_defeating(studio, entry, folder))
    return Subject(
        entry,
        folder,
        claim.id if claim else None,
        receipts.deliverable_hashes(studio, entry, folder),
    )


def run_checks(
    studio: Studio,
    commands: Sequence[str],
    folder: Path,
    timeout: float | None = None,
    wrapper: Sequence[str] = (),
) -> list[Outcome]:
    """`wrapper` is a command that each shell is started under, such as a sandbox."""
    # A check runs code that the executor wrote, so it gets neither the verifier's name nor key.
    hidden = ("TROPO_KEY", "SSH_AUTH_SOCK", "MAKEFLAGS")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    environment |= {"TROPO_ACTOR": "a-check-cannot-act", "TROPO_STUDIO": str(studio.root)}
    limit = timeout or studio.settings["check_timeout_seconds"]
    if not isinstance(limit, int | float):
        raise BadInput("`check_timeout_seconds` is not a number.", "Correct it in STUDIO.md.")
    return [_run_check([*wrapper, "sh", "-c", c], folder, environment, limit) for c in commands]


def _run_check(
    command: list[str], folder: Path, environment: Mapping[str, str], limit: float
) -> Outcome:
    with tempfile.TemporaryFile() as output:
        end = processes.supervise(command, folder, environment, output, limit)
        output.seek(0)
        digest = hashlib.file_digest(output, "sha256").hexdigest()
        return {"command": command[-1], **end._asdict(), "tail": _tail(output), "digest": digest}


def _tail(output: IO[bytes]) -> str:
    output.seek(max(0, output.seek(0, os.SEEK_END) - 4 * TAIL_BYTES))
    text = output.read(4 * TAIL_BYTES).decode(errors="replace")
    return str(terminal.inert(redacted(text)[-TAIL_BYTES:])).strip()


def has_failed(outcome: Outcome) -> bool:
    return bool(outcome["exit_code"] or outcome["stopped"])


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
    now = receipts.deliverable_hashes(studio, subject.entry, subject.folder)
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
        is_elsewhere = subject.folder != receipts.folder_of(studio, entry)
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
        event = Event(work.RECEIPT_WRITTEN, verifier, entry.uid, data)
        keys.commit_as(
            studio, [change], event, *_notices(studio, verifier, entry, receipt), key=key
        )
    facts = {"uid": entry.uid, "title": entry.title, "receipt": receipt.uid, "verdict": verdict}
    return {**facts, "checks": list(outcomes), "missing_deliverables": absent}


def _still_as_judged(
    studio: Studio, verifier: Actor, subject: Subject, now: dict[str, str]
) -> Entry:
    entry = studio.index.get(subject.entry.uid)
    claim = work.story(studio, entry).claim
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
    holder = messaging.reachable(studio, held.holder if held else None, but=verifier)
    passed = receipt.text("verdict") == "pass"
    onward = (
        f"Close it with `transition {entry.uid} done`."
        if passed
        else f"`show {receipt.uid}` says why."
    )
    text = f"{entry.label} {'passed' if passed else 'failed'} verification. {onward}"
    return [messaging.message(verifier, holder, text, subject=entry.uid)] if holder else []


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


def ending(outcome: Outcome) -> str:
    return (
        f"stopped, as {outcome['stopped']}"
        if outcome["stopped"]
        else f"exit {outcome['exit_code']}"
    )


def describe(result: Result) -> str:
    lines = []
    for outcome in result["checks"]:
        mark = (
            terminal.style("FAIL", "red")
            if has_failed(outcome)
            else terminal.style("ok  ", "green")
        )
        lines.append(f"{mark}  {outcome['command']}  ({ending(outcome)})")
        lines += (
            f"      {line}" for line in outcome["tail"].splitlines()[-15:] if has_failed(outcome)
        )
    lines += (
        f"The deliverable {name} does not exist." for name in result.get("missing_deliverables", ())
    )
    if not result["receipt"]:
        return "\n".join(
            [*(lines or ["It lists no checks."]), "A dry run: no receipt was written."]
        )
    return "\n".join([*lines, 'Receipt {receipt}: {verdict} for {uid} "{title}".'.format(**result)])


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
