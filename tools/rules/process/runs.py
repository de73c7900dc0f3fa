"""Where a pipeline run stands, replayed from the Studio's log, and what each of its gates needs."""

import json
from collections.abc import Iterator
from typing import Any

from common.studio import Studio
from errors import BadInput, Objection
from rules import ERROR, Check, Problem, Write
from rules.authority import approvals
from rules.process import pipelines, specs
from rules.process.pipelines import APPROVAL, VERIFICATION, WORK, Step
from rules.proof import receipts
from rules.work import worklog
from store.entry import RECYCLED, Entry, sha256
from store.events import Logged

RUN, GATE, EVENTS = "pipeline-run", "pipeline-gate", "tropo.pipeline."
FINISHED = {WORK: "done", VERIFICATION: "verified", APPROVAL: "approved"}
STATUS_AFTER = {"paused": "paused", "resumed": "active", "cancelled": "cancelled", "closed": "done"}
_JUDGED = {"approval", "rejected"}  # between which a principal moves a gate
_TERMS = ("acceptance_criteria", "behaviours", "behaviors", "checks")
_FILING = {"state", "tags", "refs", "owner", "description", "modified"}


def log_path(uid: str) -> str:
    return f"vault/pipeline-runs/{uid}.jsonl"


class Run:
    def __init__(self, uid: str, start: dict[str, Any], starter: str) -> None:
        self.uid, self.starter, self.start = uid, starter, start
        self.title: str = start["title"]
        self.pipeline: str = start["pipeline"]
        self.project: str = start["project"]
        self.steps = {step["id"]: Step(**step) for step in start["steps"]}
        self.status = "active"
        self.coupled: dict[str, str] = {}  # pipeline -> run
        self.outcomes: dict[str, dict[str, Any]] = {}  # step -> state, by, note, entry…
        self.gates: dict[str, str] = {}  # step -> the entry to verify or approve
        self.terms: dict[str, str] = {}  # gate -> `terms_hash` when it opened
        self.skips: dict[str, dict[str, str]] = {}  # step -> gate and reason, once asked for
        self.hands: dict[str, set[str]] = {name: set() for name in self.steps}  # in any attempt
        self.acts: list[str] = []

    def take_in(self, act: str, data: dict[str, Any], actor: str) -> None:
        self.acts.append(data["act_id"])
        if self.status in ("active", "paused"):
            self.status = STATUS_AFTER.get(act, self.status)
        for name in data.get("reset", ()):
            for kept in (self.outcomes, self.gates, self.skips):
                kept.pop(name, None)
        if act in ("completed", "failed", "skipped"):
            self.outcomes[data["step"]] = {**data, "actor": actor}
            self.hands[data["step"]].add(actor)
        elif act == "skip-asked":
            self.skips[data["step"]] = {"gate": data["gate"], "reason": data["note"]}
        self.gates |= data.get("opened", {})
        self.terms |= data.get("terms", {})
        self.coupled |= data.get("coupled", {})

    @property
    def label(self) -> str:
        return f'{self.uid} "{self.title}"'

    def is_finished(self, name: str) -> bool:
        return name in self.outcomes and self.outcomes[name]["state"] != "failed"

    def state(self, name: str) -> str:
        if name in self.outcomes:
            return str(self.outcomes[name]["state"])
        return "ready" if all(map(self.is_finished, self.steps[name].after)) else "waiting"

    def products(self, names: list[str]) -> list[str]:
        return [uid for name in names if (uid := self.outcomes.get(name, {}).get("entry"))]

    def deliverables(self, names: list[str]) -> list[str]:
        return [d for name in names for d in self.outcomes.get(name, {}).get("deliverables", ())]


def replay(studio: Studio, uid: str) -> Run | None:
    """None for a run that no tool started. Nothing is believed of the run's own files."""
    run = None
    for event in studio.log.history(uid):
        if event["type"].startswith(EVENTS) and event.get("subject") == uid:
            act = event["type"].removeprefix(EVENTS)
            run = Run(uid, event["data"], event["actor"]) if act == "started" else run
            if run:
                run.take_in(act, event["data"], event["actor"])
    return run


def get(studio: Studio, reference: str) -> Run:
    entry = studio.index.get(reference)
    if run := replay(studio, entry.uid):
        return run
    message = f"{entry.label} is not a run that `run_pipeline` started."
    raise BadInput(message, "Find the run with `run_pipeline list`.")


def all_runs(studio: Studio) -> list[Run]:
    """Newest first."""
    sql = """SELECT subject FROM events WHERE type = ?
        AND subject IN (SELECT uid FROM entries WHERE type = ? AND area = 'vault')
        ORDER BY clock DESC"""
    rows = studio.index.database.rows(sql, [f"{EVENTS}started", RUN]) if studio.log else []
    return [run for (uid,) in rows if (run := replay(studio, uid))]


def family(studio: Studio, run: Run) -> list[Run]:
    """The run and all that are coupled to it, at any depth."""
    others = filter(None, (replay(studio, uid) for uid in run.coupled.values()))
    return [run, *(member for other in others for member in family(studio, other))]


def head(studio: Studio, run: Run) -> Run:
    """The run that started this one, however indirectly, or else itself."""
    parent = replay(studio, run.start["parent"]) if run.start["parent"] else None
    return head(studio, parent) if parent else run


def delivery(project: Entry, deliverables: list[str]) -> Entry:
    """A stand-in through which `receipts` finds and hashes what the steps of a run made."""
    return project._replace(fields={"deliverables": deliverables, "member_of": [project.uid]})


def terms_hash(studio: Studio, run: Run, step: Step) -> str:
    """Of what the entries that a gate judges or copies from promise. A receipt binds only their
    titles and bodies."""
    names = sorted({*_TERMS, *(other.fires for other in run.steps.values() if other.fires)})
    entries = map(studio.index.find, run.products([*step.of, step.criteria_from]))
    terms = [[entry.texts(name) for name in names] for entry in entries if entry]
    return "v1:" + sha256(json.dumps(terms).encode())


def is_outdated(studio: Studio, run: Run, name: str) -> bool:
    pinned = run.terms.get(run.gates.get(name, ""))
    return pinned is not None and pinned != terms_hash(studio, run, run.steps[name])


def subjects(run: Run, name: str) -> list[str]:
    """What is verified or approved at a step: its gate, or the entries that it approves."""
    step = run.steps[name]
    if name in run.gates:
        return [run.gates[name]]
    return run.products(step.of) if step.kind == APPROVAL else []


def evidence(studio: Studio, run: Run, name: str) -> list[Logged]:
    """The receipts or approvals on which a step rests now."""
    skipped = run.state(name) == "skipped"
    uids = [run.skips[name]["gate"]] if skipped else subjects(run, name)
    entries = list(filter(None, map(studio.index.find, uids)))
    if skipped or run.steps[name].kind == APPROVAL:
        return [act for entry in entries if (act := approvals.approval(studio, entry))]
    return [event for entry in entries for event in worklog.story(studio, entry).receipts[-1:]]


def unapproved(studio: Studio, uid: str) -> Iterator[Objection]:
    entry = studio.index.find(uid)
    yield from _not_as_opened(studio, uid, entry)
    if entry and not approvals.approval(studio, entry):
        message = f"{entry.label} needs a principal's approval of what it now says."
        yield Objection(message, f"Ask the principal to run `make approve ID={uid}`.")


def _is_approved_in_turn(studio: Studio, run: Run, name: str, entry: Entry) -> bool:
    """An approval from another run, or from before the review that precedes it, is not this one."""
    act, before = approvals.approval(studio, entry), run.steps[name].after
    last = {run.outcomes[other]["act_id"] for other in before if other in run.outcomes}
    turn = (e["clock"] for e in studio.log.history(run.uid) if e["data"].get("act_id") in last)
    return act is not None and act["clock"] > max(turn, default=0)


def _unapproved_step(studio: Studio, run: Run, name: str, uid: str) -> Iterator[Objection]:
    entry = studio.index.find(uid)
    if (faults := list(unapproved(studio, uid))) or entry is None:
        yield from faults
    elif entry.type != GATE and not _is_approved_in_turn(studio, run, name, entry):
        message = f"{entry.label} was approved before the turn of `{name}` came."
        yield Objection(message, f"Ask the principal to run `make approve ID={uid}`.")
    else:
        yield from specs.incomplete(studio, entry)


def unmet(studio: Studio, run: Run, name: str) -> Iterator[Objection]:
    """Nothing, when the receipt or approval that a step needs stands now."""
    step = run.steps[name]
    if run.state(name) == "skipped":
        yield from unapproved(studio, run.skips[name]["gate"])
        return
    if step.kind != WORK and not subjects(run, name):  # two clones each did half of what it awaited
        fix = f"Run `run_pipeline retry {run.uid} {name}`."
        yield Objection(f"The gate of `{name}` has not been opened.", fix)
    for uid in subjects(run, name):
        gate = studio.index.find(uid)
        if step.kind == APPROVAL:
            yield from _unapproved_step(studio, run, name, uid)
        elif (faults := list(_not_as_opened(studio, uid, gate))) or gate is None:
            yield from faults
        elif is_outdated(studio, run, name):
            yield Objection(
                f"The criteria, behaviours or checks behind `{name}` changed since it opened.",
                f"Put them back, or open a new gate with `run_pipeline retry {run.uid} {name}`.",
            )
        else:
            fix = f"Someone who did not do the work runs `{verify_command(step, gate)}`."
            for objection in receipts.shortfalls(studio, gate):
                yield objection._replace(fix=fix)
            for written in evidence(studio, run, name):
                if step.instrument not in ("", *written["data"]["instruments"]):
                    yield Objection(f"`{name}` needs a {step.instrument} receipt.", fix)
                elif step.instrument == receipts.COLD_BOOT and _knew(studio, run, name, written):
                    message = f"{written['actorname']} had worked on {run.label}, so was not cold."
                    yield Objection(message, f"A new tester runs `{verify_command(step, gate)}`.")


def _knew(studio: Studio, run: Run, name: str, written: Logged) -> bool:
    """A gate's executors are fixed as it opens, and miss the parallel steps and coupled runs."""
    members = family(studio, head(studio, run))
    uids = {uid for member in members for uid in (member.uid, *member.gates.values())}
    return any(
        event["actor"] == written["actor"]
        and event["clock"] < written["clock"]
        and event["type"] in (f"{EVENTS}completed", worklog.RECEIPT_WRITTEN)
        and (event["subject"], event["data"].get("step")) != (run.uid, name)
        for uid in uids - {run.gates[name]}
        for event in studio.log.history(uid)
    )


def withdrawn(studio: Studio, run: Run) -> Iterator[Objection]:
    """What a closed run rested on, and no longer does. Its deliverables may have moved on."""
    for name, step in run.steps.items():
        if run.state(name) != "verified":
            yield from unmet(studio, run, name)
            continue
        gate, written = studio.index.find(run.gates[name]), evidence(studio, run, name)
        yield from _not_as_opened(studio, run.gates[name], gate)
        passes = [event for event in written if event["data"]["verdict"] == "pass"]
        if gate and not any(receipts.is_genuine(studio, event) for event in passes):
            yield Objection(
                f"The latest receipt for `{name}` of {run.label} is a fail, changed or missing.",
                f"Someone who did not do the work runs `{verify_command(step, gate)}`.",
            )


def verify_command(step: Step, gate: Entry) -> str:
    if gate.texts("checks") and step.instrument in ("", receipts.BUILD):
        return f"verify {gate.uid}"
    flag = f" --instrument {step.instrument}" if step.instrument else ""
    return f"verify {gate.uid}{flag} --verdict pass --evidence TEXT"


def _not_as_opened(studio: Studio, uid: str, entry: Entry | None) -> Iterator[Objection]:
    from store.events import as_recorded

    if entry is None or entry.area == RECYCLED:
        yield Objection(f"{uid} is gone.", f"Run `recycle {uid} --restore`, or get it from git.")
    elif entry.type == GATE:
        events = (e for e in studio.log.history(uid) if e["type"].startswith(EVENTS))
        changes = (c for e in events for c in e["data"].get("changes", ()) if c.get("uid") == uid)
        opened: dict[str, Any] = next((change.get("set", {}) for change in changes), {})
        for name in ("title", "member_of", *worklog.REQUIREMENTS):
            if as_recorded(entry.fields.get(name)) != opened.get(name):
                message = f"`{name}` of {entry.label} was changed by hand."
                yield Objection(message, f"Put it back as `show {uid}` records it.")


def may_finish(studio: Studio, run: Run, name: str) -> Iterator[Objection]:
    """The step's turn has come, and no approval on the way to it has lapsed."""
    if name in run.outcomes:
        fix = f"To do it again, run `run_pipeline retry {run.uid} {name}`."
        yield Objection(f"`{name}` is already {run.state(name)}.", fix)
    for other in run.steps[name].after:
        if not run.is_finished(other):
            fix = f"`run_pipeline next {run.uid}` says what can be done now."
            yield Objection(f"`{name}` comes after `{other}`, which is {run.state(other)}.", fix)
    for other in pipelines.upstream(run.steps, name):
        # Nor does an approval build on a verification of something that has since changed.
        is_relied_on = run.state(other) == "verified" and run.steps[name].kind == APPROVAL
        if is_relied_on or run.state(other) in ("approved", "skipped"):
            yield from unmet(studio, run, other)


def lapsed(studio: Studio, run: Run) -> Iterator[Objection]:
    for name in filter(run.is_finished, run.steps):
        yield from unmet(studio, run, name)


def may_close(studio: Studio, run: Run) -> Iterator[Objection]:
    if left := [name for name in run.steps if not run.is_finished(name)]:
        message = f"{run.label} has unfinished steps: {', '.join(left)}."
        yield Objection(message, f"`run_pipeline next {run.uid}` says what can be done now.")
    yield from lapsed(studio, run)
    for pipeline, uid in run.coupled.items():
        other = replay(studio, uid)
        if other is None or other.status != "done":
            status = other.status if other else "gone"
            fix = f"Finish it, then run `run_pipeline close {uid}`."
            if status in ("cancelled", "gone"):
                fix = f"Start another with `run_pipeline retry {run.uid} {pipeline}`."
            yield Objection(f"The coupled {pipeline} run {uid} is {status}, not done.", fix)


def view(studio: Studio, run: Run) -> dict[str, Any]:
    """A run's steps, edges and states, as `run_pipeline status --json` gives them."""
    steps = []
    for name, step in run.steps.items():
        outcome = run.outcomes.get(name, {})
        grounds = evidence(studio, run, name) if run.is_finished(name) else []
        doer = studio.actors.name_of(outcome.get("actor")) if outcome else None
        steps.append(
            {
                "id": name,
                "stage": step.stage,
                "kind": step.kind,
                "state": run.state(name),
                "by": grounds[-1]["actorname"] if grounds else doer,
                "note": outcome.get("note"),
                "entry": outcome.get("entry") or next(iter(subjects(run, name)), None),
            }
        )
    others = filter(None, (replay(studio, uid) for uid in run.coupled.values()))
    return {
        **summary(run),
        "steps": steps,
        "edges": [[before, step.id] for step in run.steps.values() for before in step.after],
        "coupled": [summary(other) for other in others],
    }


def summary(run: Run) -> dict[str, Any]:
    return {
        "run": run.uid,
        **{key: run.start[key] for key in ("title", "pipeline", "version", "project", "parent")},
        "status": run.status,
        "finished": sum(map(run.is_finished, run.steps)),
        "step_count": len(run.steps),
    }


def awaiting_approval(studio: Studio) -> Iterator[Entry]:
    """What open runs wait for a principal to approve, whatever its own status says."""
    for entry in studio.index.select("type = ? AND status = 'active' AND area = 'vault'", RUN):
        run = replay(studio, entry.uid)
        for name, step in run.steps.items() if run else ():
            if run and step.kind == APPROVAL and run.state(name) == "ready":
                found = filter(None, map(studio.index.find, run.products(step.of)))
                yield from (e for e in found if not _is_approved_in_turn(studio, run, name, e))


def only_the_engine_moves_runs(studio: Studio, write: Write) -> Iterator[Objection]:
    if write.before and write.before.type in (RUN, GATE):
        judged = write.actor.principal and {write.before.status, write.after.status} == _JUDGED
        for name in sorted(set(write.changed_fields()) - _FILING - {"status" if judged else ""}):
            uid = write.before.text("run") or write.before.uid
            message = f"Only `run_pipeline` changes the `{name}` of {write.before.label}."
            yield Objection(message, f"`run_pipeline next {uid}` says what can be done now.")


def typed_progress(studio: Studio) -> Iterator[Problem]:
    for entry in studio.index.select("type = ? AND area = 'vault'", RUN):
        run = replay(studio, entry.uid)
        if run is None and not worklog.story(studio, entry).imported:
            fix = f"Run `recycle {entry.uid} --reason TEXT`, and start one with `run_pipeline`."
            yield Problem(entry.path, "`run_pipeline` never started this run", fix)
        elif run and run.status != entry.status:
            message = f"`{entry.status}` was typed by hand: the run is {run.status}"
            yield Problem(entry.path, message, f"Set it back to `{run.status}`.", "status")
        if run:
            yield from _typed_lines(studio, run)
        if run and run.status in ("active", "paused"):
            yield from _typed_gates(studio, run)


def open_gates(run: Run) -> set[str]:
    asked = [*run.gates.items(), *((name, skip["gate"]) for name, skip in run.skips.items())]
    return {uid for name, uid in asked if run.status != "cancelled" and not run.is_finished(name)}


def _typed_gates(studio: Studio, run: Run) -> Iterator[Problem]:
    uids = [*run.gates.values(), *(skip["gate"] for skip in run.skips.values())]
    for gate in filter(None, map(studio.index.find, uids)):
        for fault in _not_as_opened(studio, gate.uid, gate):
            yield Problem(gate.path, fault.message.rstrip("."), fault.fix)
        status = worklog.story(studio, gate).status
        if gate.uid in open_gates(run) and gate.status != status:
            message = f"`{gate.status}` was typed by hand: the gate is still open"
            yield Problem(gate.path, message, f"Set it back to `{status}`.", "status")


def _typed_lines(studio: Studio, run: Run) -> Iterator[Problem]:
    path = log_path(run.uid)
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
