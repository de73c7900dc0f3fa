import random

import pytest

import triage
from formats import loose_text
from store import journal

TOKEN = "ghp_" + "a1B2" * 9
PAGE = """\
- Call the printer
- [ ] Fix PR #762: the header
  with a second line
    - and a sub-point

Call with the bank
- rate is fixed
- ring back in May

## Kick-off

First paragraph.

```
a

b
```
"""


def jot(studio, text):
    with (studio.root / "INBOX.md").open("ab") as inbox:
        inbox.write(text.encode())


def titles(studio):
    return sorted(note["title"] for note in studio.run("triage", "list", "--limit=999")["waiting"])


@pytest.mark.parametrize("dress", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_loose_text_becomes_notes_and_the_page_is_as_new(studio, dress):
    blank = (studio.root / "INBOX.md").read_text()
    studio.write("INBOX.md", dress(f"{blank}\n{PAGE}"))
    assert studio.run("triage", "list")["in_inbox_file"] == 4
    made = studio.run("triage")["captured"]
    assert {n["title"]: studio.run("show", n["uid"])["body"].strip() for n in made} == {
        "Call the printer": "",
        "Fix PR #762: the header": "with a second line\n  - and a sub-point",
        "Call with the bank": "- rate is fixed\n- ring back in May",
        "Kick-off": "First paragraph.\n\n```\na\n\nb\n```",
    }
    assert (studio.root / "INBOX.md").read_bytes() == dress(blank).encode()
    assert studio.run("triage")["captured"] == []
    assert len(studio.events("tropo.inbox")) == 1
    assert studio.findings() == []


def test_no_word_of_any_page_is_lost():
    shapes = ["- {}", "  {}", "{}", "", "# {}", "## {}", "```", "> {}", "1. {}", "---", "[{}]: /x"]
    shapes += ["    {}", "<b>{}</b>", "- [x] {}", "-", "{} " + "long " * 30, "===", "```{}"]
    for seed in range(300):
        chosen = random.Random(seed).choices(shapes, k=12)
        page = "\n".join(shape.format(f"word{n}z") for n, shape in enumerate(chosen))
        head, jottings = loose_text.cut(page)
        assert head + "".join(jotting.source for jotting in jottings) == page
        kept = head + " ".join(f"{j.title} {j.body}" for j in jottings if j.title)
        assert all(f"word{n}z" in kept for n, shape in enumerate(chosen) if "{}" in shape), page


@pytest.mark.parametrize(
    ("module", "moment"), [(triage, "commit"), (journal, "_finish"), (journal, "_clear")]
)
def test_a_save_during_triage_is_neither_lost_nor_doubled(studio, monkeypatch, module, moment):
    jot(studio, "- early\n")
    real, editor = getattr(module, moment), (studio.root / "INBOX.md").open("ab")

    def save_first(*arguments):
        if not editor.closed and (moment != "_clear" or (studio.root / journal.PLAN).exists()):
            with editor:
                editor.write(b"- late\n")
        return real(*arguments)

    monkeypatch.setattr(module, moment, save_first)
    studio.run("triage")
    assert titles(studio) == ["early", "late"]


def test_a_long_page_goes_in_batches(studio):
    jot(studio, "".join(f"- item {n}\n" for n in range(120)))
    assert len(studio.run("triage")["captured"]) == 120
    assert len(studio.events("tropo.inbox")) == 2


def test_a_credential_stays_on_the_page_and_the_rest_is_taken(studio):
    jot(studio, f"- deploy\n  with {TOKEN}\n- harmless\n")
    result = studio.run("triage")
    assert [note["title"] for note in result["captured"]] == ["harmless"]
    assert "a GitHub token" in result["left"][0]["message"]
    assert TOKEN in (studio.root / "INBOX.md").read_text()


def test_a_page_that_is_not_text_is_left_alone(studio):
    page = studio.write("INBOX.md", b"caf\xe9")
    assert "UTF-8" in studio.refused("triage", code=2)
    assert page.read_bytes() == b"caf\xe9"
    page.unlink()
    assert studio.run("triage")["total"] == 0


def test_inboxes_walk_up_to_the_root(studio):
    company = studio.create("project", "Company", subsystem_hub="work")
    studio.create("project", "Website", member_of=company)
    note = studio.run("triage", "add", "Idea", "--to", "website")
    assert [i["title"] for i in note["inboxes"]] == ["Website", "Company", "Work", "Studio"]
    studio.run("triage", "add", "Loose")
    totals = [studio.run("triage", "list", at)["total"] for at in ("root", "work", company, "link")]
    assert totals == [2, 1, 1, 0]
    assert "Studio / Work / Company / Website" in studio.text("triage").out
    assert "Website" in studio.refused("triage", "add", "x", "--to", "nowhere", code=2)


def test_a_note_under_a_lost_project_falls_to_the_root(studio):
    note = studio.hand_entry("type: note\ntitle: Orphan\nmember_of: [aaaaaaaa]")
    assert studio.run("triage")["waiting"][0]["inboxes"] == [{"uid": "root", "title": "Studio"}]
    assert len(studio.findings("hygiene.unreachable")) == 1
    studio.run("triage", "route", note, "root")
    assert studio.findings() == []


def test_route_promote_and_dismiss(studio):
    project = studio.create("project", "Website")
    a, b, c = (studio.create("note", t, body="Details", tags="web") for t in "abc")
    studio.run("triage", "route", a, "Website", "--wait")
    assert titles(studio) == ["a", "b", "c"]
    studio.run("triage", "route", b, "Website")
    studio.run("triage", "dismiss", c)
    task = studio.run("triage", "promote", a, "--set", "priority=p1")["uid"]
    fields = studio.fields(task)
    assert (fields["member_of"], fields["priority"], fields["refs"]) == ([project], "high", [a])
    assert "Details" in studio.run("show", task)["body"]
    assert titles(studio) == []
    assert task in studio.refused("triage", "promote", a)
    assert "not a note" in studio.refused("triage", "dismiss", task)
    assert studio.findings() == []


def test_make_targets_keep_text_as_text_and_need_no_project(studio):
    text = '-x $(shell touch made) `touch made` "quoted" $HOME'
    assert studio.make("note", f"TEXT={text}").returncode == 0
    assert studio.make("task", "TEXT=Ship", "PRIORITY=high", "CHECK=true").returncode == 0
    (note,) = studio.run("triage")["waiting"]
    assert note["title"] == text
    assert "Created task" in studio.make("triage", f"ID={note['uid']}", "AS=task").stdout
    assert "No note is waiting" in studio.make("triage").stdout
    assert studio.findings() == []


def test_collections_are_manifests(studio):
    task = studio.create("task", "One")
    reading = studio.create("collection", "Reading", items=task)
    assert studio.findings("collection.items") == []
    assert "lists itself" in studio.refused("edit", reading, "--add", f"items={reading}")
    assert "twice" in studio.refused("edit", reading, "--set", f"items={task},{task}")
    assert "no members" in studio.refused("edit", task, "--set", f"member_of={reading}")
    studio.run("recycle", task, "--reason", "gone")
    studio.hand_entry(f"type: collection\ntitle: Twice\nitems: [{reading}, {reading}]")
    assert len(studio.findings("collection.items")) == 2


def test_a_line_typed_straight_under_a_bullet_is_a_note_of_its_own(studio):
    studio.write("INBOX.md", "- Order toner\n  black\nNorthwind phoned\n- Pay VAT\n")
    titles = [note["title"] for note in studio.run("triage")["captured"]]
    assert titles == ["Order toner", "Northwind phoned", "Pay VAT"]


def test_a_new_task_says_whom_it_reaches(studio):
    studio.create("project", "Shop")
    assert "for any agent" in studio.make("task", "TEXT=Paint", "TO=shop").stdout
    assert "Nobody is registered as Tom" in studio.make("task", "TEXT=Pay", "OWNER=Tom").stdout
    assert studio.run("next_task", "--project", "shop", by="builder")["title"] == "Paint"


def test_an_enforced_write_scope_covers_the_inbox_file(studio):
    page = studio.write("INBOX.md", "- Call the bank\n")
    studio.run("register_actor", "builder", "--rescope", "--scope=type:note", "--enforce")
    assert "INBOX.md is outside the write scope" in studio.refused("triage", by="builder")
    assert page.read_text() == "- Call the bank\n"
    assert studio.run("triage", "list", by="builder")["total"] == 0
    studio.run("register_actor", "builder", "--rescope", "--scope=type:note", "--scope=INBOX.md")
    assert len(studio.run("triage", by="builder")["captured"]) == 1
