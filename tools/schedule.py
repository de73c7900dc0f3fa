"""Run the Studio's jobs at their times. Nothing runs until a principal has enabled it.

`tick` starts whatever is due and is safe to run at any time, as often as you like: a job never
overlaps itself, and the runs that it missed become one. Have cron, launchd or systemd run it each
minute; `config` prints what they need.

Example:
    schedule setup --harness claude-code
    schedule enable superintendent executor
    schedule config systemd
    schedule tick

---
uid: "5c4ed01e"
type: tool
hub: link
---
"""

import os
import sys
import tempfile
from functools import partial

from common import cli, terminal
from common.cli import Arguments, Parser, Result, Tool, failure
from common.commit import commit
from common.studio import Studio
from common.verbs import worded
from crew import concurrency, dispatcher, harnesses, logins, pausing, roles
from crew.branches import Repository
from errors import BadInput, Call, Fix, explain
from formats import scheduler_entries
from formats.credentials import redacted
from host import clock, processes
from host.git import GitFailed
from ops.entries import create, edit
from rules.authority import principals
from rules.process import jobs
from rules.work import repo_places, unattended
from store.entry import Entry
from store.events import Actor, Event
from views import attention


def declare(parser: Parser) -> None:
    actions = parser.add_subparsers(dest="action")
    actions.add_parser("list", help="each job, its next time and its last result (the default)")
    actions.add_parser("tick", help="run what is due, and wait for it")
    setup = actions.add_parser("setup", help="choose the harness, and add the five jobs, disabled")
    setup.add_argument("--harness", metavar="NAME", help="claude-code, codex, opencode or gemini")
    cli.declare_key(setup)
    for name in ("enable", "disable"):
        switch = actions.add_parser(name, help=f"{name} jobs")
        switch.add_argument("jobs", nargs="+", metavar="JOB", help="a name, a uid, or `all`")
        cli.declare_key(switch)
    config = actions.add_parser("config", help="print the configuration that runs `tick`")
    systems = tuple(scheduler_entries.WRITERS)
    config.add_argument("system", choices=systems, help="the scheduler of this machine")


def run(studio: Studio, args: Arguments) -> Result:
    if args.action == "tick":
        return tick(studio)
    if args.action == "config":
        saved = logins.save(studio, studio.actors.find(args.actor) if args.actor else None)
        return {"system": args.system, "config": _config(studio, args.system), "saved": saved}
    if args.action in ("setup", "enable", "disable"):
        with studio.locked():
            actor = studio.actors.acting(args.actor)
            principals.require_principal(actor, "decide what runs unattended")
            roles.enlist(studio, actor)
            if args.action == "setup":
                _set_up(studio, actor, args.harness, args.key)
            else:
                _switch(studio, actor, args.jobs, args.action == "enable", args.key)
    return {"jobs": [_row(studio, job) for job in _jobs(studio)]}


def _jobs(studio: Studio) -> list[Entry]:
    return sorted(studio.index.entries("job"), key=_name)


def _name(job: Entry) -> str:
    return job.text("name") or job.title


def _set_up(studio: Studio, actor: Actor, harness: str | None, key: str | None) -> None:
    known = [*unattended.presets(studio)["harnesses"], *(studio.settings["harnesses"] or ())]
    if harness not in (None, *known):
        raise BadInput(f"There is no harness {harness!r}.", f"Use {', '.join(known)}.")
    if harness:
        settings = studio.index.get(studio.settings["uid"])
        edit(studio, actor, settings, {"harness": harness}, key=key)
    for job in unattended.presets(studio)["jobs"]:
        if job["name"] not in map(_name, _jobs(studio)):
            fields = {**job, "role": job["name"]}
            create(studio, actor, "job", job["name"].capitalize(), fields, key=key)


def _switch(studio: Studio, actor: Actor, references: list[str], on: bool, key: str | None) -> None:
    for job in [job for reference in references for job in _named(studio, reference)]:
        if on and job.text("role"):
            harnesses.chosen(studio)
        edit(studio, actor, studio.index.get(job.uid), {"enabled": True if on else None}, key=key)


def _named(studio: Studio, reference: str) -> list[Entry]:
    wanted = reference.lower()
    found = [job for job in _jobs(studio) if wanted in ("all", _name(job).lower(), job.uid)]
    if not found:
        fix = Fix(Call("schedule", "list", by_person=True), " lists the jobs.")
        raise BadInput(f"There is no job {reference!r}.", fix)
    return found


def _row(studio: Studio, job: Entry) -> Result:
    off, ended = jobs.why_off(studio, job), jobs.last(studio, job, jobs.FINISHED)
    due = None if off else jobs.due(studio, job)
    return {
        "uid": job.uid,
        "name": _name(job),
        "cron": job.text("cron"),
        "enabled": not off,
        "why_off": worded(off) or None,
        "next": due.astimezone(jobs.zone_of(job)).isoformat(timespec="minutes") if due else None,
        "last": {"time": ended["time"], **ended["data"]} if ended else None,
    }


def tick(studio: Studio) -> Result:
    logins.restore(studio)
    recovered = list(dispatcher.recover(studio))
    ran: list[Result] = []
    due = [job.uid for job in _jobs(studio) if _is_due(studio, job)]
    concurrency.side_by_side(studio, [partial(_run_if_due, uid=uid, ran=ran) for uid in due])
    result = {"ran": sorted(ran, key=lambda each: each["name"]), "recovered": recovered}
    if failed := [each["name"] for each in ran if each["outcome"] == "failed"]:
        fix = Fix(Call("schedule", "list"), " says why.")
        result |= failure(f"Failed: {', '.join(failed)}.", fix)
    return result


def _is_due(studio: Studio, job: Entry) -> bool:
    due = None if jobs.why_off(studio, job) else jobs.due(studio, job)
    return due is not None and due <= clock.now()


def _run_if_due(studio: Studio, uid: str, ran: list[Result]) -> None:
    with concurrency.holding(studio, f"job-{uid}") as is_free:
        with studio.locked():
            job = studio.index.get(uid)
            if not (is_free and _is_due(studio, job)):
                return
            started = _start(studio, job)
        try:
            data = _carry_out(studio, job)
        except Exception as error:  # noqa: BLE001 - one job's failure is recorded, and stops no other
            data = {"outcome": "failed", "detail": explain(error).message}
        data["detail"] = redacted(data["detail"])[-500:]
        _record(studio, jobs.FINISHED, uid, data, started)
        ran.append({"uid": uid, "name": _name(job), **data})


def _start(studio: Studio, job: Entry) -> str:
    begun, ended = (jobs.last(studio, job, kind) for kind in (jobs.STARTED, jobs.FINISHED))
    if begun and not (ended and ended.get("causationid") == begun["id"]):
        data = {"outcome": "interrupted", "detail": "Its process died."}
        _record(studio, jobs.FINISHED, job.uid, data, begun["id"])
    return _record(studio, jobs.STARTED, job.uid, {}, None)


def _record(studio: Studio, kind: str, uid: str, data: Result, cause: str | None) -> str:
    with studio.locked():
        by = studio.actors.party(unattended.DISPATCHER)
        return str(commit(studio, [], Event(kind, by, uid, data, causationid=cause))["id"])


def _carry_out(studio: Studio, job: Entry) -> Result:
    role, query = job.text("role"), job.text("query") or roles.ROUTINE
    if not role:
        return _run_command(studio, job.text("command"))
    harnesses.chosen(studio)
    if role == unattended.EXECUTOR:
        runs = dispatcher.dispatch(studio)
        detail = ", ".join(f"{each['uid']} {each['outcome']}" for each in runs)
        return {"outcome": "done" if runs else "idle", "detail": detail}
    if pause := pausing.in_force(studio, harnesses.name_of(studio)):
        return {"outcome": "idle", "detail": pausing.account(pause)}
    if role == "ghost":
        waiting = (need for need in attention.needs(studio) if need.kind in ("approve", "decide"))
        unguessed = [
            f"- {n.id} {n.title}" for n in waiting if not unattended.prediction(studio, n.id)
        ]
        if not unguessed:
            return {"outcome": "idle", "detail": ""}
        query += "\n\nThese wait:\n" + "\n".join(unguessed[:20])
    elif role == "maintenance":
        query += f"\n\nCI status:\n{_ci_status(studio)}"
    ran = roles.run_role(studio, role, query)
    return {
        "outcome": "failed" if ran["fault"] else "done",
        "detail": ran["fault"] or (ran["response"] or "")[:500],
        "cost": ran["cost"],
        "tokens": ran["tokens"],
        "transcript": ran["transcript"],
        "unconfined": ran["unconfined"],
    }


def _run_command(studio: Studio, command: str) -> Result:
    environment = {
        **os.environ,
        "TROPO_ACTOR": unattended.DISPATCHER,
        "TROPO_STUDIO": str(studio.root),
    }
    with tempfile.TemporaryFile() as output:
        shell, limit = processes.shell_command(command), harnesses.time_limit(studio)
        ending = processes.supervise(shell, studio.root, environment, output, limit)
        output.seek(max(0, output.seek(0, os.SEEK_END) - 2000))
        detail = ending.stopped or output.read().decode(errors="replace").strip()
    return {"outcome": "failed" if ending.exit_code else "done", "detail": detail}


def _ci_status(studio: Studio) -> str:
    """Read here, because a run has no credentials."""
    lines = []
    for project in studio.index.entries("project"):
        if project.meta_status == "Done" or not principals.is_authorised(studio, project, "repo"):
            continue
        for repo in project.texts("repo"):
            try:
                listed = Repository(repo_places.folder(studio, repo)).gh("run", "list", "-L5")
            except GitFailed as error:
                listed = f"Unknown: {error.message}"
            lines.append(f"{project.label}, {repo}:\n{redacted(listed[:2000]) or 'No runs.'}")
    return "\n\n".join(lines[:30]) or "No project has a repository."


def _config(studio: Studio, system: str) -> str:
    routine = scheduler_entries.Routine(
        name=f"tropo-{studio.settings['uid']}",
        command=[sys.executable, str(studio.kernel / "tools/schedule.py"), "tick"],
        search_path=os.environ.get("PATH", ""),  # or the harness would not be found
        log=str(studio.root / ".tropo-local/tick.log"),
    )
    return scheduler_entries.WRITERS[system](routine)


def _noting_saved(result: Result) -> str:
    """As a comment, since the whole is pasted into the scheduler's file."""
    config, saved = str(result["config"]), result["saved"]
    if not saved:
        return config
    note = f"Saved for `tick`, in {saved['file']}: {', '.join(saved['names'])}"
    if result["system"] == "launchd":
        return f"{config}\n<!-- {note.replace('--', '- -')} -->"
    return f"{config}\n# {note}"


def describe(result: Result) -> str:
    if "config" in result:
        return _noting_saved(result)
    if "ran" in result:  # silent when nothing was due, as cron likes it
        return "\n".join("{name}: {outcome}. {detail}".format(**job) for job in result["ran"])
    if not result["jobs"]:
        return "There are no jobs. Add the crew's with `make crew HARNESS=NAME`."
    rows = [("Job", "When", "Next", "Last")]
    for job in result["jobs"]:
        last = job["last"]
        ended = f"{last['time'][:16]} {last['outcome']} {last['detail']}" if last else ""
        upcoming = job["why_off"] or job["next"]
        rows.append((job["name"], job["cron"], upcoming, terminal.shorten(ended, 70)))
    lines = [terminal.table(rows)]
    if not any(job["enabled"] for job in result["jobs"]):
        lines.append(
            "Nothing runs yet. Try `make dispatch SMOKE=yes`, then `make crew ENABLE=all`."
        )
    lines.append("Jobs run only where a scheduler calls `tick`: see `make crew CONFIG=cron`.")
    return "\n".join(lines)


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
