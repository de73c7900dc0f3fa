"""Create an entry of any type.

Writes one file under vault/files and one event. Repeat --set for each item of a list field.

Example:
    create task "Draft the launch post" --set priority=high --set tags=web --set tags=launch

---
uid: "4002b7f8"
type: tool
hub: library
---
"""

from collections.abc import Mapping
from typing import Any

import keys
from common.actors import Actor
from common.capsules import Capsule
from common.changes import new_entry
from common.cli import Arguments, Parser, Result, Tool, text_or_stdin
from common.commit import commit
from common.entry import Entry, hub_uid, is_uid
from common.errors import BadInput, Refused
from common.events import Event
from common.frontmatter import field_name
from common.journal import Change
from common.studio import Studio
from rules import Write, authority, writes


def declare(parser: Parser) -> None:
    parser.add_argument(
        "type", help="task, note, decision, project…; `query --type capsule` lists all"
    )
    parser.add_argument("title", help="one line")
    parser.add_argument("--set", action="append", default=[], metavar="K=V", help="give a field")
    parser.add_argument(
        "--body", type=text_or_stdin, metavar="TEXT", help="markdown; - reads stdin"
    )
    keys.declare_key(parser)


def run(studio: Studio, args: Arguments) -> Result:
    with studio.locked():
        actor = studio.actors.acting(args.actor)
        capsule = creatable(studio, args.type.lower())
        fields = assignments(studio, capsule, args.set)
        writes.require_settable(studio, capsule.name, fields)
        entry = create(studio, actor, capsule.name, args.title, fields, args.body, args.key)
        same = "type = 'project' AND area = 'vault' AND uid != ? AND lower(title) = lower(?)"
        namesakes = (
            studio.index.select(same, entry.uid, entry.title) if entry.type == "project" else []
        )
    return {**entry.summary(), "namesakes": [each.uid for each in namesakes]}


def create(
    studio: Studio,
    actor: Actor,
    kind: str,
    title: str,
    fields: Mapping[str, Any] | None = None,
    body: str | None = None,
    key: str | None = None,
) -> Entry:
    with studio.locked():
        change = new_entry(studio, actor, kind, " ".join(title.split()), fields, body)
        entry = writes.allow(studio, actor, None, change)
        event = Event("tropo.entry.created", actor, entry.uid)
        land(studio, Write(actor, None, entry), change, event, key)
    return entry


def land(studio: Studio, write: Write, change: Change, event: Event, key: str | None) -> None:
    if authority.needs_signature(studio, write):
        keys.commit_as(studio, [change], event, key=key)
    else:
        commit(studio, [change], event)


def creatable(studio: Studio, kind: str) -> Capsule:
    capsule = studio.capsules.get(kind)
    if capsule is None:
        kinds = ", ".join(sorted(name for name, c in studio.capsules.items() if not c.made_by))
        fix = f"Use one of {kinds}; or define it in vault/capsules/TYPE.capsule.md."
        raise BadInput(f"No capsule defines the type {kind!r}.", fix)
    if capsule.made_by:
        raise Refused(
            f"`create` does not make the type {kind}.", f"It is made by {capsule.made_by}."
        )
    return capsule


def assignments(studio: Studio, capsule: Capsule, pairs: list[str]) -> dict[str, Any]:
    """Typed fields from KEY=VALUE arguments. An empty value gives None, which removes a field."""
    given: dict[str, list[str]] = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals or not name.strip():
            raise BadInput(f"{pair!r} is not KEY=VALUE.", "Write it like priority=high.")
        name = field_name(name) if field_name(name) in capsule.fields else name.strip()
        given.setdefault(name, []).extend([value] if value else [])
    if fixed := given.keys() & {"uid", "type"}:
        raise Refused(f"An entry's `{min(fixed)}` cannot be set.", "Create a new entry instead.")
    if any(values and field_name(name) == "meta_status" for name, values in given.items()):
        raise Refused("`meta_status` is computed and never stored.", "Set `status` instead.")
    return {name: _value(studio, capsule, name, values) for name, values in given.items()}


def _value(studio: Studio, capsule: Capsule, name: str, values: list[str]) -> Any:
    field = capsule.fields.get(name, {})
    if len(values) > 1 and field and not field.get("list"):
        raise BadInput(f"`{name}` takes one value and got {len(values)}.", "Give it once.")
    if field.get("type") == "uid":
        values = [_uid(studio, part.strip()) for value in values for part in value.split(",")]
    if field.get("list"):
        return [item for value in values for item in capsule.typed(name, value)] or None
    return capsule.typed(name, values if len(values) > 1 else next(iter(values), None))


def _uid(studio: Studio, reference: str) -> str:
    if is_uid(reference):
        return reference
    return (studio.index.find(hub_uid(reference.lower())) or studio.index.get(reference)).uid


def describe(result: Result) -> str:
    lines = ['Created {type} {uid} "{title}" in {path}'.format(**result)]
    for other in result["namesakes"][:1]:
        lines.append(
            f"Project {other} has that title too. If you meant to change that one, run"
            f" `recycle {result['uid']} --reason twice` and `make project ID={other} …`."
        )
    return "\n".join(lines)


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
