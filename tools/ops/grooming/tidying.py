"""The repairs that need no judgment: spellings, shared uids and numbers, and finished trials."""

from functools import partial

from common.changes import edited, entry_path, mint_uid, next_in_sequence, preview
from common.commit import commit
from common.studio import Studio
from errors import Refused, TropoError
from formats import frontmatter
from host import progress
from ops.grooming.batches import Grooming, Proposal
from rules import ERROR
from rules.vault import canon, decisions, evolution
from rules.vault.canon import Repair
from store.capsules import APPROVED
from store.checked import Finding
from store.entry import KERNEL, VAULT, Entry
from store.events import Event
from store.journal import Change
from store.queries import upkeep

# The check whose finding each kind of repair clears.
CLEARS = {
    "quoting": "file.unquoted",
    "uid": "uid.duplicate",
    "number": "decision.shared-number",
    "conflict-copy": "file.conflict-copy",
}


def untidy_paths(studio: Studio) -> list[str]:
    """Reads every file, so ask without the lock."""
    entries = progress.progress(studio.index.entries(), "Grooming")
    return [entry.path for entry in entries if _may_be_untidy(studio, entry)]


def _may_be_untidy(studio: Studio, entry: Entry) -> bool:
    try:
        return _respelling(studio, entry) is not None
    except (TropoError, FileNotFoundError):
        return True


def respell(job: Grooming, paths: list[str]) -> None:
    job.repair_each(upkeep.at_paths(job.studio.index, paths), partial(_respelling, job.studio))


def _respelling(studio: Studio, entry: Entry) -> Proposal | None:
    before = (studio.root / entry.path).read_bytes()
    text, repairs = canon.respelled(studio.capsule(entry.type), frontmatter.decode(before))
    if not repairs:
        return None
    change = Change(entry.path, before, text.encode())
    if preview(studio, change).fields != entry.fields:
        raise Refused("Tidying it would change what it says.", "Tidy it by hand.")
    return Proposal(entry, change, repairs)


def part_numbers(job: Grooming) -> None:
    losers = [loser for loser, _ in decisions.number_clashes(job.studio)]
    job.repair_each(losers, partial(_renumbering, job.studio))


def _renumbering(studio: Studio, decision: Entry) -> Proposal:
    number = next_in_sequence(studio, "decision", "number")
    repair = Repair("number", f"decision {decision.fields['number']} -> {number}")
    return Proposal(decision, edited(studio, decision, {"number": number}), [repair])


def part_uids(job: Grooming) -> None:
    """Links keep meaning the file that is named after the uid. The uid is changed and the file is
    moved in two commits, so that the log does not take the copy's fields for a tool's work."""
    studio = job.studio
    for copy in upkeep.sharing_a_uid(studio.index):
        in_kernel = studio.index.matching(uid=copy.uid, area=KERNEL)
        keeper = in_kernel[0] if in_kernel else studio.index.find(copy.uid)
        if not keeper or keeper.path == copy.path or not copy.path.endswith(".md"):
            continue
        if copy.area == KERNEL or copy.path.startswith(APPROVED):
            continue
        uid = mint_uid(studio)
        change = edited(studio, copy, {"uid": uid, "modified": copy.fields.get("modified")})
        repair = Repair("uid", f"{copy.uid} -> {uid}, since {keeper.path} has that uid")
        job.commit_batch([Proposal(copy, change, [repair])], undoable=False)
        if job.writer and copy.area == VAULT:
            moves = [
                Change(entry_path(uid), None, change.after),
                Change(copy.path, change.after, None),
            ]
            commit(studio, moves, Event("tropo.groom.moved", job.writer, uid, job.facts))


def end_trials(job: Grooming, found: list[Finding]) -> None:
    """Of each amendment that no warning is about."""
    studio = job.studio
    if any(finding["check"] == "capsule.forged" for finding in found):
        return
    for copy in filter(evolution.is_on_trial, evolution.copies(studio)):
        if _is_unmet(studio, copy, found):
            continue
        message = f"every entry satisfies this amendment of {copy.text('defines')}"
        job.report(copy, Repair("ratchet", f"{message}: it now gives errors"))
        if job.writer:
            change = edited(studio, copy, {"trial": False, "modified": copy.fields.get("modified")})
            commit(studio, [change], Event(evolution.RATCHETED, job.writer, copy.uid, job.facts))


def _is_unmet(studio: Studio, amendment: Entry, found: list[Finding]) -> bool:
    kinds = evolution.family(studio, evolution.type_of(amendment))
    warned = {f["path"] for f in found if f["severity"] != ERROR and _is_about(f, amendment)}
    entries = upkeep.at_paths(studio.index, list(warned))
    return any(entry.type in kinds or "core" in kinds for entry in entries)


def _is_about(finding: Finding, amendment: Entry) -> bool:
    if not finding["check"].startswith(("schema.", "file.duplicate-key")):
        return False
    names = amendment.texts("required")
    if isinstance(fields := amendment.fields.get("fields"), dict):
        names += fields
    is_named = any(finding["message"].startswith(f"`{name}`") for name in names)
    return is_named or amendment.text("strictness") == "strict"
