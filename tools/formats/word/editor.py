"""What every step of one patch shares: the package, the way changes are made, and the guards."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from formats.word.errors import EditRefused
from formats.word.model import Atom, Document, Guard, paragraphs_in, quoted
from formats.word.ooxml import Element, W, every, name, text_of
from formats.word.package import Package
from formats.word.read import OBJECTS, describe_comment, describe_control, picture_in
from formats.word.revisions import Revisions
from formats.word.styles import Styles

REVISIONS = ("ins", "del", "moveFrom", "moveTo", "rPrChange", "pPrChange")
COMMENT_PARTS = ("commentRangeStart", "commentRangeEnd", "commentReference")
TRACKABLE = ("comment", "tracked change")  # a tracked deletion leaves these in the file


class Editor:
    def __init__(
        self,
        package: Package,
        old: Document,
        new: Document,
        author: str | None,
        load_picture: Callable[[str], bytes],
    ) -> None:
        self.package = package
        self.old = old
        self.new = new
        self.load_picture = load_picture
        self.styles = Styles(package)
        self.revisions = Revisions(package, author) if author else None
        self.touched: dict[Guard, str] = {}
        self.changes = dict.fromkeys(("edited", "inserted", "deleted", "moved"), 0)
        self.notes_moved: set[str] = set()
        self.in_pieces: list[Element] = []  # split or joined paragraphs, with runs to mend
        self.seams: dict[Element, Element] = {}  # a tracked join, and its second paragraph
        self.pictures = {
            atom.text: (atom.node, package.part_of(atom.node))
            for item in (*old.blocks, *old.notes.values())
            for paragraph in paragraphs_in(item)
            for atom in paragraph.atoms
            if atom.kind == "picture" and atom.node is not None
        }

    @contextmanager
    def untracked(self) -> Iterator[None]:
        """For work inside something that is then marked as inserted as a whole."""
        revisions, self.revisions = self.revisions, None
        yield
        self.revisions = revisions

    def count(self, atom: Atom, change: int, where: str) -> None:
        """Note that a character enters or leaves the guards around it."""
        for guard in atom.guards:
            if guard.locked:
                raise EditRefused(
                    f"the edit of {quoted(where)} changes the locked or data-bound {guard}",
                    "Put that text back, and change it in Word.",
                )
            if not atom.blank:
                guard.size += change
            self.touched[guard] = where

    def check_guards(self) -> None:
        for guard, where in self.touched.items():
            if guard.size <= 0:
                self.protect(guard, f"the edit of {quoted(where)}")

    def protect(self, guard: Guard, action: str) -> None:
        trackable = guard.kind in TRACKABLE
        if not (trackable and self.revisions):
            other = "export with --track-changes" if trackable else "make this change in Word"
            raise EditRefused(f"{action} would destroy the {guard}", f"Put it back, or {other}.")

    def held(self, element: Element) -> Iterator[Guard]:
        """What a paragraph, row, table or note holds that markdown does not show."""
        for node in element.iter():
            tag = name(node)
            if tag in COMMENT_PARTS:
                yield Guard("comment", describe_comment(self.package, node.get(W + "id", "")))
            elif tag in REVISIONS:
                yield tracked_change(node)
            elif tag in ("fldChar", "fldSimple"):
                code = "".join(each.text or "" for each in every(element, "instrText")[:1])
                yield Guard("field", node.get(W + "instr") or code)
            elif tag == "sdt":
                yield Guard("content control", describe_control(node))
            elif tag in ("drawing", "pict") and every(node, "txbxContent"):
                yield Guard("text box", quoted(text_of(node)))
            elif tag in ("drawing", "pict") and not picture_in(node):
                yield Guard("drawing", "")
            elif tag in OBJECTS or tag == "oMath":
                yield Guard(OBJECTS.get(tag, "equation"), "")
            elif tag == "r" and node.find(f"{W}rPr/{W}vanish") is not None and text_of(node):
                yield Guard("hidden text", quoted(text_of(node)))


def tracked_change(revision: Element) -> Guard:
    text = text_of(revision)
    author = revision.get(W + "author") or "nobody"
    return Guard("tracked change", f"by {author} {quoted(text) if text else ''}")
