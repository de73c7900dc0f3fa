"""Take a snapshot before an unattended run, and afterwards take back what it may not change.

That is every field that carries authority (`autonomy`, `repo`, a job's command), the protected
files and the kernel. The run's other edits stay, as does what a principal changed through the tools
meanwhile. Each reverted edit is saved and logged, and `make adopt` can bring it back.

Example:
    guard begin
    guard end 3f9a01c2

Notes:
- The dispatcher does this around each unconfined process, and fails a run whose edit it reverts. It
  skips a confined one, which cannot write to the Studio.
- It cannot tell your hand edit from the run's, and sees nothing outside the Studio. It also guards
  vault/published/ and vault/roles/branch-reviewer.md. An edit to the kernel cannot be adopted.

---
uid: "69a4d001"
type: tool
hub: governance
---
"""

import os

from common.cli import Arguments, Parser, Result, Tool
from common.studio import Studio
from common.verbs import typed
from errors import BadInput, Call, Fix
from ops import guarding


def declare(parser: Parser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("begin", help="take a snapshot, and print its id")
    ending = actions.add_parser("end", help="compare with a snapshot, and revert")
    ending.add_argument("id", nargs="?", help="default: each one that `guard begin` left open")


def run(studio: Studio, args: Arguments) -> Result:
    actor = guarding.named_in_log(studio, args.actor)
    if args.action == "begin":
        snapshot = os.urandom(4).hex()
        guarding.begin(studio, f"manual-{snapshot}")
        return {"id": snapshot}
    names = [file.stem for file in sorted((studio.root / guarding.SNAPSHOTS).glob("manual-*.zip"))]
    names = [name for name in names if name.startswith(f"manual-{args.id or ''}")]
    if not names:
        fix = Fix("Take one with ", Call("guard", "begin"), ".")
        raise BadInput("There is no such snapshot open.", fix)
    return {"reverted": [each for name in names for each in guarding.end(studio, actor, name)]}


def describe(result: Result) -> str:
    if "id" in result:
        return f"Snapshot {result['id']}. After the run: guard end {result['id']}"
    if not result["reverted"]:
        return "Nothing to revert."
    lines = []
    for each in result["reverted"]:
        fields = f"{', '.join(each['fields'])} in " if each["fields"] else ""
        lines.append(f"Reverted {fields}{each['path']}.")
    return "\n".join([*lines, f"If an edit was yours, `{typed('adopt')}` brings it back."])


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
