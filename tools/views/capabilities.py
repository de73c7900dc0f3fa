"""What a Studio can do: its tools, roles, actions, skills and playbooks."""

from collections.abc import Sequence
from typing import TypedDict

from common.studio import Studio
from rules.process import pipelines
from store.entry import OWN, VAULT, Entry

KINDS = ("tool", "role", "action", "skill", "playbook", "pipeline", "doctrine")
MAX_DESCRIPTION = 200


class Capability(TypedDict):
    kind: str
    name: str
    title: str
    description: str
    uid: str
    path: str
    own: bool  # the Studio's, not the kernel's


def in_use(studio: Studio, kinds: Sequence[str] = KINDS) -> list[Capability]:
    """By kind and then by name."""
    return [
        summary(name, entry)
        for kind in kinds
        for name, entry in of_kind(studio, kind).items()
        if entry.state == "active" and entry.status != "retired"
    ]


def of_kind(studio: Studio, kind: str) -> dict[str, Entry]:
    return pipelines.templates(studio) if kind == "pipeline" else studio.index.named(kind)


def summary(name: str, entry: Entry) -> Capability:
    description = " ".join((entry.text("description") or entry.title).split())
    if len(description) > MAX_DESCRIPTION:
        description = f"{description[: MAX_DESCRIPTION - 1]}…"
    return Capability(
        kind=entry.type,
        name=name,
        title=entry.title,
        description=description,
        uid=entry.uid,
        path=entry.path,
        own=entry.area in (OWN, VAULT),
    )
