"""Carry the variables that a harness needs from the owner's shell to a scheduler's bare one.

They may be secrets, so they go in a private file and never in the scheduler's entry.
"""

import json
import os
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TypedDict

from common.studio import Studio
from crew import harnesses
from errors import TropoError
from host import files, session
from ops.confinement import saved_logins
from rules.work import waking
from store.events import Actor

_OF_ANY_HARNESS = (
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"),
    *("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"),
)


class Saved(TypedDict):
    file: str
    names: list[str]


def save(studio: Studio, by: Actor | None) -> Saved | None:
    """Only from a principal's own shell. What was saved before is replaced."""
    if not (by and by.principal) or session.harness_mark():
        return None
    patterns = list(_OF_ANY_HARNESS)
    for reviewing in (False, True):
        with suppress(TropoError):  # jobs that are commands need no harness
            patterns += harnesses.chosen(studio, reviewing).environment
    for agent in waking.allowed(studio).values():
        with suppress(TropoError):
            patterns += harnesses.chosen(studio, agent=agent).environment
    wanted = {k: v for k, v in os.environ.items() if any(fnmatchcase(k, p) for p in patterns)}
    file = _file(studio)
    if not wanted:
        file.unlink(missing_ok=True)
        return None
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    file.touch(mode=0o600)  # a mode that replacing keeps
    files.replace_file(file, json.dumps(wanted).encode())
    return Saved(file=str(file), names=sorted(wanted))


def restore(studio: Studio) -> None:
    """What is set already stays."""
    for name, value in json.loads(files.contents(_file(studio)) or b"{}").items():
        os.environ.setdefault(name, value)


def _file(studio: Studio) -> Path:
    return saved_logins() / f"{studio.settings['uid']}.json"
