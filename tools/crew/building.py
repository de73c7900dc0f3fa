"""Have a task's work done, and mended until its checks and its review pass."""

from pathlib import Path

from crew import landing, packing, prompts, proving
from crew.attempts import Attempt, Stop
from formats.credentials import redacted
from ops import commissioning
from rules.work import grants
from rules.work.dispatching import Conclusion
from rules.work.unattended import EXECUTOR, FAILED, INTERRUPTED, TIMED_OUT, UNCHANGED

ROUNDS_OF_FIXES = 2


def build(attempt: Attempt) -> Conclusion:
    body = attempt.studio.body(attempt.current_task())  # before any author has added to it
    place, earlier = attempt.place, attempt.started["data"].get("continues")
    folders = attempt.branch.workspaces(place.work, place.folder("merge"), earlier)
    packing.require_working_filters(attempt.branch, place.work, place.wrapper)
    findings, is_grave = "", False
    for _ in range(1 + ROUNDS_OF_FIXES):
        _run_author(attempt, folders, body, findings)
        candidates = proving.merge(attempt)
        checked = proving.check(attempt, candidates)
        review = proving.review(attempt, candidates, checked, body)
        is_grave |= review.is_grave
        passed = review.passed and checked.passed
        account = prompts.checks_account([*checked.found.outcomes, *checked.refusals])
        findings = f"{review.account}\n\n{account}".strip()
        attempt.notes["The review said"] = findings
        if passed:
            break
        if review.is_grave:  # a later review may be silent about it
            attempt.notes["A severe review said"] = review.account
    passed = proving.write_receipt(attempt, checked, passed)
    if passed and checked.changes_nothing:
        return Conclusion(UNCHANGED, "It changed nothing, so there is nothing to land.")
    return landing.conclude(attempt, candidates, passed, is_grave)


def salvage(attempt: Attempt) -> Conclusion:
    """Keep what a run had done when its dispatcher died."""
    attempt.place.collect(attempt.branch, attempt.commit_message)
    return Conclusion(INTERRUPTED, "Its dispatcher died before it had finished.")


def _run_author(attempt: Attempt, folders: list[Path], body: str, findings: str) -> None:
    studio, place, branch = attempt.studio, attempt.place, attempt.branch
    task, clones = attempt.current_task(), branch.folders(place.work)
    is_redo = "continues" in attempt.started["data"]
    query = prompts.author_query(studio, task, body, clones, branch.name, findings, is_redo)
    query = redacted(query)[: commissioning.MAX_TEXT]
    about = [task.uid, *(project.uid for project in grants.projects_of(studio, task))]
    author = place.commission(EXECUTOR, EXECUTOR, query, about)
    try:
        session = place.converse(author, commissioning.prompt(studio, author), folders)
        attempt.sessions.append(session)
    finally:
        place.collect(branch, attempt.commit_message)
    place.dismiss(author)
    if session.response:
        attempt.notes["The author said"] = session.response[:2000]
    if session.fault:
        outcome = TIMED_OUT if session.timed_out else FAILED
        raise Stop(outcome, f"The run was not finished: {session.fault}.")
