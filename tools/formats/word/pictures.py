"""Drawings for pictures that the markdown adds or moves."""

from copy import deepcopy

from formats.word.editor import Editor
from formats.word.errors import WordError
from formats.word.model import Atom
from formats.word.ooxml import Element, R, attributes_of, every, make, next_id, number, value
from formats.word.package import Package, Relationship

EMU_PER_TWIP = 635


def drawing(editor: Editor, atom: Atom, part: str) -> Element:
    """A picture that the document has keeps its size and crop; a new one fits the page."""
    package = editor.package
    if atom.text in editor.pictures:
        original, home = editor.pictures[atom.text]
        node = deepcopy(original)
        known = package.relationships(home)
        for each in node.iter():
            for key, identifier in attributes_of(each).items():
                if key.startswith(R) and identifier in known:
                    each.set(key, package.relate(part, known[identifier]))
    else:
        node = _new_drawing(package, atom.text, editor.load_picture(atom.text), part)
    renumber_drawings(package, node)
    describe(node, atom.alt)
    return node


def describe(node: Element, alt: str) -> None:
    for properties in node.iter("{*}docPr"):
        properties.set("descr", alt)


def renumber_drawings(package: Package, copy: Element) -> None:
    for offset, properties in enumerate(copy.iter("{*}docPr")):
        properties.set("id", str(next_id(package.body.iter("{*}docPr"), "id") + offset))


def text_width(package: Package) -> int:
    """In twentieths of a point."""
    section = next(reversed(every(package.body, "sectPr")), None)
    margins = sum(number(value(section, "pgMar", side), 1440) for side in ("left", "right"))
    return max(number(value(section, "pgSz", "w"), 11906) - margins, 1440)


def _new_drawing(package: Package, address: str, data: bytes, part: str) -> Element:
    from docx.image import exceptions
    from docx.image.image import Image
    from docx.oxml.shape import CT_Inline
    from lxml import etree

    try:
        image = Image.from_blob(data)
        width = min(image.width, text_width(package) * EMU_PER_TWIP)
        size = image.scaled_dimensions(width, None)
    except (
        exceptions.UnrecognizedImageError,
        exceptions.InvalidImageStreamError,
        exceptions.UnexpectedEndOfFileError,
        ZeroDivisionError,
    ) as error:
        raise WordError(
            f"the picture {address} is not a readable PNG, JPEG, GIF, BMP or TIFF",
            "Convert it to PNG.",
        ) from error
    stored = package.add(f"word/media/picture.{image.ext}", data, image.content_type)
    identifier = package.relate(part, Relationship("image", stored))
    inline = CT_Inline.new_pic_inline(1, identifier, image.filename, *size)
    return make("drawing", etree.fromstring(etree.tostring(inline)))
