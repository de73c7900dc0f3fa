"""The order of a render, which `render`, `rebuild`, `bootstrap` and `todo` share.

The other views compose, and `ops` acts and writes. This is the one view that leads to a write.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple, TypedDict

from common import terminal
from common.studio import Studio
from errors import TropoError
from host import locks
from ops import page_files, todo_file
from ops.page_files import AS_RENDERED, HAND_EDITED, UNRECORDED, PageFiles
from store.checked import Finding
from store.events import Actor
from store.index import Unreadable
from store.journal import local_folder
from views import attention, todo_page
from views.attention import Need

LISTED = 100  # paths in each list of a report


class NotDone(TypedDict):
    id: str
    reason: str


class Ticks(TypedDict):
    closed: list[str]
    not_done: list[NotDone]


class Todo(NamedTuple):
    changed: bool
    ticks: Ticks
    needs: list[Need]
    unreadable: list[Unreadable]


class Rendered(Ticks):
    path: str
    pages: int
    checked: bool
    changed: list[str]
    changed_total: int
    hand_edited: list[str]
    unrecorded: list[str]


def asker(studio: Studio, actor_name: str | None) -> Actor | None:
    """None if that cannot be told: a look needs no name."""
    with suppress(TropoError):
        return studio.actors.acting(actor_name)
    return None


def refresh_todo(studio: Studio, actor_name: str | None) -> Todo:
    """Act on the ticks in TODO.md, then write it afresh."""
    closed, not_done = [], {}
    with studio.locked():
        saved = todo_file.read(studio)
        ticked, own_lines = todo_page.read_back(saved.text)
        needs = attention.needs(studio)
        for need in needs:
            if (need.kind, need.id) not in ticked:
                continue
            person = asker(studio, actor_name)
            if person and person.kind == "human" and need.principal not in ("", person.name):
                not_done[need.id] = f"This is {need.principal}'s, so the tick waits for them."
            elif reason := todo_file.act_on_tick(studio, actor_name, need.kind, need.id):
                not_done[need.id] = reason
            else:
                closed.append(need.id)
        if ticked:
            needs = attention.needs(studio)
        unreadable = studio.index.unreadable()
        text = todo_page.compose(needs, not_done, own_lines, len(unreadable))
        changed = todo_file.replace(studio, saved, text)
    refused = [NotDone(id=uid, reason=reason) for uid, reason in not_done.items()]
    return Todo(changed, Ticks(closed=closed, not_done=refused), needs, unreadable)


def render(
    studio: Studio, actor_name: str | None, tell: Callable[[list[Finding]], None] | None = None
) -> Rendered:
    """`tell` gets the findings early enough for the pages to show what it logs."""
    from views import findings, nav_blocks, organisation, pages  # `todo` has no use for them
    from views.navigation import Map

    ticks = refresh_todo(studio, actor_name).ticks
    # Two renders at once would take each other's pages for hand edits. Writers need not wait.
    with studio.unlocked(), locks.holding(local_folder(studio.root) / "render.lock", patience=None):
        graph = Map(studio)
        placed = page_files.place_blocks(studio, nav_blocks.for_entry_files(studio, graph))
        found = findings.all_findings(studio)
        if tell:
            tell(found)
        files, origins = PageFiles(studio), dict.fromkeys(placed, AS_RENDERED)
        composed = pages.compose(studio, graph, findings.totals(found))
        for file in files.stale(composed, organisation.published(studio)):
            files.replace(file)
            origins[file.path] = file.origin
        files.record()
    return report(studio, len(files.hashes), origins, ticks, checked=False)


def report(
    studio: Studio, pages: int, origins: dict[str, str], ticks: Ticks, *, checked: bool
) -> Rendered:
    """`origins` has each file that was stale."""
    changed = sorted(origins)
    return {
        "path": str(studio.root / "views/README.md"),
        "pages": pages,
        "checked": checked,
        "changed": changed[:LISTED],
        "changed_total": len(changed),
        "hand_edited": [path for path in changed if origins[path] == HAND_EDITED][:LISTED],
        "unrecorded": [path for path in changed if origins[path] == UNRECORDED][:LISTED],
        **ticks,
    }


def describe(rendered: Mapping[str, Any]) -> str:
    lines = [f"Closed {uid}, which was ticked in TODO.md." for uid in rendered["closed"]]
    for item in rendered["not_done"]:
        lines.append(f"A tick in TODO.md was not enough: {item['reason']}")
    for path in rendered["hand_edited"]:
        lines.append(f"Edited by hand: {path}; your version is in the recycle folder")
    for path in rendered["unrecorded"]:
        lines.append(f"No record of {path} as last rendered; the old one is in the recycle folder")
    pages = terminal.count(rendered["pages"], "page")
    changed = terminal.count(rendered["changed_total"], "file")
    return "\n".join([*lines, f"Rendered {pages}; {changed} changed. Start at views/README.md."])
