"""The organisation's data files and ERC-4824 documents, as views of its entries."""

import json
from collections.abc import Iterator
from typing import Any

from common.studio import Studio
from common.verbs import worded
from errors import Call, Fix
from host.files import contents
from rules.authority import approvals
from rules.vault import federation
from store.entry import VAULT, Entry

REGISTRIES = ("member", "project", "channel", "source", "meeting", "idea")
CONTEXT = "https://www.daostar.org/schemas"
_DOCUMENTS = ("dao", "members", "proposals", "activities", "projects")
_PUBLISHED = tuple(f".well-known/{name}.json" for name in _DOCUMENTS)
_HEADER = Fix(
    "# Made from the vault by ",
    Call("rebuild", by_person=True),
    ". To change it, change the entries.\n",
)


def files(studio: Studio) -> Iterator[tuple[str, bytes]]:
    """Nothing, in a Studio that has no federation.yaml."""
    import yaml

    if (stated := federation.document(studio)) is None:
        return
    for kind in REGISTRIES:
        rows = [{"uid": e.uid, "title": e.title, **e.fields} for e in _listed(studio, kind)]
        text = yaml.dump(
            {f"{kind}s": rows}, Dumper=yaml.CSafeDumper, sort_keys=False, allow_unicode=True
        )
        yield f"data/{kind}s.yaml", (worded(_HEADER) + text).encode()
    identity = stated.fields.get("identity")
    for name, content in _public(studio, identity if isinstance(identity, dict) else {}).items():
        yield (
            f".well-known/{name}.json",
            (json.dumps(content, indent=2, ensure_ascii=False) + "\n").encode(),
        )


def published(studio: Studio) -> set[str]:
    """The public documents that are there now, and that we made."""
    if not (studio.root / federation.FILE).exists():
        return set()
    return {p for p in _PUBLISHED if CONTEXT.encode() in (contents(studio.root / p) or b"")}


def _listed(studio: Studio, kind: str) -> list[Entry]:
    return studio.index.matching(type=kind, area=VAULT, state="active", order="title, uid")


def _public(studio: Studio, identity: dict[str, Any]) -> dict[str, dict[str, Any]]:
    def marked(kind: str) -> list[Entry]:
        return [entry for entry in _listed(studio, kind) if entry.fields.get("public") is True]

    members = [
        {"type": "Person", "id": e.text("public_id") or f"urn:tropo:{e.uid}", "name": e.title}
        for e in marked("member")
        if e.status != "inactive"
    ]
    decisions = [(e, approvals.approval(studio, e)) for e in marked("decision")]
    proposals = [
        {"type": "proposal", "id": f"urn:tropo:{e.uid}", "name": e.title, "status": e.status}
        for e, _ in decisions
    ]
    activities = [
        {
            "id": f"urn:tropo:event:{act['id']}",
            "type": "activity",
            "proposal": {"type": "proposal", "id": f"urn:tropo:{e.uid}"},
        }
        for e, act in decisions
        if act
    ]
    projects = [
        {"type": "Project", "id": f"urn:tropo:{e.uid}", "name": e.title, "status": e.status}
        for e in marked("project")
    ]
    lists = {
        "members": members,
        "proposals": proposals,
        "activities": activities,
        "projects": projects,
    }
    kind = "DAO" if str(identity.get("type")).upper() == "DAO" else "Organization"
    head = {
        "@context": CONTEXT,
        "type": kind,
        "name": identity.get("name") or studio.settings["title"],
    }
    documents = {name: {**head, name: items} for name, items in lists.items() if items}
    if not documents:
        return {}
    folder, slash, _ = str(identity.get("daoURI") or "").rpartition("/")
    keys = {"members": "membersURI", "proposals": "proposalsURI", "activities": "activityLogURI"}
    top = {
        **head,
        "description": identity.get("description"),
        "governanceURI": identity.get("governanceURI"),
    }
    top |= {key: f"{folder}{slash}{name}.json" for name, key in keys.items() if name in documents}
    return {"dao": {key: value for key, value in top.items() if value}, **documents}
