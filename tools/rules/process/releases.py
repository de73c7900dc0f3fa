"""What a release is made of, and what must hold before it ships."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from common.studio import Studio
from errors import Call, Fix, Objection
from rules import ERROR, WARNING, Check, Problem, Write
from rules.authority import approvals, principals
from rules.process import run_gates, runs
from rules.proof import deliverables, standing
from rules.work import worklog
from store.entry import VAULT, Entry, sha256
from store.queries.process import targeted_at

BUILT, SHIPPED = "tropo.release.built", "tropo.release.shipped"


class Contents(NamedTuple):
    release: Entry
    entries: list[Entry]  # its tasks, and the specs, decisions and documents that it includes
    runs: list[runs.Run]  # with those that are coupled to them
    gates: list[Entry]  # but for those that a principal let a run skip
    checked: list[Entry]  # all that has checks or deliverables; a spec's checks are its gate's


def contents(studio: Studio, release: Entry) -> Contents:
    plans = filter(None, map(studio.index.find, release.texts("plan")))
    named = [uid for holder in (release, *plans) for uid in holder.texts("includes")]
    entries = targeted_at(studio.index, release.text("version"), worklog.types(studio))
    family = _runs_behind(studio, release)
    named += [uid for run in family for uid in run.products(run.steps)]
    entries += filter(None, map(studio.index.find, named))
    entries = list({entry.uid: entry for entry in entries if entry.uid != release.uid}.values())
    passed = (uid for r in family for name, uid in r.gates.items() if r.state(name) != "skipped")
    gates = list(filter(None, map(studio.index.find, passed)))
    tasks = [e for e in entries if worklog.is_work(studio, e) and e.status != "cancelled"]
    made = [
        runs.delivery(project, run.deliverables(run.steps))
        for run in family
        if (project := studio.index.find(run.project))
    ]
    return Contents(release, entries, family, gates, [release, *tasks, *gates, *made])


def _has_cut(run: runs.Run, release: Entry) -> bool:
    return release.uid in run.products(run.steps)


def _runs_behind(studio: Studio, release: Entry) -> list[runs.Run]:
    """Whole families, so that a finished doc run cannot stand in for the dev run above it."""
    own = [r for r in runs.all_runs(studio) if _has_cut(r, release) and r.status != "cancelled"]
    own += filter(None, (runs.replay(studio, uid) for uid in release.texts("runs")))
    families = (runs.family(studio, runs.head(studio, run)) for run in own)
    return list({run.uid: run for family in families for run in family}.values())


def checks(studio: Studio, found: Contents) -> dict[Path, list[str]]:
    """Each command once, by the folder that it runs in."""
    by_folder: dict[Path, dict[str, None]] = {}
    for entry in found.checked:
        for command in entry.texts("checks"):
            by_folder.setdefault(deliverables.folder_of(studio, entry), {})[command] = None
    return {folder: list(commands) for folder, commands in by_folder.items()}


def shipment(studio: Studio, found: Contents) -> dict[str, str]:
    """The hash of each deliverable now."""
    hashes: dict[str, str] = {}
    for entry in found.checked:
        now = deliverables.hashes(studio, entry, deliverables.folder_of(studio, entry))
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
        is_excused and principals.is_authorised(studio, release, "without_pipeline")
    ):
        name_one = Call("edit", release.uid, "--set", "runs=UID")
        excuse = Call("edit", release.uid, "--set", "without_pipeline=yes")
        fix = Fix("Name one with ", name_one, ", or have a principal run ", excuse, ".")
        yield Objection(f"{release.label} comes from no pipeline run.", fix)
    yield from _misnamed(studio, found)
    yield from _already_shipped(studio, found)
    for run in found.runs:
        if run.status == "done":
            yield from run_gates.withdrawn(studio, run)
        else:
            message = f"The {run.pipeline} run {run.label} is {run.status}, not done."
            yield Objection(message, _how_to_finish(studio, release, run))
    tasks = [entry for entry in found.entries if worklog.is_work(studio, entry)]
    for uid in sorted(standing.unfinished(studio, (task.uid for task in tasks))):
        message = f"{studio.index.get(uid).label} is not proven done."
        yield Objection(message, "Finish it, or take it out of this release.")
    for name, digest in shipment(studio, found).items():
        if digest == deliverables.MISSING:
            yield Objection(f"The deliverable {name} does not exist.", "Restore it.")


def _how_to_finish(studio: Studio, release: Entry, run: runs.Run) -> str:
    if run.status != "cancelled":
        return Fix(Call("run_pipeline", "next", run.uid), " says what is left.")
    parent = runs.replay(studio, run.start["parent"] or "")
    if parent and parent.status == "active":
        return Fix("Start another with ", run_gates.retry_call(parent, run.pipeline), ".")
    return f"Take it out of the `runs` of {release.uid}, and name one that was finished."


def _misnamed(studio: Studio, found: Contents) -> Iterator[Objection]:
    """What was meant to be in the release must not drop out of it unnoticed."""
    release = found.release
    for holder in (release, *filter(None, map(studio.index.find, release.texts("plan")))):
        for field in ("runs", "plan", "includes"):
            for uid in holder.texts(field):
                if field == "runs" and not runs.replay(studio, uid):
                    what = "no run that `run_pipeline` started"
                elif field != "runs" and not studio.index.find(uid):
                    what = "not in this Studio"
                else:
                    continue
                remove = Call("edit", holder.uid, "--remove", f"{field}={uid}")
                fix = Fix("Correct it, or run ", remove, ".")
                yield Objection(f"`{field}` of {holder.label} names {uid}, {what}.", fix)


def _already_shipped(studio: Studio, found: Contents) -> Iterator[Objection]:
    """A run proves the releases that it cut, or else one release."""
    release = found.release
    cut = {runs.head(studio, run).uid for run in found.runs if _has_cut(run, release)}
    borrowed = [run for run in found.runs if not run.start["parent"] and run.uid not in cut]
    for event in studio.log.of_type(SHIPPED):
        earlier = studio.index.find(event["subject"])
        if earlier is None or earlier.uid == release.uid:
            continue
        if all(earlier.texts(name) == release.texts(name) for name in ("version", "member_of")):
            yield Objection(
                f"Version {release.text('version')} has already shipped, as {earlier.label}.",
                "Give this one another `version`, or make it a member of its own project.",
            )
        for run in borrowed:
            if run.uid in event["data"].get("runs", ()):
                start = Call("run_pipeline", "start", run.pipeline)
                yield Objection(
                    f"The run {run.label} has already shipped, in {earlier.label}.",
                    Fix("Take it out of `runs`, and run ", start, "."),
                )


def changed_since(studio: Studio, found: Contents) -> dict[str, list[str]]:
    """By task or gate, the deliverables that are no longer what its verifier saw."""
    judged = [*(e for e in found.entries if worklog.is_work(studio, e)), *found.gates]
    return {
        entry.uid: changed
        for entry in judged
        for written in worklog.story(studio, entry).receipts[-1:]
        if (changed := deliverables.changed_since(studio, entry, written))
    }


def unsigned(studio: Studio, found: Contents) -> Iterator[Objection]:
    release = found.release
    build = Fix("Run ", Call("ship_release", release.uid, "--build"), ".")
    builds = [e for e in studio.log.history(release.uid) if e["type"] == BUILT]
    if release.status != "built" or not builds:
        yield Objection(f"{release.label} has not been built.", build)
    elif release.text("built_hash") != built_hash(studio, found):
        yield Objection("What ships has changed since the release was built.", build)
    if not approvals.approval(studio, release):
        approve = Call("approve", release.uid, by_person=True)
        fix = Fix("Once it is built, ask the principal to run ", approve, ".")
        yield Objection(f"No principal has signed off {release.label} as it is now.", fix)


def by_ship_release(studio: Studio, write: Write) -> Iterator[Objection]:
    flags = ["--build"] if write.after.status == "built" else []
    fix = Fix("Run ", Call("ship_release", write.after.uid, *flags), ".")
    yield Objection(f"Only `ship_release` makes a release {write.after.status}.", fix)


def shipped_stays(studio: Studio, write: Write) -> Iterator[Objection]:
    before = write.before
    if before and (before.type, before.status) == ("release", "shipped"):
        changed = set(write.changed_fields())
        if not changed or changed - {"state", "tags"}:
            yield Objection(f"{before.label} has shipped.", "Put the change in a new release.")


def typed_states(studio: Studio) -> Iterator[Problem]:
    for release in studio.index.entries("release"):
        history = studio.log.history(release.uid)
        kind = {"built": BUILT, "shipped": SHIPPED}.get(release.status)
        acts = [e for e in history if e["type"] == kind and e.get("subject") == release.uid]
        if kind == SHIPPED:
            signed = {e["id"] for e in history if e["type"] == principals.APPROVED}
            acts = [e for e in acts if e["data"].get("approval") in signed]
        if kind and not acts and not worklog.story(studio, release).imported:
            message = f"`{release.status}` was typed by hand: `ship_release` never made it so"
            build = Call("ship_release", release.uid, "--build")
            fix = Fix("Set it back to `planned`, and run ", build, ".")
            yield Problem(release.path, message, fix, "status")


def changed_evidence(studio: Studio) -> Iterator[Problem]:
    for event in studio.log.of_type(SHIPPED):
        for change in event["data"].get("changes", ()):
            page = studio.index.find(str(change.get("uid")))
            is_intact = page and page.area == VAULT and page.hash == change.get("after")
            if change.get("uid") == event["data"].get("evidence") and not is_intact:
                message = "this is not the evidence page that shipping wrote"
                yield Problem(change["path"], message, "Restore it from git.")


def changed_after_shipping(studio: Studio) -> Iterator[Problem]:
    for event in studio.log.of_type(SHIPPED):
        release = studio.index.find(event["subject"])
        for sign_off in studio.log.matching(id=str(event["data"].get("approval"))):
            if release and (
                release.status != "shipped"
                or approvals.content_digest(studio, release) != sign_off["data"]["content"]
            ):
                message = "this release was changed by hand after it shipped"
                yield Problem(release.path, message, "Restore it from git.")


GATES = {"by-ship-release": by_ship_release}
GUARDS = [shipped_stays]
CHECKS = [
    Check("release.typed", ERROR, "A release was marked built or shipped by hand", typed_states),
    Check("release.evidence", WARNING, "A release's evidence page was changed", changed_evidence),
    Check("release.changed", WARNING, "A shipped release was changed", changed_after_shipping),
]
