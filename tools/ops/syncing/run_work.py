"""Fetch what runs on other machines have pushed, so that it can be read and landed here."""

from contextlib import suppress
from pathlib import Path

from common.studio import Studio
from host import remotes
from host.git import GitFailed
from host.trees import Trees, top_of
from ops.proof import snapshots
from rules.work import dispatching, unattended, worklog
from rules.work.unattended import BRANCH_PREFIX


def fetch(top: Path, remote: str, uid: str) -> None:
    """The branches and the snapshots of one task."""
    branches, kept = f"{BRANCH_PREFIX}{uid}-*", f"{snapshots.REFS}/{uid}/*"
    remotes.fetch(
        top,
        remote,
        f"+refs/heads/{branches}:refs/remotes/{remote}/{branches}",
        f"+{kept}:refs/tropo/fetched/{uid}/*",
    )


def fetch_waiting(studio: Studio) -> None:
    """The evidence says so if any of it is still missing."""
    for task in worklog.in_status(studio, "review", "blocked"):
        finished = unattended.unlanded(studio, task)
        hand_in = worklog.story(studio, task).hand_in if finished else None
        if not (finished and hand_in):
            continue
        can_be_read = snapshots.are_here(studio, hand_in["snapshots"])
        bases = dispatching.bases_of(studio, studio.log.get(finished["causationid"]))
        for base, made in zip(bases, finished["data"]["commits"], strict=False):
            top = top_of(Path(base["path"])) if "push" in base else None
            # The same tree may be here from an earlier run, without this one's commit.
            if top and not (can_be_read and Trees(top).has(made or base["commit"])):
                with suppress(GitFailed):
                    fetch(top, base["push"], task.uid)
