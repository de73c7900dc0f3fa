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
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from common import terminal
from common.cli import Arguments, Parser, Result, Tool
from common.studio import Studio
from common.verbs import worded
from errors import BadInput
from formats import plain_text, safe_html
from formats.word_index import WordIndex
from host import bubblewrap, clock, progress
from host.files import contents, replace_file
from rules import ERROR, messaging
from rules.agents import lineage, mail
from rules.authority import damage, integrity, signatures
from rules.process import runs
from rules.proof import standing
from rules.work import claims
from store.entry import VAULT, Entry, sha256
from store.events import Logged
from store.log import NEWEST_FIRST
from views import attention, boards, crew_figures, evidence, findings, run_progress
from views.findings import Finding, all_findings, reworded
from views.navigation import Map

FOLDER = "views/dashboard"
PAGES_A_FILE = 100
NEEDS_A_KIND = CARDS_A_COLUMN = RUNS = GENERATIONS = FINDINGS_A_CHECK = 50
NEIGHBOURS, SIBLINGS, HISTORY = 200, 12, 20
THREADS, EVENTS_A_THREAD, RECENT = 100, 50, 7
LONGEST_BODY, LONGEST_EXCERPT = 200_000, 2_000  # characters

_MAIL = (messaging.SENT, messaging.REPLIED, messaging.BROADCAST)
_DEEDS = {
    messaging.SENT: "wrote",
    messaging.REPLIED: "replied",
    messaging.BROADCAST: "told everyone",
    "tropo.message.acked": "read their messages",
    "tropo.approval.granted": "approved",
    "tropo.approval.rejected": "rejected",
    "tropo.task.claimed": "claimed",
    "tropo.memory.added": "added a memory",
    "tropo.studio.created": "founded the Studio",
    lineage.OPENED: "booted",
    lineage.READY: "reported ready",
    lineage.HANDED_OVER: "handed over",
}
_NAMED_BY_THEIR_ENTRY = ("entry", "actor", "agent", "release", "inbox", "pipeline")


def declare(parser: Parser) -> None:
    parser.add_argument("--open", action="store_true", help="then show it in the browser")


def run(studio: Studio, args: Arguments) -> Result:
    site, graph = _Site(studio.root / FOLDER), Map(studio)
    proofs = standing.proofs(studio, graph.in_vault())
    findings = reworded(all_findings(studio), worded)
    summary = _summary(studio, graph, proofs, findings)
    _entry_pages(studio, graph, proofs, findings, site)
    site.data("board-all", boards.view(studio, limit=CARDS_A_COLUMN))
    for scope in summary["boards"]:
        board = boards.view(
            studio, graph.entries[scope["uid"]], limit=CARDS_A_COLUMN, by_project=False
        )
        site.data(f"board-{scope['uid']}", board)
    site.data("runs", [run_progress.view(studio, each) for each in runs.all_runs(studio)[:RUNS]])
    site.data("crew", {"agents": list(_crew(studio)), "figures": crew_figures.figures(studio)})
    site.data("activity", _threads(studio))
    site.data("summary", summary)
    for source in sorted((studio.kernel / "dashboard").iterdir()):
        site.write(source.name, source.read_bytes())
    site.remove_the_rest()
    page = site.folder / "index.html"
    return {
        "path": str(page),
        "entries": len(graph.in_vault()),
        "needs": summary["needs_total"],
        "errors": summary["health"]["errors"],
        "opened": args.open and _show(page),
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


def _summary(
    studio: Studio, graph: Map, proofs: dict[str, standing.Proof], findings: list[findings.Finding]
) -> Result:
    """All that the first page shows. Its size does not grow with the vault's."""
    needs = attention.needs(studio)
    board = boards.view(studio, limit=0)
    saved = (e for e in graph.in_vault() if (e.type, e.state) == ("board", "active"))
    latest = studio.log.select(
        f"number IN (SELECT number FROM events WHERE subject NOTNULL ORDER BY {NEWEST_FIRST} "
        "LIMIT ?)",
        RECENT,
    )
    done = (found for uid, found in proofs.items() if graph.entries[uid].status == "done")
    return {
        "name": studio.settings["title"],
        "folder": studio.root.name,
        "generated": clock.timestamp(clock.now()),
        "needs": list(_needs(studio, needs)),
        "needs_total": len(needs),
        "boards": [*board["projects"], *({"uid": e.uid, "title": e.title} for e in saved)],
        "done": Counter(found.state for found in done),
        "recent": [_told(studio, event) for event in reversed(latest)],
        "health": _health(studio, findings),
    }


def _needs(studio: Studio, needs: list[attention.Need]) -> Iterator[Result]:
    for kind, heading in attention.HEADINGS.items():
        of_kind, items = [need for need in needs if need.kind == kind], []
        for need in of_kind[:NEEDS_A_KIND]:
            entry = studio.index.find(need.id) if need.path else None
            points = evidence.of_entry(studio, entry) if entry else []
            lines = [(label, _excerpt(worded(text))) for label, text in points]
            says = "\n\n".join(text for label, text in lines if label == "Says")
            shown = {
                "command": worded(need.command),
                "uid": entry and entry.uid,
                "evidence": [line for line in lines if line[0] != "Says"],
                "says": entry and _html(entry, says),
            }
            items.append(need._asdict() | shown)
        if items:
            yield {"kind": kind, "heading": heading, "items": items, "total": len(of_kind)}


def _excerpt(text: str) -> str:
    return text if len(text) <= LONGEST_EXCERPT else f"{text[:LONGEST_EXCERPT]}… (cut short here)"


def _health(studio: Studio, found: list[findings.Finding]) -> Result:
    accepted = damage.accepted(studio)
    summaries = {check.id: check.summary for check in findings.all_checks()}
    groups: dict[tuple[str, str], list[findings.Finding]] = {}
    for finding in found:
        groups.setdefault((finding["severity"], finding["check"]), []).append(finding)
    report = findings.totals(found)
    return {
        "errors": report["errors"],
        "warnings": report["warnings"],
        "checks": len(summaries),
        "groups": [
            {"summary": summaries[check], "total": len(same), "findings": same[:FINDINGS_A_CHECK]}
            for (_, check), same in groups.items()
        ],
        "events": studio.log.database.value("SELECT count(*) FROM events"),
        "log_problems": sum(finding["check"].startswith("log.") for finding in found),
        "log_accepted": len(accepted) and sum(f.key in accepted for f in integrity.faults(studio)),
        "heads": studio.log.heads()[:5],
        "trust": signatures.trust(studio).level,
        "unconfined": bubblewrap.why_not(),
    }


def _entry_pages(
    studio: Studio,
    graph: Map,
    proofs: dict[str, standing.Proof],
    findings: list[findings.Finding],
    site: _Site,
) -> None:
    about: dict[str, list[Finding]] = {}
    for finding in findings:
        about.setdefault(finding["path"], []).append(finding)
    # In uid order, a new entry changes one file of each kind and the page can find any by its uid.
    entries = [graph.entries[uid] for uid in sorted(graph.entries)]
    digits = 1 if len(entries) < 16 * PAGES_A_FILE else 2
    shelves: dict[str, list[tuple[int, Entry]]] = {}
    for number, entry in enumerate(entries):
        shelves.setdefault(entry.uid[:digits], []).append((number, entry))
    words, renderer = WordIndex(), sha256(Path(safe_html.__file__).read_bytes())
    for name in progress.progress(list(shelves), "Building"):
        shelf = [entry for _, entry in shelves[name]]
        bodies = {entry.uid: _body(studio, entry) for entry in shelf}
        for number, entry in shelves[name]:
            searched = (t for f in studio.capsule(entry.type).searched for t in entry.texts(f))
            words.add(number, " ".join([entry.title, *searched, bodies[entry.uid]]))
        sources = json.dumps([renderer, *((e.uid, e.path, e.hash) for e in shelf)])
        site.costly_data(f"bodies-{name}", sources, _as_html(shelf, bodies))
        pages = {e.uid: _page(studio, graph, e, proofs, about.get(e.path, [])) for e in shelf}
        site.data(f"pages-{name}", pages)
    for number, part in enumerate(words.parts()):
        site.data(f"words-{number}", part)
    faulty = {finding["path"] for finding in findings if finding["severity"] == ERROR}
    rows = [
        (e.uid, e.type, e.title, e.status, _proof_state(proofs, e), int(e.path in faulty))
        for e in entries
    ]
    site.data("titles", {"digits": digits, "rows": rows})


def _body(studio: Studio, entry: Entry) -> str:
    with suppress(OSError, BadInput):  # it changed since the sweep; the next build will have it
        body = studio.body(entry)
        cut = f"\n\n*Cut short here. The whole text is in `{entry.uid}.md`.*"
        return body if len(body) <= LONGEST_BODY else body[:LONGEST_BODY] + cut
    return ""


def _as_html(shelf: list[Entry], bodies: dict[str, str]) -> Callable[[], dict[str, str]]:
    return lambda: {entry.uid: _html(entry, bodies[entry.uid]) for entry in shelf}


def _html(entry: Entry, text: str) -> str:
    return safe_html.from_markdown(text, entry.path.rpartition("/")[0], "../..")


def _proof_state(proofs: dict[str, standing.Proof], entry: Entry) -> str:
    return proofs[entry.uid].state if entry.uid in proofs else ""


def _page(
    studio: Studio,
    graph: Map,
    entry: Entry,
    proofs: dict[str, standing.Proof],
    findings: list[findings.Finding],
) -> Result:
    def some(entries: list[Entry], total: int | None = None) -> Result:
        return {"uids": [e.uid for e in entries[:NEIGHBOURS]], "total": total or len(entries)}

    rows = studio.index.database.rows
    leaving = "SELECT relation, target FROM edges JOIN entries ON id = entry WHERE path = ?"
    arriving = "SELECT relation, source FROM edges WHERE target = ? ORDER BY relation, source"
    history = studio.log.history(entry.uid) if entry.area == VAULT else []
    found = proofs.get(entry.uid)
    return {
        "path": entry.path,
        "fields": [(name, _plain(value)) for name, value in entry.fields.items()],
        "proof": found and found._asdict(),
        "findings": findings[:FINDINGS_A_CHECK],
        "findings_total": len(findings),
        "trail": [each.uid for each in graph.path(entry)],
        "parents": some(graph.parents[entry.uid]),
        "children": some(graph.children[entry.uid]),
        "siblings": some(*graph.siblings(entry, SIBLINGS)),
        "cited_by": some(graph.cited_by[entry.uid]),
        "leaving": rows(leaving, [entry.path]),
        "arriving": rows(arriving, [entry.uid])[:NEIGHBOURS],
        "history": [_told(studio, event, entry.uid) for event in history[-HISTORY:]],
        "history_total": len(history),
    }


def _plain(value: Any) -> list[str]:
    """A field as lines of text, whatever its shape."""
    if isinstance(value, dict):
        return [f"{key}: {', '.join(_plain(item))}" for key, item in value.items()]
    if isinstance(value, list):
        return ["\n".join(_plain(item)) for item in value]
    return [] if value is None else [str(value).lower() if isinstance(value, bool) else str(value)]


def _told(studio: Studio, event: Logged, page: str = "") -> Result:
    """An event as a sentence: who, did what, to which entry or to whom, and what they said."""
    data, subject = event["data"], event.get("subject")
    area, _, act = event["type"].removeprefix("tropo.").partition(".")
    deed = _DEEDS.get(event["type"]) or (
        act if area in _NAMED_BY_THEIR_ENTRY else f"{area} {act}".strip()
    )
    own = [c for c in data.get("changes", ()) if c.get("uid") == (page or subject)]
    status = own[0].get("set", {}).get("status") if own else None
    if act == "transitioned" and status:
        deed = f"moved to {status}"
    elif event["type"] == "tropo.receipt.written":
        deed = "passed" if data.get("verdict") == "pass" else "failed"
    elif area == "pipeline" and "step" in data:
        deed = f"{act} the step {data['step']}"
    about = studio.index.find(subject) if subject and subject != page else None
    said = data.get("body") or data.get("note") or data.get("reason")
    told = {
        "time": event["time"],
        "by": event["actorname"],
        "deed": deed.replace("_", " "),
        "to": studio.actors.name_of(event.get("recipient")),
        "about": about and (about.uid, about.title),
        "said": said and _excerpt(str(said)),
        "asks": event.get("replyrequired"),
    }
    return {key: value for key, value in told.items() if value}


def _threads(studio: Studio) -> Result:
    """All that was said about one entry is a thread, and so is all that was done to it."""
    mail = "type IN (?1, ?2, ?3)"
    topic = "SELECT subject FROM events AS first WHERE first.id = coalesce(each.thread, each.id)"
    keys = {
        "conversations": (mail, f"coalesce(({topic}), thread, id)"),
        "work": (f"NOT {mail}", "coalesce(subject, type)"),
    }
    found: Result = {}
    for name, (condition, key) in keys.items():
        sql = f"""SELECT json_group_array(number) FROM
            (SELECT * FROM events WHERE {condition} ORDER BY clock) AS each GROUP BY {key}
            ORDER BY max(clock) DESC, max(id)"""
        threads = [json.loads(numbers) for (numbers,) in studio.log.database.rows(sql, _MAIL)]
        shown = [_thread(studio, numbers) for numbers in threads[:THREADS]]
        found[name] = {"threads": shown, "total": len(threads)}
    return found


def _thread(studio: Studio, numbers: list[int]) -> Result:
    latest = json.dumps(numbers[-EVENTS_A_THREAD:])
    events = studio.log.select("number IN (SELECT value FROM json_each(?))", latest)
    return {"events": [_told(studio, event) for event in events], "total": len(numbers)}


def _crew(studio: Studio) -> Iterator[Result]:
    for agent in lineage.agents(studio):
        line, held = lineage.generations(studio, agent), claims.held_by(studio, agent)
        yield {
            **lineage.status_card(studio, agent),
            "work": [(task.uid, task.title) for task in held[:SIBLINGS]],
            "work_total": len(held),
            "owes": mail.owes(studio, agent, limit=0).total,
            "line": [_generation(studio, each) for each in line[-GENERATIONS:]],
            "line_total": len(line),
        }


def _generation(studio: Studio, activation: Entry) -> Result:
    facts = ("model", "previous_model", "harness", "activated_at", "closed_at", "closure_reason")
    transfer = lineage.writings(studio, activation).get(lineage.TRANSFER, "")
    return {
        "uid": activation.uid,
        "number": lineage.number(activation),
        "status": activation.status,
        **{name: activation.text(name) for name in facts},
        "transfer": terminal.shorten(transfer, 400),
    }


def _show(page: Path) -> bool:
    import webbrowser

    return webbrowser.open(page.as_uri())


def describe(result: Result) -> str:
    needs = terminal.count(result["needs"], "thing needs", "things need")
    verb = "Opened" if result["opened"] else "Open"
    state = f"{needs} you; {terminal.count(result['errors'], 'error')}."
    return f"{state}\n{verb} {Path(result['path']).as_uri()}"


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
