"""What this machine keeps of its unattended runs, a folder each, and of its paused harnesses.

None of it is the record, which is in the log. It says what is happening now.
"""

import json
import os
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Literal, TypedDict

from formats.streams.updates import Setback, Update
from host import files, locks
from store import journal

RUNS = f"{journal.LOCAL}/runs"
RUNNING = "running"
OPEN = "open"  # the file that names a run's private folder, until that is cleared
_STATUS, _UPDATES, _STOP, _PAUSES = "status.json", "updates.jsonl", "stop", "paused.json"
_TURNS = "turns.json"
_TAIL_BYTES = 2**19

Stage = Literal["preparing", "working", "checking", "reviewing"]


class Status(TypedDict):
    run: str
    task: str | None  # its uid; None for a role's run
    title: str
    agent: str
    harness: str
    state: str  # RUNNING, or its outcome
    stage: Stage | None  # None once it has ended
    started: str
    ended: str | None
    tokens: int | None  # so far, by its authors and reviewers; None where no harness has said
    dollars: float | None


class Pause(TypedDict):
    """It outlasts `until`, so that the next can be longer, and goes when the harness works."""

    harness: str
    cause: Setback
    said: str  # by the harness
    since: str
    until: str
    tries: int


def holding(root: Path, run: str, patience: float = 0) -> AbstractContextManager[bool]:
    """Whether the run's lock was free. Its dispatcher holds that for as long as it lives."""
    return locks.holding(journal.local_folder(root) / "locks" / f"run-{run}", patience)


def open_runs(root: Path) -> list[str]:
    return sorted(marker.parent.name for marker in (root / RUNS).glob(f"*/{OPEN}"))


def newest_first(root: Path) -> list[str]:
    """By their last change."""
    changed = {}
    for file in (root / RUNS).glob(f"*/{_STATUS}"):
        with suppress(OSError):
            changed[file.parent.name] = file.stat().st_mtime_ns
    return sorted(changed, key=changed.__getitem__, reverse=True)


def status(root: Path, run: str) -> Status | None:
    with suppress(OSError, ValueError):
        stored: Status = json.loads((root / RUNS / run / _STATUS).read_bytes())
        return stored
    return None


def save(root: Path, now: Status) -> None:
    files.replace_file(root / RUNS / now["run"] / _STATUS, json.dumps(now).encode(), durable=False)


def append(root: Path, run: str, updates: Iterable[Update]) -> None:
    with open(root / RUNS / run / _UPDATES, "ab") as file:
        file.write("".join(f"{json.dumps(update)}\n" for update in updates).encode())


def tail(root: Path, run: str, most: int) -> list[Update]:
    updates = []
    with suppress(FileNotFoundError), open(root / RUNS / run / _UPDATES, "rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
        for line in file:
            with suppress(ValueError):  # the first may be cut, and the last half written
                updates.append(json.loads(line))
    return updates[-most:] if most else []


def ask_to_stop(root: Path, run: str, by: str) -> None:
    files.replace_file(root / RUNS / run / _STOP, by.encode(), durable=False)


def stopped_by(root: Path, run: str) -> str:
    return (files.contents(root / RUNS / run / _STOP) or b"").decode()


def pauses(root: Path) -> dict[str, Pause]:
    """By harness."""
    with suppress(OSError, ValueError):
        stored: dict[str, Pause] = json.loads((root / RUNS / _PAUSES).read_bytes())
        return stored
    return {}


def save_pauses(root: Path, now: dict[str, Pause]) -> None:
    files.replace_file(root / RUNS / _PAUSES, json.dumps(now).encode())


def turns(root: Path) -> dict[str, str]:
    """By a job's uid: when its time last came, whether or not it had anything to do."""
    with suppress(OSError, ValueError):
        stored: dict[str, str] = json.loads((root / RUNS / _TURNS).read_bytes())
        return stored
    return {}


def note_turn(root: Path, job: str, time: str) -> None:
    """Needs the lock."""
    noted = json.dumps({**turns(root), job: time})
    files.replace_file(root / RUNS / _TURNS, noted.encode(), durable=False)
