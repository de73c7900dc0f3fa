"""What a release is made of, and what must hold before it ships."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from common.entry import VAULT, Entry, sha256
from common.errors import Objection
from common.studio import Studio
from rules import ERROR, WARNING, Check, Problem, Write, authority, proof, receipts, runs, work

BUILT, SHIPPED = "tropo.release.built", "tropo.release.shipped"


class Contents(NamedTuple):
    release: Entry
    entries: list[Entry]  # its tasks, and the specs, decisions and documents that it includes
    runs: list[runs.Run]  # with those that are coupled to them
    gates: list[Entry]

    @property
    def checked(self) -> list[Entry]:
        """All that has checks or deliverables. A spec's checks are its gate's."""
        tasks = [e for e in self.entries if e.type == "task" and e.status != "cancelled"]
        return [self.release, *tasks, *self.gates]


def contents(studio: Studio, release: Entry) -> Contents:
    plans = filter(None, map(studio.index.find, release.texts("plan")))
    named = [uid for holder in (release, *plans) for uid in holder.texts("includes")]
    targeted = "type = 'task' AND area = 'vault' AND lower(json_extract(fields, '$.target')) = ?"
    entries = studio.index.select(targeted, release.text("version").lower(), order="title, uid")
    own = [
        run
        for run in runs.all_runs(studio)
        if run.uid in release.texts("runs") or release.uid in run.products(list(run.steps))
    ]
    family = {member.uid: member for run in own for member in runs.family(studio, run)}
    named += [uid for run in family.values() for uid in run.products(list(run.steps))]
    entries += filter(None, map(studio.index.find, named))
    gates = (studio.index.find(uid) for run in family.values() for uid in run.gates.values())
    return Contents(
        release,
        list({entry.uid: entry for entry in entries if entry.uid != release.uid}.values()),
        list(family.values()),
        list(filter(None, gates)),
    )


def checks(studio: Studio, found: Contents) -> dict[Path, list[str]]:
    """Each command once, by the folder that it runs in."""
    by_folder: dict[Path, dict[str, None]] = {}
    for entry in found.checked:
        for command in entry.texts("checks"):
            by_folder.setdefault(receipts.folder_of(studio, entry), {})[command] = None
    return {folder: list(commands) for folder, commands in by_folder.items()}


def shipment(studio: Studio, found: Contents) -> dict[str, str]:
    """The hash of each deliverable now."""
    hashes: dict[str, str] = {}
    for entry in found.checked:
        now = receipts.deliverable_hashes(studio, entry, receipts.folder_of(studio, entry))
        for name in entry.texts("deliverables"):
            is_taken = hashes.get(name, now[name]) != now[name]  # by a file of another repo
            hashes[f"{name} ({entry.uid})" if is_taken else name] = now[name]
    return hashes


def built_hash(studio: Studio, found: Contents) -> str:
    """Of what ships and what it is judged by. It leaves out how far the work has come."""
    parts = [
        shipment(studio, found),
        sorted(command for commands in checks(studio, found).values() for command in commands),
        sorted(entry.uid for entry in found.entries),
        sorted(run.uid for run in found.runs),
    ]
    return "v1:" + sha256(json.dumps(parts, sort_keys=True).encode())


def unfinished(studio: Studio, found: Contents) -> Iterator[Objection]:
    release = found.release
    is_excused = release.fields.get("without_pipeline") is True
    if not found.runs and not (
        is_excused and authority.is_authorised(studio, release, "without_pipeline")
    ):
        yield Objection(
            f"{release.label} comes from no pipeline run.",
            f"Name one with `edit {release.uid} --set runs=UID`, or have a principal run"
            f" `edit {release.uid} --set without_pipeline=yes`.",
        )
    for run in found.runs:
        if run.status != "done":
            fix = f"`run_pipeline next {run.uid}` says what is left."
            yield Objection(f"The {run.pipeline} run {run.label} is {run.status}, not done.", fix)
    tasks = [entry for entry in found.entries if work.is_work(studio, entry)]
    for uid in sorted(proof.unfinished(studio, (task.uid for task in tasks))):
        fix = "Finish it, or take it out of this release."
        yield Objection(f"{studio.index.get(uid).label} is not proven done.", fix)
    for name, digest in shipment(studio, found).items():
        if digest == receipts.MISSING:
            yield Objection(f"The deliverable {name} does not exist.", "Restore it.")


def unsigned(studio: Studio, found: Contents) -> Iterator[Objection]:
    release = found.release
    build = f"Run `ship_release {release.uid} --build`."
    builds = [e for e in studio.log.history(release.uid) if e["type"] == BUILT]
    if release.status != "built" or not builds:
        yield Objection(f"{release.label} has not been built.", build)
    elif release.text("built_hash") != built_hash(studio, found):
        yield Objection("What ships has changed since the release was built.", build)
    if not authority.approval(studio, release):
        fix = f"Once it is built, ask the principal to run `make approve ID={release.uid}`."
        yield Objection(f"No principal has signed off {release.label} as it is now.", fix)


def by_ship_release(studio: Studio, write: Write) -> Iterator[Objection]:
    flag = " --build" if write.after.status == "built" else ""
    fix = f"Run `ship_release {write.after.uid}{flag}`."
    yield Objection(f"Only `ship_release` makes a release {write.after.status}.", fix)


def shipped_stays(studio: Studio, write: Write) -> Iterator[Objection]:
    before = write.before
    if before and (before.type, before.status) == ("release", "shipped"):
        filing = write.changed_fields() and set(write.changed_fields()) <= {"state", "tags"}
        if not filing:
            yield Objection(f"{before.label} has shipped.", "Put the change in a new release.")


def typed_states(studio: Studio) -> Iterator[Problem]:
    for release in studio.index.entries("release"):
        history = studio.log.history(release.uid)
        kind = {"built": BUILT, "shipped": SHIPPED}.get(release.status)
        acts = [e for e in history if e["type"] == kind and e.get("subject") == release.uid]
        if kind == SHIPPED:
            signed = {e["id"] for e in history if e["type"] == authority.APPROVED}
            acts = [e for e in acts if e["data"].get("approval") in signed]
        if kind and not acts and not work.story(studio, release).imported:
            message = f"`{release.status}` was typed by hand: `ship_release` never made it so"
            fix = f"Set it back to `planned`, and run `ship_release {release.uid} --build`."
            yield Problem(release.path, message, fix, "status")


def changed_evidence(studio: Studio) -> Iterator[Problem]:
    for event in studio.log.of_type(SHIPPED):
        for change in event["data"].get("changes", ()):
            page = studio.index.find(str(change.get("uid")))
            is_intact = page and page.area == VAULT and page.hash == change.get("after")
            if change.get("uid") == event["data"].get("evidence") and not is_intact:
                message = "this is not the evidence page that shipping wrote"
                yield Problem(change["path"], message, "Restore it from git.")


GATES = {"by-ship-release": by_ship_release}
GUARDS = [shipped_stays]
CHECKS = [
    Check("release.typed", ERROR, "A release was marked built or shipped by hand", typed_states),
    Check("release.evidence", WARNING, "A release's evidence page was changed", changed_evidence),
]
