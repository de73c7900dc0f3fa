"""Reads a Backlog.md folder: tasks, drafts, milestones, decisions and documents."""

import re
from collections.abc import Iterator
from pathlib import Path

from errors import BadInput
from formats import frontmatter, records
from formats.records import Found, Keepsake, Record, Skip
from formats.trackers.mapping import Mapping

MARKER = re.compile(r"^<!-- (?:AC|DOD|COMMENTS?|SECTION:\w+):(?:BEGIN|END) -->\n?", re.MULTILINE)
CRITERIA = re.compile(r"^## Acceptance Criteria[^\n]*\n(.*?)(?=^## |\Z)", re.M | re.S | re.I)
CRITERION = re.compile(r"^[-*] \[[ xX]\] +(?:#\d+ +)?(.+)$", re.MULTILINE)
COMMENTS = re.compile(r"(?<=<!-- COMMENTS:BEGIN -->\n).*?(?=<!-- COMMENTS:END -->)", re.DOTALL)
COMMENT = re.compile(r"^(?:author: (.*)\n)?(?:created: (.*)\n)?---\n((?s:.*?))\n---$", re.MULTILINE)


def locate(path: Path) -> Path | None:
    settings = path / "backlog.config.yml"
    if settings.is_file():
        stated = frontmatter.parse_yaml(settings.read_bytes(), str(settings)).fields
        if name := stated.get("backlog_directory") or stated.get("backlogDirectory"):
            folder = (path / str(name)).resolve()
            if not (folder.is_relative_to(path) and folder.is_dir()):
                message = f"{settings} names the folder {name!r}, which is not in {path}."
                raise BadInput(message, "Correct `backlog_directory`, or name the folder itself.")
            return folder
    for folder in (path / "backlog", path / ".backlog", path):
        configured = (folder / "config.yml").is_file() or settings.is_file()
        if (folder / "tasks").is_dir() and (configured or folder.name.lstrip(".") == "backlog"):
            return folder
    return None


def read(root: Path, mapping: Mapping) -> Iterator[Found]:
    """Backlog.md gives an archived task's id out again, and a link means its latest bearer."""
    taken: set[str] = set()
    for found in sorted(_read_all(root, mapping), key=lambda found: _age(found.source)):
        if isinstance(found, Record) and found.type == "task":
            found.names = [name for name in found.names if name not in taken]
            taken.update(found.names)
        yield found


def _age(source: str) -> int:
    return {"completed": 1, "archive": 2}.get(source.partition("/")[0], 0)


def _read_all(root: Path, mapping: Mapping) -> Iterator[Found]:
    for path in records.walk(root):
        if isinstance(path, Skip):
            yield path
            continue
        source = records.relative(path, root)
        if source == "config.yml":
            yield Skip(source, "Backlog.md's own settings")
        elif path.suffix.lower() not in records.MARKDOWN:
            yield Keepsake(source, "attachment", path)
        else:
            try:
                yield _record(source, records.read_text(path), mapping)
            except BadInput as error:
                yield records.unreadable(source, error)


def _record(source: str, text: str, mapping: Mapping) -> Record | Skip:
    folders = source.split("/")[:-1]
    types = [mapping["folders"][name] for name in folders if name in mapping["folders"]]
    record = records.markdown_record(source, text, types[0] if types else "document")
    fields = record.fields
    record.key = records.take(fields, "id") or source
    if record.key == source and Path(source).stem.lower() == "readme":
        return Skip(source, "Backlog.md's own description of the folder")
    record.identity = f"{record.title} {fields.get('created_date')}"
    if folders[:1] in (["archive"], ["completed"]):
        fields["state"] = "archived"
    if "drafts" in folders:
        fields["labels"] = [*records.as_list(fields.get("labels")), "draft"]
    elif record.type == "task" and (number := re.search(r"-([\d.]+)$", record.key)):
        # Links keep the default prefix, and any padding, after a project changes its own.
        plain = ".".join(part.lstrip("0") for part in number[1].split("."))
        record.names += [number[1], plain, f"task-{number[1]}", f"task-{plain}"]
    if record.type == "project":
        record.names.append(record.title)
    if section := CRITERIA.search(record.body):
        fields.setdefault("acceptance_criteria", CRITERION.findall(section[1]))
    record.body = MARKER.sub("", COMMENTS.sub(_comments, record.body))
    return record


def _comments(section: re.Match[str]) -> str:
    return COMMENT.sub(lambda found: records.comment(*found.groups("")).rstrip(), section[0])
