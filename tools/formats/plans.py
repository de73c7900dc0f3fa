"""A plan as markdown: each numbered heading is a task, and `- name: value` items are its fields."""

import re
from collections.abc import Callable, Iterator
from textwrap import indent
from typing import TYPE_CHECKING, NamedTuple

from errors import BadInput
from formats import frontmatter

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode

MOST_TASKS = 200
CRITERIA, CHECKS, AFTER = "acceptance_criteria", "checks", "depends_on"
CHANGES_TESTS = "may_change_tests"

# By the task's field, what a plan may call it. The first is how it is written.
_LABELS = {
    CRITERIA: ("must", "criterion", "criteria", "acceptance criteria"),
    CHECKS: ("check", "checks"),
    AFTER: ("after", "depends on"),
    "owner": ("owner",),
    "priority": ("priority",),
    "tags": ("tags", "tag"),
    CHANGES_TESTS: ("may change tests",),
}
_FIELDS = {label: name for name, labels in _LABELS.items() for label in labels}
_SINGLE = ("owner", "priority", CHANGES_TESTS)
_NUMBERED = r"(?is)(?:task +)?([0-9]{1,4})[.:)] +(\S.*)"
_ITEM = r"(?s)[*_]*([A-Za-z][A-Za-z _-]{0,30}?)[*_]*:[*_]*(?:\s+(.*))?"
_FORM = (
    "Give each task a heading like `## 1. Title`, and below it `- must: what is true afterwards`,"
    " `- check: a command` and, if it waits for others, `- after: 2, 3`."
)


class Draft(NamedTuple):
    """One task of a plan."""

    number: str
    title: str
    fields: dict[str, list[str]]  # under the names that a task has for them
    text: str


class _Section(NamedTuple):
    draft: Draft
    depth: int  # of its heading
    start: int  # lines, from 0
    end: int


def tasks_in(text: str) -> list[Draft]:
    """Raises BadInput unless they could all be done, in some order."""
    from graphlib import CycleError, TopologicalSorter

    drafts = [section.draft for section in _sections(text)]
    if not 0 < len(drafts) <= MOST_TASKS:
        raise BadInput(f"A plan has 1 to {MOST_TASKS} tasks, and this has {len(drafts)}.", _FORM)
    numbers = [draft.number for draft in drafts]
    for draft in drafts:
        if numbers.count(draft.number) > 1:
            raise BadInput(f"Two tasks have the number {draft.number}.", "Give each its own.")
        if CRITERIA not in draft.fields:
            raise BadInput(f"Task {draft.number} does not say what must be true.", _FORM)
        for other in draft.fields.get(AFTER, ()):
            if other not in numbers and not re.fullmatch("[0-9a-f]{8}", other):
                message = f"Task {draft.number} comes after {other!r}, which is not in the plan."
                raise BadInput(message, "Give a task's number, or the uid of one that exists.")
    try:
        TopologicalSorter({d.number: d.fields.get(AFTER, ()) for d in drafts}).prepare()
    except CycleError as error:
        message = f"These tasks wait for each other: {' -> '.join(error.args[1])}."
        raise BadInput(message, "Remove one of those from its `after`.") from None
    return drafts


def on_its_lines(file: str) -> str:
    """With blank lines for its frontmatter, so that a fault names the file's line."""
    body = frontmatter.split(file)[1]
    return "\n" * (file.count("\n") - body.count("\n")) + body


def titled(text: str) -> tuple[str, str]:
    """The title, if it opens with one, and the rest."""
    found = re.match(r"\s*# +(\S.*)", text)
    if found is None or re.fullmatch(_NUMBERED, found[1]):
        return "", text
    return found[1].strip(), text[found.end() :].lstrip("\n")


def introduction(text: str) -> str:
    """All that is not in a task."""
    lines = text.split("\n")
    for section in reversed(_sections(text)):
        del lines[section.start : section.end]
    return "\n".join(lines).strip()


def find(text: str, number: str) -> Draft | None:
    return next((each.draft for each in _sections(text) if each.draft.number == number), None)


def field_named(label: str) -> str | None:
    return _FIELDS.get(re.sub("[_-]", " ", label.strip().lower()))


def with_task(text: str, draft: Draft) -> str:
    """Rewrite that task's section, or add it after the last. No other line changes."""
    draft = _tidied(draft)
    lines, sections = text.split("\n"), _sections(text)
    if own := next((each for each in sections if each.draft.number == draft.number), None):
        lines[own.start : own.end] = [_written(draft, own.depth), ""]
    else:
        end, depth = (sections[-1].end, sections[-1].depth) if sections else (len(lines), 2)
        gap = [""] if lines[end - 1].strip() else []
        lines[end:end] = [*gap, _written(draft, depth), ""]
    changed = "\n".join(lines)
    if find(changed, draft.number) != draft:
        fix = "Give it a title, and keep fields, open fences and large headings out of its text."
        raise BadInput(f"Task {draft.number} would not read back as it was given.", fix)
    return changed


def without_task(text: str, dropped: Draft) -> str:
    """Those that came after it now come after what it waited for."""
    for section in _sections(text):
        draft, waits = section.draft, section.draft.fields.get(AFTER, [])
        if dropped.number in waits:
            waits = [each for each in waits if each != dropped.number]
            fields = {**draft.fields, AFTER: waits + dropped.fields.get(AFTER, [])}
            text = with_task(text, draft._replace(fields=fields))
    lines = text.split("\n")
    own = next(each for each in _sections(text) if each.draft.number == dropped.number)
    return "\n".join(lines[: own.start] + lines[own.end :])


def _sections(text: str) -> list[_Section]:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

    lines = text.split("\n")
    # The parser would count a lone carriage return as a line.
    plain = text.replace("\r\n", "\n").replace("\r", " ")
    blocks = SyntaxTreeNode(MarkdownIt().parse(plain)).children
    sections: list[_Section] = []
    for at, block in enumerate(blocks):
        if sections and _span(block)[0] < sections[-1].end:
            continue
        if block.type == "heading" and (found := re.fullmatch(_NUMBERED, _words(block))):
            ends = (b for b in blocks[at + 1 :] if b.type == "heading" and b.tag <= block.tag)
            end = next((_span(each)[0] for each in ends), len(lines))
            inside = [each for each in blocks[at + 1 :] if _span(each)[0] < end]
            draft = _draft(found, inside, lines, range(_span(block)[1], end))
            sections.append(_Section(draft, int(block.tag[1]), _span(block)[0], end))
        for label, item, _ in _items(block):
            if field_named(label) in (CRITERIA, CHECKS):
                raise _fault(item, f"`{label}` is under no numbered heading", _FORM)
    return sections


def _draft(
    heading: re.Match[str], blocks: list["SyntaxTreeNode"], lines: list[str], own: range
) -> Draft:
    from difflib import get_close_matches

    fields: dict[str, list[str]] = {}
    taken: set[int] = set()
    for label, item, value in (each for block in blocks for each in _items(block)):
        if name := field_named(label):
            if name == CHECKS and value and item.children[1:]:
                raise _fault(item, "a check has more below it", "Move that to the task's text.")
            read = _unquoted if name == CHECKS else str
            fields.setdefault(name, []).extend([read(value), *_nested(item.children[1:], read)])
            taken.update(range(*_span(item)))
        elif meant := get_close_matches(label.lower(), _FIELDS, 1, 0.8):
            raise _fault(item, f"a task has no `{label}`", f"Write `{meant[0]}`, or reword it.")
    text = "\n".join(lines[number] for number in own if number not in taken)
    return _tidied(Draft(str(int(heading[1])), heading[2], fields, text))


def _items(block: "SyntaxTreeNode") -> Iterator[tuple[str, "SyntaxTreeNode", str]]:
    """The label, the item and the value of each `- label: value` in a list."""
    for item in block.children if block.type == "bullet_list" else ():
        if item.children and (found := re.fullmatch(_ITEM, _words(item.children[0]))):
            yield found[1], item, found[2] or ""


def _nested(blocks: list["SyntaxTreeNode"], read: Callable[[str], str]) -> Iterator[str]:
    for block in blocks:
        if block.type in ("fence", "code_block"):
            yield block.content
        elif block.type == "paragraph":
            yield read(_words(block))
        else:
            yield from _nested(block.children, read)


def _words(block: "SyntaxTreeNode") -> str:
    return block.children[0].content if block.type in ("paragraph", "heading") else ""


def _span(block: "SyntaxTreeNode") -> tuple[int, int]:
    return block.map or (0, 0)


def _fault(item: "SyntaxTreeNode", cause: str, fix: str) -> BadInput:
    line = _span(item)[0] + 1
    return BadInput(f"Line {line} of the plan: {cause}.", fix, line=line)


def _unquoted(check: str) -> str:
    """A shell would run what is in backticks, so a check that opens with them must be one span."""
    found = re.fullmatch(r"(?s)(`+)(?!`)((?:(?!\1).)+)\1(.*)", check.strip())
    if found and found[3]:
        fix = "Write one command, and nothing else, in each `check`."
        raise BadInput(f"The check {check.strip()!r} goes on after its backticks.", fix)
    return found[2] if found else check


def _tidied(draft: Draft) -> Draft:
    fields = {}
    for name in _LABELS:
        values = draft.fields.get(name, [])
        if name in (AFTER, "tags"):
            parts = (part for each in values for part in re.split(r",|\s#", each))
            values = [part.strip().lstrip("#") for part in parts]
        values = [each.strip() if name == CHECKS else " ".join(each.split()) for each in values]
        values = list(dict.fromkeys(filter(None, values)))
        if name == AFTER:
            values = [each for each in values if each.lower() not in ("none", "nothing")]
        if name in _SINGLE and values[1:]:
            message = f"Task {draft.number} has more than one `{_LABELS[name][0]}`."
            raise BadInput(message, "Give it once.")
        if name == CHANGES_TESTS and values:
            values = _yes_or_nothing(draft, values[0])
        if values:
            fields[name] = values
    return Draft(draft.number, " ".join(draft.title.split()), fields, draft.text.strip())


def _yes_or_nothing(draft: Draft, word: str) -> list[str]:
    if word.lower() not in ("yes", "true", "no", "false"):
        message = f"`may change tests` of task {draft.number} is {word!r}."
        raise BadInput(message, "Write yes or no, and give the reason in the task's text.")
    return ["yes"] if word.lower() in ("yes", "true") else []


def _written(draft: Draft, depth: int) -> str:
    items: list[str] = []
    for name, values in draft.fields.items():
        if name == CHECKS:
            items += map(_written_check, values)
        else:
            each = values if name == CRITERIA else [", ".join(values)]
            items += (f"- {_LABELS[name][0]}: {value}" for value in each)
    parts = [f"{'#' * depth} {draft.number}. {draft.title}", "\n".join(items), draft.text]
    return "\n\n".join(filter(None, parts))


def _written_check(command: str) -> str:
    ticks = "`" * (max(map(len, re.findall("`*", command))) + 1)
    if "\n" in command:
        return "- check:\n" + indent(f"``{ticks}\n{command}\n``{ticks}", "  ")
    gap = " " if "`" in command else ""
    return f"- check: {ticks}{gap}{command}{gap}{ticks}"
