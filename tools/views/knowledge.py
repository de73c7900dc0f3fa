"""How well the Studio knows each domain, and where the gaps are."""

import json
from collections import Counter
from datetime import date, timedelta
from typing import TypedDict

from common.studio import Studio
from errors import BadInput
from host import clock
from host.files import contents
from store.entry import Entry
from store.queries.navigation import unlinked_knowledge

THIN_BELOW = 3  # current entries in a domain
STALE_AFTER_DAYS = 180
GRAPHIFY = "graphify-out/graph.json"


class Gap(TypedDict):
    kind: str  # thin, stale, orphan or ambiguous
    subject: str
    detail: str
    graph: str  # vault or graphify


def _by_domain(studio: Studio) -> dict[str, list[Entry]]:
    """A domain that only a source or an idea names has no entries yet, which is a gap too."""
    domains: dict[str, list[Entry]] = {}
    for entry in studio.index.entries("knowledge", "source", "idea"):
        if entry.state == "active" and (name := entry.text("domain").strip().lower()):
            current = domains.setdefault(name, [])
            if entry.type == "knowledge" and entry.status != "outdated":
                current.append(entry)
    return dict(sorted(domains.items()))


def coverage(studio: Studio) -> dict[str, int]:
    return {name: len(entries) for name, entries in _by_domain(studio).items()}


def gaps(studio: Studio) -> list[Gap]:
    found = []
    long_ago = str(date.fromisoformat(clock.today()) - timedelta(STALE_AFTER_DAYS))
    for name, entries in _by_domain(studio).items():
        newest = max(
            (e.text(f) for e in entries for f in ("created", "ingested", "modified")), default=""
        )
        if len(entries) < THIN_BELOW:
            found.append(_gap("thin", name, f"{len(entries)} current, of {THIN_BELOW} wanted"))
        if "" < newest < long_ago:
            found.append(_gap("stale", name, f"nothing new since {newest}"))
    found += (_gap("orphan", e.uid, e.title) for e in unlinked_knowledge(studio.index))
    return found + _graphify_gaps(studio)


def _gap(kind: str, subject: str, detail: str, graph: str = "vault") -> Gap:
    return {"kind": kind, "subject": subject, "detail": detail, "graph": graph}


def _graphify_gaps(studio: Studio) -> list[Gap]:
    if (content := contents(studio.root / GRAPHIFY)) is None:
        return []
    try:
        graph = json.loads(content)
        links = graph.get("links", graph.get("edges", []))
        degree = Counter(link[end] for link in links for end in ("source", "target"))
        found = [
            _gap("orphan", str(node["id"]), str(node.get("label", "")), "graphify")
            for node in graph["nodes"]
            if not degree[node["id"]]
        ]
        return found + [
            _gap("ambiguous", str(link["source"]), f"its link to {link['target']}", "graphify")
            for link in links
            if link.get("confidence") == "AMBIGUOUS"
        ]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        message = f"{GRAPHIFY} is not a graph with nodes and links: {error!r}."
        raise BadInput(message, "Make it again with `graphify update .`, or remove it.") from None
