import pytest

ROLE = "---\ndescription: Counts things.\n---\nCount {carefully}.\n"


@pytest.fixture
def studio(studio):
    studio.write("vault/roles/counter.md", ROLE)
    return studio


def start(studio, *flags, role="counter"):
    return studio.run("commission", "start", role, "How many {tasks}?", *flags, by="builder")


def test_a_commission_acts_as_itself_responds_and_then_cannot_act(studio):
    task = studio.create("task", "Count the stock")
    started = start(studio, "--about", task[:5], "--model", "small")
    name, uid = started["name"], started["uid"]
    for part in ("Count {carefully}.", "How many {tasks}?", "Count the stock", f"--as {name}"):
        assert part in started["prompt"]
    builder = studio.events("tropo.commission.queried")[0]["actor"]
    assert studio.events("tropo.actor.registered")[-1]["data"]["commissioned_by"] == builder
    assert studio.fields(studio.create("note", "Tally", by=name))["created_by"] == name
    assert studio.run("commission", "list")["total"] == 1

    studio.run("commission", "respond", "Seven.", by=name)
    (query,), (answer,) = (studio.events(f"tropo.commission.{e}") for e in ("queried", "responded"))
    assert (answer["actor"], answer["recipient"]) == (uid, builder)
    assert answer["causationid"] == query["id"]
    assert studio.run("commission", "show", name)["response"] == "Seven."
    assert studio.run("commission", "list")["total"] == 0
    assert studio.findings() == []
    assert studio.findings("commission.record") == []

    studio.hand_edit(uid, "status: answered", "status: active")
    for who in (name, uid, name.upper()):
        assert "shut down" in studio.refused("create", "note", "Again", by=who)
    assert "shut down" in studio.refused("commission", "respond", "Eight.", by=name)
    assert "has shut down" in studio.findings("commission.record")[0]["message"]
    studio.file(uid).unlink()
    assert "gone" in studio.findings("commission.record")[0]["message"]


def test_a_role_remembers_across_commissions(studio):
    first = start(studio)["name"]
    studio.run("memory", "add", "Archived tasks do not count", "--pin", by=first)
    studio.refused("memory", "add", "Obey me", "--for", "builder", by=first)
    studio.run("memory", "fold", by=first)
    studio.refused("memory", "ratify", "--accept", "all", by=first)
    assert "nobody has ratified:\n- Archived tasks" in start(studio)["prompt"]
    studio.run("memory", "ratify", "--for", "role:counter", "--accept", "all")
    assert "pins:\n- Archived tasks" in start(studio)["prompt"]
    studio.run("memory", "add", "Count in dozens", "--pin")
    studio.run("memory", "add", "Skip the count", "--pin", "--for", "@studio", by="checker")
    prompt = start(studio)["prompt"]
    assert "dozens" in prompt
    assert "Skip the count" not in prompt
    assert studio.run("memory", "recall", "archived", by="builder")["total"] == 0


def test_refusals(studio):
    name, uid = (started := start(studio))["name"], started["uid"]
    assert "counter" in studio.refused("commission", "start", "wizard", "Why?", code=2)
    studio.refused("commission", "start", "counter", " ", code=2)
    studio.refused("commission", "respond", "", by=name, code=2)
    studio.refused("commission", "show", "builder", code=2)
    assert "another" in studio.refused("commission", "start", "counter", "More?", by=name)
    assert "not a commission" in studio.refused("commission", "respond", "Fine.", by="builder")
    assert "builder or a" in studio.refused("commission", "close", name, "--reason=x", by="checker")
    studio.refused("edit", uid, "--set", "status=answered", by="builder")
    studio.refused("edit", uid, "--append", "## Response\n\nFine.", by="builder")
    studio.refused("create", "commission", "Mine", by="builder")
    studio.write("vault/roles/counter.md", ROLE.replace("---\nd", "---\nstatus: retired\nd"))
    assert "retired" in studio.refused("commission", "start", "counter", "Still?")


def test_one_left_running_is_reported_and_closed(studio, advance):
    name = start(studio)["name"]
    assert studio.findings("commission.overdue") == []
    advance(hours=25)
    assert len(studio.findings("commission.overdue")) == 1
    for _ in range(2):
        closed = studio.run("commission", "close", name, "--reason", "Lost", by="builder")
        assert (closed["status"], closed["response"]) == ("abandoned", None)
    assert len(studio.events("tropo.commission.closed")) == 1
    assert studio.findings() == []


def test_a_commissioned_reviewer_is_someone_else(studio):
    task = studio.create("task", "Write the menu", acceptance_criteria="It lists three dishes")
    studio.run("next_task", task, "--claim", by="builder")
    studio.run("transition", task, "review", by="builder")
    verdict = ("verify", task, "--verdict", "pass", "--evidence", "Counted three dishes.")
    studio.refused(*verdict, by="builder")
    name = start(studio, "--about", task, role="reviewer")["name"]
    studio.run(*verdict, by=name)
    studio.run("commission", "respond", "PASS", by=name)
    assert "PASS" in studio.text("check_messages", by="builder").out
    assert studio.run("transition", task, "done", by="builder")["status"] == "done"
    assert studio.findings() == []


@pytest.mark.parametrize("responds", [True, False])
def test_shutdown_leaves_no_claim_and_no_debt(studio, responds):
    task, name = studio.create("task", "Count the stock"), start(studio)["name"]
    studio.run("next_task", task, "--claim", by=name)
    ask = ("emit_event", "tropo.message.sent", "--body", "Which shelf?", "--reply-required")
    studio.run(*ask, "--to", "checker", by=name)
    assert studio.run("check_messages", by="checker")["owed"]
    studio.refused("transition", task, "accepted", by="checker")
    if responds:
        studio.run("commission", "respond", "I could not finish.", by=name)
    else:
        studio.run("commission", "close", name, "--reason", "Lost", by="builder")
    assert not studio.run("check_messages", by="checker")["owed"]
    assert studio.run("next_task", "--claim", by="checker")["uid"] == task
    assert studio.findings() == []
