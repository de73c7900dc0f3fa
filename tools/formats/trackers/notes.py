"""Reads a folder of markdown: plain, an Obsidian vault, or projects with a brief and tasks."""

import re
from collections.abc import Iterator
from pathlib import Path

from errors import BadInput
from formats import records
from formats.links import TOKEN
from formats.records import Found, Keepsake, Record, Skip
from formats.trackers.mapping import Mapping, translate

INLINE_TAG = re.compile(r"(?<!\S)#([^\W\d][\w/-]*)")


def locate(path: Path) -> Path | None:
    return path if path.is_dir() or path.suffix.lower() in records.MARKDOWN else None


def read(root: Path, mapping: Mapping) -> Iterator[Found]:
    if root.is_file():
        yield read_file(root, root.parent, mapping, {})
        return
    found = list(records.walk(root))
    briefs = find_briefs([path for path in found if isinstance(path, Path)], mapping)
    for path in found:
        yield path if isinstance(path, Skip) else read_file(path, root, mapping, briefs)


def find_briefs(files: list[Path], mapping: Mapping) -> dict[Path, Path]:
    """Project folder -> its brief. A README counts as one only beside a folder of tasks."""
    with_tasks = {
        folder.parent
        for folder in {folder for path in files for folder in path.parents}
        if mapping["folders"].get(folder.name.lower()) == "task"
    }
    briefs: dict[Path, Path] = {}
    for path in files:
        name = path.stem.lower().strip("_")
        if path.suffix.lower() not in records.MARKDOWN:
            continue
        if name in mapping["briefs"]:
            briefs[path.parent] = path
        elif path.parent in with_tasks and name in ("readme", "index", path.parent.name.lower()):
            briefs.setdefault(path.parent, path)
    return briefs


def read_file(path: Path, root: Path, mapping: Mapping, briefs: dict[Path, Path]) -> Found:
    source = records.relative(path, root)
    if path.suffix.lower() not in records.MARKDOWN:
        return Keepsake(source, "attachment", path)
    try:
        text = records.read_text(path)
        record = records.markdown_record(source, text)
    except BadInput as error:
        return records.unreadable(source, error)
    record.identity = text
    if briefs.get(path.parent) == path:
        record.type = "project"
        record.names.append(path.parent.name)
        if record.title == path.stem:
            record.title = path.parent.name
    else:
        record.type = _type(record, mapping)
    projects = [briefs[folder] for folder in path.parents if briefs.get(folder, path) != path]
    if projects:
        record.links["member_of"] = [records.relative(projects[0], root)]
    aliases = records.as_list(record.fields.get("aliases"))
    record.names += [record.title, *map(str, aliases)]
    record.key = records.take(record.fields, "id") or source
    _gather_tags(record)
    return record


def _type(record: Record, mapping: Mapping) -> str:
    """What the file says it is, else what the nearest telling folder does."""
    if declared := translate(record.fields.get("type"), mapping["types"]):
        del record.fields["type"]
        return declared
    folders = reversed(record.source.lower().split("/")[:-1])
    return next((mapping["folders"][f] for f in folders if f in mapping["folders"]), "document")


def _gather_tags(record: Record) -> None:
    listed = records.as_list(record.fields.get("tags"))
    if not all(isinstance(tag, str) for tag in listed):
        return
    inline = INLINE_TAG.findall(TOKEN.sub("_", record.body)) if "#" in record.body else []
    tags = [tag.strip() for item in listed for tag in re.split(r"[,#]", item) if tag.strip()]
    if tags or inline:
        record.fields["tags"] = list(dict.fromkeys(tags + inline))
