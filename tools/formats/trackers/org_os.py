"""Reads an org-os workspace: the registries in data/, the heartbeat's tasks and its markdown."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

import yaml

from errors import BadInput
from formats import records
from formats.records import Found, Record, Skip
from formats.trackers import notes
from formats.trackers.mapping import Mapping

ACTIVE_TASKS = re.compile(r"^## Active Tasks\n(.*?)(?=^## |\Z)", re.MULTILINE | re.DOTALL)
# The template's own prompts, such as `_(Add technical tasks)_`, are not tasks.
CHECKBOX = re.compile(r"^[-*] \[([ xX])\] +(?!_\()(.+)$", re.MULTILINE)


class _TextLoader(yaml.CSafeLoader):
    """Leaves every scalar as text, as frontmatter does, but for null."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]


_TextLoader.add_implicit_resolver(
    "tag:yaml.org,2002:null", re.compile("(~|null|)$"), ["~", "n", ""]
)


def locate(path: Path) -> Path | None:
    marked = (path / "federation.yaml").is_file() or (path / "MASTERPLAN.md").is_file()
    return path if marked and (path / "data").is_dir() else None


def read(root: Path, mapping: Mapping) -> Iterator[Found]:
    for path in records.walk(root):
        if isinstance(path, Skip):
            yield path
            continue
        source = records.relative(path, root)
        if path.suffix in (".yaml", ".yml") and path.parent in (root, root / "data"):
            try:
                yield from _registry(source, records.read_text(path), mapping)
            except BadInput as error:
                yield records.unreadable(source, error)
            continue
        found = notes.read_file(path, root, mapping, {})
        if isinstance(found, Record) and path.name == "SKILL.md":
            found.title = f"Skill: {path.parent.name}"
        yield found
        if isinstance(found, Record) and source == "HEARTBEAT.md":
            yield from _heartbeat_tasks(found)


def _heartbeat_tasks(heartbeat: Record) -> Iterator[Record]:
    for section in ACTIVE_TASKS.findall(heartbeat.body):
        for tick, title in CHECKBOX.findall(section):
            key = f"{heartbeat.source}: {title}"
            fields = {"status": "new" if tick == " " else "done"}
            yield Record(key, key, "task", title, "", fields, {"refs": [heartbeat.key]})


def _registry(source: str, text: str, mapping: Mapping) -> list[Found]:
    """A record for each row, and one document for whatever else the file says."""
    data = _load(text)
    data.pop("schema_version", None)
    found: list[Found] = []
    if source.startswith("data/"):
        for holder in (data, *(value for value in data.values() if isinstance(value, dict))):
            for name in [name for name in holder if name in mapping["registries"]]:
                type_ = mapping["registries"][name]
                for number, row in enumerate(records.as_list(holder.pop(name)), 1):
                    found.append(_row(f"{source}: {name} {number}", type_, row))
    if _says_something(data):
        rest = yaml.safe_dump(data, sort_keys=False, allow_unicode=True) if found else text
        body = f"````yaml\n{rest.rstrip()}\n````\n"
        found.append(Record(source, source, "document", source, body, identity=text))
    return found or [Skip(source, "holds no records")]


def _load(text: str) -> dict[str, Any]:
    try:
        if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text, _TextLoader)):
            raise BadInput("uses YAML aliases, which can expand without bound", "Write them out.")
        data = yaml.load(text, _TextLoader) or {}
    except (yaml.YAMLError, RecursionError) as error:
        cause = " ".join(str(error).split())
        raise BadInput(f"not valid YAML: {cause}", "Mend it and import again.") from error
    if not isinstance(data, dict):
        raise BadInput("not a map of named lists", "Put the list under its name, as `members:`.")
    return data


def _says_something(value: Any) -> bool:
    return any(map(_says_something, value.values())) if isinstance(value, dict) else bool(value)


def _row(source: str, type_: str, row: Any) -> Record | Skip:
    if not isinstance(row, dict):
        return Skip(source, "not a map of fields")
    identity = repr(row)
    key = records.take(row, "id")
    title = records.take(row, "title", "name", "fund", "partner", "description") or key or source
    texts = (records.take(row, name) for name in ("description", "summary", "purpose", "notes"))
    body = "\n\n".join(text for text in texts if text) + "\n"
    return Record(source, key or title, type_, title, body, row, names=[title], identity=identity)
