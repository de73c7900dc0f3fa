"""The drivers, on what the real harnesses printed against the mock model.

Each recording runs one command and then ends, meets a limit, or is refused its login.
"""

import json
from datetime import UTC, datetime

import pytest

from crew.harnesses import DRIVERS
from formats.streams.updates import Usage
from harness import REPO

NOW = datetime(2026, 12, 29, 3, 7).astimezone()
DOLLARS = {"claude-code": 0.012, "codex": None, "gemini": None, "opencode": 0.009}
EXIT_CODES = {("gemini", "limit"): 173, ("gemini", "login"): 145}
NOTHING = Usage()


def recording(name, ending):
    return (REPO / f"tests/harnesses/streams/{name}-{ending}.jsonl").read_text().splitlines()


def drive(name, lines, exit_code=0, before=NOTHING):
    driver = DRIVERS[name](NOW, before)
    lines = [line if isinstance(line, str) else json.dumps(line) for line in lines]
    updates = [update for line in lines for update in driver.read(line)]
    return driver, [*updates, *driver.ended(exit_code)]


@pytest.mark.parametrize("name", DOLLARS)
def test_every_harness_tells_the_same_story(name):
    driver, updates = drive(name, recording(name, "done"))
    call, result, text = (each for each in updates if each["kind"] != "usage")
    assert (call["kind"], result["kind"], text["kind"]) == ("tool", "result", "text")
    assert "echo made | tee made.txt" in call["text"]
    assert (result["text"].strip(), text["text"]) == ("made", "Made it.")
    assert driver.usage == Usage(2200, DOLLARS[name])
    assert driver.conversation in recording(name, "done")[0]
    assert len(driver.conversation) > 20


@pytest.mark.parametrize("ending", ["limit", "login"])
@pytest.mark.parametrize("name", DOLLARS)
def test_a_setback_is_the_last_word(name, ending):
    _, updates = drive(name, recording(name, ending), EXIT_CODES.get((name, ending), 1))
    assert updates[-1]["kind"] == ending


@pytest.mark.parametrize(("name", "dollars"), [("claude-code", 0.007), ("codex", None)])
def test_a_total_that_spans_a_resume_is_not_counted_twice(name, dollars):
    lines = recording(name, "done")
    driver, _ = drive(name, [lines[0], lines[-1]], before=Usage(900, 0.005))
    assert driver.usage == Usage(1300, dollars)


@pytest.mark.parametrize(
    ("said", "moment"),
    [
        ("4:07 AM", datetime(2026, 12, 29, 4, 8)),
        ("2:25 AM", datetime(2026, 12, 30, 2, 26)),
        ("Jan 3rd, 2027 1:00 PM", datetime(2027, 1, 3, 13, 1)),
    ],
)
def test_codex_names_its_reset_in_local_time(said, moment):
    failed = recording("codex", "limit")[-1].replace("4:07 AM", said)
    assert drive("codex", [failed])[1][0]["resets"] == moment.timestamp()


def test_claude_is_not_left_to_try_a_refused_login_for_minutes():
    _, updates = drive("claude-code", recording("claude-code", "retries"))
    assert [each["kind"] for each in updates] == ["output", "output", "login"]


def test_claude_gives_the_reset_of_a_subscription_apart():
    reset = datetime(2026, 12, 29, 5, tzinfo=UTC).timestamp()
    notice = {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected"}}
    notice["rate_limit_info"]["resetsAt"] = reset
    _, updates = drive("claude-code", [notice, recording("claude-code", "limit")[-1]])
    assert updates[-1]["resets"] == reset
    _, updates = drive("claude-code", [notice, recording("claude-code", "done")[-1]])
    assert [each["kind"] for each in updates] == ["usage"]


@pytest.mark.parametrize("name", DRIVERS)
@pytest.mark.parametrize(
    "line",
    [
        "{",
        '{"type": 1}',
        '{"type": "result", "total_cost_usd": NaN, "stats": {"total_tokens": -1}}',
        '{"type": "init", "session_id": "--yolo", "sessionID": "../x"}',
        '{"type": "thread.started", "thread_id": 7}',
        pytest.param('{"a":' * 100_000, id="deep"),
    ],
)
def test_a_line_of_another_shape_changes_nothing(name, line):
    driver, updates = drive(name, [line])
    assert {each["kind"] for each in updates} <= {"output"}
    assert (driver.usage, driver.conversation) == (NOTHING, "")


def test_gemini_ends_an_empty_answer_with_an_error_that_has_no_cause():
    """It exits with 0, often after the work is done, so the checks and the review decide."""
    ending = {"type": "result", "status": "error", "stats": {"total_tokens": 2200}}
    driver, updates = drive("gemini", [*recording("gemini", "done")[:-1], ending])
    assert [each["kind"] for each in updates[-2:]] == ["text", "usage"]
    assert driver.usage.tokens == 2200
