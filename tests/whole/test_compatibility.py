"""Whatever release 0.1.0 offered is still there, once its own updater has installed this kernel.

releases/0.1.0.tar.xz is a Studio as that release made it. Both kernels run only as separate
processes, and what the old one offers is learnt by running it.

Two stories in releases/ are played in an old Studio and in an updated one. A line is one of:

    show {task}                a tool, as ada unless it says; {task} is a uid, {task[key]} a value
    task = create task Menu    the same, and its result is kept under that name
    make show ID={task}        a make target
    2 show 00000000            either of those, where it must exit with 2
    $ rm INBOX.md              a shell command, in the Studio
"""

import json
import re
import shlex
import subprocess
import sys
import tarfile

import pytest

import samples
import word_samples
from harness import LOG, REPO, Outcome, StudioFolder

pytestmark = pytest.mark.slow

RELEASES = REPO / "tests/releases"


class Installed(StudioFolder):
    """Runs the Studio's own kernel, never this checkout's."""

    def text(self, tool, *arguments, by="ada"):
        given = self.root.parent / "input"
        done = self.spawn(
            tool,
            *arguments,
            by=by,
            cwd=self.root,
            input=given.read_text() if given.exists() else "",
        )
        return Outcome(done.returncode, done.stdout, done.stderr)

    def tools(self):
        return {item["name"] for item in self.run("catalog", "tool", "--limit=999")["capabilities"]}

    def kernel(self):
        files = samples.snapshot(self.root / ".tropo")
        return {
            path.relative_to(self.root): content
            for path, content in files.items()
            if "__pycache__" not in path.parts
        }

    def update(self):
        self.run("update_kernel", REPO, "--yes")
        return self


def unpacked(folder):
    with tarfile.open(RELEASES / "0.1.0.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return Installed(folder / "studio")


@pytest.fixture
def old(tmp_path):
    return unpacked(tmp_path / "old")


@pytest.fixture
def new(tmp_path):
    return unpacked(tmp_path / "new").update()


def lost(before, after):
    """By name, what each set of `before` has and that of `after` lacks."""
    missing = {name: had - after.get(name, set()) for name, had in before.items()}
    return {name: sorted(gone) for name, gone in missing.items() if gone}


# Updating


def assert_it_works(studio, title):
    uid = studio.create("task", title, checks="true")
    studio.run("next_task", uid, "--claim", by="navigator")
    studio.run("verify", uid)
    studio.run("transition", uid, "done", by="navigator")
    assert uid in studio.make("find", f"TEXT={title}").stdout
    assert studio.findings() == []
    assert studio.run("verify_log")["problems"] == []


def test_it_updates_itself_works_rolls_back_and_works_again(old, pristine):
    as_released = old.kernel()
    assert_it_works(old, "Before")

    old.update()
    assert old.kernel() == Installed(pristine).kernel()
    assert_it_works(old, "Updated")

    old.run("update_kernel", "--rollback", "--yes")
    assert old.kernel() == as_released
    assert_it_works(old, "After")
    assert old.run("query", "--type=task", "--where=status=done", "--all")["total"] == 3


# What each kernel says that it offers


def command_lines(studio, commands):
    """The flags, choices and subcommands in the help of these commands and of those below them."""
    found, unread = {}, list(commands)
    while unread:
        command = unread.pop()
        printed = studio.text(*command.split(), "--help", by=None).out
        usage = printed.partition("\n\n")[0]
        listed = printed.rpartition("\npositional arguments:\n")[2].partition("\n\n")[0]
        below = re.findall(r"(?m)^    ([a-z-]+)(?:  |$)", listed) if usage.endswith("...") else []
        choices = ",".join(re.findall(r"\{(.*?)\}", usage)).split(",")
        found[command] = {*re.findall(r"(?<![\w-])--?[a-z][a-z-]*", usage), *choices, *below} - {""}
        unread += (f"{command} {name}" for name in below)
    return found


def test_every_tool_subcommand_and_flag_remains(old, new):
    tools = old.tools()
    assert len(tools) == 53
    assert tools - new.tools() == set()
    before = command_lines(old, tools)
    assert "--deliverable" in before["run_pipeline complete"]
    assert "--wait" in before["triage route"]
    assert lost(before, command_lines(new, tools)) == {}


def test_every_check_remains(old, new):
    before, after = ({c["id"] for c in s.run("validate", "--list")["checks"]} for s in (old, new))
    assert "kernel.edited" in before
    assert before - after == set()


def mcp_menu(studio):
    listed = studio.run("serve_mcp", "--list", by=None)["tools"]
    return {tool["name"]: {"(the tool)", *tool["input_schema"]["properties"]} for tool in listed}


def test_every_mcp_tool_and_its_arguments_remain(old, new):
    before = mcp_menu(old)
    assert "pin" in before["memory_add"]
    assert lost(before, mcp_menu(new)) == {}


def make_targets(printed):
    lines = re.findall(r"(?m)^ *make ([a-z-]+)(.*)", printed)
    targets = {name: {"(the target)"} for name, _ in lines}
    for name, rest in lines:
        targets[name] |= set(re.findall(r"\b([A-Z]+)=", rest))
    return targets


def test_make_help_lists_every_target_and_variable_still(old, new):
    before = make_targets(old.make("help").stdout)
    assert "DUE" in before["task"]
    assert lost(before, make_targets(new.make("help").stdout)) == {}


# What each kernel does


VARYING = re.compile(r"[0-9a-f]{8,}|\d{4}-\d\d-\d\d|ssh-.*")  # uids, dates and public keys


class Kept(dict):
    def __format__(self, _):
        return self["uid"]


def shape(value, place=""):
    """The path to every key, with the kind of value there."""
    if isinstance(value, dict):
        for key, inner in value.items():
            below = f"{place}.{VARYING.sub('*', key)}"
            yield below
            yield from shape(inner, below)
    elif isinstance(value, list):
        for inner in value:
            yield from shape(inner, f"{place}[]")
    elif value is not None:
        yield f"{place}: {'number' if type(value) in (int, float) else type(value).__name__}"


def steps(story):
    for number, line in enumerate((RELEASES / story).read_text().splitlines(), 1):
        if line and not line.startswith("#"):
            code, name, command = re.fullmatch(r"(?:(\d) )?(?:(\w+) = )?(.*)", line).groups()
            yield f"{story}:{number}: {line}", int(code or 0), name, command


def events_since(studio, size):
    lines = (studio.root / LOG).read_bytes()[size:].splitlines()
    return [json.loads(line) for line in lines if line.startswith(b"{")]


def play(studio, story, monkeypatch):
    """By line: the shape of a tool's JSON, or what a make target logged and which uids it named."""
    outside = studio.root.parent
    monkeypatch.setenv("XDG_CONFIG_HOME", str(outside / "config"))  # or both would share one pin
    samples.write_tree(outside / "backlog-md", samples.BACKLOG)
    samples.write_tree(outside / "handbook", {"leave.md": "# Leave\n\nThirty days.\n"})
    (outside / "Report.docx").write_bytes(word_samples.report(()))
    kept, seen = {}, {}
    for line, code, name, command in steps(story):
        command = command.format(**kept)
        if command.startswith("$ "):
            subprocess.run(command[2:], shell=True, cwd=studio.root, check=True)
            continue
        program, *words = shlex.split(command)
        if program == "make":
            size = (studio.root / LOG).stat().st_size
            done = studio.make(*words, stdin=subprocess.DEVNULL)
            assert done.returncode == code, f"{line}\n{done.stdout}{done.stderr}"
            events = events_since(studio, size)
            seen[line] = {
                f"logs {sorted({event['type'] for event in events})}",
                f"names {[name for name in kept if kept[name].get('uid', '?!') in done.stdout]}",
                *(path for event in events for path in shape(event, event["type"])),
            }
        else:
            done = studio.text(program, *words, "--json", by=None if "--as" in words else "ada")
            assert done.code == code, f"{line}\n{done.out[:3000]}{done.err}"
            result = json.loads(done.out)
            seen[line] = set(shape(result))
            if name:
                kept[name] = Kept(result)
    return seen


def test_every_json_key_and_exit_code_remains(old, new, monkeypatch):
    story = "0.1.0-tools.txt"
    assert old.tools() - {command.split()[0] for *_, command in steps(story)} == set()
    assert lost(play(old, story, monkeypatch), play(new, story, monkeypatch)) == {}


def test_every_make_target_does_what_it_did(old, new, monkeypatch):
    story = "0.1.0-make.txt"
    played = make_targets("\n".join(command for *_, command in steps(story)))
    assert lost(make_targets(old.make("help").stdout), played) == {}
    differing = lost(play(old, story, monkeypatch), play(new, story, monkeypatch))
    smoke = ["tropo.actor.registered", "tropo.commission.closed", "tropo.commission.queried"]
    assert {line.partition(": ")[2]: gone for line, gone in differing.items()} == {
        "2 make dispatch SMOKE=yes": [f"logs {smoke}"],  # it logs its cost as well
        "make messages": ["names ['first', 'second']"],  # notices about closed work settle
        "make fold FOR=builder": ["names ['wheat']"],  # a rejection is pinned only on request
    }


# A Studio's own tools, as 0.1.0's docs/architecture.md taught them


def run_own_tool(studio, source, *arguments):
    script = studio.write("vault/tools/mine.py", source)
    command = [sys.executable, script, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, cwd=studio.root.parent)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


COUNT_OPEN = '''"""Count the open tasks.

Example:
    count_open

---
uid: "c0417e55"
type: tool
hub: work
---
"""

from common.cli import Arguments, Parser, Result, Tool
from common.studio import Studio


def declare(parser: Parser) -> None:
    parser.add_argument("--owner", help="only this owner's")


def run(studio: Studio, args: Arguments) -> Result:
    tasks = [task for task in studio.index.entries("task") if task.meta_status != "Done"]
    return {"open": sum(args.owner in (None, task.text("owner")) for task in tasks)}


def describe(result: Result) -> str:
    return f"{result['open']} open"


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
'''

RAISE_PRIORITY = '''"""Raise a task's priority."""

from common.changes import edited
from common.cli import Tool
from common.commit import commit
from common.events import Event
from rules import writes


def run(studio, args):
    with studio.locked():
        actor = studio.actors.acting(args.actor)
        entry = studio.index.get(args.uid)
        change = edited(studio, entry, {"priority": "high"})
        writes.allow(studio, actor, entry, change)
        commit(studio, [change], Event("tropo.entry.edited", actor, entry.uid))
    return {}


Tool(__file__, __doc__, lambda parser: parser.add_argument("uid"), run, str).main()
'''

USE_THE_STUDIO = '''"""Use each documented member."""

from common.cli import Tool

INNER = Tool(__file__, __doc__, lambda parser: None, lambda studio, args: {"called": True}, str)


def run(studio, args):
    studio.refresh()
    entry = studio.while_sweeping(lambda: studio.index.get(args.uid))
    return {
        "title": entry.text("title"),
        "recorded": "title" in studio.log.recorded(entry.uid),
        "format": studio.settings["format"],
        "acting": bool(studio.actors.acting(args.actor)),
        **INNER.call(studio),
    }


Tool(__file__, __doc__, lambda parser: parser.add_argument("uid"), run, str).main()
'''


def test_a_tool_of_the_studios_own_runs_before_and_after(old):
    uid = old.create("task", "Menu")

    def assert_both_run():
        assert run_own_tool(old, COUNT_OPEN) == "1 open\n"
        result = json.loads(run_own_tool(old, USE_THE_STUDIO, uid, "--as=ada", "--json"))
        facts = {"title": "Menu", "recorded": True, "format": 1, "acting": True, "called": True}
        assert result == facts

    assert_both_run()
    old.update()
    assert_both_run()


def test_the_names_in_common_still_import(new):
    source = """
from common.changes import edited
from common.cli import Arguments, Parser, Result, Tool, failure
from common.commit import commit
from common.errors import BadInput, Refused
from common.events import Event
from common.resident import Resident
from common.studio import Studio
print(failure("Why", "How")["error"]["fix"], BadInput.exit_code, Refused.exit_code)
"""
    assert run_own_tool(new, source) == "How 2 1\n"


def test_the_names_in_rules_import_and_the_write_recipe_runs(new):
    source = """
import common.cli  # as every tool does; vault/tools/ holds a way to no other package
from rules import Check, FileCheck, Write, messaging
from rules.writes import allow
print("entry" in messaging.RESERVED)
"""
    assert run_own_tool(new, source) == "True\n"
    uid = new.create("task", "Menu")
    run_own_tool(new, RAISE_PRIORITY, uid, "--as=ada")
    assert new.fields(uid)["priority"] == "high"
    assert new.errors() == []
