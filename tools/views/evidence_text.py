"""An entry's evidence as text. What a person is asked to authorise is never cut or reflowed."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from common import terminal
from rules.proof import flags
from rules.work import feedback
from views import evidence, plan_view

_MARGIN = 12
_OUTPUT_LINES = {True: 3, False: 25}  # by whether the check passed
_EVERYDAY = ("ignored", "carried", "made by a tool")  # reasons for leaving a file out

Style = Callable[[str, str], str]


def as_text(facts: Mapping[str, Any], most_lines: int | None = None, in_colour: bool = True) -> str:
    """`facts` are an entry's summary and evidence. `most_lines` bounds each diff and file."""
    style: Style = terminal.style if in_colour else lambda text, _: text
    title = style(f'{facts["uid"]} "{facts["title"]}"', "bold")
    held = f"  {style('HELD', 'red')}" if facts["held"] else ""
    lines = [f"{title} ({facts['type']}){held}"]
    for label, text, colour in _rows(facts, most_lines):
        first, *rest = text.split("\n")
        lead = f"  {label + ':':<{_MARGIN - 3}} "
        lines.append((style(lead, colour) if colour else lead) + first)
        lines += (f"{'│ ':>{_MARGIN}}{line}".rstrip() for line in rest)
    if facts["diff"]:
        lines += ["", coloured(_cut(facts["diff"].rstrip("\n"), most_lines, facts["uid"]), style)]
    return "\n".join(lines)


def _rows(facts: Mapping[str, Any], most_lines: int | None) -> Iterator[tuple[str, str, str]]:
    """Label, text and colour."""
    for found in facts["flags"]:
        label, colour = ("Held", "red") if found["holds"] else ("Flag", "yellow")
        yield label, flags.as_text(found), colour
    shown_otherwise = {evidence.FLAG, "Ran"} | ({"Says", "Also"} if facts["text"] else set())
    for label, text in facts["evidence"]:
        belies_results = facts["results"] and (label, text) == evidence.NO_RECEIPT
        if label not in shown_otherwise and not belies_results:
            yield label, text, ""
    if facts["plan"]:
        yield from ((label, text, "") for label, text in plan_view.rows(facts["plan"]))
    elif facts["text"]:
        yield "Says", facts["text"], ""
    for ran in facts["results"]:
        output = ran["output"].splitlines()[-_OUTPUT_LINES[ran["passed"]] :]
        text = "\n".join([f"{ran['command']} ({ran['ending']})", *output])
        yield "Ran", text, "green" if ran["passed"] else "red"
    if facts["note"]:
        yield "Note", facts["note"], ""
    for each in facts["rejections"]:
        said = feedback.with_comments(each["reason"], each["comments"])
        yield "Returned", f"by {each['by']}, {each['time'][:10]}: {said}", "yellow"
    for note in facts["notes"]:
        yield "Mind", note, "yellow"
    left_out = [
        f"{path} ({why})" for path, why in facts["left_out"].items() if why not in _EVERYDAY
    ]
    if left_out:
        yield "Left out", _cut("\n".join(left_out), 10, facts["uid"]), ""
    for each in facts["deliverables"]:
        content = "It does not exist." if each["content"] is None else each["content"]
        yield "Content", f"{each['title']}\n{_cut(content.rstrip(), most_lines, facts['uid'])}", ""
    if facts["files"]:
        changed = (f"{file['path']} +{file['added']} -{file['removed']}" for file in facts["files"])
        yield "Files", "\n".join(changed), ""
    if facts["seen"]:
        yield (
            "Seen",
            f"{facts['seen']} (accept with this as SEEN to take just what is shown)",
            "dim",
        )


def _cut(text: str, most_lines: int | None, uid: str) -> str:
    lines = text.split("\n")
    if most_lines is None or len(lines) <= most_lines:
        return text
    more = terminal.count(len(lines) - most_lines, "more line")
    return "\n".join([*lines[:most_lines], f"… {more}, in `show {uid} --evidence`"])


def coloured(diff: str, style: Style = terminal.style) -> str:
    lines, is_in_hunk = [], False
    for line in diff.split("\n"):
        is_in_hunk = line.startswith("@@") or (is_in_hunk and not line.startswith("diff "))
        if is_in_hunk:
            colour = {"+": "green", "-": "red", "@": "cyan"}.get(line[:1])
            lines.append(style(line, colour) if colour else line)
        elif not line.startswith(("index ", "--- ", "+++ ")):
            lines.append(style(line, "bold"))
    return "\n".join(lines)
