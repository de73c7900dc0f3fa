"""The whole vault's graph at once, for views that need every entry's place in it."""

from collections.abc import Callable, Iterator

from common.studio import Studio
from store.entry import VAULT, Entry
from store.queries.navigation import citations, vault_and_hubs


def path_to(entry: Entry, parents: Callable[[Entry], list[Entry]], most: int | None) -> list[Entry]:
    """Down to its first parent, from the top or from `most` steps above it."""
    above = {entry.uid: entry}
    while len(above) - 1 != most and (step := parents(entry)) and step[0].uid not in above:
        entry = above[step[0].uid] = step[0]
    return list(above.values())[:0:-1]


def parents_of(studio: Studio, entry: Entry) -> list[Entry]:
    """As a `Map` has them, without making one."""
    above = map(studio.index.find, entry.texts("member_of") or entry.texts("subsystem_hub"))
    on_map = (e for e in above if e and (e.area == VAULT or e.type == "subsystem-hub"))
    return [parent for parent in on_map if parent.uid != entry.uid and parent.area != "recycled"]


class Map:
    """It follows `show`: parents are what an entry is a member of or, failing that, its hub."""

    def __init__(self, studio: Studio) -> None:
        entries = vault_and_hubs(studio.index)
        self.entries = {entry.uid: entry for entry in entries if entry.area != "recycled"}
        self.parents: dict[str, list[Entry]] = {}
        self.children: dict[str, list[Entry]] = {uid: [] for uid in self.entries}
        self.cited_by: dict[str, list[Entry]] = {uid: [] for uid in self.entries}
        for uid, entry in self.entries.items():
            above = entry.texts("member_of") or entry.texts("subsystem_hub")
            self.parents[uid] = [self.entries[p] for p in above if p in self.entries and p != uid]
            for parent in self.parents[uid]:
                self.children[parent.uid].append(entry)
        for source, target in citations(studio.index):
            if source in self.entries and target in self.entries:
                self.cited_by[target].append(self.entries[source])

    def in_vault(self) -> list[Entry]:
        return [entry for entry in self.entries.values() if entry.area == VAULT]

    def path(self, entry: Entry, most: int | None = None) -> list[Entry]:
        return path_to(entry, lambda each: self.parents[each.uid], most)

    def siblings(self, entry: Entry, most: int) -> tuple[list[Entry], int]:
        """The first few under its first parent, and how many there are."""
        if not self.parents[entry.uid]:
            return [], 0
        family = self.children[self.parents[entry.uid][0].uid]
        return [other for other in family[: most + 1] if other is not entry][:most], len(family) - 1

    def outline(self) -> Iterator[tuple[int, Entry]]:
        """Depth first, without what is archived. One with several parents is expanded once."""
        listed = [e for e in self.in_vault() if e.state == "active" and e.type != "receipt"]
        tops = [e for e in listed if all(parent.area != VAULT for parent in self.parents[e.uid])]
        expanded: set[str] = set()
        # The second round finds what hangs only from a cycle or from something archived.
        for top in [*sorted(tops, key=lambda e: (not self.children[e.uid], e.type)), *listed]:
            stack = [] if top.uid in expanded else [(0, top)]
            while stack:
                depth, entry = stack.pop()
                yield depth, entry
                if entry.uid not in expanded:
                    expanded.add(entry.uid)
                    below = [child for child in self.children[entry.uid] if child.state == "active"]
                    stack += [(depth + 1, child) for child in reversed(below)]
