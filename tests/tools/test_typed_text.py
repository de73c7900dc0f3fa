"""Nothing typed is changed or dropped in silence, and no answer is without bound."""

import pytest

from common.studio import Studio
from crew import prompts
from formats import frontmatter


@pytest.mark.parametrize("typed", ['["web", "launch"]', "['web','launch']", "[web, launch]"])
def test_a_list_in_brackets_is_a_list(studio, typed):
    uid = studio.create("note", "N", tags=typed)
    assert studio.fields(uid)["tags"] == ["web", "launch"]
    studio.run("edit", uid, "--remove", 'tags=["web"]', "--add", 'tags=["a, b"]')
    assert studio.fields(uid)["tags"] == ["launch", "a, b"]


def test_uids_and_criteria_may_be_listed_so_and_a_broken_list_is_refused(studio):
    one, two = (studio.create("task", title) for title in ("One, really", "[Two]"))
    needs = f'["One, really", "{two}"]'
    uid = studio.create("task", "T", depends_on=needs, acceptance_criteria='["a, b", "c"]')
    assert studio.fields(uid)["depends_on"] == [one, two]
    assert studio.fields(uid)["acceptance_criteria"] == ["a, b", "c"]
    assert studio.fields(studio.create("task", "U", depends_on="[Two]"))["depends_on"] == [two]
    for broken in ('["web", "launch]', "[a], [b]", '[{"a": 1}]'):
        assert "tags" in studio.refused("create", "note", "N", f"--set=tags={broken}", code=2)


def test_text_that_only_has_brackets_stays(studio):
    typed = ["[ -f x ]", '[ "$HOME" ]', "[[ -f x ]]", "[x] done, [ ] not [yet]", "[1, 2]", "[WIP]"]
    fields = studio.fields(studio.create("task", "T", checks=typed, acceptance_criteria=typed))
    assert fields["checks"] == typed
    assert fields["acceptance_criteria"] == typed


@pytest.mark.parametrize("text", ["!", "! grep -q x", "!!", "!!now go", '! "x"'])
def test_frontmatter_keeps_a_first_word_that_yaml_would_drop(studio, text):
    uid = studio.hand_entry(f"type: task\nstatus: new\ntitle: {text}\nchecks:\n  - {text}")
    studio.run("edit", uid, "--add", "checks=true")
    assert studio.fields(uid)["title"] == text
    assert studio.fields(uid)["checks"] == [text, "true"]


def test_real_anchors_and_tags_are_still_yaml():
    fields = frontmatter.parse("---\na: &x one\nb: *x\nc: !!str 5\n---\n").fields
    assert fields == {"a": "one", "b": "one", "c": "5"}


def test_accepting_all_is_advised_only_where_it_would_do_something(studio):
    studio.create("decision", "Move house", by="builder")
    for flags in ([], ["--all"]):
        said = studio.text("accept", *flags).out
        assert "1 waiting" in said
        assert "ALL" not in said
    task = studio.create("task", "T")
    for status in ("active", "review"):
        studio.run("transition", task, status, by="builder")
    assert "ALL" in studio.text("accept").out


def test_long_mail_is_cut_and_says_where_the_rest_is(studio):
    for body in ("Short one.", "start " + "x" * 200_000 + " needle " + "x" * 200_000 + " end"):
        sent = studio.run("emit_event", "tropo.message.sent", "--to=builder", "--body", body)
    said = studio.text("check_messages", by="builder").out
    assert len(said) < 17_000
    assert "Short one." in said
    assert f"query_events --thread {sent['id']}" in said
    assert "needle" in studio.text("query_events", "--thread", sent["id"]).out


def test_a_claim_and_a_refusal_are_bounded(studio):
    studio.create("task", "T", acceptance_criteria=[f"{n} {'x' * 999}" for n in range(100)])
    assert len(studio.text("next_task", "--claim", by="builder").out) < 5000
    assert len(studio.text("create", "note", "N", "--set", "x" * 100_000).err) < 17_000


def test_a_runs_query_is_bounded_and_ends_with_the_latest_word(studio):
    uid = studio.create("task", "T")
    for status in ("active", "review"):
        studio.run("transition", uid, status, by="builder")
    studio.run("approve", uid, "--reject", "no " * 50_000 + "Use the blue one.")
    opened = Studio(studio.root)
    query = prompts.author_query(opened, opened.index.get(uid), "x" * 10**6, [], "", "", False)
    opened.close()
    assert len(query) < 72_000
    assert query.count("characters left out") == 2
    assert query.endswith("Use the blue one.")
