"""Record changes as Word revisions, which a reader can accept or reject one by one."""

from copy import deepcopy
from datetime import UTC, datetime
from itertools import count

from formats.word.ooxml import (
    Element,
    W,
    above,
    add,
    discard,
    ensure,
    every,
    find,
    make,
    next_id,
    serial,
)
from formats.word.package import Package


class Revisions:
    def __init__(self, package: Package, author: str) -> None:
        self.author = author
        self.date = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        roots = [package.body, *map(package.companion, ("footnotes", "endnotes", "comments"))]
        self.ids = count(next_id(each for root in roots for each in root.iter(W + "*")))

    def mark(self, tag: str, *children: Element) -> Element:
        return make(tag, *children, id=next(self.ids), author=self.author, date=self.date)

    def made(self, element: Element) -> bool:
        return (element.get(W + "author"), element.get(W + "date")) == (self.author, self.date)

    def run(self, run: Element, tag: str) -> None:
        """Mark a run as inserted (`ins`) or deleted (`del`)."""
        if above(run, "del", "moveFrom", tag) is not None:
            return
        wrapper = self.mark(tag)
        run.addprevious(wrapper)
        wrapper.append(run)
        if tag == "del":
            for plain, deleted in (("t", "delText"), ("instrText", "delInstrText")):
                for text in run.findall(W + plain):
                    text.tag = W + deleted

    def paragraph_end(self, paragraph: Element, tag: str) -> None:
        self._flag(ensure(ensure(paragraph, "pPr"), "rPr"), tag)

    def whole(self, element: Element, tag: str) -> None:
        """Mark a paragraph, row, table or note with everything in it."""
        for run in every(element, "r"):
            self.run(run, tag)
        for paragraph in every(element, "p"):
            self.paragraph_end(paragraph, tag)
        for row in every(element, "tr"):
            self._flag(ensure(row, "trPr"), tag)

    def reformatted(self, owner: Element, tag: str, before: Element | None) -> None:
        """Keep the properties (`rPr` or `pPr`) that a run or paragraph had before a change."""
        if serial(before) == serial(find(owner, tag)) or find(before, tag + "Change") is not None:
            return
        earlier = make(tag) if before is None else deepcopy(before)
        discard(earlier, "rPr", "sectPr")
        add(ensure(owner, tag), self.mark(tag + "Change", earlier))

    def _flag(self, properties: Element, tag: str) -> None:
        if find(properties, tag) is None:
            add(properties, self.mark(tag))
