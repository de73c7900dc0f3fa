"""Which files of a repository are the Studio's to commit and push."""

import re
from functools import cached_property
from pathlib import PurePath, PurePosixPath

from common.studio import Studio
from formats import conflict_names
from host.files import contents
from ops import mirrors
from ops.syncing.repository import Pending, Repository
from rules.work import grants
from store.entry import content_hash
from store.events import LOG
from store.queries import versions_logged

_ALWAYS = (".tropo/", "vault/", "recycle/", "STUDIO.md", "TODO.md", "INBOX.md", mirrors.RECORD)
_SIGNS_OF_CODE = (
    *("pyproject.toml", "setup.py", "package.json", "Cargo.toml", "go.mod", "pom.xml", "Gemfile"),
    *("build.gradle", "build.gradle.kts", "CMakeLists.txt", "composer.json", "mix.exs", "src"),
)
_HARNESS_FOLDERS = (".agents/", ".claude/", ".codex/", ".cursor/", ".gemini/", ".opencode/")
_LITTER = re.compile(
    r"""(?x)(?:^|/)(?:
        \.[^/]*\.sw[a-p] | [^/]*~ | \#[^/]*\# | \.\#[^/]*           # Vim and Emacs
      | ~\$[^/]* | \.~lock\.[^/]*\# | [^/]*\.(?:kate-swp|crswap|orig|rej)
      | \.DS_Store | \._[^/]* | Thumbs\.db | [Dd]esktop\.ini | \.[^/]*\.(?:tmp|icloud)
      | (?:\.stfolder|\.stversions|\.dropbox\.cache|\.trash|\.claude/worktrees)/.*
      | ^vault/00-index[^/]* | \.dropbox | \.obsidian/workspace[^/]*\.json
      | \.claude/settings\.local\.json
      | \.env(?:\.(?!example|sample|template)[^/]*)?
    )$"""
)


class Belongings:
    """A Studio owns its whole folder, unless it shares that with a project's code."""

    def __init__(self, studio: Studio, repo: Repository, strict: bool = False) -> None:
        self.studio, self.repo, self.strict = studio, repo, strict

    def owns(self, path: str) -> bool:
        if not path.startswith(self.repo.prefix):
            return False
        inner = path.removeprefix(self.repo.prefix)
        if inner.startswith(_ALWAYS) or f"{inner}/".startswith(self._listed):
            return True
        if self._shares_folder:
            return self._came_from_studio(inner)
        return not inner.startswith(self._code_folders)

    def is_litter(self, file: Pending) -> bool:
        """What editors and sync programs leave, and checkouts that lie inside this one."""
        inner = file.path.removeprefix(self.repo.prefix)
        if not file.is_new:
            return False
        is_checkout = (self.repo.top / file.path / ".git").exists()
        is_copy = conflict_names.is_named_conflict(inner)
        return is_checkout or is_copy or bool(_LITTER.search(inner))

    @cached_property
    def _listed(self) -> tuple[str, ...]:
        """A broken STUDIO.md must not hold up a backup."""
        settings = self.studio.peek_path("STUDIO.md")
        places = map(PurePosixPath, settings.texts("sync_also") if settings else [])
        return tuple(map(_as_folder, places))

    @cached_property
    def _code_folders(self) -> tuple[str, ...]:
        """Projects' folders inside the Studio's. Its own folder is the empty text."""
        root, projects = self.studio.root, self.studio.index.entries("project")
        places = (path.resolve() for p in projects for path in grants.repos_of(self.studio, p))
        inside = (place.relative_to(root) for place in places if place.is_relative_to(root))
        return tuple(map(_as_folder, inside))

    @cached_property
    def _shares_folder(self) -> bool:
        has_code = any((self.studio.root / name).exists() for name in _SIGNS_OF_CODE)
        if self.strict or has_code or "" in self._code_folders:
            return True
        if self.repo.prefix:
            return False
        first = self.repo.ask("rev-list", "--max-parents=0", "--first-parent", "HEAD")
        return bool(first) and not self.repo.commit_named(f"{first}:{LOG}")

    def _came_from_studio(self, path: str) -> bool:
        if path.startswith(self._agent_folders) or path in self._made_by_tools:
            return True
        file = self.studio.root / path
        content = file.read_bytes() if file.is_file() else b""
        template = self.studio.kernel / "vault_template" / path
        if template.is_file():
            return content_hash(content) == content_hash(contents(template) or b"")
        if not path.startswith(_HARNESS_FOLDERS):
            return False
        is_our_setting = b".tropo/tools/" in content or b"TROPO_ACTOR" in content
        return is_our_setting or path in self._mirrors

    @cached_property
    def _agent_folders(self) -> tuple[str, ...]:
        actors = self.studio.actors.durable.values()
        return tuple(f"agents/{actor.name}/" for actor in actors if actor.kind == "agent")

    @cached_property
    def _made_by_tools(self) -> set[str]:
        return versions_logged.created_outside_vault(self.studio.log)

    @cached_property
    def _mirrors(self) -> set[str]:
        return mirrors.true_mirrors(self.studio)


def _as_folder(place: PurePath) -> str:
    return "".join(f"{part}/" for part in place.parts)
