"""`tropo init`: a Studio for a repository that exists, and an agent's start in it."""

import json
import re
import subprocess
import sys
import tomllib

import pytest

from code_project import GO, JAVASCRIPT, PYTHON, RUST, SHELL
from harness import StudioFolder, execute, git
from samples import write_tree

THEIR_SETTINGS = '{\n\t"permissions": {"allow": ["Bash(ls)"]}\n}'


def repository(folder, files):
    write_tree(folder, files)
    git(folder, "init", "--quiet")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message", "Begin")
    return folder


def files_in(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {p: p.read_bytes() for p in found if ".git" not in p.parts or p.name == "exclude"}


@pytest.fixture
def repo(tmp_path, tropo):
    tropo.folder = repository(
        tmp_path / "café shop", {**SHELL, "AGENTS.md": "Use tabs.\r\n", "src/a": ""}
    )
    return tropo.folder


def link(studio, repo, *arguments, **options):
    return studio.run("new_studio", "--for", repo, *arguments, **options)


def proposed(repo, *arguments):
    return json.loads(execute("new_studio", "--for", repo, "--dry-run", "--json", *arguments).out)


def test_from_init_to_an_accepted_task(tropo, repo):
    made = tropo.json("init", "--principal", "ada", cwd=repo / "src")
    studio = StudioFolder(made["path"])
    assert studio.root == repo.with_name("café shop-studio")
    assert git(repo, "status", "--short") == "M AGENTS.md"
    task = tropo.json("task", "Mend add\n\nIt subtracts.", cwd=repo / "src")["uid"]
    assert studio.fields(task)["member_of"] == [made["project"]]

    def follow(text, pattern):
        command = re.search(pattern, text)[1].replace("…", "I read it all, and it is current.")
        return subprocess.check_output(command, shell=True, cwd=repo / "src", text=True)

    block = (repo / "AGENTS.md").read_text()
    briefing = follow(block, r"    (tropo boot .*)")
    for fact in (
        made["project"],
        f"code is in {repo}",
        str(repo / "AGENTS.md"),
        f"{task} Mend add",
    ):
        assert fact in briefing
    assignment = follow(briefing, r"`(tropo boot .*--claim.*)`")
    assert "It subtracts." in assignment
    assert "Check: make test" in assignment
    assert len(block + briefing + assignment) < 8000
    (repo / "calc.sh").write_text("add() { echo $(($1 + $2)); }\n")
    follow(assignment, r"To hand in: `(.*)`")
    assert "Mend add" in tropo.on_terminal("accept", typed="a\n")
    assert studio.fields(task)["status"] == "done"
    assert studio.findings() == []


def test_a_colleagues_own_agent_changes_no_shared_file(studio, tropo, repo, tmp_path, monkeypatch):
    def booted(checkout, *more):
        command = re.search(r"    tropo boot (.*)", (checkout / "AGENTS.md").read_text())[1]
        return tropo.json("boot", *command.split(), *more, cwd=checkout)["agent"]

    link(studio, repo, "--agent=builder")
    git(repo, "commit", "-qam", "Tell agents of the Studio")
    theirs = tmp_path / "theirs"
    git(tmp_path, "clone", "-q", repo, theirs)
    link(studio, theirs, "--agent=scout")
    assert git(theirs, "status", "--short") == ""
    assert booted(theirs) == "scout"
    assert booted(theirs, "--as=checker") == "checker"
    monkeypatch.setenv("TROPO_ACTOR", "ada")  # which a harness inherits from its person's shell
    assert booted(repo) == "builder"


def test_the_instructions_suit_a_kernel_of_an_earlier_build(studio, repo):
    boot = studio.root / ".tropo/tools/boot.py"
    boot.write_text(boot.read_text().replace('"--usual"', '"--other", dest="usual"'))
    link(studio, repo, "--agent=builder")
    command = re.search(r"    (tropo boot .*)", (repo / "AGENTS.md").read_text())[1]
    assert subprocess.check_output(command.split(), cwd=repo, text=True).startswith("# builder")


def test_settings_are_merged_twice_alike_and_undone_to_the_byte(studio, tropo, repo):
    write_tree(repo, {".claude/settings.local.json": THEIR_SETTINGS, "CLAUDE.md": "Be brief."})
    git(repo, "add", "CLAUDE.md")
    tropo.install("codex")
    before = files_in(repo)
    first = link(studio, repo)
    assert first["harnesses"] == ["claude-code", "codex"]
    settings = json.loads((repo / ".claude/settings.local.json").read_text())
    assert settings["permissions"] == {"allow": ["Bash(ls)"]}
    assert settings["hooks"]["SessionStart"][0]["hooks"][0]["command"].startswith("tropo hook")
    assert "tropo" in json.loads((repo / ".mcp.json").read_text())["mcpServers"]
    codex = tomllib.loads((repo / ".codex/config.toml").read_text())
    assert codex["sandbox_workspace_write"]["writable_roots"] == [str(studio.root)]
    assert codex["mcp_servers"]["tropo"]["args"][-2:] == ["--tools", "everyday"]
    assert "tropo hook --harness codex" in (repo / ".codex/hooks.json").read_text()
    assert not re.search(rb"[^\r]\n", (repo / "AGENTS.md").read_bytes())
    assert "??" not in git(repo, "status", "--short")
    linked, events = files_in(repo), studio.events()
    assert link(studio, repo)["project"] == first["project"]
    assert (files_in(repo), studio.events()) == (linked, events)
    link(studio, repo, "--undo")
    assert files_in(repo) == before
    assert "not inside a Studio" in tropo("board", code=2).err
    assert link(studio, repo)["project"] == first["project"]


def test_undo_keeps_what_was_written_since(studio, repo):
    link(studio, repo, "--harness", "claude-code")
    file = repo / ".claude/settings.local.json"
    settings = json.loads(file.read_text())
    settings["hooks"]["Stop"].append({"hooks": ["mine"]})
    file.write_text(json.dumps(settings))
    with (repo / "AGENTS.md").open("ab") as instructions:
        instructions.write(b"And spaces.\r\n")
    link(studio, repo)
    link(studio, repo, "--undo")
    assert json.loads(file.read_text()) == {"hooks": {"Stop": [{"hooks": ["mine"]}]}}
    assert (repo / "AGENTS.md").read_bytes() == b"Use tabs.\r\nAnd spaces.\r\n"


def test_unreadable_settings_and_links_out_of_the_repository_are_left_alone(studio, repo, tmp_path):
    write_tree(repo, {".mcp.json": "{ // mine"})
    (tmp_path / "shared.md").write_text("Shared.")
    (repo / "CLAUDE.md").symlink_to(tmp_path / "shared.md")
    assert {each["path"] for each in link(studio, repo)["skipped"]} == {".mcp.json", "CLAUDE.md"}
    assert (repo / ".mcp.json").read_text() == "{ // mine"
    assert (tmp_path / "shared.md").read_text() == "Shared."


def test_a_worktree_finds_the_studio_and_its_work_is_handed_in(studio, tropo, repo, tmp_path):
    link(studio, repo)
    git(repo, "worktree", "add", "--quiet", tmp_path / "aside")
    tropo.folder = tmp_path / "aside/src"
    task = tropo.json("task", "Mend add")["uid"]
    tropo("next_task", "--claim", "--as", "builder")
    (tmp_path / "aside/calc.sh").write_text("add() { echo 4; }\n")
    tropo("transition", task, "review", "--as", "builder")
    assert [each["path"] for each in studio.run("show", task, "--evidence")["files"]] == ["calc.sh"]


def test_an_agent_is_not_sent_to_another_repository(studio, repo, tmp_path, monkeypatch):
    other = link(studio, repository(tmp_path / "other", SHELL))["project"]
    studio.create("task", "Theirs", member_of=other, priority="high")
    link(studio, repo)
    monkeypatch.chdir(repo)
    ours = studio.create("task", "Ours")
    assert [task["uid"] for task in studio.run("next_task", by="builder")["ready"]] == [ours]
    assert "Theirs" not in studio.run("boot", "--peek", by="builder")["briefing"]


def test_a_session_starts_knowing_its_project_and_how_to_boot(studio, repo):
    link(studio, repo)
    call = json.dumps({"hook_event_name": "SessionStart", "source": "startup"})
    told = subprocess.check_output(
        ["tropo", "hook", "--as=builder"], input=call, text=True, cwd=repo
    )
    assert f"Its code is in {repo}" in told
    assert "`tropo boot --model MODEL --as builder`" in told


def test_the_hook_lets_an_agent_edit_the_repositorys_makefile(studio, repo):
    link(studio, repo)
    for folder, code in ((repo, 0), (studio.root, 2)):
        edit = {"tool_name": "Edit", "tool_input": {"file_path": str(folder / "Makefile")}}
        call = json.dumps({"hook_event_name": "PreToolUse", **edit})
        assert subprocess.run(["tropo", "hook"], input=call, text=True, cwd=repo).returncode == code


def test_the_hook_guards_its_own_settings_in_the_repository(studio, repo):
    link(studio, repo, "--harness=claude-code", "--harness=gemini")
    for command, code in (
        ("echo {} > ../.claude/settings.local.json", 2),
        ("rm -r ../.gemini", 2),
        ("rm ../.git/tropo/link.json", 2),
        ("touch ../.claude/notes.md .claude/settings.json", 0),
    ):
        shell = {"tool_name": "Bash", "tool_input": {"command": command}, "cwd": str(repo / "src")}
        call = json.dumps({"hook_event_name": "PreToolUse", **shell})
        assert subprocess.run(["tropo", "hook"], input=call, text=True, cwd=repo).returncode == code


def test_hooks_in_a_tracked_file_do_nothing_in_a_clone_without_a_studio(studio, repo, tmp_path):
    write_tree(repo, {".gemini/settings.json": THEIR_SETTINGS})
    git(repo, "add", ".gemini")
    link(studio, repo)
    settings = json.loads((repo / ".gemini/settings.json").read_text())
    command = settings["hooks"]["BeforeTool"][0]["hooks"][0]["command"]
    write = {"tool_name": "write_file", "tool_input": {"file_path": str(studio.root / "STUDIO.md")}}
    call = json.dumps({"hook_event_name": "BeforeTool", **write})
    git(repo, "clone", "--quiet", ".", tmp_path / "clone")
    for folder, code in ((repo, 2), (tmp_path / "clone", 0)):
        done = subprocess.run(command, shell=True, input=call, text=True, cwd=folder)
        assert done.returncode == code
    link(studio, repo, "--undo")
    assert (repo / ".gemini/settings.json").read_text() == THEIR_SETTINGS


@pytest.mark.parametrize(
    ("files", "local", "expected"),
    [
        (PYTHON, {}, ("python3 -m pytest", None, None)),
        ({**PYTHON, "uv.lock": ""}, {}, ("uv run pytest", None, None)),
        (
            {**JAVASCRIPT, "yarn.lock": ""},
            {"node_modules/a": ""},
            ("yarn test", None, "node_modules"),
        ),
        (
            {
                "package.json": '{"scripts": {"test": "tap"}, "devDependencies": {}}',
                "package-lock.json": "",
            },
            {},
            ("npm test", "npm ci", None),
        ),
        ({**GO, **RUST}, {}, ("go test ./... && cargo test", None, None)),
        ({"package.json": "[]"}, {".env": "A=1"}, (None, None, None)),
    ],
)
def test_what_is_proposed(tropo, tmp_path, files, local, expected):
    repo = write_tree(repository(tmp_path / "code", files), local)
    plan = proposed(repo)
    assert (plan["test_command"], plan["setup"], plan["carry"]) == expected
    assert not (tmp_path / "code-studio").exists()


@pytest.mark.parametrize("test", ["shop/test_shop.py", "src/shop/basket_test.py"])
def test_tests_that_lie_beside_the_code_are_found(tropo, tmp_path, test):
    repo = repository(tmp_path / "code", {"pyproject.toml": "", "uv.lock": "", test: ""})
    assert proposed(repo)["test_command"] == "uv run pytest"


def test_a_file_beside_the_repository_is_not_run_as_pytest(tropo, tmp_path):
    write_tree(tmp_path, {"pytest.py": "open('ran', 'w').close()"})
    proposed(repository(tmp_path / "code", PYTHON))
    assert not (tmp_path / "ran").exists()


def test_a_given_check_brings_the_environment_that_it_names(studio, tropo, repo):
    write_tree(repo, {".venv/bin/nox": "", "venv/bin/nox": ""})
    check = "--check=./.venv/bin/nox"
    assert proposed(repo, check)["carry"] == ".venv"
    assert proposed(repo, check, "--setup=python3 -m venv .venv && .venv/bin/pip")["carry"] is None
    tropo.on_terminal("init", "--studio", studio.root, typed="e\nvenv/bin/nox\n\n\ny\n")
    assert studio.fields("café shop")["carry"] == "venv"


def test_undo_keeps_the_text_after_a_start_mark_that_lost_its_end(studio, repo):
    file = repo / "AGENTS.md"
    file.write_text("<!-- tropo: start -->\nMine.\n")
    link(studio, repo)
    file.write_text(f"{file.read_text()}Later.\n")
    link(studio, repo, "--undo")
    assert file.read_text() == "<!-- tropo: start -->\nMine.\nLater.\n"


def test_the_copy_of_private_settings_is_private(studio, repo):
    write_tree(repo, {".claude/settings.local.json": '{"env": {"TOKEN": "mine"}}'})
    link(studio, repo)
    record = repo / ".git/tropo/added.json"
    assert "mine" in record.read_text()
    assert record.stat().st_mode & 0o077 == 0


def test_a_link_into_gits_own_folder_is_left_alone(studio, repo):
    (repo / "CLAUDE.md").symlink_to(".git/config")
    before = (repo / ".git/config").read_bytes()
    assert [each["path"] for each in link(studio, repo)["skipped"]] == ["CLAUDE.md"]
    assert (repo / ".git/config").read_bytes() == before


def test_no_studio_is_made_among_a_persons_other_files(repo, tmp_path):
    notes = write_tree(tmp_path / "notes", {"diary.txt": "Mine."})
    assert "holds other files" in execute("new_studio", "--for", repo, notes).err
    assert [each.name for each in notes.iterdir()] == ["diary.txt"]


def test_a_python_without_pytest_gets_an_environment_in_each_trial(tropo, tmp_path):
    tropo.install("python3", f'exec "{sys.executable}" -S "$@"')
    setup = proposed(repository(tmp_path / "code", PYTHON))["setup"]
    assert setup == "python3 -m venv .venv && .venv/bin/python -m pip install --quiet pytest -e ."


def test_a_terminal_is_asked_first_and_about_secrets_and_the_backlog(studio, tropo, repo):
    write_tree(repo, {".env": "A=1", ".beads/issues.jsonl": '{"id": "a-1", "title": "Old bug"}\n'})
    before = files_in(repo)
    tropo.on_terminal("init", "--studio", studio.root, typed="n\n", code=1)
    assert files_in(repo) == before
    tropo.on_terminal("init", "--studio", studio.root, typed="e\nsh t.sh\n\n\ny\ny\ny\n")
    project = studio.fields("café shop")
    assert (project["test_command"], project["carry"]) == ("sh t.sh", ".env")
    assert studio.fields("Old bug")["member_of"] == [project["uid"]]


def test_off_a_terminal_no_secret_is_carried_and_nothing_imported(studio, repo):
    write_tree(repo, {".env": "A=1", ".beads/issues.jsonl": '{"id": "a-1", "title": "Old bug"}\n'})
    made = link(studio, repo)
    assert (made["carry"], made["not_carried"], made["imported"]) == (None, [".env"], 0)
    assert made["backlogs"] == [str(repo / ".beads/issues.jsonl")]


def test_refusals_change_nothing(studio, repo, tmp_path):
    before = files_in(repo)
    write_tree(tmp_path, {"café shop-studio/mine.txt": ""})
    for arguments, said in (
        (["--for", tmp_path / "bin"], "git init"),
        (["--for", repo, repo / "studio"], "inside the repository"),
        (["--for", repo], "holds other files"),
        (["--for", repo, studio.root, "--harness=vi"], "No harness"),
        (["--for", repo, studio.root, "--as=builder"], "principal"),
        (["--for", repo, studio.root, "--agent=ada"], "no agent"),
        ([tmp_path / "new", "--dry-run"], "needs a repository"),
    ):
        assert said in execute("new_studio", *arguments).err
    (studio.root / ".tropo/VERSION").write_text("0.0.1\n")
    assert "kernel is older" in execute("new_studio", "--for", repo, studio.root).err
    assert files_in(repo) == before


def test_doctor_finds_each_fault_and_its_fix_mends_it(studio, tropo, repo):
    def problems():
        found = json.loads(subprocess.run(doctor, cwd=tropo.folder, capture_output=True).stdout)
        return {c["subject"]: c["fix"] for c in found["checks"] if c["state"] == "problem"}

    doctor = ["tropo", "doctor", "--json"]
    assert "tropo init" in problems()["studio"]
    project = link(studio, repo)["project"]
    assert problems() == {}
    tropo.install("claude")
    tropo.folder = repo.rename(repo.with_name("moved"))
    assert problems() == dict.fromkeys(("repository", "claude-code"), "Run `tropo init`.")
    assert tropo.json("init")["project"] == project
    assert problems() == {}
    tropo.install("codex")
    tropo("init")
    (tropo.folder / ".codex/hooks.json").unlink()
    assert problems() == {"codex": "Run `tropo init`."}
    tropo("init")
    (studio.root / ".tropo/VERSION").write_text("99.0.0\n")
    assert "installed package only" in tropo("doctor").out


def test_doctor_knows_of_a_harness_of_your_own(studio, tropo, repo):
    link(studio, repo)
    settings, own = studio.root / "STUDIO.md", "harness: mine\nharnesses: {mine: {command: [sh]}}"
    settings.write_text(settings.read_text().replace("\ntype: studio", f"\ntype: studio\n{own}"))
    assert "The crew uses mine" in tropo("doctor").out


def test_a_studio_that_has_moved_is_named_again(studio, tropo, repo):
    link(studio, repo)
    was = studio.root
    moved = was.rename(was.with_name("elsewhere"))
    assert "tropo init --studio DIR" in tropo("board", code=2).err
    assert "no longer in" in tropo("init", code=1).err
    tropo("init", "--studio", moved)
    tropo("board")
    moved.rename(was)


def test_no_task_is_ready_says_what_each_waits_for(studio):
    first = studio.create("task", "Dig")
    studio.create("task", "Pour", depends_on=first)
    studio.create("task", "Sign", owner="ada")
    studio.run("next_task", first, "--claim", by="checker")
    studio.run("transition", first, "review", by="checker")
    said = studio.refused("next_task", "--claim", by="builder")
    briefing = studio.run("boot", "--model=m", by="builder")["briefing"]
    for reason in ('"Dig" is handed in', f'"Pour" depends on {first} "Dig"', '"Sign" is for ada'):
        assert reason in said
        assert reason in briefing


def test_a_boot_in_the_studio_ends_with_its_task_within_8000_characters(studio):
    task = studio.create("task", "Dig", body="By the gate.")
    assert "end of a boot" in studio.refused("boot", "--claim", by="builder", code=2)
    briefing = studio.text("boot", "--model=m", by="builder").out
    finish = ("boot", "--diagnostic=I read it all, and it is current.", "--claim")
    assignment = studio.text(*finish, by="builder").out
    assert f"{task} review" in assignment
    assert studio.fields(task)["status"] == "active"
    assert len((studio.root / "AGENTS.md").read_text() + briefing + assignment) < 8000
