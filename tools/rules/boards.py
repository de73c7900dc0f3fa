"""What a board shows: work by membership, status and target, and how much of it is proven done."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from common import clock
from common.capsules import ROLLUPS
from common.entry import Entry
from common.studio import Studio
from rules import proof, work

MAX_ROLLUP_ROWS = 50
NO_STATUS = "no status"

_AMONG = "IN (SELECT value FROM json_each(?))"
_DROPPED = ("cancelled", "rejected")


class Row(NamedTuple):
    """The little that is read of every entry. Only the cards that show are read in full."""

    id: int
    uid: str
    status: str
    meta_status: str | None
    title: str
    priority: Any
    due: Any
    owner: Any
    target: Any


def view(
    studio: Studio,
    scope: Entry | None = None,
    types: Sequence[str] = (),
    *,
    owner: str | None = None,
    target: str | None = None,
    rollup: bool = False,
    limit: int = 10,
    offset: int = 0,
    by_project: bool = True,
) -> dict[str, Any]:
    """The board as data. `limit` and `offset` apply to each column; the counts cover it all."""
    tops = [scope.uid] if scope else []
    if scope and scope.type == "board":
        tops, types = scope.texts("scope"), types or scope.texts("types")
        target = target or scope.text("target")
    if not types and not (scope and scope.type == "collection"):
        types = ["task"]
    rows = _rows(studio, tops, types)
    if owner:
        actor = studio.actors.find(owner)
        names = {name.casefold() for name in ((actor.name, actor.uid) if actor else ())}
        names.add(owner.casefold())
        rows = [row for row in rows if str(row.owner).lstrip("@").casefold() in names]
    if target:
        rows = [row for row in rows if str(row.target).casefold() == target.casefold()]
    unproven = _unproven(studio, rows)
    listed = scope.texts("items") if scope and scope.type == "collection" else []
    columns = _columns(studio, _in_order(studio, rows, listed, unproven), types, rollup)
    pages = {name: held[offset : offset + limit] for name, (_, held) in columns.items()}
    cards = _cards(studio, [row.id for page in pages.values() for row in page])
    projects = _by_project(studio, rows, unproven, tops) if by_project else []
    targets: dict[str, list[Row]] = {}
    for row in rows:
        if row.target:
            targets.setdefault(str(row.target), []).append(row)
    return {
        "title": scope.title if scope else "Studio",
        "scope": scope.uid if scope else None,
        "offset": offset,
        **_tally(rows, unproven),
        "columns": [
            {
                "name": name,
                "meta_status": bucket,
                "total": len(held),
                "cards": [cards[row.id] for row in pages[name]],
            }
            for name, (bucket, held) in columns.items()
        ],
        "projects": projects[:MAX_ROLLUP_ROWS],
        "projects_total": len(projects),
        "targets": [
            {"title": name, **_tally(targets[name], unproven)}
            for name in sorted(targets)[:MAX_ROLLUP_ROWS]
        ],
        "targets_total": len(targets),
        "unreadable": studio.index.unreadable(),
    }


def _rows(studio: Studio, tops: list[str], types: Sequence[str]) -> list[Row]:
    conditions, values = ["area = 'vault' AND state = 'active'"], []
    if types:
        # With a scope, + makes SQLite look up its members rather than read every task.
        conditions.append(f"{'+' if tops else ''}type {_AMONG}")
        values.append(json.dumps([kind.lower() for kind in types]))
    if tops:
        conditions.append(f"uid {_AMONG}")
        values.append(json.dumps(sorted(_below(studio, tops))))
    sql = f"SELECT {', '.join(Row._fields[:-1])}, for_target FROM entries WHERE "
    return list(map(Row._make, studio.index.database.rows(sql + " AND ".join(conditions), values)))


def _below(studio: Studio, tops: list[str]) -> set[str]:
    """Members, a hub's entries and a collection's items, to any depth and in spite of cycles."""
    sql = f"""SELECT source FROM edges
            WHERE target {_AMONG} AND relation IN ('member_of', 'subsystem_hub')
        UNION SELECT target FROM entries CROSS JOIN edges ON entry = id
            WHERE uid {_AMONG} AND type = 'collection' AND relation = 'items'"""
    found: set[str] = set()
    frontier = set(tops)
    while frontier:
        rows = studio.index.database.rows(sql, [json.dumps(list(frontier))] * 2)
        frontier = {uid for (uid,) in rows} - found
        found |= frontier
    return found


def _unproven(studio: Studio, rows: list[Row]) -> set[str]:
    """To stay quick, a task is examined only if it or a receipt is not as a tool left it."""
    as_left = "EXISTS (SELECT 1 FROM touched WHERE touched.uid = source AND left_hash = hash)"
    sound_receipts = f"""SELECT count(*) FROM edges JOIN entries ON uid = source
        WHERE edges.target = task.uid AND relation = 'verifies' AND area = 'vault' AND {as_left}"""
    written = """SELECT count(*) FROM touched WHERE uid = task.uid
        AND +event IN (SELECT number FROM events WHERE type = ?)"""
    as_closed = """(SELECT left_status = ? AND left_hash = task.hash FROM touched
        WHERE uid = task.uid AND left_hash NOTNULL ORDER BY event DESC LIMIT 1) IS 1"""
    sql = f"""SELECT id FROM entries AS task WHERE uid {_AMONG} AND area = 'vault'
        AND NOT ({as_closed} AND ({sound_receipts}) = ({written}))"""
    done = json.dumps([row.uid for row in rows if row.status == "done"])
    found = studio.log.database.rows(sql, [done, "done", work.RECEIPT_WRITTEN])
    suspects = _entries(studio, [id for (id,) in found])
    proofs = proof.proofs(studio, suspects, files=False)
    return {uid for uid, found in proofs.items() if found.state == proof.UNVERIFIED}


def _in_order(studio: Studio, rows: list[Row], listed: list[str], unproven: set[str]) -> list[Row]:
    """A collection's own order. Else open work by urgency, and finished work newest first."""
    position = {uid: place for place, uid in enumerate(listed)}
    priorities = studio.capsule("task").fields["priority"]["values"]
    rank = {name: place for place, name in enumerate(priorities)}
    sql = f"SELECT uid, max(event) FROM touched WHERE uid {_AMONG} GROUP BY uid"
    finished = json.dumps([row.uid for row in rows if row.meta_status == "Done"])
    latest = dict(studio.log.database.rows(sql, [finished]))

    def key(row: Row) -> tuple[Any, ...]:
        uid, title = row.uid, row.title
        place = position.get(uid, len(position))
        if row.meta_status == "Done":
            return place, uid not in unproven, -latest.get(uid, 0), "", title, uid
        return place, False, rank.get(row.priority, rank["medium"]), row.due or "~", title, uid

    return sorted(rows, key=key)


def _columns(
    studio: Studio, rows: list[Row], types: Sequence[str], rollup: bool
) -> dict[str, tuple[str | None, list[Row]]]:
    """A status that no capsule knows gets a column too, so that nothing drops off the board."""
    capsule = studio.capsule(types[0].lower()) if len(types) == 1 and not rollup else None
    buckets = {s: capsule.rollup[s] for s in capsule.moves} if capsule and capsule.moves else {}
    ordered = sorted(buckets, key=lambda status: ROLLUPS.index(buckets[status]))
    columns: dict[str, tuple[str | None, list[Row]]]
    columns = {name: (buckets.get(name, name), []) for name in ordered or ROLLUPS}
    for row in rows:
        name = (row.status if buckets else row.meta_status or row.status) or NO_STATUS
        columns.setdefault(name, (row.meta_status, []))[1].append(row)
    return columns


def _entries(studio: Studio, ids: list[int]) -> list[Entry]:
    return studio.index.select(f"id {_AMONG}", json.dumps(ids), order="id")


def _cards(studio: Studio, ids: list[int]) -> dict[int, dict[str, Any]]:
    entries, today = _entries(studio, ids), clock.today()
    proofs = proof.proofs(studio, entries)
    still_open = [entry for entry in entries if entry.meta_status != "Done"]
    awaited = proof.unfinished(studio, {u for e in still_open for u in e.texts("depends_on")})
    cards = {}
    for id, entry in zip(sorted(ids), entries, strict=True):
        is_open, found = entry.meta_status != "Done", proofs.get(entry.uid)
        cards[id] = {
            **entry.summary(),
            **{name: entry.text(name) or None for name in Row._fields[5:]},
            "member_of": entry.texts("member_of"),
            "overdue": is_open and "" < entry.text("due") < today,
            "waits_for": [uid for uid in entry.texts("depends_on") if is_open and uid in awaited],
            "proof": found and {**found._asdict(), "label": found.label},
        }
    return cards


def _tally(rows: list[Row], unproven: set[str]) -> dict[str, Any]:
    """Cancelled work is left out of the percentage, and an unproven `done` does not raise it."""
    buckets = [row.meta_status for row in rows]
    done = [row for row in rows if row.meta_status == "Done"]
    dropped = sum(row.status in _DROPPED for row in done)
    claimed = sum(row.uid in unproven for row in done)
    finished, wanted = len(done) - dropped - claimed, len(rows) - dropped
    return {
        "total": len(rows),
        "rollup": {bucket: buckets.count(bucket) for bucket in ROLLUPS},
        "cancelled": dropped,
        "unverified": claimed,
        "percent_done": 100 * finished // wanted if wanted else 0,
    }


def _by_project(
    studio: Studio, rows: list[Row], unproven: set[str], tops: list[str]
) -> list[dict[str, Any]]:
    """Each project counts all that is below it, once. Those with most still open come first."""
    database = studio.index.database
    sql = "SELECT uid, title FROM entries WHERE type = 'project' AND area = 'vault' AND state = ?"
    titles = dict(database.rows(sql, ["active"]))
    # By row id, which the index of edges holds, so that the table itself is not read.
    sql = "SELECT target, json_group_array(entry) FROM edges WHERE relation = ? GROUP BY target"
    members = {parent: json.loads(ids) for parent, ids in database.rows(sql, ["member_of"])}
    sql = f"SELECT id, uid FROM entries WHERE uid {_AMONG}"
    parents = dict(database.rows(sql, [json.dumps(list(members))]))
    by_id, found = {row.id: row for row in rows}, []
    inside = _below(studio, tops) if len(tops) == 1 and tops[0] in titles else titles
    for uid in titles.keys() & inside:
        below: set[int] = set()
        frontier = [uid] if uid in members else []
        while frontier:
            reached = set().union(*map(members.__getitem__, frontier)) - below
            below |= reached
            frontier = [parents[id] for id in reached & parents.keys()]
        if held := [by_id[id] for id in below & by_id.keys()]:
            found.append({"uid": uid, "title": titles[uid], **_tally(held, unproven)})
    return sorted(found, key=lambda p: (p["rollup"]["Done"] - p["total"], p["title"], p["uid"]))
