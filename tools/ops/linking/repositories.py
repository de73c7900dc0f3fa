"""The repository that a folder is in, and the folder in which its Studio is or will be."""

from pathlib import Path
from typing import NamedTuple

from common.studio import is_studio
from errors import BadInput, Refused
from host import git, whereabouts


class Repository(NamedTuple):
    top: Path  # of the main checkout, which outlives the other worktrees
    git_folder: Path

    @property
    def link(self) -> whereabouts.Link | None:
        return whereabouts.link_of(self.top)

    def ignores(self, path: str) -> bool:
        return git.run(self.top, "check-ignore", "--quiet", path).ok

    def tracks(self, path: str) -> bool:
        return git.run(self.top, "ls-files", "--error-unmatch", path).ok


def around(folder: Path) -> Repository:
    if not git.is_installed():
        raise BadInput("Git is not installed.", "Install it: work is judged by its snapshots.")
    if not folder.is_dir():
        raise BadInput(f"{folder} is not a folder.", "Name the repository's folder.")
    asked = git.run(folder, "rev-parse", "--show-toplevel")
    top = Path(asked.text.rstrip("\r\n")).resolve()
    shared = whereabouts.git_folder(top) if asked.ok else None
    if shared is None:
        here = folder.resolve()
        if any((each / ".git").exists() for each in (here, *here.parents)):
            raise BadInput(f"Git cannot use {here}: {asked.complaint}", "Mend that, and repeat.")
        message = f"{here} is not in a git checkout."
        raise BadInput(message, "Go to your repository, or begin one here with `git init`.")
    return Repository(shared.parent if shared.name == ".git" else top, shared)


def studio_folder(repository: Repository, named: str | None) -> Path:
    """The named one, the linked one, one that is around it, or else a new one beside it."""
    top = repository.top
    if is_studio(top):
        fix = "Its tools work here as they are. For another repository, run this there."
        raise Refused(f"{top} is a Studio itself.", fix)
    if named:
        folder = Path(named).expanduser().resolve()
        if folder.is_relative_to(top) and not is_studio(folder):
            message = f"{folder} is inside the repository, and would fill its history."
            raise Refused(message, "Name a folder outside it, or none.")
        return _not_someone_elses(folder)
    if link := repository.link:
        if not is_studio(link.studio):
            message = f"This repository's Studio is no longer in {link.studio}."
            fix = "Say where it is, or where to make a new one: `tropo init --studio DIR`."
            raise Refused(message, fix)
        return link.studio
    if enclosing := next(filter(is_studio, top.parents), None):
        return enclosing
    return _not_someone_elses(top.with_name(f"{top.name}-studio"))


def _not_someone_elses(folder: Path) -> Path:
    """A Studio owns its folder, so `sync` would commit and push whatever lay there before."""
    held = {each.name for each in folder.iterdir()} if folder.is_dir() else set()
    if ".tropo" not in held and held - {".git", ".DS_Store"}:
        fix = "Name a new or empty folder: `tropo init --studio DIR`."
        raise Refused(f"{folder} holds other files.", fix)
    return folder
