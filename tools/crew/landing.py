"""Take finished work as far as its grant allows: a draft, a decision, a pull request or landed."""

import os

from crew import branches, proving, pull_requests
from crew.attempts import Attempt
from crew.branches import Candidate, Obstructed
from formats.credentials import redacted
from host.git import GitFailed
from host.git_settings import Settings
from ops import checks, confinement
from rules.authority import principals
from rules.work import dispatching, grants
from rules.work.dispatching import Conclusion
from rules.work.grants import Grant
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
    caution = _caution(grant, candidates)
    if held_up := dispatching.hold_up(studio, attempt.started, is_grave, touched, caution):
        return held_up
    try:
        return land(attempt, candidates)
    except Obstructed as error:
        return Conclusion(QUEUED, f"It passed, and could not land. {error.message}")


def _caution(grant: Grant, candidates: list[Candidate]) -> str:
    """Why a person must look first, whatever the grant."""
    granted = [folder.resolve() for folder in grant.repos]
    for candidate in candidates:
        top = candidate.repo.top
        for path in candidate.touched:
            if not any((top / path).is_relative_to(folder) for folder in granted):
                return f"It changes {path}, which is outside the project's folder"
        if obeyed := Settings(top).obeyed(candidate.touched):
            return f"It changes {obeyed[0]}, which git runs on your machine, so read it yourself"
        if moved := list(candidate.moved_submodules()):
            return f"It moves the submodule {moved[0]}, whose commit you may have to push"
    return ""


def land(attempt: Attempt, candidates: list[Candidate] | None = None) -> Conclusion:
    """Only a commit on which the checks have just passed lands, and only as a fast-forward.

    Give `candidates` if they are such commits. Raises Obstructed.
    """
    for _ in range(_TRIES):
        if candidates is None:
            candidates = proving.merge(attempt)
            branches.require_clear_way(candidates)  # before the checks, which may take long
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
        if not branches.fast_forward(candidates):
            return None
    attempt.progress["landed"] = [candidate.commit for candidate in candidates]
    return Conclusion(LANDED, "It passed its review and checks, and landed.")


def _open_pull_request(attempt: Attempt, passed: bool) -> Conclusion:
    opening = f"Task {attempt.uid}. A review found something severe."
    body = redacted("\n\n".join([opening, *attempt.labelled_notes()]))
    try:
        made = pull_requests.open_all(attempt.branch, attempt.title, body)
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
    withheld = ("TROPO_KEY", "SSH_AUTH_SOCK", *confinement.OF_OUR_MAKE)
    kept = {name: value for name, value in os.environ.items() if name not in withheld}
    return {**kept, "TROPO_ACTOR": "a-preview-cannot-act"}


def _touched(candidates: list[Candidate]) -> list[str]:
    return [path for candidate in candidates for path in candidate.touched]
