"""The app in Chromium, against its real server."""

import base64
import os
import signal
import subprocess

import pytest
from playwright.sync_api import expect

from browsers import HOSTILE, HOSTILE_BODY, chromium
from code_project import Project
from scripted_crew import Crew, wait_for

pytestmark = pytest.mark.slow

DOT = base64.b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7")
SCREENS = ("Needs you", "Inbox", "Boards", "Running", "Pipelines", "Crew", "Activity", "Entries")
SCREENS += ("Health", "People", "Review")


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def visit(browser):
    """A script's error, a breach of the content policy or a request to elsewhere fails the test."""
    complaints = []

    def open_page(url, width=1280):
        page = browser.new_page(viewport={"width": width, "height": 760})
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("console", lambda said: "Policy" in said.text and complaints.append(said.text))
        ours = ("http://127.0.0.1:", "data:")
        page.on("request", lambda r: r.url.startswith(ours) or complaints.append(r.url))
        page.goto(url)
        page.wait_for_selector("main h1")
        return page

    yield open_page
    assert complaints == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def go(page, screen):
    page.locator("aside nav").get_by_role("link", name=screen).click()
    expect(page.locator("aside nav [aria-current]")).to_contain_text(screen)


def shows(page, text, where="main"):
    expect(page.locator(where).first).to_contain_text(text)


def in_review(studio, title, **fields):
    task = studio.create("task", title, acceptance_criteria=title, **fields)
    studio.run("next_task", task, "--claim", by="builder")
    studio.run("transition", task, "review", "--reason", title, by="builder")
    return task


def test_the_owner_judges_by_single_keys(studio, serve, visit, home, monkeypatch):
    project = Project(studio, home, monkeypatch)
    cheat = project.done_by_agent({"test_calc.sh": ("= 4", "= 0")}, title="Cheat")
    project.commit()
    plain, last = in_review(studio, "Plain", checks="true"), in_review(studio, "Worded")
    page = visit(serve().url)
    assert "code" not in page.url
    shows(page, "Cheat", "h1")
    shows(page, "tests-weakened", ".flagged")
    shows(page, "Accept despite", "#accept")
    page.keyboard.press("a")
    shows(page, "again", "#toasts")
    page.keyboard.press("u")
    page.locator(".lines.two").get_by_label("Remark on line 1 of test_calc.sh").click()
    page.keyboard.type("Put the 4 back")
    page.keyboard.press("Escape")
    page.keyboard.press("r")
    page.keyboard.type("The test was right.")
    page.keyboard.press("Enter")
    shows(page, "Worded", "h1")
    shows(page, "Accept on my word", "#accept")
    page.keyboard.press("s")
    shows(page, "Plain", "h1")
    expect(page.locator("#accept")).to_be_enabled()
    page.keyboard.press("a")
    shows(page, "Worded", "h1")
    expect(page.locator("#accept")).to_be_enabled()
    page.keyboard.press("a")
    shows(page, "Nothing to review")
    assert [studio.fields(uid)["status"] for uid in (cheat, plain, last)] == [
        "active",
        "done",
        "done",
    ]
    (rejection,) = project.evidence(cheat)["rejections"]
    assert rejection["reason"] == "The test was right."
    assert rejection["comments"] == [{"path": "test_calc.sh", "line": 1, "text": "Put the 4 back"}]


def test_work_that_changes_while_it_is_read_is_not_accepted_unseen(studio, serve, visit):
    task = in_review(studio, "Menu")
    page = visit(serve().url)
    studio.run("edit", task, "--append", "Now with gin.")
    shows(page, "It changed while you were reading")
    assert page.locator("#accept").count() == 0
    press(page, "Read it again")
    page.click("#accept")
    shows(page, "Nothing to review")


def test_a_days_work_needs_no_terminal(studio, serve, visit):
    earlier, project = studio.create("task", "Buy flour"), studio.create("project", "Bakery")
    ask = ("tropo.message.sent", "--to", "ada", "--body", "Which oven?", "--reply-required")
    studio.run("emit_event", *ask, by="builder")
    studio.hand_edit(project, "title: Bakery", "title: Bakery\nautonomy: gated")
    page = visit(serve().url)
    page.keyboard.press("c")
    page.keyboard.type("Bake rye")
    press(page, "Capture")
    go(page, "Inbox")
    press(page, "Make a task")
    page.get_by_label("A criterion").fill("It rises, twice")
    page.get_by_label("A check").fill("[ -f rye ]")
    page.get_by_label("A task that it waits for").fill("flo")
    press(page, "Buy flour")
    page.get_by_label("Project").select_option(label="Bakery")
    press(page, "Save")
    shows(page, "It rises, twice", ".criteria")
    task = page.url.rpartition("/")[2]
    wanted = {"checks": ["[ -f rye ]"], "depends_on": [earlier], "member_of": [project]}
    assert wanted.items() <= studio.fields(task).items()

    go(page, "Boards")
    shows(page, "Waits for Buy flour", ".task:has-text('Bake rye')")
    page.get_by_label("Move Buy flour").click()
    page.locator(".moves[open]").get_by_role("button", name="Blocked").click()
    page.keyboard.type("The mill is shut")
    press(page, "Block it")
    shows(page, "Blocked by ada: The mill is shut")

    go(page, "Needs you")
    page.get_by_label("Your answer").fill("The old one.")
    press(page, "Answer")
    shows(page, "Answered", "#toasts")
    press(page, "It is mine")
    shows(page, "All clear")

    go(page, "Crew")
    page.get_by_role("link", name="builder", exact=True).click()
    page.get_by_label("Something to remember").fill("Salt first")
    press(page, "Remember")
    press(page, "Change")
    page.get_by_label("New words").fill("Salt last")
    press(page, "Change it")
    shows(page, "Salt last", "section:has-text('Read at every start')")
    expect(page.get_by_label("Something to remember")).to_have_value("")
    press(page, "Drop")
    wait_for(lambda: not studio.run("memory", "show", "--for", "builder")["pins"])
    assert studio.errors() == []


def test_a_card_is_dragged_a_remedy_run_and_the_organisation_described(studio, serve, visit):
    dragged, typed = studio.create("task", "Dragged"), in_review(studio, "Typed", checks="true")
    studio.hand_edit(typed, "status: review", "status: done")
    app = serve()
    page = visit(app.url)
    go(page, "Boards")
    page.locator(".task:has-text('Dragged')").drag_to(
        page.locator(".column:has(h2:has-text('Accepted'))")
    )
    wait_for(lambda: studio.fields(dragged)["status"] == "accepted")
    assert page.evaluate("(k => k.scrollWidth <= k.clientWidth)(document.querySelector('.kanban'))")
    go(page, "Health")
    press(page, "Run")
    shows(page, "No errors", ".tiles")
    assert studio.fields(typed)["status"] == "review"
    page.goto(f"{app.origin}/#/setup")
    page.locator("[name=name]").fill("Le Four")
    page.keyboard.press("Enter")
    page.locator("[name='members.name']").fill("A. Baker, Jr.")
    page.locator("[name='members.role']").fill("nights: all")
    press(page, "Set it up")
    shows(page, "Le Four is set up", "#toasts")
    (member,) = studio.run("query", "--type", "member")["entries"]
    assert (member["title"], studio.fields(member["uid"])["role"]) == (
        "A. Baker, Jr.",
        "nights: all",
    )


def test_a_stale_edit_is_refused_and_what_was_typed_is_kept(studio, serve, visit):
    task = studio.create("task", "Menu", priority="low")
    app = serve()
    page = visit(app.url)
    page.goto(f"{app.origin}/#/edit/{task}")
    page.get_by_label("Title").fill("Winter menu")
    studio.run("edit", task, "--set", "priority=high", by="builder")
    in_review(studio, "Meanwhile")
    shows(page, "1", ".count.of-review")
    expect(page.get_by_label("Title")).to_be_focused()
    page.reload()
    press(page, "Save")
    shows(page, "changed after it was shown", ".outcome")
    shows(page, "high", ".outcome")
    expect(page.get_by_label("Title")).to_have_value("Winter menu")
    press(page, "Save my changes over it")
    expect(page.locator("h1")).to_have_text("Winter menu")
    assert studio.fields(task)["priority"] == "high"


def test_changes_show_in_place_and_back_returns_to_the_place(studio, serve, visit):
    tasks = [studio.hand_entry(f"type: task\ntitle: T{n:02}\nstatus: new") for n in range(40)]
    studio.run(
        "edit", tasks[30], "--body", "[Down](#the-end)\n\n" + "Text.\n\n" * 80 + "## The end"
    )
    page = visit(serve().url)
    go(page, "Boards")
    link = page.get_by_role("link", name="T30")
    link.focus()
    top = link.bounding_box()["y"]
    studio.hand_entry("type: task\ntitle: A first one\nstatus: new\npriority: critical")
    shows(page, "A first one")
    expect(link).to_be_focused()
    assert abs(link.bounding_box()["y"] - top) < 2
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Down").click()
    expect(page.get_by_role("heading", name="The end")).to_be_in_viewport()
    page.go_back()
    page.go_back()
    expect(link).to_be_focused()
    assert abs(link.bounding_box()["y"] - top) < 2


def test_a_kill_during_an_accept_loses_nothing_and_the_page_heals(studio, serve, visit, tmp_path):
    worker, gate = tmp_path / "worker", tmp_path / "gate"
    check = f"echo $PPID >{worker}.new; mv {worker}.new {worker}"
    check += f"; until [ -f {gate} ]; do sleep .1; done"
    task = in_review(studio, "Slow", checks=check)
    app = serve()
    page = visit(app.url)
    page.click("#accept")
    wait_for(worker.exists)
    app.kill()
    os.kill(int(worker.read_text()), signal.SIGKILL)
    gate.touch()
    expect(page.locator("#offline")).to_be_visible()
    shows(page, "does not answer", "#toasts")
    assert (studio.fields(task)["status"], studio.findings()) == ("review", [])
    serve(port=app.port)
    expect(page.locator("#offline")).to_be_hidden()
    page.click("#accept")
    shows(page, "Nothing to review")
    assert (studio.fields(task)["status"], studio.findings()) == ("done", [])


def test_a_colleague_sees_no_verdict_and_is_shut_out_when_revoked(studio, serve, visit):
    studio.run("register_actor", "bob", "--kind", "human")
    in_review(studio, "Menu")
    app = serve()
    shows(visit(app.origin), "You need a link")
    owner = visit(app.url)
    shows(visit(app.url), "has been used", "#toasts")
    go(owner, "People")
    press(owner, "A link for bob")
    page = visit(owner.inner_text(".invitation .command code"), width=380)
    shows(page, "Only a principal accepts work")
    go(page, "Boards")
    page.get_by_role("link", name="Write a task").click()
    page.get_by_label("Title").fill("From my phone")
    assert page.get_by_label("A check").count() == 0
    press(page, "Create")
    shows(page, "bob created it", ".events")
    owner.locator("li:has-text('bob')").get_by_role("button", name="Revoke").click()
    shows(page, "You need a link")


def test_a_signed_studio_without_the_key_gives_the_command(
    studio, serve, visit, agent_with_key, monkeypatch
):
    first, second = in_review(studio, "First"), in_review(studio, "Second")
    page = visit(serve().url)
    page.click("#accept")
    shows(page, "Second", "h1")
    assert "signature" in studio.events("tropo.entry.transitioned")[-1]["data"]
    assert studio.fields(first)["status"] == "done"
    monkeypatch.delenv("SSH_AUTH_SOCK")
    page = visit(serve().url)
    shows(page, f"make accept ID={second} SEEN=", ".verdict")
    assert page.locator("#accept").count() == 0


def test_hostile_text_stays_text_and_every_screen_fits_a_phone(
    studio, serve, visit, home, monkeypatch
):
    project = Project(studio, home, monkeypatch)
    studio.run("edit", project.uid, "--set", f"title={HOSTILE}")
    task = project.claim("cat page.html", title=HOSTILE, body=HOSTILE_BODY, tags="W" * 200)
    drawing = '<svg xmlns="http://www.w3.org/2000/svg"><script>top.hit=1</script></svg>'
    project.change({"page.html": HOSTILE_BODY, "<img src=x>.md": HOSTILE_BODY, "a.svg": drawing})
    (project.repo / "dot.gif").write_bytes(DOT)
    studio.run("transition", task, "review", "--reason", HOSTILE, by="builder")
    studio.run("verify", task, "--verdict", "pass", "--evidence", HOSTILE, by="checker")
    ask = ("tropo.message.sent", "--to", "ada", "--body", HOSTILE, "--reply-required")
    studio.run("emit_event", *ask, by="builder")
    studio.run("memory", "add", HOSTILE, by="builder")
    studio.run("triage", "add", HOSTILE_BODY)
    studio.hand_entry("type: <img src=x>\nstatus: <img src=x>\n__proto__: {a: [1]}")
    app = serve()
    page = visit(app.url, width=360)

    def is_harmless(screen):
        assert "cannot be shown" not in page.inner_text("main"), screen
        assert page.locator("main :is(script, iframe, img:not([src^='data:']))").count() == 0, (
            screen
        )
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, screen
        assert page.evaluate("window.hit") is None, screen

    expect(page.locator("h1").first).to_have_text(HOSTILE)
    shows(page, HOSTILE, ".file:has(summary:has-text('page.html')) .lines")
    expect(page.get_by_alt_text("dot.gif, after")).to_have_js_property("naturalWidth", 1)
    for screen in SCREENS:
        go(page, screen)
        is_harmless(screen)
    for address, title in (
        (f"entry/{task}", HOSTILE),
        ("memory/builder", "builder"),
        (f"edit/{task}", "Edit"),
    ):
        page.goto(f"{app.origin}/#/{address}")
        shows(page, title, "h1")
        is_harmless(address)
    expect(page.get_by_label("Title")).to_have_value(HOSTILE)


def test_a_huge_diff_is_drawn_in_portions(studio, serve, visit, home, monkeypatch):
    project = Project(studio, home, monkeypatch)
    task = project.claim(None)
    project.change({"table.py": "".join(f"row_{n} = {n}\n" for n in range(50_000))})
    project.hand_in(task)
    page = visit(serve().url)
    shows(page, "+50,000", ".file summary")
    assert page.locator(".line").count() == 0
    page.click(".file summary")
    page.get_by_role("button", name="Show 500 more").click()
    expect(page.locator(".line")).to_have_count(999)


def test_a_run_is_watched_and_stopped(studio, serve, visit, home, monkeypatch):
    crew = Crew(studio, home, monkeypatch)
    crew.script("executor", "echo made >made.txt; echo Thinking hard; sleep 600")
    task = crew.task()
    page = visit(serve().url)
    go(page, "Running")
    with subprocess.Popen(studio.command("dispatch", "--json"), stdout=subprocess.PIPE) as running:
        try:
            shows(page, "Thinking hard", ".transcript")
            press(page, "Stop it")
            running.communicate(timeout=60)
        finally:
            running.terminate()
    shows(page, "stopped", "article h3")
    assert crew.status(task) != "done"


def test_an_idea_is_planned_edited_and_approved(studio, serve, visit, home, monkeypatch):
    crew = Crew(studio, home, monkeypatch)
    project = studio.create("project", "Site", autonomy="gated", repo=crew.repo)
    (home / "plan.md").write_text(
        f"{HOSTILE}\n\n## 1. Store baskets\n- must: They last.\n- check: `test -f store.py`\n"
        f"## 2. Expire them\n- must: {HOSTILE}\n- check: `test -f README`\n- after: 1\n"
        "## 3. Count them\n- must: They are counted.\n- after: 1\n"
        "## 4. Drop the old store\n- must: It is gone.\n- check: `test -f gone`\n- after: 2, 3\n"
    )
    hand_in = f"tool create work-plan Baskets --set member_of={project} --body - <~/plan.md"
    crew.script("planner", f"{hand_in}; tool commission respond Done")
    page = visit(serve().url)
    page.get_by_role("link", name="Plan an idea").click()
    page.get_by_label("What do you want built?").fill("Keep baskets")
    page.get_by_label("Project").select_option(project)
    press(page, "Draft a plan")
    expect(page.locator(".plan .box")).to_have_count(4)
    expect(page.locator(".plan .edge")).to_have_count(4)
    shows(page, HOSTILE, "#planned-2")
    page.locator("#planned-4").get_by_role("button", name="Edit").click()
    page.get_by_label("A check", exact=True).fill("test ! -e `echo old`")
    page.get_by_label("It is meant to change or remove tests").check()
    press(page, "Save")
    shows(page, "may change tests", "#planned-4")
    page.wait_for_timeout(2500)
    page.locator("#planned-3").get_by_role("button", name="Drop").click()
    press(page, "Drop it")
    expect(page.locator(".plan .box")).to_have_count(3)
    press(page, "Add a task")
    page.get_by_label("Title").fill("Document it")
    page.get_by_label("A criterion").fill("The README says so.")
    page.get_by_label("A task that it waits for").select_option("4")
    press(page, "Save")
    shows(page, "after 4", "#planned-5")
    assert studio.run("query", "--type=task")["entries"] == []
    page.get_by_role("button", name="Approve, and create 4 tasks").click()
    shows(page, "Nothing to review")
    (approval,) = studio.events("tropo.approval.granted")
    made = approval["data"]["tasks"]
    dropping = studio.fields(made["4"])
    assert dropping["checks"] == ["test ! -e `echo old`"]
    assert dropping["depends_on"] == [made["2"], made["1"]]
    assert dropping["may_change_tests"] == "yes"
    assert page.evaluate("window.hit") is None
