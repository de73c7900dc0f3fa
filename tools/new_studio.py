"""Make a Studio in a folder. Files that are already there are never overwritten.

Copies the kernel and the template and registers the principal. With --install it also makes the
Studio's Python environment and a git repository.

Example:
    new_studio ~/acme --principal ada --agent navigator --install

---
uid: "6f48a4e7"
type: tool
hub: governance
---
"""

import os
from contextlib import suppress
from pathlib import Path

from common.changes import mint_uid, written
from common.cli import Arguments, Parser, Result, Tool
from common.commit import FORMAT, commit
from common.studio import Studio
from errors import BadInput, Call, Fix, Refused
from formats import editing
from host import environment, git, installing
from host.files import contents, replace_file
from ops.kernels import RUNNING_KERNEL, files_below, kernel_files, precompile
from ops.mirrors import mirror_new_files
from ops.registering import registration
from rules.authority import registry
from rules.vault.kernel import MANIFEST, manifest_of
from store.events import LOG, Event


def declare(parser: Parser) -> None:
    parser.add_argument("dir", help="a new or an existing folder")
    parser.add_argument(
        "--principal", metavar="NAME", help="the human in charge (default: you, as git knows you)"
    )
    parser.add_argument("--name", help="the Studio's name (default: the folder's)")
    parser.add_argument("--agent", metavar="NAME", help="also register a first agent")
    parser.add_argument(
        "--install", action="store_true", help="make its environment and repository"
    )


def run(studio: Studio, args: Arguments) -> Result:
    root, principal = studio.root, args.principal or _own_name()
    registry.require_usable_name(principal, "human")
    if args.agent:
        registry.require_usable_name(args.agent, "agent")
        if args.agent.casefold() == principal.casefold():
            raise BadInput("The agent and the principal have one name.", "Give the agent another.")
    if contents(root / LOG) or (root / "STUDIO.md").exists():
        update = Call("update_kernel", by_person=True)
        fix = Fix("Choose another folder. To renew a Studio's kernel, run ", update, " there.")
        raise Refused(f"{root} already holds a Studio, or a STUDIO.md of its own.", fix)
    kept = _copy(root)
    if args.install:
        _install(root)
    with studio.locked():
        _found(studio, args.name or root.name, principal, args.agent)
    mirror_new_files(studio)
    if args.install:
        git.run(root, "init", "--quiet")  # a Studio works without git, so this may fail
    return {
        "path": str(root),
        "principal": principal,
        "agent": args.agent,
        "kept": kept,
        "installed": args.install,
    }


def _copy(root: Path) -> list[str]:
    """Returns the owner's files that stand where one of ours would go."""
    kernel = kernel_files(RUNNING_KERNEL)
    files = kernel | dict(files_below(RUNNING_KERNEL / "vault_template", ""))
    # It is written last, with the first event, so that an interrupted run can be repeated.
    del files["STUDIO.md"]
    kept = [
        p for p, source in files.items() if contents(root / p) not in (None, source.read_bytes())
    ]
    if clashes := [path for path in kept if path in kernel]:
        raise Refused(f"{root / clashes[0]} belongs to another kernel.", "Choose another folder.")
    for path, source in files.items():
        if not os.path.lexists(root / path):
            replace_file(root / path, source.read_bytes(), durable=False)
    (root / "vault/files").mkdir(parents=True, exist_ok=True)
    precompile(root)
    return kept


def _install(root: Path) -> None:
    installing.set_up(root)
    if not environment.has_packages():
        environment.hand_over(str(root))


def _found(studio: Studio, name: str, principal: str, agent: str | None) -> None:
    founder, changes, registered = registration(studio, None, principal, "human", principal=True)
    uid = mint_uid(studio)
    template = (RUNNING_KERNEL / "vault_template/STUDIO.md").read_text(encoding="utf-8")
    settings = editing.with_fields(template, {"uid": uid, "title": name, "format": FORMAT})
    created = Event("tropo.studio.created", founder, uid, {"name": name, "format": FORMAT})
    manifest = manifest_of(
        {path: file.read_bytes() for path, file in kernel_files(RUNNING_KERNEL).items()}
    )
    changes = [
        written(studio, "STUDIO.md", settings),
        written(studio, MANIFEST, manifest),
        *changes,
    ]
    commit(studio, changes, created, registered)
    if agent:
        _, changes, registered = registration(studio, founder, agent, "agent")
        commit(studio, changes, registered)


def _own_name() -> str:
    """The first name that git knows, since a login is often `root` or `user`."""
    import getpass

    with suppress(BadInput, IndexError):
        name = git.run(Path(), "config", "user.name").text.split()[0].lower()
        registry.require_usable_name(name, "human")
        return name
    return getpass.getuser()


def describe(result: Result) -> str:
    import shlex

    lines = [f"Made a Studio in {result['path']}, with {result['principal']} as its principal."]
    for path in result["kept"]:
        lines.append(f"Kept your {path}. Merge in .tropo/vault_template/{path} when you can.")
    steps = [f"cd {shlex.quote(result['path'])}"]
    if not result["installed"]:
        steps.append("make setup    # gives it its own Python environment")
    steps.append("make help     # what you can do here")
    if not result["agent"]:
        steps.append("make agent NAME=navigator")
    agent = result["agent"] or "navigator"
    advice = (
        f'Then start your AI harness in that folder and say: "You are {agent}. Read AGENTS.md."'
    )
    return "\n".join([*lines, "", "Next:", *(f"  {step}" for step in steps), advice])


TOOL = Tool(
    __file__, __doc__, declare, run, describe, root=lambda args: Path(args.dir).expanduser()
)

if __name__ == "__main__":
    TOOL.main()
