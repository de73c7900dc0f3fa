"""All that the dashboard's first page shows. Its size does not grow with the vault's."""

from collections import Counter
from typing import TypedDict

from common.studio import Studio
from host import bubblewrap, clock
from rules.authority import damage, integrity, signatures
from views import activity, attention, boards, evidence, findings
from views.attention import Need
from views.findings import Finding
from views.snapshot import Snapshot

NEEDS_A_KIND = FINDINGS_A_CHECK = 50
RECENT = 7


class NeedCard(TypedDict):
    kind: str
    id: str
    title: str
    detail: str
    command: str
    path: str | None
    uid: str | None
    evidence: list[tuple[str, str]]  # label and text
    says: str | None  # HTML


class NeedGroup(TypedDict):
    kind: str
    heading: str
    items: list[NeedCard]
    total: int


class SavedBoard(TypedDict):
    uid: str
    title: str


class FindingGroup(TypedDict):
    summary: str
    total: int
    findings: list[Finding]


class Health(TypedDict):
    errors: int
    warnings: int
    checks: int
    groups: list[FindingGroup]
    events: int
    log_problems: int
    log_accepted: int
    heads: list[str]
    trust: str
    unconfined: str | None  # why runs have no sandbox


class Overview(TypedDict):
    name: str
    folder: str
    generated: str
    needs: list[NeedGroup]
    needs_total: int
    boards: list[boards.ProjectTally | SavedBoard]
    done: dict[str, int]  # by the state of the proof
    recent: list[activity.Told]
    health: Health


def overview(snapshot: Snapshot) -> Overview:
    studio, graph = snapshot.studio, snapshot.graph
    needs = attention.needs(studio)
    saved = (e for e in graph.in_vault() if (e.type, e.state) == ("board", "active"))
    done = (proof for uid, proof in snapshot.proofs.items() if graph.entries[uid].status == "done")
    return {
        "name": studio.settings["title"],
        "folder": studio.root.name,
        "generated": clock.timestamp(clock.now()),
        "needs": _grouped(snapshot, needs),
        "needs_total": len(needs),
        "boards": [
            *boards.view(studio, limit=0)["projects"],
            *(SavedBoard(uid=entry.uid, title=entry.title) for entry in saved),
        ],
        "done": Counter(proof.state for proof in done),
        "recent": activity.recent(studio, RECENT),
        "health": _health(studio, snapshot.findings),
    }


def _grouped(snapshot: Snapshot, needs: list[Need]) -> list[NeedGroup]:
    groups: list[NeedGroup] = []
    for kind, heading in attention.HEADINGS.items():
        if of_kind := [need for need in needs if need.kind == kind]:
            items = [_card(snapshot, need) for need in of_kind[:NEEDS_A_KIND]]
            groups.append({"kind": kind, "heading": heading, "items": items, "total": len(of_kind)})
    return groups


def _card(snapshot: Snapshot, need: Need) -> NeedCard:
    entry = snapshot.studio.index.find(need.id) if need.path else None
    points = evidence.of_entry(snapshot.studio, entry) if entry else []
    lines = [(label, activity.excerpt(snapshot.wording(text))) for label, text in points]
    says = "\n\n".join(text for label, text in lines if label == "Says")
    return {
        "kind": need.kind,
        "id": need.id,
        "title": need.title,
        "detail": need.detail,
        "command": snapshot.wording(need.command),
        "path": need.path,
        "uid": entry.uid if entry else None,
        "evidence": [(label, text) for label, text in lines if label != "Says"],
        "says": snapshot.html(entry, says) if entry else None,
    }


def _health(studio: Studio, found: list[Finding]) -> Health:
    summaries = {check.id: check.summary for check in findings.all_checks()}
    groups: dict[tuple[str, str], list[Finding]] = {}
    for finding in found:
        groups.setdefault((finding["severity"], finding["check"]), []).append(finding)
    totals, accepted = findings.totals(found), damage.accepted(studio)
    faults = integrity.faults(studio) if accepted else []
    return {
        "errors": totals["errors"],
        "warnings": totals["warnings"],
        "checks": len(summaries),
        "groups": [
            {"summary": summaries[check], "total": len(same), "findings": same[:FINDINGS_A_CHECK]}
            for (_, check), same in groups.items()
        ],
        "events": studio.log.count(),
        "log_problems": sum(finding["check"].startswith("log.") for finding in found),
        "log_accepted": sum(fault.key in accepted for fault in faults),
        "heads": studio.log.heads()[:5],
        "trust": signatures.trust(studio).level,
        "unconfined": bubblewrap.why_not(),
    }
