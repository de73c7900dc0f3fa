"""Which tasks can be started, best first."""

import json
from collections.abc import Iterator

from common.studio import Studio
from rules.proof import standing
from rules.work import claims, worklog
from store.entry import Entry
from store.events import Actor

# A quick first cut; `proof.unfinished` has the last word on each task that is offered.
_WAITING = """EXISTS (SELECT 1 FROM edges JOIN entries AS needed ON needed.uid = edges.target
    WHERE edges.entry = entries.id AND relation = 'depends_on'
    AND needed.meta_status IS NOT 'Done' AND needed.area != 'recycled')"""
_OPEN = """type = 'task' AND area = 'vault' AND state = 'active'
    AND status IN ('new', 'accepted', 'active')"""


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
    mine = {o for o in owners if not (o and actor) or worklog.named(studio, str(o)) == actor}
    return [
        uid
        for uid, status, owner in rows
        if (uid in lapsed if status == "active" else owner in mine)
    ]


def ready(studio: Studio, uids: list[str]) -> Iterator[Entry]:
    for task in filter(None, map(studio.index.find, uids)):
        if not task.locked and not standing.unfinished(studio, task.texts("depends_on")):
            yield task
