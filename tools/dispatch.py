"""Run the executor's ready tasks in the harness, have each reviewed, and land what may land.

Each run has a private clone and a branch. At most three run at once, and one in a project. Locked
work stays a draft, gated work waits for a decision, and open work lands. Whatever goes wrong queues
a decision and keeps the branch. It first carries out the decisions that have been made since.

Example:
    dispatch --dry-run
    dispatch
    dispatch 3fa9
    dispatch --smoke

---
uid: "d159a7c4"
type: tool
hub: link
---
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from threading import Lock, Thread
from typing import Any, NamedTuple

import commission
import next_task
import run_role
import transition
import verify
from common.changes import new_entry, preview
from common.cli import Arguments, Parser, Result, Tool, explain, failure, natural
from common.commit import commit
from common.credentials import redacted
from common.entry import Entry
from common.errors import Refused, TropoError
from common.events import Event, Logged
from common.journal import Change
from common.spool import read_untrusted
from common.studio import Studio
from formats import branches, bubblewrap
from formats.branches import GitFailed, Repository
from rules import authority, commissions, crew, grants, memories, work
from rules.crew import DISPATCHER, DRAFTED, EXECUTOR, LANDED, PULL_REQUEST, QUEUED, Review
from rules.grants import Grant
from rules.protection import is_protected
from run_role import Place, holding

AT_ONCE = 3
ROUNDS_OF_FIXES = 2
MAX_DIFF = 300_000  # characters in a reviewer's prompt; it can read the rest with git

_NEVER_LANDS = (".tropo", "*/.tropo", "vault/events", "*/vault/events")
_NO_DECISION = (LANDED, DRAFTED, PULL_REQUEST)
_SMOKE = "Create the file hello.txt, holding the one word hello. Then respond."


class Stop(Exception):
    """Ends a run with this outcome. `why` is a sentence for the principal."""

    def __init__(self, outcome: str, why: str) -> None:
        self.outcome, self.why = outcome, why


class Candidate(NamedTuple):
    """What would land in one repository: the branch, merged onto its tip."""

    repo: Repository
    tip: str
    commit: str


def declare(parser: Parser) -> None:
    parser.add_argument("task", nargs="?", help="only this one")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--dry-run", action="store_true", help="show the plan, and start nothing")
    mode.add_argument("--smoke", action="store_true", help="prove the harness on one tiny task")
    parser.add_argument(
        "--limit", type=natural, default=10, metavar="N", help="start at most N runs (default 10)"
    )


def run(studio: Studio, args: Arguments) -> Result:
    only = studio.index.get(args.task).uid if args.task else None
    if args.dry_run:
        return _preview(studio, only, args.limit)
    caller = studio.actors.acting(args.actor)
    authority.require_principal(caller, "start a run that spends")
    crew.harness(studio), crew.harness(studio, reviewing=True)
    run_role.enlist(studio, caller)
    if args.smoke:
        return _smoke(studio)
    runs = dispatch(studio, only, args.limit)
    return {"runs": runs, **_preview(studio, only, 0), "dry_run": False}


def dispatch(studio: Studio, only: str | None = None, limit: int = 10) -> list[Result]:
    results = [*recover(studio), *settle(studio)]
    budget, turn, failures = iter(range(limit)), Lock(), []

    def work_through() -> None:
        try:
            with closing(Studio(studio.root, studio.tool)) as own:
                while result := _one_run(own, only, budget, turn):
                    results.append(result)
        except Exception as error:  # noqa: BLE001 - raised again in the main thread
            failures.append(error)

    workers = [Thread(target=work_through, daemon=True) for _ in range(AT_ONCE)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    studio.refresh()
    if failures:
        raise failures[0]
    return results


def plan(studio: Studio, only: str | None = None) -> Iterator[tuple[Entry, Grant]]:
    """The executor's ready tasks, best first. One that cannot run has the level none."""
    executor = studio.actors.find(EXECUTOR)
    sent_back = [t for t in work.in_status(studio, "active") if crew.unlanded(studio, t)]
    ready = next_task.ready(studio, next_task.candidates(studio, executor))
    for task in {each.uid: each for each in (*sent_back, *ready)}.values():
        owner = work.named(studio, task.text("owner"))
        is_theirs = owner == executor if owner else task.text("owner").lower() == EXECUTOR
        if is_theirs and only in (None, task.uid):
            grant = grants.of_task(studio, task)
            if cause := _obstacle(studio, task, grant):
                grant = grant._replace(level=grants.NONE, reason=cause)
            yield task, grant


def _obstacle(studio: Studio, task: Entry, grant: Grant) -> str:
    for project in grants.projects_of(studio, task):
        if project.status not in ("active", "evergreen") or project.state != "active":
            return f"{project.label} is not active"
    return next(filter(None, (Repository(repo).why_unusable() for repo in grant.repos)), "")


def _preview(studio: Studio, only: str | None, limit: int) -> Result:
    rows = [
        {"uid": task.uid, "title": task.title, "level": grant.level, "reason": grant.reason}
        | {"repos": [str(repo) for repo in grant.repos]}
        for task, grant in plan(studio, only)
    ]
    if only and not rows and limit:
        fix = f"It must be ready, and have `owner: {EXECUTOR}`."
        raise Refused(f"{studio.index.get(only).label} is not for dispatch.", fix)
    return {
        "dry_run": True,
        "plan": [row for row in rows if row["level"] != grants.NONE][:limit],
        "skipped": [row for row in rows if row["level"] == grants.NONE][:50],
        "unconfined": bubblewrap.why_not() or None,
    }


def _one_run(studio: Studio, only: str | None, budget: Iterator[int], turn: Lock) -> Result | None:
    with ExitStack() as held:
        with turn, studio.locked():
            if not any(held.enter_context(holding(studio, f"slot-{n}")) for n in range(AT_ONCE)):
                return None
            runnable = (pair for pair in plan(studio, only) if pair[1].level != grants.NONE)
            chosen = next((p for p in runnable if _reserve(studio, held, p[0])), None)
            if chosen is None or next(budget, None) is None:
                return None
            attempt = Attempt.start(held.enter_context(run_role.place_for(studio)), *chosen)
        return attempt.finish(attempt.build)


def _reserve(studio: Studio, held: ExitStack, task: Entry) -> bool:
    """Take the lock of each of the task's projects, or of none."""
    with ExitStack() as trying:
        names = (f"project-{project.uid}" for project in grants.projects_of(studio, task))
        if not all(trying.enter_context(holding(studio, name)) for name in names):
            return False
        held.enter_context(trying.pop_all())
    return True


def recover(studio: Studio) -> Iterator[Result]:
    """Finish the runs whose dispatcher died, keeping what they had done."""
    for place in run_role.abandoned(studio):
        for started in crew.unmatched(studio, crew.STARTED, crew.FINISHED):
            if started["data"]["run"] == place.run:
                attempt = Attempt(place, started)
                yield attempt.finish(attempt.salvage)


def settle(studio: Studio, only: str | None = None) -> list[Result]:
    """Carry out the principal's answers to queued decisions."""
    results = []
    for uid, finished in list(crew.queued(studio).items()):
        with ExitStack() as held:
            with studio.locked():
                task, decision = studio.index.get(finished["subject"]), studio.index.find(uid)
                act = authority.last_act(studio, uid, authority.APPROVED, authority.REJECTED)
                is_yes = bool(decision and authority.approval(studio, decision))
                is_answered = act and (is_yes or act["type"] == authority.REJECTED)
                is_due = is_answered and only in (None, uid) and uid in crew.queued(studio)
                if not (act and is_due and _reserve(studio, held, task)):
                    continue
            place = held.enter_context(run_role.place_for(studio))
            attempt = Attempt(place, studio.log.get(finished["causationid"]))
            results.append(attempt.settle(finished, is_yes, act["data"].get("reason", "")))
    return results


class Attempt:
    """One run of one task, from its claim to its outcome."""

    def __init__(self, place: Place, started: Logged) -> None:
        self.place, self.studio, self.started = place, place.studio, started
        self.task = self.studio.index.get(started["subject"])
        self.brief = _task_text(self.studio, self.task)  # before any author has added to it
        self.branch: str = started["data"]["branch"]
        self.bases: list[dict[str, str]] = started["data"]["repos"]  # path, onto and commit
        self.repos = [Repository(Path(base["path"])) for base in self.bases]
        self.commits: list[str | None] = [None] * len(self.repos)  # of the branch in each
        self.sessions: list[run_role.Session] = []
        self.authors: list[str] = []
        self.notes: list[str] = []
        self.review = ""  # the account of the review that passed it
        self.facts: dict[str, Any] = {}
        place.context = [repo.path for repo in self.repos]

    @classmethod
    def start(cls, place: Place, task: Entry, grant: Grant) -> "Attempt":
        """Needs the lock."""
        studio, repos = place.studio, map(Repository, grant.repos)
        executor = studio.actors.party(EXECUTOR)
        data = {
            "run": place.run,
            "level": grant.level,
            "project": grant.project and grant.project.uid,
            "kind": grant.project and grant.project.text("kind").lower(),
            "branch": f"tropo/{task.uid}-{place.run}",
            "repos": [{"path": str(r.path), "onto": r.branch(), "commit": r.tip()} for r in repos],
            "harness": crew.harness(studio).name,
            "confined": not bubblewrap.why_not(),
            "unconfined": bubblewrap.why_not() or None,
        }
        move = transition.prepare(studio, executor, task, "active", holder=executor)
        started = Event(crew.STARTED, studio.actors.party(DISPATCHER), task.uid, data)
        commit(studio, move.changes, *move.events, started)
        return cls(place, studio.log.select("type = ? AND subject = ?", crew.STARTED, task.uid)[-1])

    def build(self) -> Stop:
        folders = self._clones(self.place.root / "work", [base["commit"] for base in self.bases])
        findings, is_grave = "", False
        for _ in range(1 + ROUNDS_OF_FIXES):
            self._author(folders, findings)
            candidates = self._candidates()
            subject, outcomes = self._check(candidates)
            review = self._review(candidates, outcomes)
            is_grave |= review.is_grave
            passed = review.passed and not any(map(verify.has_failed, outcomes))
            findings = f"{review.account}\n\n{_checks_account(outcomes)}"
            if passed:
                break
        self.review, self.notes = review.account, [f"The review said: {findings}"]
        verdict = self._receipt(subject, outcomes, "pass" if passed else "fail")
        now = grants.of_task(self.studio, self.studio.index.get(self.task.uid))
        level = min(self.started["data"]["level"], now.level, key=grants.LEVELS.index)
        may_go_out = level in (grants.GATED, grants.OPEN)
        if verdict == "pass" and may_go_out and (is_grave or level == grants.GATED):
            self._deploy_preview(now, candidates)
        if is_grave and may_go_out and any(self.commits):
            return self._pull_request(verdict == "pass")
        if verdict != "pass":
            return Stop("failed", "It did not pass its review or checks, or lacks a deliverable.")
        if not may_go_out:
            how = f" To take it: `git merge --squash {self.branch}`, and commit." * any(
                self.commits
            )
            return Stop(DRAFTED, f"The grant is {level}, so this is a draft.{how}")
        if is_grave or level == grants.GATED or authority.needs_approval(self.studio, self.task):
            cause = "A finding was severe" if is_grave else "It needs your approval"
            return Stop(QUEUED, f"It passed its review and checks. {cause}.")
        return self._land(candidates)

    def salvage(self) -> Stop:
        folders = self._paths(self.place.root / "work")
        if all(folder.is_dir() for folder in folders):
            self._collect(folders)
        return Stop("interrupted", "Its dispatcher died before it had finished.")

    def settle(self, finished: Logged, is_yes: bool, reason: str) -> Result:
        data = finished["data"]
        self.commits, self.review = data["commits"], data["review"]
        if is_yes and data["outcome"] == QUEUED:
            return self.finish(lambda: self._land(None), settling=finished)
        studio, again = self.studio, is_yes or data["outcome"] == QUEUED
        outcome = "sent-back" if again else "left-blocked"
        with studio.locked():
            executor, task = studio.actors.party(EXECUTOR), studio.index.get(self.task.uid)
            settled = self._event(crew.SETTLED, {"outcome": outcome}, finished)
            note = f"The principal turned down {self.branch}: {reason}" if reason else None
            status = (
                {"review": "active", "blocked": "accepted"}[task.status] if again else task.status
            )
            move = transition.prepare(studio, executor, task, status, append=note)
            commit(studio, move.changes, *move.events, settled)
        return {**self._summary(), "outcome": outcome, "why": reason, "decision": None}

    def finish(self, doing: Callable[[], Stop], settling: Logged | None = None) -> Result:
        """Do it, and record however it ends: the task's status, any decision and one event."""
        try:
            stop = doing()
        except Stop as stopped:
            stop = stopped
        except (TropoError, OSError) as error:
            stop = Stop("failed", explain(error).message)
        studio, costs = self.studio, [s.cost for s in self.sessions if s.cost is not None]
        with studio.locked():
            executor, task = studio.actors.party(EXECUTOR), studio.index.get(self.task.uid)
            account = redacted("\n\n".join([stop.why, self._whereabouts(), *self.notes]))
            asking = [self._decision(stop, account)] if stop.outcome not in _NO_DECISION else []
            data = {
                **self.facts,
                "run": self.started["data"]["run"],
                "outcome": stop.outcome,
                "why": redacted(stop.why),
                "decision": preview(studio, asking[0]).uid if asking else None,
                "branch": self.branch if any(self.commits) else None,
                "commits": self.commits,
                "review": redacted(self.review),
                "cost": round(sum(costs), 4) if costs else None,
                "transcripts": [session.transcript for session in self.sessions],
            }
            events = [self._event(crew.SETTLED, data, settling)] if settling else []
            if not settling or asking:
                events.append(
                    self._event(crew.FINISHED, data | {"again": bool(settling)}, self.started)
                )
            commit(studio, asking, *events)
            statuses = ["blocked"] if stop.outcome not in crew.COMPLETED else ["review"]
            note = f"Run {data['run']}: {data['why']} {self._whereabouts()}".strip()
            for status in ["done"] * (stop.outcome == LANDED) + statuses:
                with suppress(Refused):  # someone took the task meanwhile, or it needs more
                    move = transition.prepare(studio, executor, task, status, append=note)
                    transition.land(studio, move)
                    break
        return {**self._summary(), **data}

    def _summary(self) -> Result:
        return {"uid": self.task.uid, "title": self.task.title, **self.started["data"]}

    def _event(self, kind: str, data: Result, cause: Logged) -> Event:
        by, thread = self.studio.actors.party(DISPATCHER), self.started["id"]
        return Event(kind, by, self.task.uid, data, correlationid=thread, causationid=cause["id"])

    def _whereabouts(self) -> str:
        pairs = zip(self.bases, self.commits, strict=True)
        places = [f"{base['path']} ({made[:10]})" for base, made in pairs if made]
        return f"The work is on `{self.branch}` in {', '.join(places)}." if places else ""

    def _decision(self, stop: Stop, account: str) -> Change:
        studio, task = self.studio, self.task
        if stop.outcome == QUEUED:
            title, terms = f"Land {task.title}", "Accept to land it. Reject to have it done again."
        else:
            title, terms = f"Run again: {task.title}", "Accept to run it again. Reject to leave it."
        fields = {"member_of": task.texts("member_of"), "refs": [task.uid]}
        body = f"{account}\n\n{terms}"
        return new_entry(studio, studio.actors.party(EXECUTOR), "decision", title, fields, body)

    def _paths(self, parent: Path) -> list[Path]:
        """Under their own names, so that one finds another at ../name."""
        names = [repo.path.name for repo in self.repos]
        return [parent / (f"{n}-{i}" if n in names[:i] else n) for i, n in enumerate(names)]

    def _clones(self, parent: Path, commits: Sequence[str]) -> list[Path]:
        parent.mkdir(exist_ok=True)
        for repo, folder, at in zip(self.repos, self._paths(parent), commits, strict=True):
            repo.clone(folder, at, self.branch)
        return self._paths(parent) or [parent]

    def _author(self, folders: list[Path], findings: str) -> None:
        studio, projects = self.studio, grants.projects_of(self.studio, self.task)
        if self.repos:
            where = f"Work in {', '.join(map(str, folders))}, on the branch {self.branch}."
        else:
            where = "There is no repository. The result goes into the vault, through the tools."
        parts = [self.brief[: commission.MAX_TEXT // 2], where]
        for name, label in (
            ("start", "It starts with"),
            ("tracker", "Its tracker, to read only, is"),
        ):
            parts += [f"{label}: {p.text(name)}" for p in projects if p.text(name)]
        vetoes = (e for e in studio.log.history(self.task.uid) if e["type"] == authority.REJECTED)
        parts += [f"The principal sent it back: {event['data']['reason']}" for event in vetoes]
        parts += [f"Your work so far is in place. Mend this:\n\n{findings}"] if findings else []
        query = redacted("\n\n".join(parts))[: commission.MAX_TEXT]
        about = [self.task.uid, *(project.uid for project in projects)]
        author = self.place.commission(EXECUTOR, EXECUTOR, query, about)
        self.authors.append(author.uid)
        self.sessions.append(
            self.place.converse(author, commission.prompt(studio, author), folders)
        )
        self.place.dismiss(author)
        self._collect(folders)
        if fault := self.sessions[-1].fault:
            outcome = "timed-out" if "past its limit" in fault else "failed"
            raise Stop(outcome, f"The run was not finished: {fault}.")

    def _collect(self, folders: list[Path]) -> None:
        """Bring the branch into each repository, whatever becomes of it."""
        for number, (repo, base) in enumerate(zip(self.repos, self.bases, strict=True)):
            out = self.place.folder("bundle") / "branch.bundle"
            packing = branches.packing(self.branch, base["commit"], self.task.title, out)
            if said := self.place.execute(packing, folders[number], [out.parent]):
                kept = self.place.keep(folders[number])
                raise Stop("failed", f"Its work could not be committed, and is in {kept}: {said}")
            if out.is_file() and not out.is_symlink():
                self.commits[number] = repo.take(out, self.branch, f"refs/heads/{self.branch}")

    def _candidates(self) -> list[Candidate]:
        found = []
        for repo, base, made in zip(self.repos, self.bases, self.commits, strict=True):
            tip = merged = repo.git("rev-parse", "--verify", f"refs/heads/{base['onto']}")
            if made:
                self._require_in_bounds(repo, repo.touched(tip, made))
                clone = repo.clone(self.place.folder("merge"), tip, "landing")
                try:
                    clone.git("merge", "--quiet", "--no-edit", "-m", self.task.title, made)
                except GitFailed as conflict:
                    why = f"It conflicts with {base['onto']}. {conflict.message}"
                    raise Stop("conflict", why) from None
                merged = repo.take(clone.path, "landing", f"refs/tropo/{self.place.run}")
                repo.git("update-ref", "-d", f"refs/tropo/{self.place.run}")
            found.append(Candidate(repo, tip, merged))
        return found

    def _require_in_bounds(self, repo: Repository, touched: list[str]) -> None:
        studio, barred = self.studio, list(_NEVER_LANDS)
        projects = grants.projects_of(studio, self.task)
        kept = [studio.root / name for name in studio.settings["protected"]]
        for tracker in filter(None, (project.text("tracker") for project in projects)):
            kept.append(repo.path / Path(tracker).expanduser())
        if studio.root.is_relative_to(repo.path.resolve()):
            kept += [studio.root / project.path for project in studio.index.entries("project")]
        top = repo.path.resolve()
        barred += [
            p.resolve().relative_to(top).as_posix() for p in kept if top in p.resolve().parents
        ]
        if found := [path for path in touched if is_protected(path, barred)]:
            raise Stop("forbidden", f"It touches {', '.join(found[:5])}, so it can never land.")

    def _check(self, candidates: list[Candidate]) -> tuple[verify.Subject, list[verify.Outcome]]:
        studio = self.studio
        folders = self._clones(self.place.folder("checks"), [c.commit for c in candidates])
        studio.refresh()
        task, verifier = studio.index.get(self.task.uid), studio.actors.party(DISPATCHER)
        subject = verify.look_at(studio, verifier, task, folders[0] if self.repos else None)
        # Git reads these afterwards, outside the sandbox.
        wrapper = self.place.wrapper(folders, [folder / ".git" for folder in folders])
        with self.place.guarded() as reverted:
            outcomes = verify.run_checks(
                studio, task.texts("checks"), subject.folder, None, wrapper
            )
        if reverted:
            raise Stop("failed", f"A check changed {reverted[0]['path']}, which was reverted.")
        return subject, outcomes

    def _review(self, candidates: list[Candidate], outcomes: list[verify.Outcome]) -> Review:
        studio = self.studio
        folders = self._clones(self.place.folder("review"), [c.commit for c in candidates])
        diff = "\n".join([*(c.repo.diff(c.tip, c.commit) for c in candidates), *self._entries()])
        # With a repository, what the author has added to the task is its own account.
        task = self.brief if self.repos else _task_text(studio, studio.index.get(self.task.uid))
        session, review = _reviewed(self.place, folders, task, diff, _checks_account(outcomes))
        self.sessions.append(session)
        if review is None:
            cause = session.fault or "it left no review that could be read"
            raise Stop("unreviewed", f"It was not reviewed: {cause}.")
        facts = {"passed": review.passed, "severities": [f["severity"] for f in review.findings]}
        commit(studio, [], self._event(crew.REVIEWED, facts, self.started))
        return review

    def _entries(self) -> Iterator[str]:
        """What the authors wrote in the vault."""
        written = {
            change.get("uid")
            for author in self.authors
            for event in self.studio.log.select("actor = ?", author)
            for change in event["data"].get("changes", ())
        }
        for uid in sorted(filter(None, written - {self.task.uid, *self.authors})):
            if entry := self.studio.index.find(uid):
                yield f"=== {entry.path}, as it is now\n{self.studio.text(entry)}"

    def _receipt(
        self, subject: verify.Subject, outcomes: list[verify.Outcome], verdict: str
    ) -> str:
        evidence = redacted(f"A reviewer in a fresh process said: {self.review}")
        verifier = self.studio.actors.party(DISPATCHER)
        written = verify.record(self.studio, verifier, subject, outcomes, verdict, evidence)
        self.facts["receipt"] = written["receipt"]
        return str(written["verdict"])

    def _land(self, checked: list[Candidate] | None) -> Stop:
        """Only a commit on which the checks have just passed lands, and only as a fast-forward."""
        for _ in range(3):
            candidates = checked or self._candidates()
            if checked is None and self._receipt(*self._check(candidates), "pass") != "pass":
                return Stop("failed", "Its checks fail on what would land now.")
            checked = None
            moving = [
                (c, base)
                for c, base in zip(candidates, self.bases, strict=True)
                if c.commit != c.tip
            ]
            with self.studio.locked():  # two projects may share a repository
                for candidate, base in moving:
                    if candidate.repo.is_dirty() or candidate.repo.branch() != base["onto"]:
                        state = f"has uncommitted changes, or is not on {base['onto']}"
                        return Stop(QUEUED, f"It passed, and {candidate.repo.path} {state}.")
                if any(c.repo.tip() != c.tip for c, _ in moving):
                    continue
                try:
                    for candidate, _ in moving:
                        candidate.repo.git("merge", "--quiet", "--ff-only", candidate.commit)
                except GitFailed as error:
                    return Stop(QUEUED, f"It passed, and could not land. {error.message}")
            self.facts["landed"] = [candidate.commit for candidate in candidates]
            return Stop(LANDED, "It passed its review and checks, and has landed.")
        return Stop(QUEUED, "It passed, and the repository kept moving while its checks ran.")

    def _pull_request(self, passed: bool) -> Stop:
        body = f"Task {self.task.uid}. The review found something severe.\n\n{self.notes[0]}"
        try:
            self.facts["pull_requests"] = addresses = [
                repo.open_pull_request(self.branch, base["onto"], self.task.title, redacted(body))
                for repo, base, made in zip(self.repos, self.bases, self.commits, strict=True)
                if made
            ]
        except GitFailed as error:
            why = f"A finding was severe, so a person must read it. {error.message}"
            return Stop(QUEUED if passed else "failed", why)
        why = f"A finding was severe, so it is a pull request: {', '.join(addresses)}"
        return Stop(PULL_REQUEST, why)

    def _deploy_preview(self, grant: Grant, candidates: list[Candidate]) -> None:
        """By the principal's own command, which needs their credentials and so is not confined."""
        project = grant.project
        is_granted = project and authority.is_authorised(self.studio, project, "preview")
        if project and is_granted and project.text("preview") and any(self.commits):
            folder = self._clones(self.place.folder("preview"), [c.commit for c in candidates])[0]
            (outcome,) = verify.run_checks(self.studio, [project.text("preview")], folder)
            said = outcome["tail"].rpartition("\n")[2]
            self.facts["preview"] = f"failed: {said}" if verify.has_failed(outcome) else said
            self.notes.append(f"Preview: {self.facts['preview']}")


def _task_text(studio: Studio, task: Entry) -> str:
    def listed(name: str) -> str:
        return "\n".join(f"- {line}" for line in task.texts(name)) or "- none are listed"

    return memories.read_text(studio, ".tropo/templates/dispatch-task.md").format(
        uid=task.uid,
        title=task.title,
        criteria=listed("acceptance_criteria"),
        checks=listed("checks"),
        body=studio.body(task),
    )


def _reviewed(
    place: Place, folders: list[Path], task: str, diff: str, checks: str
) -> tuple[run_role.Session, Review | None]:
    studio, scratch = place.studio, place.folder("scratch")
    reviewer = place.commission(DISPATCHER, crew.REVIEWER, task.partition("\n")[0])
    if len(diff) > MAX_DIFF:
        diff = f"{diff[:MAX_DIFF]}\n[Cut here. Read the rest with git in your folder.]"
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", diff)))
    learned = memories.load(studio, memories.of_role(crew.REVIEWER))
    prompt = memories.read_text(studio, ".tropo/templates/dispatch-review.md").format(
        name=reviewer.name,
        role=studio.body(commissions.role(studio, crew.REVIEWER)),
        memory=memories.within_bounds(memories.endorsed(studio, learned)) or "Nothing yet.",
        task=task,
        checks=checks,
        diff=f"{fence}\n{diff or 'Nothing was changed.'}\n{fence}",
        review=scratch / "review.json",
    )
    session, review = place.converse(reviewer, prompt, folders, scratch), None
    with suppress(OSError):
        review = (
            None if session.fault else crew.read_review(read_untrusted(scratch / "review.json"))
        )
    if review:
        with studio.locked():
            verdict = "PASS" if review.passed else "FAIL"
            commission.respond(studio, reviewer, redacted(f"{verdict}: {review.account}"))
    return session, review


def _checks_account(outcomes: list[verify.Outcome]) -> str:
    lines = []
    for outcome in outcomes:
        lines.append(f"- `{outcome['command']}`: {verify.ending(outcome)}")
        lines += (
            f"      {line}" for line in outcome["tail"].splitlines() if verify.has_failed(outcome)
        )
    return "\n".join(lines) or "It lists no checks."


def _smoke(studio: Studio) -> Result:
    """One author and one reviewer, in a throwaway repository."""
    with run_role.place_for(studio) as place:
        folder = place.folder("work")
        Repository(folder).git("init", "--quiet")
        author = place.commission(EXECUTOR, EXECUTOR, _SMOKE)
        first = place.converse(author, commission.prompt(studio, author), [folder])
        made = b""
        with suppress(OSError):
            made = read_untrusted(folder / "hello.txt")
        steps = {
            "the harness ran": not first.fault,
            "it wrote a file": made.strip().lower() == b"hello",
            "it reached the Studio": bool(first.response),
        }
        sessions = [first]
        if all(steps.values()):
            diff = "--- /dev/null\n+++ b/hello.txt\n+hello"
            second, review = _reviewed(place, [folder], _SMOKE, diff, "It lists no checks.")
            steps["a reviewer left a readable review"] = review is not None
            sessions.append(second)
    result = {
        "steps": steps,
        "transcripts": [session.transcript for session in sessions],
        "unconfined": bubblewrap.why_not() or None,
    }
    if not all(steps.values()):
        fix = f"Read {sessions[-1].transcript}. Is the harness logged in, and its `state` complete?"
        result |= failure(f"The smoke test failed. {sessions[-1].fault}".strip(), fix)
    return result


def describe(result: Result) -> str:
    lines = [f"{'ok  ' if ok else 'FAIL'}  {step}" for step, ok in result.get("steps", {}).items()]
    for done in result.get("runs", ()):
        lines.append('{uid} "{title}": {outcome}. {why}'.format(**done))
        lines += [f"  Decide with `make accept ID={done['decision']}`."] * bool(done["decision"])
    for row in result.get("plan", ()):
        where = ", ".join(row["repos"]) or "the vault only"
        lines.append('Would run {uid} "{title}": {level}, in {0}'.format(where, **row))
    lines += ('Skipped {uid} "{title}": {reason}'.format(**r) for r in result.get("skipped", ()))
    if not lines:
        return f"No task of the {EXECUTOR}'s is ready. Delegate one with `OWNER={EXECUTOR}`."
    return "\n".join(
        lines + [f"Not confined: {result['unconfined']}."] * bool(result["unconfined"])
    )


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
