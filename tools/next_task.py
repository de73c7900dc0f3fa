"""Find the next task that is ready for you, and claim it.

Ready means: dependencies done, unowned or yours, and unclaimed or with a lapsed lease. The order is
priority, then due date, then age. Reads only, unless --claim makes the task active and yours.

Example:
    next_task --claim --as scout
    next_task 3fa9 --claim --worktree --as scout

---
uid: "65383b42"
type: tool
hub: work
---
"""

from contextlib import suppress
from itertools import islice

from common import terminal
from common.cli import Arguments, Parser, Result, Tool
from common.studio import Studio
from errors import BadInput, Call, Fix, Refused, refuse_if
from rules.proof import standing
from rules.vault import inboxes
from rules.work import claims, worklog
from rules.work.ready_work import candidates, ready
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
        **(_where_and_why(studio, first) if first and args.claim else {}),
    }


def _where_and_why(studio: Studio, task: Entry) -> Result:
    from rules.work import feedback

    mark = worklog.story(studio, task).mark
    first = next(iter(mark["snapshots"]), None) if mark else None
    return {
        "worktree": (first["worktree"] or None) if first else None,
        "branch": (first["branch"] or None) if first else None,
        "sent_back": [
            feedback.with_comments(each["reason"], each["comments"])
            for each in feedback.rejections(studio, task)
        ],
    }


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
    from ops import moves, transitions

    if page:
        move = transitions.prepare(
            studio, actor, page[0], "active", holder=actor, in_worktree=in_worktree
        )
        moves.commit_move(studio, move)
        return move.after
    held = claims.holds(studio, worklog.in_status(studio, "active"))
    taken = "".join(f" {uid} is claimed by {hold.name}." for uid, hold in islice(held.items(), 5))
    fix = Fix("See what waits with ", Call("board"), ".")
    raise Refused(f"No task is ready for {actor.name}.{taken}", fix, uid=None)


def describe(result: Result) -> str:
    if not result["uid"]:
        return "No task is ready."
    if not result["claimed"]:
        rows = ((task["uid"], task["priority"], task["title"]) for task in result["ready"])
        advice = f"{result['total']:,} ready. Take the first with `next_task --claim`."
        return f"{terminal.table(rows)}\n{advice}"
    lines = ['Claimed {uid} "{title}". Read it with `show {uid}`.'.format(**result)]
    lines += (f"  Done when: {criterion}" for criterion in result["acceptance_criteria"])
    lines += (f"  Check: {command}" for command in result["checks"])
    lines += (f"  Sent back: {reason}" for reason in result["sent_back"])
    if result["worktree"]:
        lines.append(f"Work in {result['worktree']}, on the branch {result['branch']}.")
    lines.append(f"Any write to it renews the lease, which ends {result['lease_expires'][:16]}Z.")
    return "\n".join([*lines, f"When it is finished, run `transition {result['uid']} review`."])


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
