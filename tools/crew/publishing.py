"""Push a run's work, in a project with `push`: its branch while it waits, and then its landing."""

import re
from collections.abc import Sequence
from contextlib import suppress

from common.studio import Studio
from crew import commit_hooks
from crew.attempts import Attempt, Stop
from crew.branches import Candidate, Obstructed, is_newly_pushed, tip_ref
from errors import TropoError, explain
from formats.credentials import find_credentials
from host import lfs, remotes
from host.git import GitFailed
from host.remotes import NETWORK_SECONDS
from ops.proof import snapshots
from rules.work import dispatching, grants, proposals, run_settings, worklog
from rules.work.marks import Base
from store.events import Logged


def bases_now(studio: Studio, started: Logged) -> list[Base]:
    """Where a run's work lands by its project's present `push`. A pull request keeps its remote."""
    bases, task = dispatching.bases_of(studio, started), studio.index.find(started["subject"])
    if task is None or proposals.are_asked_for(studio, task):
        return bases
    remote, projects = run_settings.remote_for(studio, task), grants.projects_of(studio, task)
    own = {str(path) for project in projects for path in grants.repos_of(studio, project)}
    now = [base.copy() for base in bases]
    for base in now:
        if base["path"] in own and "upstream" not in base:
            base.pop("push", None)
            if remote:
                base["push"] = remote
    return now


def is_outdated(attempt: Attempt) -> bool:
    return attempt.branch.bases != bases_now(attempt.studio, attempt.started)


def redirect(attempt: Attempt) -> None:
    """Have it land by the present `push`. Raises Obstructed if that would push more than itself."""
    branch, now = attempt.branch, bases_now(attempt.studio, attempt.started)
    for repo, then, base, made in zip(branch.repos, branch.bases, now, branch.commits, strict=True):
        if not is_newly_pushed(then, base):
            continue
        try:
            repo.fetch_tip(base)
        except GitFailed as error:
            raise Obstructed(error.message, error.fix) from None
        if made and repo.began_beyond(base, tip_ref(base)):
            remote, onto = base["push"], base["onto"]
            raise Obstructed(
                f"It began on commits that {remote} lacks, and landing it would push them.",
                f"Run `git push {remote} {onto}` in {repo.top}, or reject it to have it done "
                "again without them.",
            )
    branch.bases = now


def unannounced_credential(attempt: Attempt, candidates: Sequence[Candidate]) -> str:
    """The kind of one in work that was not to be pushed, unless its approver was told of it."""
    if any("push" in base for base in attempt.started["data"]["repos"]):
        return ""
    kind = next(filter(None, map(credential_in, candidates)), "")
    return "" if attempt.decided and kind in attempt.decided["data"]["why"] else kind


def credential_in(candidate: Candidate) -> str:
    """The kind of one that any of its commits adds."""
    plain = ("--patch", "--unified=0", "--format=", "--no-color", "--no-ext-diff", "--no-textconv")
    span = f"{candidate.tip}..{candidate.commit}"
    patch = candidate.repo.git("log", *plain, "--diff-merges=first-parent", span)
    added = "\n".join(re.findall(r"(?m)^\+(.*)", patch))
    removed = "\n".join(re.findall(r"(?m)^-(.*)", patch))
    for kind, match in find_credentials(added):
        is_moved = match[0] in removed and candidate.repo.trees.mentions(candidate.tip, match[0])
        if not is_moved:
            return kind
    return ""


def push_branch(attempt: Attempt) -> None:
    """So that any machine can show it, land it or go on from it. If not, the principal is told."""
    if not (attempt.branch.is_pushed and any(attempt.branch.commits)):
        return
    try:
        why_not = _why_private(attempt)
        if not why_not:
            _push_branch(attempt)
    except Stop as stop:
        why_not = stop.conclusion.why
    except (TropoError, OSError) as error:
        why_not = explain(error).message
    if why_not:
        attempt.notes["Its branch is only on the machine that ran it"] = why_not


def _why_private(attempt: Attempt) -> str:
    if is_outdated(attempt):
        return "Its project's `push` has changed since it began."
    branch = attempt.branch
    unmerged = [
        Candidate(repo, base["onto"], base["commit"], made or base["commit"], [])
        for repo, base, made in zip(branch.repos, branch.bases, branch.commits, strict=True)
    ]
    if kind := next(filter(None, map(credential_in, unmerged)), ""):
        return f"It holds {kind}."
    if attempt.cleared != branch.commits and commit_hooks.refusals(attempt, unmerged):
        return "The repository's hooks or filters have not passed it."
    return ""


def _push_branch(attempt: Attempt) -> None:
    branch, task = attempt.branch, attempt.studio.index.find(attempt.uid)
    hand_in = worklog.story(attempt.studio, task).hand_in if task else None
    shown = [s for s in hand_in["snapshots"] if s["branch"] == branch.name] if hand_in else []
    for repo, base, made in zip(branch.repos, branch.bases, branch.commits, strict=True):
        if made:
            # An earlier round's snapshot may hold what the author has since taken out.
            kept = (s["ref"] for s in shown if repo.trees.contains(s["ref"], made))
            lfs.push(repo.top, base["push"], made, NETWORK_SECONDS)
            remotes.push(
                repo.top, base["push"], f"{made}:{branch.ref}", *(f"{r}:{r}" for r in kept)
            )


def fast_forward(attempt: Attempt, candidates: Sequence[Candidate]) -> list[Candidate] | None:
    """What has landed, or None if a tip has moved since the merge. Raises Obstructed."""
    try:
        landed = []
        for base, candidate in zip(attempt.branch.bases, candidates, strict=True):
            if not (pushed := _push_onto(attempt, base, candidate)):
                return None
            landed.append(pushed)
    except GitFailed as error:
        raise Obstructed(error.message, error.fix) from None
    return landed


def _push_onto(attempt: Attempt, base: Base, candidate: Candidate) -> Candidate | None:
    repo, checked = candidate.repo, candidate
    if candidate.commit == candidate.tip:
        return candidate
    lfs.push(repo.top, base["push"], candidate.commit, NETWORK_SECONDS)
    while True:
        try:
            remotes.push(repo.top, base["push"], f"{candidate.commit}:refs/heads/{base['onto']}")
        except GitFailed:
            repo.fetch_tip(base)
            tip = repo.trees.resolve(tip_ref(base))
            if repo.trees.contains(tip, candidate.commit):  # only the answer was lost
                return candidate
            if tip == candidate.tip:
                raise
            # A Studio inside the repository moves the tip with every event, and changes no code.
            code = snapshots.trees_at(attempt.studio, repo.top) or repo.trees
            if code.changes(checked.tip, tip) or not repo.trees.contains(tip, checked.tip):
                return None
            message = f"Merge branch '{attempt.branch.name}': {attempt.commit_message}"
            merged = repo.merged(tip, checked.commit, message, attempt.place.folder("merge"), False)
            candidate = candidate._replace(tip=tip, commit=merged)
        else:
            with suppress(GitFailed):
                repo.fetch_tip(base)
            return candidate
