"""Kernel updates, from sources made here out of this checkout."""

import os
import pty
import shutil
import subprocess
import sys

import pytest

from common.studio import Studio
from harness import LOG, REPO, StudioFolder, execute
from rules.authority import principals

HUB = ".tropo/hubs/work.md"
RENAME_A_FIELD = """
from pathlib import Path
from common import editing, frontmatter
for file in Path("vault/files").glob("*.md"):
    text = file.read_bytes().decode()
    if colour := frontmatter.parse(text).fields.get("colour"):
        file.write_bytes(editing.with_fields(text, {"colour": None, "hue": colour}).encode())
"""


@pytest.fixture
def source(tmp_path):
    """A later release, with a file added, one changed and one removed."""
    folder = StudioFolder(tmp_path / "release")
    for name in ("tools", "capsules", "playbooks", "kernel", "vault_template"):
        shutil.copytree(REPO / name, folder.root / name, ignore=shutil.ignore_patterns("*cache__"))
    folder.write("kernel/VERSION", "99.0.0\n")
    folder.write("kernel/news.txt", "New.\n")
    append(folder.root / "kernel/hubs/work.md", "\nMore.\n")
    append(folder.root / "vault_template/AGENTS.md", "\nMore.\n")
    (folder.root / "kernel/views/tree.md.j2").unlink()
    return folder


def append(file, text):
    file.write_text(file.read_text() + text)


def with_format_2(source, migration=RENAME_A_FIELD):
    file = source.root / "tools/common/commit.py"
    file.write_text(file.read_text().replace("\nFORMAT = 1", "\nFORMAT = 2"))
    if migration:
        source.write("kernel/migrations/2-hue.py", migration)


def files(studio):
    """All but the log, the receipts and what is derived."""
    skipped = (LOG, "vault/updates/", "vault/00-index", ".tropo-local/")
    found = {str(f.relative_to(studio.root)): f for f in studio.root.rglob("*") if f.is_file()}
    return {
        path: file.read_bytes()
        for path, file in found.items()
        if not path.startswith(skipped) and "__pycache__" not in path
    }


def owners(studio):
    return {path: text for path, text in files(studio).items() if not path.startswith(".tropo/")}


def test_the_owners_files_are_the_same_after_update_and_rollback(studio, source):
    for name in ("MEMORY.md", "SOUL.md", "IDENTITY.md", "AGENTS.md", ".tropo/mine.txt"):
        studio.write(name, b"\xef\xbb\xbfMine\r\n")
    studio.create("task", "T")
    before, mine = files(studio), owners(studio)
    preview = studio.run("update_kernel", source.root, "--dry-run", by="builder")
    assert preview["added"] == [".tropo/news.txt"]
    assert preview["removed"] == [".tropo/views/tree.md.j2"]
    assert HUB in preview["changed"]
    assert files(studio) == before
    assert execute("new_studio", studio.root, "--principal", "ada").code == 1

    made = studio.make("update", f"FROM={source.root}", stdin=subprocess.DEVNULL)
    assert "to 99.0.0" in made.stdout, made.stderr
    assert "AGENTS.md is yours" in made.stdout, made.stderr
    assert owners(studio) == mine
    assert (studio.root / ".tropo/mine.txt").exists()
    assert [f["check"] for f in studio.findings("kernel")] == ["kernel.foreign"]
    assert studio.errors() == []
    (event,) = studio.events("tropo.kernel.updated")
    assert HUB in (studio.root / event["data"]["receipt"]).read_text()
    assert "already the same" in studio.text("update_kernel", source.root).out

    assert studio.make("rollback", "YES=1").returncode == 0
    assert files(studio) == before
    assert studio.errors() == []
    assert "no update to roll back" in studio.refused("update_kernel", "--rollback")


def test_only_a_principal_changes_the_kernel(studio, source):
    assert "Only a principal" in studio.refused("update_kernel", source.root, by="builder")
    assert "Only a principal" in studio.refused("update_kernel", "--rollback", by="builder")


@pytest.mark.slow
def test_a_signed_studio_needs_the_key(studio, source, home):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", home / "k"], check=True)
    studio.run("keys", "add", "ada", "--key", home / "k")
    assert "signature" in studio.refused("update_kernel", source.root)
    assert studio.run("update_kernel", source.root, "--key", home / "k")["applied"]
    assert studio.errors() == []


def test_in_a_terminal_it_previews_and_asks(studio, source):
    before = files(studio)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\n")
    asked = studio.spawn("update_kernel", source.root, stdin=terminal)
    os.close(keyboard), os.close(terminal)
    assert HUB in asked.stdout
    assert "Go ahead?" in asked.stdout
    assert asked.returncode == 1
    assert files(studio) == before


@pytest.mark.slow
def test_it_stops_at_the_owners_edits_and_never_loses_them(studio, source):
    append(studio.root / HUB, "Mine.\n")
    studio.write(".tropo/news.txt", "Also mine.\n")
    before = files(studio)
    refusal = studio.refused("update_kernel", source.root)
    assert HUB in refusal
    assert "news.txt" in refusal
    assert files(studio) == before
    done = studio.run("update_kernel", source.root, "--replace-edited")
    kept = [(studio.root / path).read_bytes() for path in done["set_aside"]]
    assert kept == [before[HUB], b"Also mine.\n"]
    assert studio.findings() == []
    append(studio.root / HUB, "Mine again.\n")
    assert HUB in studio.refused("update_kernel", "--rollback")
    studio.run("update_kernel", "--rollback", "--replace-edited")
    assert before.items() <= files(studio).items()


@pytest.mark.slow
def test_an_update_mends_a_lost_manifest_and_a_deleted_file(studio):
    for path in (".tropo/MANIFEST.json", HUB):
        (studio.root / path).unlink()
    assert studio.errors()
    studio.run("update_kernel", REPO)
    assert studio.findings() == []


@pytest.mark.slow
def test_a_migration_lands_with_the_kernel_and_rolls_back(studio, source):
    uid = studio.hand_entry("type: note\ntitle: N  # stays\ncolour: red")
    with_format_2(source)
    before = files(studio)
    done = studio.run("update_kernel", source.root)
    assert done["migrated"] == ["STUDIO.md", f"vault/files/{uid}.md"]
    assert "hue: red" in studio.file(uid).read_text()
    assert "# stays" in studio.file(uid).read_text()
    assert "format 2" in studio.refused("update_kernel", REPO, "--downgrade")
    assert studio.spawn("validate").returncode == 0
    assert studio.spawn("update_kernel", "--rollback", "--yes").returncode == 0
    assert files(studio) == before
    studio.run("update_kernel", source.root)
    assert studio.spawn("create", "note", "In the new format").returncode == 0
    assert "written in it since" in studio.spawn("update_kernel", "--rollback", "--yes").stderr


@pytest.mark.parametrize(
    ("migration", "cause"),
    [
        (None, "0 migrations to format 2"),
        (RENAME_A_FIELD + "raise SystemExit('no room')", "no room"),
        (f"open({LOG!r}, 'w')", "changed the log"),
    ],
)
@pytest.mark.slow
def test_a_bad_migration_changes_nothing(studio, source, migration, cause):
    studio.hand_entry("type: note\ntitle: N\ncolour: red")
    with_format_2(source, migration)
    before = files(studio)
    assert cause in studio.refused("update_kernel", source.root)
    assert files(studio) == before
    assert not studio.events("tropo.kernel")


def test_bad_sources_are_refused(studio, source, tmp_path):
    before = files(studio)
    assert "holds no" in studio.refused("update_kernel", tmp_path / "nowhere", code=2)
    append(source.root / "tools/show.py", "\nimport a_new_dependency\n")
    assert "pip install -r" in studio.refused("update_kernel", source.root)
    source.write("kernel/VERSION", "0.0.1\n")
    assert "older" in studio.refused("update_kernel", source.root)
    assert files(studio) == before


@pytest.mark.slow
def test_a_damaged_source_or_a_linked_file_stops_it(studio, source, tmp_path):
    before = files(studio)
    source.write("capsules/task.capsule.md", "---\ntype: [\n---\n")
    assert "task.capsule.md cannot be read" in studio.refused("update_kernel", source.root)
    (studio.root / HUB).symlink_to((studio.root / HUB).rename(tmp_path / "mine.md"))
    assert "symbolic link" in studio.refused("update_kernel", source.root, "--replace-edited")
    shutil.rmtree(source.root / "playbooks")
    assert "has no playbooks" in studio.refused("update_kernel", source.root, code=2)
    assert files(studio) == before


def test_any_spelling_of_dry_is_a_preview(studio, source):
    made = studio.make("update", f"FROM={source.root}", "DRY=True", stdin=subprocess.DEVNULL)
    assert "Preview" in made.stdout
    assert not studio.events("tropo.kernel")


@pytest.mark.slow
def test_another_studio_is_a_source_and_upstream_is_the_default(studio, source, tmp_path):
    other = StudioFolder(shutil.copytree(studio.root, tmp_path / "other"))
    other.run("update_kernel", source.root)
    other.write(".tropo/private.txt", "Not shipped.")
    assert "names no upstream" in studio.spawn("update_kernel").stderr
    studio.write("federation.yaml", "upstream:\n  - repository: https://example.invalid/k.git\n")
    assert "never fetch" in studio.refused("update_kernel", code=2)
    studio.write("federation.yaml", "\ufeffupstream: ../other\r\n")
    assert studio.run("update_kernel", "--dry-run")["added"] == [".tropo/news.txt"]
    append(other.root / HUB, "Theirs.\n")
    assert HUB in studio.refused("update_kernel")
    shutil.rmtree(other.root / ".tropo-local/updates")
    assert "missing or damaged" in other.refused("update_kernel", "--rollback")


DIE_AT_A_STEP = """
import os, runpy, signal, sys
left, *sys.argv = sys.argv[1:]
left, journal = [int(left)], os.sep + "journal" + os.sep
def watch(event, arguments):
    if event in ("os.rename", "os.remove", "open") and journal in str(arguments[0]):
        if event != "open" or (str(arguments[0]).endswith(".json") and arguments[1] != "r"):
            left[0] -= 1
            if not left[0]:
                os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(watch)
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def killed(studio, step, *arguments):
    """Whether the update got as far as this step of the journal, where it dies."""
    _, *command = studio.command("update_kernel", *arguments, "--yes")
    environment = os.environ | {"PYTHONPATH": str(studio.root / ".tropo/tools")}
    script = [sys.executable, "-c", DIE_AT_A_STEP, str(step), *command]
    status = subprocess.run(script, env=environment, capture_output=True).returncode
    assert status in (0, -9)
    return bool(status)


@pytest.mark.slow
@pytest.mark.parametrize("direction", ["update", "rollback"])
def test_a_kill_at_any_step_leaves_a_working_studio(studio, source, tmp_path, direction):
    # Neither half of this release can be imported with the other half of the old one.
    append(source.root / "tools/errors/__init__.py", "\nDenied = Refused\n")
    for name in ("common/cli", "common/studio", "store/journal"):
        append(source.root / f"tools/{name}.py", "\nfrom errors import Denied\n")
    studio.write("SOUL.md", "Mine.\r\n")
    mine, old = owners(studio), files(studio)
    updated = StudioFolder(shutil.copytree(studio.root, tmp_path / "updated"))
    updated.run("update_kernel", source.root)
    new, outcomes = files(updated), set()
    start, argument = (studio, source.root) if direction == "update" else (updated, "--rollback")
    for step in range(1, 99):
        victim = StudioFolder(shutil.copytree(start.root, tmp_path / f"victim{step}"))
        if not killed(victim, step, argument):
            break
        was_mixed = files(victim) not in (old, new)
        answer = victim.spawn("validate", "--json")
        assert answer.returncode == 0, answer.stdout + answer.stderr
        assert files(victim) in (old, new)
        assert owners(victim) == mine
        outcomes.add((was_mixed, files(victim) == files(start)))
    assert {(True, False), (False, True)} <= outcomes


def test_make_finishes_an_update_that_was_cut_short(studio, source):
    for step in range(1, 99):
        assert killed(studio, step, source.root)
        if (studio.root / ".tropo-local/journal/plan.json").exists():
            break
    assert studio.make("help").returncode == 0
    assert (studio.root / ".tropo/VERSION").read_text() == "99.0.0\n"


@pytest.mark.slow
def test_the_installed_command_updates_from_its_own_package(studio, tmp_path):
    site = tmp_path / "site"
    install = [sys.executable, "-m", "pip", "-q", "install", "--no-deps", "--target", site, REPO]
    subprocess.run(install, check=True)
    (studio.root / HUB).unlink()
    command = [
        "env",
        f"PYTHONPATH={site}",
        site / "bin/tropo",
        "update_kernel",
        "--as=ada",
        "--yes",
    ]
    subprocess.run(command, cwd=studio.root, check=True)
    assert studio.findings() == []


IMPORT_AFTER_THE_UPDATE = """
import sys, update_kernel
assert "formats.word.compare" not in sys.modules
assert update_kernel.TOOL.execute(sys.argv[1:]) == 0
from formats.word.compare import differences
"""


def test_the_updating_process_goes_on_importing_the_kernel_that_it_began_with(studio, source):
    source.write("tools/formats/word/compare.py", "")
    _, _, *arguments = studio.command("update_kernel", source.root, "--yes")
    script = [sys.executable, "-c", IMPORT_AFTER_THE_UPDATE, *arguments]
    done = subprocess.run(script, cwd=studio.root / ".tropo/tools", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert (studio.root / ".tropo/tools/formats/word/compare.py").read_text() == ""


@pytest.mark.slow
def test_a_migration_too_large_for_one_event_lands_signed_and_rolls_back(studio, source, home):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", home / "k"], check=True)
    studio.run("keys", "add", "ada", "--key", home / "k")
    for _ in range(700):
        studio.hand_entry(f"type: note\ntitle: N\ncolour: {'r' * 1900}")
    with_format_2(source)
    before = files(studio)
    assert len(studio.run("update_kernel", source.root, "--key", home / "k")["migrated"]) == 701
    continued, opened = studio.events("tropo.kernel.continued"), Studio(studio.root)
    assert continued
    assert all(principals.stands(opened, opened.log.get(event["id"])) for event in continued)
    assert studio.spawn("verify_log").returncode == 0
    undone = studio.spawn("update_kernel", "--rollback", "--yes", "--key", home / "k")
    assert undone.returncode == 0, undone.stderr
    assert files(studio) == before


@pytest.mark.slow
def test_the_next_update_clears_what_a_killed_one_left(studio, source, tmp_path):
    with_format_2(source, "import os\nos.kill(os.getppid(), 9)")
    (elsewhere := tmp_path / "temporary").mkdir()
    killed = studio.spawn("update_kernel", source.root, env={**os.environ, "TMPDIR": elsewhere})
    assert killed.returncode == -9
    assert list(elsewhere.iterdir()) == []
    source.write("kernel/migrations/2-hue.py", RENAME_A_FIELD)
    assert studio.run("update_kernel", source.root)["applied"]
    assert not (studio.root / ".tropo-local/update-trial").exists()
