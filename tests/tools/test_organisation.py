"""bootstrap, the organisation's views, skills and the improvement loop."""

import io
import json
import os
import re
import shutil

import pytest
import yaml

from harness import StudioFolder, execute

ANSWERS = """name: Harbour Bakery
type: cooperative
mission: Bread: good, and near
values: Say what is in it
members:
  - A. Baker, night shift
  - B. Miller: flour
  - {name: C. Porter, role: deliveries}
projects: [{name: Second oven, description: Double the batch}]
governance: By consent
channels: Kitchen chat, Signal
sources: [Recipes]
"""
STARTUP = (
    "MASTERPLAN.md SOUL.md IDENTITY.md USER.md MEMORY.md views/daily HEARTBEAT.md TOOLS.md "
    "federation.yaml"
)


@pytest.fixture
def org(studio):
    studio.run("bootstrap", "--answers", studio.write("answers.yaml", ANSWERS))
    return studio


def members(studio):
    listed = yaml.safe_load((studio.root / "data/members.yaml").read_text())["members"]
    return {member["title"]: member.get("role") for member in listed}


def test_bootstrap_writes_the_files_the_entries_and_the_startup_sequence(org):
    assert members(org) == {
        "A. Baker": "night shift",
        "B. Miller": "flour",
        "C. Porter": "deliveries",
    }
    assert (org.root / "MASTERPLAN.md").read_text().count("\n## ") == 7
    assert "Bread: good, and near" in (org.root / "SOUL.md").read_text()
    assert org.findings() == []
    org.write("federation.yaml", "peers:\n  - {name: Mill, trust: read}\nupstream: ../kernel\n")
    briefing = org.run("boot", "builder", "--peek", by="builder")["briefing"]
    assert re.search(".*".join(f"- {name}" for name in STARTUP.split()), briefing, re.S)
    assert "Mill (trust: read)" in briefing
    assert "draft it and present it" in briefing


def test_a_second_run_never_overwrites_what_a_person_wrote(org):
    mine = [org.write(name, "# Mine\n") for name in ("SOUL.md", "IDENTITY.md", "MEMORY.md")]
    org.run(
        "recycle", org.run("query", "Miller", "--type=member")["entries"][0]["uid"], "--reason=left"
    )
    more = "\ufeff" + ANSWERS.replace("members:", "Members:\n  - D. New").replace("\n", "\r\n")
    again = org.run("bootstrap", "--answers", org.write("more.yml", more))
    assert len(again["created"]) == 1
    assert "B. Miller" not in members(org)
    assert [file.read_text() for file in mine] == ["# Mine\n"] * 3


def answer(studio, **answers):
    return studio.run("bootstrap", "--data", json.dumps({"name": "Four", **answers}))


def test_answers_arrive_as_typed(studio):
    titles = ["Phase 2: le four, doubler", "Phase 2: la boutique"]
    projects = [{"name": title, "description": ""} for title in (*titles, " ")]
    mission = "Pain <5 € & *bon* [ici], ~/four_2"
    made = answer(studio, mission=mission, projects=projects)["created"]
    assert [studio.fields(uid)["title"] for uid in made] == titles
    assert mission in (studio.root / "SOUL.md").read_text()
    assert "title: Four" in (studio.root / "STUDIO.md").read_text()


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (["Phase 2: le four, doubler", {"Phase 2": "la boutique, ouvrir"}], "two different rows"),
        (["Ann: cook", "ann: host"], "two different rows"),
        ([{"name": "", "role": "cook"}], "has no name"),
    ],
)
def test_a_row_that_could_be_misread_is_refused(studio, rows, cause):
    data = json.dumps({"name": "Four", "members": rows})
    assert cause in studio.refused("bootstrap", "--data", data, code=2)
    assert not (studio.root / "SOUL.md").exists()


def test_a_line_with_two_separators_is_taken_and_the_guess_is_told(studio):
    rows = ["M. L. King, Jr., trésorier", "Ann: cook, nights", "Bo, Sr. host"]
    told = answer(studio, members=rows)["guesses"]
    assert told == ["In 'Ann: cook, nights', the name was taken to be 'Ann'."]
    roles = {"M. L. King, Jr.": "trésorier", "Ann": "cook, nights", "Bo": "Sr. host"}
    assert members(studio) == roles


def test_a_second_run_corrects_its_own_answers_and_names_those_it_leaves(studio):
    first = answer(studio, members=["Ann, cok", "Bo, host", "Cy"], sources=["Recipes, ~/old"])
    studio.hand_edit(first["created"][1], "host", "owner")
    rows = ["Ann, cook", "Bo, waiter", "Cy, porter"]
    again = answer(studio, name="Oven", members=rows, sources=["Recipes, ~/new"])
    assert members(studio) == {"Ann": "cook", "Bo": "owner", "Cy": "porter"}
    assert studio.fields(first["created"][3])["location"] == "~/new"
    assert again["unused"] == ["Bo: its `role` stays; `edit` changes it"]
    settings = studio.root / "STUDIO.md"
    settings.write_text(settings.read_text().replace("title: Oven", "title: Mine"))
    answer(studio, name="Other")
    assert "title: Mine" in settings.read_text()


def test_a_terminal_asks_for_each_part_of_a_row(studio, monkeypatch):
    keyboard = io.StringIO("Acme\n\n\n\nKing, Jr.\nsales: north\n\n")
    keyboard.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", keyboard)
    studio.run("bootstrap")
    assert members(studio) == {"King, Jr.": "sales: north"}


def test_the_interview_in_a_terminal_and_its_refusals(studio, monkeypatch):
    assert "principal" in studio.refused("bootstrap", by="builder")
    for text, cause in (("nmae: X", "nmae"), ("type: x", "no name"), ("name: [", "answers.yaml:1")):
        assert cause in studio.refused(
            "bootstrap", "--answers", studio.write("answers.yaml", text), code=2
        )
    monkeypatch.setattr("sys.stdin", io.StringIO("Acme\nfirm\nAnvils\n\nWile, sales\n\n"))
    studio.run("bootstrap")
    assert members(studio) == {"Wile": "sales"}
    sample = studio.write("sample.yaml", studio.text("bootstrap", "--questions").out)
    assert len(studio.run("bootstrap", "--answers", sample)["created"]) == 4


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_the_web_form_saves_an_answers_file(studio, tmp_path):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page, errors = browser.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto("file://" + studio.run("bootstrap", "--form")["form"])
        page.fill("[name=name]", 'Café "Ω" 😀')
        downloads = []
        page.on("download", lambda download: downloads.append(download))
        page.press("[name=name]", "Enter")
        assert page.evaluate("document.activeElement.name") == "type"
        page.focus("[data-rows=members] input")
        page.keyboard.type("King, Jr.\ncook: nights\nBo\nhost\n")
        with page.expect_download() as saved:
            page.click("button")
        saved.value.save_as(tmp_path / "answers.json")
        browser.close()
    assert studio.run("bootstrap", "--answers", tmp_path / "answers.json")["name"] == 'Café "Ω" 😀'
    assert members(studio) == {"King, Jr.": "cook: nights", "Bo": "host"}
    assert len(downloads) == 1
    assert errors == []


def test_only_what_is_marked_public_is_in_well_known(org):
    assert not list(org.root.glob(".well-known/*"))
    member = org.create("member", "Open Olga", public="yes", role="secret role")
    org.run("approve", org.create("decision", "Open on Sundays", public="true"))
    org.create("decision", "Private matter")
    org.run("render")
    documents = {file.stem: json.loads(file.read_text()) for file in org.root.glob(".well-known/*")}
    assert (documents["dao"]["type"], documents["dao"]["membersURI"]) == (
        "Organization",
        "members.json",
    )
    assert [item["name"] for item in documents["members"]["members"]] == ["Open Olga"]
    assert len(documents["activities"]["activities"]) == 1
    assert not re.search('Private|secret|Baker"', json.dumps(documents))
    org.run("edit", member, "--set", "public=false")
    shutil.rmtree(org.root / "views")
    org.run("render")
    assert not (org.root / ".well-known/members.json").exists()


@pytest.mark.parametrize(
    "text", ["peers: [", "peers: [{name: A, trust: lots}]", "peers: [{url: x}]", "upstream: {a: b}"]
)
def test_a_bad_federation_file_is_found(studio, text):
    studio.write("federation.yaml", "peers: [{name: A, trust: Read}]")
    assert studio.findings("federation.invalid") == []
    studio.write("federation.yaml", text)
    assert len(studio.findings("federation.invalid")) == 1
    assert studio.text("rebuild").code == 1


def test_a_principal_promotes_a_custom_skill(studio, tmp_path):
    from skills_ref import validate

    studio.write(
        "vault/skills/pickling/SKILL.md",
        "---\nname: pickling\ndescription: Brine\ntriggers: [gherkin]\n---\nGo.\n",
    )
    assert studio.run("query", "gherkin", "--type=skill")["total"] == 1
    other = StudioFolder(tmp_path / "other")
    execute("new_studio", other.root, "--principal", "ada")
    promote = ("promote", "pickling", "--to", other.root)
    assert "principal" in studio.refused(*promote, by="builder")
    studio.write("vault/skills/pickling/brine.sh", "#!/bin/sh\n").chmod(0o755)
    studio.run(*promote)
    assert os.access(other.root / "vault/skills/pickling/brine.sh", os.X_OK)
    assert validate(other.root / "vault/skills/pickling") == [] == other.findings()
    assert other.run("query", "--type=skill", "--where=tier=shared")["total"] == 1
    assert other.run("query", "--type=skill", "--where=tier=core")["total"] == 8
    assert "already there" in studio.refused(*promote)


def test_an_improvement_is_kept_when_nothing_is_worse(org):
    assert "no improvement open" in org.refused("improve", "finish", by="builder")
    org.run("improve", "begin", "Cover ovens", by="builder")
    assert "still open" in org.refused("improve", "begin", "Another", by="builder")
    uid = org.create("knowledge", "Ovens", domain="ovens", by="builder")
    finished = org.run("improve", "finish", by="builder")
    assert finished["kept"]
    assert finished["after"]["coverage"] == {"ovens": 1}
    assert org.file(uid).exists()
    assert org.events("tropo.improve.finished")[0]["data"]["before"]["coverage"] == {}


@pytest.mark.parametrize(
    ("path", "text", "cause"),
    [
        ("SOUL.md", "Mine now", "boundaries"),
        ("script.sh", "x", "boundaries"),
        ("vault/files/bad.md", "---\n", "errors rose"),
    ],
)
def test_a_bad_improvement_is_reverted_exactly(org, path, text, cause):
    document = org.create("document", "Guide")
    before = {file: file.read_bytes() for file in (org.file(document), org.root / "SOUL.md")}
    org.run("improve", "begin", "Try", by="builder")
    org.run("edit", document, "--append", "More", by="builder")
    made = org.create("document", "New", by="builder")
    theirs = org.create("document", "Another's", by="checker")
    org.run("memory", "add", "It did not work", by="builder")
    org.write(path, text)
    assert cause in org.run("improve", "finish", by="builder")["reasons"][0]
    assert {file: file.read_bytes() for file in before} == before
    assert org.file(theirs).exists()
    assert not org.file(made).exists()
    assert [kept.read_text() for kept in org.root.glob(f"recycle/*/improve-*/{path}")] == [text]
    assert org.run("memory", "recall", "work", by="builder")["memories"]
    assert org.errors() == []


def test_gaps_come_from_our_graph_and_from_graphify(studio):
    old = studio.create("knowledge", "Old", domain="ovens", created="2020-01-01")
    for number in range(3):
        studio.create("knowledge", f"Flour {number}", domain="flour", refs=old)
    alone = studio.create("document", "Alone")
    nodes = [{"id": name, "label": name} for name in "abc"]
    studio.write(
        "graphify-out/graph.json",
        json.dumps({"nodes": nodes, "links": [{"source": "a", "target": "b"}]}),
    )
    found = [(gap["kind"], gap["subject"]) for gap in studio.run("improve", "gaps")["gaps"]]
    assert found == [("thin", "ovens"), ("stale", "ovens"), ("orphan", alone), ("orphan", "c")]
    studio.write("graphify-out/graph.json", "[]")
    assert "graphify" in studio.refused("improve", "gaps", code=2)


def test_a_skill_that_was_mirrored_during_a_trial_is_within_the_boundaries(org):
    text = "---\nname: pickling\ndescription: Brine\n---\nGo.\n"
    org.run("sync_harness")
    org.run("improve", "begin", "Add a skill", by="builder")
    skill = org.write("vault/skills/pickling/SKILL.md", text)
    org.run("sync_harness")
    assert org.run("improve", "finish", by="builder")["reasons"] == []
    org.run("improve", "begin", "Edit the mirror", by="builder")
    org.write(".claude/skills/pickling/SKILL.md", text)
    assert "boundaries" in org.run("improve", "finish", by="builder")["reasons"][0]
    org.run("improve", "begin", "Drop the skill", by="builder")
    skill.unlink()
    org.run("sync_harness")
    assert org.run("improve", "finish", by="builder")["reasons"] == []


def test_what_the_owner_jots_in_the_inbox_is_no_part_of_a_trial(org):
    org.run("improve", "begin", "Try", by="builder")
    inbox = org.write("INBOX.md", "- Buy flour\n")
    finished = org.run("improve", "finish", "--revert", by="builder")
    assert finished["reasons"] == ["you asked for it"]
    assert inbox.read_text() == "- Buy flour\n"
