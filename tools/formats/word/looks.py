"""Choose the properties of a new or re-cast paragraph, so that it looks like its fellows."""

from collections import Counter
from copy import deepcopy

from formats.word.editor import Editor
from formats.word.model import Block, Paragraph, Role
from formats.word.ooxml import (
    Element,
    add,
    discard,
    ensure,
    find,
    fresh,
    make,
    name,
    parent,
    put,
    serial,
    value,
)
from formats.word.runs import run_of
from formats.word.styles import ROLE_STYLES

Look = tuple[Element, Element | None]  # an empty paragraph, and an empty run for its words
LISTS = ("bullet", "number")


def look_of(paragraph: Paragraph) -> Look:
    """Its own properties, and those that most of its characters have."""
    assert paragraph.element is not None
    plain = [a for a in paragraph.atoms if a.kind == "text" and not a.link and not a.guards]
    weights: Counter[str] = Counter()
    runs = {}
    for run, size in Counter(run_of(atom.node) for atom in plain).items():
        key = serial(find(run, "rPr"))
        weights[key] += size
        runs[key] = run
    element = fresh(paragraph.element)
    discard(element, "pPr/pageBreakBefore", "pPr/framePr")
    return element, fresh(runs[weights.most_common(1)[0][0]]) if runs else None


class Looks:
    """Built before the first change, from the paragraphs as they were."""

    def __init__(self, editor: Editor) -> None:
        self.styles = editor.styles
        self.lists: dict[tuple[int, ...], Look] = {}
        self.usual: dict[Role, Look] = {}
        weights: Counter[tuple[Role, str]] = Counter()
        examples = {}
        for block in editor.old.blocks:
            if isinstance(block, Paragraph) and self._typical(block):
                key = block.role, serial(find(block.element, "pPr"))
                weights[key] += len(block.atoms)
                examples[key] = block
        for key, _ in weights.most_common():
            if key[0] not in self.usual:
                self.usual[key[0]] = look_of(examples[key])

    def _typical(self, paragraph: Paragraph) -> bool:
        assert paragraph.element is not None
        style = self.styles.name(value(paragraph.element, "pPr/pStyle"))
        special = style.startswith(("title", "subtitle", "caption", "toc"))
        return name(parent(paragraph.element)) == "body" and not special

    def learn_lists(self, kept: list[tuple[Block, Block]]) -> None:
        """An item added at the top of a list takes after the first one that was there."""
        for old, new in reversed(kept):
            if isinstance(old, Paragraph) and isinstance(new, Paragraph):
                self.follow(old, new)

    def follow(self, old: Paragraph, new: Paragraph) -> None:
        """Items added after this one continue its numbering, even where two lists adjoin."""
        if new.role.kind in LISTS and old.role == new.role:
            self.lists[new.lists] = look_of(old)

    def choose(self, new: Paragraph) -> Look:
        if new.role.kind in LISTS:
            if new.lists not in self.lists:
                self.lists[new.lists] = self._new_list(new)
            element, run = self.lists[new.lists]
        else:
            element, run = self.usual.get(new.role) or self._by_style(new.role)
        element = deepcopy(element)
        if new.lists and new.role.kind not in LISTS:  # a further paragraph of a list item
            put(ensure(element, "pPr"), make("ind", left=360 + 360 * len(new.lists)))
        return element, run

    def _by_style(self, role: Role) -> Look:
        element = make("p")
        style = f"heading {role.level}" if role.kind == "heading" else ROLE_STYLES.get(role.kind)
        if style:
            put(ensure(element, "pPr"), make("pStyle", val=self.styles.ensure(style)))
        if role.kind == "rule":
            add(ensure(element, "pPr"), make("pBdr", make("bottom", val="single", sz=6)))
        body = self.usual.get(Role())
        return element, body[1] if body and role.kind in (*LISTS, "quote") else None

    def _new_list(self, new: Paragraph) -> Look:
        """The next level of the list around it if that is of the right kind, else a new one."""
        kind, depth = new.role
        if new.role == Role("bullet") and new.role in self.usual:
            return self.usual[new.role]
        element, run = self._by_style(new.role)
        numbering = ""
        if outer := self.lists.get(new.lists[:-1]):
            numbering, depth = self.styles.list_place(outer[0])
            depth, run = min(depth + 1, 8), outer[1]
        if self.styles.list_kind(numbering, depth) != kind or new.ordinal != 1:
            numbering = self.styles.new_list(kind, depth, new.ordinal)
        place = make("numPr", make("ilvl", val=depth), make("numId", val=numbering))
        put(ensure(element, "pPr"), place)
        return element, run


def recast(editor: Editor, paragraph: Element, model: Element) -> None:
    """Give a paragraph the style, numbering and indent of another; its other properties stay."""
    before = deepcopy(find(paragraph, "pPr"))
    properties = ensure(paragraph, "pPr")
    for tag in ("pStyle", "numPr", "ind", "outlineLvl", "pBdr"):
        discard(properties, tag)
        if (wanted := find(model, f"pPr/{tag}")) is not None:
            put(properties, wanted)
    if editor.revisions:
        editor.revisions.reformatted(paragraph, "pPr", before)
