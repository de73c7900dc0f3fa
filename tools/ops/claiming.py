"""Take a task."""

from common.studio import Studio
from ops import moves, transitions
from store.entry import Entry
from store.events import Actor


def claim(studio: Studio, actor: Actor, task: Entry, in_worktree: bool = False) -> Entry:
    """Needs the lock. Raises `transitions.Overtaken` if someone was quicker to this task."""
    move = transitions.prepare(studio, actor, task, "active", holder=actor, in_worktree=in_worktree)
    moves.commit_move(studio, move)
    return move.after
