"""Replace the kernel with that of a checkout, an installed package or another Studio.

Touches only files that were shipped, stops at one that you changed, tries the new kernel and its
format migrations on a copy, and then lands everything at once with a receipt. In a terminal it
shows the changes and asks first. Anyone may preview; only a principal updates or rolls back.

Example:
    update_kernel ~/src/tropo-studio --dry-run
    update_kernel ~/src/tropo-studio --as ada
    update_kernel --rollback --as ada

Notes:
- It never fetches. A preview runs none of the source's code. An update does, with your rights.
- It also stops at a source with an older format, a missing migration or folder, or a kernel that
  differs from its manifest; and at a kernel file that is a symbolic link. It puts back a deleted
  one.
- What it replaces is kept in .tropo-local/updates/, so only this machine can roll back; elsewhere,
  use --downgrade. The log is never rolled back, nor is a migration once a tool has written any
  file, or a hand has changed a migrated one.
- If it is killed, the next kernel tool to start finishes or discards it. A Studio's own script does
  not, so run any kernel tool first.

---
uid: "b7d41c09"
type: tool
hub: governance
---
"""

import re
import sys
from pathlib import Path

from common.cli import Arguments, Parser, Result, Tool, declare_key
from common.studio import Studio
from common.verbs import typed
from errors import BadInput, Call, Fix, Objection, Refused, refuse_if
from formats import plain_text
from ops import kernel_changes, kernel_swap, kernel_trial, kernels
from ops.kernel_changes import Facts
from ops.kernels import REQUIREMENTS, RUNNING_KERNEL
from rules.authority import principals
from rules.vault import federation, kernel
from rules.vault.kernel import MANIFEST
from store.events import Logged
from store.journal import Change

TEMPLATE = ".tropo/vault_template/"
SHOWN = 15


def declare(parser: Parser) -> None:
    what = parser.add_mutually_exclusive_group()
    what.add_argument("source", nargs="?", help="a folder (default: federation.yaml's upstream)")
    what.add_argument("--rollback", action="store_true", help="undo the latest update")
    what.add_argument("--finish", action="store_true", help="only settle an interrupted update")
    parser.add_argument("--dry-run", action="store_true", help="preview, and write nothing")
    parser.add_argument("--yes", action="store_true", help="do not ask, even in a terminal")
    parser.add_argument(
        "--replace-edited",
        action="store_true",
        help="replace kernel files that you changed; your versions go to recycle/",
    )
    parser.add_argument("--downgrade", action="store_true", help="accept an older version")
    declare_key(parser)


def run(studio: Studio, args: Arguments) -> Result:
    with studio.locked():  # taking the lock settles an interrupted write
        if args.finish:
            return {"action": "finish", "applied": False}
    if not args.dry_run:
        principals.require_principal(studio.actors.acting(args.actor), "change the kernel")
    return _roll_back(studio, args) if args.rollback else _update(studio, args)


def _update(studio: Studio, args: Arguments) -> Result:
    folder = Path(args.source).expanduser() if args.source else _default_source(studio)
    source = kernels.read_kernel(folder)
    version, stored_format = kernels.version_in(studio.root), _format(studio)
    if (
        kernels.version_order(source.version) < kernels.version_order(version)
        and not args.downgrade
    ):
        message = f"{source.folder} has version {source.version}, which is older than {version}."
        raise Refused(message, "Use a newer source, or add --downgrade (make: DOWNGRADE=1).")
    migrations = kernels.migrations_to(source, stored_format)
    shipped = kernel.shipped(studio)
    wanted = {**dict.fromkeys(shipped), **source.files, MANIFEST: kernel.manifest_of(source.files)}
    changes = kernel_changes.differences(studio, wanted)
    edited = [c for c in kernel_changes.unexpected(changes, shipped) if c.path != MANIFEST]
    facts: Facts = {
        "action": "update",
        "source": str(source.folder),
        "from": version,
        "to": source.version,
        "format": source.format,
        "migrations": migrations,
    }
    if not _goes_ahead(args, facts, changes, edited) or not (changes or migrations):
        return _report(facts, changes, edited)
    owned = kernel_trial.owned_files(studio.root) if migrations else {}
    changes += kernel_trial.try_out(studio.root, source, migrations, owned)
    with studio.locked():
        if migrations and kernel_trial.owned_files(studio.root) != owned:
            fix = "Pause the agents, then run the update again."
            raise Refused("The vault changed while its migration was prepared.", fix)
        return _apply(studio, args, facts, changes, edited)


def _roll_back(studio: Studio, args: Arguments) -> Result:
    undone = {event["data"].get("undoes") for event in studio.log.of_type(kernel.ROLLED_BACK)}
    updates = [e for e in studio.log.of_type(kernel.UPDATED) if e["data"]["id"] not in undone]
    if not updates:
        raise Refused("There is no update to roll back.", "See the receipts in vault/updates/.")
    update, data = updates[-1], updates[-1]["data"]
    rest = [e for e in studio.log.of_type(kernel.CONTINUED) if e["data"]["id"] == data["id"]]
    listed = (record for event in (update, *rest) for record in event["data"]["changes"])
    records = [r for r in listed if r["path"] not in (data["receipt"], *data["set_aside"])]
    before = kernel_swap.replaced_files(
        studio.root, data["id"], {r["path"]: r["before"] for r in records}
    )
    changes = kernel_changes.differences(studio, before)
    edited = kernel_changes.unexpected(changes, {r["path"]: r["after"] for r in records})
    if data["migrations"]:
        _require_no_later_work(studio, update, edited)
    facts: Facts = {
        "action": "rollback",
        "undoes": data["id"],
        "from": kernels.version_in(studio.root),
        "to": data["from"],
        "migrations": data["migrations"],
    }
    if not _goes_ahead(args, facts, changes, edited):
        return _report(facts, changes, edited)
    with studio.locked():
        return _apply(studio, args, facts, changes, edited)


def _default_source(studio: Studio) -> Path:
    if upstream := federation.upstream(studio):
        if re.match(r"[a-z+]+://|[\w.-]+@[\w.-]+:", upstream):
            update = Call("update_kernel", "THE_CLONE", by_person=True)
            raise BadInput(
                f"The upstream in federation.yaml is a URL, {upstream}, and updates never fetch.",
                Fix("Clone it yourself, look it over, and run ", update, "."),
            )
        return studio.root / Path(upstream).expanduser()
    if not RUNNING_KERNEL.is_relative_to(studio.kernel):  # run from a package or a checkout
        return RUNNING_KERNEL
    raise BadInput(
        "No source was given, and federation.yaml names no upstream.", kernels.NAME_A_SOURCE
    )


def _format(studio: Studio) -> int:
    stored = studio.settings.get("format")
    if not isinstance(stored, int):
        raise BadInput("STUDIO.md has no number as its `format`.", "Restore that line from git.")
    return stored


def _goes_ahead(args: Arguments, facts: Facts, changes: list[Change], edited: list[Change]) -> bool:
    if args.dry_run:
        return False
    if not args.replace_edited:
        fix = "Restore it, or add --replace-edited (make: REPLACE=1) to move yours to recycle/."
        refuse_if(Objection(f"{c.path} is not as it was shipped.", fix) for c in edited)
    if args.yes or args.json or not changes or not sys.stdin.isatty():
        return True
    print(describe(plain_text.inert(_report(facts, changes, edited))))
    print("Go ahead? [y/N] ", end="", flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise Refused("Nothing was changed.", "Run it again when you are ready.")
    return True


def _require_no_later_work(studio: Studio, update: Logged, edited: list[Change]) -> None:
    """The old kernel could not be trusted to read what was written in the new format."""
    later = (
        e for e in studio.log.after(update["clock"]) if not e["type"].startswith("tropo.kernel.")
    )
    paths = [change["path"] for event in later for change in event["data"].get("changes", ())]
    paths += [change.path for change in edited if not change.path.startswith(".tropo/")]
    if paths:
        raise Refused(
            f"That update changed the format, and {paths[0]} has been written in it since.",
            Fix("Update to a mended kernel instead: ", kernels.UPDATE_FROM_DIR, "."),
        )


def _apply(
    studio: Studio, args: Arguments, facts: Facts, changes: list[Change], edited: list[Change]
) -> Result:
    actor = studio.actors.acting(args.actor)
    landed = kernel_changes.land(studio, actor, facts, changes, edited, args.key)
    return {**_report(facts, changes, edited), **landed, "applied": True}


def _report(facts: Facts, changes: list[Change], edited: list[Change]) -> Result:
    ours = [change for change in changes if change.path.startswith(".tropo/")]
    return {
        **facts,
        "applied": False,
        "added": [c.path for c in ours if c.before is None],
        "changed": [c.path for c in ours if c.before is not None and c.after is not None],
        "removed": [c.path for c in ours if c.after is None],
        "migrated": [c.path for c in changes if not c.path.startswith(".tropo/")],
        "edited": [c.path for c in edited],
    }


def describe(result: Result) -> str:
    if result["action"] == "finish":
        return "No update is half done."
    groups = ("added", "changed", "removed", "migrations", "migrated", "edited")
    if not any(result[group] for group in groups):
        return f"The kernel is already the same as {result['source']} ({result['to']})."
    state = "Done" if result["applied"] else "Preview"
    lines = [f"{state}: {result['action']} from {result['from']} to {result['to']}."]
    for group in filter(result.get, groups):
        label = "Changed by you" if group == "edited" else group.capitalize()
        lines.append(f"{label} ({len(result[group]):,}):")
        lines += [f"  {path}" for path in result[group][:SHOWN]]
        if len(result[group]) > SHOWN:
            lines.append("  … (--json lists them all)")
    if not result["applied"]:
        return "\n".join(lines)
    lines += [f"Your version is now {path}" for path in result["set_aside"]]
    renewed = [*result["added"], *result["changed"]]
    for path in (path for path in renewed if path.startswith(TEMPLATE)):
        lines.append(
            f"{path.removeprefix(TEMPLATE)} is yours and was left. Compare it with {path}."
        )
    verbs = ["setup", "validate"] if REQUIREMENTS in renewed else ["validate"]
    steps = ", then ".join(f"`{typed(verb)}`" for verb in verbs)
    lines.append(f"Receipt: {result['receipt']}. Next: {steps}.")
    return "\n".join(lines)


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
