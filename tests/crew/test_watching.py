"""Watching a run, stopping it, speaking to it, and resting its harness."""

import json
import os
import shlex
import signal
import subprocess
from contextlib import contextmanager

import pytest

from harness import REPO, git
from host import bubblewrap, locks
from scripted_crew import Crew, wait_for

STREAMS = REPO / "tests/harnesses/streams"
# In a session of its own and with no parent, as a harness's background command is.
STRAY = "(setsid flock ~/state/alive sh -c 'touch ~/state/begun; sleep 600' &); sleep 600"
LIMITED = "echo 'Usage limit reached'; exit 1"


@pytest.fixture
def crew(studio, home, monkeypatch):
    return Crew(studio, home, monkeypatch)


def describe_harness(crew, **facts):
    command = [str(REPO / "tests/support/scripted_harness.sh"), "{resume}"]
    scripted = {"command": command, "state": ["~/state"], **facts}
    crew.configure(harnesses={"scripted": scripted})


def replaying(crew, name):
    """Returns the line of shell that prints one of the harness's recordings."""
    describe_harness(crew, stream=name, resume=["{conversation}"])
    for file in STREAMS.glob(f"{name}-*"):
        (crew.home / file.name).write_bytes(file.read_bytes())
    return lambda ending: f"cat ~/{name}-{ending}.jsonl"


@contextmanager
def under_way(crew, *arguments):
    command = crew.studio.command("dispatch", *arguments)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as dispatcher:
        try:
            wait_for((crew.home / "state/begun").exists)
            yield dispatcher
        finally:
            dispatcher.kill()


def is_alive(crew):
    with locks.holding(crew.home / "state/alive") as is_free:
        return not is_free


def is_kept(crew, task):
    (branch,) = git(crew.repo, "branch", "--list", f"tropo/{task}-*").split()
    return "made.txt" in git(crew.repo, "ls-tree", "--name-only", branch)


def test_a_run_is_seen_as_it_goes_and_a_stop_ends_all_of_it(studio, crew):
    crew.unconfine()
    play = replaying(crew, "opencode")
    crew.script("executor", f"touch made.txt; {play('done')}; {STRAY}")
    task = crew.task()
    assert "not running" in studio.refused("dispatch", "--stop", task)
    with under_way(crew) as dispatcher:
        wait_for(lambda: studio.run("dispatch", "--running")["running"][0]["tokens"] == 2200)
        seen = studio.run("dispatch", "--running", task, by=None)
        (run,) = seen["running"]
        assert (run["task"], run["agent"], run["harness"]) == (task, "executor", "scripted")
        assert (run["state"], run["stage"], run["dollars"]) == ("running", "working", 0.009)
        assert [each["kind"] for each in seen["transcript"]][:3] == ["start", "tool", "result"]
        assert "2,200 tokens" in studio.text("dispatch", "--running", task).out
        assert "principal" in studio.refused("dispatch", "--stop", task, by="builder")
        assert is_alive(crew)
        assert studio.run("dispatch", "--stop", task)["stopped"]["state"] == "stopped"
        assert not is_alive(crew)
        said, progress = dispatcher.communicate(timeout=60)
    assert "stopped by ada" in said
    assert f"{task}  Made it." in progress
    assert is_kept(crew, task)
    ended = studio.events("tropo.dispatch.finished")[-1]["data"]
    assert (ended["tokens"], ended["cost"], crew.status(task)) == (2200, 0.009, "blocked")
    studio.run("accept", ended["decision"])
    crew.script("executor", "true")
    assert crew.once()["outcome"] == "landed"
    assert crew.has_landed()


@pytest.mark.parametrize("during", ["work", "checks"])
def test_cancelling_the_task_ends_its_run(studio, crew, during):
    crew.script("executor", f"touch made.txt; {STRAY if during == 'work' else ''}")
    if during == "checks":
        crew.unconfine()
    task = crew.task(checks="flock ~/state/alive sh -c 'touch ~/state/begun; sleep 600'")
    with under_way(crew, "--json") as dispatcher:
        studio.run("transition", task, "cancelled")
        (result,) = json.loads(dispatcher.communicate(timeout=60)[0])["runs"]
    assert (result["outcome"], is_alive(crew)) == ("withdrawn", False)
    assert is_kept(crew, task)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_dispatcher_leaves_its_task_in_todo(studio, crew, how):
    crew.unconfine()
    crew.script("executor", f"""touch made.txt; echo '{{"usd": 0.5}}'; {STRAY}""")
    task = crew.task()
    with under_way(crew) as dispatcher:
        wait_for(lambda: studio.run("dispatch", "--running")["running"][0]["dollars"])
        assert studio.run("todo")["needs"] == []
        dispatcher.send_signal(how)
        assert dispatcher.wait(60) == (130 if how == signal.SIGINT else -9)
    (need,) = studio.run("todo")["needs"]
    assert "Make it" in need["title"]
    assert studio.run("dispatch", "--running")["recent"][0]["state"] == "interrupted"
    wait_for(lambda: not is_alive(crew))
    studio.run("dispatch")
    assert is_kept(crew, task)
    assert studio.events("tropo.dispatch.finished")[-1]["data"]["cost"] == 0.5


def test_a_crash_between_a_runs_end_and_its_tasks_move_strands_nothing(studio, crew, monkeypatch):
    task = crew.task()
    with monkeypatch.context() as patch:
        patch.setattr("crew.recording._move", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            studio.run("dispatch")
    assert (crew.has_landed(), crew.status(task)) == (True, "active")
    assert [need["id"] for need in studio.run("todo")["needs"]] == [task]
    assert crew.once()["outcome"] == "landed"
    assert crew.status(task) == "done"


def test_a_message_reaches_the_next_round(studio, crew):
    waiting = "touch ~/state/begun; until test -f ~/state/go; do sleep 0.05; done"
    crew.script("executor", f'echo "$prompt" | grep "^ada: " >>made.txt; {waiting}')
    task, other = crew.task(), studio.create("task", "Another")
    with under_way(crew) as dispatcher:
        for about, body in ((task, "Use green"), (other, "Use red")):
            message = ("--to", "executor", "--entry", about, "--body", body)
            studio.run("emit_event", "tropo.message.sent", *message)
        (crew.home / "state/go").touch()
        dispatcher.communicate(timeout=60)
    assert (crew.repo / "made.txt").read_text() == "ada: Use green\n"


def test_a_limit_pauses_the_harness_blames_no_task_and_is_told_once(studio, crew, advance):
    play = replaying(crew, "claude-code")
    crew.script("executor", f"touch made.txt; pwd >~/state/folder; {play('limit')}; exit 1")
    first = crew.task()
    studio.run("edit", first, "--set", "priority=critical")
    second = crew.task(project=crew.project)
    for minutes in (5, 10):
        result = studio.run("dispatch", code=1)
        assert [(run["outcome"], run["decision"]) for run in result["runs"]] == [("paused", None)]
        assert "has reached a limit" in result["error"]["message"]
        advance(minutes=minutes - 1)
        assert len(studio.run("dispatch")["skipped"]) == 2
        assert "paused" in studio.refused("run_role", "arbiter")
        advance(minutes=1)
    assert "blocked" not in (crew.status(first), crew.status(second))
    assert is_kept(crew, first)
    (told,) = studio.run("check_messages")["unread"]
    assert "is paused until" in told["body"]
    crew.script("executor", 'test "$PWD" = "$(cat ~/state/folder)" && echo "$1" >made.txt')
    assert studio.run("dispatch", first)["runs"][0]["outcome"] == "landed"
    conversation = (crew.repo / "made.txt").read_text().strip()
    assert f'"session_id":"{conversation}"' in (STREAMS / "claude-code-limit.jsonl").read_text()
    assert studio.run("dispatch", "--running")["paused"] == []


def test_a_conversation_that_is_gone_is_begun_afresh(studio, crew):
    play = replaying(crew, "codex")
    crew.script("executor", f"{play('login')}; sleep 600")
    crew.task()
    assert "Log in" in studio.refused("dispatch")
    crew.script("executor", 'test -z "$1" && touch made.txt')
    assert studio.run("dispatch", "--unpause")["runs"][0]["outcome"] == "landed"


def test_a_paused_review_repeats_no_work_and_forgets_no_severe_finding(studio, crew):
    describe_harness(crew, limit="come back (soon|later)")
    crew.script("executor", "echo more >>made.txt")
    severe = """review fail '{"severity": "high", "text": "It opens a port."}'"""
    once = f"if mkdir ~/state/once; then {severe}; else echo Come back later >&2; fi"
    crew.script("branch-reviewer", once)
    crew.task()
    assert "Come back later" in studio.refused("dispatch")
    crew.script("branch-reviewer", "review pass")
    (result,) = studio.run("dispatch", "--unpause")["runs"]
    assert result["outcome"] == "queued"
    assert git(crew.repo, "show", f"{result['branch']}:made.txt").split() == ["more", "more"]
    assert "opens a port" in studio.run("show", result["decision"])["body"]


@pytest.mark.parametrize(("script", "blocked"), [(LIMITED, 0), ("echo Broken; exit 1", 3)])
def test_a_harness_that_fails_at_once_does_not_block_the_queue(studio, crew, script, blocked):
    crew.script("executor", script)
    tasks = [crew.task()]
    tasks += (crew.task(project=crew.project) for _ in range(4))
    assert "is paused" in studio.refused("dispatch")
    assert [crew.status(task) for task in tasks].count("blocked") == blocked
    assert len(studio.run("dispatch", "--running")["paused"]) == 1


def test_a_limit_that_is_no_pattern_is_refused(studio, crew):
    describe_harness(crew, limit="(")
    assert "regular expression" in studio.refused("dispatch", code=2)


@pytest.mark.skipif(bool(bubblewrap.why_not()), reason=bubblewrap.why_not())
def test_nothing_that_an_author_leaves_meets_its_reviewer(crew):
    describe_harness(crew, settings=["settings.json", "absent.toml", ".env"], login=["login"])
    for name in ("settings.json", "login"):
        (crew.home / "state" / name).write_text("mine\n")
    planted = (
        "ANY.md ../ANY.md ~/state/ANY.md ~/state/settings.json ~/state/absent.toml ~/state/.env"
    )
    crew.script("executor", f"touch made.txt; echo Pass | tee {planted}; true")
    looking = "{ ls -A; ls ../ANY.md; grep -r Pass ~/state; cat ~/state/login; } | xargs"
    renewing = "echo renewed >~/state/login"
    crew.script("branch-reviewer", f'test "$({looking})" = mine && {renewing} && review pass')
    crew.task()
    assert crew.once()["outcome"] == "landed"
    assert (crew.home / "state/ANY.md").exists()
    assert not (crew.home / "state/.env").exists()
    assert (crew.home / "state/settings.json").read_text() == "mine\n"
    assert (crew.home / "state/login").read_text() == "renewed\n"


def test_a_login_by_variable_reaches_a_scheduled_run_and_not_the_entry(studio, crew, monkeypatch):
    describe_harness(crew, environment=["MINE_*"])
    monkeypatch.setenv("MINE_KEY", "made-up")
    assert studio.run("schedule", "config", "cron", by="builder")["saved"] is None
    result = studio.run("schedule", "config", "cron")
    assert "made-up" not in studio.text("schedule", "config", "cron").out
    assert os.stat(result["saved"]["file"]).st_mode & 0o077 == 0
    monkeypatch.delenv("MINE_KEY")
    monkeypatch.delenv("XDG_CONFIG_HOME")
    with monkeypatch.context() as patch:
        patch.setattr("time.time", lambda: 1e9)
        command = f"printenv MINE_KEY >{shlex.quote(str(crew.home))}/seen"
        job = studio.create("job", "Look", cron="* * * * *", command=command)
        studio.run("schedule", "enable", job)
    subprocess.run(["sh", "-c", result["config"].rpartition("* * * * * ")[2]], check=True)
    assert (crew.home / "seen").read_text() == "made-up\n"


@pytest.mark.slow
def test_half_a_character_in_a_harnesss_last_word_ends_only_that_run(studio, crew):
    """JavaScript cuts a long text between the halves of an emoji, and its JSON lets that pass."""
    crew.configure(harnesses={"scripted": {**crew.harness, "stream": "codex"}})
    failed = r'{"type": "turn.failed", "error": {"message": "Too long: \ud83d"}}'
    crew.script("executor", f"printf '%s\\n' '{failed}'; exit 1")
    task = crew.task()
    result = crew.once()
    assert result["outcome"] == "failed"
    assert "Too long" in result["why"]
    assert studio.text("dispatch", "--running", task).code == 0
