"""Every argument of every tool takes odd values without a crash or a write outside the Studio."""

import argparse
import importlib
import io
import json
import random
import shutil

import pytest

import samples
from harness import REPO, execute
from writers import THOROUGH

TOOLS = sorted(script.stem for script in REPO.glob("tools/*.py"))
ODD = (
    *("", " ", ".", "../x", "../../../x", "{outside}", "a/b", "x" * 5000, "9" * 400, "-1", "1e999"),
    *(
        "\x01\x1b[2J\x7f",
        "a\nb\r",
        "caf\udce9",
        "\ud800",
        "'\"%s{{0}}{{\\*[(",
        "=",
        "~nobody-here/x",
    ),
    *("a=", "../x=../x", "title=\ud800", "²", "9999-99-99", "0001-01-01", "99999999999d"),
)
NOT_TRIED = {
    "studio": "the test names the Studio",
    "repo": "it would link the repository in which the tests run",
    "wait": "it waits as long as it is told",
    "follow": "it waits as long as it is told",
}
# These say where to write, so they may lead out of the Studio.
DESTINATIONS = {("new_studio", "dir"), ("export_docx", "out"), ("promote", "to")}
# What a call needs besides its required arguments, to get as far as the odd one.
FLAGS = {
    "serve_mcp": ["--list"],
    "groom": ["--apply"],
    "verify_log": ["--acknowledge"],
    "verify": ["--verdict=pass", "--evidence=Read it."],
    "emit_event": ["--to=builder", "--body=Hello"],
    "register_actor": ["--kind=agent"],
    "recycle": ["--reason=Old"],
    "boot": ["--model=m", "--as=builder"],
    "retire": ["--as=builder"],
    "write_activation open": ["--model=m"],
}


def commands(parser, words=()):
    """Each subcommand's words, with its arguments that take a value."""
    actions = [action for action in parser._actions if action.nargs != 0]
    groups = [action for action in actions if isinstance(action, argparse._SubParsersAction)]
    for group in groups:
        for name, child in group.choices.items():
            yield from commands(child, (*words, name))
    if not groups:
        yield words, actions


def calls(tool, plausible, outside):
    draw = random.Random(tool)
    for words, actions in commands(importlib.import_module(tool).TOOL.parser()):
        for odd in (a for a in actions if a.dest not in NOT_TRIED and not a.choices):
            # The shared flags and paging are the same code in every tool.
            few = 1 if odd.dest in ("actor", "limit", "offset", "key") else 2
            for value in ODD if THOROUGH else draw.sample(ODD, few):
                flags, positional = [*FLAGS.get(" ".join((tool, *words)), ())], []
                for action in actions:
                    usual = next(iter(action.choices or [plausible.get(action.dest, "Some text")]))
                    given = value.format(outside=outside) if action is odd else usual
                    if not action.option_strings:
                        wanted = action is odd or action.nargs != "?" or action.dest == "uid"
                        positional += [given] * wanted
                    elif action is odd or action.required:
                        flags.append(f"{action.option_strings[0]}={given}")
                yield odd.dest, [*words, *flags, *(["--", *positional] if positional else [])]


def test_a_tilde_that_names_nobody_is_explained(studio):
    assert "begins with ~" in studio.refused("import_docx", "~$contract.docx", code=2)


def refuse_constant(name):
    raise AssertionError(f"{name} is not JSON")


@pytest.mark.slow
@pytest.mark.parametrize("tool", TOOLS)
def test_odd_arguments_crash_nothing_and_stay_inside(studio, tool, tmp_path, home, monkeypatch):
    nest = tmp_path / "one/two/three"  # deep enough for every `..` to stay in this test's folder
    nest.mkdir(parents=True)
    studio.root = studio.root.rename(nest / "studio")
    for folder in ("here", "bin"):
        (nest / folder).mkdir()
    for program in ("git", "sh"):  # and no harness for a tool to find
        (nest / "bin" / program).symlink_to(shutil.which(program))
    monkeypatch.setenv("PATH", str(nest / "bin"))
    monkeypatch.chdir(nest / "here")
    monkeypatch.setattr("sys.stdin", io.StringIO())
    monkeypatch.delenv("TROPO_DEBUG")
    studio.write("vault/skills/scout/SKILL.md", "---\nname: scout\ndescription: Look\n---\nGo.\n")
    task = studio.create("task", "Order flour")
    plausible = {
        **dict.fromkeys(("uid", "task"), task),
        "type": "tropo.message.sent" if tool == "emit_event" else "task",
        "name": "builder" if tool == "write_activation" else "scout",
        "status": "blocked",
        "role": "skeptic",
        "pipeline": "doc-pipeline",
        "playbook": "grooming",
        "step": "spec",
        "to": str(studio.root / "outbox"),
        "path": str(samples.write_tree(nest / "notes", {"a.md": "# A\n"})),
        "dir": str(studio.root),
    }
    if start := {"run_pipeline": "doc-pipeline", "run_playbook": "grooming"}.get(tool):
        plausible["run"] = studio.run(tool, "start", start)["run"]

    def outside():
        folders = (tmp_path, *nest.parents[:2], nest, nest / "here", nest / "notes", home)
        return {path for folder in folders for path in folder.iterdir()}

    monkeypatch.setenv("TROPO_STUDIO", str(studio.root))
    monkeypatch.setenv("TROPO_ACTOR", "ada")
    faults = []
    for number, (name, arguments) in enumerate(calls(tool, plausible, nest / "elsewhere")):
        before, as_json = outside(), number % 2
        outcome = execute(tool, *["--json"] * as_json, *arguments)
        if as_json:
            json.loads(outcome.out, parse_constant=refuse_constant)
        if outcome.code == 3 or (outside() != before and (tool, name) not in DESTINATIONS):
            faults.append(ascii(([a[:40] for a in arguments], (outcome.err or outcome.out)[:160])))
    assert not faults, "\n".join(faults)
    assert studio.errors() == []
