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
from errors import BadInput
from views.capabilities import KINDS, capabilities, capability, of_kind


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


def _one(studio: Studio, kind: str, wanted: str) -> Result:
    for name, entry in of_kind(studio, kind).items():
        if name.casefold() == wanted.casefold().removesuffix(".py"):
            text = studio.body(entry)
            if entry.path.endswith(".py"):  # its docstring, up to the header
                text = text.partition('"""')[2].partition('"""')[0].partition("\n---")[0]
            return {**capability(name, entry), "body": text.strip()}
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
