"""Markdown views and TODO.md."""

import re
import shutil
from urllib.parse import unquote

import yaml
from markdown_it import MarkdownIt

from host import files
from store.journal import JOURNAL

HOSTILE = "<script>x</script> <img onerror=y> [z](javascript:w) a|b \x1b[31m **bold** --> [[wiki]]"


def pages(studio):
    found = [
        *studio.root.glob("views/**/*.md"),
        studio.root / "HEARTBEAT.md",
        studio.root / "TODO.md",
    ]
    return {path: path.read_text() for path in found}


def configure(studio, nav):
    settings = studio.root / "STUDIO.md"
    settings.write_text(re.sub(r"nav: \w+", f"nav: {nav}", settings.read_text()))


def tick(studio, uid):
    file = studio.root / "TODO.md"
    file.write_text(re.sub(rf"- \[ \](?=.*{uid})", "- [X]", file.read_text()), newline="\r\n")


def test_every_view_is_written_with_working_links_and_inert_text(studio):
    project = studio.create("project", HOSTILE)
    task = studio.create(
        "task", HOSTILE, member_of=project, owner="ada", description=HOSTILE, due="2020-01-01"
    )
    studio.create("decision", HOSTILE, refs=task)
    studio.run(
        "emit_event",
        "tropo.message.sent",
        "--to=ada",
        f"--body={HOSTILE}\n# two",
        "--reply-required",
        by="builder",
    )
    studio.run("boot", "builder", "--model", HOSTILE[:25], by="builder")
    studio.run("rebuild")
    rendered = pages(studio)
    for name in (
        "tree",
        "decisions",
        "threads",
        f"boards/{project}",
        f"entries/{task}",
        "agents/builder",
        "crew",
    ):
        assert "script" in rendered[studio.root / f"views/{name}.md"]
    assert "Overdue (1)" in rendered[studio.root / "HEARTBEAT.md"]
    for path, text in rendered.items():
        html = MarkdownIt("commonmark").enable("table").render(text)
        assert not re.search(
            r'<script|<img|href="javascript|<strong>bold|\x1b|\[\[', html.replace("[[wiki]]", "")
        ), path
        assert "a|b" in html or "onerror" not in html
        for target in re.findall(r'href="([^"]+)"', html):
            assert (path.parent / unquote(target)).exists(), (path, target)


def test_only_what_changed_is_rewritten_and_a_hand_edit_is_reported_and_kept(studio):
    note = studio.create("note", "N")
    studio.run("render")
    assert studio.run("render")["changed"] == studio.run("render", "--check")["changed"] == []
    studio.write("views/crew.md", "mine")
    studio.write("views/notes.md", "not a view")
    assert studio.run("render", "--check", code=1)["hand_edited"] == ["views/crew.md"]
    studio.run("recycle", note, "--reason", "x")
    studio.run("render")
    assert [kept.read_text() for kept in studio.root.glob("recycle/**/crew.md")] == ["mine"]
    assert not (studio.root / f"views/entries/{note}.md").exists()
    assert (studio.root / "views/notes.md").exists()


def test_the_navigation_block_follows_the_setting_and_changes_no_hash(studio):
    project = studio.create("project", "Top")
    uid, _ = (studio.create("document", title, member_of=project) for title in ("Mine", "Other"))
    studio.run("approve", uid, "--lock")
    studio.write(studio.file(uid), studio.file(uid).read_bytes().replace(b"\n", b"\r\n"))
    plain, digest, logged = (
        studio.file(uid).read_bytes(),
        studio.run("show", uid)["hash"],
        studio.events(),
    )
    for setting, expected in (
        ("breadcrumb", f"> [Top]({project}.md)\r\n"),
        ("full", "**Siblings:** [Other]"),
    ):
        configure(studio, setting)
        studio.run("render")
        assert expected.encode() in studio.file(uid).read_bytes()
        assert studio.run("show", uid)["hash"] == digest
        assert studio.errors() == []
    studio.hand_edit(uid, "[Other]", "[Typed]")
    assert studio.run("render", "--check", code=1)["changed"] == [f"vault/files/{uid}.md"]
    configure(studio, "off")
    studio.run("render")
    assert studio.file(uid).read_bytes() == plain
    assert studio.events() == logged


def test_a_file_saved_while_blocks_are_written_stays_as_it_was_saved(studio, monkeypatch):
    project = studio.create("project", "Top")
    saved, other = (studio.create("document", title, member_of=project) for title in "AB")
    studio.file(other).chmod(0o600)
    stage = files.stage

    def stage_and_save(path, content):
        stage(path, content)
        studio.write(studio.file(saved), typed)

    typed = studio.file(saved).read_text() + "Typed meanwhile.\n"
    monkeypatch.setattr(files, "stage", stage_and_save)
    studio.run("render")
    assert studio.file(saved).read_text() == typed
    assert "> [Top]" in studio.file(other).read_text()
    assert studio.file(other).stat().st_mode & 0o777 == 0o600
    assert list((studio.root / JOURNAL).iterdir()) == []


def test_todo_holds_only_what_needs_a_human(studio):
    mine, review = studio.create("task", "Mine", owner="ada"), studio.create("task", "Built")
    studio.create("task", "An agent's", owner="builder")
    studio.run("next_task", review, "--claim", by="builder")
    studio.run("transition", review, "review", by="builder")
    decision = studio.create("decision", "Choose", by="builder")
    typed = studio.hand_entry("type: task\ntitle: Typed\nstatus: done")
    asked = studio.run(
        "emit_event", "tropo.message.sent", "--to=ada", "--body=?", "--reply-required", by="builder"
    )["id"]
    needs = [(need["kind"], need["id"]) for need in studio.run("todo")["needs"]]
    assert needs == [
        ("check", review),
        ("decide", decision),
        ("adopt", typed),
        ("reply", asked),
        ("task", mine),
    ]

    for _, key in needs:
        tick(studio, key)
    assert studio.run("todo", by="builder")["closed"] == []
    tick(studio, review)
    tick(studio, decision)
    assert studio.run("render")["closed"] == [mine]
    assert [studio.fields(uid)["status"] for uid in (mine, review, decision)] == [
        "done",
        "review",
        "proposed",
    ]
    text = (studio.root / "TODO.md").read_text()
    assert f"type one. Run `make evidence ID={decision}`, then `make approve ID={decision}`" in text
    assert "Mine" not in text
    assert studio.events("tropo.approval") == studio.events("tropo.receipt") == []


def test_lines_that_a_person_added_are_kept(studio):
    uid = studio.create("task", "Mine", owner="ada")
    studio.run("todo")
    file = studio.root / "TODO.md"
    file.write_text(
        "Call the bank\n" + file.read_text().replace(" <!--", " by Friday <!--") + "- [x] Milk\n"
    )
    studio.run("todo")
    once = file.read_text()
    assert all(once.count(words) == 1 for words in ("Call the bank", "by Friday", "- [x] Milk"))
    assert studio.run("todo")["changed"] is False
    assert studio.make("done", f"ID={uid}").returncode == 0
    assert "Nothing needs you" in studio.make("todo").stdout
    assert "Milk" in file.read_text()


def test_only_a_tick_closes_and_never_on_the_word_of_whoever_reads_it(studio):
    mine = studio.create("task", "Mine", owner="ada")
    unclaimed = studio.create("task", "Handed in by hand", checks="false", by="builder")
    studio.hand_edit(unclaimed, "status: new", "status: review")
    studio.run("todo")
    file = studio.root / "TODO.md"
    for mark in "-/>?":
        file.write_text(file.read_text().replace("- [ ]", f"- [{mark}]"))
        assert studio.run("todo")["closed"] == []
    tick(studio, mine)
    tick(studio, unclaimed)
    assert studio.run("todo")["closed"] == [mine]
    assert f"anyone can type one. Run `make evidence ID={unclaimed}`" in file.read_text()


def test_no_view_repeats_a_pass_or_an_approval_that_does_not_stand(studio):
    studio.write("menu.txt", "tea")
    task = studio.create("task", "Menu", checks="true", deliverables="menu.txt")
    studio.run("next_task", task, "--claim", by="builder")
    studio.run("transition", task, "review", by="builder")
    studio.run("verify", task, by="checker")
    studio.write("menu.txt", "gin")
    request = studio.create("request", "Buy", action="purchase", by="builder")
    studio.hand_edit(request, "status: waiting\nstate: active", "status: approved\nstate: archived")
    real, typed = (studio.create("decision", title, by="builder") for title in ("Real", "Typed"))
    studio.run("approve", real)
    studio.hand_edit(typed, "status: proposed", "status: accepted")
    details = {need["id"]: need["detail"] for need in studio.run("todo")["needs"]}
    assert details == {task: "by builder; its receipt no longer stands"}
    studio.run("render")
    log = (studio.root / "views/decisions.md").read_text()
    assert f"{real}.md) | accepted | ada |" in log
    assert f"{typed}.md) | accepted | **nobody" in log


def test_an_unreadable_task_does_not_just_vanish(studio):
    studio.hand_edit(studio.create("task", "Mine", owner="ada"), "title: Mine", "title: [")
    assert "1 file cannot be read" in studio.text("todo").out
    studio.run("render")
    assert (studio.root / "TODO.md").read_text().count("1 file cannot be read") == 1
    assert "may belong here: 1" in (studio.root / "views/boards/all.md").read_text()


def test_a_lost_or_conflicted_record_is_not_taken_for_a_hand_edit(studio):
    studio.run("render")
    studio.write("views/.rendered.json", "<<<<<<< HEAD")
    assert studio.run("render")["changed"] == []
    shutil.rmtree(studio.root / "views")
    studio.create("task", "Mine", owner="ada")
    result = studio.run("render")
    assert (result["hand_edited"], result["unrecorded"]) == ([], ["HEARTBEAT.md"])
    assert len(list(studio.root.glob("recycle/**/HEARTBEAT.md"))) == 1


def test_cancelled_work_is_outside_a_percentage_and_its_total(studio):
    project = studio.create("project", "Shop")
    for status in ("done", "cancelled"):
        studio.run("transition", studio.create("task", status, member_of=project), status)
    studio.run("render")
    assert "100% of 1 done" in (studio.root / "views/README.md").read_text()


def test_a_list_in_another_encoding_is_named_and_left_alone(studio):
    file = studio.write("TODO.md", b"Caf\xe9\n")
    assert "TODO.md is not UTF-8" in studio.refused("rebuild")
    assert file.read_bytes() == b"Caf\xe9\n"


def bases(studio):
    found = (studio.root / "views/projects").iterdir()
    return {path.name: yaml.safe_load(path.read_bytes()) for path in found}


def test_obsidian_gets_a_base_for_each_project_under_its_title(studio):
    shop = studio.create("project", "Café shop")
    task = studio.create("task", "Dig", member_of=shop)
    studio.create("task", "Find a spade", member_of=task)
    annex = studio.create("project", "Annex", member_of=shop)
    studio.create("task", "Paint", member_of=annex)
    studio.create("project", "Old", state="archived")
    studio.run("render")
    found = bases(studio)
    assert set(found) == {"Café shop.base", "Annex.base"}
    belongs = found["Café shop.base"]["filters"]["and"][-1]
    assert set(re.findall(r'"(\w{8})"', belongs)) == {shop, task}
    everything = yaml.safe_load((studio.root / "views/Everything.base").read_bytes())
    for base in (everything, *found.values()):
        named = set(re.findall(r"formula\.(\w+)", str(base)))
        assert named == set(base["formulas"])
        assert '"cancelled"' in base["views"][1]["filters"]["and"][1]


def test_any_title_gives_a_base_that_every_system_can_hold(studio):
    for title in ("../up/../a: b?", ".hidden.", "NUL", "語" * 200, HOSTILE):
        studio.create("project", title)
    twins = [studio.create("project", title) for title in ("Shop", "shop?", "???")]
    studio.run("render")
    names = {name.removesuffix(".base") for name in bases(studio)}
    numbered = {f"Shop ({twins[0]})", f"shop ({twins[1]})", f"({twins[2]})"}
    assert {"up a b", "hidden", "_NUL", "語" * 40, *numbered} < names
    assert not re.search(r'[\\/:*?"<>|#^\[\]\x1b]', "".join(names))


def test_a_base_keeps_what_obsidian_saved_in_it_until_its_project_changes(studio):
    shop = studio.create("project", "Shop")
    studio.run("render")
    file = studio.root / "views/projects/Shop.base"
    saved = file.read_text() + "  columnSize:\n    formula.entry: 400\n"
    file.write_text(saved)
    assert studio.run("render", "--check")["changed"] == []
    studio.run("edit", shop, "--set=title=Store")
    heir = studio.create("project", "Shop")
    studio.run("render")
    assert heir in file.read_text()
    assert [kept.read_text() for kept in studio.root.glob("recycle/**/Shop.base")] == [saved]
    studio.run("recycle", heir, "--reason=Old")
    studio.run("render")
    assert set(bases(studio)) == {"Store.base"}


def test_a_base_survives_a_change_of_case_where_both_names_are_one_file(studio):
    shop = studio.create("project", "shop")
    studio.run("render")
    renamed = studio.root / "views/projects/Shop.base"
    if not renamed.exists():
        renamed.symlink_to("shop.base")  # as a disk that ignores case has it
    studio.run("edit", shop, "--set=title=Shop")
    studio.run("render")
    assert shop in renamed.read_text()


def test_an_entry_whose_properties_were_all_written_anew_is_read_as_before(studio):
    shop = studio.create("project", "Shop", autonomy="gated")
    task = studio.create("task", "Dig: deep", member_of=shop, due="2099-01-02")
    studio.run("render")
    for uid in (shop, task):
        _, header, body = studio.file(uid).read_text().split("---\n", 2)
        fields = yaml.safe_load(header) | {"owner": "ada"}
        studio.write(studio.file(uid), f"---\n{yaml.safe_dump(fields)}---\n{body}")
    assert studio.fields(task)["member_of"] == [shop]
    assert studio.fields(task)["owner"] == "ada"
    assert studio.findings() == []


def test_what_waits_for_a_verdict_leads_to_its_evidence_first(studio):
    task = studio.create("task", "Paint", checks="true")
    for status in ("active", "review"):
        studio.run("transition", task, status, by="builder")
    printed = studio.text("todo", "--glance").out
    assert f"make evidence ID={task}" in printed
    assert "accept ID=" not in printed
    assert "and decide: make accept\n" in printed
    assert studio.run("todo")["needs"][0]["command"] == f"make accept ID={task}"
    steps = f"`make evidence ID={task}`, then `make accept ID={task}`"
    assert steps in (studio.root / "TODO.md").read_text()


def test_a_glance_says_that_a_file_cannot_be_read(studio):
    studio.write("vault/files/0000aaaa.md", "---\ntitle: [\n---\n")
    assert "1 file cannot be read" in studio.text("todo", "--glance").out


def test_a_refused_tick_gives_the_cause_without_its_particulars(studio):
    task = studio.create("task", "Paint", acceptance_criteria="It is blue")
    for status in ("active", "review"):
        studio.run("transition", task, status, by="builder")
    studio.run("todo")
    tick(studio, task)
    (refused,) = studio.run("todo")["not_done"]
    assert refused["reason"] == f'{task} "Paint" has no receipt from an independent verifier.'
