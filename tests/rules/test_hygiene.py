import json

import pytest

from harness import LOG

TOKEN = "ghp_" + "a1B2" * 9


def test_tools_refuse_to_write_a_credential(studio):
    note, log = studio.create("note", "Keys"), (studio.root / LOG).read_bytes()
    for call in (
        ("create", "note", "Keys", "--body", TOKEN),
        ("edit", note, "--append", TOKEN),
        ("edit", note, "--set", f"description={TOKEN}"),
        ("triage", "add", f"use {TOKEN}"),
        ("recycle", note, "--reason", TOKEN),
        ("emit_event", "tropo.message.sent", "--to", "builder", "--body", TOKEN),
    ):
        refusal = studio.refused(*call)
        assert "a GitHub token" in refusal
        assert TOKEN not in refusal
    assert (studio.root / LOG).read_bytes() == log


def test_a_typed_credential_is_found_and_not_repeated(studio):
    note = studio.hand_entry("type: note", "The token is in $GITHUB_TOKEN.\n")
    assert studio.findings("secret.") == []
    studio.hand_edit(note, "$GITHUB_TOKEN", TOKEN)
    (found,) = studio.findings("secret.in-entry")
    assert (found["severity"], found["line"]) == ("error", 5)
    assert TOKEN not in json.dumps(found)


@pytest.mark.parametrize("path", ["INBOX.md", "agents/builder/notes.txt", "vault/files/bad.md"])
def test_a_credential_outside_entries_is_found(studio, path):
    studio.write(path, f"---\nnever closed\n{TOKEN}\n")
    assert [(f["path"], f["line"]) for f in studio.findings("secret.in-file")] == [(path, 3)]


def test_personal_data_in_names(studio):
    personal = ["cv jo@example.com.pdf", "jo-078-05-1120.md", "call +44 20 7946 0958.txt"]
    personal += ["(202) 555-0143.md", "4111 1111 1111 1111.csv", "jo_dob_1980-02-03.md"]
    innocent = ["logo@2x.png", "2026-03-01-0930.md", "4111111111111112.csv", "reborn-2026.md"]
    for name in (*personal, *innocent):
        studio.write(f"clients/{name}", "")
    found = studio.findings("hygiene.personal-name")
    assert sorted(f["path"] for f in found) == sorted(f"clients/{name}" for name in personal)


def test_work_under_an_archived_project_is_unreachable(studio):
    old, live = studio.create("project", "Old"), studio.create("project", "Live")
    task = studio.create("task", "Left behind", member_of=old)
    studio.create("task", "Has another home", member_of=[old, live])
    assert studio.findings("hygiene.unreachable") == []
    studio.run("edit", old, "--set", "state=archived")
    assert [f["path"] for f in studio.findings("hygiene.unreachable")] == [f"vault/files/{task}.md"]


def test_stale_work_warns_and_time_never_turns_a_studio_red(studio, advance):
    task = studio.create("task", "Slow", owner="ada")
    studio.create("task", "Not begun")
    studio.run("edit", task, "--set", "status=active")
    advance(days=13)
    assert studio.findings("hygiene.stale") == []
    advance(days=3650)
    assert len(studio.findings("hygiene.stale")) == 1
    assert studio.errors() == []
    studio.run("edit", task, "--append", "Waiting for the printer.")
    assert studio.findings("hygiene.stale") == []


def test_a_reply_that_an_agent_has_long_owed_is_reported(studio, advance):
    ask = ("emit_event", "tropo.message.sent", "--to=builder", "--body=Well?", "--reply-required")
    first = studio.run(*ask)["id"]
    assert studio.findings("hygiene.unanswered") == []
    advance(days=3)
    studio.run(*ask)
    (finding,) = studio.findings("hygiene.unanswered")
    assert "builder owes 2 replies, to ada" in finding["message"]
    studio.run(
        "emit_event", "tropo.message.replied", "--reply-to", first, "--body=Yes", by="builder"
    )
    assert studio.findings("hygiene.unanswered") == []
