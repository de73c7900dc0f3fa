"""Hold what a transfer claims against the Studio as it is now."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple, NotRequired, TypedDict

from common.studio import Studio
from store.entry import RECYCLED, Entry, content_hash

HOLDS, DRIFTED, UNCHECKED = "holds", "drifted", "unchecked"
LARGEST_HASHED = 2**23

_UID = r"(?<![\w-])[0-9a-f]{8}(?![\w-])"
_PATH = r"`([^`\s]+[./][^`\s]+)`"


class State(TypedDict):
    """Of something that a transfer names. A plain file has only its hash."""

    status: NotRequired[str]
    owner: NotRequired[str]
    hash: str


class Claim(NamedTuple):
    text: str  # one line of the transfer
    verdict: str
    changes: list[str]


def cited(studio: Studio, transfer: str) -> dict[str, State]:
    """The state of each entry and `file` that the text names, to compare with later."""
    states = {name: _state(studio, name) for name in _references(transfer)}
    return {name: state for name, state in states.items() if state}


def claims(studio: Studio, transfer: str, then: Mapping[str, State]) -> list[Claim]:
    """A line that names nothing that the Studio knows cannot be checked, and is called so."""
    found = []
    for line in filter(str.strip, transfer.splitlines()):
        names = [name for name in _references(line) if name in then or _is_known(studio, name)]
        changes = [c for name in names for c in _changes(studio, line, name, then.get(name))]
        if changes:
            found.append(Claim(line, DRIFTED, changes))
        else:
            found.append(Claim(line, HOLDS if names else UNCHECKED, []))
    return found


def _references(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(_UID, text) + re.findall(_PATH, text)))


def _is_known(studio: Studio, name: str) -> bool:
    """Eight hex digits may as well be a date or a git commit."""
    return bool(studio.index.find(name) or studio.log.history(name))


def _state(studio: Studio, name: str) -> State | None:
    if entry := studio.index.find(name):
        status = RECYCLED if entry.area == RECYCLED else entry.status
        return {"status": status, "owner": entry.text("owner"), "hash": entry.hash[:16]}
    file = studio.root / name
    if os.path.isfile(file) and os.path.realpath(file).startswith(f"{studio.root}{os.sep}"):
        size = file.stat().st_size
        if size > LARGEST_HASHED:
            return {"hash": str(size)}
        return {"hash": content_hash(file.read_bytes())[:16]}
    return None


def _changes(studio: Studio, line: str, name: str, then: State | None) -> Iterator[str]:
    now, entry = _state(studio, name), studio.index.find(name)
    if now is None:
        yield f"{name} is gone"
    elif entry and (said := _stated_status(studio, line, entry)) not in (None, now["status"]):
        yield f"{name} is {now['status']}, not {said}"
    elif then and then.get("status") != now.get("status"):
        yield f"{name} was {then.get('status') or 'live'} and is now {now.get('status') or 'live'}"
    elif then and then.get("owner") != now.get("owner"):
        yield f"{name} now belongs to {now.get('owner') or 'nobody'}"
    elif then and then["hash"] != now["hash"]:
        yield f"{name} has been edited since"
    elif not then and now.get("status") == RECYCLED:
        yield f"{name} is recycled"


def _stated_status(studio: Studio, line: str, entry: Entry) -> str | None:
    """The status in `3fa9c210 is done`. A condition, as in `when 3fa9c210 is done`, is no claim."""
    title = r"""[`)\]]*(?: +["“(][^"”)]*["”)])?"""
    statement = re.search(rf"{entry.uid}{title} +is +(?:still +|now +)?(in +)?([\w-]+)", line)
    if not statement or re.search(
        r"(?i)\b(when|once|if|until|after|before|unless|whether|sure)\b[^.;]*$",
        line[: statement.start()],
    ):
        return None
    capsule = studio.capsule(entry.type)
    word = f"in-{statement[2]}" if statement[1] else statement[2]
    status = capsule.typed("status", word)
    # `open` and `ready` are aliases of one status each, but in a sentence they mean less.
    return status if status in capsule.moves and word not in ("open", "ready") else None
