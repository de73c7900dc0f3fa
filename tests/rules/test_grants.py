import pytest

LINE = "gated · open: #docs #tests · locked: #release"


def level(studio, project, **fields):
    return studio.run("check_grant", studio.create("task", "T", member_of=project, **fields))


@pytest.mark.parametrize(
    ("line", "tags", "expected"),
    [
        (LINE, [], "gated"),
        (LINE, ["Docs"], "open"),
        (LINE, ["docs", "#release"], "locked"),
        (LINE, ["doc"], "gated"),
        ("Locked; OPEN:#docs, #été", ["été"], "open"),
        ("open: #docs", ["code"], "none"),
        ("", [], "none"),
    ],
)
def test_the_most_restrictive_matching_clause_wins(studio, line, tags, expected):
    assert (
        level(studio, studio.create("project", "P", autonomy=line), tags=tags)["level"] == expected
    )


@pytest.mark.parametrize(("tag", "expected"), [("release", "locked"), ("docs", "gated")])
def test_the_tags_of_a_task_narrow_the_level_of_its_subtasks_and_never_widen_it(
    studio, tag, expected
):
    project = studio.create("project", "P", autonomy=LINE)
    parent = studio.create("task", "Parent", member_of=project, tags=[tag])
    child = studio.create("task", "Child", member_of=parent)
    assert level(studio, child)["level"] == expected


def test_a_parents_tag_that_yaml_cuts_off_closes_its_subtasks(studio):
    project = studio.create("project", "P", autonomy="open · locked: #release")
    parent = studio.create("task", "Parent", member_of=project)
    studio.hand_edit(parent, "status:", "tags: #release\nstatus:")
    found = level(studio, parent)
    assert found["level"] == "none"
    assert parent in found["reason"]


@pytest.mark.parametrize("line", ["open · locked: #release", "locked: #release · open: #docs"])
def test_only_a_principal_frees_subtasks_from_a_parents_tag(studio, line):
    project = studio.create("project", "P", autonomy=line)
    parent = studio.create("task", "Parent", member_of=project, tags=["release"])
    child = studio.create("task", "Child", member_of=parent, tags=["docs"])
    studio.run("edit", parent, "--set", "tags=other", by="builder")
    found = studio.run("check_grant", child)
    assert found["level"] == "locked"
    assert f"adopt ID={parent}" in found["reason"]
    studio.run("adopt", parent)
    assert studio.run("check_grant", child)["level"] == "open"


@pytest.mark.parametrize(
    "typed",
    [
        *('"open · locked: release"', '"open ·"', '"open · gated"', '"opne"', "[open, gated]"),
        *("open #docs", "open # but only docs", "open · locked: #release"),
        "locked\nautonomy: open",
    ],
)
def test_a_malformed_or_unquoted_line_closes_even_once_adopted(studio, typed):
    project = studio.create("project", "P")
    studio.hand_edit(project, "status:", f"autonomy: {typed}\nstatus:")
    studio.run("adopt", "--all")
    found = level(studio, project)
    assert found["level"] == "none"
    assert "closed" in found["reason"]
    assert studio.findings("grant.malformed")


def test_only_a_grant_that_a_principal_recorded_is_in_force(studio):
    project = studio.create("project", "P", autonomy="locked")
    assert "never be in force" in studio.refused("edit", project, "--set", "autonomy=wide")
    for field in ("autonomy=open", "repo=.", "preview=ls"):
        assert "principal" in studio.refused("edit", project, "--set", field, by="builder")
    studio.run("edit", project, "--set", "start=make run", by="builder")
    studio.hand_edit(project, "locked", "open")
    studio.run("edit", project, "--set", "tags=unrelated")
    assert "make adopt" in level(studio, project)["reason"]
    studio.run("adopt", project)
    assert (level(studio, project)["level"], level(studio, project)["start"]) == (
        "open",
        "make run",
    )


def test_several_parents_and_a_missing_repo(studio, home):
    wide = studio.create("project", "A", autonomy="open", repo=["~/site", "~/api"])
    assert level(studio, wide)["blocked"]
    assert level(studio, wide)["level"] == "none"
    for name in ("site", "api"):
        (home / name).mkdir()
    narrow, silent = studio.create("project", "B", autonomy="gated"), studio.create("project", "C")
    found = level(studio, [wide, narrow])
    assert (found["level"], found["repos"]) == ("gated", [f"{home}/site", f"{home}/api"])
    assert level(studio, [wide, silent])["level"] == level(studio, [])["level"] == "none"
    assert level(studio, studio.create("task", "Parent", member_of=wide))["level"] == "open"


def test_the_guard_reverts_a_grant_and_keeps_the_other_edits(studio):
    project = studio.create("project", "P", autonomy="locked", body="Old.")
    other = studio.create("project", "Q", autonomy="locked")
    studio.run("guard", "begin")
    studio.hand_edit(project, "autonomy: locked", "autonomy: open\nrepo: /\nstart: make run")
    studio.hand_edit(project, "Old.", "New.")
    made = studio.hand_entry("type: project\ntitle: Mine\nstatus: active\nautonomy: open")
    studio.run("edit", other, "--set", "autonomy=gated")
    reverted = studio.run("guard", "end")["reverted"]
    shown = studio.run("show", project)
    assert len(reverted) == 2
    assert "autonomy" not in studio.fields(made)
    assert [shown["fields"].get(n) for n in ("autonomy", "repo", "start")] == [
        "locked",
        None,
        "make run",
    ]
    assert shown["body"] == "New."
    assert level(studio, other)["level"] == "gated"
    assert studio.run("adopt", "--all")["adopted"] == []
    first, second = sorted(reverted, key=lambda each: project not in each["path"])
    studio.run("adopt", first["id"][:8])
    studio.run("adopt", second["id"], "--dismiss")
    assert level(studio, project)["level"] == "open"
    assert studio.run("adopt")["waiting"] == []
    assert studio.findings() == []


def test_the_guard_restores_protected_files_the_kernel_and_a_deleted_brief(studio):
    project = studio.create("project", "P", autonomy="open")
    paths = ["AGENTS.md", "Makefile", ".tropo/capsules/core.capsule.md", studio.file(project)]
    before = [(studio.root / path).read_bytes() for path in paths]
    studio.run("guard", "begin")
    studio.run("edit", studio.events()[0]["subject"], "--set", "stale_days=3")
    studio.write("AGENTS.md", "Mine.\n")
    studio.write(paths[2], "Broken")
    studio.write(".tropo/tools/extra.py", "")
    for path in paths[1::2]:
        (studio.root / path).unlink()
    reverted = {each["path"]: each for each in studio.run("guard", "end")["reverted"]}
    assert [(studio.root / path).read_bytes() for path in paths] == before
    assert "stale_days: 3" in (studio.root / "STUDIO.md").read_text()
    assert studio.findings() == []
    assert "+Mine." in studio.text("adopt").out
    studio.run("adopt", reverted["AGENTS.md"]["id"])
    assert (studio.root / "AGENTS.md").read_text() == "Mine.\n"
    assert "no such snapshot" in studio.refused("guard", "end", code=2)


def test_a_second_guard_does_not_bring_back_what_the_first_reverted(studio):
    project = studio.create("project", "P", autonomy="locked")
    first = studio.run("guard", "begin")["id"]
    studio.hand_edit(project, "locked", "open")
    studio.write("AGENTS.md", "Mine.")
    second = studio.run("guard", "begin")["id"]
    assert len(studio.run("guard", "end", first)["reverted"]) == 2
    assert studio.run("guard", "end", second)["reverted"] == []


def test_an_outward_action_is_only_ever_a_request(studio):
    uid = studio.create(
        "request", "Mail the quote", action="email", command="touch sent", by="builder"
    )
    assert "approval" in studio.refused("transition", uid, "approved", by="builder")
    studio.run("approve", uid)
    assert "principal" in studio.refused("transition", uid, "done", by="builder")
    assert studio.run("todo")["needs"][0]["command"] == f"make done ID={uid}"
    studio.run("transition", uid, "done")
    assert not (studio.root / "sent").exists()
    assert studio.findings() == []


def test_a_request_that_changed_after_its_approval_is_asked_about_again(studio):
    uid = studio.create("request", "Pay", action="purchase", command="pay 10", by="builder")
    studio.run("approve", uid)
    studio.run("edit", uid, "--set", "command=pay 1000", by="builder")
    assert studio.run("todo")["needs"][0]["command"] == f"make approve ID={uid}"
    studio.run("approve", uid)
    assert studio.run("transition", uid, "done")["status"] == "done"


def test_a_parent_that_cannot_be_read_closes_the_grant(studio):
    wide, narrow = (studio.create("project", n, autonomy=n) for n in ("open", "locked"))
    task = studio.create("task", "T", member_of=[wide, narrow])
    studio.hand_edit(narrow, "status:", "tags: [unclosed\nstatus:")
    found = studio.run("check_grant", task)
    assert found["level"] == "none"
    assert narrow in found["reason"]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("tags: #release", "none"),
        ("tags: docs #release", "none"),
        ("tags:\n- docs\n- #release", "none"),
        ('tags: "#docs #release"', "locked"),
        ('tags: ["#docs", "#release"]', "locked"),
        ("tags: [docs]  # for the site", "open"),
        ("tags: e\u0301te\u0301", "locked"),
    ],
)
def test_a_tag_typed_by_hand_does_not_slip_past_its_clause(studio, typed, expected):
    project = studio.create("project", "P", autonomy="open · locked: #release #été")
    task = studio.hand_entry(f'type: task\ntitle: T\nstatus: new\nmember_of: "{project}"\n{typed}')
    assert studio.run("check_grant", task)["level"] == expected


def test_the_guard_restores_a_file_that_became_a_folder_or_a_link(studio):
    files = [studio.root / name for name in ("Makefile", "AGENTS.md")]
    before = [file.read_bytes() for file in files]
    studio.run("guard", "begin")
    files[0].unlink()
    studio.write("Makefile/inner", "Mine")
    files[1].rename(studio.root / "elsewhere.md")
    files[1].symlink_to("absent.md")
    studio.run("guard", "end")
    assert [file.read_bytes() for file in files] == before
    assert [kept.read_text() for kept in studio.root.glob("recycle/**/inner")] == ["Mine"]
