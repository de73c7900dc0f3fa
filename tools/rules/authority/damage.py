"""Lines of the log that are not events, and the faults that a principal has accepted."""

import re
from collections.abc import Iterator
from typing import NamedTuple, TypedDict

from common.studio import Studio, remembered
from errors import Call, Fix
from store.entry import sha256
from store.events import LOG, Logged

ACKNOWLEDGED = "tropo.log.acknowledged"
ACKNOWLEDGE = Call("verify_log", "--acknowledge", "--reason", "TEXT")
MEND_FIRST = Fix("Leave it as it is, and first mend the log as ", Call("verify_log"), " says.")


class LogFault(NamedTuple):
    kind: str  # damaged, gap, forged, lost, empty, unsigned or rewritten
    line: int
    message: str
    fix: str
    key: str  # what an acknowledgement names: the hash of a bad line, or the digest of an event


class SkippedLine(TypedDict):
    line: int
    cause: str


class SkippedLines(TypedDict):
    damage: list[SkippedLine]
    damage_total: int


@remembered
def accepted(studio: Studio) -> dict[str, Logged]:
    """The key of each fault that a principal has acknowledged, with the event that says so."""
    from rules.authority import principals  # reading a sound log has no use for it

    return {
        str(key): event
        for event in studio.log.of_type(ACKNOWLEDGED)
        if principals.stands(studio, event) and isinstance(event["data"].get("faults"), list)
        for key in event["data"]["faults"]
    }


def skipped_lines(studio: Studio, limit: int = 20) -> SkippedLines:
    """What a reader of the log adds to its result: bad lines that nobody has acknowledged."""
    bad = [fault for fault in damaged_lines(studio) if fault.key not in accepted(studio)]
    listed = [SkippedLine(line=fault.line, cause=fault.message) for fault in bad[:limit]]
    return {"damage": listed, "damage_total": len(bad)}


def or_accept(*remedy: str | Call) -> Fix:
    return Fix(*remedy, ", or have a principal run ", ACKNOWLEDGE, ".")


def damaged_lines(studio: Studio) -> Iterator[LogFault]:
    for line, cause, text in studio.log.damage():
        remedy = _undoing(studio) if digests_in(text) else "Delete the line"
        message = f"this line is not an event: {cause}"
        yield LogFault("damaged", line, message, or_accept(remedy), sha256(text))


@remembered
def _undoing(studio: Studio) -> str:
    from host import git

    if git.is_committed(studio.root, LOG):
        return f"Undo the edit (`git diff HEAD -- {LOG}` shows it)"
    return "Undo the edit, from a backup if need be"


@remembered
def is_in_doubt(studio: Studio) -> bool:
    """Whether an event may be missing, and no principal has yet accepted that."""
    from store.queries import chain

    claimed = claimed_digests(studio)
    keys = {link.digest for link in chain.missing_parents(studio.log)} - claimed
    keys |= {sha256(bad.text) for bad in studio.log.damage()}
    return bool(keys - accepted(studio).keys())


def mentions(studio: Studio, uid: str) -> bool:
    """Whether a line that cannot be believed names this entry."""
    return any(uid.encode() in bad.text for bad in studio.log.damage())


def digests_in(text: bytes) -> list[str]:
    return [digest.decode() for digest in re.findall(rb'"digest": ?"([0-9a-f]{64})"', text)]


def given_up(studio: Studio) -> set[str]:
    """Digests that a restore must leave out: a principal accepted the loss, or the edit."""
    known = accepted(studio)
    edited = (bad.text for bad in studio.log.damage() if sha256(bad.text) in known)
    return {*known, *(digest for text in edited for digest in digests_in(text))}


def claimed_digests(studio: Studio) -> set[str]:
    """Events that are missing because their line was edited, which is reported once, there."""
    return {digest for bad in studio.log.damage() for digest in digests_in(bad.text)}
