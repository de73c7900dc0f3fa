"""An interview's questions, and its answers as people give them in a file, a form or a terminal."""

import json
import re
from collections.abc import Iterator
from typing import Any, NotRequired, TypedDict

from errors import BadInput
from formats.frontmatter import field_name

Answers = dict[str, Any]
Row = dict[str, Any]  # a `title`, and further fields

_SEPARATOR = r",(?! ?(?:Jr|Sr|Inc|Ltd)\.?[,:])|: | [-–—] "


class Column(TypedDict):
    key: str
    label: str
    example: str


class Part(Column):
    columns: NotRequired[list[Column]]  # of each row; the first is its name
    list: NotRequired[bool]


class Question(TypedDict):
    ask: str
    parts: list[Part]


def as_answers_file(interview: list[Question]) -> str:
    lines = []
    for question in interview:
        lines.append(f"# {question['ask']}")
        for part in question["parts"]:
            cells = (f"{each['key']}: {each['example']}" for each in part.get("columns", ()))
            example = "\n    ".join(cells) or part["example"]
            lead = "\n  - " if part.get("list") else " "
            lines.append(f"{part['key']}:{lead}{example}")
    return "\n".join(lines)


def tidied(given: Answers, interview: list[Question]) -> tuple[Answers, list[str]]:
    """The answers, and a sentence on each line that could have been read in another way."""
    given = {field_name(key): value for key, value in given.items()}
    parts = {part["key"]: part for question in interview for part in question["parts"]}
    if unknown := given.keys() - parts.keys():
        raise BadInput(f"No question has the answer `{min(unknown)}`.", f"Use {', '.join(parts)}.")
    answers: Answers = {}
    guesses: list[str] = []
    for key, part in parts.items():
        items = _items(given.get(key))
        if "columns" in part:
            answers[key] = _distinct(part, _rows(part, items, guesses))
        elif part.get("list"):
            answers[key] = list(map(_words, items))
        else:
            answers[key] = " ".join(map(_words, items))
    if not answers["name"]:
        raise BadInput("The organisation has no name.", "Answer the first question: `name: …`.")
    return answers, guesses


def _items(answer: Any) -> list[Any]:
    if isinstance(answer, str):
        answer = answer.splitlines()
    elif not isinstance(answer, list):
        answer = [answer]
    return [item for item in answer if item and str(item).strip()]


def _words(item: Any) -> str:
    if isinstance(item, dict):
        item = "; ".join(f"{key}: {value or ''}" for key, value in item.items())
    return " ".join(str(item).split())


def _rows(part: Part, items: list[Any], guesses: list[str]) -> Iterator[Row]:
    """From maps with a name, and from lines such as `Ada, baker`. Adds to `guesses`."""
    detail = part["columns"][1]["key"]
    for item in items:
        stated = {field_name(k): v for k, v in item.items()} if isinstance(item, dict) else {}
        if stated.keys() & {"name", "title", detail}:
            row = {k: v for k, v in stated.items() if v is not None and str(v).strip()}
            title = row.pop("name", None) or row.pop("title", None)
        else:
            line = _words(item)
            title, *rest = (each.strip() for each in re.split(_SEPARATOR, line, maxsplit=1))
            if rest and re.search(_SEPARATOR, rest[0]):
                guesses.append(f"In {line!r}, the name was taken to be {title!r}.")
            row = {detail: rest[0]} if any(rest) else {}
        if title:
            if isinstance(row.get(detail), str):
                row[detail] = _words(row[detail])
            yield {**row, "title": _words(title)}
        elif row:
            message = f"In `{part['key']}`, the row with {_words(row)!r} has no name."
            raise BadInput(message, _as_map(part))


def _distinct(part: Part, rows: Iterator[Row]) -> list[Row]:
    by_title: dict[str, Row] = {}
    for row in rows:
        if by_title.setdefault(row["title"].casefold(), row) != row:
            message = f"In `{part['key']}`, two different rows have the name {row['title']!r}."
            raise BadInput(message, f"Give each a name of its own. {_as_map(part)}")
    return list(by_title.values())


def _as_map(part: Part) -> str:
    example = json.dumps({each["key"]: each["example"] for each in part["columns"]})
    return f"Write the row with its parts named: `- {example}`."
