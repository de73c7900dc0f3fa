"""The make front end, through make itself."""

import os
import re
import subprocess
import sys

import pytest

from formats.verbs.table import DAILY, VERBS
from harness import REPO


def add_targets(studio, text):
    studio.write("Makefile", (studio.root / "Makefile").read_text() + text)


def titles(studio, kind):
    return sorted(entry["title"] for entry in studio.run("query", "--type", kind)["entries"])


def python_that(studio, script):
    """A stand-in for the system's Python."""
    python = studio.write("python", f"#!/bin/sh\n{script}\n")
    python.chmod(0o755)
    return f"SYSTEM_PYTHON={python}"


def test_help_lists_the_verbs_and_the_owners_targets_with_no_package(studio):
    add_targets(studio, "lunch: validate ## Order lunch\nhidden:\n")
    listed = studio.make(python_that(studio, f'exec "{sys.executable}" -S "$@"')).stdout
    names = re.findall(r"(?m)^  make ([a-z-]+)", listed)
    assert sorted(names) == sorted([*VERBS, "lunch"])
    assert re.findall(r"(?m)^  make ([a-z-]+)", listed.split("\n\n")[0]) == list(DAILY)
    assert len(DAILY) == 10
    assert "  make lunch        Order lunch\n" in listed


def test_the_checkout_lists_its_targets():
    assert b"make studio" in subprocess.check_output(["make", "-C", REPO, "help"])


def test_text_stays_text(studio):
    role = '-$(shell touch made) `touch ticked` $HOME "it\'s"\nand more'
    made = studio.make("agent", "NAME=scout", f"ROLE={role}")
    assert made.returncode == 0, made.stderr
    fields = studio.fields(studio.events("tropo.actor")[-1]["subject"])
    assert (fields["role"], fields["created_by"]) == (role, "ada")
    assert not list(studio.root.glob("made")) + list(studio.root.glob("ticked"))


def test_a_new_agent_is_mirrored_in_silence(studio):
    made = studio.make("agent", "NAME=scout")
    assert list(studio.root.glob(".claude/**/*scout*"))
    assert ".claude" not in made.stdout


def test_a_missing_variable_comes_with_an_example(studio):
    refused = studio.make("agent", env=os.environ | {"NAME": "from the shell"})
    assert refused.returncode == 2
    assert "NAME is missing" in refused.stderr
    assert "make agent NAME=scout" in refused.stderr


def test_a_variable_that_the_target_does_not_read_is_refused(studio):
    refused = studio.make("task", "TEXT=Pay it", "OWNR=ada")
    assert "does not take OWNR" in refused.stderr
    assert "OWNER=name" in refused.stderr
    assert titles(studio, "task") == []


def test_every_verb_is_a_target_even_beside_a_file_of_its_name(studio):
    studio.write("import/a.txt", "A")
    before = studio.events()
    for name in VERBS:
        refused = studio.make(name, "UNLISTED=yes", stdin=subprocess.DEVNULL)
        assert f"`make {name}` does not take UNLISTED" in refused.stderr
    assert studio.events() == before


def test_a_variable_may_be_meant_for_another_goal(studio):
    add_targets(studio, "before: note\nbelow:\n\t@$(MAKE) note\n")
    assert studio.make("note", "task", "TEXT=Both", "OWNER=ada").returncode == 0
    assert studio.make("before", "TEXT=Before", "MINE=1").returncode == 0
    assert studio.make("below", "TEXT=Below", "MINE=1").returncode == 0
    assert titles(studio, "note") == ["Before", "Below", "Both"]
    assert titles(studio, "task") == ["Both"]


def test_another_actor_can_be_named(studio):
    assert studio.make("note", "TEXT=Mine", "TROPO_ACTOR=builder").returncode == 0
    (note,) = studio.run("query", "--type", "note")["entries"]
    assert studio.fields(note["uid"])["created_by"] == "builder"


@pytest.mark.parametrize("place", ["command line", "environment", "Makefile"])
def test_dry_is_a_preview_wherever_it_is_set(studio, tmp_path, monkeypatch, place):
    (tmp_path / "leave.md").write_text("# Leave\n\nThirty days.\n")
    arguments = ["ingest", f"FROM={tmp_path / 'leave.md'}"]
    if place == "command line":
        arguments.append("DRY=yse")
    elif place == "environment":
        monkeypatch.setenv("DRY", "yse")
    else:
        add_targets(studio, "DRY ?= yse\n")
    before = studio.events()
    assert studio.make(*arguments).returncode == 0
    assert studio.events() == before


def test_the_owners_targets_have_the_macros(studio):
    add_targets(
        studio,
        "mine:\n\t@$(call need,TEXT,make mine TEXT=Hi)\n"
        "\t@echo $(call option,TEXT,--text=) $(call switch,ALL,--all) $(dry_run) $(environment)\n"
        "\t@$(python) -c 'print(\"$(filter ALL,$(typed))\")'\n"
        "\t@$(call tool,validate)\n",
    )
    lines = studio.make("-s", "mine", "TEXT=$x", "ALL=yes", "DRY=1").stdout.splitlines()
    assert lines[:2] == ["--text=$x --all --dry-run .tropo-local/venv", "ALL"]
    assert "No errors" in lines[2]
    assert "TEXT is missing" in studio.make("mine").stderr


def test_python_starts_once(studio):
    counting = python_that(studio, f'exec "{sys.executable}" "$@"')
    profiled = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = studio.make("find", "TEXT=plan", counting, env=profiled)
    assert done.returncode == 0
    assert len(re.findall(r"(?m)\| site$", done.stderr)) == 1


def test_an_old_python_lists_the_targets_and_is_named_as_the_cause(studio):
    pretend = (
        "import runpy, sys; sys.version_info = (3, 9, 6); del sys.argv[0];"
        ' runpy.run_path(sys.argv[0], run_name="__main__")'
    )
    old = python_that(studio, f'exec "{sys.executable}" -S -c \'{pretend}\' "$@"')
    assert "make setup" in studio.make("help", old).stdout
    assert "make setup SYSTEM_PYTHON=python3.11" in studio.make("setup", old).stderr
    assert "need Python 3.11 or later" in studio.make("validate", old).stderr


def test_setup_says_when_the_packages_cannot_be_installed(studio):
    failing = studio.write(".tropo-local/venv/bin/python", '#!/bin/sh\ntest "$1" = -c\n')
    failing.chmod(0o755)
    refused = studio.make("setup")
    assert refused.returncode == 2
    assert "could not be installed" in refused.stderr
