"""Named agents that run unattended."""

import pytest

from host import session
from rules.work import waking
from scripted_crew import Crew

SEND = "tropo.message.sent"
KEEP_PROMPT = 'echo "$prompt" >~/state/prompt; echo "$TROPO_MODEL" >~/state/model'


@pytest.fixture
def crew(studio, home, monkeypatch):
    return Crew(studio, home, monkeypatch)


def uid_of(studio, name):
    return next(e["subject"] for e in studio.events("tropo.actor") if e["data"]["name"] == name)


def allow(studio, name="builder", *settings):
    studio.run("edit", uid_of(studio, name), "--set=unattended=yes", *settings)


def task_for(crew, name="builder", autonomy="open"):
    task = crew.task(autonomy)
    crew.studio.run("edit", task, f"--set=owner={name}")
    return task


def ask(studio, to, by="ada"):
    return studio.run("emit_event", SEND, "--to", to, "--reply-required", "--body", "Why?", by=by)


def test_only_a_principal_lets_an_agent_wake(studio, crew):
    task_for(crew)
    builder = uid_of(studio, "builder")
    assert "principal" in studio.refused("edit", builder, "--set=unattended=yes", by="builder")
    studio.hand_edit(builder, "name:", "unattended: true\nname:")
    assert studio.run("dispatch", "--dry-run")["plan"] == []
    studio.run("adopt", "--all")
    assert len(studio.run("dispatch", "--dry-run")["plan"]) == 1


@pytest.mark.slow
def test_it_works_with_its_soul_and_keeps_lessons_and_corrections(studio, crew):
    allow(studio, "builder", "--set=model=small")
    studio.write("agents/builder/soul.md", "I measure twice.\n")
    studio.write("MASTERPLAN.md", "Sell more pies.\n")
    learn = 'tool memory add "Ovens run hot." --as $TROPO_ACTOR'
    crew.script("executor", f"{KEEP_PROMPT}; date +%N >made.txt; {learn}")
    task = task_for(crew, autonomy="gated")
    first = crew.once()
    assert (first["agent"], first["outcome"]) == ("builder", "queued")
    assert (crew.home / "state/model").read_text() == "small\n"
    studio.run("approve", first["decision"], "--reject", "Use grams.", "--remember")
    second = studio.run("dispatch")["runs"][-1]
    persona = (crew.home / "state/prompt").read_text().partition("# This run")[0]
    for text in ("I measure twice.", "Sell more pies.", "Ovens run hot.", "Use grams."):
        assert text in persona
    studio.run("accept", second["decision"])
    assert crew.status(task) == "done"
    assert crew.has_landed()


def test_an_open_generation_is_told_once_and_not_doubled(studio, crew):
    allow(studio)
    studio.run("boot", "builder", "--model", "m", by="builder")
    task = task_for(crew)
    for _ in range(2):
        result = studio.run("dispatch")
        assert result["runs"] == []
        assert "is open" in result["skipped"][0]["reason"]
    assert [e["subject"] for e in studio.events(SEND) if "left_to" in e["data"]] == [task]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["builder", "executor"])
def test_a_run_asks_ends_and_goes_on_with_the_reply(studio, crew, name):
    allow(studio)
    question = f"tool emit_event {SEND} --to ada --reply-required --body Colour?"
    crew.script("executor", f"touch begun.txt; {question}")
    task_for(crew, name)
    assert crew.once()["outcome"] == "paused"
    assert "Colour?" in studio.run("dispatch")["skipped"][0]["reason"]
    (asked,) = (e for e in studio.events(SEND) if e.get("replyrequired"))
    assert asked["actorname"] == name
    studio.run("emit_event", "tropo.message.replied", "--reply-to", asked["id"], "--body", "Teal.")
    crew.script("executor", 'test -f begun.txt && echo "$prompt" | grep Teal >made.txt')
    assert crew.once()["outcome"] == "landed"


@pytest.mark.slow
def test_agents_reply_and_cannot_keep_each_other_awake(studio, crew, monkeypatch):
    monkeypatch.setattr(waking, "MOST_WAKINGS", 1)
    studio.run("register_actor", "scout", "--kind", "agent")
    allow(studio)
    allow(studio, "scout")
    crew.script(
        "correspondent",
        'case "$prompt" in "You are scout"*) other=builder;; *) other=scout;; esac\n'
        f"tool emit_event {SEND} --to $other --reply-required --body Again?\n"
        "tool commission respond Because.",
    )
    asked = ask(studio, "builder")
    replies = studio.run("dispatch")["replies"]
    assert [each["agent"] for each in replies] == ["builder", "scout", "builder"]
    reply = studio.events("tropo.message.replied")[0]
    assert (reply["actorname"], reply["causationid"]) == ("builder", asked["id"])
    assert reply["data"]["body"] == "Because."
    assert studio.run("dispatch")["replies"] == []
    studio.create("note", "A person is back")
    assert len(studio.run("dispatch", "--limit=1")["replies"]) == 1


def test_a_colleagues_link_gives_no_work_to_an_agent_that_wakes(studio, monkeypatch):
    studio.run("register_actor", "bea", "--kind", "human")
    allow(studio)
    monkeypatch.setenv(session.BY_LINK, "1")
    assert "unattended" in studio.refused("create", "task", "Do", "--set=owner=builder", by="bea")
    flags = ("--to", "builder", "--reply-required", "--body", "Do")
    assert "wakes it" in studio.refused("emit_event", SEND, *flags, by="bea")


def test_an_agent_whose_harness_is_missing_holds_up_nobody_else(studio, crew):
    harnesses = {"scripted": crew.harness, "gone": {"command": ["no-such-program"]}}
    crew.configure(harnesses=harnesses)
    allow(studio, "builder", "--set=harness=gone")
    ask(studio, "builder")
    crew.task()
    assert crew.once()["outcome"] == "landed"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("autonomy", "asks", "filed"),
    [("gated", "false", 0), ("open", "true", 0), ("open", "false", 1)],
)
def test_a_run_whose_work_waits_cannot_have_another_agent_write(
    studio, crew, autonomy, asks, filed
):
    allow(studio)
    crew.script("executor", f"tool emit_event {SEND} --to builder --reply-required --body File")
    crew.script("correspondent", "tool create task Errand; tool commission respond Tried.")
    studio.run("edit", crew.task(autonomy), f"--set=approval_required={asks}")
    assert crew.once()["outcome"] == "paused"
    crew.script("executor", "touch made.txt")
    studio.run("dispatch", "--limit=1")
    assert studio.events("tropo.message.replied")[0]["data"]["body"] == "Tried."
    assert len(studio.run("query", "Errand", "--type=task")["entries"]) == filed


@pytest.mark.slow
def test_an_open_run_whose_project_was_paused_cannot_have_another_agent_write(studio, crew):
    allow(studio)
    crew.script("executor", f"tool emit_event {SEND} --to builder --reply-required --body File")
    crew.script("correspondent", "tool create task Errand; tool commission respond Tried.")
    crew.task()
    assert crew.once()["outcome"] == "paused"
    studio.run("transition", crew.project, "paused")
    studio.run("dispatch")
    assert studio.events("tropo.message.replied")[0]["data"]["body"] == "Tried."
    assert studio.run("query", "Errand", "--type=task")["entries"] == []
