"""Run a pipeline: steps in order, where a gate opens only on a receipt or an approval.

Each act writes a line of the run's log in vault/pipeline-runs/ and one event, together or not at
all. To resume a run in any later conversation, ask for its `next` steps.

Example:
    run_pipeline start dev-pipeline --title "Search"
    run_pipeline next 3fa9
    run_pipeline complete 3fa9 brief --entry 77c2 --note "Chose the second option."
    run_pipeline status 3fa9 --mermaid
    run_pipeline close 3fa9

---
uid: "7be41d09"
type: tool
hub: playbooks
---
"""

import json
import os
from collections.abc import Iterable
from itertools import groupby
from typing import Any

from common import terminal
from common.changes import appended, edited, mint_uid, new_entry
from common.cli import Arguments, Parser, Result, Tool, text_or_stdin
from common.commit import commit
from common.studio import Studio
from errors import BadInput, Refused, refuse_if
from host import clock
from rules.process import pipelines, runs
from rules.process.pipelines import APPROVAL, VERIFICATION, WORK, Step
from rules.process.playbooks import name_of, slug
from rules.process.runs import Run
from rules.proof import independence, receipts
from rules.proof.deliverables import MISSING, folder_of, hashes
from rules.vault import inboxes
from store.entry import OWN, VAULT, Entry, is_uid
from store.events import LOG, Actor, Event
from store.journal import Change

COMMANDS = {
    "status": "print each step's state",
    "next": "print the steps that can be done now, and how",
    "complete": "finish a step; a gate needs its receipt or approval first",
    "fail": "record that a step failed",
    "retry": "reopen a step and all after it, or restart a cancelled coupled pipeline",
    "skip": "ask to skip a step; once a principal has approved, skip it",
    "pause": "stop the run for now",
    "resume": "go on with a paused run",
    "cancel": "end the run, and those coupled to it, unfinished",
    "close": "end a run whose steps and coupled runs are all done",
}
_PAST = {"pause": "paused", "resume": "resumed", "cancel": "cancelled", "close": "closed"}
FILLS = {"ready": "#fff3bf", "failed": "#ffc9c9", "skipped": "#dee2e6", "waiting": "#ffffff"}


def declare(parser: Parser) -> None:
    commands = parser.add_subparsers(dest="command", required=True)
    start = commands.add_parser("start", help="begin a run, and those that are coupled to it")
    start.add_argument("pipeline", help="its name; `query --type pipeline` lists them")
    start.add_argument("--title", help="what this run is for")
    start.add_argument("--project", help="the project above it, which has the repo")
    listing = commands.add_parser("list", help="list the open runs")
    listing.add_argument("--all", action="store_true", help="ended ones too")
    listing.add_limit()
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose)
        command.add_argument("run", help="a run's uid, or a unique prefix of it")
        if name in ("complete", "fail", "retry", "skip"):
            command.add_argument("step", help="the step's id")
        if name == "status":
            command.add_argument("--mermaid", action="store_true", help="as a flowchart")
        elif name == "complete":
            command.add_argument("--note", type=text_or_stdin, default="", help="what was done")
            command.add_argument("--entry", metavar="UID", help="the entry that the step produced")
            made = "a file or folder that it made; receipts bind its hash"
            command.add_argument("--deliverable", action="append", default=[], help=made)
        elif name in ("fail", "retry", "skip", "pause", "cancel"):
            command.add_argument("--reason", type=text_or_stdin, default="", help="why")


def run(studio: Studio, args: Arguments) -> Result:
    if args.command == "list":
        found = [r for r in runs.all_runs(studio) if args.all or r.status in ("active", "paused")]
        page = found[args.offset :][: args.limit]
        return {"total": len(found), "runs": [runs.summary(each) for each in page]}
    if args.command == "status":
        shown = runs.view(studio, runs.get(studio, args.run))
        return shown | ({"mermaid": mermaid(shown)} if args.mermaid else {})
    if args.command == "next":
        return position(studio, runs.get(studio, args.run))
    with studio.locked():
        act = Act(studio, studio.actors.acting(args.actor))
        if args.command == "start":
            above = _project(studio, args.project) if args.project else None
            current = act.start(pipelines.named(studio, args.pipeline), args.title, above)
        else:
            current = runs.get(studio, args.run)
            _carry_out(act, current, args)
        act.land()
    return position(studio, current)


def _project(studio: Studio, reference: str) -> str:
    entry = inboxes.place(studio, reference)
    if (entry.type, entry.area) != ("project", VAULT):
        raise BadInput(f"{entry.label} is not a live project.", "See `query --type project`.")
    return entry.uid


def _carry_out(act: "Act", current: Run, args: Arguments) -> None:
    command, reason = args.command, getattr(args, "reason", "").strip()
    if current.status == runs.STATUS_AFTER.get(_PAST.get(command, "")):
        return  # so that a caller that was cut off can safely repeat itself
    if current.status in ("done", "cancelled"):
        message = f"{current.label} is {current.status}."
        raise Refused(message, f"Begin another with `run_pipeline start {current.pipeline}`.")
    if current.status == "paused" and command not in ("resume", "cancel"):
        raise Refused(f"{current.label} is paused.", f"Run `run_pipeline resume {current.uid}`.")
    if command in ("fail", "cancel") and not reason:
        raise BadInput(f"To {command} needs a reason.", 'Give --reason "why".')
    if command == "complete":
        act.complete(current, _step(current, args.step), args.note, args.entry, args.deliverable)
    elif command == "retry" and slug(args.step) in current.coupled.keys() - current.steps.keys():
        act.recouple(current, slug(args.step))
    elif command in ("fail", "retry", "skip"):
        getattr(act, command)(current, _step(current, args.step), reason)
    elif command == "cancel":
        act.cancel(current, reason)
    else:
        refuse_if(runs.may_close(act.studio, current) if command == "close" else ())
        act.record(current, _PAST[command], note=reason)


def _step(current: Run, name: str) -> Step:
    if slug(name) not in current.steps:
        message = f"{current.label} has no step {name!r}."
        raise BadInput(message, f"Its steps are: {', '.join(current.steps)}.")
    return current.steps[slug(name)]


class Act:
    """All that one command changes, in any number of runs, for one commit. Needs the lock."""

    def __init__(self, studio: Studio, actor: Actor) -> None:
        self.studio, self.actor = studio, actor
        self.changes: list[Change] = []
        self.events: list[Event] = []
        self.executors: dict[str, list[str]] = {}  # by gate

    def land(self) -> None:
        if self.events:
            commit(self.studio, self.changes, *self.events)

    def start(
        self, template: Entry, title: str | None, above: str | None, parent: str | None = None
    ) -> Run:
        studio = self.studio
        if template.status == "retired":
            raise Refused(f"{template.label} is retired.", "See `query --type pipeline`.")
        steps, name = pipelines.steps_of(studio, template), name_of(template)
        title = " ".join((title or "").split()) or f"{template.title}, {clock.today()}"
        uid, project = mint_uid(studio), mint_uid(studio)
        facts = {"pipeline": name, "version": template.text("version") or "1"}
        facts["template_hash"] = template.hash
        brief = f"The work of the {name} run [[{uid}]]."
        self._create("project", title, {"uid": project, "member_of": above and [above]}, brief)
        fields = {"uid": uid, **facts, "member_of": [project]}
        self._create(runs.RUN, f"Run: {title}", fields, f"`run_pipeline status {uid}` shows it.")
        coupled = {
            name_of(other): self.start(other, f"{title} ({name_of(other)})", project, uid).uid
            for other in pipelines.coupled_to(studio, template)
        }
        pinned = {**facts, "title": title, "project": project, "parent": parent}
        start = {**pinned, "steps": [step._asdict() for step in steps.values()], "coupled": coupled}
        current = Run(uid, start, self.actor.uid)
        self.record(current, "started", **start)
        return current

    def complete(
        self, current: Run, step: Step, note: str, entry: str | None, deliverables: list[str]
    ) -> None:
        if step.kind != WORK and (entry or deliverables):
            raise BadInput(f"`{step.id}` is a gate and produces nothing.", "Give only --note.")
        refuse_if(runs.may_finish(self.studio, current, step.id))
        refuse_if(runs.unmet(self.studio, current, step.id))
        made = self.studio.index.get(entry) if entry else None
        if step.produces and not (made and made.type == step.produces and made.area == VAULT):
            fix = f"Write one with `create {step.produces} TITLE`, and give it as --entry UID."
            raise Refused(f"`{step.id}` must produce a {step.produces}.", fix)
        if made and made.area not in (VAULT, OWN):
            raise BadInput(f"{made.label} is {made.area}.", "Name a live entry of this Studio.")
        listed = runs.delivery(self.studio.index.get(current.project), deliverables)
        folder = folder_of(self.studio, listed)
        log = (self.studio.root / LOG).resolve()
        for name in deliverables:
            if not name.strip() or log.is_relative_to(
                (folder / os.path.expanduser(name)).resolve()
            ):
                message = f"The deliverable {name!r} is blank, or holds the ever-changing log."
                raise BadInput(message, "Name the files or folders that the step made.")
        for name, digest in hashes(self.studio, listed, folder).items():
            if digest == MISSING:
                raise BadInput(f"{name} does not exist.", f"Give its path from {folder}.")
        facts = {"note": note, "entry": made and made.uid, "deliverables": deliverables}
        self.record(current, "completed", step=step.id, state=runs.FINISHED[step.kind], **facts)

    def fail(self, current: Run, step: Step, reason: str) -> None:
        refuse_if(runs.may_finish(self.studio, current, step.id))
        self.record(current, "failed", step=step.id, state="failed", note=reason)

    def retry(self, current: Run, step: Step, reason: str) -> None:
        if current.state(step.id) == "waiting":
            refuse_if(runs.may_finish(self.studio, current, step.id))
        later = [n for n in current.steps if step.id in pipelines.upstream(current.steps, n)]
        self.record(current, "retried", step=step.id, reset=[step.id, *later], note=reason)

    def skip(self, current: Run, step: Step, reason: str) -> None:
        if current.state(step.id) != "failed":
            refuse_if(runs.may_finish(self.studio, current, step.id))
        asked = current.skips.get(step.id)
        if asked and reason in ("", asked["reason"]):
            refuse_if(runs.unapproved(self.studio, asked["gate"]))
            self.record(current, "skipped", step=step.id, state="skipped", note=asked["reason"])
            return
        if not reason:
            raise BadInput("A skip needs a reason.", 'Give --reason "why".')
        title = f"Skip {step.id} of {current.title}: {terminal.shorten(reason, 100)}"
        gate = self._gate(current, step, title, {"status": "approval"}, reason)
        self.record(current, "skip-asked", step=step.id, gate=gate, note=reason)
        self.land()
        message = f"To skip `{step.id}` needs a principal's approval, which {gate} now asks for."
        fix = f"After `make approve ID={gate}`, run `run_pipeline skip {current.uid} {step.id}`."
        raise Refused(message, fix, run=current.uid, gate=gate)

    def cancel(self, current: Run, reason: str) -> None:
        if not self.actor.principal and self.actor.uid != current.starter:
            starter = self.studio.actors.name_of(current.starter)
            raise Refused(f"{starter} started {current.label}.", "Ask them, or a principal.")
        for member in runs.family(self.studio, current):
            if member.status in ("active", "paused"):
                self.record(member, "cancelled", note=reason)

    def recouple(self, current: Run, name: str) -> None:
        old = runs.replay(self.studio, current.coupled[name])
        if old and old.status != "cancelled":
            raise Refused(f"{old.label} is {old.status}.", "Only a cancelled run is replaced.")
        template, title = pipelines.named(self.studio, name), f"{current.title} ({name})"
        new = self.start(template, title, current.project, current.uid)
        self.record(current, "coupled", coupled={name: new.uid})

    def record(self, current: Run, act: str, **facts: Any) -> None:
        """Apply one act, open the gates that it makes ready, and end those that it settles."""
        were_open, status = runs.open_gates(current), current.status
        data = {"act_id": os.urandom(8).hex(), **facts}
        current.take_in(act, data, self.actor.uid)
        self.executors = {}
        if opened := self._open_ready(current):
            terms = {
                gate: runs.terms_hash(self.studio, current, current.steps[name])
                for name, gate in opened.items()
                if current.steps[name].kind == VERIFICATION
            }
            data |= {"opened": opened, "executors": self.executors, "terms": terms}
            current.gates |= opened
        self._set_status(were_open - runs.open_gates(current), "closed")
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
            if step.kind == WORK or current.state(name) != "ready" or runs.subjects(current, name):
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
        criteria = [line for spec in specs for line in spec.texts("acceptance_criteria")]
        checks = [line for spec in specs for line in spec.texts(step.fires or "checks")]
        fields = {
            "acceptance_criteria": step.criteria + ([] if step.fires else criteria),
            "checks": step.checks + checks,
            "deliverables": list(dict.fromkeys(made)),
        }
        gate = self._gate(current, step, title, fields, _account(studio, current, step))
        doers = {uid for name in step.of for uid in current.hands[name]}
        for entry in filter(None, (studio.index.find(uid) for uid in made if is_uid(uid))):
            doers |= independence.executors(studio, entry)
        if step.instrument == receipts.COLD_BOOT:  # whoever has seen the work is not cold
            for name in current.steps:
                doers |= current.hands[name] if name != step.id else set()
                doers |= {event["actor"] for event in runs.evidence(studio, current, name)}
        self.executors[gate] = sorted(doers)
        return gate

    def _gate(self, current: Run, step: Step, title: str, fields: dict[str, Any], body: str) -> str:
        uid = mint_uid(self.studio)
        place = {"uid": uid, "run": current.uid, "step": step.id, "member_of": [current.project]}
        self._create(runs.GATE, " ".join(title.split()), place | fields, body)
        return uid

    def _create(self, kind: str, title: str, fields: dict[str, Any], body: str) -> None:
        given = {name: value for name, value in fields.items() if value}
        self.changes.append(new_entry(self.studio, self.actor, kind, title, given, body))

    def _set_status(self, uids: Iterable[str], status: str) -> None:
        for entry in filter(None, map(self.studio.index.find, uids)):
            if entry.area == VAULT and not entry.locked:
                self.changes.append(edited(self.studio, entry, {"status": status}))


def _account(studio: Studio, current: Run, step: Step) -> str:
    """What the verifier or the principal reads. A cold tester is told nothing of the work."""
    lines = []
    for name in step.of or pipelines.upstream(current.steps, step.id):
        outcome = current.outcomes[name]
        link = f" [[{outcome['entry']}]]" if outcome.get("entry") else ""
        who, note = studio.actors.name_of(outcome["actor"]), " ".join(outcome["note"].split())
        lines.append(f"- `{name}` {outcome['state']} ({who}){link} {note}".rstrip())
    told = lines and step.instrument != receipts.COLD_BOOT
    return "\n\n".join([step.instructions, *(["## So far", "\n".join(lines)] if told else [])])


def position(studio: Studio, current: Run) -> Result:
    """The run, and in `next` each step that can be taken now, with the commands that do it."""
    ready = [s for s in current.steps.values() if current.state(s.id) in ("ready", "failed")]
    found = [
        {
            "step": step.id,
            "instructions": step.instructions,
            "commands": _how(studio, current, step),
        }
        for step in (ready if current.status == "active" else ())
    ]
    problems = list(runs.lapsed(studio, current)) if current.status == "active" else []
    for name in (str(each["step"]) for each in found):
        if runs.evidence(studio, current, name) or runs.is_outdated(studio, current, name):
            problems += runs.unmet(studio, current, name)
    told = [problem._asdict() for problem in dict.fromkeys(problems)]
    return {**runs.view(studio, current), "next": found, "problems": told}


def _how(studio: Studio, current: Run, step: Step) -> list[str]:
    skipping = []
    if asked := current.skips.get(step.id):
        waits = any(runs.unapproved(studio, asked["gate"]))
        after = f", after `make approve ID={asked['gate']}`" if waits else ""
        skipping = [f"run_pipeline skip {current.uid} {step.id}   # instead{after}"]
    if current.state(step.id) == "failed" or runs.is_outdated(studio, current, step.id):
        return [f"run_pipeline retry {current.uid} {step.id}", *skipping]
    needed = runs.subjects(current, step.id) if any(runs.unmet(studio, current, step.id)) else []
    first = [
        f"{runs.verify_command(step, entry)}   # by someone who did not do the work"
        if step.kind == VERIFICATION
        else f"make approve ID={entry.uid}   # by a principal"
        for entry in filter(None, map(studio.index.find, needed))
    ]
    flag = " --entry UID" if step.produces else ""
    return [*first, f"run_pipeline complete {current.uid} {step.id}{flag}", *skipping]


def mermaid(shown: Result) -> str:
    """Names are slugs, so none can end its label."""
    node = {step["id"]: f"s{number}" for number, step in enumerate(shown["steps"])}
    lines = []
    by_stage = sorted(shown["steps"], key=lambda step: step["stage"])
    for number, (stage, steps) in enumerate(groupby(by_stage, lambda step: step["stage"])):
        boxes = ['{0}["{id}<br/>{state}"]:::{state}'.format(node[s["id"]], **s) for s in steps]
        lines += [f'subgraph g{number}["{stage}"]', *boxes, "end"] if stage else boxes
    lines += (f"{node[before]} --> {node[after]}" for before, after in shown["edges"])
    for state in sorted({step["state"] for step in shown["steps"]}):
        lines.append(f"classDef {state} fill:{FILLS.get(state, '#b2f2bb')},color:#000")
    return "\n    ".join(["flowchart TD", *lines])


def describe(result: Result) -> str:
    progress = "{status}, {finished} of {step_count} steps"
    if "runs" in result:
        rows = [(r["run"], r["pipeline"], r["title"], progress.format(**r)) for r in result["runs"]]
        return f"{terminal.table(rows)}\n{len(rows)} of {result['total']}" if rows else "No runs."
    if "mermaid" in result:
        return str(result["mermaid"])
    lines = [f'Run {{run}} "{{title}}" ({{pipeline}} {{version}}): {progress}'.format(**result)]
    if "next" not in result:
        columns = ("stage", "id", "state", "by", "entry")
        lines.append(terminal.table(([s[c] or "" for c in columns] for s in result["steps"]), "  "))
    lines += (f"Coupled: {{run}} {{pipeline}}, {progress}".format(**r) for r in result["coupled"])
    for step in result.get("next", ()):
        lines += ["", terminal.style(f"Now: {step['step']}", "bold")]
        lines += [step["instructions"], ""] if step["instructions"] else []
        lines += (f"  {command}" for command in step["commands"])
    lines += ("\n{message}\nFix: {fix}".format(**each) for each in result.get("problems", ()))
    if result["status"] == "paused":
        lines.append(f"Next: run_pipeline resume {result['run']}")
    elif result["status"] == "active" and result["finished"] == result["step_count"]:
        left = (
            f"next {r['run']}" for r in result["coupled"] if r["status"] in ("active", "paused")
        )
        command = next(left, f"close {result['run']}")
        lines.append(f"Every step is finished. Next: run_pipeline {command}")
    return "\n".join(lines)


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
