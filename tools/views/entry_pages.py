"""What the dashboard shows of one entry."""

from contextlib import suppress
from typing import Any, NamedTuple, TypedDict

from common.studio import Studio
from errors import BadInput
from rules import ERROR
from store.entry import VAULT, Entry
from store.queries.navigation import links_from, links_to
from views.activity import Told, told
from views.findings import Finding
from views.snapshot import Snapshot

NEIGHBOURS, SIBLINGS, HISTORY, FINDINGS = 200, 12, 20, 50
LONGEST_BODY = 200_000  # characters


class TitleRow(NamedTuple):
    """A list in JSON, since a page loads the rows of the whole vault."""

    uid: str
    type: str
    title: str
    status: str
    proof_state: str
    has_error: int


class Neighbours(TypedDict):
    uids: list[str]
    total: int


class PageProof(TypedDict):
    label: str
    state: str
    by: str
    receipts: tuple[str, ...]


class EntryPage(TypedDict):
    path: str
    fields: list[tuple[str, list[str]]]
    proof: PageProof | None
    findings: list[Finding]
    findings_total: int
    trail: list[str]
    parents: Neighbours
    children: Neighbours
    siblings: Neighbours
    cited_by: Neighbours
    leaving: list[tuple[str, str]]  # relation and uid
    arriving: list[tuple[str, str]]
    history: list[Told]
    history_total: int


def title_row(snapshot: Snapshot, entry: Entry) -> TitleRow:
    proof = snapshot.proofs.get(entry.uid)
    has_error = any(f["severity"] == ERROR for f in snapshot.findings_by_path.get(entry.path, ()))
    state = proof.state if proof else ""
    return TitleRow(entry.uid, entry.type, entry.title, entry.status, state, int(has_error))


def page(snapshot: Snapshot, entry: Entry) -> EntryPage:
    studio, graph = snapshot.studio, snapshot.graph
    history = studio.log.history(entry.uid) if entry.area == VAULT else []
    proof, findings = snapshot.proofs.get(entry.uid), snapshot.findings_by_path.get(entry.path, [])
    return {
        "path": entry.path,
        "fields": [(name, _plain(value)) for name, value in entry.fields.items()],
        "proof": {
            "state": proof.state,
            "by": proof.by,
            "label": proof.label,
            "receipts": proof.receipts,
        }
        if proof
        else None,
        "findings": findings[:FINDINGS],
        "findings_total": len(findings),
        "trail": [each.uid for each in graph.path(entry)],
        "parents": _neighbours(graph.parents[entry.uid]),
        "children": _neighbours(graph.children[entry.uid]),
        "siblings": _neighbours(*graph.siblings(entry, SIBLINGS)),
        "cited_by": _neighbours(graph.cited_by[entry.uid]),
        "leaving": links_from(studio.index, entry),
        "arriving": links_to(studio.index, entry)[:NEIGHBOURS],
        "history": [told(studio, event, entry.uid) for event in history[-HISTORY:]],
        "history_total": len(history),
    }


def body(studio: Studio, entry: Entry) -> str:
    """As markdown."""
    with suppress(OSError, BadInput):  # it changed since the sweep; the next look will have it
        text = studio.body(entry)
        cut = f"\n\n*Cut short here. The whole text is in `{entry.uid}.md`.*"
        return text if len(text) <= LONGEST_BODY else text[:LONGEST_BODY] + cut
    return ""


def _neighbours(entries: list[Entry], total: int | None = None) -> Neighbours:
    return {"uids": [entry.uid for entry in entries[:NEIGHBOURS]], "total": total or len(entries)}


def _plain(value: Any) -> list[str]:
    """A field as lines of text, whatever its shape."""
    if isinstance(value, dict):
        return [f"{key}: {', '.join(_plain(item))}" for key, item in value.items()]
    if isinstance(value, list):
        return ["\n".join(_plain(item)) for item in value]
    if isinstance(value, bool):
        return [str(value).lower()]
    return [] if value is None else [str(value)]
