"""Build the dashboard: static pages that open from the file system, with no server or network.

Writes views/dashboard/, and there only the files that changed. It is a snapshot, and says of when.

Example:
    dashboard
    dashboard --open

---
uid: "da5b0a2d"
type: tool
hub: rendering
---
"""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

from common import terminal
from common.cli import Arguments, Parser, Result, Tool
from common.studio import Studio
from common.verbs import worded
from formats import plain_text, safe_html
from formats.word_index import WordIndex
from host import processes, progress
from host.files import contents, replace_file
from rules.agents import lineage
from rules.process import runs
from store.entry import Entry, sha256
from views import activity, agent_cards, boards, crew_figures, entry_pages, overview, run_progress
from views.snapshot import Snapshot

FOLDER = "views/dashboard"
TO_THE_STUDIO = "../.."  # from that folder
PAGES_A_FILE = 100
CARDS_A_COLUMN = RUNS = 50


def declare(parser: Parser) -> None:
    parser.add_argument("--open", action="store_true", help="then show it in the browser")


def run(studio: Studio, args: Arguments) -> Result:
    site, snapshot = _Site(studio.root / FOLDER), Snapshot(studio, worded, TO_THE_STUDIO)
    summary = overview.overview(snapshot)
    _write_entries(site, snapshot)
    site.data("board-all", boards.view(studio, limit=CARDS_A_COLUMN))
    for scope in (snapshot.graph.entries[board["uid"]] for board in summary["boards"]):
        board = boards.view(studio, scope, limit=CARDS_A_COLUMN, by_project=False)
        site.data(f"board-{scope.uid}", board)
    site.data("runs", [run_progress.view(studio, each) for each in runs.all_runs(studio)[:RUNS]])
    agents = [agent_cards.card(studio, agent) for agent in lineage.agents(studio)]
    site.data("crew", {"agents": agents, "figures": crew_figures.figures(studio)})
    site.data("activity", activity.activity(studio))
    site.data("summary", summary)
    for source in sorted((studio.kernel / "dashboard").iterdir()):
        site.write(source.name, source.read_bytes())
    site.remove_the_rest()
    page = site.folder / "index.html"
    return {
        "path": str(page),
        "entries": len(snapshot.graph.in_vault()),
        "needs": summary["needs_total"],
        "errors": summary["health"]["errors"],
        "opened": args.open and processes.open_in_browser(page.as_uri()),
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
        self.write(f"data/{name}.js", script.encode(errors="replace"))

    def costly_data(self, name: str, sources: str, make: Callable[[], object]) -> None:
        """Made again only when what it is made from has changed."""
        first_line, path = f"// {sha256(sources.encode())}\n", self.folder / f"data/{name}.js"
        if (contents(path) or b"").startswith(first_line.encode()):
            self.kept.add(path)
        else:
            self.data(name, make(), first_line)

    def remove_the_rest(self) -> None:
        for path in set(self.folder.glob("data/*.js")) - self.kept:
            path.unlink(missing_ok=True)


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
        site.costly_data(f"bodies-{name}", sources, partial(_as_html, snapshot, shelf, bodies))
        site.data(f"pages-{name}", {e.uid: entry_pages.page(snapshot, e) for e in shelf})
    for number, part in enumerate(words.parts()):
        site.data(f"words-{number}", part)
    rows = [entry_pages.title_row(snapshot, entry) for entry in entries]
    site.data("titles", {"digits": digits, "rows": rows})


def _as_html(snapshot: Snapshot, shelf: list[Entry], bodies: dict[str, str]) -> dict[str, str]:
    return {entry.uid: snapshot.html(entry, bodies[entry.uid]) for entry in shelf}


def describe(result: Result) -> str:
    needs = terminal.count(result["needs"], "thing needs", "things need")
    verb = "Opened" if result["opened"] else "Open"
    state = f"{needs} you; {terminal.count(result['errors'], 'error')}."
    return f"{state}\n{verb} {Path(result['path']).as_uri()}"


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
