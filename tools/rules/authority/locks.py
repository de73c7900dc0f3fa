"""What a principal locked stays as it was, and what needs an approval has had one."""

from collections.abc import Iterator

from common.studio import Studio
from errors import Call, Fix
from rules import ERROR, WARNING, Check, Problem
from rules.authority import approvals, principals
from rules.work import worklog
from store.entry import RECYCLED, VAULT, Entry
from store.queries.hand_edits import lock_events, marked_locked


def _locks(studio: Studio) -> dict[str, str]:
    """The hash at which each entry was locked."""
    held = {}
    acts = (principals.LOCKED, principals.UNLOCKED, principals.APPROVED)
    for event in lock_events(studio.log, *acts):
        if principals.stands(studio, event):
            held[event["subject"]] = event["data"].get("locked_at")
    return {uid: digest for uid, digest in held.items() if digest}


def is_gone_while_locked(studio: Studio, uid: str) -> bool:
    entry = studio.index.find(uid)
    return (entry is None or entry.area == RECYCLED) and uid in _locks(studio)


def changed_locks(studio: Studio) -> Iterator[Problem]:
    for uid, digest in _locks(studio).items():
        entry = studio.index.find(uid)
        if entry is None or entry.area == RECYCLED or entry.hash != digest:
            path = entry.path if entry else f"vault/files/{uid}.md"
            unlock = Call("approve", uid, "--unlock", by_person=True)
            fix = Fix("Restore it from git, or have a principal run ", unlock, ".")
            yield Problem(path, "this was changed or removed while it was locked", fix)


def typed_locks(studio: Studio) -> Iterator[Problem]:
    held = _locks(studio)
    for entry in marked_locked(studio.index):
        if entry.uid not in held and was_made_here(studio, entry):
            lock = Call("approve", entry.uid, "--lock", by_person=True)
            fix = Fix("Have a principal run ", lock, ", or take the word out.")
            yield Problem(entry.path, "no principal locked this, so changes go unnoticed", fix)


def was_made_here(studio: Studio, entry: Entry) -> bool:
    story = worklog.story(studio, entry)
    return story.creator is not None and not story.imported


def _past_approval(studio: Studio) -> Iterator[Entry]:
    """Entries in a status that lies behind the `approved` gate. Work has checks of its own."""
    for kind, capsule in studio.capsules.items():
        for status, gates in capsule.gates.items():
            if "approved" in gates and kind not in worklog.types(studio):
                yield from studio.index.matching(type=kind, status=status, area=VAULT)


def typed_approvals(studio: Studio) -> Iterator[Problem]:
    for entry in _past_approval(studio):
        if approvals.needs_approval(studio, entry) and not worklog.story(studio, entry).imported:
            act = principals.last_act(studio, entry.uid, principals.APPROVED, principals.REJECTED)
            approve = Call("approve", entry.uid, by_person=True)
            fix = Fix("Have a principal run ", approve, ", or set the status back.")
            if act is None or act["type"] != principals.APPROVED:
                # A file that tools never wrote may have been approved where it came from.
                severity = ERROR if studio.log.history(entry.uid) else WARNING
                message = f"`{entry.status}` was typed by hand: no principal approved this"
                yield Problem(entry.path, message, fix, "status", severity)
            elif not entry.locked and not approvals.approval(studio, entry):
                message = "this has changed since it was approved"
                yield Problem(entry.path, message, fix, "status", WARNING)


CHECKS = [
    Check("lock.changed", ERROR, "A locked entry was changed", changed_locks),
    Check("lock.typed", WARNING, "A lock was typed by hand", typed_locks),
    Check("approval.missing", ERROR, "A status that needs approval has none", typed_approvals),
]
