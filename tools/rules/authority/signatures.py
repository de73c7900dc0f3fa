"""The Studio's trust level, its keys, and whether an event bears a principal's signature.

Each key event carries the whole ring: every key that there has been, by its public text. Rings
merge by union and a retired key stays retired, so clones agree and no old event revives a key.
"""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypedDict, cast

from common.studio import Studio, remembered
from errors import Call, Fix
from rules import ERROR, WARNING, Check, Problem
from store import pins
from store.entry import sha256
from store.events import LOG, Logged
from store.pins import NO_KEY, Holding, KeyPin, Ring

RECORDED, SIGNED, UNCHECKED = "recorded", "signed", "signed, unchecked here"
KEY_ADDED, KEY_REVOKED, KEYS_RESET = "tropo.key.added", "tropo.key.revoked", "tropo.key.reset"
KEY_EVENTS = (KEY_ADDED, KEY_REVOKED, KEYS_RESET)
NAMESPACE = "act@tropo-studio"
LIST_KEYS = Call("keys", "list")


class Signature(TypedDict, total=False):
    key: str
    value: str
    heads: list[str]  # the log's, as the signer saw them
    clock: int
    nonce: str


class Trust(NamedTuple):
    level: str
    studio_id: str
    ring: Ring
    pin: KeyPin  # empty where this machine has none
    source: str  # where the pin comes from

    @property
    def is_signed(self) -> bool:
        return self.level != RECORDED

    def keys_of(self, party: str) -> list[str]:
        return [
            k
            for k, holding in self.ring.items()
            if holding.get("party") == party and is_live(holding)
        ]


def is_live(holding: Holding) -> bool:
    return "kept" not in holding


def fingerprint(key: str) -> str:
    """As `ssh-keygen -l` prints it."""
    import base64

    digest = bytes.fromhex(sha256(base64.b64decode(key.split()[1])))
    return "SHA256:" + base64.b64encode(digest).decode().rstrip("=")


@remembered
def trust(studio: Studio) -> Trust:
    """The trust level and the keys that count here."""
    studio_id, changes = studio.log.founding_digest(), studio.log.of_type(*KEY_EVENTS)
    given = os.environ.get("TROPO_PIN", "").strip()
    pin: KeyPin
    if given.startswith("SHA256:"):
        anchors = (e for e in changes if _is_by(studio, studio_id, e, given))
        ring = next((_ring_in(event) for event in anchors), {})
        pin, source = {"studio": studio_id, "keys": ring}, "TROPO_PIN"
    elif given:
        pin, source = pins.read(Path(given)), given
    else:
        pin, source = pins.find(studio.root, studio_id)
    if pin:
        ring = _follow(studio, pin["studio"], pin["keys"], changes)
        return Trust(SIGNED, pin["studio"], ring, pin, source)
    ring = {}
    for event in changes:  # with no pin, a first key and a reset can only vouch for themselves
        vouching = _ring_in(event) if not ring or event["type"] == KEYS_RESET else ring
        if _is_vouched(studio, studio_id, vouching, event):
            ring = merged(ring, _ring_in(event))
    return Trust(UNCHECKED if changes else RECORDED, studio_id, ring, {}, "")


def merged(ring: Ring, other: Ring) -> Ring:
    newer = {
        k: v for k, v in other.items() if k not in ring or (is_live(ring[k]) and not is_live(v))
    }
    return ring | newer


def statement(studio_id: str, event: Logged) -> bytes:
    """What is signed: the Studio, the act, who did it, all that it says, and the log's heads."""
    signature = {name: value for name, value in signature_of(event).items() if name != "value"}
    stated = {name: event.get(name) for name in ("type", "actor", "subject")}
    stated |= {"studio": studio_id, "data": {**event["data"], "signature": signature}}
    return b"tropo act 1\n" + json.dumps(stated, sort_keys=True).encode()


def signature_of(event: Logged) -> Signature:
    """Empty unless the event has a well-formed one."""
    found: Any = event["data"].get("signature")
    shapes = {"key": str, "value": str, "heads": list, "clock": int}
    is_sound = isinstance(found, dict) and all(type(found.get(k)) is t for k, t in shapes.items())
    return cast(Signature, found) if is_sound else {}


def act_id(event: Logged) -> str:
    return sha256(json.dumps(event, sort_keys=True).encode())[:24]


def fault(studio: Studio, event: Logged) -> str | None:
    """Why the event lacks the signature that this Studio asks of a principal; else None."""
    trusted = trust(studio)
    if not trusted.is_signed:
        return None
    signature = signature_of(event)
    key = signature.get("key", NO_KEY)
    holding = trusted.ring.get(key)
    if holding and not is_live(holding) and act_id(event) in _kept(studio)[key]:
        return None
    if not signature:
        return "it is not signed"
    if holding is None or holding.get("party") != event["actor"]:
        return f"it is signed with a key that is not {studio.actors.name_of(event['actor'])}'s"
    if not is_live(holding):
        return "its key was revoked before it was made"
    if not _verifies(studio, trusted.studio_id, event):
        return "its signature is for something else"
    if event["clock"] <= signature["clock"] or _is_replay(studio, trusted.studio_id, event):
        return "its signature was used before"
    return None


def _ring_in(event: Logged) -> Ring:
    ring: Any = event["data"].get("keys")
    return ring if pins.is_ring(ring) else {}


def _follow(studio: Studio, studio_id: str, ring: Ring, changes: Iterable[Logged]) -> Ring:
    for event in changes:
        grown = merged(ring, _ring_in(event))
        if grown != ring and _is_vouched(studio, studio_id, ring, event):
            ring = grown
    return ring


def _is_vouched(studio: Studio, studio_id: str, ring: Ring, event: Logged) -> bool:
    holding = ring.get(signature_of(event).get("key", ""))
    return holding is not None and is_live(holding) and _verifies(studio, studio_id, event)


def _is_by(studio: Studio, studio_id: str, event: Logged, wanted: str) -> bool:
    key = signature_of(event).get("key", NO_KEY)
    is_wanted = key != NO_KEY and pins.is_key(key) and fingerprint(key) == wanted
    return is_wanted and _verifies(studio, studio_id, event)


@remembered
def _kept(studio: Studio) -> dict[str, set[str]]:
    return {
        key: set(holding.get("kept", "").split()) for key, holding in trust(studio).ring.items()
    }


def _is_replay(studio: Studio, studio_id: str, event: Logged) -> bool:
    twins = _signed_by_nonce(studio).get(str(signature_of(event).get("nonce")), [])
    if len(twins) < 2:
        return False
    signed = statement(studio_id, event)
    same = (e for e in map(studio.log.get, twins) if statement(studio_id, e) == signed)
    usable = (e for e in same if e["clock"] > signature_of(e)["clock"])
    return bool(next(e for e in usable if _verifies(studio, studio_id, e))["id"] != event["id"])


@remembered
def _signed_by_nonce(studio: Studio) -> dict[str, list[str]]:
    from store.queries import chain

    return chain.ids_by_nonce(studio.log)


def _verifies(studio: Studio, studio_id: str, event: Logged) -> bool:
    if (pins.Verdicts, studio_id) not in studio.answers:
        # A pin that is handed in says that nothing on this machine is to be believed.
        is_kept = not studio.uncached and not os.environ.get("TROPO_PIN")
        studio.answers[pins.Verdicts, studio_id] = pins.Verdicts(studio_id, is_kept)
    verdicts: pins.Verdicts = studio.answers[pins.Verdicts, studio_id]
    signature, signed = signature_of(event), statement(studio_id, event)
    return verdicts.verifies(signed, NAMESPACE, signature["key"], signature["value"])


def unpinned(studio: Studio) -> Iterator[Problem]:
    if trust(studio).level == UNCHECKED:
        fix = Fix(
            "Compare the fingerprints from ",
            LIST_KEYS,
            " with their owners', then run ",
            Call("keys", "trust"),
            ".",
        )
        yield Problem(LOG, "this Studio is signed, unchecked here: its keys are not pinned", fix)


def pin_mismatches(studio: Studio) -> Iterator[Problem]:
    trusted = trust(studio)
    restore = f"Restore {LOG} from git. If you know why it differs, delete {trusted.source}."
    if trusted.level != SIGNED:
        return
    if not trusted.ring:
        fix = Fix("Set TROPO_PIN to what ", LIST_KEYS, " gives on the principal's machine.")
        yield Problem(LOG, "no key event in the log is signed by the key in TROPO_PIN", fix)
    elif trusted.studio_id != studio.log.founding_digest():
        yield Problem(LOG, "the log does not begin as the one that was pinned here did", restore)
    elif not studio.log.of_type(*KEY_EVENTS):
        yield Problem(LOG, "keys are pinned for this Studio, and its log has lost them", restore)


CHECKS = [
    Check("key.unpinned", WARNING, "This machine has not pinned the Studio's keys", unpinned),
    Check("key.pin-mismatch", ERROR, "The log is not the one that was pinned", pin_mismatches),
]
