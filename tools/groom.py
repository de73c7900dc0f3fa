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

Notes:
- A respelling is made only if the entry reads the same afterwards. Of two files with one uid, the
  one named after it keeps it. Of two decisions, the proposal or else the later is renumbered.
- Of a conflict copy, all that either side added stays, and of two values that tools gave a field,
  the later. Both versions go to recycle/DATE/conflicts/. What that does not decide is shown.
- One task, tagged `groom`, is filed for each check that still has findings. If you cancel it, it is
  not filed again until other files are affected.
- A migration passes the gates of `edit`, and leaves what is locked or would be overwritten. --undo
  works in any clone and keeps later edits. It leaves merged copies, filed tasks, new uids and
  ratchets.
- Only a principal ratchets a check, and not one that time alone can set off.

---
uid: "f6c6a842"
type: tool
hub: governance
---
"""

from common import terminal
from common.cli import Arguments, Parser, Result, Tool, declare_key
from common.studio import Studio
from common.verbs import worded
from errors import BadInput
from ops.grooming import conflict_merging, filing, migrations, ratcheting, tidying, undoing
from ops.grooming.batches import Grooming
from views import findings

MIGRATIONS = ("rename", "split", "backfill")
FINAL = ("uid", "ratchet", "undo", conflict_merging.KIND)  # kinds of fix that --undo leaves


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
            migrations.migrate(job, args.type.lower(), migration, getattr(args, migration), args.at)
    elif args.undo is not None:
        with studio.locked():
            undoing.undo(job, args.undo)
    elif args.ratchet is not None:
        ratcheting.ratchet(job, args.ratchet, findings.all_checks(), findings.all_findings)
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


def _groom(job: Grooming) -> list[filing.Filed]:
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
        return list(filing.file_tasks(job, findings.all_checks(), found))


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
