"""A number means one decision, and a decision gives way only to one that was accepted."""

from collections.abc import Iterator

from common.changes import edited
from common.studio import Studio
from errors import Call, Fix, Objection
from rules import WARNING, Check, Problem, Write
from store.entry import Entry
from store.journal import Change

DECIDED = ("accepted", "superseded")


def supersessions(studio: Studio, decision: Entry) -> list[Change]:
    """What accepting this decision does to those that it replaces."""
    fields = {"status": "superseded", "superseded_by": decision.uid}
    return [edited(studio, old, fields) for old in replaced_by(studio, decision) if not old.locked]


def replaced_by(studio: Studio, decision: Entry) -> list[Entry]:
    """The decisions that this one names in `supersedes` and that still stand."""
    named = (studio.index.find(uid) for uid in dict.fromkeys(decision.texts("supersedes")))
    return [
        old
        for old in named
        if old
        and old.uid != decision.uid
        and (old.area, old.type, old.status) == ("vault", "decision", "accepted")
    ]


def number_clashes(studio: Studio) -> Iterator[tuple[Entry, Entry]]:
    """Each decision that must give up its number, with the one that keeps it.

    A decided one keeps it before a proposal, and then the one that the log heard of first, so that
    every clone chooses alike.
    """
    holders: dict[int, list[Entry]] = {}
    for decision in studio.index.entries("decision"):
        if isinstance(number := decision.fields.get("number"), int):
            holders.setdefault(number, []).append(decision)

    def claim(decision: Entry) -> tuple[bool, bool, str, str]:
        born = next((event["time"] for event in studio.log.history(decision.uid)), "~")
        return not decision.locked, decision.status not in DECIDED, born, decision.uid

    for number in sorted(holders):
        if len(holders[number]) > 1:
            keeper, *others = sorted(holders[number], key=claim)
            yield from ((other, keeper) for other in others)


def has_successor(studio: Studio, write: Write) -> Iterator[Objection]:
    heir = studio.index.find(write.after.text("superseded_by"))
    if not (heir and heir.status in DECIDED and write.after.uid in heir.texts("supersedes")):
        create = Call("create", "decision", "TITLE", "--set", f"supersedes={write.after.uid}")
        yield Objection(
            f"No accepted decision supersedes {write.after.label}.",
            Fix("Run ", create, "; approving that one supersedes this one."),
        )


def sound_references(studio: Studio, write: Write) -> Iterator[Objection]:
    decision = write.after
    if decision.type != "decision":
        return
    if write.changes("number") and (number := decision.fields.get("number")) is not None:
        for holder in studio.index.matching(type="decision"):
            if holder.uid != decision.uid and holder.fields.get("number") == number:
                yield Objection(f"Decision {number} is {holder.label}.", "Leave `number` out.")
    if not write.changes("supersedes"):
        return
    for uid in decision.texts("supersedes"):
        old = studio.index.find(uid)
        if uid == decision.uid or (old and old.type != "decision"):
            yield Objection(f"{uid} is not another decision.", "Cite it in `refs` instead.")
        elif old and (heir := old.text("superseded_by")) not in ("", decision.uid):
            yield Objection(f"{old.label} is already superseded.", f"Supersede {heir} instead.")


def shared_numbers(studio: Studio) -> Iterator[Problem]:
    for decision, keeper in number_clashes(studio):
        message = f"decision {keeper.fields['number']} is also {keeper.label}"
        fix = Fix("Run ", Call("groom", "--apply"), " to renumber it.")
        yield Problem(decision.path, message, fix, "number")


def broken_supersessions(studio: Studio) -> Iterator[Problem]:
    for decision in studio.index.entries("decision"):
        if decision.status == "superseded" and not decision.text("superseded_by"):
            fix = "Name its successor in `superseded_by`."
            yield Problem(decision.path, "it is superseded, and by nothing", fix, "status")
        if decision.status != "accepted":
            continue
        for old in replaced_by(studio, decision):
            flags = ("--set", "status=superseded", "--set", f"superseded_by={decision.uid}")
            fix = Fix("Run ", Call("edit", old.uid, *flags), ".")
            yield Problem(old.path, f"it still stands, though {decision.label} replaces it", fix)


GATES = {"has-successor": has_successor}
GUARDS = [sound_references]
CHECKS = [
    Check("decision.shared-number", WARNING, "Two decisions have one number", shared_numbers),
    Check(
        "decision.supersession", WARNING, "A supersession is only half made", broken_supersessions
    ),
]
