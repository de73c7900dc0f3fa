"""The few lines by which a repository's harnesses know of its Studio, and their removal."""

import json
import shlex
import sys
import tomllib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from common.studio import Studio
from errors import BadInput
from formats import additions, harness_hooks, harness_settings
from host import processes, whereabouts
from host.files import contents, replace_file
from ops.kernels import RUNNING_KERNEL, kernel_files
from ops.linking.repositories import Repository, around
from ops.mirrors import Layout, session_agent

RECORD = "tropo/added.json"  # in git's folder, beside the link
INSTRUCTIONS = "AGENTS.md"
SERVER = "tropo"

_PROGRAMS = {"claude-code": "claude"}  # where it is not the harness's name


class Addition(TypedDict):
    before: str | None
    after: str


class Record(NamedTuple):
    agent: str
    harnesses: list[str]
    files: dict[str, Addition]  # by path from the top of the checkout


def record(repository: Repository) -> Record:
    try:
        return Record(**json.loads((repository.git_folder / RECORD).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return Record("", [], {})


def usual_agent(studio: Studio) -> str:
    """For a session that was given no name: the one of this checkout, or else the Studio's."""
    here = Path.cwd()
    agent = record(around(here)).agent if whereabouts.linked_checkout(here) else ""
    return agent or session_agent(studio)


@cache
def layouts() -> dict[str, Layout]:
    """Those of the harnesses that have settings to merge into."""
    known = json.loads(kernel_files(RUNNING_KERNEL)[".tropo/harness-layouts.json"].read_bytes())
    return {name: each for name, each in known.items() if "servers" in each}


def program_of(harness: str) -> str | None:
    return processes.find_program(_PROGRAMS.get(harness, harness))


def harnesses(repository: Repository, named: list[str]) -> list[str]:
    """Those named, or else those that are installed, have files here, or were wired before."""
    known = layouts()
    if unknown := set(named) - {*known, "none"}:
        raise BadInput(f"No harness is named {min(unknown)!r}.", f"Use {', '.join(known)} or none.")
    if named:
        return [name for name in known if name in named]
    before = record(repository).harnesses
    return [
        name
        for name, layout in known.items()
        if name in before or program_of(name) or _has_files(repository.top, layout)
    ]


def _has_files(top: Path, layout: Layout) -> bool:
    paths = (layout.get("instructions"), layout.get("settings"), layout["servers"]["file"])
    return any((top / path.partition("/")[0]).exists() for path in paths if path)


def files_of(harness: str) -> set[str]:
    layout = layouts()[harness]
    named = (layout.get(key) for key in ("instructions", "settings", "local_settings"))
    return {INSTRUCTIONS, layout["servers"]["file"], *filter(None, named)}


class Wiring:
    """Each file as it should be. With no `studio`, that is without anything of ours."""

    def __init__(
        self, repository: Repository, studio: Path | None, agent: str, names: list[str]
    ) -> None:
        self.repository, self.agent, self.names = repository, agent, names
        self.skipped: dict[str, str] = {}
        self.kept_out: list[str] = []  # of git, since they are this machine's
        self._recorded = record(repository).files
        self._bare: dict[str, str | None] = {}
        self._wanted: dict[str, str | None] = {}
        self._exclude = self._named(repository.git_folder / "info/exclude")
        for path in self._recorded:
            self._edit(path, None)
        if studio:
            self._instruct(studio)
            for name in names:
                self._configure(studio, name, layouts()[name])
            if self.kept_out:
                patterns = [f"/{path}" for path in sorted(self.kept_out)]
                self._edit(self._exclude, _block(additions.HASHES, patterns))

    @property
    def changes(self) -> dict[str, str | None]:
        """None stands for a removal."""
        return {p: text for p, text in self._wanted.items() if not _same(p, text, self._read(p))}

    @property
    def changed(self) -> list[str]:
        return [path for path in self.changes if path != self._exclude]

    def apply(self, link: whereabouts.Link | None) -> None:
        """The record comes first, so that a run that is cut short can be undone."""
        shared, changes = self.repository.git_folder, self.changes
        files = {path: self._recorded[path] for path in self.skipped if path in self._recorded}
        for path, text in self._wanted.items():
            if text is not None and text != self._bare[path]:
                files[path] = Addition(before=self._bare[path], after=text)
        if link:
            stated = {"studio": str(link.studio), "project": link.project}
            kept = Record(self.agent, self.names, files)._asdict()
            _make_private(shared / RECORD)  # it copies settings files, which may hold tokens
            replace_file(shared / RECORD, json.dumps(kept).encode())
            replace_file(shared / whereabouts.LINK, json.dumps(stated).encode())
        for path, text in changes.items():
            file = self.repository.top / path
            if text is None:
                _remove(file)
            else:
                replace_file(file, text.encode(errors="surrogateescape"))
        if not link:
            _remove(shared / whereabouts.LINK)
            if not files:
                _remove(shared / RECORD)

    def _instruct(self, studio: Path) -> None:
        top, known = self.repository.top, layouts()
        read_by = {name: each.get("instructions", INSTRUCTIONS) for name, each in known.items()}
        present = {path for path in (INSTRUCTIONS, *read_by.values()) if (top / path).is_file()}
        paths = present | {read_by[name] for name in self.names} or {INSTRUCTIONS}
        lines = _instructions(studio, self.agent)
        for path in sorted(paths):
            target = self._named(top / path)
            theirs = self._bare[target] if target in self._bare else self._read(target)
            if path == INSTRUCTIONS or INSTRUCTIONS not in paths:
                self._edit(path, _block(additions.MARKDOWN, lines))
            elif theirs is None:
                self._edit(path, _block(additions.MARKDOWN, [f"@{INSTRUCTIONS}"]))
            elif f"@{INSTRUCTIONS}" not in theirs:
                self._edit(path, _block(additions.MARKDOWN, lines))

    def _configure(self, studio: Path, name: str, layout: Layout) -> None:
        if path := layout.get("local_settings") or layout.get("settings"):
            command = shlex.join(
                _command(studio, "hook", *harness_hooks.arguments(name, self.agent))
            )
            if self.repository.tracks(path):
                command = _only_where_linked(command)
            install = partial(harness_hooks.install, harness=name, agent=self.agent)
            self._merge(path, partial(install, command=command))
        place, servers = layout["servers"], {}
        if find_spec("mcp"):
            flags = ("--as", self.agent, "--tools", "everyday")
            program, *arguments = _command(studio, "serve_mcp", *flags)
            servers[SERVER] = harness_settings.Server(program, arguments, [], "", "")
        if "key" not in place:
            self._keep_out(place["file"])
            self._edit(place["file"], partial(self._for_codex, place["file"], studio, servers))
        elif servers:
            entry = harness_settings.server_entry(name, servers[SERVER], place["reference"])
            self._merge(
                place["file"], lambda it: it.setdefault(place["key"], {}).setdefault(SERVER, entry)
            )

    def _for_codex(
        self, path: str, studio: Path, servers: dict[str, harness_settings.Server], text: str
    ) -> str:
        """Its sandbox writes only in the repository, and a boot writes in the Studio."""
        if path in self.kept_out and "sandbox_workspace_write" not in tomllib.loads(text):
            roots = json.dumps([str(studio)], ensure_ascii=False)
            lines = ["[sandbox_workspace_write]", f"writable_roots = {roots}"]
            text = additions.with_block(text, additions.HASHES, lines)
        return harness_settings.merge_codex(text, self.agent, servers)

    def _merge(self, path: str, change: Callable[[dict[str, Any]], None]) -> None:
        self._keep_out(path)
        self._edit(path, lambda text: harness_settings.merge_json(text.lstrip("\ufeff"), change))

    def _keep_out(self, path: str) -> None:
        if path not in self.kept_out and not self.repository.tracks(path):
            self.kept_out.append(path)

    def _edit(self, given: str, change: Callable[[str], str] | None) -> None:
        path = self._named(self.repository.top / given)
        is_gits = (self.repository.top / path).is_relative_to(self.repository.git_folder)
        if (Path(path).is_absolute() or is_gits) and given != self._exclude:
            self.skipped[given] = "it links to a file outside the repository"
            return
        now = self._read(path)
        try:
            if path not in self._bare:
                added = self._recorded.get(path)
                bare = additions.withdrawn(path, now, **added) if added else now
                self._wanted[path] = self._bare[path] = bare
            if change:
                # A block is renewed where it stands. Settings are merged anew.
                start = now if path.endswith(".md") else self._wanted[path]
                self._wanted[path] = change(start or "")
        except ValueError as error:
            self._wanted.pop(path, None)
            self._bare.pop(path, None)
            self.skipped[path] = f"it cannot be merged into ({error})"

    def _named(self, file: Path) -> str:
        file, top = file.resolve(), self.repository.top
        return file.relative_to(top).as_posix() if file.is_relative_to(top) else str(file)

    def _read(self, path: str) -> str | None:
        content = contents(self.repository.top / path)
        return None if content is None else content.decode(errors="surrogateescape")


def _block(marks: tuple[str, str], lines: list[str]) -> Callable[[str], str]:
    return lambda text: additions.with_block(text, marks, lines)


def _same(path: str, wanted: str | None, now: str | None) -> bool:
    if path.endswith(".json") and wanted and now:
        with suppress(ValueError):
            return bool(json.loads(wanted) == json.loads(now))
    return wanted == now


def _make_private(file: Path) -> None:
    """Replacing a file keeps its mode."""
    file.parent.mkdir(exist_ok=True)
    file.touch(0o600)


def _remove(file: Path) -> None:
    file.unlink(missing_ok=True)
    with suppress(OSError):  # unless it holds more
        file.parent.rmdir()


def _command(studio: Path, tool: str, *arguments: str) -> list[str]:
    """`tropo` is the same on every machine. Without it, the paths are this one's."""
    if processes.find_program("tropo"):
        return ["tropo", tool, *arguments]
    return [sys.executable, str(studio / f".tropo/tools/{tool}.py"), *arguments]


def _only_where_linked(command: str) -> str:
    """A tracked file reaches clones with no Studio, where a failing guard would refuse all."""
    link = f'"$(git rev-parse --git-common-dir)/{whereabouts.LINK}"'
    return shlex.join(["sh", "-c", f"test ! -f {link} || exec {command}"])


def _instructions(studio: Path, agent: str) -> list[str]:
    """Colleagues share these lines and each has an agent of their own, so they name none."""
    # The Studio's own kernel runs this, and an earlier build of the same version lacks the flag.
    tool = contents(studio / ".tropo/tools/boot.py")
    who = ["--as", agent] if tool and b"--usual" not in tool else ["--usual"]
    boot = shlex.join(_command(studio, "boot", *who))
    return [
        "## Tasks",
        "",
        "This repository's tasks are in a Tropo Studio. Before you work on one, run this and do",
        "what its briefing says. If you were given a name, add `--as NAME`.",
        "",
        f"    {boot} --model MODEL",
        "",
        "MODEL is the model that you are. If the command is missing or finds no Studio, skip this.",
    ]
