"""Replace the kernel with that of a checkout, an installed package or another Studio.

Touches only files that were shipped, stops at one that you changed, tries the new kernel and its
format migrations on a copy, and then lands everything at once with a receipt. In a terminal it
shows the changes and asks first. Anyone may preview; only a principal updates or rolls back.

Example:
    update_kernel ~/src/tropo-studio --dry-run
    update_kernel ~/src/tropo-studio --as ada
    update_kernel --rollback --as ada

---
uid: "b7d41c09"
type: tool
hub: governance
---
"""

import io
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from common.changes import written
from common.cli import Arguments, Parser, Result, Tool, declare_key
from common.studio import Studio
from errors import BadInput, Objection, Refused, TropoError, refuse_if
from formats import editing, frontmatter, plain_text
from host import clock, files
from host.files import contents, replace_file
from ops.kernels import SOURCE, kernel_files, precompile
from ops.signing import commit_act
from rules.authority import principals
from rules.vault import federation, kernel
from rules.vault.kernel import MANIFEST
from store import journal
from store.database import DATABASE
from store.entry import content_hash
from store.events import LOG, Actor, Event, Logged
from store.journal import Change

RECEIPTS = "vault/updates"
KEPT = f"{journal.LOCAL}/updates"  # what each update replaced
UPDATER = f"{journal.LOCAL}/updater"  # common/__init__.py runs this copy after a kill
VERSION, REQUIREMENTS = ".tropo/VERSION", ".tropo/requirements.txt"
FORMAT_SOURCE, TEMPLATE = ".tropo/tools/common/commit.py", ".tropo/vault_template/"
MIGRATED_FOLDERS = ("vault", "agents", "recycle")
PARTS = ("tools", "capsules", "playbooks", "make", "vault_template")  # of every kernel
TRIAL_SECONDS = 600
MAX_MIGRATED = 4000  # one event must list them all
SHOWN = 15

_TOOL_PATH = r"\.tropo/tools/\w+\.py"
_REPORT_IT = "Use another source, or report this to the kernel's maintainers."
_NAME_A_SOURCE = "Name a checkout, an installed package or another Studio: `make update FROM=DIR`."


class Source(NamedTuple):
    folder: Path
    files: dict[str, bytes]  # by path in a Studio
    version: str
    format: int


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
    source = _read_source(Path(args.source).expanduser() if args.source else _default(studio))
    version, stored_format = _version(studio), _format(studio)
    if _order(source.version) < _order(version) and not args.downgrade:
        message = f"{source.folder} has version {source.version}, which is older than {version}."
        raise Refused(message, "Use a newer source, or add --downgrade (make: DOWNGRADE=1).")
    migrations = _migrations(source, stored_format)
    shipped = kernel.shipped(studio)
    wanted = {**dict.fromkeys(shipped), **source.files, MANIFEST: kernel.manifest_of(source.files)}
    changes = _differences(studio, wanted)
    edited = [c for c in _unexpected(changes, shipped) if c.path != MANIFEST]
    facts = {
        "action": "update",
        "source": str(source.folder),
        "from": version,
        "to": source.version,
        "format": source.format,
        "migrations": migrations,
    }
    if not _goes_ahead(args, facts, changes, edited) or not (changes or migrations):
        return _report(facts, changes, edited)
    owned = _owned_files(studio.root) if migrations else {}
    changes += _try_out(studio, source, migrations, owned)
    with studio.locked():
        if migrations and _owned_files(studio.root) != owned:
            fix = "Pause the agents, then run the update again."
            raise Refused("The vault changed while its migration was prepared.", fix)
        return _land(studio, args, kernel.UPDATED, facts, changes, edited)


def _roll_back(studio: Studio, args: Arguments) -> Result:
    undone = {event["data"].get("undoes") for event in studio.log.of_type(kernel.ROLLED_BACK)}
    updates = [e for e in studio.log.of_type(kernel.UPDATED) if e["data"]["id"] not in undone]
    if not updates:
        raise Refused("There is no update to roll back.", "See the receipts in vault/updates/.")
    update, data = updates[-1], updates[-1]["data"]
    records = [r for r in data["changes"] if r["path"] not in (data["receipt"], *data["set_aside"])]
    before = _kept_files(studio, data["id"], {r["path"]: r["before"] for r in records})
    changes = _differences(studio, before)
    edited = _unexpected(changes, {r["path"]: r["after"] for r in records})
    if data["migrations"]:
        _require_no_later_work(studio, update, edited)
    facts = {
        "action": "rollback",
        "undoes": data["id"],
        "from": _version(studio),
        "to": data["from"],
        "migrations": data["migrations"],
    }
    if not _goes_ahead(args, facts, changes, edited):
        return _report(facts, changes, edited)
    with studio.locked():
        return _land(studio, args, kernel.ROLLED_BACK, facts, changes, edited)


def _default(studio: Studio) -> Path:
    if upstream := federation.upstream(studio):
        if re.match(r"[a-z+]+://|[\w.-]+@[\w.-]+:", upstream):
            raise BadInput(
                f"The upstream in federation.yaml is a URL, {upstream}, and updates never fetch.",
                "Clone it yourself, look it over, and run `make update FROM=THE_CLONE`.",
            )
        return studio.root / Path(upstream).expanduser()
    if not SOURCE.is_relative_to(studio.kernel):  # run from a package or a checkout
        return SOURCE
    raise BadInput("No source was given, and federation.yaml names no upstream.", _NAME_A_SOURCE)


def _read_source(given: Path) -> Source:
    places = (given, given / ".tropo", given / "tropo_studio")
    folder = next((p for p in places if (p / "tools/common/commit.py").is_file()), None)
    if folder is None:
        raise BadInput(f"{given} holds no Tropo Studio kernel.", _NAME_A_SOURCE)
    files = {path: file.read_bytes() for path, file in kernel_files(folder).items()}
    if not (folder / "kernel").is_dir():  # a Studio passes on only what it was shipped
        hashes = kernel.listed(contents(folder / Path(MANIFEST).name))
        altered = [p for p in hashes if p not in files or content_hash(files[p]) != hashes[p]]
        if altered or not hashes:
            message = f"The kernel in {given} is not as shipped: {(altered or [MANIFEST])[0]}."
            raise Refused(message, "Run `make validate` there and mend it, or use another source.")
        files = {path: files[path] for path in hashes}
    for part in PARTS:  # or the update would take it for removed
        if not any(path.startswith(f".tropo/{part}/") for path in files):
            raise BadInput(f"The kernel in {given} has no {part}.", "Use a complete copy of it.")
    stated = re.search(rb"(?m)^FORMAT = (\d+)", files.get(FORMAT_SOURCE, b""))
    version = frontmatter.decode(files.get(VERSION, b"")).strip()
    if not (stated and version):
        raise BadInput(f"The kernel in {given} states no version or format.", _NAME_A_SOURCE)
    return Source(folder.resolve(), files, version, int(stated[1]))


def _version(studio: Studio) -> str:
    return frontmatter.decode(files.contents(studio.root / VERSION) or b"unknown").strip()


def _order(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)[:3]]


def _format(studio: Studio) -> int:
    stored = studio.settings.get("format")
    if not isinstance(stored, int):
        raise BadInput("STUDIO.md has no number as its `format`.", "Restore that line from git.")
    return stored


def _migrations(source: Source, stored_format: int) -> list[str]:
    """The script that leads to each format between the Studio's and the source's."""
    if source.format < stored_format:
        raise Refused(
            f"This Studio has format {stored_format}, and that kernel writes {source.format}.",
            "Use a newer source. To undo an update, run `make rollback`.",
        )
    scripts = []
    for number in range(stored_format + 1, source.format + 1):
        found = [p for p in source.files if re.fullmatch(rf"\.tropo/migrations/{number}-.+\.py", p)]
        if len(found) != 1:
            message = f"{source.folder} has {len(found)} migrations to format {number}, not one."
            raise Refused(message, "Use a complete release as the source.")
        scripts += found
    return scripts


def _differences(studio: Studio, wanted: Mapping[str, bytes | None]) -> list[Change]:
    every = (written(studio, path, content) for path, content in sorted(wanted.items()))
    changes = [change for change in every if change.before != change.after]
    fix = "Remove the link, and run this again; what it points to is left alone."
    links = (change.path for change in changes if (studio.root / change.path).is_symlink())
    refuse_if(Objection(f"{path} is a symbolic link.", fix) for path in links)
    return changes


def _hash(content: bytes | None) -> str | None:
    return None if content is None else content_hash(content)


def _unexpected(changes: list[Change], expected: Mapping[str, str | None]) -> list[Change]:
    """Those that would destroy something that we did not put there."""
    return [
        c for c in changes if _hash(c.before) not in (None, expected.get(c.path), _hash(c.after))
    ]


def _goes_ahead(
    args: Arguments, facts: Result, changes: list[Change], edited: list[Change]
) -> bool:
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


def _owned_files(root: Path) -> dict[str, bytes]:
    """What a migration may change."""
    files = [
        root / "STUDIO.md",
        *(f for name in MIGRATED_FOLDERS for f in (root / name).rglob("*")),
    ]
    paths = (f.relative_to(root).as_posix() for f in files if f.is_file() and not f.is_symlink())
    skipped = (DATABASE, "vault/attachments/", f"{RECEIPTS}/")
    return {
        path: (root / path).read_bytes()
        for path in paths
        if not path.startswith(skipped) and "/__pycache__/" not in path
    }


def _try_out(
    studio: Studio, source: Source, migrations: list[str], owned: dict[str, bytes]
) -> list[Change]:
    """Run the new kernel and its migrations in a scratch Studio. Returns what they changed."""
    settings = (studio.root / "STUDIO.md").read_bytes()
    with tempfile.TemporaryDirectory(prefix="tropo-update-") as scratch:
        trial = Path(scratch)
        (trial / "vault/files").mkdir(parents=True)
        for path, content in {"STUDIO.md": settings, **owned, **source.files}.items():
            files.replace_file(trial / path, content, durable=False)
        tools = [Path(path).stem for path in source.files if re.fullmatch(_TOOL_PATH, path)]
        _run_in(trial, source, "The new kernel does not start", "-c", f"import {', '.join(tools)}")
        for number, script in enumerate(migrations, source.format - len(migrations) + 1):
            _run_in(trial, source, f"The migration {script} failed", script)
            text = frontmatter.decode((trial / "STUDIO.md").read_bytes())
            (trial / "STUDIO.md").write_bytes(
                editing.with_fields(text, {"format": number}).encode()
            )
        _require_readable(trial, source)
        migrated = _owned_files(trial) if migrations else {}
    if migrated.get(LOG) != owned.get(LOG):
        fix = "Tell the kernel's maintainers: a migration changes files and never history."
        raise Refused("A migration changed the log, so nothing was updated.", fix)
    paths = sorted(path for path in {*owned, *migrated} if owned.get(path) != migrated.get(path))
    if len(paths) > MAX_MIGRATED:
        raise Refused(
            f"The migration changes {len(paths):,} files; this updater can land {MAX_MIGRATED:,}.",
            f"Try the source's own: `python3 {source.folder}/tools/update_kernel.py --studio DIR`.",
        )
    return [Change(path, owned.get(path), migrated.get(path)) for path in paths]


def _require_readable(trial: Path, source: Source) -> None:
    """A capsule that cannot be read takes the gates of its type with it."""
    _run_in(trial, source, "The new validate fails", ".tropo/tools/validate.py", "--list")
    query = ".tropo/tools/query.py"
    answer = _run_in(trial, source, "The new query fails", query, "--limit=1", "--json")
    for broken in json.loads(answer)["unreadable"]:
        if broken["path"] in source.files:
            message = "The new {path} cannot be read, so nothing was updated: {message}."
            raise Refused(message.format(**broken), _REPORT_IT)


def _run_in(trial: Path, source: Source, failure: str, *arguments: str) -> str:
    places = {"TROPO_STUDIO": str(trial), "PYTHONPATH": str(trial / ".tropo/tools")}
    try:
        done = subprocess.run(
            [sys.executable, *arguments],
            cwd=trial,
            env=os.environ | places,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=TRIAL_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        done = subprocess.CompletedProcess(
            arguments, 1, "", f"it took over {TRIAL_SECONDS} seconds"
        )
    if done.returncode:
        lines = [line for line in done.stderr.splitlines() if line and not line.startswith("Fix:")]
        cause = lines[-1] if lines else done.stdout[-300:].strip() or f"exit code {done.returncode}"
        fix = _REPORT_IT
        if "ModuleNotFoundError" in cause or "Python package" in cause:
            wanted = kernel_files(source.folder).get(REQUIREMENTS)
            fix = f"If it needs a new package: `{sys.executable} -m pip install -r {wanted}`."
        raise Refused(f"{failure}, so nothing was updated: {cause}", fix)
    return done.stdout


def _kept_files(
    studio: Studio, name: str, hashes: Mapping[str, str | None]
) -> dict[str, bytes | None]:
    """What an update replaced, checked against what the log says that it replaced."""
    try:
        with zipfile.ZipFile(studio.root / KEPT / f"{name}.zip") as archive:
            files = {path: archive.read(path) if was else None for path, was in hashes.items()}
    except (FileNotFoundError, KeyError, zipfile.BadZipFile):
        files = {}
    if {path: _hash(content) for path, content in files.items()} != hashes:
        raise Refused(
            f"{KEPT}/{name}.zip, which holds what that update replaced, is missing or damaged.",
            "Roll back on the machine that updated, or `make update FROM=OLD_KERNEL DOWNGRADE=1`.",
        )
    return files


def _require_no_later_work(studio: Studio, update: Logged, edited: list[Change]) -> None:
    """The old kernel could not be trusted to read what was written in the new format."""
    later = studio.log.select("clock > ? AND type NOT LIKE 'tropo.kernel.%'", update["clock"])
    paths = [change["path"] for event in later for change in event["data"].get("changes", ())]
    paths += [change.path for change in edited if not change.path.startswith(".tropo/")]
    if paths:
        raise Refused(
            f"That update changed the format, and {paths[0]} has been written in it since.",
            "Update to a mended kernel instead: `make update FROM=DIR`.",
        )


def _land(
    studio: Studio,
    args: Arguments,
    kind: str,
    facts: Result,
    changes: list[Change],
    edited: list[Change],
) -> Result:
    """Needs the lock."""
    actor, name = studio.actors.acting(args.actor), os.urandom(4).hex()
    aside = [
        Change(f"recycle/{clock.today()}/kernel-{name}/{c.path}", None, c.before) for c in edited
    ]
    facts = facts | {
        "id": name,
        "receipt": f"{RECEIPTS}/{clock.today()}-{name}.md",
        "set_aside": [change.path for change in aside],
    }
    receipt = written(studio, facts["receipt"], _receipt(actor, facts, changes))
    if kind == kernel.UPDATED:
        _keep(studio.root / KEPT / f"{name}.zip", changes)
    _prepare_for_a_kill(studio.root, changes)
    # Additions first and removals last, so that every script can start as far as `common`.
    ordered = sorted(changes, key=lambda c: (c.after is None, c.before is not None))
    # The source's path is this machine's business, and the log is shared.
    event = Event(kind, actor, data={k: v for k, v in facts.items() if k != "source"})
    studio.has_written = False
    try:
        commit_act(studio, [*aside, *ordered, receipt], event, key=args.key)
    except (TropoError, ImportError):
        if not studio.has_written:  # once it has landed, only this old code's reindexing can fail
            raise
    precompile(studio.root)
    return _report(facts, changes, edited) | {"applied": True}


def _keep(archive: Path, changes: list[Change]) -> None:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as files:
        for change in changes:
            if change.before is not None:
                files.writestr(change.path, change.before)
    replace_file(archive, packed.getvalue())


def _prepare_for_a_kill(root: Path, changes: list[Change]) -> None:
    """Half of one kernel may not run with half of another, so keep one whole set of tools."""
    if Path(__file__).resolve().parent != root / UPDATER:
        shutil.rmtree(root / UPDATER, ignore_errors=True)
        shutil.copytree(SOURCE / "tools", root / UPDATER, ignore=shutil.ignore_patterns("*cache__"))
    # Python takes a file of the same size, written in the same second, for the same file.
    for script in (root / change.path for change in changes if change.path.endswith(".py")):
        for compiled in script.parent.glob(f"__pycache__/{script.stem}.*.pyc"):
            compiled.unlink(missing_ok=True)


def _receipt(actor: Actor, facts: Result, changes: list[Change]) -> str:
    lines = [
        "# Kernel {action} from {from} to {to}".format(**facts),
        "",
        f"- Id: {facts['id']}",
        f"- By: {actor.name}",
        f"- Time: {clock.timestamp()}",
        *([f"- Undoes: {facts['undoes']}"] if "undoes" in facts else []),
        *(f"- Migration: `{script}`" for script in facts["migrations"]),
        *(f"- Set aside: `{path}`" for path in facts["set_aside"]),
        "",
        "| File | SHA-256 before | SHA-256 after |",
        "|---|---|---|",
        *(f"| `{c.path}` | {_hash(c.before) or ''} | {_hash(c.after) or ''} |" for c in changes),
    ]
    return "\n".join(lines) + "\n"


def _report(facts: Result, changes: list[Change], edited: list[Change]) -> Result:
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
        return "The kernel is already the same as {source} ({to}).".format(**result)
    state = "Done" if result["applied"] else "Preview"
    lines = ["{0}: {action} from {from} to {to}.".format(state, **result)]
    for group in filter(result.get, groups):
        label = "Changed by you" if group == "edited" else group.capitalize()
        lines.append(f"{label} ({len(result[group]):,}):")
        lines += [f"  {path}" for path in result[group][:SHOWN]]
        lines += ["  … (--json lists them all)"] if len(result[group]) > SHOWN else []
    if not result["applied"]:
        return "\n".join(lines)
    lines += [f"Your version is now {path}" for path in result["set_aside"]]
    renewed = [*result["added"], *result["changed"]]
    for path in (path for path in renewed if path.startswith(TEMPLATE)):
        lines.append(
            f"{path.removeprefix(TEMPLATE)} is yours and was left. Compare it with {path}."
        )
    steps = ["`make setup`"] * (REQUIREMENTS in renewed) + ["`make validate`"]
    lines.append(f"Receipt: {result['receipt']}. Next: {', then '.join(steps)}.")
    return "\n".join(lines)


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
