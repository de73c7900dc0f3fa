"""The app in Firefox, against its real server."""

import pytest
from marionette_driver.keys import Keys

from browsers import HOSTILE, HOSTILE_BODY, firefox
from code_project import Project

SCREENS = ("needs", "inbox", "board", "running", "runs", "crew", "activity", "search", "health")


@pytest.mark.slow
def test_work_is_judged_and_written_in_firefox(studio, serve, home, monkeypatch, tmp_path):
    project = Project(studio, home, monkeypatch)
    changes = {"test_calc.sh": ("= 4", "= 0"), "page.md": HOSTILE_BODY}
    cheat = project.done_by_agent(changes, title=HOSTILE, body=HOSTILE_BODY)
    app = serve()
    with firefox(tmp_path) as browser:

        def find(text, within="main"):
            return browser.find_element("xpath", f"//{within}[contains(., '{text}')]")

        def type_in(keys):
            browser.actions.sequence("key", "keyboard").send_keys(keys).perform()

        browser.navigate(app.url)
        assert find("window.hit", "h1").text == HOSTILE
        line = browser.find_element("css selector", "[aria-label^='Remark on line 1 of test']")
        browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", [line])
        line.click()
        type_in(f"Put the 4 back{Keys.ESCAPE}r")
        find("What should be different?", "dialog")
        type_in(f"The test was right.{Keys.RETURN}")
        find("Nothing to review")
        (rejection,) = project.evidence(cheat)["rejections"]
        assert [each["text"] for each in rejection["comments"]] == ["Put the 4 back"]

        decision = studio.create("decision", "Use tea", by="builder")
        find("Use tea", "h1")
        browser.find_element("css selector", "#accept:enabled")
        type_in("a")
        find("Nothing to review")
        assert studio.fields(decision)["status"] == "accepted"

        type_in("n")
        find("Write a task", "h1")
        type_in(f"From Firefox{Keys.RETURN}")
        find("From Firefox", "h1")
        for screen in SCREENS:
            browser.navigate(f"{app.origin}/#/{screen}")
            browser.find_element("css selector", f"aside [href='#/{screen}'][aria-current]")
        browser.navigate(f"{app.origin}/#/entry/{cheat}")
        find("javascript:", "article")
        assert browser.execute_script("return window.hit", sandbox=None) is None
