import json
import random
import shutil

import pytest

import samples
from harness import SHARED_DATA, needs_shared_data
from ops import import_plan, importing
from samples import jsonl, snapshot, write_tree

SOURCES = {
    "backlog-md": samples.BACKLOG,
    "beads": {".beads/issues.jsonl": samples.BEADS},
    "markdown": samples.NOTES,
    "org-os": samples.ORG_OS,
    "tropo": samples.TROPO,
}


@pytest.fixture
def bring(studio, tmp_path):
    def run(files, *flags, folder="source", **options):
        return studio.run("import_work", write_tree(tmp_path / folder, files), *flags, **options)

    return run


def imported(studio):
    """What `show` says of each imported entry, by its old id."""
    marks = [event["data"]["marks"] for event in studio.events(import_plan.IMPORTED)]
    shown = [studio.run("show", uid) for batch in marks for uid in batch]
    return {s["fields"]["imported_id"]: {**s["fields"], "body": s["body"]} for s in shown}


def reasons(result):
    return {skip["source"]: skip["reason"] for skip in result["skipped"]}


def reconciles(result):
    return result["found"] == result["imported"] + result["files_kept"] + len(result["skipped"])


def has(entry, **expected):
    assert {name: entry.get(name) for name in expected} == expected


@pytest.mark.parametrize("name", SOURCES)
def test_each_format_is_told_reconciled_left_untouched_and_imported_once(studio, tmp_path, name):
    source = write_tree(tmp_path / "source", SOURCES[name])
    before, log = snapshot(source), studio.events()
    rehearsal = studio.run("import_work", source, "--dry-run")
    assert studio.events() == log
    result = studio.run("import_work", source, by="builder")
    assert result == rehearsal | {"dry_run": False}
    assert result["format"] == name
    assert result["imported"]
    assert reconciles(result)
    assert studio.errors() == []
    assert snapshot(source) == before
    log = studio.events()
    for place in (source, shutil.copytree(source, tmp_path / "moved")):
        again = studio.run("import_work", place)
        assert again["imported"] == again["files_kept"] == 0
        assert reconciles(again)
    assert studio.events() == log


def test_backlog_maps_over(studio, bring):
    result = bring(samples.BACKLOG)
    assert "line" in reasons(result)["tasks/bake-3 - Broken.md"]
    entries = imported(studio)
    flour = entries["BAKE-1"]
    assert studio.run("transition", flour["uid"], "done")["proof"] == "imported"
    has(flour, status="done", priority="high", tags=["supplies"], sack_size="00250")
    has(flour, created="2026-03-01", owner="miller", imported_owner=["@miller", "@porter"])
    has(flour, acceptance_criteria=["Ten sacks arrive", "The invoice is filed"])
    has(flour, member_of=[entries["m-1"]["uid"]])
    assert "**@miller, 2026-03-01 11:00**\n\nThe mill is shut" in flour["body"]
    assert "<!--" not in flour["body"]
    has(entries["BAKE-1.01"], status="active", member_of=[flour["uid"]])
    has(entries["BAKE-1.01"], depends_on=[flour["uid"]], imported_depends_on=["BAKE-99"])
    has(entries["BAKE-4"], state="archived", status="new", imported_status="Proving")
    has(entries["DRAFT-1"], type="note", status="new", tags=["draft"])
    has(entries["decision-1"], type="decision", status="accepted", created="2026-02-01")
    assert [e["title"] for e in studio.run("query", "BAKE-1.01")["entries"]] == ["Bake"]


def test_beads_maps_over(studio, bring):
    skipped = reasons(bring(SOURCES["beads"]))
    assert list(skipped) == ["issues.jsonl:4", "issues.jsonl:5", "issues.jsonl:6"]
    epic, bricks, arch = imported(studio).values()
    has(bricks, title="Buy bricks: 400 #firing", status="done", priority="critical")
    has(bricks, member_of=[epic["uid"]], estimated_minutes="90", created="2026-01-05")
    has(bricks, acceptance_criteria=["Delivered", "Stacked"], tags=["buying"], owner="yard/mason")
    assert "## Notes\n\nAsk for seconds." in bricks["body"]
    assert "On the way." in bricks["body"]
    has(arch, depends_on=[bricks["uid"]], refs=[epic["uid"]], status="new")


def test_notes_become_projects_with_edges_and_attachments(studio, bring):
    skipped = reasons(bring(samples.NOTES))
    assert set(skipped) == {"images/unused.png", "latin.md"}
    assert "UTF-8" in skipped["latin.md"]
    entries = imported(studio)
    brief, tides = entries["projects/almanac/brief.md"], entries["projects/almanac/docs/tides.md"]
    has(brief, type="project", title="Almanac")
    assert f"[the tide tables]({tides['uid']}.md)" in brief["body"]
    assert "[[Nowhere]]" in brief["body"]
    assert "`[[tides]]`" in brief["body"]
    picture = "../imported/markdown/images/moon.png"
    assert f"![moon.png]({picture})" in brief["body"]
    assert (studio.root / "vault/files" / picture).read_bytes() == b"\x89PNG moon"
    assert f"[the brief]({brief['uid']}.md)" in tides["body"]
    has(entries["ALM-2"], type="task", status="active", member_of=[brief["uid"]])
    has(entries["ALM-2"], depends_on=[entries["ALM-1"]["uid"]])
    has(entries["ALM-1"], due=None, imported_due="soon")
    has(entries["INBOX.md"], tags=["phone"])


def test_org_os_rows_become_entries_and_our_own_files_stay(studio, bring):
    own = {path: path.read_bytes() for path in studio.root.glob("*.md")}
    assert reasons(bring(samples.ORG_OS)) == {"data/ideas.yaml": "holds no records"}
    entries = imported(studio)
    has(entries["m1"], type="member", title="Keeper", created="2026-01-01")
    has(entries["e1"], member_of=[entries["swap"]["uid"]])
    has(entries["g1"], type="decision", status="accepted")
    has(entries["blog"], type="source", sync_method="rss", kind="blog")
    assert "model: assembly" in entries["data/governance.yaml"]["body"]
    tasks = {e["title"]: e["status"] for e in entries.values() if e["type"] == "task"}
    assert tasks == {"Dry the beans": "new", "Label jars": "done"}
    assert {path: path.read_bytes() for path in studio.root.glob("*.md")} == own


def test_a_tropo_studio_keeps_uids_bodies_recycle_and_events(studio, bring):
    bring(samples.TROPO)
    entries = imported(studio)
    assert all(entry["uid"] == old for old, entry in entries.items())
    has(entries["00123456"], status="active", imported_status="build")
    assert entries["00123456"]["body"].strip() == "# Atlas\n\nMaps of the coast."
    has(entries["aaaa0001"], status="done", member_of=["00123456"], refs=["dddd0001"])
    has(entries["aaaa0002"], status="cancelled")
    assert (studio.root / "recycle/2026-02-02/dddd0001.md").is_file()
    studio.run("recycle", "dddd0001", "--restore")
    log = "vault/events/00-events.jsonl"
    assert (studio.root / "vault/imported/tropo" / log).read_text() == samples.TROPO[log]


def test_a_tropo_agent_remembers_once_it_is_registered(studio, bring):
    assert bring(samples.TROPO)["memories"] == 2
    studio.run("register_actor", "scout", "--kind", "agent")
    for word, text in (("fog", "Fog lifts."), ("tide", "Mind the tide.")):
        (found,) = studio.run("memory", "recall", word, by="scout")["memories"]
        assert text in found["text"]
    assert bring({})["memories"] == 0
    assert studio.errors() == []


def test_a_uid_that_is_taken_is_replaced_and_links_follow(studio, bring):
    ours = studio.create("note", "Ours")
    bring({k: v.replace("00123456", ours) for k, v in samples.TROPO.items() if "files" in k})
    entries = imported(studio)
    new = entries[ours]["uid"]
    assert new != ours
    assert studio.fields(ours)["title"] == "Ours"
    assert entries["aaaa0001"]["member_of"] == [new]
    assert new in entries["aaaa0001"]["body"]


def test_nothing_brings_a_grant_an_approval_or_a_principal(studio, bring):
    def entry(number, fields):
        return {f"vault/files/eeee000{number}.md": f"---\ntitle: T{number}\n{fields}\n---\n"}

    bring(
        samples.TROPO
        | entry(1, "type: human\nname: mallory\nprincipal: true")
        | entry(2, "type: document\nstatus: Locked\nLocked: yes")
        | entry(3, "type: project\nAutonomy: open\nrepo: /\nstart: make")
        | entry(4, "type: task\nchecks: [make]\napproved-by: ada")
    )
    entries = imported(studio)
    powers = {"autonomy", "repo", "start", "checks", "approver", "approved-by", "locked"}
    assert not any(powers & {name.lower() for name in entry} for entry in entries.values())
    has(entries["eeee0003"], imported_autonomy="open")
    has(entries["eeee0002"], status="published")
    for uid in ("eeee0001", "bbbb0001", "cccc0001"):
        assert entries[uid]["type"] == "document"
        studio.refused("create", "note", "Mine", by=uid)
    assert studio.errors() == []


def test_an_interrupted_import_resumes_with_its_links_whole(studio, bring, monkeypatch):
    chain = [{"id": f"c-{n}", "title": f"Step {n}", "parent": f"c-{n + 1}"} for n in range(49)]
    files = {"issues.jsonl": jsonl(*chain, {"id": "c-49", "title": "Top"})}
    real = importing.commit

    def once(*arguments):
        real(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(importing, "commit", once)
        bring(files)
    result = bring(files)
    assert (result["imported"], result["skipped_total"]) == (30, 20)
    assert studio.run("query", "Step", "--type", "task")["total"] == 49
    assert studio.findings("graph") == []


def test_later_runs_take_new_records_only_and_tell_namesakes_apart(studio, bring):
    bring({"a.md": "First."})
    result = bring({"a.md": "Edited.", "b.md": "See [[a]]."})
    assert result["imported"] == 1
    assert "already" in reasons(result)["a.md"]
    entries = imported(studio)
    assert entries["a.md"]["uid"] in entries["b.md"]["body"]
    studio.run("recycle", entries["b.md"]["uid"], "--reason", "Not wanted")
    assert bring({})["imported"] == 0
    assert bring({"a.md": "Another folder's."}, folder="other")["imported"] == 1


def test_any_tangle_of_links_imports_without_a_cycle(studio, bring):
    chance = random.Random(7)
    issues = [
        {
            "id": f"t-{n}",
            "parent": f"t-{chance.randrange(30)}",
            "dependencies": [{"depends_on_id": f"t-{m}"} for m in chance.sample(range(30), 3)],
        }
        for n in range(30)
    ]
    assert bring({"issues.jsonl": jsonl(*issues)})["set_aside"]["depends_on"]
    assert studio.errors() == []
    for entry in imported(studio).values():
        assert len(entry.get("depends_on", []) + entry.get("imported_depends_on", [])) == 3


def test_one_bad_record_never_stops_the_rest(studio, bring):
    result = bring(
        {
            "issues.jsonl": jsonl(
                {"id": "secret", "description": "ghp_" + "a1" * 18},
                {"id": "surrogate", "title": "\ud800"},
                {"id": "huge", "blob": "x" * 300_000},
                {"id": "twice", "title": "New", "created_at": "1", "updated_at": "2026-02-02"},
                {"id": "twice", "title": "Old", "created_at": "1", "updated_at": "2026-01-01"},
                {"id": "odd", "title": ["a"], "status": {}, "labels": [{}], "priority": [9], "": 1},
            )
        }
    )
    assert len(reasons(result)) == 4
    assert "GitHub token" in reasons(result)["issues.jsonl:1"]
    assert {k: e["title"] for k, e in imported(studio).items()} == {"twice": "New", "odd": "odd"}
    assert studio.errors() == []


def test_into_gives_a_parent_to_records_without_one(studio, bring):
    project = studio.create("project", "Pottery")
    bring(SOURCES["beads"], "--into", project)
    epic, bricks, _ = imported(studio).values()
    assert (epic["member_of"], bricks["member_of"]) == ([project], [epic["uid"]])


def test_refusals_name_the_cause(studio, tmp_path):
    write_tree(tmp_path, {"a.csv": "x", "empty/.keep": ""})
    for arguments, cause in {
        (tmp_path / "nowhere",): "No such file",
        (tmp_path / "a.csv",): "not laid out",
        (tmp_path / "empty",): "nothing to import",
        (tmp_path / "empty", "--format=tropo"): "not laid out as tropo",
        (studio.root,): "into itself",
        (tmp_path,): "into itself",
    }.items():
        assert cause in studio.refused("import_work", *arguments, code=2)


def test_make_import(studio, tmp_path):
    made = studio.make("import", f"FROM={write_tree(tmp_path / 'my notes', samples.NOTES)}")
    assert "Imported 5 entries" in made.stdout
    assert "latin.md: not UTF-8" in made.stdout


@needs_shared_data
@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "entries"), [("tropo-1.88", 233), ("backlog-md", 174), ("beads", 704), ("org-os", 22)]
)
def test_real_exports_reconcile_and_validate(studio, name, entries):
    result = studio.run("import_work", SHARED_DATA / name)
    assert result["imported"] == entries, json.dumps(result["skipped"])
    assert reconciles(result), json.dumps(result["skipped"])
    assert studio.errors() == []
    assert studio.run("import_work", SHARED_DATA / name)["imported"] == 0


def test_a_link_finds_a_file_whose_name_has_decomposed_accents(studio, bring):
    bring({"Cafe\u0301.md": "Open daily.", "Index.md": "See [[Caf\u00e9]]."})
    entries = imported(studio)
    assert entries["Cafe\u0301.md"]["uid"] in entries["Index.md"]["body"]


def test_a_beads_export_is_told_whatever_the_case_of_its_name(studio):
    export = studio.write("../ISSUES.JSONL", '{"id": "b-1", "title": "Flour"}')
    assert studio.run("import_work", export)["imported"] == 1


def offered(studio):
    return {task["title"] for task in studio.run("next_task", "--limit=99", by="builder")["ready"]}


@pytest.mark.parametrize("name", ["issues.jsonl", "issues.json"])
def test_only_beads_that_can_start_are_offered(studio, tmp_path, name):
    def after(other, kind):
        return {"dependencies": [{"depends_on_id": other, "type": kind}]}

    stated = {
        "open": {},
        "due again": {"status": "deferred", "defer_until": "2020-01-01T00:00:00Z"},
        "deferred": {"status": "deferred"},
        "later": {"defer_until": "2999-01-01T00:00:00Z"},
        "pinned": {"status": "pinned"},
        "flagged": {"pinned": True},
        "template": {"is_template": True},
        "fallback": after("open", "conditional-blocks"),
        "child": after("deferred", "parent-child"),
        "shown": {"dependencies": [{"id": "open", "dependency_type": "blocks"}]},
    }
    issues = [{"id": key, "title": key, "status": "open", **rest} for key, rest in stated.items()]
    is_lines = name.endswith("l")
    text = "\n".join(map(json.dumps, issues)) if is_lines else json.dumps(issues, indent=2)
    (tmp_path / name).write_text(text)
    assert studio.run("import_work", tmp_path / name)["imported"] == len(issues)
    assert offered(studio) == {"open", "due again"}
    has(imported(studio)["deferred"], status="blocked", imported_status="deferred")
    assert studio.errors() == []


@pytest.mark.parametrize("link", ["SHOP-1", "task-1"])
def test_a_reused_id_means_the_live_task_in_the_configured_folder(studio, bring, link):
    def task(id, title, status, needs=""):
        return f"---\nid: {id}\ntitle: {title}\nstatus: {status}\ndependencies: [{needs}]\n---\n"

    files = {
        "backlog.config.yml": 'backlog_directory: "docs/plan"\n',
        "docs/plan/archive/tasks/shop-1.md": task("SHOP-1", "Forgotten", "Done"),
        "docs/plan/tasks/shop-1.md": task("SHOP-1", "Foundation", "To Do"),
        "docs/plan/tasks/shop-2.md": task("SHOP-2", "Roof", "To Do", link),
    }
    assert bring(files)["format"] == "backlog-md"
    assert offered(studio) == {"Foundation"}
    astray = bring({"backlog.config.yml": "backlog_directory: ../source\n"}, folder="b", code=2)
    assert "backlog_directory" in astray["error"]["fix"]
