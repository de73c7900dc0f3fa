"""The Studio as markdown pages."""

import json
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from functools import partial
from itertools import chain
from typing import Any

from common.cli import Result
from common.studio import Studio
from formats import frontmatter
from formats.markdown_text import Markdown, escaped, filler, link
from host import clock
from host.files import contents, replace_file
from rules import messaging
from rules.agents import lineage, mail
from rules.agents.mail import summary
from rules.authority import approvals, signatures
from rules.vault import inboxes
from rules.work import claims
from store.entry import NAV_END, NAV_START, Entry, content_hash, nav_span
from store.journal import local_folder
from views import attention, boards, capabilities, findings, organisation, todo_page
from views.navigation import Map

RECORD = "views/.rendered.json"  # each page's hash as it was last written
NEIGHBOURS = 12
CARDS_A_COLUMN = 50
THREADS = 100
DAYS, EVENTS_A_DAY = 7, 40

Page = tuple[str, str, dict[str, Any]]  # path, template and its values


def render(studio: Studio, actor_name: str | None, check: bool = False) -> Result:
    if check:
        return _render(studio, {}, check)
    from filelock import FileLock

    ticks = todo_page.refresh(studio, actor_name)
    # Two renders at once would take each other's pages for hand edits. Writers need not wait.
    with studio.unlocked(), FileLock(local_folder(studio.root) / "render.lock"):
        return _render(studio, ticks, check)


def _render(studio: Studio, ticks: Result, check: bool) -> Result:
    graph = Map(studio)
    changed = _place_blocks(studio, graph, check)
    recorded = _recorded(studio)
    hashes, by_hand, unknown = {}, list[str](), list[str]()

    def settle(path: str, content: bytes | None) -> None:
        present = contents(studio.root / path)
        if present == content:
            return
        changed.append(path)
        if present is not None and content_hash(present) != recorded.get(path):
            (by_hand if path in recorded else unknown).append(path)
            if not check:
                kept = f"recycle/{clock.today()}/edited-{content_hash(present)[:8]}/{path}"
                replace_file(studio.root / kept, present)
        if content is not None and not check:
            replace_file(studio.root / path, content, durable=False)
        elif not check:
            (studio.root / path).unlink()

    for path, content in chain(_filled(studio, _pages(studio, graph)), organisation.files(studio)):
        hashes[path] = content_hash(content)
        settle(path, content)
    # A clone has no record, and what is no longer public must go there too.
    published = {path for path in organisation.PUBLISHED if organisation.is_ours(studio, path)}
    for path in (recorded.keys() | published) - hashes.keys():
        if path.startswith(("views/", "data/", ".well-known/")) and ".." not in path:
            settle(path, None)
    if not check and hashes != recorded:
        replace_file(studio.root / RECORD, json.dumps(hashes, indent=0).encode())
    return {
        "path": str(studio.root / "views/README.md"),
        "pages": len(hashes),
        "checked": check,
        "changed": sorted(changed)[:100],
        "changed_total": len(changed),
        "hand_edited": sorted(by_hand)[:100],
        "unrecorded": sorted(unknown)[:100],
        "closed": ticks.get("closed", []),
        "not_done": ticks.get("not_done", []),
    }


def _recorded(studio: Studio) -> dict[str, str]:
    try:
        return dict(json.loads(contents(studio.root / RECORD) or "{}"))
    except (ValueError, TypeError):  # a merge conflict, where views/ is tracked
        return {}


def _filled(studio: Studio, pages: Iterator[Page]) -> Iterator[tuple[str, bytes]]:
    fill = filler(studio.kernel / "views")
    for path, name, values in pages:
        from_here = partial(link, folder=path.rpartition("/")[0])
        yield path, fill(name, {**values, "link": from_here}).encode()


def _pages(studio: Studio, graph: Map) -> Iterator[Page]:
    entries, needs = graph.in_vault(), len(attention.needs(studio))
    scopes = [e for e in entries if e.type in ("project", "board") and e.state == "active"]
    view = partial(boards.view, studio, limit=CARDS_A_COLUMN, by_project=False)
    scoped = [(scope, board) for scope in scopes if (board := view(scope))["total"]]
    yield (
        "views/README.md",
        "home",
        {"name": studio.settings["title"], "needs": needs, "boards": scoped},
    )
    yield "views/boards/all.md", "board", {"board": view()}
    yield from (
        (f"views/boards/{scope.uid}.md", "board", {"board": board}) for scope, board in scoped
    )
    yield "views/tree.md", "tree", {"rows": graph.outline()}
    decisions = sorted(
        (e for e in entries if e.type == "decision"), key=lambda e: f"{e.fields.get('number')!s:>9}"
    )
    rows = [
        (e, approvals.approval(studio, e), graph.entries.get(e.text("superseded_by")))
        for e in reversed(decisions)
    ]
    yield "views/decisions.md", "decisions", {"decisions": rows}
    yield "views/catalog.md", "catalog", {"capabilities": capabilities.in_use(studio)}
    yield "views/threads.md", "threads", _threads(studio)
    yield "HEARTBEAT.md", "heartbeat", {"needs": needs, **_pulse(studio, entries)}
    yield from _crew(studio)
    yield from _days(studio, graph)
    for entry in entries:
        block = _full_block(graph, entry, _page_link)
        yield (
            f"views/entries/{entry.uid}.md",
            "entry",
            {"entry": entry, "navigation": Markdown(block)},
        )


def _crew(studio: Studio) -> Iterator[Page]:
    cards = [
        {
            **lineage.status_card(studio, agent),
            "work": claims.held_by(studio, agent),
            "owed": mail.owes(studio, agent),
            "line": lineage.generations(studio, agent),
        }
        for agent in lineage.agents(studio)
    ]
    trust = signatures.trust(studio).level
    yield (
        "views/crew.md",
        "crew",
        {"cards": cards, "principals": studio.actors.principals(), "trust": trust},
    )
    yield from ((f"views/agents/{card['agent']}.md", "agent", {"card": card}) for card in cards)


def _days(studio: Studio, graph: Map) -> Iterator[Page]:
    sql = "SELECT substr(time, 1, 10), count(*) FROM events GROUP BY 1 ORDER BY 1 DESC LIMIT ?"
    latest = (
        "number IN (SELECT number FROM events WHERE time LIKE ? ORDER BY clock DESC, id LIMIT ?)"
    )
    for day, total in studio.log.database.rows(sql, [DAYS]):
        rows = []
        for event in studio.log.select(latest, f"{day}%", EVENTS_A_DAY):
            about = graph.entries.get(event.get("subject", ""))
            deed = event["type"].removeprefix("tropo.").replace(".", " ")
            rows.append((event["time"], event["actorname"], deed, about and about.title))
        if day.replace("-", "").isdigit():
            yield f"views/daily/{day}.md", "daily", {"day": day, "total": total, "rows": rows}


def _threads(studio: Studio) -> dict[str, Any]:
    mail = "type IN (?, ?, ?)"
    kinds = (messaging.SENT, messaging.REPLIED, messaging.BROADCAST)
    sql = f"""SELECT coalesce(thread, id) FROM events WHERE {mail}
        GROUP BY 1 ORDER BY max(clock) DESC, 1"""
    firsts = [first for (first,) in studio.log.database.rows(sql, kinds)]
    within = f"(id = ? OR thread = ?) AND +{mail}"
    threads = (studio.log.select(within, first, first, *kinds) for first in firsts[:THREADS])
    return {
        "threads": [[summary(studio, event) for event in thread] for thread in threads],
        "total": len(firsts),
    }


def _pulse(studio: Studio, entries: list[Entry]) -> dict[str, Any]:
    today = clock.today()
    soon = str(date.fromisoformat(today) + timedelta(7))
    tasks = [
        e for e in entries if (e.type, e.state) == ("task", "active") and e.meta_status != "Done"
    ]
    dated = sorted((task for task in tasks if task.text("due")), key=lambda task: task.text("due"))
    report = findings.totals(findings.all_findings(studio))
    groups = {
        "Overdue": [task for task in dated if task.text("due") < today],
        "Due within a week": [task for task in dated if today <= task.text("due") <= soon],
        "Blocked": [task for task in tasks if task.status == "blocked"],
        "In review": [task for task in tasks if task.status == "review"],
        "Under way": [task for task in tasks if task.status == "active"],
    }
    return {**report, "groups": groups, "untriaged": len(inboxes.waiting(studio))}


def _page_link(entry: Entry) -> str:
    return link(
        entry.title,
        f"views/entries/{entry.uid}.md" if entry.area == "vault" else entry.path,
        "views/entries",
    )


def _full_block(graph: Map, entry: Entry, to: Callable[[Entry], str]) -> str:
    children, citing, parents = (
        edges[entry.uid] for edges in (graph.children, graph.cited_by, graph.parents)
    )
    groups = {
        "Parents": (parents[:NEIGHBOURS], len(parents)),
        "Children": (children[:NEIGHBOURS], len(children)),
        "Siblings": graph.siblings(entry, NEIGHBOURS),
        "Cited by": (citing[:NEIGHBOURS], len(citing)),
    }
    lines = [f"- **Path:** {_breadcrumb(graph, entry, to)}"]
    for label, (shown, total) in groups.items():
        more = [f"and {total - len(shown):,} more"] if total > len(shown) else []
        lines += [f"- **{label}:** {', '.join([*map(to, shown), *more])}"] if total else []
    return "\n".join(lines)


def _breadcrumb(graph: Map, entry: Entry, to: Callable[[Entry], str]) -> str:
    return " › ".join([*map(to, graph.path(entry)), escaped(entry.title)])


def _place_blocks(studio: Studio, graph: Map, check: bool) -> list[str]:
    """These blocks are outside every hash, so writing one changes no entry and logs no event."""
    changed, setting = [], studio.settings["nav"]
    with studio.locked():
        for entry in graph.in_vault():
            folder = entry.path.rpartition("/")[0]

            def to(other: Entry, folder: str = folder) -> str:
                return link(other.title, other.path, folder)

            block = _full_block(graph, entry, to) if setting == "full" else ""
            if setting == "breadcrumb" and graph.parents[entry.uid]:
                # Without its own title, so that renaming an entry changes one line of it.
                block = "> " + " › ".join(map(to, graph.path(entry)))
            file = studio.root / entry.path
            before = contents(file) or b""
            after = _with_block(before, block) if content_hash(before) == entry.hash else before
            if after != before and content_hash(after) == entry.hash:
                changed.append(entry.path)
                if not check and not file.is_symlink():
                    mode = file.stat().st_mode
                    replace_file(file, after)
                    file.chmod(mode)
        studio.refresh()
    return changed


def _with_block(content: bytes, block: str) -> bytes:
    text = content.decode()
    header, body = frontmatter.split(text)
    if header is None:
        return content
    start, end = nav_span(text) or (len(text) - len(body),) * 2
    block = f"{NAV_START}\n{block}\n{NAV_END}\n" if block else ""
    block = block.replace("\n", "\r\n") if "\r\n" in text[: header[0]] else block
    return (text[:start] + block + text[end:]).encode()
