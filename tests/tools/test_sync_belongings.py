"""What `sync` commits and pushes, and what it leaves."""

import pytest

from clones import committed, publish
from common.studio import Studio
from harness import StudioFolder, execute, git
from ops.syncing.committing import first_commit

TOKEN = "ghp_" + "a1B2" * 9


def tracked(folder, revision="HEAD"):
    return set(git(folder, "ls-tree", "-r", "--name-only", revision).splitlines())


@pytest.fixture(params=[".", "the studio"])
def inside(request, tmp_path):
    """A Studio made in a repository with code, that repository, and its remote."""
    code = StudioFolder(tmp_path / "shop")
    for name in ("app.py", "agents/planner.py", "Makefile"):
        code.write(name, "one\n")
    hub = publish(committed(code).root, tmp_path)
    studio = StudioFolder(code.root / request.param)
    assert execute("new_studio", studio.root, "--principal", "ada", "--agent", "scout").code == 0
    return studio, code, hub


@pytest.mark.slow
def test_code_stays_on_this_machine_whether_changed_staged_or_committed(inside, tmp_path):
    studio, code, hub = inside
    for name in ("app.py", "agents/planner.py", "Makefile", "scratch.txt"):
        code.write(name, "half written\n")
    git(code.root, "add", "app.py")
    left = ["M  app.py", "M Makefile", " M agents/planner.py", "?? scratch.txt"]
    synced = studio.run("sync")
    assert sorted(synced["left_out"]) == sorted(line.split()[1] for line in left)
    assert sorted(git(code.root, "status", "--short").splitlines()) == sorted(left)
    assert "half written" not in git(hub, "show", "main:app.py", "main:Makefile")

    git(code.root, "commit", "-qam", "Not ready")
    first = studio.create("note", "First")
    assert studio.run("sync")["unpushed"] == ["Makefile", "agents/planner.py", "app.py"]
    git(tmp_path, "clone", "-q", "hub", "other")
    other = StudioFolder(tmp_path / "other" / studio.root.relative_to(code.root))
    assert other.findings() == []
    other.run("edit", first, "--append", "From afar")
    other.run("sync")
    studio.run("edit", first, "--set", "tags=here")
    git(code.root, "add", "scratch.txt")
    assert studio.run("sync")["pushed"]
    assert git(code.root, "status", "--short") == "A  scratch.txt"
    assert other.run("sync")["errors"] == 0
    assert other.fields(first)["tags"] == ["here"]
    assert "Not ready" not in git(hub, "log", "--all", "--format=%s")
    assert git(hub, "show", "main:app.py") == "one"

    git(code.root, "switch", "-qc", "feature")
    assert not studio.run("sync")["pushed"]
    assert git(hub, "branch", "--list", "feature") == ""

    git(code.root, "switch", "-q", "main")
    (tmp_path / "other/app.py").write_text("theirs\n")
    git(tmp_path / "other", "commit", "-qam", "Theirs")
    git(tmp_path / "other", "push", "-q")
    assert "git pull" in studio.refused("sync")
    assert git(code.root, "status", "--short") == "A  scratch.txt"


def test_a_shared_folder_syncs_what_the_settings_list(studio):
    committed(studio)
    for name in ("package.json", "notes/plan.md", "notes-old/plan.md"):
        studio.write(name, "{}")
    studio.write(
        "STUDIO.md",
        (studio.root / "STUDIO.md").read_text().replace("\n", "\nsync_also: [notes/]\n", 1),
    )
    assert studio.run("sync")["left_out"] == ["notes-old/plan.md", "package.json"]
    assert "notes/plan.md" in tracked(studio.root)


def test_litter_and_checkouts_are_left_out_and_other_files_are_not(studio):
    before = tracked(committed(studio).root)
    litter = ("a.md~", "#a.md#", ".a.md.swp", "import/~$report.docx", ".env", "x/Thumbs.db")
    for name in (*litter, "INBOX (Bo's conflicted copy 2026-03-01).md", "plans/[a] *.md"):
        studio.write(name, "text")
    git(studio.root, "worktree", "add", "-q", "--no-checkout", "work/tree")
    git(studio.root, "init", "-q", "empty-repository")
    studio.run("sync")
    assert tracked(studio.root) - before == {"plans/[a] *.md"}


def test_a_credential_stops_a_commit_and_a_push(studio, tmp_path):
    hub = publish(committed(studio).root, tmp_path)
    studio.write("notes/keys.txt", f"first\ntoken={TOKEN}\n")
    said = studio.refused("sync")
    assert "notes/keys.txt:2 holds a GitHub token" in said
    assert TOKEN not in said
    assert git(studio.root, "status", "--short") == "?? notes/"
    git(studio.root, "add", "-A")
    git(studio.root, "commit", "-qm", "By hand")
    studio.write("notes/keys.txt", "gone, but in history\n")
    assert "unpushed commit puts a GitHub token in notes/keys.txt" in studio.refused("sync")
    assert "notes/keys.txt" not in tracked(hub)
    studio.write("notes/keys.txt", f"token={TOKEN}\n")
    assert studio.run("sync", "--allow-credentials")["pushed"]
    studio.write("notes/keys.txt", f"sample={TOKEN}\nmore\n")
    assert studio.run("sync")["pushed"]


def test_entries_deleted_by_hand_are_named_and_recycled_ones_are_not(studio):
    made, recycled = studio.create("note", "Made"), studio.create("note", "Recycled")
    typed = studio.hand_entry("type: note\ntitle: Typed")
    committed(studio)
    studio.file(made).unlink()
    studio.file(typed).unlink()
    studio.run("recycle", recycled, "--reason", "Over")
    synced = studio.run("sync")
    assert synced["deleted"] == sorted(f"vault/files/{uid}.md" for uid in (made, typed))
    assert synced["by_check"] == {"file.vanished": 1}


def test_the_first_commit_holds_the_studio_and_nothing_that_was_there_before(studio):
    studio.write("diary.txt", "mine")
    git(studio.root, "init", "-q")
    first_commit(Studio(studio.root))
    assert git(studio.root, "status", "--short") == "?? diary.txt"
    studio.create("note", "Later")
    first_commit(Studio(studio.root))
    assert git(studio.root, "rev-list", "--count", "HEAD") == "1"


def test_mirrors_are_current_in_a_clone_with_converted_line_ends(studio, tmp_path):
    studio.write("vault/skills/tidy/SKILL.md", "---\ndescription: Tidy\n---\nTidy up.\n")
    studio.write("vault/skills/tidy/list.txt", "one\ntwo\n")
    studio.run("sync_harness")
    git(tmp_path, "clone", "-q", "-c", "core.autocrlf=true", committed(studio).root, "windows")
    clone = StudioFolder(tmp_path / "windows")
    assert b"\r\n" in (clone.root / ".claude/skills/tidy/SKILL.md").read_bytes()
    clone.run("sync_harness", "--check")
    clone.write("vault/skills/tidy/list.txt", "one\r\nthree\r\n")
    clone.run("sync_harness", "--check", code=1)


@pytest.mark.slow
def test_a_new_studio_has_a_first_commit_and_knows_its_founder_by_git(tmp_path):
    git(tmp_path, "config", "--global", "user.email", "ada@example.org")
    code = StudioFolder(tmp_path / "shop")
    code.write("app.py", "")
    made = execute("new_studio", "--for", committed(code).root, "--principal=ada", "--harness=none")
    assert made.code == 0, made.err
    studio = StudioFolder(tmp_path / "shop-studio")
    assert {"STUDIO.md", "vault/events/00-events.jsonl"} < tracked(studio.root)
    assert studio.fields(studio.events()[0]["actor"])["emails"] == ["ada@example.org"]
    assert studio.run("sync")["left_out"] == []


def test_code_from_another_branch_of_the_remote_is_not_pushed_to_this_one(studio, tmp_path):
    studio.write("package.json", "old")
    hub = publish(committed(studio).root, tmp_path)
    git(studio.root, "switch", "-qc", "feature", "--track", "origin/main")
    studio.write("package.json", "not reviewed")
    git(studio.root, "commit", "-qam", "Try it")
    git(studio.root, "push", "-q", "origin", "feature")
    note = studio.create("note", "Kept")
    assert studio.run("sync")["unpushed"] == ["package.json"]
    assert git(hub, "show", "main:package.json") == "old"
    assert f"vault/files/{note}.md" in tracked(hub)


@pytest.mark.parametrize("code_is_staged", [False, True])
def test_a_file_that_was_untracked_and_ignored_stays_out(studio, tmp_path, code_is_staged):
    studio.write("package.json", "old")
    studio.write("vault/diary.txt", "public")
    hub = publish(committed(studio).root, tmp_path)
    git(studio.root, "rm", "-q", "--cached", "vault/diary.txt")
    studio.write(".git/info/exclude", "diary.txt\n")
    studio.write("vault/diary.txt", "private")
    if code_is_staged:
        git(studio.root, "rm", "-q", "--cached", "package.json")
    git(tmp_path, "clone", "-q", "hub", "other")
    git(tmp_path / "other", "commit", "-q", "--allow-empty", "-m", "Something to merge")
    git(tmp_path / "other", "push", "-q")
    assert studio.run("sync")["pushed"]
    assert "vault/diary.txt" not in tracked(hub)
    assert "package.json" in tracked(hub)
    assert (studio.root / "vault/diary.txt").read_text() == "private"
    assert ("package.json" in git(studio.root, "ls-files").split()) != code_is_staged


def test_a_page_that_is_named_like_the_index_is_backed_up(studio):
    committed(studio)
    for name in ("notes/00-index.md", "vault/00-index 2.sqlite"):
        studio.write(name, "Contents")
    studio.run("sync")
    assert {path for path in tracked(studio.root) if "00-index" in path} == {"notes/00-index.md"}
