"""Say how far an unattended run may take a task, and where it may write.

Reads the `autonomy` and `repo` of the task's projects, and the task's tags. The level is open (it
lands), gated (it waits for a decision), locked (a draft for a human to commit) or none.

Example:
    check_grant 3fa9

Notes:
- `·` or `;` separates clauses. Of those that match the task's own tags, the strictest wins. The
  bare level covers all other tasks, and without one they do not run.
- Anyone's tags can narrow a level. One that would widen it waits for `adopt`.
- A tag is letters, digits and `_ - + . /`, not ending in `.` or `/`. It matches whole, in any case.
- One malformed clause closes the whole line. So does a `#` outside quotes, which YAML takes for a
  comment. Where there are tag clauses, an unquoted `#tag` in a task's `tags` closes it for that
  task.
- A subtask has its parent's project, and the parent's tags narrow its level but never widen it.
- Of several projects the strictest wins, and the first with a `repo` supplies it. A missing or
  unreadable parent, or a `repo` that is not here, stops the task.

---
uid: "c4ec69a7"
type: tool
hub: governance
---
"""

from common.cli import Arguments, Parser, Result, Tool
from common.studio import Studio
from common.verbs import worded
from errors import BadInput
from rules.work import grants, worklog


def declare(parser: Parser) -> None:
    parser.add_argument("task", help="a uid, or a unique prefix of one")


def run(studio: Studio, args: Arguments) -> Result:
    task = studio.index.get(args.task)
    if not worklog.is_work(studio, task):
        raise BadInput(f"{task.label} is a {task.type}.", "Name a task: its tags choose its grant.")
    grant = grants.of_task(studio, task)
    project = grant.project
    facts = {name: project.text(name) if project else "" for name in ("start", "tracker")}
    return {
        "uid": task.uid,
        "title": task.title,
        "level": grant.level,
        "reason": worded(grant.reason),
        "blocked": grant.blocked,
        "project": project.uid if project else None,
        "repos": [str(repo) for repo in grant.repos],
        **{name: value or None for name, value in facts.items()},
    }


def describe(result: Result) -> str:
    lines = ['{uid} "{title}": {level}, since {reason}'.format(**result)]
    if result["level"] != grants.NONE:
        lines.append(f"It may write to: {', '.join(result['repos']) or 'the vault only'}")
    return "\n".join(lines)


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
