"""Set up an organisation from six questions: in the terminal, from a file, or from a web form.

Writes SOUL.md, IDENTITY.md, USER.md, MASTERPLAN.md, TOOLS.md, MEMORY.md and federation.yaml, and an
entry for each member, project, channel and source. It is a principal's act. Run again, it adds
what is new and never overwrites what a person wrote.

Example:
    bootstrap
    bootstrap --answers answers.yaml
    bootstrap --form

---
uid: "46646a5c"
type: tool
hub: governance
---
"""

import json
import re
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
from formats.markdown_text import escaped
from host.files import replace_file
from ops import signing
from rules import writes
from rules.authority import principals
from rules.vault import federation
from store.entry import Fields, content_hash
from store.events import Actor, Event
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
# answer -> (the type of entry, the field that follows the title on a line)
LISTS = {
    "members": ("member", "role"),
    "projects": ("project", "description"),
    "channels": ("channel", "platform"),
    "sources": ("source", "location"),
}

Answers = dict[str, Any]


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
    answers = _tidied(given, interview)
    with studio.locked():
        pages = list(_pages(studio, actor, answers))
        ours = [change for change in pages if _is_ours(studio, change)]
        entries = list(_entries(studio, actor, answers))
        changes = [*ours, *entries, *_settings(studio)]
        if any(change.before != change.after for change in changes):
            signing.commit_act(studio, changes, Event(BOOTSTRAPPED, actor), key=args.key)
    from views.rendering import render

    render(studio, actor.name)
    return {
        "name": answers["name"],
        "written": [change.path for change in ours if change.before != change.after],
        "kept": [change.path for change in pages if change not in ours],
        "created": [Path(change.path).stem for change in entries],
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


def _ask(interview: list[dict[str, Any]]) -> Answers:
    def answer(prompt: str) -> str:
        print(prompt, end="", file=sys.stderr, flush=True)
        return sys.stdin.readline().strip()

    answers: Answers = {}
    for number, question in enumerate(interview, 1):
        print(f"\n{number}. {question['ask']}", file=sys.stderr)
        for part in question["parts"]:
            if part.get("list"):
                print(
                    f"   {part['label']}; one a line, and an empty line to go on", file=sys.stderr
                )
                answers[part["key"]] = list(iter(lambda: answer("   - "), ""))
            else:
                answers[part["key"]] = answer(f"   {part['label']}: ")
    return answers


def _tidied(given: Answers, interview: list[dict[str, Any]]) -> Answers:
    given = {frontmatter.field_name(key): value for key, value in given.items()}
    parts = {part["key"]: part for question in interview for part in question["parts"]}
    if unknown := given.keys() - parts.keys():
        raise BadInput(f"No question has the answer `{min(unknown)}`.", f"Use {', '.join(parts)}.")
    answers: Answers = {}
    for key, part in parts.items():
        items = _items(given.get(key))
        if key in LISTS:
            answers[key] = [_row(item, LISTS[key][1]) for item in items]
        elif part.get("list"):
            answers[key] = list(map(_words, items))
        else:
            answers[key] = " ".join(map(_words, items))
    if not answers["name"]:
        raise BadInput("The organisation has no name.", "Answer the first question: `name: …`.")
    return answers


def _items(answer: Any) -> list[Any]:
    if isinstance(answer, str):
        answer = answer.splitlines()
    elif not isinstance(answer, list):
        answer = [answer]
    return [item for item in answer if item and str(item).strip()]


def _words(item: Any) -> str:
    if isinstance(item, dict):
        item = "; ".join(f"{key}: {value or ''}" for key, value in item.items())
    return " ".join(str(item).split())


def _row(item: Any, detail: str) -> Fields:
    """From `Ada, baker`, `Ada: baker` or a map with a name."""
    if isinstance(item, dict):
        fields = {frontmatter.field_name(key): value for key, value in item.items()}
        if title := fields.pop("name", None) or fields.pop("title", None):
            return {**fields, "title": _words(title)}
    title, *rest = re.split(r",|: | [-–—] ", _words(item), maxsplit=1)
    return {"title": title.strip(), detail: "".join(rest).strip() or None}


def _templates(studio: Studio, **options: Any) -> Any:
    from jinja2 import Environment, FileSystemLoader

    loader = FileSystemLoader(studio.kernel / "org")
    return Environment(loader=loader, trim_blocks=True, keep_trailing_newline=True, **options)


def _pages(studio: Studio, actor: Actor, answers: Answers) -> Iterator[Change]:
    templates = _templates(studio, finalize=escaped)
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
        "peers: []  # each with a name, a url, and trust: full, read or none\n"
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


def _entries(studio: Studio, actor: Actor, answers: Answers) -> Iterator[Change]:
    """One that was made before and has been renamed or recycled since does not come back."""
    made = (
        c.get("set", {})
        for event in studio.log.of_type(BOOTSTRAPPED)
        for c in event["data"].get("changes", ())
    )
    known = {(fields.get("type"), str(fields.get("title")).casefold()) for fields in made}
    for key, (kind, _) in LISTS.items():
        known |= {(kind, entry.title.casefold()) for entry in studio.index.entries(kind)}
        for row in answers[key]:
            if (kind, row["title"].casefold()) in known:
                continue
            known.add((kind, row["title"].casefold()))
            # An agent may have drafted the answers, so they carry no grant.
            barred = {"title", "uid", "type", *principals.authority_fields(studio, kind)}
            fields = {name: value for name, value in row.items() if name not in barred}
            writes.require_settable(studio, kind, fields)
            if kind == "source":
                fields["status"] = "paused"  # until someone ingests it
            change = new_entry(studio, actor, kind, row["title"], fields)
            writes.allow(studio, actor, None, change)
            yield change


def _settings(studio: Studio) -> Iterator[Change]:
    """Only the first time, so that what the owner takes out stays out."""
    entry = studio.peek_path("STUDIO.md")
    if entry and not studio.log.of_type(BOOTSTRAPPED):
        fields = {}
        for name, wanted in (("protected", PROTECTED), ("boot_reads", STARTUP)):
            present = studio.settings[name] or []
            present = present if isinstance(present, list) else [present]
            fields[name] = [*present, *(item for item in wanted if item not in present)]
        yield edited(studio, entry, fields)


def describe(result: Result) -> str:
    if "form" in result:
        return f"Open {result['form']} in a browser, or send it to whoever will answer."
    if "questions" in result:
        lines = []
        for question in result["questions"]:
            lines.append(f"# {question['ask']}")
            for part in question["parts"]:
                lead = "\n  - " if part.get("list") else " "
                lines.append(f"{part['key']}:{lead}{part['example']}")
        return "\n".join(lines)
    lines = []
    if result["written"]:
        lines.append(f"Wrote {', '.join(result['written'])}.")
    if result["kept"]:
        lines.append(f"Kept your {', '.join(result['kept'])}.")
    lines.append(f"New entries: {len(result['created'])}. Next, make MASTERPLAN.md your own.")
    return "\n".join(lines)


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
