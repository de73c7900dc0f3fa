"""Package a custom skill for another Studio or the kernel; running it is a principal's approval.

Copies the skill's folder in the Agent Skills format, never over another, and logs the hash
of each file that left. In a Studio it arrives as a shared skill, and in a checkout as a core one.

Example:
    promote pickling --to ~/other-studio

---
uid: "b6284a5d"
type: tool
hub: agents
---
"""

import os
import stat
from pathlib import Path

from common import cli
from common.cli import Arguments, Parser, Result, Tool
from common.studio import Studio, is_studio
from errors import BadInput, Refused
from formats.credentials import find_credentials
from host.files import replace_file
from ops import signing
from ops.skills import is_portable_name, skill_text, supporting_files
from rules.authority import principals
from store.entry import OWN, sha256
from store.events import Event


def declare(parser: Parser) -> None:
    parser.add_argument("name", help="a skill in vault/skills")
    parser.add_argument(
        "--to", type=Path, required=True, metavar="DIR", help="a Studio, a checkout or any folder"
    )
    cli.declare_key(parser)


def run(studio: Studio, args: Arguments) -> Result:
    actor = studio.actors.acting(args.actor)
    principals.require_principal(actor, "let a skill leave the Studio")
    skill = studio.index.named("skill").get(args.name)
    if skill is None or skill.area != OWN or not is_portable_name(args.name):
        fix = "Name a folder in vault/skills, in a-z, digits and hyphens."
        raise BadInput(f"This Studio has no skill of its own named {args.name!r}.", fix)
    target, tier = _destination(args.to.expanduser().resolve(), args.name)
    if target.exists():
        raise Refused(f"{target} is already there.", "Move it away first, or rename the skill.")
    # Its uid stays behind: two Studios that share a skill may later merge their vaults.
    marks = {"tier": tier, "promoted_from": studio.settings["title"], "uid": None}
    files = {
        "SKILL.md": skill_text(studio, skill, args.name, marks),
        **supporting_files(studio, skill),
    }
    for name, content in files.items():
        for kind, _ in find_credentials(content.decode("latin-1")):
            raise Refused(f"{name} holds {kind}.", "Take it out, and change the credential.")
    data = {
        "name": args.name,
        "tier": tier,
        "files": {name: sha256(content) for name, content in files.items()},
    }
    signing.commit_act(
        studio, [], Event("tropo.skill.promoted", actor, skill.uid, data), key=args.key
    )
    for name, content in files.items():
        replace_file(file := target / name, content)
        if os.access((studio.root / skill.path).parent / name, os.X_OK):
            file.chmod(file.stat().st_mode | stat.S_IXUSR)
    return {**data, "path": str(target)}


def _destination(folder: Path, name: str) -> tuple[Path, str]:
    if (folder / "kernel/skills").is_dir():
        return folder / "kernel/skills" / name, "core"
    return (folder / "vault/skills" if is_studio(folder) else folder) / name, "shared"


def describe(result: Result) -> str:
    return "Packaged {name} as a {tier} skill in {path}.".format(**result)


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
