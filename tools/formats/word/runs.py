"""Take a paragraph's runs apart where it is edited, and put them together again."""

from itertools import pairwise

from formats.word.model import Atom
from formats.word.ooxml import Element, W, content, name, parent, remove, shell, text_element

WRAPPERS = ("hyperlink", "ins", "del", "moveTo", "smartTag")


def isolate(atoms: list[Atom], chosen: set[int]) -> list[Atom]:
    """Give each chosen atom a run to itself. The atoms returned point at their new nodes."""
    cuts: dict[Element | None, set[int]] = {}
    for atom in (each for index, each in enumerate(atoms) if index in chosen):
        cuts.setdefault(atom.node, set()).update((atom.offset, atom.offset + 1))
    homes: dict[tuple[Element | None, int], tuple[Element, int]] = {}
    for run in dict.fromkeys(map(run_of, cuts)):
        if name(run) != "r":
            continue
        for node in content(run):
            pieces = [node]
            if node in cuts and name(node) == "t" and (text := node.text):
                spans = list(pairwise(sorted({0, len(text), *cuts[node]})))
                pieces = [text_element(text[start:end]) for start, end in spans]
                for piece, (start, end) in zip(pieces, spans, strict=True):
                    homes.update({(node, at): (piece, at - start) for at in range(start, end)})
            for piece in pieces:
                single = shell(run)
                single.append(piece)
                run.addprevious(single)
        remove(run)
    places = (homes.get((atom.node, atom.offset), (atom.node, atom.offset)) for atom in atoms)
    return [a._replace(node=node, offset=at) for a, (node, at) in zip(atoms, places, strict=True)]


def run_of(node: Element | None) -> Element:
    """The run that holds a node; an equation, a control or a range's end stands for itself."""
    assert node is not None
    return parent(node) if name(parent(node)) == "r" else node


def lift(element: Element, *tags: str) -> None:
    """Move an element out of the named wrappers, which are split around it."""
    while any(name(each) in tags for each in _wrappers(element)):
        wrapper = parent(element)
        rest = shell(wrapper)
        rest.extend(list(element.itersiblings()))
        wrapper.addnext(element)
        element.addnext(rest)
        for half in (wrapper, rest):
            if not content(half):
                remove(half)


def coalesce(owner: Element) -> None:
    """Join neighbouring runs and wrappers that differ in nothing but their text."""
    last: Element | None = None
    last_look = None
    for child in content(owner):
        tag = name(child)
        if tag in WRAPPERS and not content(child):
            remove(child)
            continue
        textual = tag == "r" and [name(each) for each in content(child)] in (["t"], ["delText"])
        look = _look(child) if textual or tag in WRAPPERS else None
        if last is None or look is None or look != last_look:
            last, last_look = child, look
            continue
        if textual:
            last[-1].text = (last[-1].text or "") + (child[-1].text or "")
            last[-1].attrib.update(dict(text_element("").items()))
        else:
            last.extend(content(child))
        remove(child)
    for child in owner:
        if name(child) in (*WRAPPERS, "sdt", "sdtContent", "fldSimple", "customXml"):
            coalesce(child)


def renumber(root: Element) -> None:
    """Splitting and copying leave revisions with the same id; give the later ones their own."""
    revisions = [each for each in root.iter(W + "*") if each.get(W + "author") is not None]
    taken = {each.get(W + "id") for each in root.iter(W + "*")}
    free = (str(n) for n in range(10**6, 2**31) if str(n) not in taken)
    seen = set()
    for each in revisions:
        key = each.tag, each.get(W + "id")
        if key in seen:
            each.set(W + "id", next(free))
        seen.add(key)


def _wrappers(element: Element) -> list[Element]:
    owner = parent(element)
    return [owner, *_wrappers(owner)] if name(owner) in WRAPPERS else []


def _look(element: Element) -> object:
    described = shell(element).iter()
    return [(each.tag, {k: v for k, v in each.items() if k != W + "id"}) for each in described]
