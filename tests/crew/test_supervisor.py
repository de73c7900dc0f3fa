"""The supervisor, and jobs that start only when there is something for them."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

from scripted_crew import Crew, wait_for

RESPOND = 'tool commission respond "Done."'


@pytest.fixture
def crew(studio, home, monkeypatch):
    return Crew(studio, home, monkeypatch)


@contextmanager
def supervised(studio, *flags):
    command = studio.command("dispatch", "--watch", *flags)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as up:
        try:
            assert "is up" in up.stderr.readline()
            yield up
        finally:
            up.terminate()
            up.communicate(timeout=120)
    assert up.returncode == 0


def outcomes(studio):
    return [event["data"]["outcome"] for event in studio.events("tropo.dispatch.finished")]


@pytest.mark.slow
def test_it_runs_a_new_task_redoes_a_rejected_one_and_lands_an_approved_one(studio, crew):
    with supervised(studio):
        assert "already running" in studio.refused("dispatch", "--watch")
        task = crew.task("gated")
        wait_for(lambda: crew.status(task) == "review")
        decision = studio.events("tropo.dispatch.finished")[-1]["data"]["decision"]
        studio.run("approve", decision, "--reject", "Once more.")
        wait_for(lambda: outcomes(studio) == ["queued"] * 2 and crew.status(task) == "review")
        studio.run("approve", studio.events("tropo.dispatch.finished")[-1]["data"]["decision"])
        wait_for(lambda: crew.status(task) == "done")
    assert crew.has_landed()
    assert studio.errors() == []


@pytest.mark.slow
def test_stopping_it_keeps_the_work_of_a_run(studio, crew):
    crew.script("executor", "echo made >made.txt; touch ~/state/begun; sleep 600")
    crew.task()
    with supervised(studio):
        wait_for((crew.home / "state/begun").exists)
    (ended,) = studio.events("tropo.dispatch.finished")
    assert ended["data"]["outcome"] == "interrupted"
    assert ended["data"]["branch"]


@pytest.mark.slow
def test_it_serves_the_app_and_runs_a_job_that_is_due(studio, advance):
    advance(days=-2)
    job = studio.create("job", "Count", cron="0 0 * * *", command="touch ran")
    studio.run("schedule", "enable", job)
    opener = build_opener(ProxyHandler({}))
    with supervised(studio, "--serve", "--port=0", "--no-link", "--json") as up:
        url = json.loads(up.stdout.readline())["url"]
        assert "code=" not in url
        assert opener.open(url).status == 200
        wait_for((studio.root / "ran").exists)
    with pytest.raises(OSError, match="refused"):
        opener.open(url)


def test_only_a_principal_starts_it_and_its_settings_need_it(studio):
    assert "principal" in studio.refused("dispatch", "--watch", by="builder")
    assert "--watch" in studio.refused("dispatch", "--install", code=2)
    assert "--serve" in studio.refused("dispatch", "--watch", "--port=0", code=2)


def test_it_writes_its_service(studio):
    file = Path(studio.run("dispatch", "--watch", "--serve", "--install")["service"]["file"])
    assert file.is_relative_to(Path.home())
    started = file.read_text().partition("ExecStart=")[2].partition("\n")[0]
    script = str(studio.root / ".tropo/tools/dispatch.py")
    flags = ["--watch", "--serve", "--no-link", f"--studio={studio.root}", "--as=ada"]
    assert shlex.split(started)[1:] == [script, *flags]


@pytest.mark.slow
def test_an_idle_week_starts_no_model_and_writes_no_event(studio, crew, monkeypatch):
    for role in ("maintenance", "arbiter", "ghost"):
        crew.script(role, RESPOND)
    crew.script("superintendent", RESPOND)
    studio.run("schedule", "setup")
    studio.run("schedule", "enable", "all")
    now = time.time()

    def started_after(hours):
        nonlocal now
        now += hours * 3600
        monkeypatch.setattr(time, "time", lambda: now)
        return [job["name"] for job in studio.run("schedule", "tick")["ran"] if "cost" in job]

    assert started_after(24 * 7) == ["arbiter", "maintenance", "superintendent"]
    logged = len(studio.events())
    assert [started_after(12) for _ in range(14)] == [[]] * 14
    assert len(studio.events()) == logged
    studio.run("schedule", "disable", "maintenance")
    studio.hand_entry("type: note\ntitle: Call the printer")
    assert started_after(0) == []  # its time has not come
    crew.script("superintendent", f'tool create task "Call them"; {RESPOND}')
    assert started_after(48) == ["superintendent"]
    assert started_after(48) == []  # what it wrote itself is no news
    (job,) = (job for job in studio.run("schedule")["jobs"] if job["name"] == "superintendent")
    studio.run("edit", job["uid"], "--set", "always=yes")
    assert started_after(48) == ["superintendent"]


@pytest.mark.slow
def test_it_wakes_an_agent_that_owes_a_reply(studio, crew):
    builder = next(e for e in studio.events("tropo.actor") if e["data"]["name"] == "builder")
    studio.run("edit", builder["subject"], "--set=unattended=yes")
    crew.script("correspondent", RESPOND)
    with supervised(studio):
        flags = ("--to", "builder", "--reply-required", "--body", "Ready?")
        studio.run("emit_event", "tropo.message.sent", *flags)
        wait_for(lambda: studio.events("tropo.message.replied"))
    (reply,) = studio.events("tropo.message.replied")
    assert (reply["actorname"], reply["data"]["body"]) == ("builder", "Done.")


@pytest.mark.slow
def test_make_up_prints_a_link_and_ends_at_ctrl_c(studio):
    make = ["make", "-sC", studio.root, f"SYSTEM_PYTHON={sys.executable}"]
    command = [*make, "up", "PORT=0", "OPEN=no"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True) as up:
        try:
            assert "#code=" in up.stdout.readline()
        finally:
            os.killpg(up.pid, signal.SIGINT)
        assert "The supervisor has stopped." in up.communicate(timeout=120)[0]
