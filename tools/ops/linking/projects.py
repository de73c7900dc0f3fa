"""The project that stands for a repository."""

from pathlib import Path

from common.studio import Studio
from ops import entries
from ops.linking.repositories import Repository
from rules.authority import principals
from rules.proof import terms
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
    return None


def settle(
    studio: Studio, who: str, repository: Repository, fields: Fields, key: str | None
) -> Entry:
    """Make the project, or give it these fields. If it has them, nobody need act."""
    with studio.locked():
        project = find(studio, repository)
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
