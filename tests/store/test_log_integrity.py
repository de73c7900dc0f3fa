"""Tamper evidence, and damage that does not spread."""

import re
import sqlite3
import subprocess
from contextlib import closing

import pytest

from harness import LOG, REPO, git
from store.database import DATABASE
from store.entry import sha256


@pytest.fixture
def lines(studio):
    for number in range(6):
        studio.run("emit_event", "tropo.custom.tick", "--body", f"n{number}")
    return (studio.root / LOG).read_bytes().splitlines(keepends=True)


def redigested(line):
    bare = re.sub(rb',"digest":"\w+"}\n', b"}", line)
    return bare[:-1] + b',"digest":"%s"}\n' % sha256(bare).encode()


def problem_lines(studio, *flags):
    return [problem["line"] for problem in studio.run("verify_log", *flags, code=1)["problems"]]


def audit(studio):
    recipe = re.search(r"```sh\n(.*?)```", (REPO / "docs/security.md").read_text(), re.S)[1]
    return subprocess.run(
        ["sh", "-c", recipe], cwd=studio.root, capture_output=True, text=True, check=True
    ).stdout


@pytest.mark.parametrize(
    ("check", "change"),
    [
        ("log.damaged", lambda line: [line.replace(b'"n2"', b'"n9"')]),
        ("log.gap", lambda line: [redigested(line.replace(b'"n2"', b'"n9"'))]),
        ("log.gap", lambda line: []),
        ("log.damaged", lambda line: [b'{"id":"mine"}\n', line]),
        (
            "log.forged",
            lambda line: [
                redigested(
                    re.sub(
                        rb'"id":"\w+"|,"parents":"\w+"',
                        lambda m: b'"id":"x"' if m[0][1:3] == b"id" else b"",
                        line,
                    )
                ),
                line,
            ],
        ),
    ],
    ids=["edited", "edited-and-rehashed", "deleted", "inserted", "inserted-and-hashed"],
)
def test_tampering_is_named_by_line(studio, lines, check, change):
    assert studio.run("verify_log")["problems"] == [] == studio.findings("log")
    at = len(lines) - 4
    studio.write(LOG, b"".join([*lines[:at], *change(lines[at]), *lines[at + 1 :]]))
    assert problem_lines(studio) == [at + 1]
    assert [(finding["check"], finding["line"]) for finding in studio.errors()] == [(check, at + 1)]


def test_the_auditors_recipe_works(studio, lines):
    assert audit(studio) == ""
    studio.write(LOG, b"".join(lines[:-4] + lines[-3:]).replace(b'"n4"', b'"n9"'))
    assert f"line {len(lines) - 2} does not match" in audit(studio)
    assert "missing parent" in audit(studio)


def test_an_index_of_another_release_gives_up_the_events_that_only_it_has(studio, lines):
    with closing(sqlite3.connect(studio.root / DATABASE)) as index:
        index.execute("PRAGMA user_version = 13")
    studio.write(LOG, b"".join(lines[:-2]))
    assert studio.run("verify_log", "--restore")["restored"] == 2
    assert studio.findings() == []


def test_an_index_with_other_tables_is_replaced(studio):
    with closing(sqlite3.connect(studio.root / DATABASE)) as index:
        index.executescript("DROP TABLE events; PRAGMA user_version = 1")
    assert studio.findings() == []


def test_a_cut_tail_is_caught_against_git_and_restored(studio, lines):
    git(studio.root, "init")
    git(studio.root, "add", "-A")
    git(studio.root, "commit", "-m", "whole")
    studio.write(LOG, b"".join(lines[:-1]))
    assert len(studio.findings("log.lost")) == 1
    git(studio.root, "commit", "-am", "cut")
    assert problem_lines(studio, "--against", "HEAD~") == [len(lines)]
    assert studio.run("verify_log", "--against", "HEAD~", "--restore")["restored"] == 1
    assert "cannot be read" in studio.refused("verify_log", "--against", "nowhere", code=2)


def test_a_missing_log_is_an_error(studio):
    (studio.root / LOG).unlink()
    assert len(studio.findings("log.empty")) == 1


def test_damage_does_not_spread_and_a_principal_can_acknowledge_it(studio, lines):
    damaged = b"".join(
        [*lines[:-3], b"<<<<<<< HEAD\n", b"\xff\0junk\n", *lines[-3:], b'{"id":"a","ty']
    )
    studio.write(LOG, damaged)
    sent = studio.run("emit_event", "tropo.custom.tick")["id"]
    read = studio.run("query_events", "--type", "tropo.custom.tick")
    assert (read["total"], read["events"][-1]["id"]) == (7, sent)
    bad = [len(lines) - 2, len(lines) - 1, len(lines) + 3]
    assert [each["line"] for each in read["damage"]] == problem_lines(studio) == bad
    acknowledge = ("verify_log", "--acknowledge", "--reason", "The disk")
    assert "principal" in studio.refused(*acknowledge, by="builder")
    studio.run(*acknowledge)
    assert studio.errors() == []
    assert (studio.root / LOG).read_bytes().startswith(damaged)
    task = studio.create("task", "T", owner="builder", checks="exit 0")
    assert studio.run("verify", task, by="checker")["verdict"] == "pass"


def test_line_end_conversion_and_repeated_lines_do_no_harm(studio, lines):
    studio.write(LOG, b"\xef\xbb\xbf" + b"".join([*lines, lines[-2]]).replace(b"\n", b"\r\n"))
    studio.run("emit_event", "tropo.custom.tick")
    assert studio.run("verify_log")["events"] == len(lines) + 1


def test_a_restore_does_not_undo_an_acknowledged_edit(studio, lines):
    git(studio.root, "init", "-q")
    git(studio.root, "add", "-A")
    git(studio.root, "commit", "-qm", "Save")
    studio.write(LOG, b"".join(lines).replace(b'"n2"', b'"withheld"'))
    studio.run("verify_log", "--acknowledge", "--reason", "It was private")
    assert studio.run("verify_log", "--restore")["restored"] == 0
    assert b'"n2"' not in (studio.root / LOG).read_bytes()
