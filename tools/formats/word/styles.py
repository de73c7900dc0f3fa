"""A document's styles and list numbering: what they mean, and adding those that are missing."""

import re
from collections.abc import Iterator
from copy import deepcopy

from formats.word.model import Role
from formats.word.ooxml import Element, W, add, every, find, make, next_id, number, switch, value
from formats.word.package import Package

TOGGLES = ("b", "i", "strike")
POSITIONS = {"sup": "superscript", "sub": "subscript"}
CODE_STYLE = "HTML Code"
ROLE_STYLES = {
    "bullet": "List Paragraph",
    "number": "List Paragraph",
    "quote": "Quote",
    "code": "HTML Preformatted",
}


class Styles:
    def __init__(self, package: Package) -> None:
        self.package = package
        self.by_id = {
            style.get(W + "styleId", ""): style
            for style in every(package.companion("styles"), "style")
        }
        self._levels: dict[tuple[str, int], Element | None] = {}

    def lineage(self, identifier: str) -> Iterator[Element]:
        seen = set()
        while identifier in self.by_id and identifier not in seen:
            seen.add(identifier)
            yield self.by_id[identifier]
            identifier = value(self.by_id[identifier], "basedOn")

    def name(self, identifier: str) -> str:
        """Ids are translated with Word's language; the names of built-in styles are not."""
        return value(self.by_id.get(identifier), "name").lower()

    def marks(self, run: Element) -> frozenset[str]:
        """Emphasis set on a run or by its character style."""
        if find(run, "rPr") is None:
            return frozenset()
        style = value(run, "rPr/rStyle")
        layers = [find(owner, "rPr") for owner in (run, *self.lineage(style))]
        marks = {"code"} if self.name(style) == CODE_STYLE.lower() else set()
        for tag in TOGGLES:
            if next((on for layer in layers if (on := switch(layer, tag)) is not None), False):
                marks.add(tag)
        position = next(filter(None, (value(layer, "vertAlign") for layer in layers)), "")
        return frozenset(marks | {mark for mark in POSITIONS if POSITIONS[mark] == position})

    def role(self, paragraph: Element) -> Role:
        names = [value(s, "name").lower() for s in self.lineage(value(paragraph, "pPr/pStyle"))]
        for each in names:
            if heading := re.fullmatch(r"heading ([1-9])|title", each):
                return Role("heading", min(number(heading[1], 1), 6))
        numbering, depth = self.list_place(paragraph)
        form = self.list_kind(numbering, depth)
        if form:
            return Role(form, depth)
        return Role("quote" if {"quote", "intense quote", "block text"} & set(names) else "plain")

    def list_place(self, paragraph: Element) -> tuple[str, int]:
        """The numbering that a paragraph follows, and its level there."""
        owners = [paragraph, *self.lineage(value(paragraph, "pPr/pStyle"))]
        numbering, depth = (
            next(filter(None, (value(owner, f"pPr/numPr/{tag}") for owner in owners)), "")
            for tag in ("numId", "ilvl")
        )
        return numbering, number(depth)

    def list_level(self, numbering: str, depth: int) -> Element | None:
        if numbering and (numbering, depth) not in self._levels:
            root = self.package.companion("numbering")
            instance = with_id(root, "num", "numId", numbering)
            abstract = with_id(
                root, "abstractNum", "abstractNumId", value(instance, "abstractNumId")
            )
            linked = value(abstract, "numStyleLink")
            owners = [instance, abstract]
            owners += [each for each in root if linked and value(each, "styleLink") == linked]
            levels = (with_id(each, "lvl", "ilvl", str(depth)) for each in owners)
            self._levels[numbering, depth] = next((x for x in levels if x is not None), None)
        return self._levels.get((numbering, depth))

    def list_kind(self, numbering: str, depth: int) -> str:
        level = self.list_level(numbering, depth)
        if level is None:
            return ""
        return {"bullet": "bullet", "none": ""}.get(value(level, "numFmt"), "number")

    def list_start(self, numbering: str, depth: int) -> int:
        instance = with_id(self.package.companion("numbering"), "num", "numId", numbering)
        override = value(with_id(instance, "lvlOverride", "ilvl", str(depth)), "startOverride")
        return number(override or value(self.list_level(numbering, depth), "start"), 1)

    def new_list(self, kind: str, depth: int, start: int) -> str:
        """Add a numbering of its own, so that a new list does not continue an older one."""
        levels = [
            make(
                "lvl",
                make("start", val=start if level == depth else 1),
                make("numFmt", val="bullet" if kind == "bullet" else "decimal"),
                make("lvlText", val="•◦▪"[level % 3] if kind == "bullet" else f"%{level + 1}."),
                make("pPr", make("ind", left=720 + 360 * level, hanging=360)),
                ilvl=level,
            )
            for level in range(9)
        ]
        return self.add_numbering(make("abstractNum", *levels))

    def add_numbering(self, abstract: Element) -> str:
        root = self.package.ensure_companion("numbering")
        abstract_id = next_id(every(root, "abstractNum"), W + "abstractNumId")
        add(root, abstract).set(W + "abstractNumId", str(abstract_id))
        identifier = next_id(every(root, "num"), W + "numId")
        add(root, make("num", make("abstractNumId", val=abstract_id), numId=identifier))
        return str(identifier)

    def named(self, wanted: str) -> str | None:
        return next((key for key in self.by_id if self.name(key) == wanted.lower()), None)

    def ensure(self, wanted: str) -> str:
        """The id of one of Word's built-in styles, defined plainly if the document lacks it."""
        if known := self.named(wanted):
            return known
        kind, properties = _definition(wanted)
        style = make("style", make("name", val=wanted), *properties, type=kind)
        if kind == "paragraph" and (normal := self.named("Normal")):
            style.insert(1, make("basedOn", val=normal))
        return self.adopt(style, wanted.title().replace(" ", ""))

    def adopt(self, style: Element, identifier: str) -> str:
        while identifier in self.by_id:
            identifier += "1"
        self.by_id[identifier] = add(self.package.ensure_companion("styles"), deepcopy(style))
        self.by_id[identifier].set(W + "styleId", identifier)
        return identifier


def with_id(owner: Element | None, tag: str, attribute: str, identifier: str) -> Element | None:
    candidates = () if owner is None else owner.iter(W + tag)
    return next((each for each in candidates if each.get(W + attribute) == identifier), None)


def _definition(style: str) -> tuple[str, list[Element]]:
    if style.startswith("heading "):
        level = int(style[-1])
        spacing = make("spacing", before=240, after=80)
        return "paragraph", [
            make("pPr", make("keepNext"), spacing, make("outlineLvl", val=level - 1)),
            make("rPr", make("b"), make("sz", val=max(36 - 4 * level, 22))),
        ]
    mono = make("rPr", make("rFonts", ascii="Consolas", hAnsi="Consolas"), make("sz", val=20))
    link = make("rPr", make("color", val="0563C1"), make("u", val="single"))
    sides = ("top", "left", "bottom", "right", "insideH", "insideV")
    borders = make("tblBorders", *(make(side, val="single", sz=4) for side in sides))
    margins = make("tblCellMar", *(make(side, w=108, type="dxa") for side in ("left", "right")))
    return {
        "List Paragraph": ("paragraph", [make("pPr", make("contextualSpacing"))]),
        "Quote": ("paragraph", [make("pPr", make("ind", left=720)), make("rPr", make("i"))]),
        "HTML Preformatted": ("paragraph", [mono]),
        CODE_STYLE: ("character", [mono]),
        "Hyperlink": ("character", [link]),
        "footnote text": ("paragraph", [make("rPr", make("sz", val=20))]),
        "footnote reference": ("character", [make("rPr", make("vertAlign", val="superscript"))]),
        "Table Grid": ("table", [make("tblPr", borders, margins)]),
    }[style]
