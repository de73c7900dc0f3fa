"""Names and small operations on WordprocessingML elements."""

from collections.abc import Iterable
from copy import deepcopy

from lxml import etree

Element = etree._Element

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
R = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
MC = "{http://schemas.openxmlformats.org/markup-compatibility/2006}"

# Word rejects a file whose properties are out of the schema's order.
ORDER = {
    "rPr": """ins del moveFrom moveTo rStyle rFonts b bCs i iCs caps smallCaps strike dstrike
        outline shadow emboss imprint noProof snapToGrid vanish webHidden color spacing w kern
        position sz szCs highlight u effect bdr shd fitText vertAlign rtl cs em lang
        eastAsianLayout specVanish oMath * rPrChange""",
    "pPr": """pStyle keepNext keepLines pageBreakBefore framePr widowControl numPr
        suppressLineNumbers pBdr shd tabs suppressAutoHyphens kinsoku wordWrap overflowPunct
        topLinePunct autoSpaceDE autoSpaceDN bidi adjustRightInd snapToGrid spacing ind
        contextualSpacing mirrorIndents suppressOverlap jc textDirection textAlignment
        textboxTightWrap outlineLvl divId cnfStyle * rPr sectPr pPrChange""",
    "sectPr": """headerReference footerReference footnotePr endnotePr type pgSz pgMar paperSrc
        pgBorders lnNumType pgNumType cols formProt vAlign noEndnote titlePg *""",
    "tcPr": "cnfStyle tcW gridSpan hMerge vMerge * cellIns cellDel cellMerge tcPrChange",
    "trPr": "* ins del trPrChange",
    "numbering": "numPicBullet abstractNum num *",
    "styles": "docDefaults latentStyles *",
    "p": "pPr *",
    "r": "rPr *",
    "tr": "tblPrEx trPr *",
    "tc": "tcPr *",
}


def name(element: Element) -> str:
    """The tag without its namespace; empty for XML comments and the like."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def make(tag: str, *children: Element, **attributes: object) -> Element:
    values = {W + key: str(value) for key, value in attributes.items()}
    element = etree.Element(W + tag, values, nsmap={"w": W[1:-1]})
    element.extend(children)
    return element


def find(element: Element | None, path: str) -> Element | None:
    return None if element is None else element.find(W + path.replace("/", "/" + W))


def value(element: Element | None, path: str, attribute: str = "val") -> str:
    found = find(element, path)
    return "" if found is None else found.get(W + attribute, "")


def number(text: str | None, default: int = 0) -> int:
    return int(text) if text and text.isdecimal() else default


def switch(properties: Element | None, tag: str) -> bool | None:
    """An on/off property, or None where it is not set."""
    if find(properties, tag) is None:
        return None
    return value(properties, tag) not in ("0", "false", "off", "none")


def every(element: Element, *tags: str) -> list[Element]:
    return list(element.iter(*(W + tag for tag in tags)))


def parent(element: Element) -> Element:
    found = element.getparent()
    assert found is not None
    return found


def above(element: Element, *tags: str) -> Element | None:
    return next(element.iterancestors(*(W + tag for tag in tags)), None)


def remove(element: Element) -> None:
    parent(element).remove(element)


def discard(element: Element | None, *paths: str) -> None:
    for path in paths:
        while (found := find(element, path)) is not None:
            remove(found)


def add(owner: Element, child: Element) -> Element:
    """Insert a child where the schema wants it."""
    ranks = {tag: rank for rank, tag in enumerate(ORDER[name(owner)].split())}
    own = ranks.get(name(child), ranks["*"])
    later = (i for i, other in enumerate(owner) if ranks.get(name(other), ranks["*"]) > own)
    owner.insert(next(later, len(owner)), child)
    return child


def put(owner: Element, child: Element) -> Element:
    """Set a property, in place of any of the same name."""
    discard(owner, name(child))
    return add(owner, child)


def ensure(owner: Element, tag: str) -> Element:
    found = find(owner, tag)
    return add(owner, make(tag)) if found is None else found


def attributes_of(element: Element) -> dict[str, str]:
    return {str(key): str(text) for key, text in element.items()}


def shell(element: Element) -> Element:
    """A copy of an element with its attributes and properties but no content."""
    copy = etree.Element(element.tag, attributes_of(element), nsmap={"w": W[1:-1]})
    copy.extend(deepcopy(child) for child in element if name(child).endswith(("Pr", "PrEx")))
    return copy


def fresh(element: Element) -> Element:
    """A shell that can stand beside its model: no ids, revisions or section break."""
    copy = shell(element)
    copy.attrib.clear()
    changes = ("rPrChange", "pPrChange", "trPrChange", "tcPrChange", "cellIns", "cellDel")
    for own in every(copy, "ins", "del", "moveFrom", "moveTo", "sectPr", *changes):
        remove(own)
    return copy


def content(element: Element) -> list[Element]:
    return [child for child in element if not name(child).endswith(("Pr", "PrEx"))]


def text_of(element: Element) -> str:
    return "".join(text.text or "" for text in every(element, "t", "delText"))


def text_element(text: str) -> Element:
    element = make("t")
    element.text = text
    element.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
    return element


def next_id(elements: Iterable[Element], attribute: str = W + "id") -> int:
    return 1 + max((number(element.get(attribute)) for element in elements), default=0)


def serial(element: Element | None) -> str:
    """A value by which two sets of properties can be compared."""
    if element is None or (not len(element) and not element.attrib):
        return ""
    return str([(each.tag, sorted(each.items())) for each in element.iter()])
