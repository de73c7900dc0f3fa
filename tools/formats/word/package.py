"""The zip of parts that a .docx is: opened with care, and saved with only changed parts new."""

import io
import posixpath
import re
import zipfile
import zlib
from typing import NamedTuple
from urllib.parse import unquote

from lxml import etree

from formats.word.errors import WordError
from formats.word.ooxml import Element, R, W, find, make

MAX_BYTES = 300 * 2**20
MAX_XML_BYTES = 50 * 2**20
MAX_PARTS = 10_000
MAX_RATIO = 200

TYPES = "[Content_Types].xml"
TYPES_NS = "{http://schemas.openxmlformats.org/package/2006/content-types}"
RELS_NS = "{http://schemas.openxmlformats.org/package/2006/relationships}"
WORD_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.{}+xml"
SAVE_AGAIN = "Open it in Word and save it as a Word Document (.docx), or get a fresh copy."

# Strict OOXML differs in its namespaces. They are swapped on the way in and back on the way out.
STRICT = {
    f"http://purl.oclc.org/ooxml/{family}/{leaf}".encode(): (
        f"http://schemas.openxmlformats.org/{family}/2006/{leaf}".encode()
    )
    for family, leaves in {
        "wordprocessingml": ["main"],
        "officeDocument": ["relationships", "math"],
        "drawingml": ["main", "wordprocessingDrawing", "picture"],
    }.items()
    for leaf in leaves
}
NAMESPACE = re.compile(rb"""(\s(?:xmlns(?::\w+)?|uri)=["'])([^"']+)""")


class Relationship(NamedTuple):
    kind: str
    target: str  # a part's name, or an address when external
    external: bool = False


class Package:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.parts = _unzip(data)
        self._original = dict(self.parts)
        self._trees: dict[str, tuple[Element, bytes]] = {}
        self.main = self.related("", "officeDocument") or ""
        body = find(self.xml(self.main), "body") if self.main else None
        if body is None or TYPES not in self.parts:
            raise WordError("it is a zip archive but not a Word document", SAVE_AGAIN)
        self.body = body
        if "macroEnabled" in self.content_type(self.main):
            raise WordError("it is a file with macros", SAVE_AGAIN)
        self.is_template = self.content_type(self.main) == WORD_TYPE.format("template.main")
        self.strict = b"purl.oclc.org/ooxml" in self.parts["_rels/.rels"]

    def xml(self, part: str) -> Element:
        """A part's live tree; changes to it are saved."""
        if part not in self._trees:
            root = _parse(part, self.parts[part])
            self._trees[part] = root, _serialise(root)
        return self._trees[part][0]

    def part_of(self, element: Element) -> str:
        root = element.getroottree().getroot()
        return next(part for part, (tree, _) in self._trees.items() if tree is root)

    def relationships(self, part: str) -> dict[str, Relationship]:
        if rels_of(part) not in self.parts:
            return {}
        found = {}
        for each in self.xml(rels_of(part)):
            target, external = each.get("Target", ""), each.get("TargetMode") == "External"
            if not external:
                target = posixpath.join("/", posixpath.dirname(part), unquote(target))
                target = posixpath.normpath(target).lstrip("/")
            kind = each.get("Type", "").rpartition("/")[2]
            found[each.get("Id", "")] = Relationship(kind, target, external)
        return found

    def related(self, part: str, kind: str) -> str | None:
        targets = (each.target for each in self.relationships(part).values() if each.kind == kind)
        return next((target for target in targets if target in self.parts), None)

    def companion(self, kind: str) -> Element:
        """The styles, numbering, notes or comments; an empty stand-in if there are none."""
        part = self.related(self.main, kind)
        return self.xml(part) if part else make(kind)

    def ensure_companion(self, kind: str) -> Element:
        if not self.related(self.main, kind):
            empty = f'<w:{kind} xmlns:w="{W[1:-1]}" xmlns:r="{R[1:-1]}"/>'.encode()
            part = self.add(f"word/{kind}.xml", empty, WORD_TYPE.format(kind))
            self.relate(self.main, Relationship(kind, part))
        return self.companion(kind)

    def relate(self, part: str, wanted: Relationship, identifier: str = "") -> str:
        """The id by which `part` refers to a target, added if it is new."""
        known = self.relationships(part)
        if not identifier:
            free = next(f"rId{n}" for n in range(1, len(known) + 2) if f"rId{n}" not in known)
            identifier = next((key for key, each in known.items() if each == wanted), free)
        if identifier not in known:
            empty = f'<Relationships xmlns="{RELS_NS[1:-1]}"/>'
            self.parts.setdefault(rels_of(part), empty.encode())
            base = "http://purl.oclc.org/ooxml/officeDocument/relationships"
            kind = f"{base if self.strict else R[1:-1]}/{wanted.kind}"
            tag = RELS_NS + "Relationship"
            link = etree.SubElement(self.xml(rels_of(part)), tag, Id=identifier, Type=kind)
            if wanted.external:
                link.set("Target", wanted.target)
                link.set("TargetMode", "External")
            else:
                folder = "/" + posixpath.dirname(part)
                link.set("Target", posixpath.relpath("/" + wanted.target, folder))
        return identifier

    def add(self, part: str, data: bytes, content_type: str) -> str:
        """Store a new part under this name or the nearest free one, and return the name."""
        stem, suffix = posixpath.splitext(part)
        taken, count = {each.lower() for each in self.parts}, 1
        while part.lower() in taken:
            count += 1
            part = f"{stem}{count}{suffix}"
        self.parts[part] = data
        self.set_content_type(part, content_type)
        return part

    def content_type(self, part: str) -> str:
        types = {
            each.get("PartName") or each.get("Extension", "").lower(): each.get("ContentType", "")
            for each in self.xml(TYPES)
        }
        return types.get("/" + part) or types.get(part.rpartition(".")[2].lower(), "")

    def set_content_type(self, part: str, content_type: str) -> None:
        types = self.xml(TYPES)
        types[:] = [each for each in types if each.get("PartName") != "/" + part]
        tag = TYPES_NS + "Override"
        etree.SubElement(types, tag, PartName="/" + part, ContentType=content_type)

    def _drop_unused(self) -> None:
        """A deleted picture, link or header must not linger in a file that is sent out."""
        before = self._reachable()
        for part, (root, was) in list(self._trees.items()):
            if rels_of(part) in self.parts and (now := _serialise(root)) != was:
                for link in list(links := self.xml(rels_of(part))):
                    mention = f'="{link.get("Id")}"'.encode()
                    if mention in was and mention not in now:
                        links.remove(link)
        for part in before - self._reachable():
            types = self.xml(TYPES)
            types[:] = [each for each in types if each.get("PartName") != "/" + part]
            for gone in (part, rels_of(part)):
                self.parts.pop(gone, None)
                self._trees.pop(gone, None)

    def _reachable(self) -> set[str]:
        found, waiting = set(), [""]
        while waiting:
            found.add(part := waiting.pop())
            links = self.relationships(part).values()
            waiting += [x.target for x in links if not x.external and x.target not in found]
        return found

    def save(self) -> bytes:
        self._drop_unused()
        parts = dict(self.parts)
        for part, (root, before) in self._trees.items():
            after = _serialise(root)
            if after != before:
                back = {ours: theirs for theirs, ours in STRICT.items()}
                parts[part] = _swap(after, back) if self.strict else after
        if parts == self._original:
            return self.data
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for part, data in parts.items():
                archive.writestr(zipfile.ZipInfo(part), data, zipfile.ZIP_DEFLATED)
        return buffer.getvalue()


def rels_of(part: str) -> str:
    folder, file = posixpath.split(part)
    return posixpath.join(folder, "_rels", file + ".rels")


def _unzip(data: bytes) -> dict[str, bytes]:
    encrypted = WordError(
        "it is encrypted", "Open it in Word, remove the password and save it as .docx."
    )
    if data.startswith(b"\xd0\xcf\x11\xe0"):  # the container of both old and encrypted files
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise encrypted
        raise WordError("it is in the old binary .doc format", SAVE_AGAIN)
    if not data.startswith(b"PK"):
        raise WordError("it is not a .docx file" if data else "it is empty", SAVE_AGAIN)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = archive.infolist()
            _check_size(members, len(data))
            if any(member.flag_bits & 1 for member in members):
                raise encrypted
            if {each.compress_type for each in members} - {0, zipfile.ZIP_DEFLATED}:
                raise WordError("it is compressed in a way that Word does not use", SAVE_AGAIN)
            # Asking for the declared size bounds the work when a header lies.
            return {each.filename: archive.open(each).read(each.file_size + 1) for each in members}
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError) as error:
        raise WordError(f"it is truncated or damaged ({error})", SAVE_AGAIN) from error


def _check_size(members: list[zipfile.ZipInfo], packed: int) -> None:
    size = sum(member.file_size for member in members)
    xml = sum(each.file_size for each in members if each.filename.endswith((".xml", ".rels")))
    limit = min(MAX_BYTES, max(packed * MAX_RATIO, 10 * 2**20))
    if size > limit or xml > MAX_XML_BYTES or len(members) > MAX_PARTS:
        raise WordError(
            f"it is too large or a zip bomb: {packed:,} bytes unpack to {size:,} "
            f"in {len(members):,} parts",
            "If it is a real document, split it or compress its pictures in Word.",
        )


def _parse(part: str, data: bytes) -> Element:
    parser = etree.XMLParser(resolve_entities=False, no_network=True)
    try:
        root = etree.fromstring(_swap(data, STRICT), parser)
    except etree.XMLSyntaxError as error:
        raise WordError(f"its part {part} is damaged ({error})", SAVE_AGAIN) from error
    if root.getroottree().docinfo.internalDTD is not None:
        raise WordError(f"its part {part} declares a DTD, which Word never does", SAVE_AGAIN)
    return root


def _swap(data: bytes, namespaces: dict[bytes, bytes]) -> bytes:
    return NAMESPACE.sub(lambda found: found[1] + namespaces.get(found[2], found[2]), data)


def _serialise(root: Element) -> bytes:
    return etree.tostring(root.getroottree(), encoding="UTF-8", standalone=True)
