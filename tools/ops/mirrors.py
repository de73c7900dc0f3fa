"""Mirror the Studio's instructions, roles and skills to where each harness looks."""

import json
import os
import re
from collections.abc import Callable, Container
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from common.studio import Studio
from errors import BadInput
from formats import editing, frontmatter, harness_hooks, harness_settings
from host.environment import SYSTEM_PYTHON
from host.files import contents, make_executable, replace_file
from ops.skills import body_of, description_of, is_portable_name, skill_text, supporting_files
from rules.work.unattended import DISPATCHER, EXECUTOR
from store.entry import Entry

MARKER = "tropo-studio"
RECORD = ".agents/mirrored.json"  # settings files have no place for a marker
LISTED = "mirrored_files"
KINDS = ("skill", "role", "mode", "action")
_BERD_KEYS = ("good_for", "vibes", "avatar", "model")

Layout = dict[str, Any]


def mirror_new_files(studio: Studio) -> None:
    """For a new Studio, in which no file that was there before may change."""
    plan = Plan(studio)
    for path, content in plan.changes.items():
        if content is not None and not (plan.root / path).exists():
            plan.write(path, content)


def true_mirrors(studio: Studio) -> set[str]:
    """The files, of any harness, that are exactly what their sources give."""
    try:
        return Plan(studio, ["all"]).current
    except BadInput:
        return set()


class Plan:
    """Which mirrors differ from their sources. In `changes`, None stands for a removal."""

    def __init__(
        self,
        studio: Studio,
        names: list[str] | None = None,
        user: bool = False,
        adopt: bool = False,
    ) -> None:
        self.studio, self.adopt = studio, adopt
        self.root = Path.home() if user else studio.root
        # A home folder is shared between Studios, so there the marker says which one.
        self.marker = f"{MARKER}:{studio.settings['uid']}" if user else MARKER
        self.layouts = _layouts(studio, names or studio.settings["mirror_to"])
        self.changes: dict[str, bytes | None] = {}
        self.skipped: dict[str, str] = {}
        self.adopted: set[str] = set()
        self.wanted: set[str] = set()
        self.scripts: set[str] = set()
        self.merged: set[str] = {RECORD}
        self.current: set[str] = set()
        self.owned = _owned_servers(studio)
        for harness, layout in self.layouts.items():
            self._mirror_all(layout["user"] if user else layout, with_the_rest=not user)
            if not user:
                self._merge_settings(harness, layout)
        self._drop_stale(user, _layouts(studio, ["all"]))

    def write(self, path: str, content: bytes) -> None:
        target = (self.root / path).resolve()
        # A settings file also holds what its owner wrote. The rest can be made again.
        replace_file(target, content, durable=path in self.merged)
        if path in self.scripts:
            make_executable(target)

    def _mirror_all(self, layout: Layout, with_the_rest: bool) -> None:
        if name := layout.get("instructions"):
            if b"@AGENTS.md" not in (contents(self.root / name) or b""):
                self._want(name, f"<!-- managed_by: {self.marker} -->\n@AGENTS.md\n".encode())
            self.wanted.add(name)
        for kind in KINDS:
            for name, entry in _in_use(self.studio, kind).items():
                if not is_portable_name(name):
                    self.skipped[entry.path] = "its name must be a-z, digits and hyphens, up to 56"
                elif kind == "skill":
                    self._mirror_skill(entry, f"{layout['skill']}/{name}")
                elif kind in layout:
                    self._mirror_prompt(entry, name, layout[kind].format(name=name))
                elif with_the_rest and "skill" in layout:  # the one form that every harness reads
                    self._mirror_skill(entry, f"{layout['skill']}/{kind}-{name}")

    def _mirror_prompt(self, entry: Entry, name: str, path: str) -> None:
        header: dict[str, Any] = {"name": name, "description": description_of(entry)}
        if path.startswith(".opencode/agents/"):
            header["mode"] = "subagent" if entry.type == "role" else "primary"
        elif path.endswith(".mdc"):
            header["alwaysApply"] = False
        elif path.startswith(".agents/agents/"):
            header |= {key: entry.fields[key] for key in _BERD_KEYS if entry.fields.get(key)}
        if path in self.wanted:
            self.skipped[entry.path] = f"another prompt named {name} is mirrored to {path}"
        else:
            self._want(
                path,
                editing.compose(
                    {**header, "managed_by": self.marker}, body_of(self.studio, entry)
                ).encode(),
            )

    def _mirror_skill(self, entry: Entry, folder: str) -> None:
        files = supporting_files(self.studio, entry)
        # Such files have no place for a marker, so the skill's own file lists them.
        marks = {"managed_by": self.marker, LISTED: json.dumps(list(files)) if files else None}
        text = skill_text(self.studio, entry, folder.rpartition("/")[2], marks)
        if self._want(f"{folder}/SKILL.md", text):
            self._drop_supporting(folder, but=files)
            for name, content in files.items():
                path = f"{folder}/{name}"
                self._set(path, content)
                if os.access((self.studio.root / entry.path).parent / name, os.X_OK):
                    self.scripts.add(path)
                    if not os.access(self.root / path, os.X_OK):
                        self.changes[path] = content

    def _drop_supporting(self, folder: str, but: Container[str] = ()) -> None:
        try:
            text = (contents(self.root / folder / "SKILL.md") or b"").decode()
            listed = json.loads(frontmatter.parse(text).fields["metadata"][LISTED])
        except (BadInput, ValueError, KeyError, TypeError):
            return
        for file in (self.root / folder).rglob("*"):
            name = file.relative_to(self.root / folder).as_posix()
            if name in listed and name not in but and file.is_file():
                self.changes[f"{folder}/{name}"] = None

    def _want(self, path: str, content: bytes) -> bool:
        self.wanted.add(path)
        present = contents(self.root / path)
        if present is not None and not self._is_marked(present):
            if not self.adopt:
                self.skipped[path] = "written by hand; --adopt replaces it"
                return False
            self.adopted.add(path)
        self._set(path, content)
        return True

    def _set(self, path: str, content: bytes) -> None:
        present = contents(self.root / path)
        if present is None or _with_plain_line_ends(present) != _with_plain_line_ends(content):
            self.changes[path] = content
        else:
            self.current.add(path)

    def _is_marked(self, content: bytes) -> bool:
        line = rf'(?m)^(?:<!-- |  )?managed_by: "?{self.marker}"?(?: -->)?\r?$'
        return bool(re.search(line.encode(), content))

    def _drop_stale(self, user: bool, every: dict[str, Layout]) -> None:
        """Only what has lost its source: harnesses share folders, and not all are asked for."""
        names = {f"{kind}-{name}" for kind in KINDS for name in _in_use(self.studio, kind)}
        for harness in self.layouts:
            layout = every[harness]["user"] if user else every[harness]
            for kind in layout.keys() & set(KINDS):
                pattern = (
                    f"{layout[kind]}/*/SKILL.md"
                    if kind == "skill"
                    else layout[kind].format(name="*")
                )
                for file in self.root.glob(pattern):
                    path = file.relative_to(self.root).as_posix()
                    in_use = path in self.wanted or file.parent.name in names
                    if not in_use and self._is_marked(file.read_bytes()):
                        self.changes[path] = None
                        if kind == "skill":
                            self._drop_supporting(path.rpartition("/")[0])

    def _merge_settings(self, harness: str, layout: Layout) -> None:
        agent = session_agent(self.studio)
        stated = self.studio.settings["mcp_servers"] or {}
        if not isinstance(stated, dict):
            raise BadInput("`mcp_servers` in STUDIO.md is not a map.", "Give each server by name.")
        servers = {
            name: harness_settings.read_server(name, value) for name, value in stated.items()
        }
        if path := layout.get("settings"):
            command = harness_hooks.command_in_studio(harness, agent, SYSTEM_PYTHON)
            install = partial(harness_hooks.install, harness=harness, agent=agent, command=command)
            self._merge_json(path, install)
        place = layout.get("servers")
        if place and "key" not in place:
            self._merge(
                place["file"], partial(harness_settings.merge_codex, agent=agent, servers=servers)
            )
        elif place and (servers or self.owned.get(place["file"])):
            entries = {
                n: harness_settings.server_entry(harness, s, place["reference"])
                for n, s in servers.items()
            }
            self._merge_json(place["file"], partial(self._set_servers, place, entries))
            self._set(RECORD, json.dumps(self.owned, indent=2, sort_keys=True).encode() + b"\n")

    def _set_servers(
        self, place: Layout, entries: dict[str, Any], settings: dict[str, Any]
    ) -> None:
        path, present = place["file"], settings.setdefault(place["key"], {})
        theirs = present.keys() - set(self.owned.get(path, ()))
        for name in present.keys() - theirs - entries.keys():
            del present[name]
        for name in sorted(theirs & entries.keys()):
            self.skipped[f"{path}#{name}"] = "a server of this name was written by hand"
        present.update({name: entry for name, entry in entries.items() if name not in theirs})
        self.owned[path] = sorted(entries.keys() - theirs)

    def _merge_json(self, path: str, change: Callable[[dict[str, Any]], None]) -> None:
        self._merge(path, partial(harness_settings.merge_json, change=change))

    def _merge(self, path: str, merge: Callable[[str], str]) -> None:
        try:
            text = (self.changes.get(path) or contents(self.root / path) or b"").decode("utf-8-sig")
            text = text.replace("\r\n", "\n")
            if (merged := merge(text)) != text:
                self.changes[path] = merged.encode()
                self.merged.add(path)
        except ValueError as error:
            self.skipped[path] = f"it cannot be merged into ({error}); mend it and run this again"


def _owned_servers(studio: Studio) -> dict[str, list[str]]:
    """By settings file, the servers that we put there. Git tracks this, so it can conflict."""
    with suppress(ValueError):
        if isinstance(owned := json.loads(contents(studio.root / RECORD) or "{}"), dict):
            return owned
    raise BadInput(f"{RECORD} is not a JSON object.", "Mend it, or restore it from git.")


def _with_plain_line_ends(content: bytes) -> bytes:
    """Git may convert those of a text file when it checks one out."""
    return content if b"\0" in content else content.replace(b"\r\n", b"\n")


def session_agent(studio: Studio) -> str:
    """With no agent yet, a name that is refused: unset, `make` would act as the principal."""
    actors = studio.actors
    if named := studio.settings["session_agent"]:
        if (agent := actors.party(named)).kind != "agent":
            raise BadInput(f"`session_agent` names {named}, who is no agent.", "Correct STUDIO.md.")
        return agent.name
    agents = (
        a.name
        for a in actors.durable.values()
        if a.kind == "agent" and not actors.is_tombstone(a) and a.name not in (EXECUTOR, DISPATCHER)
    )
    return next(agents, "unregistered-agent")


def _layouts(studio: Studio, names: list[str]) -> dict[str, Layout]:
    known = json.loads((studio.kernel / "harness-layouts.json").read_bytes())
    names = list(known) if "all" in names else [name.lower() for name in names]
    if unknown := set(names) - set(known):
        raise BadInput(f"No harness is named {min(unknown)!r}.", f"Use {', '.join(known)} or all.")
    return {name: known[name] for name in names}


def _in_use(studio: Studio, kind: str) -> dict[str, Entry]:
    named = studio.index.named(kind).items()
    return {n: e for n, e in named if e.state == "active" and e.status not in ("retired", "draft")}
