"""What is timed, and the targets that it must meet."""

import contextlib
import itertools
import shutil
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import write_activation
from common.studio import Studio
from errors import Refused
from store import database


class Limits(NamedTuple):
    """What a job may take in a Studio of ten times the standard size."""

    growth: float  # times as long
    megabytes: int


EVENT, SEARCH, EVERYDAY, WHOLE_VAULT = (
    Limits(1.3, 100),
    Limits(3, 100),
    Limits(11, 100),
    Limits(11, 400),
)


class Job(NamedTuple):
    name: str
    target: int  # bare Python starts, at the standard size
    limits: Limits
    command: Callable[[], list[str]]  # also does any untimed preparation


def jobs(studio: Studio) -> Iterator[Job]:
    note = studio.index.entries("note")[0]
    task = studio.index.select("type = 'task' AND status IN ('new', 'accepted')")[0]
    moves = itertools.cycle(["accepted", "new"][:: 1 if task.status == "new" else -1])
    numbers = itertools.count(time.time_ns())
    sent = "tropo.message.sent"

    def with_no_index() -> list[str]:
        database.discard(studio.root)
        return ["rebuild", "--index-only"]

    def with_one_file_changed() -> list[str]:
        with open(studio.root / note.path, "a") as file:
            file.write("One more line.\n")
        return ["validate"]

    def with_no_views(tool: str) -> list[str]:
        shutil.rmtree(studio.root / "views", ignore_errors=True)
        return [tool]

    def with_no_live_generation() -> list[str]:
        with contextlib.suppress(Refused):
            write_activation.TOOL.call(studio, "close", "builder", "--as=ada")
        return ["boot", "--model=any"]

    yield Job("search", 5, SEARCH, lambda: ["query", "launch"])
    yield Job("show", 5, EVERYDAY, lambda: ["show", note.uid])
    yield Job("board", 6, EVERYDAY, lambda: ["board"])
    yield Job("next task", 6, EVERYDAY, lambda: ["next_task"])
    yield Job("check messages", 4, EVENT, lambda: ["check_messages"])
    yield Job("query events", 4, EVENT, lambda: ["query_events", "--type", sent])
    yield Job("emit an event", 7, EVENT, lambda: ["emit_event", sent, "--to=scout", "--body=Hi"])
    yield Job("create", 12, EVERYDAY, lambda: ["create", "task", "One more"])
    yield Job("edit", 12, EVERYDAY, lambda: ["edit", note.uid, f"--set=tags=t{next(numbers)}"])
    yield Job("transition", 12, EVERYDAY, lambda: ["transition", task.uid, next(moves), "--as=ada"])
    yield Job("boot", 30, EVERYDAY, with_no_live_generation)
    yield Job("todo", 30, SEARCH, lambda: ["todo", "--as=ada"])
    yield Job("rebuild --only", 8, EVERYDAY, lambda: ["rebuild", "--only", note.uid])
    yield Job("rebuild --index-only, from nothing", 60, WHOLE_VAULT, with_no_index)
    yield Job("validate --no-cache", 90, WHOLE_VAULT, lambda: ["validate", "--no-cache"])
    yield Job("validate, one file changed", 25, WHOLE_VAULT, with_one_file_changed)
    yield Job("rebuild, with no views yet", 250, WHOLE_VAULT, lambda: with_no_views("rebuild"))
    yield Job("dashboard, from nothing", 400, WHOLE_VAULT, lambda: with_no_views("dashboard"))
    yield Job("dashboard, again", 400, WHOLE_VAULT, lambda: ["dashboard"])
