"""Find the next task that is ready for you, and claim it.

Ready means: dependencies and subtasks done, not put off by a date or a parent, unowned or yours,
and unclaimed or with a lapsed lease. The order is priority, then due date, then age. Reads only,
unless --claim makes the task active and yours.
In a linked repository, the tasks of other repositories are left out.

Example:
    next_task --claim --as scout
    next_task 3fa9 --claim --worktree --as scout

Notes:
- A cancelled or recycled dependency counts as done, and a typed `done` does not. A task with open
  subtasks or a held-up parent can still be claimed by uid. Only a principal overrides `not_before`.
- A claim lapses `claim_lease_minutes` after the task's last event, but never in review; and at once
  if its holder is shut down or superseded. Anyone may then take the task over, and answers for all
  that happened meanwhile.
- A worktree is in .tropo-local/worktrees/, on the branch tropo/UID.

---
uid: "65383b42"
type: tool
hub: work
---
"""

from contextlib import suppress
from itertools import islice
from typing import cast

from common import terminal
from common.cli import Arguments, Parser, Result, Tool
from common.studio import Studio
from errors import BadInput, Call, Fix, Refused, refuse_if
from ops import here
from rules.proof import standing
from rules.vault import inboxes
from rules.work import claims, worklog
from rules.work.ready_work import candidates, ready, why_none
from store.entry import Entry
from store.events import Actor


def declare(parser: Parser) -> None:
    parser.add_argument("uid", nargs="?", help="this task, in place of the next")
    parser.add_argument("--claim", action="store_true", help="make it active and yours")
    parser.add_argument(
        "--worktree", action="store_true", help="with --claim: work in a checkout of your own"
    )
    parser.add_argument("--project", help="only this project's tasks")
    parser.add_argument("--tag", help="only tasks with this tag")
    parser.add_limit(5)


def run(studio: Studio, args: Arguments) -> Result:
    if args.worktree and not args.claim:
        raise BadInput("A worktree is made for a claim.", "Add --claim.")
    if not args.claim:
        return studio.while_sweeping(lambda: _next(studio, args))
    from ops.transitions import Overtaken

    with studio.locked():
        while True:
            with suppress(Overtaken):  # by someone who was quicker to this task
                return _next(studio, args)


def _next(studio: Studio, args: Arguments) -> Result:
    actor = studio.actors.acting(args.actor) if args.claim or args.actor else None
    if args.uid:
        page, total = [_named(studio, actor, args.uid)], 1
    else:
        project = inboxes.place(studio, args.project).uid if args.project else None
        uids = candidates(studio, actor, project, args.tag)
        if not project and here.project(studio):
            uids = [task.uid for task in ready(studio, uids) if here.is_for_here(studio, task)]
        page = list(islice(ready(studio, uids), args.offset, args.offset + max(args.limit, 1)))
        total = len(uids) if len(page) >= args.limit else args.offset + len(page)
    if args.claim and actor:
        page = [_claim(studio, actor, page, args.worktree)]
    held = claims.hold(studio, page[0]) if args.claim else None
    first = page[0] if page else None
    return {
        **(first.summary() if first else {"uid": None}),
        "acceptance_criteria": first.texts("acceptance_criteria") if first else [],
        "checks": first.texts("checks") if first else [],
        "claimed": args.claim,
        "lease_expires": held.expires if held else None,
        "ready": [{**task.summary(), "priority": task.text("priority") or None} for task in page],
        "total": total,
        "waiting": [] if first else why_none(studio, actor),
        **(_where_and_why(studio, first) if first and args.claim else {}),
    }


def _where_and_why(studio: Studio, task: Entry) -> Result:
    from views import assignment

    return {**assignment.of_task(studio, task)}


def _named(studio: Studio, actor: Actor | None, reference: str) -> Entry:
    task = studio.index.get(reference)
    if not worklog.is_work(studio, task):
        raise Refused(f"{task.label} is a {task.type}, not work to claim.", "Name a task.")
    if task.meta_status == "Done" or task.status == "review":
        back = "active" if task.status == "review" else "accepted"
        fix = Fix("To take it up again, run ", Call("transition", task.uid, back), ".")
        raise Refused(f"{task.label} is {task.status}.", fix)
    objections = list(standing.waits_for(studio, task))
    if actor:
        objections += claims.may_claim(studio, actor, task)
    refuse_if(objections)
    return task


def _claim(studio: Studio, actor: Actor, page: list[Entry], in_worktree: bool) -> Entry:
    from ops import claiming

    if page:
        return claiming.claim(studio, actor, page[0], in_worktree)
    message = "\n  ".join([f"No task is ready for {actor.name}.", *why_none(studio, actor)])
    fix = Fix("See what waits with ", Call("board"), ".")
    raise Refused(message, fix, uid=None)


def describe(result: Result) -> str:
    if not result["uid"]:
        return "\n  ".join(["No task is ready.", *result["waiting"]])
    if not result["claimed"]:
        rows = ((task["uid"], task["priority"], task["title"]) for task in result["ready"])
        advice = f"{result['total']:,} ready. Take the first with `next_task --claim`."
        return f"{terminal.table(rows)}\n{advice}"
    from views import assignment

    lines = ['Claimed {uid} "{title}". Read it with `show {uid}`.'.format(**result)]
    lines += assignment.terms_of(cast(assignment.Assignment, result))
    lines.append(f"Any write to it renews the lease, which ends {result['lease_expires'][:16]}Z.")
    return "\n".join([*lines, f"When it is finished, run `transition {result['uid']} review`."])


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
