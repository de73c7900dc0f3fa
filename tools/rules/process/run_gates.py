"""What each gate of a pipeline run needs, and whether that still stands."""

import json
from collections.abc import Iterator

from common.studio import Studio
from errors import Call, Fix, Objection
from rules.authority import approvals, principals
from rules.process import pipelines, runs, specs
from rules.process.pipelines import APPROVAL, WORK, Step
from rules.process.runs import EVENTS, GATE, RUN, Run
from rules.proof import receipts
from rules.work import worklog
from store.entry import RECYCLED, VAULT, Entry, Fields, sha256
from store.events import Logged, as_recorded

_TERMS = ("acceptance_criteria", "behaviours", "behaviors", "checks")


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


def evidence(studio: Studio, run: Run, name: str) -> list[Logged]:
    """The receipts or approvals on which a step rests now."""
    skipped = run.state(name) == "skipped"
    uids = [run.skips[name].gate] if skipped else run.subjects(name)
    entries = list(filter(None, map(studio.index.find, uids)))
    if skipped or run.steps[name].kind == APPROVAL:
        return [act for entry in entries if (act := approvals.approval(studio, entry))]
    return [event for entry in entries for event in worklog.story(studio, entry).receipts[-1:]]


def may_finish(studio: Studio, run: Run, name: str) -> Iterator[Objection]:
    """The step's turn has come, and no approval on the way to it has lapsed."""
    if name in run.outcomes:
        fix = Fix("To do it again, run ", retry_call(run, name), ".")
        yield Objection(f"`{name}` is already {run.state(name)}.", fix)
    for other in run.steps[name].after:
        if not run.is_finished(other):
            message = f"`{name}` comes after `{other}`, which is {run.state(other)}."
            yield Objection(message, runs.see_next(run.uid))
    for other in pipelines.upstream(run.steps, name):
        # Nor does an approval build on a verification of something that has since changed.
        is_relied_on = run.state(other) == "verified" and run.steps[name].kind == APPROVAL
        if is_relied_on or run.state(other) in ("approved", "skipped"):
            yield from unmet(studio, run, other)


def may_close(studio: Studio, run: Run) -> Iterator[Objection]:
    if left := [name for name in run.steps if not run.is_finished(name)]:
        message = f"{run.label} has unfinished steps: {', '.join(left)}."
        yield Objection(message, runs.see_next(run.uid))
    yield from lapsed(studio, run)
    for pipeline, uid in run.coupled.items():
        other = runs.replay(studio, uid)
        status = other.status if other else "gone"
        message = f"The coupled {pipeline} run {uid} is {status}, not done."
        if status in ("cancelled", "gone"):
            yield Objection(message, Fix("Start another with ", retry_call(run, pipeline), "."))
        elif status != "done":
            fix = Fix("Finish it, then run ", Call("run_pipeline", "close", uid), ".")
            yield Objection(message, fix)


def lapsed(studio: Studio, run: Run) -> Iterator[Objection]:
    for name in filter(run.is_finished, run.steps):
        yield from unmet(studio, run, name)


def withdrawn(studio: Studio, run: Run) -> Iterator[Objection]:
    """What a closed run rested on, and no longer does. Its deliverables may have moved on."""
    for name in run.steps:
        yield from withdrawn_from(studio, run, name)


def withdrawn_from(studio: Studio, run: Run, name: str) -> Iterator[Objection]:
    if run.state(name) != "verified":
        yield from unmet(studio, run, name)
        return
    gate, written = studio.index.find(run.gates[name]), evidence(studio, run, name)
    yield from not_as_opened(studio, run.gates[name], gate)
    passes = [event for event in written if event["data"]["verdict"] == "pass"]
    if gate and not any(receipts.is_genuine(studio, event) for event in passes):
        message = f"The latest receipt for `{name}` of {run.label} is a fail, changed or missing."
        yield Objection(message, _have_it_verified(run.steps[name], gate))


def last_judgment(studio: Studio, run: Run, name: str) -> Logged | None:
    """The latest receipt, approval or rejection at a gate, whether or not it stands."""
    is_skipped = run.state(name) == "skipped"
    uids = [run.skips[name].gate] if is_skipped else run.subjects(name)
    if is_skipped or run.steps[name].kind == APPROVAL:
        kinds = (principals.APPROVED, principals.REJECTED)
        acts = [act for uid in uids if (act := principals.last_act(studio, uid, *kinds))]
        acts = [act for act in acts if act["type"] == principals.REJECTED] or acts
    else:
        acts = evidence(studio, run, name)
    return max(acts, key=lambda act: act["clock"], default=None)


def unmet(studio: Studio, run: Run, name: str) -> Iterator[Objection]:
    """Nothing, when the receipt or approval that a step needs stands now."""
    step = run.steps[name]
    if run.state(name) == "skipped":
        yield from unapproved(studio, run.skips[name].gate)
        return
    if step.kind != WORK and not run.subjects(name):  # two clones each did half of what it awaited
        fix = Fix("Run ", retry_call(run, name), ".")
        yield Objection(f"The gate of `{name}` has not been opened.", fix)
    for uid in run.subjects(name):
        if step.kind == APPROVAL:
            yield from _unapproved_step(studio, run, name, uid)
        else:
            yield from _unverified_step(studio, run, name, uid)


def unapproved(studio: Studio, uid: str) -> Iterator[Objection]:
    entry = studio.index.find(uid)
    yield from not_as_opened(studio, uid, entry)
    if entry and not approvals.approval(studio, entry):
        message = f"{entry.label} needs a principal's approval of what it now says."
        yield Objection(message, _have_it_approved(uid))


def awaiting_approval(studio: Studio) -> Iterator[Entry]:
    """What open runs wait for a principal to approve, whatever its own status says."""
    for entry in studio.index.matching(type=RUN, status="active", area=VAULT):
        run = runs.replay(studio, entry.uid)
        if run is None:
            continue
        for name, step in run.steps.items():
            if step.kind == APPROVAL and run.state(name) == "ready":
                found = filter(None, map(studio.index.find, run.products(step.of)))
                yield from (e for e in found if not _is_approved_in_turn(studio, run, name, e))


def not_as_opened(studio: Studio, uid: str, entry: Entry | None) -> Iterator[Objection]:
    if entry is None or entry.area == RECYCLED:
        fix = Fix("Run ", Call("recycle", uid, "--restore"), ", or get it from git.")
        yield Objection(f"{uid} is gone.", fix)
    elif entry.type == GATE:
        events = (e for e in studio.log.history(uid) if e["type"].startswith(EVENTS))
        changes = (c for e in events for c in e["data"].get("changes", ()) if c.get("uid") == uid)
        opened: Fields = next((change.get("set", {}) for change in changes), {})
        for name in ("title", "member_of", *worklog.REQUIREMENTS):
            if as_recorded(entry.fields.get(name)) != opened.get(name):
                message = f"`{name}` of {entry.label} was changed by hand."
                yield Objection(message, Fix("Put it back as ", Call("show", uid), " records it."))


def retry_call(run: Run, name: str) -> Call:
    return Call("run_pipeline", "retry", run.uid, name)


def verify_call(step: Step, gate: Entry) -> Call:
    if gate.texts("checks") and step.instrument in ("", receipts.BUILD):
        return Call("verify", gate.uid)
    instrument = ["--instrument", step.instrument] if step.instrument else []
    return Call("verify", gate.uid, *instrument, "--verdict", "pass", "--evidence", "TEXT")


def _have_it_verified(step: Step, gate: Entry) -> Fix:
    return Fix("Someone who did not do the work runs ", verify_call(step, gate), ".")


def _have_it_approved(uid: str) -> Fix:
    return Fix("Ask the principal to run ", Call("approve", uid, by_person=True), ".")


def _unapproved_step(studio: Studio, run: Run, name: str, uid: str) -> Iterator[Objection]:
    entry, faults = studio.index.find(uid), list(unapproved(studio, uid))
    if faults or entry is None:
        yield from faults
    elif entry.type != GATE and not _is_approved_in_turn(studio, run, name, entry):
        message = f"{entry.label} was approved before the turn of `{name}` came."
        yield Objection(message, _have_it_approved(uid))
    else:
        yield from specs.incomplete(studio, entry)


def _is_approved_in_turn(studio: Studio, run: Run, name: str, entry: Entry) -> bool:
    """An approval from another run, or from before the review that precedes it, is not this one."""
    act, before = approvals.approval(studio, entry), run.steps[name].after
    last = {run.outcomes[other].act_id for other in before if other in run.outcomes}
    turn = (e["clock"] for e in studio.log.history(run.uid) if e["data"].get("act_id") in last)
    return act is not None and act["clock"] > max(turn, default=0)


def _unverified_step(studio: Studio, run: Run, name: str, uid: str) -> Iterator[Objection]:
    step, gate = run.steps[name], studio.index.find(uid)
    faults = list(not_as_opened(studio, uid, gate))
    if faults or gate is None:
        yield from faults
        return
    if is_outdated(studio, run, name):
        yield Objection(
            f"The criteria, behaviours or checks behind `{name}` changed since it opened.",
            Fix("Put them back, or open a new gate with ", retry_call(run, name), "."),
        )
        return
    fix = _have_it_verified(step, gate)
    for objection in receipts.shortfalls(studio, gate):
        yield objection._replace(fix=fix)
    for written in evidence(studio, run, name):
        if step.instrument not in ("", *written["data"]["instruments"]):
            yield Objection(f"`{name}` needs a {step.instrument} receipt.", fix)
        elif step.instrument == receipts.COLD_BOOT and _knew_the_work(studio, run, name, written):
            message = f"{written['actorname']} had worked on {run.label}, so was not cold."
            yield Objection(message, Fix("A new tester runs ", verify_call(step, gate), "."))


def _knew_the_work(studio: Studio, run: Run, name: str, written: Logged) -> bool:
    """A gate's executors are fixed as it opens, and miss the parallel steps and coupled runs."""
    members = runs.family(studio, runs.head(studio, run))
    uids = {uid for member in members for uid in (member.uid, *member.gates.values())}
    return any(
        event["actor"] == written["actor"]
        and event["clock"] < written["clock"]
        and event["type"] in (f"{EVENTS}completed", worklog.RECEIPT_WRITTEN)
        and (event["subject"], event["data"].get("step")) != (run.uid, name)
        for uid in uids - {run.gates[name]}
        for event in studio.log.history(uid)
    )
