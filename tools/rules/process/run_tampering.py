"""Only `run_pipeline` moves a run: other writes are refused, and typed progress is found."""

import json
from collections.abc import Iterator

from common.studio import Studio
from errors import Call, Fix, Objection
from rules import ERROR, Check, Problem, Write
from rules.process import run_gates, runs
from rules.process.runs import EVENTS, GATE, RUN, Run
from rules.work import worklog

_JUDGED = {"approval", "rejected"}  # between which a principal moves a gate
_FILING = {"state", "tags", "refs", "owner", "description", "modified"}


def only_the_engine_moves_runs(studio: Studio, write: Write) -> Iterator[Objection]:
    before = write.before
    if not before or before.type not in (RUN, GATE):
        return
    reserved = set(write.changed_fields()) - _FILING
    if write.actor.principal and {before.status, write.after.status} == _JUDGED:
        reserved.discard("status")
    for name in sorted(reserved):
        message = f"Only `run_pipeline` changes the `{name}` of {before.label}."
        yield Objection(message, runs.see_next(before.text("run") or before.uid))


def typed_progress(studio: Studio) -> Iterator[Problem]:
    for entry in studio.index.entries(RUN):
        run = runs.replay(studio, entry.uid)
        if run is None:
            if not worklog.story(studio, entry).imported:
                recycle = Call("recycle", entry.uid, "--reason", "TEXT")
                fix = Fix(
                    "Run ",
                    recycle,
                    ", and start one with ",
                    Call("run_pipeline", "start", "NAME"),
                    ".",
                )
                yield Problem(entry.path, "`run_pipeline` never started this run", fix)
            continue
        if run.status != entry.status:
            message = f"`{entry.status}` was typed by hand: the run is {run.status}"
            yield Problem(entry.path, message, f"Set it back to `{run.status}`.", "status")
        yield from _typed_lines(studio, run)
        if run.is_open:
            yield from _typed_gates(studio, run)


def _typed_gates(studio: Studio, run: Run) -> Iterator[Problem]:
    uids = [*run.gates.values(), *(skip.gate for skip in run.skips.values())]
    for gate in filter(None, map(studio.index.find, uids)):
        for fault in run_gates.not_as_opened(studio, gate.uid, gate):
            yield Problem(gate.path, fault.message.rstrip("."), fault.fix)
        status = worklog.story(studio, gate).status
        if gate.uid in run.open_gates() and gate.status != status:
            message = f"`{gate.status}` was typed by hand: the gate is still open"
            yield Problem(gate.path, message, f"Set it back to `{status}`.", "status")


def _typed_lines(studio: Studio, run: Run) -> Iterator[Problem]:
    path = runs.log_path(run.uid)
    stored = (studio.root / path).read_bytes() if (studio.root / path).is_file() else b""
    events = (e for e in studio.log.history(run.uid) if e["type"].startswith(EVENTS))
    logged = {event["data"]["act_id"]: event["data"] for event in events}
    for number, text in enumerate(stored.splitlines(), 1):
        try:
            line = json.loads(text)["data"]
            is_true = line == {k: v for k, v in logged[line["act_id"]].items() if k != "changes"}
        except (ValueError, KeyError, TypeError):
            is_true = not text.strip()
        if not is_true:
            message = "the Studio's log has no such event, so this line counts for nothing"
            yield Problem(path, message, "Delete the line, or restore it from git.", number)


GUARDS = [only_the_engine_moves_runs]
CHECKS = [Check("pipeline.typed", ERROR, "A run's progress was typed by hand", typed_progress)]
