"""What this machine keeps for a Studio's app: its links, its address and whom it notifies.

They lie outside the Studio, because whoever can write the Studio must not be able to add to them.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypedDict

from errors import BadInput
from host import files, locks
from store import pins
from store.entry import sha256

LOOPBACK = "127.0.0.1"


class Link(TypedDict):
    id: str
    person: str  # a party uid
    issued: str
    expires: str
    secret: str  # the hash of its code or, once that is used, of its token
    is_used: bool
    is_proven: bool  # whoever issued it showed that they hold a principal's key


class Listener(TypedDict):
    targets: list[str]  # Apprise URLs
    told: list[str]  # the ids of the waiting things that they have heard of


class Kept(TypedDict):
    port: int
    address: str  # at which the last server could be reached
    links: list[Link]
    listeners: dict[str, Listener]  # by party uid


def folder() -> Path:
    return pins.folder().with_name("app")


def read(root: Path) -> Kept:
    blank: Kept = {"port": 0, "address": "", "links": [], "listeners": {}}
    try:
        stored: Kept = json.loads(files.contents(_file(root)) or b"{}")
        return blank | stored
    except (ValueError, TypeError):
        fix = "Delete it. That revokes every link to the app, and forgets whom it notifies."
        raise BadInput(f"{_file(root)} cannot be read.", fix) from None


@contextmanager
def editing(root: Path) -> Iterator[Kept]:
    folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    with locks.holding(_file(root).with_suffix(".lock"), patience=None):
        kept = read(root)
        before = json.dumps(kept, indent=1)
        yield kept
        if (after := json.dumps(kept, indent=1)) != before:
            files.replace_file(_file(root), after.encode() + b"\n")


def server_lock(root: Path) -> Path:
    folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    return _file(root).with_suffix(".serving")


def _file(root: Path) -> Path:
    return folder() / f"{sha256(bytes(root))[:16]}.json"
