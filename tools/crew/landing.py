"""Take finished work as far as its grant allows: a draft, a decision, a pull request or landed."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from crew import (
    checkouts,
    concurrency,
    entry_work,
    merges,
    prompts,
    proposing,
    proving,
    publishing,
    pull_requests,
    request_text,
)
from crew.attempts import Attempt
from crew.branches import Candidate, Obstructed, tip_ref
from errors import TropoError
from formats.credentials import redacted
from host.git import GitFailed
from host.git_settings import Settings
from ops import checks, confinement
from ops.syncing import run_work
from rules.authority import principals
from rules.work import dispatching, grants, stacking, worklog
from rules.work.dispatching import Conclusion
from rules.work.grants import Grant
from rules.work.unattended import CONFLICT, FAILED, LANDED, PULL_REQUEST, QUEUED
from store.entry import Entry, sha256

AS_USUAL = "It passed its review and checks, and landed."
_LANDED = Conclusion(LANDED, AS_USUAL)
_SEVERE = "A review found something severe"
_TRIES = 8  # each time that the repository moves, the checks run again


def conclude(
    attempt: Attempt, candidates: list[Candidate], passed: bool, is_grave: bool
) -> Conclusion:
    studio, touched = attempt.studio, _touched(candidates)
    grant = dispatching.grant_now(studio, attempt.started)
    may_publish = bool(touched) and grant.level in (grants.GATED, grants.OPEN)
    # A request would also publish the work below it, which nobody has approved.
    if is_grave and may_publish and not stacking.awaited(studio, attempt.started):
        if proposing.applies(attempt):
            return proposing.propose(attempt, candidates, passed, _SEVERE)
        return _open_pull_request(attempt, passed)
    if not passed:
        return Conclusion(FAILED, "It did not pass its review or checks, or lacks a deliverable.")
    steering = dispatching.steering(studio, touched)
    if grant.project and grant.level == grants.GATED and not (is_grave or steering):
        _deploy_preview(attempt, grant.project, candidates)
    caution = _caution(grant, candidates, attempt.branch.is_pushed)
    if may_publish and proposing.applies(attempt):
        if steering:
            caution = f"It changes {steering[0]}, which can steer a reviewer. {caution}".strip()
        return proposing.propose(attempt, candidates, passed, caution)
    if held_up := dispatching.hold_up(studio, attempt.started, is_grave, touched, caution):
        return held_up
    try:
        return land(attempt, candidates)
    except Obstructed as error:
        return Conclusion(QUEUED, f"It passed, and could not land. {error.message}")


def _caution(grant: Grant, candidates: list[Candidate], is_pushed: bool) -> str:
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
        if is_pushed and (kind := publishing.credential_in(candidate)):
            return f"Landing it would push {kind}"
    return ""


def land_approved(attempt: Attempt) -> Conclusion:
    """Raises Obstructed."""
    branch, proposal = attempt.branch, attempt.decided and attempt.decided["data"].get("proposal")
    if proposal and proposal.get("is_merged"):
        return merges.conclude(attempt, proposal)
    publishing.redirect(attempt)
    try:
        branch.fetch_tips()
        for repo, base, made in zip(branch.repos, branch.bases, branch.commits, strict=True):
            if made and "push" in base and not repo.trees.has(made):
                run_work.fetch(repo.top, base["push"], attempt.uid)
    except GitFailed as error:
        raise Obstructed(error.message, error.fix) from None
    if branch.is_pushed and (conclusion := as_landed(attempt)):
        return conclusion
    for repo, base, made in zip(branch.repos, branch.bases, branch.commits, strict=True):
        if made and not repo.trees.has(made):
            fix = "It lands when the machine that ran it has your approval, and next dispatches."
            raise Obstructed(f"{repo.top} does not have the branch {branch.name}.", fix)
        if not all(repo.trees.contains(tip_ref(base), below) for below in base.get("upon", ())):
            why = "The work on which it was built has not landed as it was."
            return Conclusion(CONFLICT, why, is_returned=True)
    if any(branch.commits) and proposing.applies(attempt):
        candidates = proving.merge(attempt)
        if failure := _try_on_tip(attempt, candidates):
            return failure
        return proposing.propose(attempt, candidates, True, proposal["caution"] if proposal else "")
    return land(attempt)


def as_landed(attempt: Attempt) -> Conclusion | None:
    """If a process died between landing this work and recording that."""
    branch, task = attempt.branch, attempt.studio.index.find(attempt.uid)
    story = worklog.story(attempt.studio, task) if task else None
    if not (story and story.hand_in and story.receipts and story.hand_in["files"]):
        return None
    checked = [each for each in story.hand_in["snapshots"] if each["branch"] == branch.name]
    if len(checked) != len(branch.repos) or story.receipts[-1]["data"]["verdict"] != "pass":
        return None
    for repo, base, snapshot in zip(branch.repos, branch.bases, checked, strict=True):
        if not repo.trees.contains(tip_ref(base), snapshot["head"]):
            return None
    attempt.progress["landed"] = [snapshot["head"] for snapshot in checked]
    return _LANDED


def land(attempt: Attempt, candidates: list[Candidate] | None = None) -> Conclusion:
    """Only a commit on which the checks have just passed lands, and only as a fast-forward.

    Give `candidates` if they are such commits. Raises Obstructed.
    """
    with _at_head_of_queue(attempt):
        for _ in range(_TRIES):
            if publishing.is_outdated(attempt):
                publishing.redirect(attempt)
                candidates = None
            if candidates is None:
                candidates = proving.merge(attempt)
                if not attempt.branch.is_pushed:
                    checkouts.require_clear_way(candidates)  # before the checks, which take long
                if failure := _try_on_tip(attempt, candidates):
                    return failure
            advance = _push if attempt.branch.is_pushed else _fast_forward
            if conclusion := advance(attempt, candidates):
                return conclusion
            candidates = None
    return Conclusion(QUEUED, "It passed, and the repository kept moving while its checks ran.")


@contextmanager
def _at_head_of_queue(attempt: Attempt) -> Iterator[None]:
    """This machine lands one result at a time in a repository, so none is checked in vain."""
    with ExitStack() as held:
        for top in sorted(repo.top for repo in attempt.branch.repos):
            name = f"landing-{sha256(os.fsencode(top))[:16]}"
            while not held.enter_context(concurrency.holding(attempt.studio, name, patience=1)):
                attempt.current_task()
        yield


def _try_on_tip(attempt: Attempt, candidates: list[Candidate]) -> Conclusion | None:
    """Check what would land now, with its entries, and write the receipt. None if it passes."""
    if clash := entry_work.bring_back(attempt):
        return clash
    checked = proving.check(attempt, candidates)
    if proving.write_receipt(attempt, checked, passed=True):
        return None
    attempt.current_task()  # a check that was stopped has not failed
    why = "Its checks fail on what would land now."
    account = prompts.checks_account([*checked.found.outcomes, *checked.refusals])
    attempt.notes["The checks said"] = account
    attempt.progress["to_mend"] = redacted(f"Other work has landed meanwhile. {why}\n{account}")
    return Conclusion(FAILED, why, is_returned=not checked.passed)


def _held_back(attempt: Attempt, candidates: list[Candidate]) -> Conclusion | None:
    """The last look. Needs the lock, since the owner may act meanwhile."""
    studio = attempt.studio
    proving.require_as_reviewed(attempt)
    held_up = dispatching.hold_up(studio, attempt.started, False, _touched(candidates))
    if held_up and not attempt.decided:
        return held_up
    overruling = attempt.overruling()
    shown = overruling.flags if overruling else []
    return dispatching.held_by_flags(studio, attempt.current_task(), shown)


def _fast_forward(attempt: Attempt, candidates: list[Candidate]) -> Conclusion | None:
    """None when a repository has moved since the merge, or `push` has been set."""
    _confirm_turn(attempt)
    with attempt.studio.locked():
        if held := _held_back(attempt, candidates):
            return held
        if publishing.is_outdated(attempt) or not checkouts.fast_forward(candidates):
            return None
    attempt.progress["landed"] = [candidate.commit for candidate in candidates]
    return _LANDED


def _push(attempt: Attempt, candidates: list[Candidate]) -> Conclusion | None:
    """None when a remote has moved since the merge, or `push` has changed."""
    if kind := publishing.unannounced_credential(attempt, candidates):
        return Conclusion(QUEUED, f"Its project now has `push`, so landing it would push {kind}.")
    _confirm_turn(attempt)
    with attempt.studio.locked():
        if held := _held_back(attempt, candidates):
            return held
        if publishing.is_outdated(attempt):
            return None
    if (landed := publishing.fast_forward(attempt, candidates)) is None:
        return None
    attempt.progress["landed"] = [candidate.commit for candidate in landed]
    with attempt.studio.locked():  # a checkout may hold the Studio
        checkouts.catch_up(landed)
    return _LANDED


def _confirm_turn(attempt: Attempt) -> None:
    """It also pushes the receipt, by which another machine can tell that the work has landed."""
    try:
        if attempt.turn:
            attempt.turn.confirm()
    except TropoError as error:
        raise Obstructed(error.message, error.fix) from None


def _open_pull_request(attempt: Attempt, passed: bool) -> Conclusion:
    title, body = request_text.title(attempt), request_text.body(attempt, passed, _SEVERE)
    try:
        made = pull_requests.open_all(attempt.branch, title, body)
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
    said = checks.last_line(outcome)
    if checks.has_failed(outcome):
        said = f"failed: {said}"
    attempt.progress["preview"] = attempt.notes["Preview"] = said


def _preview_environment() -> dict[str, str]:
    withheld = ("TROPO_KEY", "SSH_AUTH_SOCK", *confinement.OF_OUR_MAKE)
    kept = {name: value for name, value in os.environ.items() if name not in withheld}
    return {**kept, "TROPO_ACTOR": "a-preview-cannot-act"}


def _touched(candidates: list[Candidate]) -> list[str]:
    return [path for candidate in candidates for path in candidate.touched]
