"""Mend the provable, file the rest as tasks, and migrate fields. A dry run unless --apply.

It spells aliases, quotes and shapes canonically, parts two files with one uid and two decisions
with one number, and ends the trial of each amendment that every entry now satisfies. Each fix is
logged under the run's id, and --undo takes a run back.

Example:
    groom --apply
    groom --type task --rename deadline=due --apply
    groom --type note --split name=first,last --at " "
    groom --undo 5c1e09ab --apply
    groom --ratchet graph.dangling --apply

---
uid: "f6c6a842"
type: tool
hub: governance
---
"""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

from common import terminal
from common.changes import edited, entry_path, mint_uid, next_in_sequence, preview
from common.cli import Arguments, Parser, Result, Tool, declare_key
from common.commit import commit
from common.studio import Studio
from errors import BadInput, Refused, TropoError
from formats import editing, frontmatter, hunks
from formats.credentials import find_credentials
from host import progress
from ops.assignments import typed_fields
from ops.entries import create
from ops.signing import commit_act, commit_as
from rules import ERROR, writes
from rules.authority import principals
from rules.vault import canon, contracts, decisions, evolution
from store.capsules import APPROVED, Capsule
from store.entry import KERNEL, VAULT, Entry, sha256
from store.events import Actor, Event
from store.journal import Change
from views import findings
from views.findings import all_checks, all_findings

FIXED, UNDONE = "tropo.groom.fixed", "tropo.groom.undone"
BATCH, BATCH_BYTES = 100, 2**18  # in one event
LISTED_IN_TASK = 30

Notes = list[tuple[str, str]]  # the kind and the description of each fix
Proposal = tuple[Change, Notes] | None

# The findings that each kind of fix clears.
_CLEARS = {"quoting": "file.unquoted", "uid": "uid.duplicate", "number": "decision.shared-number"}


class Fix(NamedTuple):
    entry: Entry
    change: Change
    notes: Notes


class Run:
    """One grooming: it gathers fixes and, unless it is dry, lands them in batches."""

    def __init__(self, studio: Studio, actor: Actor | None, args: Arguments) -> None:
        self.studio, self.actor, self.key = studio, actor, args.key
        self.applies: bool = args.apply
        self.id = os.urandom(4).hex()
        self.event_type, self.facts = FIXED, {"run": self.id}
        self.fixes: list[dict[str, str]] = []
        self.skipped: list[dict[str, str]] = []
        self.tasks: list[dict[str, Any]] = []

    def each(self, entries: Iterable[Entry], propose: Callable[[Entry], Proposal]) -> None:
        """Every fix passes the gates that an `edit` would. One refusal stops no other fix."""
        batch: list[Fix] = []
        for entry in entries:
            try:
                if proposal := propose(entry):
                    self._require_allowed(entry, proposal[0])
                    batch.append(Fix(entry, *proposal))
            except TropoError as error:
                self.skip(entry.path, error)
            size = sum(len(fix.change.after or b"") for fix in batch)
            if len(batch) == BATCH or size > BATCH_BYTES:
                self.land(batch)
                batch = []
        self.land(batch)

    def skip(self, path: str, error: TropoError) -> None:
        self.skipped.append({"path": path, "message": error.message, "fix": error.fix})

    def _require_allowed(self, entry: Entry, change: Change) -> None:
        if any(find_credentials((change.before or b"").decode("latin-1"))):
            raise Refused("It holds a credential.", "Take that out first; `validate` says where.")
        # A dry run needs no name, and then shows what a principal could do.
        actor = self.actor or next(iter(self.studio.actors.principals()))
        writes.allow(self.studio, actor, entry, change)

    def land(self, batch: list[Fix], undoable: bool = True) -> None:
        records = []
        for entry, change, notes in batch:
            place = {"uid": entry.uid, "path": entry.path}
            self.fixes += ({**place, "kind": kind, "message": text} for kind, text in notes)
            record: dict[str, Any] = {**place, "fixes": [text for _, text in notes]}
            if undoable and self.applies:
                record["undo"] = hunks.hunks(*map(_head, (change.before, change.after)))
            records.append(record)
        if batch and self.applies and self.actor:
            event = Event(self.event_type, self.actor, data={**self.facts, "entries": records})
            commit_as(self.studio, [fix.change for fix in batch], event, key=self.key)


def _head(content: bytes | None) -> str:
    """The frontmatter with its fences, which is all that a groom changes."""
    text = frontmatter.decode(content or b"")
    return text[: len(text) - len(frontmatter.split(text)[1])]


def declare(parser: Parser) -> None:
    parser.add_argument("--apply", action="store_true", help="write; without it, only show")
    job = parser.add_mutually_exclusive_group()
    job.add_argument("--rename", metavar="OLD=NEW", help="give a field another name")
    job.add_argument("--split", metavar="FIELD=A,B", help="cut a field's text into several fields")
    job.add_argument("--backfill", metavar="FIELD=VALUE", help="set a field wherever it is unset")
    job.add_argument("--undo", metavar="RUN", help="take a run back; `last` is the latest")
    job.add_argument("--ratchet", metavar="CHECK", help="make errors of a check that is clean")
    parser.add_argument("--type", help="the type to migrate")
    parser.add_argument("--at", default=",", metavar="TEXT", help="where --split cuts (default ,)")
    declare_key(parser)
    parser.add_limit(50)


def run(studio: Studio, args: Arguments) -> Result:
    migration = next((m for m in _MIGRATIONS if getattr(args, m) is not None), None)
    if bool(migration) != bool(args.type):
        raise BadInput("--type and a migration go together.", "Try `--type task --rename a=b`.")
    actor = studio.actors.acting(args.actor) if args.apply or args.actor else None
    job = Run(studio, actor, args)
    if migration:
        with studio.locked():
            _migrate(job, migration, args)
    elif args.undo is not None:
        with studio.locked():
            _undo(job, args.undo)
    elif args.ratchet is not None:
        _ratchet_check(job, args.ratchet)
    else:
        _groom(job)
    page = slice(args.offset, args.offset + args.limit)
    return {
        "applied": args.apply,
        "run": job.id if args.apply and job.fixes else None,
        "total": len(job.fixes),
        "fixes": job.fixes[page],
        "skipped": job.skipped[page],
        "skipped_total": len(job.skipped),
        "tasks": job.tasks,
    }


def _groom(job: Run) -> None:
    studio = job.studio
    # Reading every file is the slow part, so the lock is held only for those that need a fix.
    entries = progress.progress(studio.index.entries(), "Grooming")
    untidy = json.dumps([entry.path for entry in entries if _may_be_untidy(studio, entry)])
    with studio.locked():
        candidates = studio.index.select("path IN (SELECT value FROM json_each(?))", untidy)
        job.each(candidates, partial(_respell, studio))
        _part_uids(job)
        job.each(
            [loser for loser, _ in decisions.number_clashes(studio)], partial(_renumber, studio)
        )
    mended = {(_CLEARS.get(fix["kind"]), fix["path"]) for fix in job.fixes if not job.applies}
    findings = [f for f in all_findings(studio) if (f["check"], f["path"]) not in mended]
    with studio.locked():
        _end_trials(job, findings)
        _file_tasks(job, findings)


def _may_be_untidy(studio: Studio, entry: Entry) -> bool:
    try:
        return _respell(studio, entry) is not None
    except (TropoError, FileNotFoundError):
        return True


def _respell(studio: Studio, entry: Entry) -> Proposal:
    before = (studio.root / entry.path).read_bytes()
    text, notes = canon.respelled(studio.capsule(entry.type), frontmatter.decode(before))
    if not notes:
        return None
    change = Change(entry.path, before, text.encode())
    if preview(studio, change).fields != entry.fields:
        raise Refused("Tidying it would change what it says.", "Tidy it by hand.")
    return change, notes


def _renumber(studio: Studio, decision: Entry) -> Proposal:
    number = next_in_sequence(studio, "decision", "number")
    note = ("number", f"decision {decision.fields['number']} -> {number}")
    return edited(studio, decision, {"number": number}), [note]


def _part_uids(job: Run) -> None:
    """Links keep meaning the file that is named after the uid. The uid is changed and the file is
    moved in two commits, so that the log does not take the copy's fields for a tool's work."""
    studio = job.studio
    for copy in studio.index.select(
        "uid IN (SELECT uid FROM entries GROUP BY 1 HAVING count(*) > 1)"
    ):
        holders = studio.index.select("uid = ? AND area = ?", copy.uid, KERNEL)
        keeper = next(iter(holders), None) or studio.index.find(copy.uid)
        if not keeper or keeper.path == copy.path or not copy.path.endswith(".md"):
            continue
        if copy.area == KERNEL or copy.path.startswith(APPROVED):
            continue
        uid = mint_uid(studio)
        change = edited(studio, copy, {"uid": uid, "modified": copy.fields.get("modified")})
        note = ("uid", f"{copy.uid} -> {uid}, since {keeper.path} has that uid")
        job.land([Fix(copy, change, [note])], undoable=False)
        if job.applies and job.actor and copy.area == VAULT:
            moves = [
                Change(entry_path(uid), None, change.after),
                Change(copy.path, change.after, None),
            ]
            commit(studio, moves, Event("tropo.groom.moved", job.actor, uid, job.facts))


def _end_trials(job: Run, findings: list[findings.Finding]) -> None:
    studio = job.studio
    if any(finding["check"] == "capsule.forged" for finding in findings):
        return
    for copy in filter(evolution.is_on_trial, evolution.copies(studio)):
        kinds = evolution.family(studio, evolution.type_of(copy))
        paths = {
            entry.path
            for entry in studio.index.select("1")
            if entry.type in kinds or "core" in kinds
        }
        if any(
            f["path"] in paths and f["severity"] != ERROR and _is_about(f, copy) for f in findings
        ):
            continue
        message = (
            f"every entry satisfies this amendment of {copy.text('defines')}: it now gives errors"
        )
        job.fixes.append(
            {"uid": copy.uid, "path": copy.path, "kind": "ratchet", "message": message}
        )
        if job.applies and job.actor:
            change = edited(studio, copy, {"trial": False, "modified": copy.fields.get("modified")})
            commit(studio, [change], Event(evolution.RATCHETED, job.actor, copy.uid, job.facts))


def _is_about(finding: findings.Finding, amendment: Entry) -> bool:
    if not finding["check"].startswith(("schema.", "file.duplicate-key")):
        return False
    fields = amendment.fields.get("fields")
    names = [*(fields if isinstance(fields, dict) else ()), *amendment.texts("required")]
    is_named = any(finding["message"].startswith(f"`{name}`") for name in names)
    return is_named or amendment.text("strictness") == "strict"


def _ratchet_check(job: Run, check: str) -> None:
    studio = job.studio
    if check not in {known.id for known in findings.all_checks()}:
        raise BadInput(f"There is no check {check!r}.", "See `validate --list`.")
    if not check.startswith(contracts.STEADY):
        fix = f"Choose one that begins {', '.join(contracts.STEADY)}."
        raise Refused(f"{check} cannot be made an error: time alone must turn nothing red.", fix)
    if job.actor:
        principals.require_principal(job.actor, "ratchet a check")
    if found := [finding for finding in findings.all_findings(studio) if finding["check"] == check]:
        message = f"{check} is not clean yet: it has {terminal.count(len(found), 'finding')}."
        raise Refused(message, f"Mend what `validate --check {check}` lists.")
    with studio.locked():
        settings = studio.index.get(studio.settings["uid"])
        if check not in settings.texts("errors"):
            place = {"uid": settings.uid, "path": settings.path}
            job.fixes.append({**place, "kind": "ratchet", "message": f"{check} now gives errors"})
            if job.applies and job.actor:
                if not principals.is_authorised(studio, settings, "errors"):
                    raise Refused("`errors` in STUDIO.md was edited by hand.", "Run `make adopt`.")
                change = edited(studio, settings, {"errors": [*settings.texts("errors"), check]})
                event = Event("tropo.groom.ratcheted", job.actor, settings.uid, {"check": check})
                commit_act(studio, [change], event, key=job.key)


def _file_tasks(job: Run, findings: list[findings.Finding]) -> None:
    """One task a check. None while one is open, or was cancelled over the very same files."""
    studio = job.studio
    filed = studio.index.select("type = 'task' AND json_extract(fields, '$.groom_check') NOTNULL")
    own_paths = {task.path for task in filed}
    for check in all_checks():
        found = [f for f in findings if f["check"] == check.id and f["path"] not in own_paths]
        digest = sha256(json.dumps(sorted({f["path"] for f in found})).encode())[:12]
        if not found or any(
            task.text("groom_check") == check.id
            and task.area == VAULT
            and (task.meta_status != "Done" or task.text("groom_digest") == digest)
            and (task.status != "done")
            for task in filed
        ):
            continue
        title = f"Groom: {check.summary}"
        task = {"check": check.id, "title": title, "findings": len(found), "uid": None}
        if job.applies and job.actor:
            fields = {
                "priority": "high" if found[0]["severity"] == ERROR else "low",
                "tags": ["groom"],
                "acceptance_criteria": [f"`validate --check {check.id}` finds nothing."],
                "groom_check": check.id,
                "groom_digest": digest,
            }
            try:
                task["uid"] = create(studio, job.actor, "task", title, fields, _brief(found)).uid
            except TropoError as error:
                job.skip(f"a task for {check.id}", error)
                continue
        job.tasks.append(task)


def _brief(found: list[findings.Finding]) -> str:
    check = found[0]["check"]
    lines = [
        f"This needs judgment, so `groom` left it. `validate --check {check}` lists it all.",
        "",
    ]
    for finding in found[:LISTED_IN_TASK] if check != "hygiene.personal-name" else ():
        line = "{path}:{line}: {message}. {fix}".format(**finding)
        line = "{path}:{line}".format(**finding) if any(find_credentials(line)) else line
        # Indented as code, and with no brackets, so that nothing quoted becomes a link.
        lines.append("    " + " ".join(line.split()).replace("[", "(").replace("]", ")"))
    return "\n".join(lines)


def _migrate(job: Run, name: str, args: Arguments) -> None:
    studio, kind = job.studio, args.type.lower()
    field, _, value = getattr(args, name).partition("=")
    entries, field = studio.index.entries(kind), field.strip()
    if not entries and kind not in studio.capsules:
        raise BadInput(f"There is no type {kind!r}.", "See `query --type capsule`.")
    targets = [] if name == "backfill" else [part.strip() for part in value.split(",")]
    is_shaped = {"rename": len(targets) == 1, "split": len(targets) > 1 and args.at}.get(name, True)
    if not (field and value and all(targets) and is_shaped and len(set(targets)) == len(targets)):
        raise BadInput(f"--{name} cannot take {getattr(args, name)!r}.", "See `groom --help`.")
    names = {frontmatter.field_name(each) for each in (field, *targets)}
    if fixed := names & {"uid", "type", "status"}:
        raise Refused(f"`{min(fixed)}` cannot be migrated.", "Use `transition` for a status.")
    writes.require_settable(studio, kind, names)
    capsule = studio.capsule(kind)
    given = typed_fields(studio, capsule, [args.backfill]) if name == "backfill" else None
    job.facts |= {"migration": f"{name} {getattr(args, name)}", "type": kind}
    job.each(
        entries,
        partial(
            _MIGRATIONS[name], studio, Migration(capsule, field, targets, args.at, given or {})
        ),
    )


class Migration(NamedTuple):
    capsule: Capsule
    field: str
    targets: list[str]
    at: str
    given: dict[str, Any]


def _rename(studio: Studio, migration: Migration, entry: Entry) -> Proposal:
    """Only the key is rewritten, so the value, its comment and its place stay."""
    old, (new,) = migration.field, migration.targets
    if old not in entry.fields or old == new:
        return None
    _require_vacant(entry, [new])
    before = (studio.root / entry.path).read_bytes()
    text = editing.with_fields(frontmatter.decode(before), {new: None})
    document = frontmatter.parse(text, with_nodes=True)
    assert document.span
    key = (
        old
        if old in document.nodes
        else next(k for k in document.nodes if frontmatter.field_name(k) == old)
    )
    node, offset = document.nodes[key][0], document.span[0]
    spelled = new if new.replace("-", "_").isidentifier() else json.dumps(new)
    text = text[: offset + node.start_mark.index] + spelled + text[offset + node.end_mark.index :]
    return Change(entry.path, before, text.encode()), [("rename", f"`{old}` -> `{new}`")]


def _split(studio: Studio, migration: Migration, entry: Entry) -> Proposal:
    name, targets = migration.field, migration.targets
    if entry.fields.get(name) is None:
        return None
    parts = [part.strip() for part in entry.text(name).split(migration.at)]
    if len(parts) != len(targets) or not all(parts):
        if name in targets and len(parts) == 1:
            return None  # split already
        raise Refused(f"`{name}` does not cut into {len(targets)} parts.", "Split it with `edit`.")
    _require_vacant(entry, [target for target in targets if target != name])
    values = {t: migration.capsule.typed(t, part) for t, part in zip(targets, parts, strict=True)}
    note = ("split", f"`{name}` -> {', '.join(f'`{target}`' for target in targets)}")
    return edited(studio, entry, {name: None} | values), [note]


def _backfill(studio: Studio, migration: Migration, entry: Entry) -> Proposal:
    ((name, value),) = migration.given.items()
    if entry.fields.get(name) not in (None, "", []):
        return None
    return edited(studio, entry, {name: value}), [("backfill", f"`{name}` = {json.dumps(value)}")]


def _require_vacant(entry: Entry, names: list[str]) -> None:
    for name in names:
        if entry.fields.get(name) is not None:
            raise Refused(f"It already has `{name}`.", "Choose between the values with `edit`.")


_MIGRATIONS = {"rename": _rename, "split": _split, "backfill": _backfill}


def _undo(job: Run, reference: str) -> None:
    """Lines that were changed again since are left alone, and so is the rest of their file."""
    studio = job.studio
    events = [
        e for e in studio.log.of_type(FIXED) if any("undo" in r for r in e["data"]["entries"])
    ]
    runs = list(dict.fromkeys(event["data"]["run"] for event in events))
    wanted = runs[-1] if reference == "last" and runs else reference
    if wanted not in runs:
        fix = f"The latest are {', '.join(runs[-5:])}." if runs else "No run has been applied."
        raise BadInput(f"No run {reference!r} can be undone.", fix)
    job.event_type, job.facts = UNDONE, {"run": job.id, "undoes": wanted}
    undone = (e["data"] for e in studio.log.of_type(UNDONE) if e["data"]["undoes"] == wanted)
    done = {record["uid"] for data in undone for record in data["entries"]}
    steps: dict[str, list[hunks.Hunk]] = {}
    for event in (event for event in events if event["data"]["run"] == wanted):
        for record in event["data"]["entries"]:
            if "undo" in record and record["uid"] not in done:
                steps.setdefault(record["uid"], []).extend(map(hunks.Hunk._make, record["undo"]))

    def revert(entry: Entry) -> Proposal:
        before = (studio.root / entry.path).read_bytes()
        head = _head(before)
        if (restored := hunks.reverted(head, steps[entry.uid])) is None:
            raise Refused("Those lines were changed again since.", "Put them back with `edit`.")
        after = restored.encode() + before[len(head.encode()) :]
        return Change(entry.path, before, after), [("undo", f"as it was before run {wanted}")]

    job.each(_still_here(job, steps), revert)


def _still_here(job: Run, uids: Iterable[str]) -> Iterator[Entry]:
    for uid in uids:
        try:
            yield job.studio.index.get(uid)
        except BadInput as error:
            job.skip(entry_path(uid), error)


def describe(result: Result) -> str:
    lines = [terminal.table((f["path"], f["kind"], f["message"]) for f in result["fixes"])]
    lines += ("Left {path}: {message} {fix}".format(**item) for item in result["skipped"])
    for task in result["tasks"]:
        deed = f"Filed task {task['uid']}" if task["uid"] else "Would file"
        lines.append(f'{deed} "{task["title"]}" ({terminal.count(task["findings"], "finding")})')
    fixes = terminal.count(result["total"], "fix", "fixes")
    if not result["total"] and not result["tasks"]:
        lines.append("Nothing to change.")
    elif not result["applied"]:
        lines.append(f"Would make {fixes}. Nothing was written: add --apply, or APPLY=yes to make.")
    elif result["total"]:
        is_final = all(fix["kind"] in ("uid", "ratchet", "undo") for fix in result["fixes"])
        undo = "" if is_final else f" Undo: groom --undo {result['run']} --apply"
        lines.append(f"Made {fixes}.{undo}")
    return "\n".join(filter(None, lines))


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
