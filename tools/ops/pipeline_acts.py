"""Start a pipeline run and move it on. Each act is a line of the run's log and an event."""

import json
import os
from collections.abc import Iterable
from typing import Any

from common import terminal
from common.changes import appended, edited, mint_uid, new_entry
from common.commit import commit
from common.studio import Studio
from errors import BadInput, Call, Fix, Refused, refuse_if
from host import clock
from rules.process import pipelines, run_gates, runs
from rules.process.pipelines import APPROVAL, VERIFICATION, WORK, Step
from rules.process.playbooks import name_of
from rules.process.runs import Run
from rules.proof import independence, receipts
from rules.proof.deliverables import MISSING, folder_of, hashes
from store.entry import OWN, VAULT, Entry, Fields, is_uid
from store.events import LOG, Actor, Event
from store.journal import Change


class Act:
    """All that one command changes, in any number of runs, for one commit. Needs the lock."""

    def __init__(self, studio: Studio, actor: Actor) -> None:
        self.studio, self.actor = studio, actor
        self.changes: list[Change] = []
        self.events: list[Event] = []
        self.executors: dict[str, list[str]] = {}  # by gate

    def commit(self) -> None:
        if self.events:
            commit(self.studio, self.changes, *self.events)

    def start(
        self, template: Entry, title: str | None, above: str | None, parent: str | None = None
    ) -> Run:
        studio = self.studio
        if template.status == "retired":
            fix = Fix("See ", Call("query", "--type", "pipeline"), ".")
            raise Refused(f"{template.label} is retired.", fix)
        steps, name = pipelines.steps_of(studio, template), name_of(template)
        title = " ".join((title or "").split()) or f"{template.title}, {clock.today()}"
        uid, project = mint_uid(studio), mint_uid(studio)
        version = template.text("version") or "1"
        facts = {"pipeline": name, "version": version, "template_hash": template.hash}
        brief = f"The work of the {name} run [[{uid}]]."
        parents = [above] if above else []
        self._create("project", title, {"uid": project, "member_of": parents}, brief)
        fields = {"uid": uid, **facts, "member_of": [project]}
        self._create(runs.RUN, f"Run: {title}", fields, f"`run_pipeline status {uid}` shows it.")
        coupled = {
            name_of(other): self.start(other, f"{title} ({name_of(other)})", project, uid).uid
            for other in pipelines.coupled_to(studio, template)
        }
        start = runs.Start(
            pipeline=name,
            version=version,
            template_hash=template.hash,
            title=title,
            project=project,
            parent=parent,
            steps=[step._asdict() for step in steps.values()],
            coupled=coupled,
        )
        current = Run(uid, start, self.actor.uid)
        self._record(current, "started", **start)
        return current

    def complete(
        self, current: Run, step: Step, note: str, entry: str | None, deliverables: list[str]
    ) -> None:
        if step.kind != WORK and (entry or deliverables):
            raise BadInput(f"`{step.id}` is a gate and produces nothing.", "Give only --note.")
        refuse_if(run_gates.may_finish(self.studio, current, step.id))
        refuse_if(run_gates.unmet(self.studio, current, step.id))
        made = self.studio.index.get(entry) if entry else None
        if step.produces and not (made and made.type == step.produces and made.area == VAULT):
            create = Call("create", step.produces, "TITLE")
            fix = Fix("Write one with ", create, ", and give it as --entry UID.")
            raise Refused(f"`{step.id}` must produce a {step.produces}.", fix)
        if made and made.area not in (VAULT, OWN):
            raise BadInput(f"{made.label} is {made.area}.", "Name a live entry of this Studio.")
        _require_deliverables(self.studio, current, deliverables)
        facts = {"note": note, "entry": made.uid if made else None, "deliverables": deliverables}
        self._record(current, "completed", step=step.id, state=runs.FINISHED[step.kind], **facts)

    def fail(self, current: Run, step: Step, reason: str) -> None:
        refuse_if(run_gates.may_finish(self.studio, current, step.id))
        self._record(current, "failed", step=step.id, state="failed", note=reason)

    def retry(self, current: Run, step: Step, reason: str) -> None:
        if current.state(step.id) == "waiting":
            refuse_if(run_gates.may_finish(self.studio, current, step.id))
        later = [n for n in current.steps if step.id in pipelines.upstream(current.steps, n)]
        self._record(current, "retried", step=step.id, reset=[step.id, *later], note=reason)

    def skip(self, current: Run, step: Step, reason: str) -> None:
        if current.state(step.id) != "failed":
            refuse_if(run_gates.may_finish(self.studio, current, step.id))
        asked = current.skips.get(step.id)
        if asked and reason in ("", asked.reason):
            refuse_if(run_gates.unapproved(self.studio, asked.gate))
            self._record(current, "skipped", step=step.id, state="skipped", note=asked.reason)
            return
        if not reason:
            raise BadInput("A skip needs a reason.", 'Give --reason "why".')
        title = f"Skip {step.id} of {current.title}: {terminal.shorten(reason, 100)}"
        gate = self._gate(current, step, title, {"status": "approval"}, reason)
        self._record(current, "skip-asked", step=step.id, gate=gate, note=reason)
        self.commit()
        message = f"To skip `{step.id}` needs a principal's approval, which {gate} now asks for."
        again = Call("run_pipeline", "skip", current.uid, step.id)
        fix = Fix("After ", Call("approve", gate, by_person=True), ", run ", again, ".")
        raise Refused(message, fix, run=current.uid, gate=gate)

    def pause(self, current: Run, reason: str) -> None:
        self._record(current, "paused", note=reason)

    def resume(self, current: Run) -> None:
        self._record(current, "resumed", note="")

    def close(self, current: Run) -> None:
        refuse_if(run_gates.may_close(self.studio, current))
        self._record(current, "closed", note="")

    def cancel(self, current: Run, reason: str) -> None:
        if not self.actor.principal and self.actor.uid != current.starter:
            starter = self.studio.actors.name_of(current.starter)
            raise Refused(f"{starter} started {current.label}.", "Ask them, or a principal.")
        for member in runs.family(self.studio, current):
            if member.is_open:
                self._record(member, "cancelled", note=reason)

    def recouple(self, current: Run, name: str) -> None:
        old = runs.replay(self.studio, current.coupled[name])
        if old and old.status != "cancelled":
            raise Refused(f"{old.label} is {old.status}.", "Only a cancelled run is replaced.")
        template, title = pipelines.named(self.studio, name), f"{current.title} ({name})"
        new = self.start(template, title, current.project, current.uid)
        self._record(current, "coupled", coupled={name: new.uid})

    def _record(self, current: Run, act: str, **facts: Any) -> None:
        """Apply one act, open the gates that it makes ready, and end those that it settles."""
        were_open, status = current.open_gates(), current.status
        data = {"act_id": os.urandom(8).hex(), **facts}
        current.take_in(act, data, self.actor.uid)
        self.executors = {}
        if opened := self._open_ready(current):
            terms = {
                gate: run_gates.terms_hash(self.studio, current, current.steps[name])
                for name, gate in opened.items()
                if current.steps[name].kind == VERIFICATION
            }
            data |= {"opened": opened, "executors": self.executors, "terms": terms}
            current.gates |= opened
        self._set_status(were_open - current.open_gates(), "closed")
        if current.status != status:
            self._set_status([current.uid], current.status)
            self._set_status([current.project], current.status)
        line = {"time": clock.timestamp(), "actor": self.actor.name, "act": act, "data": data}
        self.changes.append(appended(self.studio, runs.log_path(current.uid), json.dumps(line)))
        # The first event carries the changes, so it is the one in a new gate's history.
        self.events.insert(0, Event(runs.EVENTS + act, self.actor, current.uid, data))

    def _open_ready(self, current: Run) -> dict[str, str]:
        opened = {}
        for name, step in current.steps.items():
            if step.kind == WORK or current.state(name) != "ready" or current.subjects(name):
                continue
            title = f"{name} of {current.title}"
            if step.kind == APPROVAL:
                account = _account(self.studio, current, step)
                fields = {"status": "approval"}
                opened[name] = self._gate(current, step, f"Approve {title}", fields, account)
            else:
                opened[name] = self._verification(current, step, f"Verify {title}")
        return opened

    def _verification(self, current: Run, step: Step, title: str) -> str:
        studio = self.studio
        made = current.products(step.of) + current.deliverables(step.of)
        specs = [studio.index.get(uid) for uid in current.products([step.criteria_from])]
        criteria = list(step.criteria)
        if not step.fires:
            criteria += (line for spec in specs for line in spec.texts("acceptance_criteria"))
        checks = [line for spec in specs for line in spec.texts(step.fires or "checks")]
        fields = {
            "acceptance_criteria": criteria,
            "checks": step.checks + checks,
            "deliverables": list(dict.fromkeys(made)),
        }
        gate = self._gate(current, step, title, fields, _account(studio, current, step))
        doers = {uid for name in step.of for uid in current.hands[name]}
        for entry in filter(None, (studio.index.find(uid) for uid in made if is_uid(uid))):
            doers |= independence.executors(studio, entry)
        if step.instrument == receipts.COLD_BOOT:  # whoever has seen the work is not cold
            for name in current.steps:
                if name != step.id:
                    doers |= current.hands[name]
                doers |= {event["actor"] for event in run_gates.evidence(studio, current, name)}
        self.executors[gate] = sorted(doers)
        return gate

    def _gate(self, current: Run, step: Step, title: str, fields: Fields, body: str) -> str:
        uid = mint_uid(self.studio)
        place = {"uid": uid, "run": current.uid, "step": step.id, "member_of": [current.project]}
        self._create(runs.GATE, " ".join(title.split()), place | fields, body)
        return uid

    def _create(self, kind: str, title: str, fields: Fields, body: str) -> None:
        given = {name: value for name, value in fields.items() if value}
        self.changes.append(new_entry(self.studio, self.actor, kind, title, given, body))

    def _set_status(self, uids: Iterable[str], status: str) -> None:
        for entry in filter(None, map(self.studio.index.find, uids)):
            if entry.area == VAULT and not entry.locked:
                self.changes.append(edited(self.studio, entry, {"status": status}))


def _require_deliverables(studio: Studio, current: Run, deliverables: list[str]) -> None:
    listed = runs.delivery(studio.index.get(current.project), deliverables)
    folder = folder_of(studio, listed)
    log = (studio.root / LOG).resolve()
    for name in deliverables:
        path = (folder / os.path.expanduser(name)).resolve()
        if not name.strip() or log.is_relative_to(path):
            message = f"The deliverable {name!r} is blank, or holds the ever-changing log."
            raise BadInput(message, "Name the files or folders that the step made.")
    for name, digest in hashes(studio, listed, folder).items():
        if digest == MISSING:
            raise BadInput(f"{name} does not exist.", f"Give its path from {folder}.")


def _account(studio: Studio, current: Run, step: Step) -> str:
    """What the verifier or the principal reads. A cold tester is told nothing of the work."""
    lines = []
    for name in step.of or pipelines.upstream(current.steps, step.id):
        outcome = current.outcomes[name]
        link = f" [[{outcome.entry}]]" if outcome.entry else ""
        who, note = studio.actors.name_of(outcome.actor), " ".join(outcome.note.split())
        lines.append(f"- `{name}` {outcome.state} ({who}){link} {note}".rstrip())
    if not lines or step.instrument == receipts.COLD_BOOT:
        return step.instructions
    return "\n\n".join([step.instructions, "## So far", "\n".join(lines)])
