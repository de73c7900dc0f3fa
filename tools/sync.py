"""Commit the Studio, merge what others have pushed, push, and report what `validate` finds.

Only the Studio's own changes are committed and pushed, and events that the log has lost are put
back first. Findings never hold up a backup, and do not change the exit code. A conflict or a
credential does: it exits with 1 and names the files. With no remote it only commits.

--peers does none of that. It files what the peers in federation.yaml publish as knowledge in their
names, and lists their skills. It writes nothing of theirs, and pushes nothing.

Example:
    sync
    sync --message "Before the offsite"
    sync --peers
    sync --repo-at ~/code/shop --project 3fa9

Notes:
- It leaves out editors' swap and backup files, .env, conflict copies and nested checkouts, and
  names an entry that was deleted by hand. A conflict is backed up on a branch only if you have no
  unpushed commits to other files. If others keep pushing, it gives up after three attempts.
- A Studio owns its folder, less any `repo` in it. It shares the folder if the repository is older,
  is a project's `repo`, or has src or a build file. Then it owns only .tropo/, vault/, recycle/,
  its agents' folders, STUDIO.md, TODO.md, INBOX.md, what its tools wrote, and `sync_also`.
- What you have staged stays staged. Your unpushed commits to other files are never pushed: the
  Studio's changes go up in a commit of their own, or not at all if the remote lacks the branch.
- It installs a merge driver, which `git pull` uses too. Where that would drop a `#` comment from
  the frontmatter, git merges the lines. Append-only files merge by union.
- Of several repos, --repo-at moves the one with that folder's name, or else the first.

---
uid: "cbe8d175"
type: tool
hub: link
---
"""

from pathlib import Path

from common import terminal
from common.answers import failures
from common.cli import Arguments, Parser, Result, Tool, declare_key, failure
from common.studio import Studio
from common.verbs import worded
from errors import BadInput, Call, Fix, Objection, Refused, TropoError
from formats import frontmatter
from host import clock
from host.files import replace_file
from ops import merging, placing
from ops.federation import reading
from ops.syncing import run_work
from ops.syncing.exchange import Exchange
from rules.vault import federation
from views import findings, findings_text, skips

LISTED = 100  # paths in each list of the result


def declare(parser: Parser) -> None:
    job = parser.add_mutually_exclusive_group()
    job.add_argument("--message", metavar="TEXT", help="the commit's message")
    job.add_argument(
        "--repo-at", metavar="DIR", help="only record where a repo lies on this machine"
    )
    job.add_argument(
        "--peers",
        nargs="*",
        metavar="NAME",
        help="only read what these peers publish; default: all",
    )
    parser.add_argument("--project", metavar="UID", help="whose repo; for --repo-at")
    job.add_argument(
        "--merge-entry",
        nargs=3,
        metavar=("BASE", "OURS", "THEIRS"),
        help="only merge two versions of an entry into OURS; git calls this",
    )
    parser.add_argument(
        "--allow-credentials", action="store_true", help="what looks like a credential is none"
    )
    declare_key(parser)


def run(studio: Studio, args: Arguments) -> Result:
    if args.merge_entry:
        return _merge_entry(*map(Path, args.merge_entry))
    if args.repo_at or args.project:
        return _place_repo(studio, args)
    if args.peers is not None:
        return _read_peers(studio, args)
    return _sync(studio, args)


def _sync(studio: Studio, args: Arguments) -> Result:

    message = args.message or f"Sync the Studio, {clock.today()}"
    exchange = Exchange(studio, message, args.allow_credentials)
    exchange.run()
    studio.refresh()
    run_work.fetch_waiting(studio)
    result = {
        **findings.report(findings.all_findings(studio), worded, limit=200),
        "committed": exchange.committed,
        "remote": exchange.remote or None,
        "conflicts": exchange.conflicts,
        "pushed": exchange.pushed,
        "restored": [{"cause": cause, "events": n} for cause, n in exchange.restored.items()],
        "deleted": exchange.deleted[:LISTED],
        "left_out": exchange.left_out[:LISTED],
        "unpushed": exchange.unpushed[:LISTED],
    }
    if exchange.conflicts:
        aside = exchange.back_up()
        saved = f" Your work is backed up on the branch {aside}." if aside else ""
        mend = "In each file keep what is right, delete the marker lines, and run "
        result |= failure(
            f"Both sides changed the same lines of {', '.join(exchange.conflicts)}.{saved}",
            Fix(mend, Call("sync", by_person=True), " again."),
        )
    return result


def _merge_entry(base: Path, ours: Path, theirs: Path) -> Result:
    """It reads nothing else and takes no lock, since a sync may hold that meanwhile."""
    texts = [frontmatter.decode(file.read_bytes()) for file in (base, ours, theirs)]
    try:
        replace_file(ours, merging.merged_entry(*texts).encode())
    except merging.Clash as clash:
        raise Refused(f"Both sides changed {clash}.", "Merge them by hand.") from None
    return {"merged": str(ours)}


def _place_repo(studio: Studio, args: Arguments) -> Result:

    if not (args.repo_at and args.project):
        raise BadInput(
            "--repo-at and --project go together.", "Try `--repo-at DIR --project 3fa9`."
        )
    folder = Path(args.repo_at).expanduser().resolve()
    if not folder.is_dir():
        raise BadInput(f"{folder} is not a folder.", "Clone the repository there first.")
    with studio.locked():
        actor = studio.actors.acting(args.actor)
        project = studio.index.get(args.project)
        if not project.texts("repo"):
            fix = Fix("Give it one with ", Call("edit", project.uid, "--set", "repo=DIR"), ".")
            raise BadInput(f"{project.label} has no `repo`.", fix)
        repo = placing.place(studio, actor, project, folder, args.key)
    return {"repo": repo, "path": str(folder)}


def _read_peers(studio: Studio, args: Arguments) -> Result:
    actor = studio.actors.acting(args.actor)
    named = dict(federation.place_of(studio, name) for name in args.peers)
    peers, unread = [], []
    for name, place in (named or federation.places(studio)).items():
        try:
            read = reading.read(studio, actor, name, place)
        except TropoError as error:
            unread.append(Objection(f"{name}: {error.message.rstrip('.')}.", error.fix))
            continue
        skipped = skips.listed(read.skipped, worded)
        peers.append({"name": name, **read._asdict(), "skipped": skipped})
    result: Result = {"peers": peers, "not_read": {} if named else federation.undeclared(studio)}
    return result | failures(unread)


def _describe_peers(result: Result) -> str:
    lines = [line for peer in result["peers"] for line in _describe_peer(peer)]
    for name, lack in result["not_read"].items():
        lines.append(f"{name} is not read until {federation.FILE} gives it {lack}.")
    if not lines and "error" not in result:
        return f"{federation.FILE} lists no peer with a `path` or a `url`, and `trust: read`."
    return "\n".join(lines)


def _describe_peer(peer: Result) -> list[str]:
    if not peer["publishes"] and not peer["withdrawn"]:
        return [f"{peer['name']} publishes nothing."]
    counts = (f"{peer[kind]:,} {kind}" for kind in ("added", "updated", "unchanged", "withdrawn"))
    lines = [f"{peer['name']}: {', '.join(counts)}"]
    for skill in peer["skills"]:
        state = skill["state"]
        if state == "offered" and skill["proposed"]:
            state = "proposed upstream"
        lines.append(f"  {skill['name']} ({state}): {terminal.shorten(skill['description'], 100)}")
        if state != "inherited":
            look = Call("promote", f"--from={peer['name']}", "--", skill["name"], by_person=True)
            lines.append(f"    A principal reads it with: {worded(look)}")
    return lines + skips.by_reason(peer["skipped"], len(peer["skipped"]))


def _some(paths: list[str]) -> str:
    return ", ".join(paths[:5]) + (" and more" if len(paths) > 5 else "")


def _warnings(result: Result) -> list[str]:
    lines = [
        f"Put back {terminal.count(each['events'], 'event')} that had gone: {each['cause']}."
        for each in result["restored"]
    ]
    if result["deleted"]:
        lines.append(f"Deleted by hand, and now only in git's history: {_some(result['deleted'])}.")
    if result["left_out"]:
        lines.append(f"Not the Studio's, so not committed: {_some(result['left_out'])}.")
        lines.append("To have a file or folder synced, list it under `sync_also` in STUDIO.md.")
    if result["unpushed"]:
        lines.append(f"Your commits to {_some(result['unpushed'])} are yours to `git push`.")
        if not result["pushed"] and not result["conflicts"]:
            lines.append("Until this branch is on the remote, the Studio has no backup there.")
    if not result["remote"]:
        lines.append("There is no remote, so this is no backup yet: `git remote add origin URL`.")
    return lines


def describe(result: Result) -> str:

    if "peers" in result:
        return _describe_peers(result)
    if "merged" in result:
        return f"Merged into {result['merged']}."
    if "repo" in result:
        return "On this machine, {repo} means {path}.".format(**result)
    lines = ["Committed." if result["committed"] else "Nothing new to commit."]
    if result["pushed"]:
        lines.append(f"Merged with {result['remote']} and pushed.")
    lines += (terminal.style(line, "yellow") for line in _warnings(result))
    return "\n".join([*lines, findings_text.describe(result)])


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
