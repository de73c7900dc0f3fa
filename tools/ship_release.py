"""Build a release, and ship it once it is proven and signed off.

--build fixes what ships and asks for a principal's sign-off. Shipping validates the Studio afresh,
verifies the log and runs every check again, and a refusal lists all that is missing. It writes the
release notes and an evidence page, and sends nothing anywhere.

Example:
    ship_release 3fa9 --build
    ship_release 3fa9 --dry-run
    ship_release 3fa9

Notes:
- It needs a run, of any pipeline, that no other release has shipped, or a principal's
  `without_pipeline`; every run done with its gates intact; every task proven; every deliverable
  present; a version that is new to the project; and a principal's approval of a build that has not
  changed since. A skipped step's checks are waived.
- A deliverable that changed after its task closed is named, and does not stop it.
- A closed run cannot be retried. If one of its checks is obsolete, release from a new run.

---
uid: "5b1b0e1e"
type: tool
hub: work
---
"""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

from common import terminal
from common.changes import edited, mint_uid, new_entry
from common.cli import Arguments, Parser, Result, Tool
from common.commit import commit
from common.studio import Studio
from common.verbs import worded
from errors import BadInput, Call, Fix, Objection, Refused, refuse_if
from formats.markdown_text import Markdown, filler, link
from host import clock
from ops import checks
from rules import ERROR
from rules.authority import approvals, signatures
from rules.process import releases, run_gates, runs
from rules.process.releases import Contents
from rules.proof import receipts, standing
from rules.work import worklog
from store.entry import VAULT
from store.events import Actor, Event, Logged
from views import findings, run_progress


def declare(parser: Parser) -> None:
    parser.add_argument("uid", help="a release's uid, or a unique prefix of it")
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--build", action="store_true", help="fix what ships, for the sign-off")
    action.add_argument("--dry-run", action="store_true", help="try every gate and ship nothing")


def run(studio: Studio, args: Arguments) -> Result:
    actor = studio.actors.acting(args.actor)
    if args.build:
        with studio.locked():
            return _build(studio, actor, _contents(studio, args.uid))
    found = _contents(studio, args.uid)
    objections = [*releases.unfinished(studio, found), *releases.unsigned(studio, found)]
    objections += _unsound(studio)
    outcomes: list[checks.Outcome] = []
    for folder, commands in releases.checks(studio, found).items():
        if folder.is_dir():
            outcomes += checks.run_checks(studio, commands, folder)
        else:
            objections.append(Objection(f"{folder} is not on this machine.", "Clone it there."))
    for outcome in filter(checks.has_failed, outcomes):
        last_line = checks.last_line(outcome)
        message = f"The check `{outcome['command']}` fails on what ships. {last_line}"
        objections.append(Objection(message.strip(), "Mend the work, and build again."))
    refuse_if(objections)
    if args.dry_run:
        return {**found.release.summary(), "shipped": False, "checks": outcomes}
    with studio.locked():  # the checks ran without it, so all else is asked again
        found = _contents(studio, args.uid)
        refuse_if([*releases.unfinished(studio, found), *releases.unsigned(studio, found)])
        return _ship(studio, actor, found, outcomes)


def _contents(studio: Studio, reference: str) -> Contents:
    release = studio.index.get(reference)
    if (release.type, release.area) != ("release", VAULT) or not release.text("version"):
        fix = Fix("Make one with ", Call("create", "release", "TITLE", "--set", "version=1.0"), ".")
        raise BadInput(f"{release.label} is not a release with a `version`.", fix)
    if any(event["type"] == releases.SHIPPED for event in studio.log.history(release.uid)):
        raise Refused(f"{release.label} is shipped.", "Make a new release.")
    if release.locked or release.status == "cancelled":
        state = "locked" if release.locked else "cancelled"
        raise Refused(f"{release.label} is {state}.", "Make a new release.")
    return releases.contents(studio, release)


def _unsound(studio: Studio) -> Iterator[Objection]:
    with closing(Studio(studio.root, studio.tool, uncached=True)) as afresh:
        errors = [f for f in findings.all_findings(afresh) if f["severity"] == ERROR]
    in_log = [finding for finding in errors if finding["check"].startswith("log.")]
    for found, what, tool in (
        (in_log, "The log does not verify", "verify_log"),
        ([f for f in errors if f not in in_log], "The Studio does not validate", "validate"),
    ):
        if found:
            first = "{path}:{line}: {message}".format(**found[0])
            more = f", and {len(found) - 1} more" if len(found) > 1 else ""
            fix = Fix("Run ", Call(tool), ", and do as it says.")
            yield Objection(f"{what}: {first}{more}.", fix)


def _build(studio: Studio, actor: Actor, found: Contents) -> Result:
    release, shipment = found.release, releases.shipment(studio, found)
    fields = {"status": "built", "built_hash": releases.built_hash(studio, found)}
    event = Event(releases.BUILT, actor, release.uid, {"deliverables": shipment})
    commit(studio, [edited(studio, release, fields)], event)
    return {
        **studio.index.get(release.uid).summary(),
        "shipped": False,
        "built_hash": fields["built_hash"],
        "deliverables": shipment,
        "holds": [entry.summary() for entry in found.entries],
        "changed_since": sorted(set().union(*releases.changed_since(studio, found).values())),
        "missing": [
            {"message": each.message, "fix": worded(each.fix)}
            for each in releases.unfinished(studio, found)
        ],
    }


def _ship(studio: Studio, actor: Actor, found: Contents, outcomes: list[checks.Outcome]) -> Result:
    release, sign_off = found.release, approvals.approval(studio, found.release)
    assert sign_off
    changed = releases.changed_since(studio, found)
    facts: dict[str, Any] = {
        "release": release,
        "version": release.text("version"),
        "time": clock.timestamp(),
        "shipper": actor.name,
        "sign_off": sign_off,
        "trust": signatures.trust(studio).level,
        "heads": studio.log.heads(),
        "deliverables": releases.shipment(studio, found),
        "outcomes": outcomes,
        "summary": Markdown(studio.body(release)),
        "tasks": list(_tasks(studio, found)),
        "others": [entry for entry in found.entries if not worklog.is_work(studio, entry)],
        "runs": [(run, list(_steps(studio, run, changed))) for run in found.runs],
        "link": lambda entry: link(entry.title, entry.path, "vault/files"),
    }
    pages = {"notes": mint_uid(studio), "evidence": mint_uid(studio)}
    fill, changes = filler(studio.kernel / "views"), []
    for name, title in (("notes", "Release notes"), ("evidence", "Evidence")):
        place = {"status": "published", "member_of": release.texts("member_of") or None}
        fields = {"uid": pages[name], **place, "refs": [release.uid]}
        body = fill(f"release-{name}", facts)
        changes.append(
            new_entry(studio, actor, "document", f"{title}: {release.title}", fields, body)
        )
    stamp = {"status": "shipped", "shipped_at": facts["time"], **pages}
    data = {**pages, "approval": sign_off["id"], "deliverables": facts["deliverables"]}
    data["runs"] = [run.uid for run in found.runs]
    data["checks"] = [{k: v for k, v in each.items() if k != "tail"} for each in outcomes]
    event = Event(releases.SHIPPED, actor, release.uid, data)
    commit(studio, [edited(studio, release, stamp), *changes], event)
    return {**studio.index.get(release.uid).summary(), "shipped": True, **pages, "checks": outcomes}


def _tasks(studio: Studio, found: Contents) -> Iterator[Result]:
    done = [e for e in found.entries if worklog.is_work(studio, e) and e.status == "done"]
    proofs = standing.proofs(studio, done)
    for task in done:
        workers = sorted(map(studio.actors.name_of, worklog.story(studio, task).workers))
        grounds = [*receipts.decisive(studio, task).values(), approvals.approval(studio, task)]
        yield {
            "entry": task,
            "by": ", ".join(workers) or proofs[task.uid].by,
            "proof": proofs[task.uid].label,
            "grounds": [_ground(event) for event in grounds if event],
        }


def _steps(studio: Studio, run: runs.Run, changed: dict[str, list[str]]) -> Iterator[Result]:
    for step in run_progress.view(studio, run)["steps"]:
        if names := changed.get(run.gates.get(step["id"], "")):
            step["state"] += f", {', '.join(names)} changed since"
        yield {**step, "grounds": [_ground(e) for e in run_gates.evidence(studio, run, step["id"])]}


def _ground(event: Logged) -> str:
    data = event["data"]
    what = f"{data['verdict']} in receipt {data['receipt']}" if "receipt" in data else "approved"
    return f"{what} by {event['actorname']}, event {event['digest'][:12]}"


def describe(result: Result) -> str:
    label = '{uid} "{title}"'.format(**result)
    if "built_hash" in result:
        lines = [f"Built {label}: {terminal.count(len(result['deliverables']), 'deliverable')}."]
        held = ((each["uid"], each["type"], each["title"]) for each in result["holds"])
        lines.append(
            terminal.table(held, "  ") or "  It holds nothing: no task has it as `target`."
        )
        lines += (f"Changed since it was verified: {name}" for name in result["changed_since"])
        lines += (f"Before it can ship: {each['message']}" for each in result["missing"])
        approve = Call("approve", result["uid"], by_person=True)
        ship = Call("ship_release", result["uid"])
        lines.append(worded(Fix("Next: ", approve, ", then ", ship, ".")))
        return "\n".join(lines)
    passed = f"{terminal.count(len(result['checks']), 'check')} passed"
    if not result["shipped"]:
        return f"{label} could ship: {passed}, and every gate is open."
    return f"Shipped {label}: {passed}. Notes: {result['notes']}. Evidence: {result['evidence']}."


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
