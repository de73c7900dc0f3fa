"""federation.yaml: the organisation, its peers and how far each is trusted, and its upstream."""

from collections.abc import Iterator
from typing import Any

from common.studio import Studio
from errors import BadInput
from formats import frontmatter
from host.files import contents
from rules import ERROR, Check, Problem

FILE = "federation.yaml"
TRUST = ("full", "read", "none")


def document(studio: Studio) -> frontmatter.Document | None:
    """None in a Studio that has no such file. Raises BadInput."""
    content = contents(studio.root / FILE)
    return None if content is None else frontmatter.parse_yaml(content, FILE)


def upstream(studio: Studio) -> str:
    found = stated.fields.get("upstream") if (stated := document(studio)) else None
    if isinstance(found, list):
        found = next(iter(found), None)
    if isinstance(found, dict):
        found = next(filter(None, map(found.get, ("path", "url", "repository"))), None)
    return found if isinstance(found, str) else ""


def peers(stated: frontmatter.Document) -> list[dict[str, Any]]:
    listed = stated.fields.get("peers") or []
    items = listed if isinstance(listed, list) else [listed]
    return [item if isinstance(item, dict) else {"name": item} for item in items]


def summary(studio: Studio) -> list[str]:
    """For the briefing."""
    try:
        if (stated := document(studio)) is None:
            return []
    except BadInput as error:
        return [error.message]
    named = (f"{peer.get('name')} (trust: {peer.get('trust') or 'none'})" for peer in peers(stated))
    return [f"Peers: {', '.join(named) or 'none'}. Upstream: {upstream(studio) or 'none'}."]


def faults(studio: Studio) -> Iterator[Problem]:
    try:
        if (stated := document(studio)) is None:
            return
    except BadInput as error:
        yield Problem(FILE, error.message, error.fix, error.line)
        return
    line, seen = stated.lines.get("peers", 1), set()
    for peer in peers(stated):
        name = peer.get("name")
        if not isinstance(name, str) or name.casefold() in seen:
            yield Problem(FILE, "a peer has no name of its own", "Give each a `name`.", line)
        elif str(peer.get("trust")).lower() not in TRUST:
            fix = f"Give it `trust:` and one of {', '.join(TRUST)}."
            yield Problem(FILE, f"it is not said how far {name} is trusted", fix, line)
        seen.add(str(name).casefold())
    if stated.fields.get("upstream") and not upstream(studio):
        fix = "Give a folder, or a map with `path` or `url`."
        yield Problem(FILE, "`upstream` names no place", fix, stated.lines["upstream"])


CHECKS = [Check("federation.invalid", ERROR, "federation.yaml is unreadable or incomplete", faults)]
