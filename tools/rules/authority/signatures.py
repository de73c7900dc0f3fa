"""The Studio's trust level, its keys, and whether an event bears a principal's signature.

Each key event carries the whole ring: every key that there has been, by its public text. Rings
merge by union and a retired key stays retired, so clones agree and no old event revives a key.
"""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from common.studio import Studio, remembered
from errors import BadInput
from rules import ERROR, WARNING, Check, Problem
from store.entry import sha256
from store.events import LOG, Logged

RECORDED, SIGNED, UNCHECKED = "recorded", "signed", "signed, unchecked here"
KEY_ADDED, KEY_REVOKED, KEYS_RESET = "tropo.key.added", "tropo.key.revoked", "tropo.key.reset"
KEY_EVENTS = (KEY_ADDED, KEY_REVOKED, KEYS_RESET)
NAMESPACE = "act@tropo-studio"
NO_KEY = "unsigned"  # in a ring, the time before the first key

# public key -> {"party": uid}; once it is retired, also "kept": the acts made until then
Ring = dict[str, dict[str, Any]]


class Trust(NamedTuple):
    level: str
    studio_id: str
    ring: Ring
    pin: dict[str, Any]  # empty where this machine has none
    source: str  # where the pin comes from

    @property
    def is_signed(self) -> bool:
        return self.level != RECORDED

    def keys_of(self, party: str) -> list[str]:
        return [k for k, about in self.ring.items() if about.get("party") == party and live(about)]


def live(about: dict[str, Any]) -> bool:
    return "kept" not in about


def fingerprint(key: str) -> str:
    """As `ssh-keygen -l` prints it."""
    import base64

    digest = bytes.fromhex(sha256(base64.b64decode(key.split()[1])))
    return "SHA256:" + base64.b64encode(digest).decode().rstrip("=")


def pin_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "tropo/pins")


def founding_digest(studio: Studio) -> str:
    first = "SELECT substr(line, -66, 64) FROM events ORDER BY clock, time, id LIMIT 1"
    return str(studio.log.database.value(first) or "")


@remembered
def trust(studio: Studio) -> Trust:
    """The trust level and the keys that count here."""
    studio_id, changes = founding_digest(studio), studio.log.of_type(*KEY_EVENTS)
    given = os.environ.get("TROPO_PIN", "").strip()
    pin: dict[str, Any]
    if given.startswith("SHA256:"):
        anchors = (e for e in changes if _is_by(studio, studio_id, e, given))
        ring = next((_ring_in(event) for event in anchors), {})
        pin, source = {"studio": studio_id, "keys": ring}, "TROPO_PIN"
    else:
        pin, source = (_read_pin(Path(given)), given) if given else _find_pin(studio, studio_id)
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
    newer = {k: v for k, v in other.items() if k not in ring or (live(ring[k]) and not live(v))}
    return ring | newer


def statement(studio_id: str, event: Logged) -> bytes:
    """What is signed: the Studio, the act, who did it, all that it says, and the log's heads."""
    signature = {name: value for name, value in signature_of(event).items() if name != "value"}
    stated = {name: event.get(name) for name in ("type", "actor", "subject")}
    stated |= {"studio": studio_id, "data": {**event["data"], "signature": signature}}
    return b"tropo act 1\n" + json.dumps(stated, sort_keys=True).encode()


def signature_of(event: Logged) -> dict[str, Any]:
    """Empty unless the event has a well-formed one."""
    found: Any = event["data"].get("signature")
    shapes = {"key": str, "value": str, "heads": list, "clock": int}
    is_sound = isinstance(found, dict) and all(type(found.get(k)) is t for k, t in shapes.items())
    return found if is_sound else {}


def act_id(event: Logged) -> str:
    return sha256(json.dumps(event, sort_keys=True).encode())[:24]


def fault(studio: Studio, event: Logged) -> str | None:
    """Why the event lacks the signature that this Studio asks of a principal; else None."""
    trusted = trust(studio)
    if not trusted.is_signed:
        return None
    signature = signature_of(event)
    key = signature.get("key", NO_KEY)
    about = trusted.ring.get(key)
    if about and not live(about) and act_id(event) in _kept(studio)[key]:
        return None
    if not signature:
        return "it is not signed"
    if about is None or about.get("party") != event["actor"]:
        return f"it is signed with a key that is not {studio.actors.name_of(event['actor'])}'s"
    if not live(about):
        return "its key was revoked before it was made"
    if not _verifies(studio, trusted.studio_id, event):
        return "its signature is for something else"
    if event["clock"] <= signature["clock"] or _is_replay(studio, trusted.studio_id, event):
        return "its signature was used before"
    return None


def ssh_keygen(*arguments: str, message: bytes | None = None) -> Any:
    """The finished process. It reads the terminal, for a passphrase, only when there is one."""
    import shutil
    import subprocess

    if not shutil.which("ssh-keygen"):
        raise BadInput("Signatures need `ssh-keygen`.", "Install OpenSSH 8.2 or later.")
    feed = b"" if message is None and not os.isatty(0) else message
    return subprocess.run(["ssh-keygen", *arguments], input=feed, capture_output=True, check=False)


def _find_pin(studio: Studio, studio_id: str) -> tuple[dict[str, Any], str]:
    """By path first, so that a new log in the old place is still held to the old keys."""
    pins = [(_read_pin(path), str(path)) for path in sorted(pin_folder().glob("*.json"))]
    matches = [found for found in pins if str(studio.root) in found[0]["paths"]]
    matches += [found for found in pins if found[0]["studio"] == studio_id]
    return matches[0] if matches else ({}, "")


def _read_pin(path: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, KeyError, TypeError):
        pin: dict[str, Any] = json.loads(path.read_bytes())
        if type(pin["studio"]) is str and type(pin["paths"]) is list and _is_ring(pin["keys"]):
            return pin
    fix = "Restore it, or delete it and run `keys trust`. TROPO_PIN is such a file or SHA256:…"
    raise BadInput(f"The pin {path} cannot be read.", fix)


def _is_ring(ring: Any) -> bool:
    return isinstance(ring, dict) and all(
        isinstance(about, dict) and isinstance(about.get("kept", ""), str) and _is_key(key)
        for key, about in ring.items()
    )


def _is_key(key: str) -> bool:
    import re

    whole_base64 = r"(?:[\w+/]{4})+(?:[\w+/]{2}==|[\w+/]{3}=)?".replace(r"\w", "A-Za-z0-9")
    return key == NO_KEY or bool(re.fullmatch(rf"[a-z][\w@.-]+ {whole_base64}", key))


def _ring_in(event: Logged) -> Ring:
    ring: Any = event["data"].get("keys")
    return ring if _is_ring(ring) else {}


def _follow(studio: Studio, studio_id: str, ring: Ring, changes: Iterable[Logged]) -> Ring:
    for event in changes:
        grown = merged(ring, _ring_in(event))
        if grown != ring and _is_vouched(studio, studio_id, ring, event):
            ring = grown
    return ring


def _is_vouched(studio: Studio, studio_id: str, ring: Ring, event: Logged) -> bool:
    about = ring.get(signature_of(event).get("key", ""))
    return about is not None and live(about) and _verifies(studio, studio_id, event)


def _is_by(studio: Studio, studio_id: str, event: Logged, wanted: str) -> bool:
    key = signature_of(event).get("key", NO_KEY)
    is_wanted = key != NO_KEY and _is_key(key) and fingerprint(key) == wanted
    return is_wanted and _verifies(studio, studio_id, event)


@remembered
def _kept(studio: Studio) -> dict[str, set[str]]:
    return {key: set(about.get("kept", "").split()) for key, about in trust(studio).ring.items()}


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
    sql = (
        "SELECT json_extract(line, '$.data.signature.nonce'), id FROM events"
        " WHERE instr(line, 'nonce') OR instr(line, '\\u00') ORDER BY clock, time, id"
    )
    found: dict[str, list[str]] = {}
    for nonce, event_id in studio.log.database.rows(sql):
        found.setdefault(str(nonce), []).append(event_id)
    return found


def _verified_file(studio_id: str) -> Path:
    """Beside the pin, because whoever can write the Studio must not be able to add to it."""
    return pin_folder() / f"{sha256(studio_id.encode())[:16]}.verified"


def _verifies(studio: Studio, studio_id: str, event: Logged) -> bool:
    signature, signed = signature_of(event), statement(studio_id, event)
    proof = sha256(signed + json.dumps(signature["value"]).encode())
    if (_verifies, studio_id) not in studio.answers:
        studio.answers[_verifies, studio_id] = {}
        # A pin that is handed in says that nothing on this machine is to be believed.
        if not studio.uncached and not os.environ.get("TROPO_PIN"):
            with suppress(OSError, UnicodeError):
                proofs = _verified_file(studio_id).read_text().split()
                studio.answers[_verifies, studio_id] = dict.fromkeys(proofs, True)
    verdicts = studio.answers[_verifies, studio_id]
    if proof not in verdicts:
        verdicts[proof] = _ask_ssh(signature["key"], signature["value"], signed)
        if verdicts[proof] and not studio.uncached and not os.environ.get("TROPO_PIN"):
            with suppress(OSError):
                pin_folder().mkdir(parents=True, exist_ok=True)
                with _verified_file(studio_id).open("a") as cache:
                    cache.write(proof + "\n")
    return bool(verdicts[proof])


def _ask_ssh(key: str, value: str, signed: bytes) -> bool:
    from tempfile import NamedTemporaryFile

    if not _is_key(key):
        return False
    with NamedTemporaryFile(buffering=0) as signers, NamedTemporaryFile(buffering=0) as signature:
        signers.write(f"principal {key}\n".encode())
        signature.write(value.encode(errors="replace"))
        options = ("-f", signers.name, "-I", "principal", "-n", NAMESPACE, "-s", signature.name)
        return bool(ssh_keygen("-Y", "verify", *options, message=signed).returncode == 0)


def unpinned(studio: Studio) -> Iterator[Problem]:
    if trust(studio).level == UNCHECKED:
        fix = "Compare the fingerprints from `keys list` with their owners', then run `keys trust`."
        yield Problem(LOG, "this Studio is signed, unchecked here: its keys are not pinned", fix)


def pin_mismatches(studio: Studio) -> Iterator[Problem]:
    trusted = trust(studio)
    restore = f"Restore {LOG} from git. If you know why it differs, delete {trusted.source}."
    if trusted.level != SIGNED:
        return
    if not trusted.ring:
        fix = "Set TROPO_PIN to what `keys list` gives on the principal's machine."
        yield Problem(LOG, "no key event in the log is signed by the key in TROPO_PIN", fix)
    elif trusted.studio_id != founding_digest(studio):
        yield Problem(LOG, "the log does not begin as the one that was pinned here did", restore)
    elif not studio.log.of_type(*KEY_EVENTS):
        yield Problem(LOG, "keys are pinned for this Studio, and its log has lost them", restore)


CHECKS = [
    Check("key.unpinned", WARNING, "This machine has not pinned the Studio's keys", unpinned),
    Check("key.pin-mismatch", ERROR, "The log is not the one that was pinned", pin_mismatches),
]
