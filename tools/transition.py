"""Move an entry along its lifecycle, through the gates that its capsule names.

Writes the status and one event, and tells whoever asked for the work or holds it. Moving a task to
active claims it, and moving it back to accepted releases it. Moving it to review hands it in: that
takes a snapshot of its repository, and can be repeated after a change.

Example:
    transition 3fa9 review
    transition 3fa9 blocked --reason "Waiting for the client's logo"
    transition 3fa9 active --to scout

Notes:
- `create` and `edit` pass the same gates.
- A snapshot leaves out, and the evidence names: ignored and carried paths, untracked files that
  have not changed since the claim, credentials, files over 5 MiB and nested repositories. Work with
  over 5,000 uncommitted files is held as not-tried. Files over 1 MiB are not read for flags.
- A task's diff is all that changed in its worktree, if it has one. Or it is the commits with the
  trailer `Task: UID`, unnamed ones that touch tests or the same files, and uncommitted changes
  unless the checkout is shared. Or it is all since the claim, less what other tasks handed in, what
  was pulled, and the folders of other projects at work. The evidence says when it cannot tell.
- Work in the vault has a diff of the entries that its workers, or a hand, changed meanwhile. Work
  in a folder outside git has only its deliverables.

---
uid: "2d780c17"
type: tool
hub: work
---
"""

from common import cli
from common.cli import Arguments, Parser, Result, Tool, text_or_stdin
from common.studio import Studio
from ops.moves import commit_move
from ops.transitions import prepare
from rules.proof import flags, standing
from rules.work import worklog


def declare(parser: Parser) -> None:
    parser.add_argument("uid", help="a uid, or a unique prefix of one")
    parser.add_argument(
        "status", help="for a task: new, accepted, active, blocked, review, done, cancelled"
    )
    parser.add_argument(
        "--reason",
        type=text_or_stdin,
        metavar="TEXT",
        help="logged, and passed on; with review, your note to the reviewer",
    )
    parser.add_argument("--to", metavar="NAME", help="with active: hand the claim to a colleague")
    cli.declare_key(parser)


def run(studio: Studio, args: Arguments) -> Result:
    with studio.locked():
        actor, entry = studio.actors.acting(args.actor), studio.index.get(args.uid)
        holder = studio.actors.party(args.to) if args.to else None
        move = prepare(studio, actor, entry, args.status, args.reason, holder)
        commit_move(studio, move, args.key)
        proven = standing.proofs(studio, [move.after], files=False).get(entry.uid)
        is_work = worklog.is_work(studio, entry)
        mark = worklog.story(studio, entry).mark
        first = next(iter(mark["snapshots"]), None) if mark else None
        raised = (
            flags.recorded(studio, move.after) if is_work and move.after.status == "review" else []
        )
    return {
        **move.after.summary(),
        "from": entry.status,
        "proof": proven.state if proven else None,
        "proof_label": proven.label if proven else None,
        "flags": raised,
        "worktree": (first["worktree"] or None) if first else None,
        "notified": [studio.actors.name_of(event.recipient) for event in move.events[1:]],
    }


def describe(result: Result) -> str:
    rests_on = f" ({result['proof_label']})" if result["proof"] else ""
    told = f" Told {', '.join(result['notified'])}." if result["notified"] else ""
    status = "in review" if result["status"] == "review" else result["status"]
    line = f'{result["uid"]} "{result["title"]}" is {status}{rests_on}.{told}'
    line += "".join(f"\nHeld by {flags.as_text(each)}" for each in flags.holding(result["flags"]))
    if result["status"] == "done" and result["worktree"]:
        line += f"\nIts work is in {result['worktree']}."
        line += f" A principal merges it with `accept {result['uid']}`."
    if result["type"] == "task" and result["status"] == "review":
        line += f"\nNext, someone else runs `verify {result['uid']}`."
    return line


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
