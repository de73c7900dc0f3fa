"""Find the next task that is ready for you, and claim it.

Ready means: dependencies done, unowned or yours, and unclaimed or with a lapsed lease. The order is
priority, then due date, then age. Reads only, unless --claim makes the task active and yours.

Example:
    next_task --claim --as scout
    next_task 3fa9 --claim --as scout

---
uid: "65383b42"
type: tool
hub: work
---
"""

import json
from collections.abc import Iterator
from itertools import islice

from common import terminal
from common.actors import Actor
from common.cli import Arguments, Parser, Result, Tool
from common.entry import Entry
from common.errors import Refused, refuse_if
from common.studio import Studio
from rules import claims, inboxes, proof, work

# A quick first cut; `proof.unfinished` has the last word on each task that is offered.
_WAITING = """EXISTS (SELECT 1 FROM edges JOIN entries AS needed ON needed.uid = edges.target
    WHERE edges.entry = entries.id AND relation = 'depends_on'
    AND needed.meta_status IS NOT 'Done' AND needed.area != 'recycled')"""
_OPEN = """type = 'task' AND area = 'vault' AND state = 'active'
    AND status IN ('new', 'accepted', 'active')"""


def declare(parser: Parser) -> None:
    parser.add_argument("uid", nargs="?", help="this task, in place of the next")
    parser.add_argument("--claim", action="store_true", help="make it active and yours")
    parser.add_argument("--project", help="only this project's tasks")
    parser.add_argument("--tag", help="only tasks with this tag")
    parser.add_limit(5)


def run(studio: Studio, args: Arguments) -> Result:
    if not args.claim:
        return studio.while_sweeping(lambda: _next(studio, args))
    with studio.locked():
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
        page = [_claim(studio, actor, page)]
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
    }


def candidates(
    studio: Studio, actor: Actor | None, project: str | None = None, tag: str | None = None
) -> list[str]:
    """Uids, best first. With no actor, whoever owns them."""
    priorities = studio.capsule("task").fields["priority"]["values"]
    conditions, values = [_OPEN, f"NOT {_WAITING}"], []
    if project:
        conditions.append(
            "id IN (SELECT entry FROM edges WHERE relation = 'member_of' AND target = ?)"
        )
        values.append(project)
    if tag:
        conditions.append("lower(?) IN (SELECT lower(value) FROM json_each(fields, '$.tags'))")
        values.append(tag.removeprefix("#"))
    order = """instr(?, '"' || coalesce(priority, 'medium') || '"'),
        coalesce(due, '9'), created,
        (SELECT min(event) FROM touched WHERE touched.uid = entries.uid), uid"""
    where = " AND ".join(conditions)
    sql = f"SELECT uid, status, coalesce(owner, '') FROM entries WHERE {where} ORDER BY {order}"
    rows = studio.log.database.rows(sql, [*values, json.dumps(priorities)])
    lapsed = claims.lapsed(studio, [uid for uid, status, _ in rows if status == "active"])
    owners = {owner for *_, owner in rows}
    mine = {o for o in owners if not (o and actor) or work.named(studio, str(o)) == actor}
    return [
        uid
        for uid, status, owner in rows
        if (uid in lapsed if status == "active" else owner in mine)
    ]


def ready(studio: Studio, uids: list[str]) -> Iterator[Entry]:
    for task in filter(None, map(studio.index.find, uids)):
        if not task.locked and not proof.unfinished(studio, task.texts("depends_on")):
            yield task


def _named(studio: Studio, actor: Actor | None, reference: str) -> Entry:
    task = studio.index.get(reference)
    if not work.is_work(studio, task):
        raise Refused(f"{task.label} is a {task.type}, not work to claim.", "Name a task.")
    if task.meta_status == "Done" or task.status == "review":
        back = "active" if task.status == "review" else "accepted"
        fix = f"To take it up again, run `transition {task.uid} {back}`."
        raise Refused(f"{task.label} is {task.status}.", fix)
    refuse_if(
        [*proof.waits_for(studio, task), *(claims.may_claim(studio, actor, task) if actor else ())]
    )
    return task


def _claim(studio: Studio, actor: Actor, page: list[Entry]) -> Entry:
    from transition import transition

    if page:
        return transition(studio, actor, page[0], "active", holder=actor)
    held = claims.holds(studio, work.in_status(studio, "active"))
    taken = "".join(f" {uid} is claimed by {hold.name}." for uid, hold in islice(held.items(), 5))
    raise Refused(
        f"No task is ready for {actor.name}.{taken}", "See what waits with `board`.", uid=None
    )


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
    lines.append(f"Any write to it renews the lease, which ends {result['lease_expires'][:16]}Z.")
    return "\n".join([*lines, f"When it is finished, run `transition {result['uid']} review`."])


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
