"""What a board shows: work by membership, status and target, and how much of it is proven done."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from common.studio import Studio
from host import clock
from rules.proof import standing
from store.capsules import ROLLUPS
from store.entry import Entry
from views import board_query
from views.board_query import AMONG, Group, Row, Selection

MAX_ROLLUP_ROWS = 50
NO_STATUS = "no status"

_DROPPED = ("cancelled", "rejected")
_CARD_FIELDS = ("priority", "due", "owner", "target")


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
    shown = Selection(studio, tops, types)
    if owner:
        actor = studio.actors.find(owner)
        names = {name.casefold() for name in ((actor.name, actor.uid) if actor else ())}
        names.add(owner.casefold())
        shown.keep("owner", lambda stated: stated.lstrip("@").casefold() in names)
    if target:
        shown.keep("for_target", lambda stated: stated.casefold() == target.casefold())
    groups, targets = shown.groups(), shown.by_target()
    unproven = _unproven(studio, shown, groups)
    counts = _Counts(groups, unproven)
    listed = scope.texts("items") if scope and scope.type == "collection" else []
    columns = _columns(studio, groups, types, rollup)
    pages: dict[str, list[Row]] = {
        name: shown.page(held, listed, unproven, limit, offset)
        for name, (_, held) in columns.items()
    }
    cards = _cards(studio, [row.id for page in pages.values() for row in page])
    projects = _by_project(studio, counts, tops, shown.below) if by_project else []
    return {
        "title": scope.title if scope else "Studio",
        "scope": scope.uid if scope else None,
        "offset": offset,
        **counts.tally(counts.ids),
        "columns": [
            {
                "name": name,
                "meta_status": bucket,
                "total": sum(len(group.ids) for group in held),
                "cards": [cards[row.id] for row in pages[name]],
            }
            for name, (bucket, held) in columns.items()
        ],
        "projects": projects[:MAX_ROLLUP_ROWS],
        "projects_total": len(projects),
        "targets": [
            {"title": name, **counts.tally(targets[name])}
            for name in sorted(targets)[:MAX_ROLLUP_ROWS]
        ],
        "targets_total": len(targets),
        "unreadable": studio.index.unreadable(),
    }


class _Counts:
    def __init__(self, groups: list[Group], unproven: set[int]) -> None:
        self.ids = _ids(groups)
        self._buckets = {b: _ids(g for g in groups if g.meta_status == b) for b in ROLLUPS}
        self._dropped = _ids(g for g in groups if g.status in _DROPPED) & self._buckets["Done"]
        self._unproven = unproven & self._buckets["Done"]

    def tally(self, ids: set[int]) -> dict[str, Any]:
        """The percentage leaves cancelled work out, and an unproven `done` does not raise it."""
        rollup = {bucket: len(ids & held) for bucket, held in self._buckets.items()}
        dropped, claimed = len(ids & self._dropped), len(ids & self._unproven)
        finished, wanted = rollup["Done"] - dropped - claimed, len(ids) - dropped
        return {
            "total": len(ids),
            "rollup": rollup,
            "cancelled": dropped,
            "unverified": claimed,
            "percent_done": 100 * finished // wanted if wanted else 0,
        }


def _ids(groups: Iterable[Group]) -> set[int]:
    return set().union(*(group.ids for group in groups))


def _unproven(studio: Studio, shown: Selection, groups: list[Group]) -> set[int]:
    """To stay quick, a task is examined only if it or a receipt is not as a tool left it."""
    doubtful = shown.doubtful([group for group in groups if group.status == "done"])
    proofs = standing.proofs(studio, _entries(studio, doubtful), files=False)
    uids = [uid for uid, found in proofs.items() if found.state == standing.UNVERIFIED]
    sql = f"SELECT id FROM entries WHERE uid {AMONG}"
    return {id for (id,) in studio.index.database.rows(sql, [json.dumps(uids)])}


def _columns(
    studio: Studio, groups: list[Group], types: Sequence[str], rollup: bool
) -> dict[str, tuple[str | None, list[Group]]]:
    """A status that no capsule knows gets a column too, so that nothing drops off the board."""
    capsule = studio.capsule(types[0].lower()) if len(types) == 1 and not rollup else None
    buckets = {s: capsule.rollup[s] for s in capsule.moves} if capsule and capsule.moves else {}
    ordered = sorted(buckets, key=lambda status: ROLLUPS.index(buckets[status]))
    columns: dict[str, tuple[str | None, list[Group]]]
    columns = {name: (buckets.get(name, name), []) for name in ordered or ROLLUPS}
    for group in groups:
        name = (group.status if buckets else group.meta_status or group.status) or NO_STATUS
        columns.setdefault(name, (group.meta_status, []))[1].append(group)
    return columns


def _entries(studio: Studio, ids: list[int]) -> list[Entry]:
    return studio.index.select(f"id {AMONG}", json.dumps(ids), order="id")


def _cards(studio: Studio, ids: list[int]) -> dict[int, dict[str, Any]]:
    entries, today = _entries(studio, ids), clock.today()
    proofs = standing.proofs(studio, entries)
    still_open = [entry for entry in entries if entry.meta_status != "Done"]
    awaited = standing.unfinished(studio, {u for e in still_open for u in e.texts("depends_on")})
    cards = {}
    for id, entry in zip(sorted(ids), entries, strict=True):
        is_open, found = entry.meta_status != "Done", proofs.get(entry.uid)
        cards[id] = {
            **entry.summary(),
            **{name: entry.text(name) or None for name in _CARD_FIELDS},
            "member_of": entry.texts("member_of"),
            "overdue": is_open and "" < entry.text("due") < today,
            "waits_for": [uid for uid in entry.texts("depends_on") if is_open and uid in awaited],
            "proof": found and {**found._asdict(), "label": found.label},
        }
    return cards


def _by_project(
    studio: Studio, counts: _Counts, tops: list[str], below: set[str]
) -> list[dict[str, Any]]:
    """Each project counts all that is below it, once. Those with most still open come first."""
    sql = "SELECT uid, title FROM entries WHERE type = 'project' AND area = 'vault' AND state = ?"
    titles = dict(studio.index.database.rows(sql, ["active"]))
    inside = below if len(tops) == 1 and tops[0] in titles else titles
    found = [
        {"uid": uid, "title": titles[uid], **counts.tally(held)}
        for uid, members in board_query.members(studio, titles.keys() & inside)
        if (held := members & counts.ids)
    ]
    return sorted(found, key=lambda p: (p["rollup"]["Done"] - p["total"], p["title"], p["uid"]))
