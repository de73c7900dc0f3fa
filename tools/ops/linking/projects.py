"""The project that stands for a repository."""

from pathlib import Path

from common.studio import Studio
from ops import entries, placing
from ops.linking.repositories import Repository
from rules.authority import principals
from rules.proof import terms
from rules.work import repo_places
from store.entry import Entry, Fields


def find(studio: Studio, repository: Repository) -> Entry | None:
    """The one that names it, or the linked one if the repository has moved from where that says."""
    linked = repository.link.project if repository.link else ""
    projects = sorted(studio.index.entries("project"), key=lambda each: each.uid != linked)
    for project in projects:
        named = folders(studio, project)
        has_moved = project.uid == linked and not any(map(Path.exists, named[:1]))
        if project.state == "active" and (repository.top in named or has_moved):
            return project
    alike = [each for each in projects if _lies_on_another_machine(studio, each, repository)]
    return alike[0] if len(alike) == 1 else None


def _lies_on_another_machine(studio: Studio, project: Entry, repository: Repository) -> bool:
    absent = (folder for folder in folders(studio, project) if not folder.exists())
    return project.state == "active" and any(each.name == repository.top.name for each in absent)


def _only_differs_here(studio: Studio, project: Entry, repository: Repository) -> bool:
    """Whether `repo` may still be right elsewhere. If it was linked here, the folder has moved."""
    repos = project.texts("repo")
    if not repos or repository.top in folders(studio, project):
        return False
    was_linked = repository.link is not None and repository.link.project == project.uid
    return not was_linked or repo_places.is_placed(studio, repos[0])


def settle(
    studio: Studio, who: str, repository: Repository, fields: Fields, key: str | None
) -> Entry:
    """Make the project, or give it these fields. If it has them, nobody need act."""
    with studio.locked():
        project = find(studio, repository)
        if project and _only_differs_here(studio, project, repository):
            placing.place(studio, studio.actors.acting(who), project, repository.top, key)
        if project is None or repository.top not in folders(studio, project):
            others = project.texts("repo")[1:] if project else []
            fields = {"repo": [str(repository.top), *others], **fields}
        if project:
            fields = {name: v for name, v in fields.items() if v != project.fields.get(name)}
            if not fields:
                return project
        actor = studio.actors.acting(who)
        principals.require_principal(actor, "link a repository")
        if project:
            return entries.edit(studio, actor, project, fields, key=key)
        given = {name: value for name, value in fields.items() if value}
        return entries.create(studio, actor, "project", repository.top.name, given, key=key)


def folders(studio: Studio, project: Entry) -> list[Path]:
    return [terms.folder_named(studio, repo) for repo in project.texts("repo")]
