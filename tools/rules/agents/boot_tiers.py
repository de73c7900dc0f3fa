"""What a boot must read and may skip: the kernel's floor, then the Studio, then the agent."""

import os
import posixpath
from collections.abc import Iterator
from typing import Any, NamedTuple

from common.studio import Studio
from errors import BadInput, Call, Fix, Objection
from formats import frontmatter
from rules import ERROR, WARNING, Check, Problem
from rules.agents import lineage
from rules.process import playbooks
from store.entry import Fields, is_uid
from store.events import Actor

FLOOR = ".tropo/boot/floor.md"
SMALLEST_BRIEFING = 4000


class Tiers(NamedTuple):
    size: int
    soul: str
    reads: list[str]  # paths, the Studio's first
    skipped: list[str]
    work_tags: list[str]
    work_projects: list[str]
    instructions: str  # the body of the agent's boot extension
    faults: list[Problem]  # none of them stops a boot


class UnindexedFile(NamedTuple):
    fields: Fields
    body: str


def document(studio: Studio, path: str) -> UnindexedFile:
    """A file outside the index; empty when absent. BadInput when unreadable."""
    if not (studio.root / path).is_file():
        return UnindexedFile({}, "")
    parsed = frontmatter.parse(frontmatter.decode((studio.root / path).read_bytes()))
    fields = {playbooks.slug(key).replace("-", "_"): v for key, v in parsed.fields.items()}
    return UnindexedFile(fields, parsed.body.removeprefix("\ufeff").replace("\r\n", "\n").strip())


def listed(value: Any) -> list[Any]:
    """A lone value stands for a list of one."""
    return [item for item in (value if isinstance(value, list) else [value]) if item]


def words(value: Any) -> list[str]:
    return [word.strip() for item in listed(value) for word in str(item).split(",") if word.strip()]


def load(studio: Studio, agent: Actor) -> Tiers:
    home, faults = lineage.folder(agent), list[Problem]()
    extension = f"{home}/boot.md"
    try:
        own, instructions = document(studio, extension)
    except BadInput as error:
        own, instructions = {}, ""
        faults.append(Problem(extension, error.message, error.fix, error.line))
    reads, skipped = [], []
    for path, wanted, unwanted in (
        ("STUDIO.md", studio.settings.get("boot_reads"), studio.settings.get("boot_skip")),
        (extension, own.get("reads"), own.get("skip")),
    ):
        for item in listed(wanted):
            try:
                reads += _files(studio, agent, item)
            except BadInput as error:
                faults.append(Problem(path, error.message, error.fix))
        for name in words(unwanted):
            if objection := _cannot_skip(studio, playbooks.slug(name)):
                faults.append(Problem(path, objection.message, objection.fix, severity=ERROR))
            else:
                skipped.append(playbooks.slug(name))
    soul = posixpath.normpath(f"{home}/{own.get('soul') or 'soul.md'}")
    if not _is_inside(studio, soul):
        message = f"the soul, {soul}, is not a file of this Studio"
        mend = Call("register_actor", agent.name, "--mend")
        fix = Fix("Correct `soul`, or run ", mend, " for a new one.")
        faults.append(Problem(extension, message, fix))
        soul = ""
    size = studio.settings["briefing_size"]
    size = max(size, SMALLEST_BRIEFING) if isinstance(size, int) else SMALLEST_BRIEFING
    filters = words(own.get("work_tags")), words(own.get("work_projects"))
    return Tiers(size, soul, list(dict.fromkeys(reads)), skipped, *filters, instructions, faults)


def _cannot_skip(studio: Studio, name: str) -> Objection | None:
    floor = studio.peek_path(FLOOR)
    optional = floor.texts("optional") if floor else []
    if name in optional:
        return None
    what = "is a hard gate" if floor and name in floor.texts("hard_gates") else "is not optional"
    fix = f"Take it off the list. Only these can be skipped: {', '.join(optional)}."
    return Objection(f"`{name}` {what}, so skipping it has no effect", fix)


def _files(studio: Studio, agent: Actor, item: Any) -> list[str]:
    """The files that one required read stands for. A pattern may well match none."""
    options = item if isinstance(item, dict) else {"path": item}
    wanted = str(options.get("path") or "").strip().replace("{agent}", agent.name)
    newest = str(options.get("newest") or 0)
    if not wanted or not newest.isdecimal() or options.keys() - {"path", "newest", "optional"}:
        fix = "Give a path, a uid, or a map such as {path: 'logs/*.md', newest: 2, optional: true}."
        raise BadInput(f"the read {item!r} cannot be understood", fix)
    if os.path.isabs(wanted) or ".." in wanted.split("/"):
        raise BadInput(f"the read {wanted} is outside the Studio", "Give a path from its root.")
    if is_uid(wanted) and (entry := studio.index.find(wanted)):
        return [entry.path]
    if _is_inside(studio, wanted):
        return [posixpath.normpath(wanted)]
    if any(mark in wanted for mark in "*?["):
        import glob

        matches = glob.glob(wanted, root_dir=studio.root, recursive=True)
        matches = sorted(path.replace(os.sep, "/") for path in matches)
        return [path for path in matches if _is_inside(studio, path)][-int(newest) :]
    if str(options.get("optional")).lower() in ("true", "yes"):
        return []
    fix = "Restore the file, correct the path, or mark the read `optional: true`."
    raise BadInput(f"the required read {wanted} is not a file of this Studio", fix)


def _is_inside(studio: Studio, path: str) -> bool:
    target = os.path.realpath(studio.root / path)
    return target.startswith(f"{studio.root}{os.sep}") and os.path.isfile(target)


def faulty_tiers(studio: Studio) -> Iterator[Problem]:
    # An agent with no folder is a specialist that never boots, or one whose boot will make it.
    housed = [a for a in lineage.agents(studio) if (studio.root / lineage.folder(a)).is_dir()]
    yield from dict.fromkeys(fault for agent in housed for fault in load(studio, agent).faults)


CHECKS = [Check("boot.tiers", WARNING, "A boot setting cannot take effect", faulty_tiers)]
