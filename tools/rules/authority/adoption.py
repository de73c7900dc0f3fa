"""Hand edits that count only once a principal has recorded them as their own."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from common.studio import Studio
from errors import Call, Fix, Objection
from rules import ERROR, WARNING, Check, Problem
from rules.authority import principals
from rules.authority.principals import authority_fields, is_authorised
from rules.proof import dodging, independence, requirements
from rules.work import grants, worklog
from store.entry import OWN, VAULT, Entry, Fields
from store.events import Logged
from store.queries.hand_edits import logged_contracts, stating_authority, without_stated_uid

REVERTED, DISMISSED = "tropo.guard.reverted", "tropo.guard.dismissed"
REMOVAL = "removal"  # in place of a field's name, when the whole entry is gone


class HandEdit(NamedTuple):
    entry: Entry
    fields: list[str]  # `uid` among them when the file has none yet


def awaiting_adoption(studio: Studio) -> list[HandEdit]:
    """Edits of fields that carry authority, which have no effect until a principal adopts them."""
    found = []
    for kind in studio.capsules:
        if names := authority_fields(studio, kind):
            if kind in worklog.types(studio):  # there are thousands, and few have such a field
                entries = stating_authority(studio.index, kind)
            else:
                entries = studio.index.matching(type=kind, area=(VAULT, OWN))
            for entry in entries:
                # Most of these fields are absent from an entry, and always were.
                ever_had = {*entry.fields, *principals.ever_set(studio, entry.uid)}
                asked = (name for name in names if name in ever_had)
                if typed := [name for name in asked if not is_authorised(studio, entry, name)]:
                    found.append(HandEdit(entry, typed))
    return found


def pending(studio: Studio) -> list[HandEdit]:
    found: dict[str, HandEdit] = {}
    new_files = (HandEdit(entry, ["uid"]) for entry in without_stated_uid(studio.index))
    typed = (*awaiting_adoption(studio), *_of_work(studio), *new_files, *_retirements(studio))
    typed += tuple(HandEdit(task, [name]) for task, name in dodging.dodges(studio))
    typed += tuple(HandEdit(task, ["tags"]) for task in grants.awaiting_vouching(studio))
    for entry, names in typed:
        found.setdefault(entry.path, HandEdit(entry, [])).fields.extend(names)
    edits = [*found.values(), *(HandEdit(gone, [REMOVAL]) for gone in removed_contracts(studio))]
    return sorted(edits, key=lambda edit: (edit.entry.title, edit.entry.path))


def _of_work(studio: Studio) -> Iterator[HandEdit]:
    tasks = [*worklog.irregularly_done(studio), *worklog.in_status(studio, *worklog.HELD)]
    stories = worklog.stories(studio, tasks)
    for task in tasks:
        names = requirements.changed_by_hand(studio, task)
        if task.status == "done" and not stories[task.uid].closing:
            names.append("status")
        if names:
            yield HandEdit(task, names)


def _retirements(studio: Studio) -> Iterator[HandEdit]:
    for contract in studio.index.entries("contract"):
        was_in_force = contract.status == "retired" and studio.log.history(contract.uid)
        if was_in_force and not principals.is_authorised(studio, contract, "status"):
            yield HandEdit(contract, ["status"])


def removed_contracts(studio: Studio) -> Iterator[Entry]:
    """Each contract that the log has in force and the vault no longer holds, as last recorded."""
    logged = logged_contracts(studio.log, ("tropo.entry.created", principals.ADOPTED))
    present = {contract.uid for contract in studio.index.entries("contract")}
    unreadable = {file["path"] for file in studio.index.unreadable()}
    for uid in sorted(logged - present):
        facts: Fields = {}
        for event in studio.log.history(uid):
            if not principals.stands(studio, event):
                continue
            if event["type"] == principals.ADOPTED:
                facts |= {"type": event["data"].get("type"), REMOVAL: REMOVAL in event["data"]}
            for change in event["data"].get("changes", ()):
                if change.get("uid") == uid:
                    facts |= {**change.get("set", {}), "path": change["path"], REMOVAL: False}
        is_over = facts.get("status") == "retired" or facts.get(REMOVAL)
        if facts.get("type") == "contract" and not is_over and facts["path"] not in unreadable:
            title = str(facts.get("title") or uid)
            yield Entry(uid, "contract", title, "", "active", None, VAULT, facts["path"], "", {})


def needs_verifying(studio: Studio, edit: HandEdit) -> bool:
    """A typed `done` on work that an agent did, which nobody's word can stand in for."""
    task = edit.entry
    if "status" not in edit.fields or not worklog.is_work(studio, task):
        return False
    return not any(
        independence.is_own(studio, person, task) for person in studio.actors.principals()
    )


def objections(studio: Studio, edit: HandEdit) -> Iterator[Objection]:
    task = edit.entry
    if worklog.is_work(studio, task) and task.status == "done":
        story = worklog.story(studio, task)
        if story.closing and story.receipts and set(edit.fields) & set(worklog.REQUIREMENTS):
            reopen = Call("transition", task.uid, "accepted")
            yield Objection(
                f"{task.label} was verified against other requirements than it has now.",
                Fix("Put them back, or first reopen it with ", reopen, "."),
            )
        elif edit.fields == ["status"] and needs_verifying(studio, edit):
            accept = Call("accept", task.uid, by_person=True)
            yield Objection(
                f"{task.label} was an agent's work, so it is done only once it is verified.",
                Fix("Run ", accept, ", which checks it and closes it."),
            )


def reverted(studio: Studio) -> list[Logged]:
    """What `guard` took back, and no principal has yet brought back or dismissed."""
    settled = {
        event["data"].get("reverted")
        for event in studio.log.of_type(principals.ADOPTED, DISMISSED)
        if principals.stands(studio, event)
    }
    taken = studio.log.of_type(REVERTED)
    return [e for e in taken if e["id"] not in settled and e["data"].get("adoptable")]


def last_recorded(studio: Studio, entry: Entry, name: str) -> Any:
    found = principals.settings_of(studio, entry.uid, name)
    return found[-1][0] if found else None


def unadopted(studio: Studio) -> Iterator[Problem]:
    for entry, names in awaiting_adoption(studio):
        for name in names:
            message = f"no principal recorded this `{name}`, so it grants nothing"
            adopt = Call("adopt", entry.uid, by_person=True)
            fix = Fix("If it is yours, run ", adopt, ". Otherwise put it back.")
            yield Problem(entry.path, message, fix, name)


def unadopted_removals(studio: Studio) -> Iterator[Problem]:
    for gone in removed_contracts(studio):
        message = f"the contract {gone.label} was removed by hand, so its terms bind nobody"
        adopt = Call("adopt", gone.uid, by_person=True)
        fix = Fix("Restore it from git, or have a principal run ", adopt, ".")
        yield Problem(gone.path, message, fix)


CHECKS = [
    Check("authority.unadopted", WARNING, "A hand edit waits for a principal's word", unadopted),
    Check("contract.removed", ERROR, "A contract in force was removed by hand", unadopted_removals),
]
