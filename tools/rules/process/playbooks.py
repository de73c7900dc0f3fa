"""A playbook's groups, and the milestone logs that keep a run of them in order."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from common.studio import Studio
from errors import BadInput, Call, Fix, Objection
from rules import ERROR, Check, FileCheck, Problem
from store.entry import Entry, is_uid

RUNS = "vault/runs"
STARTED, WHOLE_BODY = "started", "steps"


class RunName(NamedTuple):
    playbook: str
    id: str


class PlaybookRun(NamedTuple):
    id: str
    playbook: str
    lines: list[dict[str, Any]]  # the first is the start, which fixes the groups

    @property
    def path(self) -> str:
        return run_path(self.playbook, self.id)

    @property
    def groups(self) -> list[str]:
        return list(self.lines[0]["groups"])

    @property
    def reached(self) -> list[str]:
        return [line["milestone"] for line in self.lines[1:]]

    @property
    def next_group(self) -> str | None:
        return next((group for group in self.groups if group not in self.reached), None)


def slug(heading: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", re.sub(r"^\s*\d+[.)]\s", "", heading).lower()))


def sections(body: str, only: Collection[str] | None = None) -> dict[str, str]:
    """The text under each `##` heading, by slug. With `only`, other headings are mere text."""
    found: dict[str, list[str]] = {}
    current: list[str] = []
    fenced = False
    for line in body.splitlines():
        if line.startswith("## ") and (slug(line[3:]) in only if only else not fenced):
            current = found.setdefault(slug(line[3:]), [])
        else:
            fenced ^= line.startswith("```")
            current.append(line)
    return {name: "\n".join(lines).strip() for name, lines in found.items()}


def named(studio: Studio, name: str) -> Entry:
    playbooks = studio.index.named("playbook")
    for key, entry in playbooks.items():
        if slug(name) in (slug(key), entry.uid):
            return entry
    raise BadInput(f"No playbook is called {name!r}.", f"Use one of: {', '.join(playbooks)}.")


def name_of(playbook: Entry) -> str:
    return slug(playbook.text("name")) or playbook.uid


def groups_of(playbook: Entry) -> list[str]:
    return [slug(group) for group in playbook.texts("groups")] or [WHOLE_BODY]


def run_path(playbook: str, run_id: str) -> str:
    return f"{RUNS}/{playbook}/{run_id}.jsonl"


def run_names(studio: Studio) -> list[RunName]:
    files = studio.root.glob(f"{RUNS}/*/*.jsonl")
    return sorted(RunName(file.parent.name, file.stem) for file in files)


def read_run(studio: Studio, playbook: str, run_id: str) -> PlaybookRun | None:
    path = run_path(playbook, run_id)
    if not (studio.root / path).is_file():
        return None
    lines: list[dict[str, Any]] = []
    text = (studio.root / path).read_text(encoding="utf-8-sig", errors="replace")
    for number, stored in enumerate(text.split("\n"), 1):
        if not stored.strip():
            continue
        try:
            line = json.loads(stored)
        except ValueError:
            line = None
        if not (_is_milestone(line) and (lines or _is_start(line))):
            wanted = "a milestone" if lines else f"the `{STARTED}` line, with its `groups`"
            fix = "Mend or delete that line; .tropo/capsules/playbook.capsule.md shows the form."
            raise BadInput(f"{path}:{number} is not {wanted}.", fix, line=number)
        lines.append(line)
    return PlaybookRun(run_id, playbook, lines) if lines else None


def _is_milestone(line: Any) -> bool:
    return isinstance(line, dict) and isinstance(line.get("milestone"), str)


def _is_start(line: dict[str, Any]) -> bool:
    groups = line.get("groups")
    listed = isinstance(groups, list) and all(isinstance(group, str) for group in groups)
    return listed and line["milestone"] == STARTED


def find_run(studio: Studio, reference: str) -> PlaybookRun:
    prefix = reference.strip().lower()
    names = []
    if prefix and is_uid(prefix.ljust(8, "0")):
        names = [name for name in run_names(studio) if name.id.startswith(prefix)]
    if len(names) == 1 and (run := read_run(studio, *names[0])):
        return run
    how_many = "More than one run has" if len(names) > 1 else "No run has"
    fix = Fix("Find it with ", Call("run_playbook", "list"), ".")
    raise BadInput(f"{how_many} the id {reference!r}.", fix)


def may_begin(run: PlaybookRun, group: str) -> Iterator[Objection]:
    """The one gate of a run: every earlier group's milestone is on disk."""
    if group not in run.groups:
        message = f"The run {run.id} has no group {group!r}."
        yield Objection(message, f"Its groups are: {', '.join(run.groups)}.")
    elif group not in run.reached and group != run.next_group:
        yield Objection(
            f"{group} cannot begin: {run.path} has no milestone for {run.next_group}.",
            Fix("Do that group first; ", Call("run_playbook", "show", run.id), " prints it."),
        )


def groups_without_prose(studio: Studio, entry: Entry, text: str) -> Iterator[Problem]:
    if entry.type == "playbook" and entry.texts("groups"):
        headings, groups = sections(text), groups_of(entry)
        for group in dict.fromkeys(groups):
            if group == STARTED or groups.count(group) > 1:
                message = f"the group name `{group}` is already in use"
                yield Problem(entry.path, message, "Give each group a name of its own.", "groups")
            elif not headings.get(group):
                fix = f"Write its steps under a `## {group}` heading."
                yield Problem(entry.path, f"the group `{group}` has no steps", fix, "groups")


def disordered_runs(studio: Studio) -> Iterator[Problem]:
    for playbook, run_id in run_names(studio):
        try:
            run = read_run(studio, playbook, run_id)
        except BadInput as error:
            yield Problem(run_path(playbook, run_id), error.message, error.fix, error.line)
            continue
        if run is None:
            continue
        for count in range(1, len(run.lines)):
            earlier = run._replace(lines=run.lines[:count])
            if objection := next(may_begin(earlier, run.lines[count]["milestone"]), None):
                show = Call("run_playbook", "show", run.id)
                fix = Fix("Delete the lines from here on, then follow ", show, ".")
                yield Problem(run.path, objection.message, fix, count + 1)
                break


CHECKS = [
    FileCheck("playbook.groups", ERROR, "A declared group has no steps", groups_without_prose),
    Check("playbook.run", ERROR, "A run's log is unreadable or skips a group", disordered_runs),
]
