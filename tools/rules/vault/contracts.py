"""The two tiers above the kernel: STUDIO.md, and contracts for a folder or a project.

Each tier is a further list of demands and none has a word for an exemption, so they only tighten.
"""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from common.studio import Studio, remembered
from errors import Call, Fix, Objection, Refused
from rules import ERROR, WARNING, Check, Problem, Write, declared
from rules.authority import principals
from rules.vault import hygiene, inboxes
from rules.vault.schema import Fault
from store.checked import Finding
from store.entry import Entry
from store.queries import upkeep

# Only checks that the passing of time cannot set off may be made errors.
STEADY = (
    *("capsule.", "collection.", "contract.", "decision.", "file.", "graph.", "schema.", "uid."),
    *("hygiene.personal-name", "hygiene.unreachable"),
)
_EXEMPTIONS = ("allow", "disable", "exempt", "ignore", "optional", "skip", "warnings")


class Contract(NamedTuple):
    path: str
    title: str
    folder: str  # with a closing slash, or empty for anywhere
    scope: list[str]
    types: list[str]
    require: list[str]
    writers: list[str]
    file_names: list[str]
    errors: list[str]

    @property
    def demands_anything(self) -> bool:
        return any((self.types, self.require, self.writers, self.file_names, self.errors))


@remembered
def in_force(studio: Studio) -> list[Contract]:
    """The terms in each file, and those that a principal last gave it. So a hand edit tightens at
    once, and loosens only when it is adopted."""
    found: list[Contract] = []
    for entry in _sources(studio):
        granted = {
            name: value
            for event in studio.log.history(entry.uid)
            for change in event["data"].get("changes", ())
            if change.get("uid") == entry.uid
            for name, value in change.get("set", {}).items()
            if name in (*Contract._fields[2:], "status") and principals.stands(studio, event)
        }
        for version in (entry, entry._replace(fields=granted)):
            terms = _terms(version)
            if (
                version.text("status") != "retired"
                and terms.demands_anything
                and terms not in found
            ):
                found.append(terms)
    return found


def _sources(studio: Studio) -> list[Entry]:
    return studio.index.matching(path="STUDIO.md") + studio.index.entries("contract")


def _terms(entry: Entry) -> Contract:
    if entry.path == "STUDIO.md":
        require, errors = entry.texts("require"), entry.texts("errors")
        return Contract(entry.path, entry.path, "", [], [], require, [], [], errors)
    steps = entry.text("folder").replace("\\", "/").split("/")
    folder = "".join(f"{step}/" for step in steps if step not in ("", "."))
    lists = (entry.texts(name) for name in Contract._fields[3:])
    return Contract(entry.path, f"the contract {entry.label}", folder, *lists)


def covers(studio: Studio, contract: Contract, path: str, entry: Entry | None) -> bool:
    if not path.startswith(contract.folder):
        return False
    if not contract.scope:
        return True
    return entry is not None and not inboxes.above(studio, entry).isdisjoint(contract.scope)


def _is_bound(studio: Studio, contract: Contract, entry: Entry) -> bool:
    """Records that tools keep are not, and nor is a contract, or it could forbid its own repair."""
    is_free = entry.type == "contract" or studio.capsule(entry.type).made_by
    if is_free and entry.type in studio.capsules:
        return False
    return covers(studio, contract, entry.path, entry)


def _breaches(contract: Contract, entry: Entry) -> Iterator[Fault]:
    if contract.types and entry.type not in map(str.lower, contract.types):
        fix = f"Keep it elsewhere, or use one of: {', '.join(contract.types)}."
        yield Fault("type", f"{contract.title} allows no {entry.type} here", fix)
    for demand in contract.require:
        kind, _, name = demand.rpartition(".")
        if kind.lower() in ("", entry.type) and entry.fields.get(name) in (None, "", []):
            fix = f"Give it one: `--set {name}=…`."
            yield Fault(name, f"{contract.title} requires `{name}`", fix)


def keeps_contracts(studio: Studio, write: Write) -> Iterator[Objection]:
    """What an older entry already lacked does not block a change to something else."""
    for contract in in_force(studio):
        was_bound = write.before is not None and _is_bound(studio, contract, write.before)
        is_bound = _is_bound(studio, contract, write.after)
        if is_bound:
            for name, message, fix in _breaches(contract, write.after):
                if not was_bound or write.changes(name):
                    yield Objection(f"Nothing was written, because {message}.", fix)
        is_limited = contract.writers and (was_bound or is_bound) and not write.actor.principal
        if is_limited and write.actor.uid not in _uids(studio, contract.writers):
            message = f"Under {contract.title}, only {', '.join(contract.writers)} may write here."
            yield Objection(message, "Ask one of them, or a principal.")


def _uids(studio: Studio, names: list[str]) -> Iterator[str]:
    for name in names:
        try:
            yield studio.actors.resolve(name).uid
        except Refused:
            continue  # a name that means nobody, or two, lets nobody in


def raise_severities(studio: Studio, findings: list[Finding]) -> None:
    """Make errors of the warnings that a tier has ratcheted."""
    for contract in in_force(studio):
        raised = {check for check in contract.errors if check.startswith(STEADY)}
        for finding in findings:
            if finding["check"] in raised:
                entry = studio.peek_path(finding["path"]) if contract.scope else None
                if covers(studio, contract, finding["path"], entry):
                    finding["severity"] = ERROR


def breaches(studio: Studio) -> Iterator[Problem]:
    yield from _entries_in_breach(studio)
    for contract in in_force(studio):
        if contract.file_names and contract.folder:
            yield from _misnamed_files(studio, contract)


def _entries_in_breach(studio: Studio) -> Iterator[Problem]:
    binding = [contract for contract in in_force(studio) if contract.types or contract.require]
    if not binding:
        return
    for entry in upkeep.unfinished(studio.index):
        bound = (contract for contract in binding if _is_bound(studio, contract, entry))
        for fault in {fault for contract in bound for fault in _breaches(contract, entry)}:
            yield Problem(entry.path, fault.message, fault.fix, fault.field)


def _misnamed_files(studio: Studio, contract: Contract) -> Iterator[Problem]:
    for path in hygiene.owned_paths(studio):
        name = path.rpartition("/")[2].lower()
        if (
            path.startswith(contract.folder)
            and not any(fnmatchcase(name, pattern.lower()) for pattern in contract.file_names)
            and (studio.root / path).is_file()
        ):
            message = f"{contract.title} allows only {', '.join(contract.file_names)} here"
            yield Problem(path, message, "Rename the file, or move it.")


def idle_terms(studio: Studio) -> Iterator[Problem]:
    known = {check.id for listed in declared("CHECKS") for check in listed}
    for entry in _sources(studio):
        if entry.status == "retired":
            continue
        terms = _terms(entry)
        for key in _EXEMPTIONS:
            if key in entry.fields:
                message = f"`{key}` does nothing: a tier only tightens"
                yield Problem(entry.path, message, "Remove it.", key)
        for check in terms.errors:
            if check not in known or not check.startswith(STEADY):
                message = f"`{check}` is not a check that can be made an error"
                listing = Call("validate", "--list")
                fix = Fix("Choose from ", listing, f" one that begins {', '.join(STEADY)}.")
                yield Problem(entry.path, message, fix, "errors")
        for outer in in_force(studio):
            if (
                outer.path != entry.path
                and not outer.scope
                and terms.folder.startswith(outer.folder)
            ):
                yield from _let_in_in_vain(entry, outer)


def _let_in_in_vain(entry: Entry, outer: Contract) -> Iterator[Problem]:
    for key, listed in (("types", outer.types), ("writers", outer.writers)):
        allowed = {word.casefold() for word in listed}
        for word in entry.texts(key):
            if allowed and word.casefold() not in allowed:
                message = f"`{key}` cannot let in {word}, which {outer.title} keeps out"
                yield Problem(entry.path, message, "Remove it here, or add it there.", key)


GUARDS = [keeps_contracts]
CHECKS = [
    Check(
        "contract.breach", WARNING, "Something breaks STUDIO.md's or a contract's terms", breaches
    ),
    Check("contract.no-effect", WARNING, "A term would loosen, or means nothing", idle_terms),
]
