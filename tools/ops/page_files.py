"""Bring rendered pages and navigation blocks into line with what was composed for them."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from common.studio import Studio
from formats import frontmatter
from host import clock
from host.files import contents, replace_file
from store.entry import NAV_END, NAV_START, Entry, content_hash, nav_span
from store.journal import Change, write_each

RECORD = "views/.rendered.json"  # each page's hash as it was last written
_BLOCKS_AT_ONCE = 500  # enough to share the wait for the disk, and few to hold in memory
_FOLDERS = ("views/", "data/", ".well-known/")

# How a stale file came to be as it is.
AS_RENDERED, HAND_EDITED, UNRECORDED = "as rendered", "hand-edited", "unrecorded"


class Stale(NamedTuple):
    path: str
    origin: str
    present: bytes | None
    wanted: bytes | None


class PageFiles:
    """One comparison of the pages with their files."""

    def __init__(self, studio: Studio) -> None:
        self.root = studio.root
        self.hashes: dict[str, str] = {}  # of the pages compared so far
        try:
            self._recorded: dict[str, str] = dict(json.loads(contents(self.root / RECORD) or "{}"))
        except (ValueError, TypeError):  # a merge conflict, where views/ is tracked
            self._recorded = {}

    def stale(self, pages: Iterable[tuple[str, bytes]], published: set[str]) -> Iterator[Stale]:
        """The files that differ from their pages, then those that no longer have one."""
        for path, content in pages:
            self.hashes[path] = content_hash(content)
            if found := self._compared(path, content):
                yield found
        by_lower_case = {path.casefold(): path for path in self.hashes}
        # A clone has no record, and what is no longer public must go there too.
        for path in (self._recorded.keys() | published) - self.hashes.keys():
            is_ours = path.startswith(_FOLDERS) and ".." not in path
            if self._is_one_file(path, by_lower_case.get(path.casefold())):
                continue
            if is_ours and (found := self._compared(path, None)):
                yield found

    def replace(self, file: Stale) -> None:
        """What a person may have written is kept in the recycle folder."""
        if file.present is not None and file.origin != AS_RENDERED:
            kept = f"recycle/{clock.today()}/edited-{content_hash(file.present)[:8]}/{file.path}"
            replace_file(self.root / kept, file.present)
        if file.wanted is None:
            (self.root / file.path).unlink()
        else:
            replace_file(f"{self.root}/{file.path}", file.wanted, durable=False)

    def record(self) -> None:
        if self.hashes != self._recorded:
            text = json.dumps(self.hashes, indent=0)
            replace_file(self.root / RECORD, text.encode(), durable=False)

    def _is_one_file(self, path: str, other: str | None) -> bool:
        """As on macOS and Windows, when only the letter case of a title has changed."""
        with suppress(OSError):
            return other is not None and (self.root / path).samefile(self.root / other)
        return False

    def _compared(self, path: str, wanted: bytes | None) -> Stale | None:
        present = contents(f"{self.root}/{path}")
        if present == wanted:
            return None
        is_same_page = wanted is not None and content_hash(wanted) == self._recorded.get(path)
        if present and is_same_page and path.endswith(".base"):
            return None  # Obsidian saves column widths and sorting in it
        if present is None or content_hash(present) == self._recorded.get(path):
            return Stale(path, AS_RENDERED, present, wanted)
        return Stale(path, HAND_EDITED if path in self._recorded else UNRECORDED, present, wanted)


def stale_blocks(studio: Studio, blocks: Iterable[tuple[Entry, str]]) -> Iterator[Change]:
    """For each entry whose block differs, the change that gives it the right one."""
    for entry, block in blocks:
        before = contents(f"{studio.root}/{entry.path}") or b""
        if content_hash(before) != entry.hash:
            continue
        after = _with_block(before, block)
        if after != before and content_hash(after) == entry.hash:
            yield Change(entry.path, before, after)


def place_blocks(studio: Studio, blocks: Iterable[tuple[Entry, str]]) -> list[str]:
    """These blocks are outside every hash, so writing one changes no entry and logs no event."""
    changed: list[str] = []
    with studio.locked():
        stale = stale_blocks(studio, blocks)
        while batch := list(islice(stale, _BLOCKS_AT_ONCE)):
            changed += (change.path for change in batch)
            write_each(studio.root, [c for c in batch if not (studio.root / c.path).is_symlink()])
        studio.refresh()
    return changed


def _with_block(content: bytes, block: str) -> bytes:
    text = content.decode()
    header, body = frontmatter.split(text)
    if header is None:
        return content
    top = len(text) - len(body)
    start, end = nav_span(text) or (top, top)
    block = f"{NAV_START}\n{block}\n{NAV_END}\n" if block else ""
    if "\r\n" in text[: header[0]]:
        block = block.replace("\n", "\r\n")
    return (text[:start] + block + text[end:]).encode()
