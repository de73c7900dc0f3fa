"""Making a Studio, and the ways in which its tools are reached."""

import json
import re
import subprocess
import sys

import pytest

from harness import REPO, StudioFolder, execute, git


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_new_studio_is_clean_and_keeps_the_files_that_were_there(tmp_path):
    studio = StudioFolder(tmp_path / "café studio")
    for name in ("AGENTS.md", "notes.txt", ".gitignore"):
        studio.write(name, "mine")
    before = snapshot(studio.root)
    made = execute("new_studio", studio.root, "--principal", "Ada Byron", "--agent", "scout")
    assert "Kept your AGENTS.md" in made.out
    assert "make help" in made.out
    assert before.items() <= snapshot(studio.root).items()
    assert studio.findings() == []
    before = snapshot(studio.root)
    assert execute("new_studio", studio.root, "--principal", "eve").code == 1
    assert snapshot(studio.root) == before


def test_every_kernel_file_has_a_uid_and_a_hub(studio):
    hubs = {hub["uid"] for hub in studio.run("query", "--type", "subsystem-hub")["entries"]}
    sql = (
        "SELECT path, json_extract(fields, '$.subsystem_hub[0]') FROM entries WHERE area = 'kernel'"
    )
    indexed = dict(studio.run("query", "--sql", sql, "--limit", "9999")["rows"])
    shipped = {str(path.relative_to(studio.root)) for path in snapshot(studio.root / ".tropo")}
    assert {path for path in shipped if not re.search(r"/(\.|__pycache__)", path)} == set(indexed)
    assert len(hubs) == 9
    assert set(indexed.values()) == hubs


def test_a_studio_without_its_packages_says_to_set_up(studio):
    bare = [sys.executable, "-S", *studio.command("create", "note", "N")[1:]]
    done = subprocess.run(bare, capture_output=True, text=True)
    assert done.returncode == 2
    assert "make setup" in done.stderr


def test_a_newer_format_is_not_written(studio):
    settings = studio.root / "STUDIO.md"
    settings.write_text(settings.read_text().replace("format: 1", "format: 99"))
    assert "format 99" in studio.refused("create", "note", "N")


@pytest.mark.slow
def test_make_studio_needs_only_a_bare_python(tmp_path):
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare")
    python, root = tmp_path / "bare/bin/python", tmp_path / "my studio é"
    printed = run("make", "-C", REPO, "studio", f"DIR={root}", f"PYTHON={python}", "PRINCIPAL=ada")
    assert "navigator" in printed
    assert (root / ".git").is_dir()
    moved = root.rename(tmp_path / "moved")
    run(python, moved / ".tropo/tools/create.py", "note", "Hello", "--as", "navigator", cwd="/")
    piped = [python, moved / ".tropo/tools/create.py", "note", "N", "--body=-", "--as=ada"]
    subprocess.run(piped, input=b"Piped in.", check=True)
    assert any("Piped in." in file.read_text() for file in moved.glob("vault/files/*.md"))
    assert "No errors and no warnings" in run("make", "-C", moved, "validate")
    assert "venv" not in git(moved, "status", "--short", "--untracked-files")


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_command_makes_a_working_studio(tmp_path, source):
    pip, site = [sys.executable, "-m", "pip", "--quiet"], tmp_path / "site"
    package = f"git+file://{REPO}"
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, REPO)
        (package,) = tmp_path.glob("*.whl")
    run(*pip, "install", "--no-deps", "--target", site, package)
    tropo = ["env", f"PYTHONPATH={site}", site / "bin/tropo"]
    run(*tropo, "new_studio", tmp_path / "s", "--principal", "ada")
    assert json.loads(run(*tropo, "validate", "--json", cwd=tmp_path / "s/vault"))["findings"] == []
    assert (tmp_path / "s/.gitattributes").exists()


def test_the_principal_is_named_as_git_names_them(tmp_path):
    git(tmp_path, "config", "--global", "user.name", "Maria del Río")
    assert "with maria as its principal" in execute("new_studio", tmp_path / "s").out


def test_a_project_is_changed_by_its_uid_and_a_second_of_its_title_is_pointed_out(studio, tmp_path):
    first = studio.create("project", "Product")
    assert f"make project ID={first}" in studio.make("project", "TEXT=product").stdout
    studio.make("project", f"ID={first}", f"REPO={tmp_path}")
    assert studio.fields(first)["repo"] == [str(tmp_path)]
    assert studio.findings() == []
