"""Read markdown into blocks: CommonMark with tables, strikethrough and footnotes."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, html_block
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from formats.word.errors import WordError
from formats.word.model import Atom, Block, Cell, Document, Paragraph, Role, Row, Table, quoted

MARKS = {"strong": "b", "em": "i", "s": "strike", "del": "strike"} | {
    tag: tag for tag in ("b", "i", "u", "strike", "sup", "sub", "code")
}
NOTE = re.compile(r"\[\^([^\]\s]+)\]")
OBJECT = re.compile(r"\{\{word: ([^{}]+)\}\}")
NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def parse(markdown: str) -> Document:
    document = Document([], {})
    root = SyntaxTreeNode(_PARSER.parse(markdown))
    lines = re.split(r"\r\n?|\n", markdown)
    document.blocks = list(_blocks(root, Role(), (), document.notes, lines))
    return document


def parse_inline(markdown: str) -> list[Paragraph]:
    return _paragraphs(_PARSER.parseInline(markdown)[0])


def _blocks(
    owner: SyntaxTreeNode,
    role: Role,
    lists: tuple[int, ...],
    notes: dict[str, Cell],
    lines: list[str],
) -> Iterator[Block]:
    for node in owner.children:
        if node.type in ("paragraph", "heading"):
            own = Role("heading", int(node.tag[1])) if node.type == "heading" else role
            for paragraph in _inside(node):
                paragraph.role, paragraph.lists = own, lists
                if own.kind in ("bullet", "number"):
                    paragraph.ordinal = int(owner.info or 1)
                    own = role = Role()  # only an item's first paragraph has the marker
                yield paragraph
        elif node.type in ("bullet_list", "ordered_list"):
            kind = "bullet" if node.type == "bullet_list" else "number"
            for item in node.children:
                nested = (*lists, id(node))
                yield from _blocks(item, Role(kind, min(len(lists), 8)), nested, notes, lines)
        elif node.type == "blockquote":
            yield from _blocks(node, Role("quote"), lists, notes, lines)
        elif node.type in ("fence", "code_block"):
            atoms = [Atom(character) for character in NOT_IN_XML.sub("", node.content)]
            code = Paragraph([], Role("code"))
            code.atoms = atoms[:-1]  # with the first line's indent
            yield code
        elif node.type == "hr":
            yield Paragraph([], Role("rule"))
        elif node.type == "html_block":
            yield from parse_inline(re.sub(r"(?s)<!--.*?-->", "", node.content))
        elif node.type == "table":
            yield Table([_row(row, lines) for part in node.children for row in part.children])
        elif node.type == "note":
            if node.info in notes:
                raise WordError(f"the note [^{node.info}] is defined twice", "Rename one of them.")
            notes[node.info] = Cell(parse_inline(node.content))


def _row(row: SyntaxTreeNode, lines: list[str]) -> Row:
    line = lines[row.map[0]].strip(" \t>") if row.map else ""
    if any(map(str.strip, re.split(r"(?<!\\)\|", line.removeprefix("|"))[len(row.children) :])):
        raise WordError(  # markdown would drop the surplus in silence
            f"the table row {quoted(line)} has more cells than the header",
            r"Remove the extra cell, or write a bar inside a cell as \|.",
        )
    cells = [Cell(_inside(cell)) for cell in row.children]
    for cell, node in zip(cells, row.children, strict=True):
        for paragraph in cell.paragraphs:
            paragraph.align = str(node.attrs.get("style", "")).removeprefix("text-align:")
    return Row(cells)


def _inside(node: SyntaxTreeNode) -> list[Paragraph]:
    token = node.children[0].token
    return _paragraphs(token) if token else []


def _paragraphs(inline: Token) -> list[Paragraph]:
    """One paragraph, or several where `<p>` parts them."""
    groups: list[list[Atom]] = [[]]
    marks: list[str] = []
    link = ""
    for token in inline.children or []:
        html = re.fullmatch(r"<(/?)(\w+)\s*/?>", token.content.lower())
        html = html if token.type == "html_inline" else None
        tag, closing = (html[2], bool(html[1])) if html else (token.tag, token.nesting < 0)
        text = ""
        if token.type == "code_inline":
            text = token.content
        elif tag in MARKS:
            if not closing:
                marks.append(MARKS[tag])
            elif MARKS[tag] in marks:
                marks.remove(MARKS[tag])
        elif token.type in ("link_open", "link_close"):
            link = NOT_IN_XML.sub("", str(token.attrs.get("href", "")))
        elif tag == "p":
            groups.append([])
        elif tag == "br":
            text = " " if token.type == "softbreak" else "\n"
        elif token.type == "image":
            alt = NOT_IN_XML.sub("", "".join(child.content for child in token.children or []))
            groups[-1].append(Atom(str(token.attrs["src"]), "picture", link=link, alt=alt))
        elif token.type in ("note", "object"):
            groups[-1].append(Atom(token.content, token.type))
        elif not (token.type == "html_inline" and token.content.startswith("<!--")):
            text = token.content
        active = frozenset(marks)
        if token.type == "code_inline":
            active |= {"code"}
        groups[-1] += [Atom(each, "text", active, link) for each in NOT_IN_XML.sub("", text)]
    return [paragraph for group in groups if (paragraph := Paragraph(group)).atoms]


def _reference(state: StateInline, silent: bool) -> bool:
    for kind, pattern in (("note", NOTE), ("object", OBJECT)):
        if found := pattern.match(state.src, state.pos, state.posMax):
            if not silent:
                state.push(kind, "", 0).content = found[1]
            state.pos = found.end()
            return True
    return False


def _line(state: StateBlock, line: int) -> str:
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]


def _note(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """`[^label]: text`, with following lines, and indented paragraphs after a blank one."""
    opening = re.compile(NOTE.pattern + ":(.*)")
    found = opening.match(_line(state, start))
    if not found or silent:
        return bool(found)
    text, line = found[2], start + 1
    while line < end and not opening.match(_line(state, line)):
        if not state.isEmpty(line) and state.isEmpty(line - 1):
            if state.sCount[line] < state.blkIndent + 4:
                break
            text += "<p>"
        text += "\n" + _line(state, line)
        line += 1
    token = state.push("note", "", 0)
    token.info, token.content, state.line = found[1], text, line
    return True


def _comment(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    return _line(state, start).startswith("<!--") and html_block(state, start, end, silent)


class _Parser(MarkdownIt):
    """Addresses are kept as written, so that they compare equal with the document's."""

    def normalizeLink(self, url: str) -> str:
        return url

    def validateLink(self, url: str) -> bool:
        return True


_PARSER = _Parser("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])
_PARSER.inline.ruler.before("link", "note_or_object", _reference)
_PARSER.block.ruler.before("table", "note", _note, {"alt": ["paragraph"]})
_PARSER.block.ruler.at("html_block", _comment, {"alt": ["paragraph"]})
