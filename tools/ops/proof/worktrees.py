"""A checkout of its own for one task, so that whatever changes there is that task's."""

from pathlib import Path

from common.studio import Studio
from errors import Call, Fix, Refused
from host import copies, git
from ops.proof import snapshots
from rules.proof import deliverables, terms
from store import journal
from store.entry import Entry


def make(studio: Studio, task: Entry) -> Path:
    """The folder to work in. One that the task has had before is taken up again."""
    live = deliverables.folder_of(studio, task).resolve()
    trees = snapshots.trees_at(studio, live) if deliverables.repo_holder(studio, task) else None
    if trees is None or not trees.resolve("HEAD"):
        plainly = Call("next_task", task.uid, "--claim")
        message = f"{task.label} is in no project whose `repo` is a git repository with a commit."
        raise Refused(message, Fix("Work without a worktree: ", plainly, "."))
    top = journal.local_folder(studio.root) / "worktrees" / task.uid / trees.top.name
    folder, branch = top / live.relative_to(trees.top), f"tropo/{task.uid}"
    if (top / ".git").exists():
        return folder
    start = [branch] if trees.resolve(f"refs/heads/{branch}") else ["-b", branch, "HEAD"]
    git.output(trees.top, "worktree", "add", "--quiet", "--force", top, *start)
    carried = copies.carried_paths(live, terms.of_task(studio, task).carry)
    copies.carry(live, carried, folder)
    for path in carried:
        copies.repoint(folder / path, trees.top, top)
    return folder
