"""The whole story, with real CLIs against the mock model and the real page in Chromium.

The supervisor, its app and the browser must share the mock's private network, so `be_the_owner`
runs there as a process of its own.
"""

import json
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect

import real_harnesses
from browsers import chromium
from harness import StudioFolder, git
from real_harnesses import REVIEW, Offline, home, model_of  # noqa: F401 - a fixture
from scripted_crew import Crew, wait_for

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(bool(real_harnesses.why_not()), reason=real_harnesses.why_not()),
    pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed"),
]

PATIENCE = 300  # seconds for a run and its review, on a busy machine
IDEA, SOUL = "Publish our bread recipe", "I measure twice."
FIRST, SECOND = "Weigh the flour", "Weigh the salt"
CORRECTION, REMARK = "Give every weight in grams.", "Nobody agrees what a cup is."
PLAN = f"""\
## 1. {FIRST}
- must: made.txt says how much flour.
- check: `grep -q flour made.txt`
- owner: builder

## 2. {SECOND}
- must: salt.txt says how much salt.
- check: `grep -q salt salt.txt`
- owner: builder
- after: 1
"""


def scene(*words, shell):
    """It plays for a prompt that has all the words."""
    return {"when": r"(?s)\A" + "".join(f"(?=.*{w})" for w in words), "steps": [{"shell": shell}]}


def test_an_idea_is_planned_approved_built_corrected_and_landed(studio, home, monkeypatch):  # noqa: F811
    crew, offline = Crew(studio, home, monkeypatch), Offline("claude-code", home)
    crew.configure(harness="claude-code")
    crew.allow("builder", model="own-model")
    studio.write("agents/builder/soul.md", f"{SOUL}\n")
    project = studio.create("project", "Recipes", autonomy="gated", repo=crew.repo)
    tools = f"{sys.executable} {studio.root}/.tropo/tools"
    hand_in = f"{tools}/create.py work-plan Bread --set member_of={project} --body - <<'E'\n{PLAN}E"
    offline.play(
        REVIEW,
        scene(IDEA, "Plan that", shell=f"{hand_in}\n{tools}/commission.py respond Planned."),
        scene("says how much salt", CORRECTION, shell="echo '10 g salt' >salt.txt"),
        scene("says how much salt", shell="echo '1 spoon salt' >salt.txt"),
        scene(CORRECTION, REMARK, shell="sed -i 's/4 cups/500 g/' made.txt"),
        scene(FIRST, shell="echo '4 cups flour' >made.txt"),
    )

    call = f"be_the_owner({str(studio.root)!r}, {project!r})"
    script = f"import sys; sys.path = {sys.path!r}; from {__name__} import be_the_owner; {call}"
    with offline.start([sys.executable, "-c", script]) as owner:
        try:
            assert owner.wait(timeout=4 * PATIENCE) == 0
        finally:
            owner.kill()

    assert git(crew.repo, "show", "main:made.txt") == "500 g flour"
    assert git(crew.repo, "show", "main:salt.txt") == "10 g salt"
    builders = [each for each in offline.requests() if SOUL in each]
    assert {model_of(each) for each in builders} == {"own-model"}
    assert CORRECTION not in builders[0]
    assert SECOND in builders[-1]  # which was never sent back
    assert CORRECTION in builders[-1]
    assert not any(SOUL in each for each in offline.requests() if "reviewing a change" in each)
    assert studio.findings() == []
    assert studio.run("verify_log")["problems"] == []


def be_the_owner(root, project):
    studio = StudioFolder(root)
    command = studio.command("dispatch", "--watch", "--serve", "--port=0", "--json")
    with subprocess.Popen(command, stdout=subprocess.PIPE) as up, chromium() as browser:
        try:
            page = browser.new_page()
            page.set_default_timeout(PATIENCE * 1000)
            page.goto(json.loads(up.stdout.readline())["url"])
            first, second = plan(page, studio, project)
            send_back(page)
            accept(page, studio, first, FIRST, "500 g flour")
            accept(page, studio, second, SECOND, "10 g salt")
        finally:
            up.terminate()
    assert up.returncode == 0


def plan(page, studio, project):
    page.get_by_role("link", name="Plan an idea").click()
    page.get_by_label("What do you want built?").fill(IDEA)
    page.get_by_label("Project").select_option(project)
    page.get_by_role("button", name="Draft a plan").click()
    expect(page.locator(".plan .box")).to_have_count(2, timeout=PATIENCE * 1000)
    assert studio.events("tropo.dispatch.started") == []
    page.get_by_role("button", name="Approve, and create 2 tasks").click()
    expect(page.locator("#toasts")).to_contain_text("Approved")
    return studio.events("tropo.approval.granted")[0]["data"]["tasks"].values()


def read(page, title, line):
    """Open work in the queue, once its diff has the line."""

    def is_shown():
        page.locator("aside nav").get_by_role("link", name="Review").click()
        page.locator(".queue").get_by_role("link", name=title).click()
        expect(page.locator("article.item h1")).to_contain_text(title)
        return line in page.locator("article.item").inner_text()

    wait_for(is_shown, PATIENCE)


def send_back(page):
    read(page, FIRST, "4 cups flour")
    page.get_by_label("Remark on line 1 of made.txt").first.click()
    page.keyboard.type(REMARK)
    page.keyboard.press("Escape")
    page.locator("#send-back").click()
    page.get_by_label("What should be different?").fill(CORRECTION)
    page.get_by_label("Make it a lasting correction").check()
    page.get_by_role("dialog").get_by_role("button", name="Send back").click()
    expect(page.locator("#toasts")).to_contain_text("Sent back")


def accept(page, studio, task, title, line):
    read(page, title, line)
    page.locator("#accept").click()
    wait_for(lambda: studio.fields(task)["status"] == "done", PATIENCE)
