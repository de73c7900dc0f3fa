"""Split and join paragraphs where the markdown did, so that their words keep their runs."""

from formats.word.align import FAR, likeness, unchanged, words
from formats.word.editor import Editor
from formats.word.model import Atom, Block, Paragraph
from formats.word.ooxml import (
    content,
    discard,
    find,
    fresh,
    make,
    name,
    parent,
    remove,
    text_element,
)
from formats.word.runs import WRAPPERS, coalesce, isolate, lift, run_of

REACH = 4  # how many changed paragraphs away a split or a join is looked for


def reflow(editor: Editor, old: list[Block], new: list[Block]) -> list[Block]:
    result = list(old)
    for olds, news in reversed(unchanged(old, new)[1]):
        stretch = old[olds.start : olds.stop]
        wanted = new[news.start : news.stop]
        index = 0
        while index < len(stretch):
            near = wanted[max(index - REACH, 0) : index + REACH + 1]
            if not _join(editor, stretch, index, near):
                _split(editor, stretch, index, near)
                index += 1
        result[olds.start : olds.stop] = stretch
    return result


def tidy(editor: Editor) -> None:
    """After the words are patched: mend runs, and show each tracked join as a deleted break."""
    for paragraph in editor.in_pieces:
        coalesce(paragraph)
    for seam, second in editor.seams.items():
        first = parent(seam)
        second.extend(list(seam.itersiblings()))
        remove(seam)
        first.addnext(second)
        if editor.revisions:
            editor.revisions.paragraph_end(first, "del")


def _seam(whole: Block, first: Block, second: Block) -> int:
    """The atom of `whole` at which `second` begins, if `whole` is the other two in one."""
    if not (
        isinstance(whole, Paragraph)
        and isinstance(first, Paragraph)
        and isinstance(second, Paragraph)
        and len(whole.atoms) > max(len(first.atoms), len(second.atoms))
    ):
        return 0
    text, head, tail = ("".join(a.text[0] for a in each.atoms) for each in (whole, first, second))
    if likeness(words(text), words(head + " " + tail)) <= max(
        FAR, likeness(words(text), words(head)), likeness(words(text), words(tail))
    ):
        return 0
    seam = text.find(tail[1:16], len(head) // 2 + 1) - 1  # its first letter may have changed case
    halves = ((text[:seam], head), (text[seam:], tail))
    return seam if seam > 0 and all(likeness(words(a), words(b)) >= FAR for a, b in halves) else 0


def _split(editor: Editor, stretch: list[Block], index: int, near: list[Block]) -> None:
    whole = stretch[index]
    seams = (_seam(whole, *near[j : j + 2]) for j in range(len(near) - 1))
    seam = next(filter(None, seams), 0)
    if not seam or not isinstance(whole, Paragraph) or whole.element is None:
        return
    if any(guard.kind != "comment" for guard in whole.atoms[seam].guards):
        return
    atoms = isolate(whole.atoms, {seam})
    start = run_of(atoms[seam].node)
    lift(start, *WRAPPERS)
    while parent(start) is not whole.element:
        start = parent(start)
    while (edge := start.getprevious()) is not None and name(edge).endswith("Start"):
        start = edge
    # The original keeps its paragraph mark, and so becomes the second half.
    first = fresh(whole.element)
    first.extend(content(whole.element)[: content(whole.element).index(start)])
    whole.element.addprevious(first)
    discard(whole.element, "pPr/pageBreakBefore")
    if editor.revisions:
        editor.revisions.paragraph_end(first, "ins")
    editor.changes["edited"] += 1
    editor.in_pieces += [first, whole.element]
    stretch[index : index + 1] = [
        Paragraph(atoms[:seam], whole.role, first),
        Paragraph(atoms[seam:], whole.role, whole.element),
    ]


def _join(editor: Editor, stretch: list[Block], index: int, near: list[Block]) -> bool:
    if index + 1 == len(stretch):
        return False
    first, second = stretch[index : index + 2]
    if not (isinstance(first, Paragraph) and isinstance(second, Paragraph)):
        return False
    if first.element is None or second.element is None:
        return False
    if parent(first.element) is not parent(second.element):
        return False
    if any(find(each.element, "pPr/sectPr") is not None for each in (first, second)):
        return False
    if not any(_seam(whole, first, second) for whole in near):
        return False
    atoms = first.padded + second.padded
    if not (first.padded[-1].blank or second.padded[0].blank):  # else two words would become one
        run = fresh(run_of(first.atoms[-1].node)) if first.atoms[-1].kind == "text" else make("r")
        run.append(space := text_element(" "))
        first.element.append(run)
        if editor.revisions:
            editor.revisions.run(run, "ins")
        shared = tuple(g for g in first.padded[-1].guards if g in second.padded[0].guards)
        atoms.insert(len(first.padded), Atom(" ", node=space, guards=shared))
    if editor.revisions:  # edited as one paragraph, then parted again by `tidy`
        first.element.append(seam := make("seam"))
        editor.seams[seam] = second.element
    first.element.extend(content(second.element))
    remove(second.element)
    editor.in_pieces.append(first.element)
    editor.changes["edited"] += 1
    stretch[index : index + 2] = [Paragraph(atoms, first.role, first.element)]
    return True
