"""The log is as it was written: every line matches its digest, and no event has gone."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from common.studio import Studio, remembered
from errors import BadInput
from host import files
from rules import ERROR, Check, Problem
from rules.authority import principals, signatures
from store import events
from store.actors import REGISTERED, SUPERSEDED
from store.entry import sha256
from store.events import LOG, Logged

ACKNOWLEDGED, SEALED = "tropo.log.acknowledged", "tropo.log.sealed"
_PRINCIPALS_ACTS = (
    *(principals.APPROVED, principals.REJECTED, principals.LOCKED, principals.UNLOCKED),
    *(principals.ADOPTED, ACKNOWLEDGED, SEALED, SUPERSEDED),
)

_OR_ACCEPT = "or have a principal run `verify_log --acknowledge --reason TEXT`."


class Fault(NamedTuple):
    kind: str  # damaged, gap, forged, lost, empty, unsigned or rewritten
    line: int
    message: str
    fix: str
    key: str  # what an acknowledgement names: the hash of a bad line, or the digest of an event


def faults(studio: Studio, revision: str | None = None) -> list[Fault]:
    """Everything wrong, acknowledged or not. With no revision, git's HEAD serves if it exists."""
    found = [*_damaged_lines(studio), *_gaps(studio), *_forgeries(studio), *_emptiness(studio)]
    found += (*_unsigned_acts(studio), *_rewrites(studio))
    explained = {fault.key for fault in found} | _claimed_digests(studio)
    found += (fault for fault in losses(studio, revision) if fault.key not in explained)
    return sorted(found, key=lambda fault: fault.line)


@remembered
def accepted(studio: Studio) -> dict[str, Logged]:
    """The key of each fault that a principal has acknowledged, with the event that says so."""
    return {
        str(key): event
        for event in studio.log.of_type(ACKNOWLEDGED)
        if principals.stands(studio, event) and isinstance(event["data"].get("faults"), list)
        for key in event["data"]["faults"]
    }


def skipped_lines(studio: Studio, limit: int = 20) -> dict[str, Any]:
    """What a reader of the log adds to its result: bad lines that nobody has acknowledged."""
    bad = [fault for fault in _damaged_lines(studio) if fault.key not in accepted(studio)]
    listed = [{"line": fault.line, "cause": fault.message} for fault in bad[:limit]]
    return {"damage": listed, "damage_total": len(bad)}


def _damaged_lines(studio: Studio) -> Iterator[Fault]:
    for line, cause, text in studio.log.database.rows("SELECT line, cause, text FROM damage"):
        remedy = "Undo the edit (`git diff` shows it)" if _claim(text) else "Delete the line"
        message = f"this line is not an event: {cause}"
        yield Fault("damaged", line, message, f"{remedy}, {_OR_ACCEPT}", sha256(text))


def _claim(text: bytes) -> list[str]:
    return [digest.decode() for digest in re.findall(rb'"digest": ?"([0-9a-f]{64})"', text)]


def given_up(studio: Studio) -> set[str]:
    """Digests that a restore must leave out: a principal accepted the loss, or the edit."""
    known = accepted(studio)
    rows = studio.log.database.rows("SELECT text FROM damage")
    return {*known, *(d for (text,) in rows if sha256(text) in known for d in _claim(text))}


def _claimed_digests(studio: Studio) -> set[str]:
    """Events that are missing because their line was edited, which is reported once, there."""
    rows = studio.log.database.rows("SELECT text FROM damage")
    return {digest for (text,) in rows for digest in _claim(text)}


def _gaps(studio: Studio) -> Iterator[Fault]:
    database, claimed = studio.log.database, _claimed_digests(studio)
    orphans = (
        "SELECT parents.digest, min(position), clock FROM parents JOIN events ON number = event"
        " WHERE parents.digest NOT IN (SELECT digest FROM events) GROUP BY parents.digest"
    )
    # An event whose digest was worked out anew keeps its place and clock, and loses its child.
    stand_ins = (
        "SELECT position, clock FROM events AS e WHERE NOT EXISTS (SELECT 1 FROM parents JOIN"
        " events AS child ON number = event WHERE parents.digest = e.digest"
        " AND child.clock = e.clock + 1)"
    )
    missing = [row for row in database.rows(orphans) if row[0] not in claimed]
    childless = set(database.rows(stand_ins)) if missing else set()
    fix = f"Bring it back with `verify_log --against GIT_REV --restore`, {_OR_ACCEPT}"
    for digest, line, tick in missing:
        message = f"the event before this one ({digest[:12]}) is gone"
        if (line - 1, tick - 1) in childless:
            message = f"this line stands in place of the event ({digest[:12]}) that the next names"
            line -= 1
        yield Fault("gap", line, message, fix, digest)


def _forgeries(studio: Studio) -> Iterator[Fault]:
    """Lines with a sound digest that no tool of this Studio could have written."""
    database, fix = studio.log.database, f"Delete the line, {_OR_ACCEPT}"
    beginnings = (
        "SELECT position, digest FROM events WHERE number NOT IN (SELECT event FROM parents)"
        " ORDER BY type != 'tropo.studio.created', position LIMIT -1 OFFSET 1"
    )
    for line, digest in database.rows(beginnings):
        yield Fault("forged", line, "this event begins another log", fix, digest)
    backdated = (
        "SELECT DISTINCT child.position, child.digest FROM parents"
        " JOIN events AS child ON child.number = parents.event"
        " JOIN events AS parent ON parent.digest = parents.digest"
        " WHERE child.clock <= parent.clock AND child.clock < ?"
    )
    for line, digest in database.rows(backdated, [events.MAX_CLOCK]):
        yield Fault("forged", line, "this event's clock is not after its parent's", fix, digest)


def _unsigned_acts(studio: Studio) -> Iterator[Fault]:
    if not signatures.trust(studio).is_signed:
        return
    appointing = "type = ? AND json_extract(line, '$.data.principal')"
    acts = studio.log.of_type(*_PRINCIPALS_ACTS) + studio.log.select(appointing, REGISTERED)
    for event in acts:
        if cause := signatures.fault(studio, event):
            message = f"{event['type']} in the name of {event['actorname']} is void: {cause}"
            fix = f"If it was meant, do it again with the key. Then delete the line, {_OR_ACCEPT}"
            yield Fault("unsigned", _line_of(studio, event), message, fix, event["digest"])


def _rewrites(studio: Studio) -> Iterator[Fault]:
    """A signature names the log's heads, and the pin the last seal. A recomputed chain has
    neither."""
    trusted = signatures.trust(studio)
    if not trusted.is_signed:
        return
    vouched = {str(digest): 1 for digest in trusted.pin.get("sealed", ())}
    for event in studio.log.of_type(*_PRINCIPALS_ACTS, *signatures.KEY_EVENTS):
        heads = signatures.signature_of(event).get("heads", ())
        vouched |= dict.fromkeys(map(str, heads), _line_of(studio, event))
    sql = "SELECT 1 FROM events WHERE digest = ?1 UNION SELECT 1 FROM parents WHERE digest = ?1"
    for digest, line in vouched.items():
        if not studio.log.database.value(sql, [digest]):
            message = f"a principal signed a log that held {digest[:12]}, and this one does not"
            fix = f"The log was cut or rewritten. Restore it from git, {_OR_ACCEPT}"
            yield Fault("rewritten", line, message, fix, digest)


def _line_of(studio: Studio, event: Logged) -> int:
    return int(studio.log.database.value("SELECT position FROM events WHERE id = ?", [event["id"]]))


def _emptiness(studio: Studio) -> Iterator[Fault]:
    if not studio.log.clock():
        fix = "Bring it back with `verify_log --restore`, or from a backup."
        yield Fault("empty", 1, "the log is missing or holds no event", fix, "")


def losses(studio: Studio, revision: str | None) -> Iterator[Fault]:
    name = revision or "HEAD"
    fix = f"Bring it back with `verify_log --against {name} --restore`, {_OR_ACCEPT}"
    for line, event, _ in lost_lines(studio, revision):
        what = "{type} {id} by {actorname}".format(**event)
        yield Fault("lost", line, f"{what}, on this line in {name}, is gone", fix, event["digest"])


def lost_lines(studio: Studio, revision: str | None) -> Iterator[tuple[int, Logged, bytes]]:
    """The events that a git revision holds and the log does not, with their lines there."""
    then, now = _log_at(studio, revision), files.contents(studio.root / LOG) or b""
    if now.startswith(then):
        return
    seen = set(map(events.trimmed, now.split(b"\n")))
    for number, line in enumerate(map(events.trimmed, then.split(b"\n")), 1):
        if line not in seen:
            seen.add(line)
            with suppress(ValueError):  # damage that has been cleared away is no loss
                yield number, events.read_line(line), line


def _log_at(studio: Studio, revision: str | None) -> bytes:
    folders = (studio.root, *studio.root.parents)
    if revision is None and not any((folder / ".git").exists() for folder in folders):
        return b""
    import subprocess

    name = "HEAD" if revision is None else revision
    command = ["git", "cat-file", "blob", "--end-of-options", f"{name}:./{LOG}"]
    try:
        shown = subprocess.run(command, cwd=studio.root, capture_output=True, check=False)
        cause = shown.stderr.decode(errors="replace").strip()
    except FileNotFoundError:
        shown, cause = None, "git is not installed"
    if name and shown and shown.returncode == 0:
        return shown.stdout
    if revision is None:
        return b""
    fix = "Name a commit, tag or branch that holds the log; `git log` lists them."
    raise BadInput(f"The log cannot be read at {revision!r}. {cause}".strip(), fix)


@remembered
def _unacknowledged(studio: Studio) -> list[Fault]:
    return [fault for fault in faults(studio) if fault.key not in accepted(studio)]


def _of_kind(kind: str) -> Callable[[Studio], Iterator[Problem]]:
    def find(studio: Studio) -> Iterator[Problem]:
        for fault in _unacknowledged(studio):
            if fault.kind == kind:
                yield Problem(LOG, fault.message, fault.fix, fault.line)

    return find


CHECKS = [
    Check(
        "log.damaged", ERROR, "A line of the log is torn, edited or foreign", _of_kind("damaged")
    ),
    Check("log.gap", ERROR, "An event names a parent that the log lacks", _of_kind("gap")),
    Check("log.forged", ERROR, "An event does not fit the log's chain", _of_kind("forged")),
    Check("log.lost", ERROR, "An event of the last git commit is gone", _of_kind("lost")),
    Check("log.unsigned", ERROR, "A principal's act lacks its signature", _of_kind("unsigned")),
    Check("log.rewritten", ERROR, "The log is not the one that was signed", _of_kind("rewritten")),
    Check("log.empty", ERROR, "The log is missing or empty", _of_kind("empty")),
]
