"""Reads a beads export: one JSON object a line, or the array that `bd list --json` prints."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from formats import records
from formats.records import Found, Record, Skip
from formats.trackers.mapping import Mapping, translate

SUFFIXES = (".jsonl", ".json")
BULLET = re.compile(r"^\s*(?:[-*]|\d+[.)]) +(?:\[[ xX]\] +)?")


def locate(path: Path) -> Path | None:
    candidates = (path, path / "issues.jsonl", path / ".beads" / "issues.jsonl")
    return next((f for f in candidates if f.suffix.lower() in SUFFIXES and f.is_file()), None)


def read(root: Path, mapping: Mapping) -> Iterator[Found]:
    if issues := _array(root):
        for number, issue in enumerate(issues, 1):
            yield _record(f"{root.name}:{number}", issue, mapping)
        return
    with root.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            source = f"{root.name}:{number}"
            if not line.strip():
                continue
            try:
                issue = json.loads(line, parse_int=str, parse_float=str)
            except (ValueError, RecursionError) as error:
                yield Skip(source, f"not JSON: {getattr(error, 'msg', error)}")
            else:
                yield _record(source, issue, mapping)


def _array(file: Path) -> list[Any]:
    """Empty for a file that is not one whole array."""
    with file.open("rb") as stream:
        if not stream.read(1024).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"["):
            return []
    try:
        return list(json.loads(file.read_bytes(), parse_int=str, parse_float=str))
    except (ValueError, RecursionError):
        return []


def _record(source: str, issue: Any, mapping: Mapping) -> Record | Skip:
    if not isinstance(issue, dict):
        return Skip(source, "not a JSON object")
    if issue.get("_type") == "memory" and (text := records.take(issue, "value")):
        name = records.take(issue, "key") or text
        return Record(source, f"memory-{name}", "note", name, text, identity=text)
    if not (key := records.take(issue, "id")):
        return Skip(source, "has no id, so it is not an issue")
    if issue.get("status") == "tombstone":
        return Skip(source, f"{key} was deleted in beads")
    is_work = not any(issue.get(flag) is True for flag in mapping["never_work"])
    if not is_work and issue.get("status", "open") == "open":
        issue["status"] = "pinned"
    type_ = translate(issue.get("issue_type"), mapping["types"]) or "task"
    record = Record(source, key, type_, records.take(issue, "title") or key, fields=issue)
    record.identity = str(issue.get("created_at") or record.title)
    record.body = _body(issue, mapping)
    if criteria := records.take(issue, "acceptance_criteria"):
        lines = (BULLET.sub("", line).strip() for line in criteria.splitlines())
        issue["acceptance_criteria"] = [line for line in lines if line]
    if _all_have(issue.get("dependencies"), "dependency_type"):  # as `bd show --json` has them
        issue["dependencies"] = [
            {"depends_on_id": other.get("id"), "type": other["dependency_type"]}
            for other in issue["dependencies"]
        ]
    if _all_have(issue.get("dependencies"), "depends_on_id"):
        for dependency in issue.pop("dependencies"):
            edge = translate(dependency.get("type", "blocks"), mapping["dependencies"]) or "refs"
            record.links.setdefault(edge, []).append(dependency["depends_on_id"])
    return record


def _body(issue: dict[str, Any], mapping: Mapping) -> str:
    parts = [records.take(issue, "description")]
    for name, heading in mapping["sections"].items():
        if text := records.take(issue, name):
            parts.append(f"## {heading}\n\n{text}")
    if _all_have(issue.get("comments"), "text"):
        parts.append("## Comments")
        for note in issue.pop("comments"):
            author, time = records.take(note, "author"), records.take(note, "created_at")
            parts.append(records.comment(author, time, note["text"]).rstrip())
    return "\n\n".join(part for part in parts if part) + "\n"


def _all_have(items: Any, key: str) -> bool:
    """Whether this is a list of the expected shape; any other is kept as an unknown field."""
    if not items or not isinstance(items, list):
        return False
    return all(isinstance(item, dict) and isinstance(item.get(key), str) for item in items)
