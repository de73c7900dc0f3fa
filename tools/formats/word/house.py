"""House styles: a new document from a template, or an existing one dressed in the template's."""

import re
from copy import deepcopy
from importlib.util import find_spec
from pathlib import Path

from lxml import etree

from formats.word.editor import Editor
from formats.word.errors import WordError
from formats.word.model import Atom, Document, Paragraph
from formats.word.ooxml import (
    Element,
    R,
    W,
    add,
    discard,
    every,
    find,
    make,
    name,
    put,
    remove,
    text_of,
    value,
)
from formats.word.package import WORD_TYPE, Package, Relationship
from formats.word.patch import no_pictures
from formats.word.pictures import text_width
from formats.word.read import read_story
from formats.word.styles import Styles, with_id
from formats.word.tables import fit
from formats.word.words import patch_words

CONTENT = "{{content}}"
DUBLIN_CORE = "{http://purl.org/dc/elements/1.1/}"
PAGE_PARTS = ("headerReference", "footerReference")


def plain_template() -> Package:
    """python-docx's blank document, which has Word's built-in styles."""
    library = find_spec("docx")
    assert library and library.origin
    return Package((Path(library.origin).parent / "templates/default.docx").read_bytes())


def open_up(template: Package) -> Element:
    """Make a template ready for new text, and return the paragraph which that text replaces.

    That is the one which says {{content}}. A template without one loses its sample text.
    """
    template.set_content_type(template.main, WORD_TYPE.format("document.main"))  # from a .dotx
    for paragraph in every(template.body, "p"):
        if text_of(paragraph).strip() == CONTENT:
            if (section := find(paragraph, "pPr/sectPr")) is not None:
                paragraph.addnext(make("p", make("pPr", section)))
            return paragraph
    template.body[:] = [make("p"), _page_setup(template)]
    for kind in ("footnotes", "endnotes", "comments"):
        root = template.companion(kind)
        root[:] = [each for each in root if each.get(W + "type")]  # the separators
    return template.body[0]


def fill(package: Package, values: dict[str, str], *, body: bool) -> None:
    """Replace each {{name}} in headers and footers, and in the body if asked."""
    relationships = package.relationships(package.main).values()
    parts = [each.target for each in relationships if each.kind in ("header", "footer")]
    stories = [package.xml(part) for part in parts if part in package.parts]
    if body:
        stories.append(package.body)
    editor = Editor(package, Document([], {}), Document([], {}), None, no_pictures)
    for story in stories:
        for old in read_story(package, story):
            atoms = list(old.atoms)
            text = "".join(atom.text if atom.kind == "text" else "\0" for atom in atoms)
            for found in reversed(list(re.finditer(r"\{\{(\w+)\}\}", text))):
                if found[1] in values:
                    like = atoms[found.start()]
                    filling = _printable(values[found[1]])
                    atoms[found.start() : found.end()] = [
                        Atom(each, "text", like.marks, like.link) for each in filling
                    ]
            patch_words(editor, old, Paragraph(atoms))


def sign(package: Package, title: str, creator: str) -> None:
    """Replace the title, author and history that a new document has from its template."""
    if part := package.related("", "core-properties"):
        properties = package.xml(part)
        properties.clear()
        for tag, text in (("title", title), ("creator", creator)):
            etree.SubElement(properties, DUBLIN_CORE + tag).text = _printable(text)


def _printable(text: str) -> str:
    return re.sub(r"[\x00-\x1f]+", " ", text)


def dress(package: Package, template: Package) -> None:
    """Give a document the template's styles, theme, page, headers and footers."""
    if package.strict != template.strict:
        raise WordError(
            "only one of the document and the template is in the Strict Open XML format",
            "Save both in Word as a Word Document (.docx).",
        )
    ids = _take_styles(package, template)
    theirs, ours = (each.related(each.main, "theme") for each in (template, package))
    if theirs and ours:
        package.parts[ours] = template.parts[theirs]
    elif theirs:
        package.relate(package.main, Relationship("theme", _copy(package, template, theirs, {})))
    _take_pages(package, template, ids)
    if all(value(each, "pgSz", "orient") != "landscape" for each in every(package.body, "sectPr")):
        for table in package.body.findall(W + "tbl"):
            fit(table, text_width(package))
    for run in every(package.body, "r"):  # typefaces set by hand would hide the house's own
        if not re.search("Symbol|dings", value(run, "rPr/rFonts", "ascii")):
            discard(run, "rPr/rFonts", "rPr/sz", "rPr/szCs")


def _take_styles(package: Package, template: Package) -> dict[str, str]:
    """Styles are matched by name. Returns the document's id for each of the template's."""
    ours, theirs = Styles(package), Styles(template)
    root = package.ensure_companion("styles")
    if (defaults := find(template.companion("styles"), "docDefaults")) is not None:
        put(root, deepcopy(defaults))
    ids, lists = {}, {}
    for identifier, style in theirs.by_id.items():
        known = ours.named(theirs.name(identifier))
        if known:
            replaced = ours.by_id.pop(known)
            remove(replaced)
        ids[identifier] = ours.adopt(style, known or identifier)
    numbering = template.companion("numbering")
    for style in (ours.by_id[each] for each in ids.values()):
        _rename_styles(style, ids)
        for reference in every(style, "numId"):
            old = reference.get(W + "val", "")
            wanted = value(with_id(numbering, "num", "numId", old), "abstractNumId")
            abstract = with_id(numbering, "abstractNum", "abstractNumId", wanted)
            if abstract is not None and old not in lists:
                copy = deepcopy(abstract)
                discard(copy, "nsid", "lvl/lvlPicBulletId")
                _rename_styles(copy, ids)
                lists[old] = ours.add_numbering(copy)
            reference.set(W + "val", lists.get(old, "0"))
    return ids


def _rename_styles(root: Element, ids: dict[str, str]) -> None:
    for each in every(root, "basedOn", "next", "link", "pStyle", "rStyle", "tblStyle"):
        each.set(W + "val", ids.get(each.get(W + "val", ""), each.get(W + "val", "")))


def _page_setup(template: Package) -> Element:
    """The last section, with the headers and footers that it inherits from earlier ones."""
    sections = every(template.body, "sectPr") or [make("sectPr")]
    setup = deepcopy(sections[-1])
    references = {
        (name(each), each.get(W + "type")): each
        for section in sections
        for each in every(section, *PAGE_PARTS)
    }
    discard(setup, *PAGE_PARTS)
    for reference in references.values():
        add(setup, deepcopy(reference))
    return setup


def _take_pages(package: Package, template: Package, ids: dict[str, str]) -> None:
    setup = _page_setup(template)
    known = template.relationships(template.main)
    copied: dict[str, str] = {}
    for reference in every(setup, *PAGE_PARTS):
        source = known.get(reference.get(R + "id", ""))
        if source is None or source.target not in template.parts:
            remove(reference)
            continue
        part = _copy(package, template, source.target, copied)
        _rename_styles(package.xml(part), ids)
        reference.set(R + "id", package.relate(package.main, Relationship(source.kind, part)))
    if find(package.body, "sectPr") is None:
        package.body.append(make("sectPr"))
    for index, section in enumerate(every(package.body, "sectPr")):
        tags = [*PAGE_PARTS, "titlePg"]
        if value(section, "pgSz", "orient") != "landscape":
            tags += ["pgSz", "pgMar", "pgBorders"]
        discard(section, *tags)
        for each in every(setup, *tags):
            if name(each) != "titlePg" or index == 0:
                add(section, deepcopy(each))
    if find(template.companion("settings"), "evenAndOddHeaders") is None:
        discard(package.companion("settings"), "evenAndOddHeaders")


def _copy(package: Package, template: Package, part: str, copied: dict[str, str]) -> str:
    """Bring a part over with all that it refers to, such as a header and its logo."""
    if part not in copied:
        copied[part] = package.add(part, template.parts[part], template.content_type(part))
        for identifier, each in template.relationships(part).items():
            if not each.external and each.target in template.parts:
                each = each._replace(target=_copy(package, template, each.target, copied))
            package.relate(copied[part], each, identifier)
    return copied[part]
