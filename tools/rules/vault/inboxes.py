"""Every project and hub has an inbox, and every inbox leads up to the Studio's own.

An inbox is worked out from the graph: it is the new notes that name its project or hub. So there is
no inbox entry to create, lose or forget.
"""

from collections.abc import Iterator
from typing import NamedTuple

from common.studio import Studio, remembered
from errors import BadInput
from rules import WARNING, Check, Problem
from store.entry import Entry, hub_uid

ROOT = "root"  # the Studio's own inbox
PLACES = ("project", "subsystem-hub")

_OPEN = "area IN ('vault', 'own', 'kernel') AND state != 'archived'"


class Inbox(NamedTuple):
    uid: str
    title: str


def waiting(studio: Studio) -> list[Entry]:
    """The notes that nobody has triaged, oldest first."""
    condition = "type = 'note' AND area = 'vault' AND state = 'active' AND status IN ('new', '')"
    return studio.index.select(condition, order="created, title, uid")


def way_up(studio: Studio, entry: Entry) -> list[Inbox]:
    """The inboxes from the entry's own to the root. Where a parent is lost, the root takes over."""
    way: dict[str, Inbox] = {}
    while parent := next((p for p in parents(studio, entry) if p.uid not in way), None):
        way[parent.uid] = Inbox(parent.uid, parent.title)
        entry = parent
    return [*way.values(), Inbox(ROOT, "Studio")]


def above(studio: Studio, entry: Entry) -> set[str]:
    """Every project and hub over the entry, by any of its parents."""
    found: set[str] = set()
    frontier = [entry]
    while frontier:
        for parent in parents(studio, frontier.pop()):
            if parent.uid not in found:
                found.add(parent.uid)
                frontier.append(parent)
    return found


def parents(studio: Studio, entry: Entry) -> list[Entry]:
    known = _containers(studio)
    named = (*entry.texts("member_of"), *entry.texts("subsystem_hub"))
    return [known[uid] for uid in named if uid in known and uid != entry.uid]


@remembered
def _containers(studio: Studio) -> dict[str, Entry]:
    named = "SELECT target FROM edges WHERE relation IN ('member_of', 'subsystem_hub')"
    found = studio.index.select(f"(uid IN ({named}) OR type IN (?, ?)) AND {_OPEN}", *PLACES)
    return {entry.uid: entry for entry in found}


def place(studio: Studio, reference: str, *further_types: str) -> Entry:
    """A project or hub by its title, its uid or a prefix of that, or a hub by its short name."""
    kinds, wanted = (*PLACES, *further_types), reference.strip().casefold()
    of_kind = studio.index.select(f"type IN ({', '.join('?' * len(kinds))}) AND {_OPEN}", *kinds)
    titled = [entry for entry in of_kind if entry.title.casefold() == wanted]
    titled = [entry for entry in titled if entry.area != "kernel"] or titled
    if len(titled) > 1:
        choices = " or ".join(entry.label for entry in titled)
        raise BadInput(f"{reference!r} could be {choices}.", "Say which by its uid.")
    if found := next(iter(titled), None) or studio.index.find(hub_uid(wanted)):
        return found
    if wanted and not wanted.strip("0123456789abcdef"):
        found = studio.index.get(wanted)
        if found.type in kinds and found.area != "recycled":
            return found
    some = ", ".join([entry.label for entry in of_kind if entry.area != "kernel"][:8])
    fix = f"Use one of {some}." if some else 'Make one with `create project "Title"`.'
    raise BadInput(f"No {', '.join(kinds[:-1])} or {kinds[-1]} is called {reference!r}.", fix)


def unreachable(studio: Studio) -> Iterator[Problem]:
    """Only the top of each lost branch is reported: mending it mends all that is below."""
    sql = f"""SELECT path, uid FROM entries JOIN edges ON edges.entry = entries.id
        WHERE area = 'vault' AND state != 'archived' AND meta_status IS NOT 'Done'
        AND relation = 'member_of' GROUP BY id
        HAVING NOT max(EXISTS (SELECT 1 FROM entries WHERE uid = target AND {_OPEN}))"""
    for path, uid in studio.index.database.rows(sql):
        message = "no project leads to this entry: all its parents are missing or put away"
        fix = f"Give it a home with `triage route {uid} PROJECT`, or archive it."
        yield Problem(path, message, fix, "member_of")


CHECKS = [
    Check("hygiene.unreachable", WARNING, "Open work has lost every parent", unreachable),
]
