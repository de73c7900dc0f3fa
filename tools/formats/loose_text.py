"""Cut a page of loose markdown into the separate things that someone jotted down."""

import re
from itertools import pairwise
from typing import NamedTuple

MAX_TITLE = 100

# Frontmatter, a heading "Inbox" and comments at the top are the page's own, and stay on it.
_PAGE_HEAD = (
    r"(?is)\ufeff?(?:---\r?\n\w+:.*?\n---[ \t]*(?:\r?\n|\Z))?"
    r"(?:\s*# inbox[ \t]*(?:\r?\n|\Z))?(?:\s*<!--.*?-->[ \t]*(?:\r?\n|\Z))*"
)
_MARKER = r"\s*(?:#{1,6}\s+|(?:[-*+]|\d+[.)])(?:\s+\[ \])?(?:\s+|$))?"


class Jotting(NamedTuple):
    source: str  # exactly as it stood on the page
    title: str  # empty for blank lines, rules and bare bullets
    body: str


def cut(page: str) -> tuple[str, list[Jotting]]:
    """The page's head and its jottings, whose sources join up to the whole page again."""
    head = match[0] if (match := re.match(_PAGE_HEAD, page)) else ""
    text = page[len(head) :]
    if not text.strip():
        return page, []
    lines = re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text)
    edges = sorted({0, *_starts(text, lines), len(lines)})
    return head, [as_one("".join(lines[start:end])) for start, end in pairwise(edges)]


def _starts(text: str, lines: list[str]) -> list[int]:
    """A heading keeps its section; a paragraph keeps the list or code that it introduces."""
    from markdown_it import MarkdownIt

    starts: list[int] = []
    section, is_own_list, previous = "", False, ""
    for token in MarkdownIt("commonmark").parse(text):
        if not token.map or token.level > 1:
            continue
        line = token.map[0]
        if token.level:
            if token.type == "list_item_open" and is_own_list:
                # Markdown reads a line at the margin as part of the bullet above; people do not.
                starts += [n for n in range(*token.map) if n == line or lines[n][0].strip()]
            continue
        is_own_list = False
        if token.type == "hr":
            starts += token.map
            section = ""
        elif token.type == "heading_open" and (not section or token.tag <= section):
            starts.append(line)
            section = token.tag
        elif not section and token.type not in ("fence", "code_block"):
            is_list = token.type.endswith("list_open")
            if not (is_list and previous == "paragraph_open" and lines[line - 1].strip()):
                starts.append(line)
                is_own_list = is_list
        previous = token.type
    return starts


def as_one(source: str) -> Jotting:
    text = source.replace("\r\n", "\n").strip("\n").rstrip()
    if re.fullmatch(r"[\s*_+-]*", text):
        return Jotting(source, "", "")
    first, _, rest = text.lstrip().partition("\n")
    title = " ".join(re.sub(_MARKER, "", first, count=1).split())
    if title and len(title) <= MAX_TITLE and not first.startswith(("```", "~~~")):
        from textwrap import dedent

        return Jotting(source, title, dedent(rest).strip("\n"))
    title = " ".join(re.sub(_MARKER, "", text, count=1).strip("`~").split()) or first
    if len(title) > MAX_TITLE:
        title = title[:MAX_TITLE].rsplit(" ", 1)[0][: MAX_TITLE - 1] + "…"
    return Jotting(source, title, text)
