"""What this machine believes of a Studio's keys.

It is kept outside the Studio, because whoever can write the Studio must not be able to add to it.
"""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, TypedDict

from errors import BadInput, Call, Fix
from host import files
from store.entry import sha256

NO_KEY = "unsigned"  # in a ring, the time before the first key

_BASE64 = "[A-Za-z0-9+/]"
_PUBLIC_KEY = rf"[a-z][\w@.-]+ (?:{_BASE64}{{4}})+(?:{_BASE64}{{2}}==|{_BASE64}{{3}}=)?"


class Holding(TypedDict, total=False):
    party: str  # whose key it is
    kept: str  # once it is retired, the acts that were made until then


Ring = dict[str, Holding]  # by public key


class KeyPin(TypedDict, total=False):
    studio: str  # the digest of its first event
    paths: list[str]  # where it has been
    keys: Ring
    key_files: list[str]  # those that have signed, so that a confined run can be kept from them
    sealed: list[str]  # the digest of the last seal


def folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "tropo/pins")


def find(root: Path, studio_id: str) -> tuple[KeyPin, str]:
    """The pin and its file; both empty if there is none.

    By path first, so that a new log in the old place is still held to the old keys.
    """
    pins = [(read(path), str(path)) for path in sorted(folder().glob("*.json"))]
    matches = [(pin, path) for pin, path in pins if str(root) in pin["paths"]]
    matches += [(pin, path) for pin, path in pins if pin["studio"] == studio_id]
    return matches[0] if matches else ({}, "")


def read(path: Path) -> KeyPin:
    with suppress(OSError, ValueError, KeyError, TypeError):
        pin: KeyPin = json.loads(path.read_bytes())
        if type(pin["studio"]) is str and type(pin["paths"]) is list and is_ring(pin["keys"]):
            return pin
    advice = ". TROPO_PIN is such a file or SHA256:…"
    fix = Fix("Restore it, or delete it and run ", Call("keys", "trust"), advice)
    raise BadInput(f"The pin {path} cannot be read.", fix)


def write(pin: KeyPin, path: str) -> None:
    """With no path, it is a new one."""
    file = Path(path) if path else folder() / f"{pin['studio'][:16]}.json"
    files.replace_file(file, json.dumps(pin, indent=1).encode() + b"\n")


def is_ring(ring: Any) -> bool:
    return isinstance(ring, dict) and all(
        isinstance(holding, dict) and isinstance(holding.get("kept", ""), str) and is_key(key)
        for key, holding in ring.items()
    )


def is_key(key: str) -> bool:
    return key == NO_KEY or bool(re.fullmatch(_PUBLIC_KEY, key))


class Verdicts:
    """Whether each signature verifies. The good ones are `kept` on disk, to be checked once."""

    def __init__(self, studio_id: str, kept: bool) -> None:
        self._file = folder() / f"{sha256(studio_id.encode())[:16]}.verified" if kept else None
        self._known: dict[str, bool] = {}
        if self._file:
            with suppress(OSError, UnicodeError):
                self._known = dict.fromkeys(self._file.read_text().split(), True)

    def verifies(self, statement: bytes, namespace: str, key: str, signature: str) -> bool:
        proof = sha256(statement + json.dumps(signature).encode())
        if proof not in self._known:
            from host import ssh

            self._known[proof] = is_key(key) and ssh.verifies(statement, namespace, key, signature)
            if self._known[proof] and self._file:
                with suppress(OSError):
                    self._file.parent.mkdir(parents=True, exist_ok=True)
                    with self._file.open("a") as file:
                        file.write(proof + "\n")
        return self._known[proof]
