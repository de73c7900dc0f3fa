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

from itertools import groupby

from common.cli import Arguments, Parser, Result, Tool
from common.studio import Studio
from errors import BadInput, Call, Fix
from formats.search_text import folded
from views import capabilities

HEADINGS = {
    "tool": "Tools: run as `python3 .tropo/tools/NAME.py`, or by the path shown; see --help",
    "role": "Roles: start one with `commission start NAME QUERY`",
    "action": "Actions: read one with `catalog action NAME`",
    "skill": "Skills: read one with `catalog skill NAME`",
    "playbook": "Playbooks: follow one with `run_playbook start NAME`",
    "pipeline": "Pipelines: start one with `run_pipeline start NAME`",
    "doctrine": "Doctrine: read one with `catalog doctrine NAME`",
}


def declare(parser: Parser) -> None:
    parser.add_argument(
        "kind", nargs="?", type=_singular, choices=capabilities.KINDS, help="only these"
    )
    parser.add_argument("name", nargs="?", help="print this one in full")
    parser.add_argument("--search", metavar="WORDS", help="only those that mention every word")
    parser.add_limit(150)


def _singular(kind: str) -> str:
    return kind.lower().removesuffix("s")


def run(studio: Studio, args: Arguments) -> Result:
    if args.name:
        return _one(studio, args.kind, args.name)
    words = folded(args.search or "").split()
    listed = capabilities.in_use(studio, [args.kind] if args.kind else capabilities.KINDS)
    found = [item for item in listed if _mentions(item, words)]
    return {"total": len(found), "capabilities": found[args.offset :][: args.limit]}


def _mentions(item: capabilities.Capability, words: list[str]) -> bool:
    text = folded(f"{item['name']} {item['title']} {item['description']}")
    return all(word in text for word in words)


def _one(studio: Studio, kind: str, wanted: str) -> Result:
    for name, entry in capabilities.of_kind(studio, kind).items():
        if name.casefold() == wanted.casefold().removesuffix(".py"):
            text = studio.body(entry)
            if entry.path.endswith(".py"):  # its docstring, up to the header
                text = text.partition('"""')[2].partition('"""')[0].partition("\n---")[0]
            return {**capabilities.summary(name, entry), "body": text.strip()}
    fix = Fix(Call("catalog", kind), " lists them.")
    raise BadInput(f"There is no {kind} named {wanted!r}.", fix)


def describe(result: Result) -> str:
    if "body" in result:
        return "{path}\n\n{body}".format(**result)
    lines = []
    for kind, items in groupby(result["capabilities"], lambda item: item["kind"]):
        lines.append(HEADINGS[kind])
        for item in items:
            own = f" ({item['path']})" if item["own"] else ""
            lines.append(f"  {item['name']:22} {item['description']}{own}")
        lines.append("")
    shown, total = len(result["capabilities"]), result["total"]
    more = "; --offset N continues" if shown < total else ""
    return "\n".join([*lines, f"{shown} of {total}{more}"])


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
