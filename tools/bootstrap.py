"""Set up an organisation from six questions: in the terminal, from a file, or from a web form.

Writes SOUL.md, IDENTITY.md, USER.md, MASTERPLAN.md, TOOLS.md, MEMORY.md and federation.yaml, and an
entry for each member, project, channel and source. It is a principal's act. Run again, it takes
what is new or corrected, and never overwrites what a person wrote.

Example:
    bootstrap
    bootstrap --answers answers.yaml
    bootstrap --form

Notes:
- SOUL.md, IDENTITY.md, USER.md, MASTERPLAN.md and federation.yaml become `protected`. `boot_reads`
  gets the new files, HEARTBEAT.md and the last three daily logs, which `rebuild` renews.
- The entries are the truth, and data/*.yaml is a view of them. The organisation's name becomes the
  Studio's title. The web form saves a file, and sends nothing.
- A row is `{name: "M. L. King, Jr.", role: treasurer}`, or a line such as `Ann, cook`, in which the
  name ends at the first comma, colon and space, or spaced dash.

---
uid: "46646a5c"
type: tool
hub: governance
---
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from common import cli
from common.changes import edited, new_entry, written
from common.cli import Arguments, Parser, Result, Tool
from common.studio import Studio
from errors import BadInput
from formats import editing, frontmatter
from formats.interviews import Answers, Part, Question, as_answers_file, tidied
from formats.plain_text import inert
from host.files import replace_file
from ops import signing
from rules import writes
from rules.authority import principals
from rules.vault import federation
from store.entry import Entry, Fields, content_hash
from store.events import Actor, Event, as_recorded
from store.journal import Change

BOOTSTRAPPED = "tropo.org.bootstrapped"
PAGES = ("MASTERPLAN.md", "SOUL.md", "IDENTITY.md", "USER.md", "MEMORY.md", "TOOLS.md")
PROTECTED = ("MASTERPLAN.md", "SOUL.md", "IDENTITY.md", "USER.md", federation.FILE)
STARTUP = [
    *PAGES[:5],
    {"path": "views/daily/*.md", "newest": 3, "optional": True},
    {"path": "HEARTBEAT.md", "optional": True},
    "TOOLS.md",
    federation.FILE,
]
TYPES = {"members": "member", "projects": "project", "channels": "channel", "sources": "source"}


def declare(parser: Parser) -> None:
    how = parser.add_mutually_exclusive_group()
    how.add_argument("--answers", type=Path, metavar="FILE", help="YAML, or the form's JSON")
    how.add_argument("--data", metavar="JSON", help="the answers, as one object")
    how.add_argument("--form", action="store_true", help="write the web form and print its path")
    how.add_argument("--questions", action="store_true", help="print an answers file to fill in")
    cli.declare_key(parser)


def run(studio: Studio, args: Arguments) -> Result:
    interview = json.loads((studio.kernel / "org/interview.json").read_bytes())
    if args.questions:
        return {"questions": interview}
    if args.form:
        form = studio.root / "views/bootstrap.html"
        page = _templates(studio, autoescape=True).get_template("form.html.j2")
        replace_file(form, page.render(interview=interview).encode(), durable=False)
        return {"form": str(form)}
    actor = studio.actors.acting(args.actor)
    principals.require_principal(actor, "set up the organisation")
    if args.data is not None:
        given = _from_json(args.data, "--data")
    else:
        given = _read(args.answers.expanduser()) if args.answers else _ask(interview)
    answers, guesses = tidied(given, interview)
    with studio.locked():
        pages = list(_pages(studio, actor, answers))
        ours = [change for change in pages if _is_ours(studio, change)]
        filing = _Filing(studio, actor)
        for key, kind in TYPES.items():
            filing.file(kind, answers[key])
        changes = [*ours, *filing.created, *filing.corrected, *_settings(studio, answers["name"])]
        if any(change.before != change.after for change in changes):
            signing.commit_act(studio, changes, Event(BOOTSTRAPPED, actor), key=args.key)
    from views.rendering import render

    render(studio, actor.name)
    return {
        "name": answers["name"],
        "written": [change.path for change in ours if change.before != change.after],
        "kept": [change.path for change in pages if change not in ours],
        "created": [Path(change.path).stem for change in filing.created],
        "corrected": [Path(change.path).stem for change in filing.corrected],
        "unused": filing.unused,
        "guesses": guesses,
    }


def _read(file: Path) -> Answers:
    if file.stat().st_size > frontmatter.MAX_ENTRY_BYTES:
        raise BadInput(f"{file} is larger than 8 MiB.", "Check that this is the answers file.")
    if file.suffix.lower() != ".json":
        return frontmatter.parse_yaml(file.read_bytes(), str(file)).fields
    return _from_json(file.read_bytes(), str(file))


def _from_json(text: str | bytes, source: str) -> Answers:
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError, RecursionError) as error:
        message = f"{source} is not a JSON object: {error}."
        raise BadInput(message, "Save it from the form again.") from None


def _answer(prompt: str) -> str:
    print(f"   {prompt}", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip()


def _ask(interview: list[Question]) -> Answers:
    answers: Answers = {}
    for number, question in enumerate(interview, 1):
        print(f"\n{number}. {question['ask']}", file=sys.stderr)
        for part in question["parts"]:
            if "columns" in part and sys.stdin.isatty():  # a script gives a row as one line
                answers[part["key"]] = list(_ask_rows(part))
            elif part.get("list"):
                print(
                    f"   {part['label']}; one a line, and an empty line to go on", file=sys.stderr
                )
                answers[part["key"]] = list(iter(lambda: _answer("- "), ""))
            else:
                answers[part["key"]] = _answer(f"{part['label']}: ")
    return answers


def _ask_rows(part: Part) -> Iterator[dict[str, str]]:
    first, *rest = part["columns"]
    while name := _answer(f"- {first['label']} (Enter to go on): "):
        yield {first["key"]: name} | {each["key"]: _answer(f"  {each['label']}: ") for each in rest}


def _templates(studio: Studio, **options: Any) -> Any:
    from jinja2 import Environment, FileSystemLoader

    loader = FileSystemLoader(studio.kernel / "org")
    return Environment(loader=loader, trim_blocks=True, keep_trailing_newline=True, **options)


def _pages(studio: Studio, actor: Actor, answers: Answers) -> Iterator[Change]:
    templates = _templates(studio, finalize=inert)  # the owner's own words in the owner's own files
    for name in PAGES:
        yield written(
            studio, name, templates.get_template(f"{name}.j2").render(answers, principal=actor.name)
        )
    identity = {
        "name": answers["name"],
        "type": answers["type"] or "Organization",
        "description": answers["mission"],
    }
    text = editing.compose({"identity": identity}, "").replace("---\n", "")
    advice = (
        "peers: []  # each with a name, a path or git url, and trust: full, read or none\n"
        "upstream:  # the checkout or Studio that `make update` takes its kernel from\n"
    )
    yield written(studio, federation.FILE, text + advice)


def _is_ours(studio: Studio, change: Change) -> bool:
    """Absent, or exactly as an earlier run left it."""
    records = (
        c for event in studio.log.of_type(BOOTSTRAPPED) for c in event["data"].get("changes", ())
    )
    left = {record["after"] for record in records if record["path"] == change.path}
    return change.before is None or content_hash(change.before) in left


class _Filing:
    """Entries for the rows. What a person has since changed, renamed or recycled stays so."""

    def __init__(self, studio: Studio, actor: Actor) -> None:
        self.studio, self.actor = studio, actor
        self.created: list[Change] = []
        self.corrected: list[Change] = []
        self.unused: list[str] = []  # answers that were not taken, each with its reason

    def file(self, kind: str, rows: list[Fields]) -> None:
        made = (
            change.get("set", {})
            for event in self.studio.log.of_type(BOOTSTRAPPED)
            for change in event["data"].get("changes", ())
        )
        once_made = {str(each.get("title")).casefold() for each in made if each.get("type") == kind}
        present = {entry.title.casefold(): entry for entry in self.studio.index.entries(kind)}
        # An agent may have drafted the answers, so they carry no grant.
        barred = {"title", "uid", "type", *principals.authority_fields(self.studio, kind)}
        for row in rows:
            title = row["title"]
            fields = {name: value for name, value in row.items() if name not in barred}
            for name in sorted(row.keys() & barred - {"title"}):
                self.unused.append(f"{title}: `{name}` is not set from answers")
            writes.require_settable(self.studio, kind, fields)
            if entry := present.get(title.casefold()):
                self._correct(entry, fields)
            elif title.casefold() in once_made:
                self.unused.append(f"{title}: it has been renamed or recycled")
            else:
                self._create(kind, title, fields)

    def _create(self, kind: str, title: str, fields: Fields) -> None:
        if kind == "source":
            fields["status"] = "paused"  # until someone ingests it
        change = new_entry(self.studio, self.actor, kind, title, fields)
        writes.allow(self.studio, self.actor, None, change)
        self.created.append(change)

    def _correct(self, entry: Entry, fields: Fields) -> None:
        updates = {}
        for name, given in fields.items():
            value = self.studio.capsule(entry.type).typed(name, frontmatter.as_read(given))
            if value == entry.fields.get(name):
                continue
            if name != "status" and _is_untouched(self.studio, entry, name):
                updates[name] = value
            else:
                self.unused.append(f"{entry.title}: its `{name}` stays; `edit` changes it")
        if updates:
            change = edited(self.studio, entry, updates)
            writes.allow(self.studio, self.actor, entry, change)
            self.corrected.append(change)


def _is_untouched(studio: Studio, entry: Entry, name: str) -> bool:
    """Never set, or as the founding or an earlier run left it."""
    value, recorded = entry.fields.get(name), studio.log.recorded(entry.uid).get(name)
    if recorded is None:
        return value is None
    is_ours = recorded.event["type"] in (BOOTSTRAPPED, "tropo.studio.created")
    return is_ours and recorded.value == as_recorded(value)


def _settings(studio: Studio, name: str) -> Iterator[Change]:
    """The lists only the first time, so that what the owner takes out stays out."""
    if not (entry := studio.peek_path("STUDIO.md")):
        return
    fields: Fields = {}
    if entry.title != name and _is_untouched(studio, entry, "title"):
        fields["title"] = name
    if not studio.log.of_type(BOOTSTRAPPED):
        for key, wanted in (("protected", PROTECTED), ("boot_reads", STARTUP)):
            present = studio.settings[key] or []
            present = present if isinstance(present, list) else [present]
            fields[key] = [*present, *(item for item in wanted if item not in present)]
    if fields:
        yield edited(studio, entry, fields)


def describe(result: Result) -> str:
    if "form" in result:
        return f"Open {result['form']} in a browser, or send it to whoever will answer."
    if "questions" in result:
        return as_answers_file(result["questions"])
    lines = []
    if result["written"]:
        lines.append(f"Wrote {', '.join(result['written'])}.")
    if result["kept"]:
        lines.append(f"Kept your {', '.join(result['kept'])}.")
    lines += (f"Not used: {reason}." for reason in result["unused"])
    if result["guesses"]:
        lines += [*result["guesses"], "If that is wrong, `edit` changes an entry's title."]
    if result["corrected"]:
        lines.append(f"Corrected entries: {len(result['corrected'])}.")
    lines.append(f"New entries: {len(result['created'])}. Next, make MASTERPLAN.md your own.")
    return "\n".join(lines)


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
