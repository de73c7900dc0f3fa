"""Mend the provable, file the rest as tasks, and migrate fields. A dry run unless --apply.

It merges the conflict copies of sync programs, spells aliases, quotes and shapes canonically, parts
two files with one uid and two decisions with one number, and ends the trial of each amendment that
every entry now satisfies. Each fix is logged under the run's id, and --undo takes a run back.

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
from collections.abc import Iterator
from functools import partial

from common import terminal
from common.changes import edited
from common.cli import Arguments, Parser, Result, Tool, declare_key
from common.studio import Studio
from common.verbs import worded
from errors import BadInput, Call, Fix, Refused, TropoError
from formats import frontmatter
from formats.credentials import find_credentials
from ops.assignments import typed_fields
from ops.entries import create
from ops.grooming import conflict_merging, migrations, tidying, undoing
from ops.grooming.batches import Grooming
from ops.signing import commit_act
from rules import ERROR, writes
from rules.authority import principals
from rules.vault import contracts
from rules.vault.canon import Repair
from store.entry import VAULT, Entry, sha256
from store.events import Event
from store.queries import upkeep
from views import findings
from views.findings import Finding

MIGRATIONS = ("rename", "split", "backfill")
FINAL = ("uid", "ratchet", "undo", conflict_merging.KIND)  # kinds of fix that --undo leaves
LISTED_IN_TASK = 30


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
    migration = next((name for name in MIGRATIONS if getattr(args, name) is not None), None)
    if bool(migration) != bool(args.type):
        raise BadInput("--type and a migration go together.", "Try `--type task --rename a=b`.")
    actor = studio.actors.acting(args.actor) if args.apply or args.actor else None
    job, tasks = Grooming(studio, actor, args.apply, args.key), []
    if migration:
        with studio.locked():
            _migrate(job, args.type.lower(), migration, getattr(args, migration), args.at)
    elif args.undo is not None:
        with studio.locked():
            undoing.undo(job, args.undo)
    elif args.ratchet is not None:
        _ratchet(job, args.ratchet)
    else:
        tasks = _groom(job)
    page = slice(args.offset, args.offset + args.limit)
    return {
        "applied": args.apply,
        "run": job.id if args.apply and job.repaired else None,
        "total": len(job.repaired),
        "fixes": job.repaired[page],
        "skipped": [{**each, "fix": worded(each["fix"])} for each in job.skipped[page]],
        "skipped_total": len(job.skipped),
        "tasks": tasks,
    }


def _groom(job: Grooming) -> list[Result]:
    """Mend what can be proved, and return the tasks that are filed for the rest."""
    studio = job.studio
    with studio.locked():
        conflict_merging.merge_copies(job)
    untidy = tidying.untidy_paths(studio)
    with studio.locked():
        tidying.respell(job, untidy)
        tidying.part_uids(job)
        tidying.part_numbers(job)
    found = findings.all_findings(studio)
    if not job.writer:
        cleared = {(tidying.CLEARS.get(each["kind"]), each["path"]) for each in job.repaired}
        found = [f for f in found if (f["check"], f["path"]) not in cleared]
    with studio.locked():
        tidying.end_trials(job, found)
        return list(_file_tasks(job, found))


def _file_tasks(job: Grooming, all_found: list[Finding]) -> Iterator[Result]:
    """One task a check."""
    filed = upkeep.groom_tasks(job.studio.index)
    own_paths = {task.path for task in filed}
    for check in findings.all_checks():
        found = [f for f in all_found if f["check"] == check.id and f["path"] not in own_paths]
        digest = sha256(json.dumps(sorted({f["path"] for f in found})).encode())[:12]
        if not found or any(_stands_for(task, check.id, digest) for task in filed):
            continue
        title, uid = f"Groom: {check.summary}", None
        if job.writer:
            fields = {
                "priority": "high" if found[0]["severity"] == ERROR else "low",
                "tags": ["groom"],
                "acceptance_criteria": [f"`validate --check {check.id}` finds nothing."],
                "groom_check": check.id,
                "groom_digest": digest,
            }
            try:
                uid = create(job.studio, job.writer, "task", title, fields, _brief(found)).uid
            except TropoError as error:
                job.skip(f"a task for {check.id}", error)
                continue
        yield {"check": check.id, "title": title, "findings": len(found), "uid": uid}


def _stands_for(task: Entry, check: str, digest: str) -> bool:
    """Whether it is open for this check, or was cancelled over the very same files."""
    if task.text("groom_check") != check or task.area != VAULT or task.status == "done":
        return False
    return task.meta_status != "Done" or task.text("groom_digest") == digest


def _brief(found: list[Finding]) -> str:
    check = found[0]["check"]
    lines = [
        f"This needs judgment, so `groom` left it. `validate --check {check}` lists it all.",
        "",
    ]
    if check != "hygiene.personal-name":
        lines += map(_quoted, found[:LISTED_IN_TASK])
    return "\n".join(lines)


def _quoted(finding: Finding) -> str:
    """Indented as code, and with no brackets, so that nothing quoted becomes a link."""
    place = f"{finding['path']}:{finding['line']}"
    line = f"{place}: {finding['message']}. {worded(finding['fix'])}"
    if any(find_credentials(line)):
        line = place
    return "    " + " ".join(line.split()).replace("[", "(").replace("]", ")")


def _ratchet(job: Grooming, check: str) -> None:
    studio = job.studio
    if check not in {known.id for known in findings.all_checks()}:
        raise BadInput(
            f"There is no check {check!r}.", Fix("See ", Call("validate", "--list"), ".")
        )
    if not check.startswith(contracts.STEADY):
        fix = f"Choose one that begins {', '.join(contracts.STEADY)}."
        raise Refused(f"{check} cannot be made an error: time alone must turn nothing red.", fix)
    if job.actor:
        principals.require_principal(job.actor, "ratchet a check")
    if found := [finding for finding in findings.all_findings(studio) if finding["check"] == check]:
        message = f"{check} is not clean yet: it has {terminal.count(len(found), 'finding')}."
        raise Refused(message, Fix("Mend what ", Call("validate", "--check", check), " lists."))
    with studio.locked():
        settings = studio.index.get(studio.settings["uid"])
        if check in settings.texts("errors"):
            return
        job.report(settings, Repair("ratchet", f"{check} now gives errors"))
        if job.writer:
            if not principals.is_authorised(studio, settings, "errors"):
                fix = Fix("Run ", Call("adopt", by_person=True), ".")
                raise Refused("`errors` in STUDIO.md was edited by hand.", fix)
            change = edited(studio, settings, {"errors": [*settings.texts("errors"), check]})
            event = Event("tropo.groom.ratcheted", job.writer, settings.uid, {"check": check})
            commit_act(studio, [change], event, key=job.key)


def _migrate(job: Grooming, kind: str, migration: str, given: str, at: str) -> None:
    studio = job.studio
    entries = studio.index.entries(kind)
    if not entries and kind not in studio.capsules:
        fix = Fix("See ", Call("query", "--type", "capsule"), ".")
        raise BadInput(f"There is no type {kind!r}.", fix)
    field, *targets = _fields_named(migration, given, at)
    names = {frontmatter.field_name(each) for each in (field, *targets)}
    if fixed := names & {"uid", "type", "status"}:
        raise Refused(f"`{min(fixed)}` cannot be migrated.", "Use `transition` for a status.")
    writes.require_settable(studio, kind, names)
    job.facts |= {"migration": f"{migration} {given}", "type": kind}
    if migration == "rename":
        job.repair_each(entries, partial(migrations.rename, studio, field, targets[0]))
    elif migration == "split":
        job.repair_each(entries, partial(migrations.split, studio, field, targets, at))
    else:
        name, value = typed_fields(studio, studio.capsule(kind), [given]).popitem()
        job.repair_each(entries, partial(migrations.backfill, studio, name, value))


def _fields_named(migration: str, given: str, at: str) -> list[str]:
    """The field that is migrated, and then those that it becomes."""
    field, _, value = given.partition("=")
    targets = [part.strip() for part in value.split(",")]
    if migration == "backfill":
        targets, is_shaped = [], bool(value)
    elif migration == "rename":
        is_shaped = len(targets) == 1
    else:
        is_shaped = bool(at) and len(set(targets)) == len(targets) > 1
    names = [field.strip(), *targets]
    if not is_shaped or not all(names):
        fix = Fix("See ", Call("groom", "--help"), ".")
        raise BadInput(f"--{migration} cannot take {given!r}.", fix)
    return names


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
        is_final = all(fix["kind"] in FINAL for fix in result["fixes"])
        undo = "" if is_final else f" Undo: groom --undo {result['run']} --apply"
        lines.append(f"Made {fixes}.{undo}")
    return "\n".join(filter(None, lines))


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
