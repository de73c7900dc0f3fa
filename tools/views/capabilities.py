"""What a Studio can do: its tools, roles, actions, skills and playbooks."""

from collections.abc import Sequence

from common.cli import Result
from common.studio import Studio
from rules.process import pipelines
from store.entry import OWN, VAULT, Entry

KINDS = {
    "tool": "Tools: run as `python3 .tropo/tools/NAME.py`, or by the path shown; see --help",
    "role": "Roles: start one with `commission start NAME QUERY`",
    "action": "Actions: read one with `catalog action NAME`",
    "skill": "Skills: read one with `catalog skill NAME`",
    "playbook": "Playbooks: follow one with `run_playbook start NAME`",
    "pipeline": "Pipelines: start one with `run_pipeline start NAME`",
    "doctrine": "Doctrine: read one with `catalog doctrine NAME`",
}
MAX_DESCRIPTION = 200


def capabilities(studio: Studio, kinds: Sequence[str] = tuple(KINDS)) -> list[Result]:
    """Those in use, by kind and then by name."""
    named = [pair for kind in kinds for pair in of_kind(studio, kind).items()]
    return [
        capability(name, e) for name, e in named if e.state == "active" and e.status != "retired"
    ]


def of_kind(studio: Studio, kind: str) -> dict[str, Entry]:
    return pipelines.templates(studio) if kind == "pipeline" else studio.index.named(kind)


def capability(name: str, entry: Entry) -> Result:
    description = " ".join((entry.text("description") or entry.title).split())
    if len(description) > MAX_DESCRIPTION:
        description = f"{description[: MAX_DESCRIPTION - 1]}…"
    facts = {"kind": entry.type, "name": name, "title": entry.title, "description": description}
    return {**facts, "uid": entry.uid, "path": entry.path, "own": entry.area in (OWN, VAULT)}
