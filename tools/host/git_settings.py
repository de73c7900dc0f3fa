"""What a checkout has configured, and how a clone of it is to be configured."""

import os
import re
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from host import git

# These say where a repository lies, what it talks to, or what its file system can do.
_NOT_FOR_A_CLONE = (
    r"(extensions|remote|branch|include|includeif|credential|http|url|maintenance)\..*"
    r"|core\.(bare|worktree|repositoryformatversion|ignorecase|precomposeunicode)"
    r"|lfs\..*url|submodule\..+\.(url|active)"
)
_FILTER = r"filter\.(.+)\.(clean|smudge|process)"
_PROGRAM = rf"{_FILTER}|merge\..+\.driver|diff\..+\.(textconv|command)|core\.fsmonitor"


class Setting(NamedTuple):
    key: str
    value: str
    scope: str = "local"
    file: str = ""


class Settings:
    def __init__(self, top: Path) -> None:
        self.top = top
        listed = git.run(top, "config", "--list", "-z", "--show-scope", "--show-origin").stdout
        words = os.fsdecode(listed).split("\0")
        self._all = []
        for scope, origin, stated in zip(words[::3], words[1::3], words[2::3], strict=False):
            key, has_value, value = stated.partition("\n")
            if scope != "command":  # our own, which switch hooks off
                file = origin.removeprefix("file:")
                self._all.append(Setting(key, value if has_value else "true", scope, file))
        self._last = {setting.key: setting.value for setting in self._all}

    def get(self, key: str) -> str:
        """Git gives a key's section and name in lower case."""
        return self._last.get(key, "")

    def is_on(self, key: str) -> bool:
        return self.get(key).lower() in ("true", "yes", "on", "1")

    def common_folder(self) -> Path:
        """The .git that all the worktrees of the repository share."""
        return (self.top / git.output(self.top, "rev-parse", "--git-common-dir")).resolve()

    def hooks_folder(self) -> Path:
        if named := self.get("core.hookspath"):
            return self.top / os.path.expanduser(named)
        return self.common_folder() / "hooks"

    def filter_names(self) -> list[str]:
        found = (re.fullmatch(_FILTER, key) for key, value in self._last.items() if value)
        return list(dict.fromkeys(match[1] for match in found if match))

    def filters_at_home(self) -> list[Setting]:
        """The filters, made to run in this checkout wherever git calls them from.

        Their keys and stores are here, and so is any script of theirs as the owner has it. In
        another working tree, that path may hold what an agent wrote.
        """
        found = []
        for key, command in self._last.items():
            if command and re.fullmatch(_FILTER, key):
                home = shlex.quote(str(self.top))
                if not key.endswith(".process"):
                    home = home.replace("%", "%%")
                leaving = f"cd {home} || exit; unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE"
                found.append(Setting(key, f"{leaving}; {command}"))
        return found

    def obeyed(self, paths: Iterable[str]) -> list[str]:
        """Those of the paths that git runs, or reads as settings, in this checkout."""
        hooks, top = self.hooks_folder(), self.top.resolve()
        places = [hooks, *hooks.glob("*"), *{self.top / each.file for each in self._all}]
        if hooks.name == "_":  # husky's launchers, which run the scripts one folder up
            places.append(hooks.parent)
        places = [place.resolve() for place in places if top in place.resolve().parents]
        commands = "\n".join(v for key, v in self._last.items() if re.fullmatch(_PROGRAM, key))
        commands = commands.replace(f"{top}/", "./")
        return [
            path
            for path in paths
            if any((top / path).is_relative_to(place) for place in places)
            or re.search(rf"(?<![\w.-]){re.escape(path)}(?![\w./-])", commands)
        ]

    def give_to(self, clone: Path) -> None:
        """Add to a new clone's settings all that it would not have of these."""
        present = Settings(clone)._all
        inherited = {(each.key, each.value) for each in present}
        own = {each.key for each in present if each.scope == "local"}
        last_file = {each.key: each.file for each in self._all}
        given = [
            each
            for each in self._all
            if not (re.fullmatch(_NOT_FOR_A_CLONE, each.key) or each.key in own)
            and each.file == last_file[each.key]
            and (each.scope in ("local", "worktree") or (each.key, each.value) not in inherited)
        ]
        overruled = {
            **{each.key: each.value for each in (*self._filters_of_a_clone(), *self._promisors())},
            "core.hookspath": str(self.hooks_folder()),  # as the owner has them, tracked or not
            "lfs.storage": "lfs",
            "gc.auto": "0",
            **dict.fromkeys(("commit.gpgsign", "tag.gpgsign", "maintenance.auto"), "false"),
            **dict.fromkeys(("core.fsmonitor", "core.splitindex", "index.sparse"), "false"),
        }
        # `git config` cannot set a key that a file has twice, and installers of hooks do set some.
        given = [each for each in given if each.key not in overruled]
        given += (Setting(key, value) for key, value in overruled.items())
        with open(clone / ".git/config", "ab") as file:
            file.write(os.fsencode("".join(map(_as_stored, given))))

    def _filters_of_a_clone(self) -> list[Setting]:
        # LFS must write to a store, so it uses the clone's. It reads ours through `alternates`.
        found = [each for each in self.filters_at_home() if not each.key.startswith("filter.lfs.")]
        for name in self.filter_names():
            # Otherwise git stores a file as it is when its filter fails in the sandbox.
            found.append(Setting(f"filter.{name}.required", "true"))
            keys = (f"filter.{name}.clean", f"filter.{name}.smudge")
            found += (Setting(key, "cat") for key in keys if not self.get(key))
        return found

    def _promisors(self) -> list[Setting]:
        """Where a partial clone gets the objects that it lacks. Nothing can be pushed there."""
        matches = (re.fullmatch(r"remote\.(.+)\.promisor", key) for key in self._last)
        names = {match[1] for match in matches if match and self.is_on(match[0])}
        found: list[Setting] = []
        for name in sorted({*names, self.get("extensions.partialclone")} - {""}):
            address = git.output(self.top, "ls-remote", "--get-url", "--", name)
            stated = {"url": address, "pushurl": os.devnull, "promisor": "true"}
            found += (Setting(f"remote.{name}.{key}", value) for key, value in stated.items())
        return found


def _as_stored(setting: Setting) -> str:
    section, _, rest = setting.key.partition(".")
    subsection, has_one, name = rest.rpartition(".")
    header = f"{section} {_quoted(subsection)}" if has_one else section
    return f"[{header}]\n\t{name} = {_quoted(setting.value)}\n"


def _quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'
