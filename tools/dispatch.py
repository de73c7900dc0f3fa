"""Run the crew's ready tasks in the harness, have each reviewed, and land what may land.

Each run has a private clone and a branch. One runs in a project, or as many as its `parallel`
says, and they land through a queue, each checked on the tip. A conflict goes back to its author.
Locked work stays a draft, gated work waits for a decision, and open work lands. Whatever else goes
wrong queues a decision and keeps the branch.
It first carries out the decisions that have been made since, and looks at open pull requests.
A usage limit or a failed login pauses the harness, and the work goes on at a later dispatch.
The crew is the executor and each agent with `unattended: true`, which also wakes to reply.
With --plan it builds nothing: the planner drafts tasks, which wait for a principal's approval.
With --watch it stays up, as this machine's supervisor: it runs each task when that is ready and
each job at its time, and spends nothing in between.

Example:
    dispatch --dry-run
    dispatch
    dispatch 3fa9
    dispatch --plan "Keep baskets across restarts" --project 7c1e
    dispatch --watch --serve
    dispatch --smoke
    dispatch --running 3fa9
    dispatch --stop 3fa9

Outcomes:
- landed: the task is done, or in review if it needs more.
- queued: it waits for a principal, because of `gated`, `approval_required`, a flag, an uncommitted
  file in the way, a credential that it would push, a severe finding that cannot go to a pull
  request (no working `gh`, or it builds on waiting work), or a delicate change. That is one to a
  submodule, a hook, a filter's script, a file that git's settings include, a file outside `repo`,
  or one that steers a harness (`steering` in .tropo/crew.json).
- drafted: the grant is `locked`, or was lost meanwhile. `git merge --squash BRANCH`, commit,
  accept.
- pull-request: the project lands so, or a finding in any round was severe. The branch goes to your
  push remote, or else origin, and the request to the repository that your branch follows.
- failed, unreviewed, conflict, timed-out, unchanged, forbidden: the task is blocked. Accept to run
  it again, or reject to leave it. `unreviewed` includes criteria that changed after the review.
  `forbidden` work touches the kernel, the log, the tracker or a Studio's protected files.
- declined: its pull request was closed unmerged. The same choice is yours.
- stopped, interrupted: the same, but accepting goes on from its branch.
- paused: a limit, a login, an outage, a budget or a question. It goes on by itself.
- withdrawn: the task was cancelled, blocked, reassigned, locked or removed meanwhile.
- sent-back, rebuilt: it will run again, after a rejection or since the work below it changed. So
  will work that clashed on the tip, up to three times. deferred: it cannot land yet, and says why.
  left-blocked: you rejected running it again.

Runs:
- Only a principal, or a job that one enabled, starts a run. Its branch is tropo/TASK-RUN. A grant
  can narrow during a run, and never widen.
- A reviewer starts in an empty folder, since a harness obeys the files where it starts. It gets
  none of the Studio's tools, and 300,000 characters of the diff.
- Landing is a fast-forward, in all of a project's checkouts or none, with the trailer `Task: UID`.
  A Studio in git is then committed, with no hook or signature. The branch goes, and the task's
  others move to refs/tropo/shelved/ unless you have added to them.
- A stopped harness has three seconds to report its cost. All that it started is then killed, also
  if the dispatcher is. The next dispatch saves its work, unless a reboot emptied the temporary
  folder.
- .tropo-local/runs/RUN/ has the transcripts and any clone that could not be fetched. Its kept/ has
  stashes, other branches, nested histories and ignored files, less caches and packages.
- A pause lasts until the reset that the harness names, if within eight days, or five minutes,
  doubling up to an hour. `dispatch` then exits with 1. Three tasks in a row that fail at once also
  pause a harness.
- A process may print 256 MiB. A call to a tool (`relayed` in .tropo/crew.json) may take 4 MiB and
  290 seconds; a push or a call to `gh`, 120 seconds.
- Tokens are those in and out, cached ones included. Codex uses its own sandbox only without ours.
- A pull request's branch carries any unpushed commits that it started from. Work that began before
  `push` was set or changed lands only once you have pushed those. Nothing builds on it meanwhile.
- A landing that loses the Studio's remote leaves its changes to entries in place until it is tried
  again, since another machine may have taken it over.
- Changes to entries can be read while their run lasts, but no agent may start a task that the run
  made, changed or unblocked. An author whose work comes back finds them in place, unless its run
  failed. Not held are messages, memories, notes on the task, what a role or an agent that wakes to
  reply is allowed to write, and an unconfined run's hand edits to other entries.
- The supervisor looks once a minute besides, runs tasks whether or not the executor's job is
  enabled, and restarts after a kernel update. --install saves the harness's variables too.

Your repository:
- A run's clone needs git 2.34. It has your settings, attributes, excludes and tags, and is as
  sparse, partial or shallow as yours. A subfolder as `repo` is where it starts.
- Filters such as git-crypt use your keys and scripts. If one fails in the sandbox, so does the run.
  New Git LFS files come back to your store. A nested .git lands as plain files.
- Work must pass your pre-commit and commit-msg hooks, confined. No hook runs in your checkout.
- Work in a checked-out submodule comes back to a branch there, which you must push.
- A run's commits are unsigned. So none starts under merge.verifySignatures, nor under
  commit.gpgSign until `git config tropo.allowUnsigned true`.
- `preview` runs the branch's code unconfined, so not after a severe finding or a steering change.

---
uid: "d159a7c4"
type: tool
hub: link
---
"""

import sys
from contextlib import suppress
from importlib.util import find_spec

from common.cli import Arguments, Parser, Result, Tool, failure, natural, text_or_stdin
from common.studio import Studio
from common.verbs import typed, worded
from crew import (
    answering,
    dispatcher,
    drafting,
    harnesses,
    logins,
    pausing,
    roles,
    smoke,
)
from crew.choosing import Planned, plan
from crew.dispatcher import dispatch
from crew.recovering import recover
from errors import BadInput, Call, Fix, Refused
from formats import plain_text
from formats.streams.updates import Update
from host import bubblewrap, environment, services
from ops import here, planning
from rules.authority import principals
from rules.work import grants
from rules.work.unattended import EXECUTOR, PAUSED
from store import run_files
from store.events import Actor
from store.run_files import Status
from views import evidence_text, run_text, work_evidence
from views.live_runs import live_runs


def declare(parser: Parser) -> None:
    parser.add_argument("task", nargs="?", help="only this one")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--dry-run", action="store_true", help="show the plan, and start nothing")
    mode.add_argument("--smoke", action="store_true", help="prove the harness on one tiny task")
    mode.add_argument(
        "--running", action="store_true", help="list this machine's runs, or show one task's"
    )
    mode.add_argument("--stop", metavar="TASK", help="end its run now, and keep the work")
    mode.add_argument("--watch", action="store_true", help="stay up, and run work as it comes")
    mode.add_argument("--unpause", action="store_true", help="try paused harnesses again now")
    mode.add_argument(
        "--plan", type=text_or_stdin, metavar="TEXT", help="have the planner draft tasks for this"
    )
    parser.add_argument(
        "--project", metavar="UID", help="with --plan; by default, that of this repository"
    )
    parser.add_argument(
        "--limit", type=natural, default=10, metavar="N", help="start at most N runs (default 10)"
    )
    watching = parser.add_argument_group("with --watch")
    watching.add_argument("--serve", action="store_true", help="also serve the app")
    watching.add_argument("--port", type=natural, metavar="N", help="the app's; 0 picks one")
    watching.add_argument("--public-url", metavar="URL", help="the address of a tunnel to it")
    watching.add_argument("--open", action="store_true", help="show the app in the browser")
    watching.add_argument("--no-link", action="store_true", help="print none, as into a log")
    watching.add_argument("--install", action="store_true", help="write a user service for this")


def run(studio: Studio, args: Arguments) -> Result:
    if not args.serve and (_app_settings(args) or args.open or args.no_link):
        raise BadInput("That is a setting of the app.", "Add --watch --serve.")
    if args.watch:
        return _watch(studio, args)
    if args.serve or args.install:
        raise BadInput("That is a setting of the supervisor.", "Add --watch.")
    if args.plan is not None:
        return _draft(studio, args)
    if args.project:
        raise BadInput("--project goes with --plan.", 'Add `--plan "WHAT YOU WANT"`.')
    if args.running:
        return {**live_runs(studio, _task_or_run(studio, args.task) if args.task else None)}
    if args.stop is not None:
        if args.task:
            raise BadInput("--stop takes one task.", "Name it once.")
        return _stop(studio, studio.actors.acting(args.actor), _task_or_run(studio, args.stop))
    only = studio.index.get(args.task).uid if args.task else None
    if args.dry_run:
        return _preview(studio, only, args.limit)
    caller = studio.actors.acting(args.actor)
    principals.require_principal(caller, "start a run that spends")
    runs = list(recover(studio))  # first, since a run that crashed may have changed the settings
    harnesses.chosen(studio)
    harnesses.chosen(studio, reviewing=True)
    roles.enlist(studio, caller)
    if args.smoke:
        return _smoke(studio)
    if args.unpause:
        for harness in run_files.pauses(studio.root):
            pausing.lift(studio, harness)
    listener = None if args.json else _show_progress
    replies = [] if only else answering.answer_all(studio, args.limit, listener)
    runs += dispatch(studio, only, args.limit - len(replies), listener)
    left = _preview(studio, only, 0, has_run=any(each["uid"] == only for each in runs))
    result = {"runs": runs, "replies": replies, **left, "dry_run": False}
    if left["paused"] and any(each["outcome"] == PAUSED or "stillborn" in each for each in runs):
        pause = left["paused"][0]
        result |= failure(pausing.account(pause), pausing.remedy(pause))
    return result


def _draft(studio: Studio, args: Arguments) -> Result:
    if args.task or not args.plan.strip():
        raise BadInput("--plan takes one text.", "Say in quotes what you want built.")
    caller = studio.actors.acting(args.actor)
    principals.require_principal(caller, "start a run that spends")
    project = here.named_project(studio, args.project)
    harnesses.chosen(studio)
    roles.enlist(studio, caller)
    ran, drafted = drafting.draft(studio, project, args.plan, None if args.json else _show_progress)
    if not drafted:
        cause = (
            f"The run failed: {ran['fault']}." if ran["fault"] else f"It says: {ran['response']}"
        )
        fix = f"Try again, saying more if it asks. Its transcript is {ran['transcript']}."
        raise Refused(f"The planner handed in no plan. {cause}", fix, run=ran)
    newest = drafted[-1]
    planning.rehearse(studio, newest)
    return {**newest.summary(), **work_evidence.of_entry(studio, newest, worded), "run": ran}


def _watch(studio: Studio, args: Arguments) -> Result:
    if args.task:
        raise BadInput("--watch runs every task that is ready.", "Leave the task out.")
    if sys.argv[0].endswith("dispatch.py") and not find_spec("watchfiles"):
        environment.hand_over(str(studio.root))
    caller = studio.actors.acting(args.actor)
    principals.require_principal(caller, "start runs that spend")
    roles.enlist(studio, caller)
    from crew.supervisor import Reports
    from serve import staying_up

    wording = [
        flag for flag, is_on in (("--no-link", args.no_link), ("--json", args.json)) if is_on
    ]
    address = _app_settings(args) if args.serve else None
    launch = staying_up.Launch(studio, caller, address, wording, args.open)
    if args.install:
        service = services.install(staying_up.as_service(launch))
        return {"service": service, "saved": logins.save(studio, caller)}
    reports = Reports(
        progress=None if args.json else _show_progress,
        run=lambda done: _say("\n".join(_run_lines({**done}))),
        job=lambda job: _say("{name}: {outcome}. {detail}".format(**job)),
        reply=lambda answered: _say(_reply_line({**answered})),
        trouble=lambda error: _say(f"{error.message}\nFix: {worded(error.fix)}"),
    )
    staying_up.stay_up(launch, reports, _say)
    return {"watched": True}


def _app_settings(args: Arguments) -> list[str]:
    given = {"--port": args.port, "--public-url": args.public_url}
    return [f"{flag}={value}" for flag, value in given.items() if value is not None]


def _task_or_run(studio: Studio, reference: str) -> str:
    """A role's run has no task, and goes by its own name."""
    is_run = reference.isalnum() and run_files.status(studio.root, reference)
    return reference if is_run else studio.index.get(reference).uid


def _stop(studio: Studio, caller: Actor, wanted: str) -> Result:
    principals.require_principal(caller, "stop a run")
    running = live_runs(studio, wanted)["running"]
    if not running:
        fix: str = Fix(
            Call("dispatch", "--running", by_person=True), " lists the runs in progress."
        )
        raise Refused(f"{wanted} is not running on this machine.", fix)
    name = running[0]["run"]
    if not dispatcher.stop(studio, name, caller):
        fix = "It stops at its next step. If its dispatcher hangs, kill that; the work is kept."
        raise Refused(f"Run {name} was told to stop, and has not yet.", fix)
    return {"stopped": live_runs(studio, name)["recent"][0]}


def _show_progress(status: Status, update: Update) -> None:
    if line := run_text.update_line(plain_text.inert(update), width=100):
        _say(f"{status['task'] or status['agent']}  {line}")


def _say(text: str) -> None:
    with suppress(OSError):  # the crew must outlive its reader
        sys.stderr.write(f"{plain_text.inert(text)}\n")


def _preview(studio: Studio, only: str | None, limit: int, has_run: bool = False) -> Result:
    rows = [_row(planned) for planned in plan(studio, only)]
    if only and not (rows or has_run):
        fix = f"It must be ready, and have `owner: {EXECUTOR}` or an agent that runs unattended."
        raise Refused(f"{studio.index.get(only).label} is not for dispatch.", fix)
    runnable = [row for row in rows if row["level"] != grants.NONE]
    return {
        "dry_run": True,
        "paused": live_runs(studio, recent=0)["paused"],
        "plan": runnable[:limit],
        "waiting": len(runnable[limit:]),
        "skipped": [row for row in rows if row["level"] == grants.NONE][:50],
        "unconfined": bubblewrap.why_not() or None,
    }


def _row(planned: Planned) -> Result:
    task, grant = planned
    return {
        "uid": task.uid,
        "title": task.title,
        "level": grant.level,
        "reason": worded(grant.reason),
        "repos": [str(repo) for repo in grant.repos],
    }


def _smoke(studio: Studio) -> Result:
    steps, transcripts, fault = smoke.run(studio)
    result: Result = {
        "steps": steps,
        "transcripts": transcripts,
        "unconfined": bubblewrap.why_not() or None,
    }
    if not all(steps.values()):
        fix = f"Read {transcripts[-1]}. Is the harness logged in, and its `state` complete?"
        result |= failure(f"The smoke test failed. {fault}".strip(), fix)
    return result


def _describe_running(result: Result) -> str:
    lines = [] if result["running"] else ["Nothing is running."]
    if runs := [*result["running"], *result["recent"]]:
        lines.append(run_text.table(runs))
    lines += filter(None, (run_text.update_line(each, width=300) for each in result["transcript"]))
    lines += map(pausing.account, result["paused"])
    return "\n".join(lines)


def _run_lines(done: Result) -> list[str]:
    lines = ['{uid} "{title}": {outcome}. {why}'.format(**done)]
    if done["decision"]:
        lines.append(f"  Decide with `{typed('accept', ID=done['decision'])}`.")
    return lines


def _reply_line(answered: Result) -> str:
    ending = f"failed: {answered['fault']}" if answered["fault"] else "replied"
    return f"{answered['agent']} woke for the message {answered['message'][:8]}, and {ending}."


def _describe_service(result: Result) -> str:
    text = "Wrote {file}\nStart it, now and at each login: {start}\nTo remove it: {remove}"
    lines = [text.format(**result["service"])]
    if saved := result["saved"]:
        lines.append(f"Saved for it, in {saved['file']}: {', '.join(saved['names'])}")
    return "\n".join(lines)


def describe(result: Result) -> str:
    if "seen" in result:
        accept = worded(Call("accept", result["uid"], "--seen", result["seen"], by_person=True))
        said = result["run"]["response"] or f"nothing, as {result['run']['fault']}."
        lines = [evidence_text.as_text(result), "", f"The planner says: {said}"]
        return "\n".join([*lines, f"Nothing runs until you approve it: {accept}"])
    if "watched" in result:
        return "The supervisor has stopped."
    if "service" in result:
        return _describe_service(result)
    if "running" in result:
        return _describe_running(result)
    if "stopped" in result:
        return 'Run {run} of "{title}" has ended: {state}.'.format(**result["stopped"])
    lines = [f"{'ok  ' if ok else 'FAIL'}  {step}" for step, ok in result.get("steps", {}).items()]
    lines += map(_reply_line, result.get("replies", ()))
    for done in result.get("runs", ()):
        lines += _run_lines(done)
    for row in result.get("plan", ()):
        where = ", ".join(row["repos"]) or "the vault only"
        lines.append(f'Would run {row["uid"]} "{row["title"]}": {row["level"]}, in {where}')
    lines += ('Skipped {uid} "{title}": {reason}'.format(**r) for r in result.get("skipped", ()))
    if result.get("waiting"):
        lines.append(f"{result['waiting']} more ready, for a later dispatch.")
    if not lines:
        return f"No task of the {EXECUTOR}'s is ready. Delegate one with `OWNER={EXECUTOR}`."
    if result["unconfined"]:
        lines.append(f"Not confined: {result['unconfined']}.")
    return "\n".join(lines)


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
