"""What needs a person, as cards, and how the projects stand."""

from collections import Counter
from typing import TypedDict

from common.studio import Studio
from ops.proof import sight
from rules.agents import mail
from rules.proof import standing
from rules.work import feedback, worklog
from rules.work.feedback import Rejection
from store.entry import VAULT
from views import activity, advice, attention, boards, evidence, work_evidence
from views.attention import Need
from views.snapshot import Snapshot

NEEDS_A_KIND = 50
RECENT = 7


class NeedCard(TypedDict):
    kind: str
    id: str
    title: str
    detail: str
    command: str
    call: advice.Remedy  # the command, as data
    principal: str  # the name of the one whom it is for; empty if any will do
    path: str | None
    uid: str | None
    evidence: list[tuple[str, str]]  # label and text
    says: str | None  # HTML
    question: activity.Told | None  # of a reply: the whole message, and what it is about
    returned: list[Rejection]  # each time that it was sent back, oldest first
    failed: list[work_evidence.Ran]  # its failing checks, with their output


class NeedGroup(TypedDict):
    kind: str
    heading: str
    items: list[NeedCard]
    total: int


class SavedBoard(TypedDict):
    uid: str
    title: str


def board_list(studio: Studio) -> list[boards.ProjectTally | SavedBoard]:
    saved = studio.index.matching(type="board", area=VAULT, state="active", order="title, uid")
    return [
        *boards.view(studio, limit=0)["projects"],
        *(SavedBoard(uid=entry.uid, title=entry.title) for entry in saved),
    ]


def done(studio: Studio) -> dict[str, int]:
    """How many tasks are done, by the state of the proof."""
    proofs = standing.proofs(studio, worklog.in_status(studio, "done"))
    return Counter(proof.state for proof in proofs.values())


def grouped(snapshot: Snapshot, found: list[Need]) -> list[NeedGroup]:
    """No reply that is owed is left off."""
    groups: list[NeedGroup] = []
    for kind, heading in attention.HEADINGS.items():
        if of_kind := [need for need in found if need.kind == kind]:
            shown = of_kind if kind == "reply" else of_kind[:NEEDS_A_KIND]
            items = [card(snapshot, need) for need in shown]
            groups.append({"kind": kind, "heading": heading, "items": items, "total": len(of_kind)})
    return groups


def card(snapshot: Snapshot, need: Need) -> NeedCard:
    studio = snapshot.studio
    entry = studio.index.find(need.id) if need.path else None
    points = evidence.of_entry(studio, entry) if entry else []
    lines = [(label, activity.excerpt(snapshot.wording(text))) for label, text in points]
    says = "\n\n".join(text for label, text in lines if label == "Says")
    question = mail.owed(studio).get(need.id)
    judged = sight.of_entry(studio, entry) if entry and need.kind in ("check", "decide") else None
    work = judged.work if judged else entry
    results = work_evidence.results(studio, judged) if judged else []
    return {
        "kind": need.kind,
        "id": need.id,
        "title": need.title,
        "detail": need.detail,
        "command": snapshot.wording(need.command),
        "call": advice.remedy(studio, need.command),
        "principal": need.principal,
        "path": need.path,
        "uid": entry.uid if entry else None,
        "evidence": [(label, text) for label, text in lines if label != "Says"],
        "says": snapshot.html(entry, says) if entry else None,
        "question": activity.told(studio, question) if question else None,
        "returned": feedback.rejections(studio, work) if work else [],
        "failed": [ran for ran in results if not ran["passed"]],
    }
