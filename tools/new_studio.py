"""Make a Studio in a folder. Files that are already there are never overwritten.

Copies the kernel and the template and registers the principal. With --install it also makes the
Studio's Python environment and a git repository.

With --for the Studio is made beside a repository, or joined if it exists, and gets a project for
it. The repository gets a marked block in its instructions and settings for the harnesses found.
On a terminal it shows all that first and asks. It can be run again, and --undo takes it back.

Example:
    new_studio ~/acme --principal ada --agent navigator --install
    new_studio --for ~/code/shop --check "npm test"
    new_studio ~/acme --for ~/code/shop --as ada
    new_studio --doctor

Notes:
- It proposes a test command for Python, JavaScript, Go, Rust or a Makefile with a `test` target. A
  .env is carried only if you say so. The link is in .git/tropo/, and serves every worktree.
- Settings that git does not track are listed in .git/info/exclude. One that cannot be parsed is
  named and left alone. After --undo your later edits stay, and so does the Studio.
- Codex is allowed to write in the Studio, which replaces your own `writable_roots` in this
  repository. If you track .codex/config.toml, start Codex with `--add-dir STUDIO`.
- With no `tropo` on the PATH, it writes this machine's paths in its place.

---
uid: "6f48a4e7"
type: tool
hub: governance
---
"""

import shlex
from collections.abc import Mapping
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from common import terminal
from common.cli import Arguments, Parser, Result, Tool, declare_key, failure
from common.studio import Studio, is_studio
from common.verbs import typed, worded
from errors import BadInput, Refused, as_lines
from formats import plain_text
from host import session, whereabouts
from ops import founding
from ops.linking import planning, repositories
from ops.linking.repositories import Repository
from ops.linking.wiring import Wiring
from store.actors import THE_PRINCIPAL
from views import checkup

IMPORT_SECONDS = 3600


def declare(parser: Parser) -> None:
    parser.add_argument("dir", nargs="?", help="a new or an existing folder")
    parser.add_argument(
        "--principal", metavar="NAME", help="the human in charge (default: you, as git knows you)"
    )
    parser.add_argument("--name", help="the Studio's name (default: the folder's)")
    parser.add_argument("--agent", metavar="NAME", help="also register a first agent")
    parser.add_argument(
        "--install", action="store_true", help="make its environment and repository"
    )
    parser.add_argument("--doctor", action="store_true", help="only check how all is set up here")
    parser.add_argument("--for", dest="repo", metavar="REPO", help="link this git repository to it")
    add = parser.add_argument_group("with --for").add_argument
    add("--check", metavar="COMMAND", help="the test command (default: what its files suggest)")
    add("--setup", metavar="COMMAND", help="what makes a clean copy ready for that")
    add("--carry", action="append", metavar="PATH", help="also copy this ignored path into trials")
    add("--harness", action="append", metavar="NAME", help="this one, or none (default: all found)")
    add("--import", dest="imports", action="store_true", help="bring in its Backlog.md or beads")
    add("--yes", action="store_true", help="do not ask, even in a terminal")
    add("--dry-run", action="store_true", help="preview, and write nothing")
    add("--undo", action="store_true", help="take all that was added out of the repository")
    declare_key(parser)


def _root(args: Arguments) -> Path:
    named = args.dir or args.studio
    if args.doctor:
        around = filter(is_studio, whereabouts.candidates(Path.cwd()))
        return Path(named).expanduser() if named else next(around, Path.cwd())
    if args.repo == "":
        raise BadInput("--for names no repository.", "Give its folder, or `.` for this one.")
    if args.repo is not None:
        repository = repositories.around(Path(args.repo).expanduser())
        return repository.top if args.undo else repositories.studio_folder(repository, named)
    texts = (args.check, args.setup, args.carry, args.harness)
    if args.dir is None or any((*texts, args.imports, args.dry_run, args.undo)):
        message = "No folder is named." if args.dir is None else "That option needs a repository."
        raise BadInput(message, "Run `new_studio DIR`, or `new_studio --for REPO`.")
    return Path(args.dir).expanduser()


def run(studio: Studio, args: Arguments) -> Result:
    if args.doctor:
        return _doctor(studio)
    if args.repo is None:
        return _make(studio, args, args.agent)
    repository = repositories.around(Path(args.repo).expanduser())
    return _unlink(repository, args) if args.undo else _link(studio, repository, args)


def _make(studio: Studio, args: Arguments, agent: str | None) -> Result:
    in_git = args.install or args.repo is not None
    made = founding.make(
        studio, args.name, args.principal, agent, install=args.install, in_git=in_git
    )
    return dict(made)


def _doctor(studio: Studio) -> Result:
    found = checkup.observe(studio, Path.cwd())
    result = {"checks": [{**each._asdict(), "fix": worded(each.fix)} for each in found]}
    if problems := [each for each in found if each.state == "problem"]:
        message = f"{terminal.count(len(problems), 'problem')} found."
        return result | failure(message, as_lines(each.fix for each in problems))
    return result


def _link(studio: Studio, repository: Repository, args: Arguments) -> Result:
    plan = planning.plan(
        studio,
        repository,
        planning.Wishes(args.check, args.setup, args.carry or [], args.harness or [], args.agent),
    )
    asks = not (args.yes or args.json or args.dry_run) and terminal.is_interactive()
    if asks and plan.has_news:
        plan = _confirmed(plan)
    if args.dry_run:
        return {**plan.summary(), "dry_run": True}
    summary, made, who = plan.summary(), {}, args.actor or THE_PRINCIPAL
    if plan.is_new:
        made = _make(studio, args, plan.wiring.agent)
        who = made["principal"]
    project = planning.carry_out(studio, who, plan, args.key)
    imported, backlogs = 0, []
    for path in plan.backlogs:
        if args.imports or (asks and plan.has_news and _agrees(f"Import {path}?")):
            imported += _import(studio, who, path, project.uid)
        else:
            backlogs.append(str(path))
    done = {"project": project.uid, "imported": imported, "backlogs": backlogs, "dry_run": False}
    return {**made, **summary, **done, "was_shown": asks and plan.has_news}


def _confirmed(plan: planning.Plan) -> planning.Plan:
    print(plain_text.inert(_describe_plan(plan.summary())))
    while (answer := terminal.ask("Go ahead? [Y]es, [n]o or [e]dit the commands:")) == "e":
        for name in planning.FIELDS:
            with suppress(EOFError):
                typed_in = input(f"{name} (Enter keeps it, - clears it): ").strip()
                if typed_in:
                    plan.change(name, None if typed_in == "-" else typed_in)
        print(plain_text.inert(_describe_plan(plan.summary())))
    if answer not in ("", "y"):
        raise Refused("Nothing was changed.", "Run it again when you are ready.")
    for name in plan.secrets:
        if _agrees(f"Copy {name} into trials and runs, where an agent's code can read it?"):
            plan.carry(name)
    return plan


def _agrees(question: str) -> bool:
    return terminal.ask(f"{question} [y/N]") == "y"


def _import(studio: Studio, who: str, path: Path, project: str) -> int:
    from crew.runner import Runner
    from crew.worker import Request

    request = Request("import_work", [str(path), "--into", project, "--json"])
    with closing(Runner(studio.root, studio.actors.acting(who))) as runner:
        answer = runner.call(request, IMPORT_SECONDS)
    if answer.status:
        error = answer.result["error"]
        raise Refused(f"It is linked, and the import failed. {error['message']}", error["fix"])
    return int(answer.result["imported"])


def _unlink(repository: Repository, args: Arguments) -> Result:
    link, bare = repository.link, Wiring(repository, None, "", [])
    result = {
        "path": str(link.studio) if link else None,
        "project": link.project if link else None,
        "repo": str(repository.top),
        "restored": bare.changed,
        "skipped": [{"path": path, "reason": why} for path, why in bare.skipped.items()],
        "dry_run": args.dry_run,
    }
    if not args.dry_run:
        bare.apply(None)
    return result


def describe(result: Result) -> str:
    if "checks" in result:
        return _describe_checkup(result)
    if "restored" in result:
        return _describe_undo(result)
    return _describe_link(result) if "repo" in result else _describe_studio(result)


def _describe_checkup(result: Result) -> str:
    colours = {"ok": "green", "note": "yellow", "problem": "red"}
    lines = []
    for each in result["checks"]:
        state = terminal.style(f"{each['state']:8}", colours[each["state"]])
        lines.append(f"{state}{each['subject']:12} {each['message']}")
        if each["fix"]:
            lines.append(f"{'':21}{each['fix']}")
    return "\n".join(lines)


def _describe_undo(result: Result) -> str:
    lines = [f"Left {each['path']} alone: {each['reason']}." for each in result["skipped"]]
    if result["restored"]:
        deed = "Would take" if result["dry_run"] else "Took"
        lines.append(f"{deed} our lines out of {', '.join(result['restored'])}.")
    if result["path"]:
        lines.append(f"The Studio in {result['path']} stays. Delete it if you are done with it.")
    return "\n".join(lines) or f"{result['repo']} is not linked to a Studio."


def _describe_plan(plan: Mapping[str, Any]) -> str:
    rows = [
        ("Studio", f"{plan['path']}{' (new)' if plan['is_new'] else ''}"),
        ("Repository", plan["repo"]),
        ("Tests", plan["test_command"] or "none found: give each task a check"),
        ("Setup", plan["setup"]),
        ("Carry", plan["carry"]),
        ("Harnesses", ", ".join(plan["harnesses"]) or "none found"),
        ("To commit", ", ".join(p for p in plan["written"] if p not in plan["kept_out_of_git"])),
        ("Not in git", ", ".join(p for p in plan["written"] if p in plan["kept_out_of_git"])),
        *(("Left alone", f"{each['path']}: {each['reason']}") for each in plan["skipped"]),
    ]
    return "\n".join(f"  {name:11} {value}" for name, value in rows if value)


def _describe_link(result: Result) -> str:
    lines = [] if result.get("was_shown") else [_describe_plan(result)]
    if result["dry_run"]:
        return "\n".join([*lines, "Nothing was written."])
    lines.append(f"The repository is linked, as project {result['project']}.")
    if result["is_new"]:
        lines.append(f"You are {result['principal']}, and your agent is {result['agent']}.")
    if result["imported"]:
        lines.append(f"Imported {terminal.count(result['imported'], 'entry', 'entries')}.")
    where = {} if session.came_through_tropo() else {"REPO": result["repo"]}  # make runs elsewhere
    again = partial(typed, "init", **where)
    for path in result["backlogs"]:
        lines.append(f"To bring in {path}: {again(IMPORT='yes')}")
    for name in () if result["was_shown"] else result["not_carried"]:
        lines.append(f"Trials go without {name}. If tests need it: {again(CARRY=name)}")
    steps = [
        (typed("task", TEXT="What to do"), "add a task"),
        ("start your harness in the repository", 'and say: "Take the next task."'),
        (typed("accept"), "see the evidence, and accept it or send it back"),
        (again(UNDO="yes"), "takes all this back"),
    ]
    if where:
        steps[0] = (typed("task", TEXT="What to do", TO=result["project"]), "add a task")
        steps.insert(0, (f"cd {shlex.quote(result['path'])} && {typed('setup')}", ""))
    return "\n".join([*lines, "", "Next:", terminal.table(steps, "  ")])


def _describe_studio(result: Result) -> str:
    lines = [f"Made a Studio in {result['path']}, with {result['principal']} as its principal."]
    for path in result["kept"]:
        lines.append(f"Kept your {path}. Merge in .tropo/vault_template/{path} when you can.")
    steps = [f"cd {shlex.quote(result['path'])}"]
    if not result["installed"]:
        steps.append(f"{typed('setup')}    # gives it its own Python environment")
    steps.append(f"{typed('help')}     # what you can do here")
    if not result["agent"]:
        steps.append(typed("agent", NAME="navigator"))
    agent = result["agent"] or "navigator"
    advice = (
        f'Then start your AI harness in that folder and say: "You are {agent}. Read AGENTS.md."'
    )
    return "\n".join([*lines, "", "Next:", *(f"  {step}" for step in steps), advice])


TOOL = Tool(__file__, __doc__, declare, run, describe, root=_root)

if __name__ == "__main__":
    TOOL.main()
