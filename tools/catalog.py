"""List what this Studio can do: its tools, roles, actions, skills and playbooks.

Read from the files each time, and writes nothing. One of the Studio's own, under vault/, hides the
kernel's of the same name. Look here before you improvise.

Example:
    catalog
    catalog role
    catalog action file-task
    catalog --search verify

---
uid: "38f6c2d0"
type: tool
hub: documentation
---
"""

from collections.abc import Sequence
from itertools import groupby

from common.cli import Arguments, Parser, Result, Tool
from common.entry import OWN, VAULT, Entry
from common.errors import BadInput
from common.studio import Studio
from rules import pipelines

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


def declare(parser: Parser) -> None:
    parser.add_argument("kind", nargs="?", type=_singular, choices=KINDS, help="only these")
    parser.add_argument("name", nargs="?", help="print this one in full")
    parser.add_argument("--search", metavar="WORDS", help="only those that mention every word")
    parser.add_limit(150)


def _singular(kind: str) -> str:
    return kind.lower().removesuffix("s")


def run(studio: Studio, args: Arguments) -> Result:
    if args.name:
        return _one(studio, args.kind, args.name)
    words = (args.search or "").casefold().split()
    found = [
        item
        for item in capabilities(studio, [args.kind] if args.kind else list(KINDS))
        if all(word in "{name} {title} {description}".format(**item).casefold() for word in words)
    ]
    return {"total": len(found), "capabilities": found[args.offset :][: args.limit]}


def capabilities(studio: Studio, kinds: Sequence[str] = tuple(KINDS)) -> list[Result]:
    """Those in use, by kind and then by name."""
    named = [pair for kind in kinds for pair in _named(studio, kind).items()]
    return [_item(name, e) for name, e in named if e.state == "active" and e.status != "retired"]


def _named(studio: Studio, kind: str) -> dict[str, Entry]:
    return pipelines.templates(studio) if kind == "pipeline" else studio.index.named(kind)


def _item(name: str, entry: Entry) -> Result:
    description = " ".join((entry.text("description") or entry.title).split())
    if len(description) > MAX_DESCRIPTION:
        description = f"{description[: MAX_DESCRIPTION - 1]}…"
    facts = {"kind": entry.type, "name": name, "title": entry.title, "description": description}
    return {**facts, "uid": entry.uid, "path": entry.path, "own": entry.area in (OWN, VAULT)}


def _one(studio: Studio, kind: str, wanted: str) -> Result:
    for name, entry in _named(studio, kind).items():
        if name.casefold() == wanted.casefold().removesuffix(".py"):
            text = studio.body(entry)
            if entry.path.endswith(".py"):  # its docstring, up to the header
                text = text.partition('"""')[2].partition('"""')[0].partition("\n---")[0]
            return {**_item(name, entry), "body": text.strip()}
    raise BadInput(f"There is no {kind} named {wanted!r}.", f"`catalog {kind}` lists them.")


def describe(result: Result) -> str:
    if "body" in result:
        return "{path}\n\n{body}".format(**result)
    lines = []
    for kind, items in groupby(result["capabilities"], lambda item: item["kind"]):
        lines.append(KINDS[kind])
        for item in items:
            own = f" ({item['path']})" if item["own"] else ""
            lines.append("  {name:22} {description}{0}".format(own, **item))
        lines.append("")
    shown, total = len(result["capabilities"]), result["total"]
    more = "; --offset N continues" if shown < total else ""
    return "\n".join([*lines, f"{shown} of {total}{more}"])


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
