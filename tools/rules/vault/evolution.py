"""A type changes by an amendment that a principal approved. Any other change is drift."""

from collections.abc import Iterator

from common.changes import written
from common.studio import Studio, remembered
from errors import BadInput, Call, Fix, Objection, Refused, refuse_if
from formats import editing, frontmatter
from host.files import contents
from rules import ERROR, WARNING, Check, Problem, Write
from rules.authority import principals
from rules.vault import lifecycle
from store.capsules import APPROVED, Capsule, defined_type, lists_from
from store.entry import OWN, Entry, Fields, content_hash
from store.journal import Change
from store.queries import event_search

RATCHETED = "tropo.capsule.ratcheted"

_NEVER_RETIRED = ("core", "task", "note", "project")  # tools make these


def _own_files(studio: Studio) -> list[Entry]:
    files = studio.index.matching(type="capsule", area=OWN)
    return [file for file in files if file.path.lower().endswith(".capsule.md")]


def copies(studio: Studio, kind: str | None = None) -> list[Entry]:
    """The approved copies, oldest first."""
    found = (entry for entry in _own_files(studio) if entry.path.startswith(APPROVED))
    return [entry for entry in found if kind in (None, type_of(entry))]


def type_of(file: Entry) -> str:
    return defined_type(file.path, file.fields)


def is_on_trial(copy: Entry) -> bool:
    return copy.text("trial") == "true"


def is_approved(studio: Studio, file: Entry) -> bool:
    return any(copy.text("source_hash") == file.hash for copy in copies(studio, type_of(file)))


def unapproved(studio: Studio) -> list[Entry]:
    """The Studio's capsule files that have no effect until a principal approves them."""
    return [
        file
        for file in _own_files(studio)
        if not file.path.startswith(APPROVED)
        and file.status != "draft"
        and type_of(file) in studio.capsules
        and studio.capsules[type_of(file)].path != file.path
        and not is_approved(studio, file)
    ]


def enactment(studio: Studio, file: Entry) -> list[Change]:
    """What approving a capsule file writes. Refuses one that would loosen or break anything."""
    if file.path.startswith(APPROVED):
        raise Refused(f"{file.path} is a record of an approval.", f"Approve {file.text('source')}.")
    if not file.path.startswith("vault/capsules/") or not file.path.endswith(".capsule.md"):
        raise Refused(
            f"{file.path} is not read as a capsule.", "Name it vault/capsules/TYPE.capsule.md."
        )
    kind, text = type_of(file), studio.text(file)
    if kind not in studio.capsules or not kind.replace("-", "").replace("_", "").isalnum():
        fix = Fix(Call("validate"), " says what is wrong.")
        raise BadInput(f"{file.path} defines no usable type.", fix)
    earlier, base = copies(studio, kind), studio.capsules[kind]
    refuse_if(Objection(f"{p.path}: {p.message}.", p.fix) for p in forged_copies(studio))
    if is_approved(studio, file):
        return []
    is_amendment = base.path != file.path
    changes = list(_withdrawals(studio, file, earlier))
    if is_amendment:
        refuse_if(_objections(studio, file, base, has_withdrawn=bool(changes)))
    facts: Fields = {"uid": None, "defines": kind, "source": file.path}
    facts |= {"source_hash": file.hash, "trial": is_amendment or None}
    path = f"{APPROVED}{kind}.{len(earlier) + 1:03}-{file.hash[:8]}.capsule.md"
    return [*changes, written(studio, path, editing.with_fields(text, facts))]


def _withdrawals(studio: Studio, file: Entry, earlier: list[Entry]) -> Iterator[Change]:
    """A requirement still on trial may be taken back, so that a mistaken one strands nobody."""
    still = lists_from({"required": file.fields.get("required")})["required"]
    for copy in filter(is_on_trial, earlier):
        kept = [name for name in copy.texts("required") if name in still]
        if copy.text("source") == file.path and kept != copy.texts("required"):
            text = editing.with_fields(studio.text(copy), {"required": kept or None})
            yield written(studio, copy.path, text)


def _objections(
    studio: Studio, file: Entry, base: Capsule, has_withdrawn: bool
) -> Iterator[Objection]:
    from store.amendments import amend

    document = frontmatter.parse(studio.text(file))
    after, faults = amend(base, {**document.fields, "trial": False}, document.body)
    if not faults and not has_withdrawn and after._replace(version=base.version) == base:
        faults.append("it adds nothing, and leaving a rule out does not remove it")
    heirs = [studio.capsules[name] for name in family(studio, base.name)]
    for name in after.fields.keys() - base.fields.keys():
        faults += (
            f"the type {heir.name} has its own `{name}`" for heir in heirs if name in heir.fields
        )
    for move, names in after.gates.items():
        for name in set(names) - set(base.gates.get(move, ())):
            if name not in lifecycle.named_gates():
                faults.append(f"the gate `{name}` does not exist")
            elif name == "verified" and any(
                e.status == move for e in studio.index.entries(base.name)
            ):
                faults.append(f"entries that are already {move} could not pass `verified`")
    if is_retired(after) and (base.made_by or base.name in _NEVER_RETIRED):
        faults.append(f"tools make entries of the type {base.name}, so it cannot be retired")
    for fault in faults:
        fix = f"Edit {file.path}. For looser rules, define a new type."
        yield Objection(f"An amendment may only add and tighten: {fault}.", fix)


def family(studio: Studio, kind: str) -> set[str]:
    """The type and all that extend it."""
    found = {kind}
    parent = {name: c.definition.get("extends") or "core" for name, c in studio.capsules.items()}
    while heirs := {name for name in parent if parent[name] in found} - found:
        found |= heirs
    return found


def is_retired(capsule: Capsule) -> bool:
    return capsule.definition.get("status") == "retired"


def no_new_entries_of_retired_types(studio: Studio, write: Write) -> Iterator[Objection]:
    if write.before is None and is_retired(studio.capsule(write.after.type)):
        fix = Fix("Use another type; ", Call("query", "--type", "capsule"), " lists them.")
        yield Objection(f"The type {write.after.type} is retired.", fix)


def copies_stay(studio: Studio, write: Write) -> Iterator[Objection]:
    if write.before and write.before.path.startswith(APPROVED):
        fix = f"Edit {write.before.text('source')}, and have that approved."
        yield Objection(f"{write.before.path} is the record of an approval.", fix)


def unapproved_changes(studio: Studio) -> Iterator[Problem]:
    for file in unapproved(studio):
        message = f"this change to the type {type_of(file)} is not approved, so it has no effect"
        fix = Fix("Ask a principal to run ", Call("approve", file.uid, by_person=True), ".")
        yield Problem(file.path, message, fix)


@remembered
def _approved_hashes(studio: Studio) -> dict[str, str]:
    return {
        change["path"]: change["after"]
        for event in event_search.mentioning(studio.log, principals.APPROVED, APPROVED)
        if principals.stands(studio, event)
        for change in event["data"].get("changes", ())
        if change["path"].startswith(APPROVED)
    }


def forged_copies(studio: Studio) -> Iterator[Problem]:
    approved = _approved_hashes(studio)
    for copy in copies(studio):
        if copy.path not in approved:
            fix = "Move it up to vault/capsules/, and ask a principal to approve it."
            yield Problem(copy.path, "no principal approved this copy", fix)
    ratcheted = {c["path"] for e in studio.log.of_type(RATCHETED) for c in e["data"]["changes"]}
    broken = {file["path"] for file in studio.index.unreadable()}
    for path, expected in approved.items():
        content = contents(studio.root / path) or b""
        as_approved = content.replace(b"\ntrial: false", b"\ntrial: true")
        is_sound = content_hash(as_approved) == expected
        if path in ratcheted and as_approved == content:
            is_sound = False
        if not is_sound and path not in broken:
            yield Problem(path, "this approved copy was changed or removed", "Restore it from git.")


def open_entries_of_retired_types(studio: Studio) -> Iterator[Problem]:
    retired = [name for name, capsule in studio.capsules.items() if is_retired(capsule)]
    if not retired:
        return
    for entry in studio.index.entries(*retired):
        if entry.meta_status != "Done" and entry.state != "archived":
            fix = Fix("Finish it, or run ", Call("edit", entry.uid, "--set", "state=archived"), ".")
            yield Problem(entry.path, f"it is still open, and {entry.type} is retired", fix, "type")


GUARDS = [no_new_entries_of_retired_types, copies_stay]
CHECKS = [
    Check("capsule.drift", WARNING, "A change to a type waits for approval", unapproved_changes),
    Check("capsule.forged", ERROR, "An approved copy is not what was approved", forged_copies),
    Check(
        "capsule.retired-type",
        WARNING,
        "An entry of a retired type is still open",
        open_entries_of_retired_types,
    ),
]
