"""Front ends call a tool by name, get data back, and can end the call."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from common.answers import Answer
from common.studio import Studio
from crew.relay import Relay
from crew.runner import Runner
from crew.worker import Request
from errors import Call, Fix, Objection, Refused, refuse_if
from scripted_crew import Crew, wait_for

OWN_TOOL = '''"""Do as the test says."""
import os, subprocess, sys
from common.cli import Tool
from host import processes

print("printed on import")

def run(studio, args):
    {deed}
    return {{"pid": os.getpid()}}

TOOL = Tool(__file__, __doc__, lambda parser: None, run, lambda result: "Done.")
'''
BEAT = ["sh", "-c", "while :; do echo >>beats; sleep 0.05; done"]


def add_tool(studio, name, deed):
    studio.write(f"vault/tools/{name}.py", OWN_TOOL.format(deed=deed))


def assert_beating_stops(studio):
    def has_stopped():
        before = (studio.root / "beats").stat().st_size
        time.sleep(0.4)
        return (studio.root / "beats").stat().st_size == before

    wait_for(has_stopped)


@pytest.fixture
def opened(studio):
    with closing(Studio(studio.root)) as opened:
        yield opened


@pytest.fixture
def runner(opened, monkeypatch):
    monkeypatch.delenv("TROPO_DEBUG")
    with closing(Runner(opened.root, opened.actors.acting("builder"))) as runner:
        yield runner


def test_an_answer_is_what_the_command_gives(studio, runner):
    made = runner.call(Request("create", ["note", "N", "--body", "-", "--json"], "Piped."), 60)
    uid = made.result["uid"]
    assert studio.fields(uid)["created_by"] == "builder"
    shown = runner.call(Request("show", [uid]), 60)
    assert shown.result["body"] == "Piped."
    assert shown.text + "\n" == studio.text("show", uid).out
    missed = runner.call(Request("show", ["00000000", "--json"]), 60)
    assert missed.result == studio.run("show", "00000000", code=missed.status)
    assert "no tool named" in runner.call(Request("../common/cli", []), 60).complaint
    assert "NUL" in runner.call(Request("create", ["note", "a\0b"]), 60).complaint


def test_what_a_tool_prints_is_not_taken_for_its_result(studio, runner):
    add_tool(studio, "chatter", """print('{"pid": 0}'); os.write(1, b"no newline")""")
    first = runner.call(Request("chatter", []), 60)
    assert first.status == 0
    assert first.result["pid"] > 0
    assert first.text == "Done."
    assert runner.call(Request("chatter", []), 60) == first


def test_a_tool_that_dies_or_gives_no_json_is_an_answer_too(studio, runner):
    add_tool(studio, "die", "os._exit(1)")
    add_tool(studio, "garble", "return {'set': {1}}")
    assert "stopped without an answer" in runner.call(Request("die", []), 60).complaint
    assert runner.call(Request("garble", []), 60).status == 3
    assert runner.call(Request("query", []), 60).status == 0


def test_the_time_limit_ends_all_that_the_call_started(studio, runner):
    deed = f"subprocess.Popen({BEAT}); processes.run({BEAT}, timeout=600)"
    add_tool(studio, "linger", deed)
    assert runner.call(Request("query", []), 60).status == 0  # the limit need not cover a start
    assert "ended after 2 seconds" in runner.call(Request("linger", []), 2).complaint
    assert_beating_stops(studio)
    assert runner.call(Request("query", []), 60).status == 0


def test_cancelling_a_call_ends_it(studio, runner):
    add_tool(studio, "linger", f"subprocess.run({BEAT})")

    async def story():
        lingering = asyncio.create_task(runner.call_async(Request("linger", []), 600))
        await asyncio.to_thread(wait_for, (studio.root / "beats").exists)
        lingering.cancel()

    asyncio.run(story())
    assert_beating_stops(studio)


def test_closing_ends_another_threads_call(studio, runner):
    add_tool(studio, "linger", f"subprocess.run({BEAT})")
    with ThreadPoolExecutor() as threads:
        lingering = threads.submit(runner.call, Request("linger", []), 600)
        wait_for((studio.root / "beats").exists)
        runner.close()
    assert "cancelled" in lingering.result().complaint
    assert_beating_stops(studio)


def test_each_thread_gets_its_own_answer(runner):
    def create(title):
        return runner.call(Request("create", ["note", title]), 60).result["title"]

    titles = [f"Note {number}" for number in range(12)]
    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(create, titles)) == titles


def test_the_relay_answers_when_the_runs_time_is_up(studio, opened):
    question = {"tool": "create", "argv": ["note", "Late"], "stdin": ""}
    relay = Relay(opened, opened.actors.acting("builder"), may_act=True, seconds=2)
    with closing(relay), opened.locked():
        reply = relay.reply_to(question)
    assert reply["status"] == 2
    assert "was ended after" in reply["result"]["error"]["message"]
    assert studio.run("query", "--type", "note")["total"] == 0


@pytest.mark.slow
def test_a_run_sees_answers_and_refusals_as_a_command_gives_them(studio, home, monkeypatch):
    uid = studio.create("note", "Seen", body="From afar.")
    calls = f"tool show {uid}; tool show {uid} --json; tool show 00000000; tool keys list"
    script = f"({calls}) >~/state/out 2>~/state/err; tool commission respond Done"
    Crew(studio, home, monkeypatch).script("arbiter", script)
    studio.run("run_role", "arbiter")
    shown = studio.text("show", uid).out + studio.text("show", uid, "--json").out
    assert (home / "state/out").read_text() == shown
    complaints = (home / "state/err").read_text()
    assert complaints.startswith(studio.text("show", "00000000").err)
    assert "`keys` is not offered" in complaints


def test_an_error_gives_the_calls_of_its_fix_as_data():
    fix = Fix("Ask for ", Call("approve", "3fa9c210", by_person=True), ".")
    with pytest.raises(Refused) as refusal:
        refuse_if([Objection("It is not approved.", fix)])
    result = Answer.failed(refusal.value).result
    assert result["error"]["fix"] == "Ask for `make approve ID=3fa9c210`."
    assert result["missing"] == [{"message": "It is not approved.", "fix": result["error"]["fix"]}]
    calls = [{"tool": "approve", "arguments": ["3fa9c210"], "by_person": True}]
    assert result["error"]["calls"] == calls
    assert Answer.failed(Refused("No.", "Stop.")).result == {
        "error": {"message": "No.", "fix": "Stop."}
    }
