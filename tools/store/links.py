"""A link to the app holds a code, which is traded once for a token. Only hashes are kept."""

import secrets
from datetime import timedelta
from pathlib import Path

from host import clock
from store import app_files
from store.app_files import Link
from store.entry import sha256

TOKEN_LASTS = timedelta(days=90)


def issue(root: Path, person: str, lasts: timedelta, is_proven: bool) -> tuple[Link, str]:
    """The link and its code."""
    code = secrets.token_urlsafe(24)
    link: Link = {
        "id": secrets.token_hex(4),
        "person": person,
        "issued": clock.timestamp(),
        "expires": clock.timestamp(clock.now() + lasts),
        "secret": _hashed(code),
        "is_used": False,
        "is_proven": is_proven,
    }
    with app_files.editing(root) as kept:
        kept["links"] = [*_unexpired(kept["links"]), link]
    return link, code


def redeem(root: Path, code: str) -> str | None:
    """The token, unless the code is unknown, used or expired."""
    with app_files.editing(root) as kept:
        link = _with_secret(kept["links"], code)
        if link is None or link["is_used"]:
            return None
        token = secrets.token_urlsafe(32)
        link["secret"], link["is_used"] = _hashed(token), True
        link["expires"] = clock.timestamp(clock.now() + TOKEN_LASTS)
    return token


def of_token(root: Path, token: str) -> Link | None:
    link = _with_secret(app_files.read(root)["links"], token)
    return link if link and link["is_used"] else None


def current(root: Path) -> list[Link]:
    return _unexpired(app_files.read(root)["links"])


def revoke(root: Path, ids: list[str]) -> None:
    with app_files.editing(root) as kept:
        kept["links"] = [link for link in kept["links"] if link["id"] not in ids]


def _with_secret(links: list[Link], secret: str) -> Link | None:
    hashed = _hashed(secret)
    return next((link for link in _unexpired(links) if link["secret"] == hashed), None)


def _unexpired(links: list[Link]) -> list[Link]:
    now = clock.timestamp()
    return [link for link in links if link["expires"] > now]


def _hashed(secret: str) -> str:
    return sha256(secret.encode(errors="replace"))
