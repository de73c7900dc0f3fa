"""Write the dashboard as files, which open with no server or network."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypedDict

from common.studio import Studio
from errors import Call
from formats import plain_text, safe_html
from formats.word_index import WordIndex
from host import progress
from host.files import contents, replace_file
from store.entry import Entry, sha256
from views import entry_pages, overview, pieces, review
from views.snapshot import Snapshot

FOLDER = "views/dashboard"
TO_THE_STUDIO = "../.."  # from that folder
PAGES_A_FILE = 100
REVIEWS = 50


class Built(TypedDict):
    path: str
    entries: int
    needs: int
    errors: int


def build(studio: Studio, wording: Callable[[str | Call], str]) -> Built:
    site, snapshot = _Site(studio.root / FOLDER), Snapshot(studio, wording, TO_THE_STUDIO)
    asking = pieces.Asking(snapshot, None)
    _write_entries(site, snapshot)
    queue, boards = review.queue(studio, None), overview.board_list(studio)
    needs, health = pieces.needs(asking), pieces.health(asking)
    del queue["items"][REVIEWS:]
    for name, value in {"queue": queue, "boards": boards, "needs": needs, "health": health}.items():
        site.data(name, value)
    names = ["counts", "runs", "crew", "figures", "activity", "passages", "board/all"]
    names += (f"board/{board['uid']}" for board in boards)
    names += (f"review/{item['uid']}" for item in queue["items"])
    for name in [*names, "frame"]:  # last, since an open page learns of a rebuild from it
        site.data(name, pieces.piece(asking, name))
    for source in sorted((studio.kernel / "dashboard").iterdir()):
        site.write(source.name, source.read_bytes())
    site.remove_the_rest()
    return {
        "path": str(site.folder / "index.html"),
        "entries": len(snapshot.graph.in_vault()),
        "needs": sum(group["total"] for group in needs["groups"]),
        "errors": health["errors"],
    }


class _Site:
    """A page on the file system may not fetch JSON, so each piece of data is a script."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.kept: set[Path] = set()

    def write(self, name: str, content: bytes) -> None:
        self.kept.add(path := self.folder / name)
        if contents(path) != content:
            replace_file(path, content, durable=False)

    def data(self, name: str, value: object, first_line: str = "") -> None:
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        script = f'{first_line}receive("{name}",{plain_text.inert(text)});\n'
        self.write(_file_of(name), script.encode(errors="replace"))

    def costly_data(self, name: str, sources: str, make: Callable[[], object]) -> None:
        """Made again only when what it is made from has changed."""
        first_line, path = f"// {sha256(sources.encode())}\n", self.folder / _file_of(name)
        if (contents(path) or b"").startswith(first_line.encode()):
            self.kept.add(path)
        else:
            self.data(name, make(), first_line)

    def remove_the_rest(self) -> None:
        for path in set(self.folder.rglob("*.js")) - self.kept:
            path.unlink(missing_ok=True)


def _file_of(name: str) -> str:
    return f"data/{name.replace('/', '-')}.js"


def _write_entries(site: _Site, snapshot: Snapshot) -> None:
    """Their pages and bodies, a shelf a file, and the index that search reads."""
    studio, graph = snapshot.studio, snapshot.graph
    # In uid order, a new entry changes one file of each kind and the page can find any by its uid.
    entries = [graph.entries[uid] for uid in sorted(graph.entries)]
    numbers = {entry.uid: number for number, entry in enumerate(entries)}
    digits = 1 if len(entries) < 16 * PAGES_A_FILE else 2
    shelves: dict[str, list[Entry]] = {}
    for entry in entries:
        shelves.setdefault(entry.uid[:digits], []).append(entry)
    words, renderer = WordIndex(), sha256(Path(safe_html.__file__).read_bytes())
    for name in progress.progress(list(shelves), "Building"):
        shelf = shelves[name]
        bodies = {entry.uid: entry_pages.body(studio, entry) for entry in shelf}
        for entry in shelf:
            searched = (t for f in studio.capsule(entry.type).searched for t in entry.texts(f))
            words.add(numbers[entry.uid], " ".join([entry.title, *searched, bodies[entry.uid]]))
        sources = json.dumps([renderer, *((e.uid, e.path, e.hash) for e in shelf)])
        site.costly_data(f"bodies/{name}", sources, partial(_as_html, snapshot, shelf, bodies))
        site.data(f"pages/{name}", {e.uid: entry_pages.page(snapshot, e) for e in shelf})
    for number, part in enumerate(words.parts()):
        site.data(f"words/{number}", part)
    rows = [entry_pages.title_row(snapshot, entry) for entry in entries]
    site.data("titles", {"digits": digits, "rows": rows})


def _as_html(snapshot: Snapshot, shelf: list[Entry], bodies: dict[str, str]) -> dict[str, str]:
    return {entry.uid: snapshot.html(entry, bodies[entry.uid]) for entry in shelf}
