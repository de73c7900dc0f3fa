"""Take finished work as far as its grant allows: a draft, a decision, a pull request or landed."""

import os

from crew import branches, proving
from crew.attempts import Attempt
from crew.branches import Candidate
from formats.credentials import redacted
from host.git import GitFailed
from ops import checks
from rules.authority import principals
from rules.work import dispatching, grants
from rules.work.dispatching import Conclusion
from rules.work.unattended import FAILED, LANDED, PULL_REQUEST, QUEUED
from store.entry import Entry

_TRIES = 3  # each time that the repository moves, the checks run again


def conclude(
    attempt: Attempt, candidates: list[Candidate], passed: bool, is_grave: bool
) -> Conclusion:
    studio, touched = attempt.studio, _touched(candidates)
    grant = dispatching.grant_now(studio, attempt.started)
    if is_grave and touched and grant.level in (grants.GATED, grants.OPEN):
        return _open_pull_request(attempt, passed)
    if not passed:
        return Conclusion(FAILED, "It did not pass its review or checks, or lacks a deliverable.")
    if grant.project and grant.level == grants.GATED and not dispatching.steering(studio, touched):
        _deploy_preview(attempt, grant.project, candidates)
    held_up = dispatching.hold_up(studio, attempt.started, is_grave, touched)
    return held_up or land(attempt, candidates)


def land(attempt: Attempt, candidates: list[Candidate] | None = None) -> Conclusion:
    """Only a commit on which the checks have just passed lands, and only as a fast-forward.

    Give `candidates` if they are such commits.
    """
    for _ in range(_TRIES):
        if candidates is None:
            candidates = proving.merge(attempt)
            if not proving.write_receipt(attempt, proving.check(attempt, candidates), passed=True):
                return Conclusion(FAILED, "Its checks fail on what would land now.")
        if conclusion := _fast_forward(attempt, candidates):
            return conclusion
        candidates = None
    return Conclusion(QUEUED, "It passed, and the repository kept moving while its checks ran.")


def _fast_forward(attempt: Attempt, candidates: list[Candidate]) -> Conclusion | None:
    """None when a repository has moved since the merge."""
    studio = attempt.studio
    with studio.locked():  # the owner may act meanwhile, and projects may share a repo
        proving.require_as_reviewed(attempt)
        held_up = dispatching.hold_up(studio, attempt.started, False, _touched(candidates))
        if held_up and not attempt.decided:
            return held_up
        overruling = attempt.overruling()
        shown = overruling.flags if overruling else []
        if held := dispatching.held_by_flags(studio, attempt.current_task(), shown):
            return held
        live = [studio.root / name for name in dispatching.LIVE]
        try:
            if not branches.fast_forward(candidates, ignoring=live):
                return None
        except GitFailed as error:
            return Conclusion(QUEUED, f"It passed, and could not land. {error.message}")
    attempt.progress["landed"] = [candidate.commit for candidate in candidates]
    return Conclusion(LANDED, "It passed its review and checks, and landed.")


def _open_pull_request(attempt: Attempt, passed: bool) -> Conclusion:
    opening = f"Task {attempt.uid}. A review found something severe."
    body = redacted("\n\n".join([opening, *attempt.labelled_notes()]))
    try:
        made = attempt.branch.open_pull_requests(attempt.title, body)
    except GitFailed as error:
        why = f"A finding was severe, so a person must read it. {error.message}"
        return Conclusion(QUEUED if passed else FAILED, why)
    attempt.progress["pull_requests"] = made
    why = f"A finding was severe, so it is a pull request: {', '.join(made)}"
    return Conclusion(PULL_REQUEST, why)


def _deploy_preview(attempt: Attempt, project: Entry, candidates: list[Candidate]) -> None:
    """By the principal's own command, which needs their credentials and so is not confined."""
    studio, command = attempt.studio, project.text("preview")
    if not (command and any(attempt.branch.commits)):
        return
    if not principals.is_authorised(studio, project, "preview"):
        return
    folder = attempt.branch.clones(attempt.place.folder("preview"), candidates)[0]
    (outcome,) = checks.run_commands(studio, [command], folder, _preview_environment())
    said = outcome["tail"].rpartition("\n")[2]
    if checks.has_failed(outcome):
        said = f"failed: {said}"
    attempt.progress["preview"] = attempt.notes["Preview"] = said


def _preview_environment() -> dict[str, str]:
    kept = {
        k: v for k, v in os.environ.items() if k not in ("TROPO_KEY", "SSH_AUTH_SOCK", "MAKEFLAGS")
    }
    return {**kept, "TROPO_ACTOR": "a-preview-cannot-act"}


def _touched(candidates: list[Candidate]) -> list[str]:
    return [path for candidate in candidates for path in candidate.touched]
