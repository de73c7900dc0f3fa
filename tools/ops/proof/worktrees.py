"""A checkout of its own for one task, so that whatever changes there is that task's."""

from pathlib import Path

from common.studio import Studio
from errors import Call, Fix, Refused
from host import copies, git
from host.trees import Trees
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
    top = top_for(studio, task, trees)
    folder, branch = top / live.relative_to(trees.top), branch_for(task)
    if (top / ".git").exists():
        return folder
    if trees.resolve(f"refs/heads/{branch}"):
        start = [branch]
    elif onto := trees.branch():
        start = ["--track", "-b", branch, f"refs/heads/{onto}"]
    else:
        start = ["-b", branch, "HEAD"]
    git.output(trees.top, "worktree", "add", "--quiet", "--force", top, *start)
    carried = copies.carried_paths(live, terms.of_task(studio, task).carry)
    copies.carry(live, carried, folder)
    for path in carried:
        copies.repoint(folder / path, trees.top, top)
    return folder


def top_for(studio: Studio, task: Entry, trees: Trees) -> Path:
    return journal.local_folder(studio.root).resolve() / "worktrees" / task.uid / trees.top.name


def branch_for(task: Entry) -> str:
    return f"tropo/{task.uid}"


def begun_from(trees: Trees, task: Entry) -> str:
    """The local branch that the task's own follows. Empty if there is none, or none any more."""
    asking = ("rev-parse", "--symbolic-full-name", f"{branch_for(task)}@{{upstream}}")
    found = git.run(trees.top, *asking).text.strip()
    return found.removeprefix("refs/heads/") if found.startswith("refs/heads/") else ""
