"""The project of the repository in which a command was typed, and what a new task takes from it."""

from pathlib import Path

from common.studio import Studio, remembered
from host import whereabouts
from rules.authority import principals
from rules.proof import deliverables
from rules.vault import inboxes
from store.entry import VAULT, Entry, Fields


@remembered
def project(studio: Studio) -> Entry | None:
    linked = whereabouts.linked_checkout(Path.cwd())
    if linked is None or linked[1].studio.resolve() != studio.root:
        return None
    entry = studio.index.find(linked[1].project)
    return entry if entry and entry.area == VAULT else None


def is_for_here(studio: Studio, task: Entry) -> bool:
    """An agent that was opened in one repository is not sent to another."""
    home = project(studio)
    if home is None or home.uid in inboxes.above(studio, task):
        return True
    return deliverables.repo_holder(studio, task) is None


def other_checkout(folder: Path) -> Path | None:
    """Where the command was typed, if that is in a worktree that someone made of this folder."""
    linked = whereabouts.linked_checkout(Path.cwd())
    if linked is None or linked[0].is_relative_to(linked[1].studio):  # that is one task's own
        return None
    is_same_repository = whereabouts.git_folder(linked[0]) == whereabouts.git_folder(folder)
    return linked[0] if is_same_repository and linked[0] != folder else None


def with_defaults(studio: Studio, kind: str, fields: Fields) -> Fields:
    """A task or note joins that project, and a task gets its project's test command as its check.

    A field that was given, even empty, stays as it is.
    """
    if kind in ("task", "note") and "member_of" not in fields and (home := project(studio)):
        fields = {"member_of": [home.uid], **fields}
    if kind == "task" and "checks" not in fields:
        for parent in filter(None, map(studio.index.find, fields.get("member_of") or ())):
            command = parent.texts("test_command")
            if command and principals.is_authorised(studio, parent, "test_command"):
                return {**fields, "checks": command}
    return fields
