"""One run of one task, from its claim to its outcome."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from common.changes import new_entry, preview
from common.cli import Result
from common.commit import commit
from common.studio import Studio
from crew import branches, harnesses, places, prompts
from crew.branches import Branch, Candidate, GitFailed
from crew.places import Place
from crew.reviews import Review
from errors import Refused, TropoError, explain
from formats.credentials import redacted
from host import bubblewrap
from ops import checks, commissioning, moves, verifying
from ops.checks import run_checks
from rules.authority import principals
from rules.work import dispatching, grants, unattended
from rules.work.dispatching import Answer, Conclusion
from rules.work.grants import Grant
from rules.work.unattended import DISPATCHER, EXECUTOR, QUEUED, WITHDRAWN
from store.entry import Entry
from store.events import Event, Logged
from store.journal import Change

ROUNDS_OF_FIXES = 2


class Stop(Exception):
    """Ends a run early."""

    def __init__(self, outcome: str, why: str) -> None:
        self.ending = Conclusion(outcome, why)


def run_event(studio: Studio, kind: str, data: Result, cause: Logged) -> Event:
    by, thread = studio.actors.party(DISPATCHER), cause.get("correlationid") or cause["id"]
    return Event(kind, by, cause["subject"], data, correlationid=thread, causationid=cause["id"])


class Attempt:
    """One run of one task, from its claim to its outcome. `decided` is an end that was answered."""

    def __init__(self, place: Place, started: Logged, decided: Logged | None = None) -> None:
        self.place, self.studio, self.started, self.decided = place, place.studio, started, decided
        self.uid: str = started["subject"]
        self.title: str = started["data"]["title"]
        self.branch = Branch(started["data"]["branch"], started["data"]["repos"])
        self.sessions: list[places.Session] = []
        self.authors: list[str] = []
        self.notes: dict[str, str] = {}  # for the principal, by label
        self.facts: Result = {"review": "", "criteria": None}  # the last review, and what it saw
        if decided:
            self.branch.commits = decided["data"]["commits"]
            self.facts = {name: decided["data"][name] for name in self.facts}
        place.context = [repo.path for repo in self.branch.repos]

    @classmethod
    def start(cls, place: Place, task: Entry, grant: Grant) -> "Attempt":
        """Needs the lock."""
        studio, executor = place.studio, place.studio.actors.party(EXECUTOR)
        data = {
            "run": place.run,
            "title": task.title,
            "level": grant.level,
            "project": grant.project and grant.project.uid,
            "kind": grant.project and grant.project.text("kind").lower(),
            "branch": f"tropo/{task.uid}-{place.run}",
            "repos": Branch.bases_in(grant.repos),
            "trackers": dispatching.trackers(studio, task),
            "harness": harnesses.chosen(studio).name,
            "confined": not bubblewrap.why_not(),
            "unconfined": bubblewrap.why_not() or None,
        }
        move = moves.prepare(studio, executor, task, "active", holder=executor)
        started = Event(unattended.STARTED, studio.actors.party(DISPATCHER), task.uid, data)
        commit(studio, move.changes, *move.events, started)
        return cls(
            place, studio.log.select("type = ? AND subject = ?", unattended.STARTED, task.uid)[-1]
        )

    def build(self) -> Conclusion:
        body = self.studio.body(self._task())  # before any author has added to it
        folders, findings, is_grave = self.branch.clones(self.place.work), "", False
        for _ in range(1 + ROUNDS_OF_FIXES):
            self._author(folders, body, findings)
            candidates = self._candidates()
            subject, outcomes = self._check(candidates)
            review = self._review(candidates, subject.entry, body, outcomes)
            is_grave |= review.is_grave
            passed = review.passed and not any(map(checks.has_failed, outcomes))
            findings = f"{review.account}\n\n{_checks_account(outcomes)}".strip()
            self.notes["The review said"] = findings
            if review.is_grave and not passed:  # a later review may be silent about it
                self.notes["A severe review said"] = review.account
            if passed:
                break
        return self._conclude(candidates, self._receipt(subject, outcomes, passed), is_grave)

    def _conclude(self, candidates: list[Candidate], passed: bool, is_grave: bool) -> Conclusion:
        grant, touched = dispatching.grant_now(self.studio, self.started), _touched(candidates)
        if is_grave and touched and grant.level in (grants.GATED, grants.OPEN):
            return self._pull_request(passed)
        if not passed:
            return Conclusion(
                "failed", "It did not pass its review or checks, or lacks a deliverable."
            )
        if grant.level == grants.GATED and not dispatching.steering(self.studio, touched):
            self._deploy_preview(grant, candidates)
        held_up = dispatching.hold_up(self.studio, self.started, is_grave, touched)
        return held_up or self._land(candidates)

    def salvage(self) -> Conclusion:
        self.branch.look_up()
        self.place.collect(self.branch, self.title)
        return Conclusion("interrupted", "Its dispatcher died before it had finished.")

    def settle(self, finished: Logged, answer: Answer) -> Result:
        studio, had_passed = self.studio, finished["data"]["outcome"] == QUEUED
        if answer.is_yes and had_passed:
            return self.finish(lambda: self._land(None))
        again = answer.is_yes or had_passed
        outcome = "sent-back" if again else "left-blocked"
        note = answer.reason and f"The principal turned down {self.branch.name}: {answer.reason}"
        with studio.locked():
            executor, task = studio.actors.party(EXECUTOR), studio.index.get(self.uid)
            back = {"review": "active", "blocked": "accepted"} if again else {}
            status = back.get(task.status, task.status)
            move = moves.prepare(studio, executor, task, status, append=note)
            settled = run_event(studio, unattended.SETTLED, {"outcome": outcome}, finished)
            commit(studio, move.changes, *move.events, settled)
        return self._result({"outcome": outcome, "why": answer.reason, "decision": None})

    def finish(self, doing: Callable[[], Conclusion]) -> Result:
        """Do it, and record however it ends: the task's status, any decision and one event."""
        try:
            ending = doing()
        except Stop as stop:
            ending = stop.ending
        except (TropoError, OSError) as error:
            ending = Conclusion("failed", explain(error).message)
        studio, costs = self.studio, [s.cost for s in self.sessions if s.cost is not None]
        with studio.locked():
            is_ours = not self._why_withdrawn()
            asking = [self._decision(ending)] if is_ours and ending.needs_decision else []
            data = {
                **self.facts,
                "run": self.started["data"]["run"],
                "outcome": ending.outcome,
                "why": redacted(ending.why),
                "decision": preview(studio, asking[0]).uid if asking else None,
                "branch": self.branch.name if any(self.branch.commits) else None,
                "commits": self.branch.commits,
                "cost": round(sum(costs), 4) if costs else None,
                "transcripts": [session.transcript for session in self.sessions],
            }
            events = (
                [run_event(studio, unattended.SETTLED, data, self.decided)] if self.decided else []
            )
            if asking or not self.decided:
                ended = data | {"again": bool(self.decided)}
                events.append(run_event(studio, unattended.FINISHED, ended, self.started))
            commit(studio, asking, *events)
            if task := studio.index.find(self.uid):
                released = "accepted" if task.status == "active" else task.status
                note = f"Run {data['run']}: {data['why']} {self.branch.whereabouts()}".strip()
                self._move(task, ending.statuses() if is_ours else [released], note)
        return self._result(data)

    def _move(self, task: Entry, statuses: list[str], note: str) -> None:
        studio, executor = self.studio, self.studio.actors.party(EXECUTOR)
        for status in statuses:
            with suppress(Refused):  # someone took the task meanwhile, or it needs more
                move = moves.prepare(studio, executor, task, status, append=note)
                return moves.commit_move(studio, move)
        return None

    def _result(self, data: Result) -> Result:
        return {"uid": self.uid, **self.started["data"], **data}

    def _why_withdrawn(self) -> str:
        statuses = ("review", "blocked") if self.decided else ("active",)
        return dispatching.why_withdrawn(self.studio, self.uid, statuses)

    def _task(self) -> Entry:
        """As it is now. The run stops here once the task is no longer its own."""
        self.studio.refresh()
        if cause := self._why_withdrawn():
            raise Stop(WITHDRAWN, cause)
        return self.studio.index.get(self.uid)

    def _decision(self, ending: Conclusion) -> Change:
        studio, task = self.studio, self.studio.index.get(self.uid)
        if ending.outcome == QUEUED:
            title, terms = f"Land {task.title}", "Accept to land it. Reject to have it done again."
        else:
            title, terms = f"Run again: {task.title}", "Accept to run it again. Reject to leave it."
        notes = (f"{label}: {text}" for label, text in self.notes.items())
        body = "\n\n".join(filter(None, [ending.why, self.branch.whereabouts(), *notes, terms]))
        fields = {"member_of": task.texts("member_of"), "refs": [task.uid]}
        executor = studio.actors.party(EXECUTOR)
        return new_entry(studio, executor, "decision", title, fields, redacted(body))

    def _author(self, folders: list[Path], body: str, findings: str) -> None:
        studio, task, clones = self.studio, self._task(), self.branch.folders(self.place.work)
        query = prompts.author_query(studio, task, body, clones, self.branch.name, findings)
        query = redacted(query)[: commissioning.MAX_TEXT]
        about = [task.uid, *(project.uid for project in grants.projects_of(studio, task))]
        author = self.place.commission(EXECUTOR, EXECUTOR, query, about)
        self.authors.append(author.uid)
        try:
            session = self.place.converse(author, commissioning.prompt(studio, author), folders)
            self.sessions.append(session)
        finally:
            self.place.collect(self.branch, self.title)
        self.place.dismiss(author)
        if session.response:
            self.notes["The author said"] = session.response[:2000]
        if session.fault:
            outcome = "timed-out" if "past its limit" in session.fault else "failed"
            raise Stop(outcome, f"The run was not finished: {session.fault}.")

    def _candidates(self) -> list[Candidate]:
        self._task()
        try:
            found = self.branch.candidates(self.title, self.place.folder("merge"))
        except branches.Conflict as conflict:
            raise Stop("conflict", conflict.message) from None
        for each in found:
            if paths := dispatching.barred(self.studio, self.started, each.repo.path, each.touched):
                raise Stop("forbidden", f"It touches {', '.join(paths[:5])}, so it can never land.")
        return found

    def _check(self, candidates: list[Candidate]) -> tuple[verifying.Subject, list[checks.Outcome]]:
        studio, folders = self.studio, self.branch.clones(self.place.folder("checks"), candidates)
        task, verifier = self._task(), studio.actors.party(DISPATCHER)
        subject = verifying.look_at(studio, verifier, task, folders[0] if candidates else None)
        # Git reads these afterwards, outside the sandbox.
        wrapper = self.place.wrapper(folders, [folder / ".git" for folder in folders])
        with self.place.guarded() as reverted:
            checks = task.texts("checks")
            outcomes = run_checks(studio, checks, subject.folder, None, wrapper)
        if reverted:
            raise Stop("failed", f"A check changed {reverted[0]['path']}, which was reverted.")
        return subject, outcomes

    def _review(
        self, candidates: list[Candidate], task: Entry, body: str, outcomes: list[checks.Outcome]
    ) -> Review:
        studio, folders = self.studio, self.branch.clones(self.place.folder("review"), candidates)
        entries = prompts.written_entries(studio, self.authors, self.uid)
        diff = "\n".join(filter(None, [*(each.diff() for each in candidates), *entries]))
        # With a repository, what the author has added to the task is its own account.
        text = prompts.task_text(studio, task, body if candidates else studio.body(task))
        session, review = self.place.review(folders, text, diff, _checks_account(outcomes))
        self.sessions.append(session)
        if review is None:
            cause = session.fault or "it left no review that could be read"
            raise Stop("unreviewed", f"It was not reviewed: {cause}.")
        self.facts["review"] = redacted(review.account)
        self.facts["criteria"] = dispatching.criteria_digest(task)
        facts = {"passed": review.passed, "severities": [f["severity"] for f in review.findings]}
        with studio.locked():
            commit(studio, [], run_event(studio, unattended.REVIEWED, facts, self.started))
        return review

    def _require_as_reviewed(self) -> None:
        if dispatching.criteria_digest(self._task()) != self.facts["criteria"]:
            raise Stop("unreviewed", "Its criteria changed after it was reviewed.")

    def _receipt(
        self, subject: verifying.Subject, outcomes: list[checks.Outcome], passed: bool
    ) -> bool:
        self._require_as_reviewed()
        evidence = f"A reviewer in a fresh process said: {self.facts['review']}"
        verifier, verdict = self.studio.actors.party(DISPATCHER), "pass" if passed else "fail"
        written = verifying.record(self.studio, verifier, subject, outcomes, verdict, evidence)
        self.facts["receipt"] = written["receipt"]
        return bool(written["verdict"] == "pass")

    def _land(self, checked: list[Candidate] | None) -> Conclusion:
        """Only a commit on which the checks have just passed lands, and only as a fast-forward."""
        studio = self.studio
        for _ in range(3):
            candidates = self._candidates() if checked is None else checked
            if checked is None and not self._receipt(*self._check(candidates), passed=True):
                return Conclusion("failed", "Its checks fail on what would land now.")
            checked = None
            with studio.locked():  # the owner may act meanwhile, and projects may share a repo
                self._require_as_reviewed()
                held_up = dispatching.hold_up(studio, self.started, False, _touched(candidates))
                if held_up and not self.decided:
                    return held_up
                try:
                    if branches.fast_forward(
                        candidates, [studio.root / n for n in dispatching.LIVE]
                    ):
                        self.facts["landed"] = [candidate.commit for candidate in candidates]
                        return Conclusion(
                            unattended.LANDED, "It passed its review and checks, and landed."
                        )
                except GitFailed as error:
                    return Conclusion(QUEUED, f"It passed, and could not land. {error.message}")
        return Conclusion(QUEUED, "It passed, and the repository kept moving while its checks ran.")

    def _pull_request(self, passed: bool) -> Conclusion:
        said = (f"{label}: {text}" for label, text in self.notes.items())
        body = redacted("\n\n".join([f"Task {self.uid}. A review found something severe.", *said]))
        try:
            self.facts["pull_requests"] = made = self.branch.open_pull_requests(self.title, body)
        except GitFailed as error:
            why = f"A finding was severe, so a person must read it. {error.message}"
            return Conclusion(QUEUED if passed else "failed", why)
        why = f"A finding was severe, so it is a pull request: {', '.join(made)}"
        return Conclusion(unattended.PULL_REQUEST, why)

    def _deploy_preview(self, grant: Grant, candidates: list[Candidate]) -> None:
        """By the principal's own command, which needs their credentials and so is not confined."""
        project = grant.project
        is_granted = project and principals.is_authorised(self.studio, project, "preview")
        if project and is_granted and project.text("preview") and any(self.branch.commits):
            folder = self.branch.clones(self.place.folder("preview"), candidates)[0]
            (outcome,) = checks.run_checks(self.studio, [project.text("preview")], folder)
            said = outcome["tail"].rpartition("\n")[2]
            said = f"failed: {said}" if checks.has_failed(outcome) else said
            self.facts["preview"] = self.notes["Preview"] = said


def _touched(candidates: list[Candidate]) -> list[str]:
    return [path for candidate in candidates for path in candidate.touched]


def _checks_account(outcomes: list[checks.Outcome]) -> str:
    lines = []
    for outcome in outcomes:
        lines.append(f"- `{outcome['command']}`: {checks.ending(outcome)}")
        lines += (
            f"      {line}" for line in outcome["tail"].splitlines() if checks.has_failed(outcome)
        )
    return "\n".join(lines)
