"""sync_harness, and the hooks with the input that each harness documents."""

import io
import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from harness import REPO, StudioFolder, execute

SKILL = """---
name: pickling
version: 1.0.0
description: "Preserve things: well"
triggers: [pickle, brine]
---
# Pickling
"""
MODE = "---\ndescription: Count jars\nactivation: When stock is low\n---\nCount them.\n"


def configure(studio, lines):
    settings = studio.root / "STUDIO.md"
    settings.write_text(settings.read_text().replace("\n---\n", f"\n{lines}\n---\n", 1))


def read_json(studio, path):
    return json.loads((studio.root / path).read_text())


def test_a_new_studio_is_ready_for_claude_code_and_codex(tmp_path):
    studio = StudioFolder(tmp_path / "s")
    theirs = studio.write(".codex/config.toml", 'model = "x"\n')
    assert execute("new_studio", studio.root, "--principal", "ada", "--agent", "scout").code == 0
    assert read_json(studio, ".claude/settings.json")["env"] == {"TROPO_ACTOR": "scout"}
    assert theirs.read_text() == 'model = "x"\n'
    assert studio.run("sync_harness")["written"] == [".codex/config.toml"]
    assert tomllib.loads(theirs.read_text()) == {
        "model": "x",
        "shell_environment_policy": {"set": {"TROPO_ACTOR": "scout"}},
    }


def test_berd_alone_gets_the_looks_of_a_mode(studio):
    studio.write("vault/modes/stocktaker.md", MODE.replace("---\n", "---\nvibes: exact\n", 1))
    studio.run("sync_harness", "--harness", "all")
    assert "vibes: exact" in (studio.root / ".agents/agents/stocktaker.md").read_text()
    assert "vibes" not in (studio.root / ".claude/agents/stocktaker.md").read_text()


def test_each_harness_gets_its_files_and_check_compares_bytes(studio, home):
    studio.write("vault/skills/pickling/SKILL.md", SKILL)
    studio.write("vault/skills/pickling/references/brine.txt", "5%")
    studio.write("vault/modes/stocktaker.md", MODE)
    every = ("sync_harness", "--harness", "all")
    assert not (studio.root / "GEMINI.md").exists()
    assert "GEMINI.md" in studio.run(*every, "--check", code=1)["written"]
    studio.run(*every)
    for path in (
        ".claude/skills/pickling/references/brine.txt",
        ".claude/agents/reviewer.md",
        ".claude/commands/file-task.md",
        ".agents/skills/role-reviewer/SKILL.md",
        ".agents/agents/stocktaker.md",
        ".cursor/rules/stocktaker.mdc",
        ".cursor/skills/pickling/SKILL.md",
        ".opencode/agents/stocktaker.md",
    ):
        assert (studio.root / path).is_file()
    assert list(home.iterdir()) == []
    studio.run(*every, "--check")
    with open(studio.root / ".claude/agents/reviewer.md", "a") as mirror:
        mirror.write(" ")
    assert studio.run(*every, "--check", code=1)["written"] == [".claude/agents/reviewer.md"]
    (studio.root / "vault/modes/stocktaker.md").unlink()
    assert ".agents/skills/mode-stocktaker/SKILL.md" in studio.run(*every)["removed"]
    assert not list(studio.root.rglob("stocktaker.md*"))


def test_every_shipped_and_mirrored_skill_passes_the_agent_skills_validator(studio):
    from skills_ref import validate

    studio.write("vault/skills/pickling/SKILL.md", SKILL)
    studio.run("sync_harness", "--harness", "all")
    skills = [*studio.root.glob(".*/skills/*/SKILL.md"), *REPO.glob("kernel/skills/*/SKILL.md")]
    assert len(skills) > 20
    assert {skill: problems for skill in skills if (problems := validate(skill.parent))} == {}
    command = [Path(sys.executable).with_name("agentskills"), "validate"]
    for folder, code in (("vault/skills/pickling", 1), (".claude/skills/pickling", 0)):
        assert (
            subprocess.run([*command, studio.root / folder], capture_output=True).returncode == code
        )


def test_a_hand_written_file_is_skipped_until_adopted_and_then_kept(studio):
    mine = studio.write(".claude/agents/reviewer.md", "mine")
    other = studio.write(".claude/agents/other.md", "also mine")
    assert [item["path"] for item in studio.run("sync_harness")["skipped"]] == [
        ".claude/agents/reviewer.md"
    ]
    assert mine.read_text() == "mine"
    studio.run("sync_harness", "--adopt")
    assert "managed_by" in mine.read_text()
    assert other.read_text() == "also mine"
    assert [kept.read_text() for kept in studio.root.glob("recycle/**/reviewer.md")] == ["mine"]


def test_the_home_folder_is_written_on_request_and_shared_fairly(studio, home, tmp_path):
    studio.write("vault/modes/stocktaker.md", MODE)
    studio.run("sync_harness", "--user", "--harness", "berd")
    execute("new_studio", tmp_path / "other", "--principal", "ada")
    assert (
        StudioFolder(tmp_path / "other").run("sync_harness", "--user", "--harness", "berd")[
            "removed"
        ]
        == []
    )
    assert (home / ".agents/agents/stocktaker.md").is_file()
    assert not (home / ".claude").exists()


def test_settings_are_merged_into_and_a_broken_file_is_left(studio):
    theirs = {"hooks": [{"type": "command", "command": "say done"}]}
    studio.write(
        ".claude/settings.json", "\ufeff" + json.dumps({"model": "x", "hooks": {"Stop": [theirs]}})
    )
    studio.run("sync_harness")
    merged = read_json(studio, ".claude/settings.json")
    assert merged["model"] == "x"
    assert merged["hooks"]["Stop"][0] == theirs
    assert len(merged["hooks"]["Stop"]) == 2
    assert studio.run("sync_harness")["written"] == []
    broken = studio.write(".claude/settings.json", "{ // mine")
    assert "cannot be merged" in studio.run("sync_harness")["skipped"][0]["reason"]
    assert broken.read_text() == "{ // mine"


def test_mcp_servers_are_mirrored_with_credentials_by_reference(studio):
    before = (studio.root / "STUDIO.md").read_text()
    studio.write(".mcp.json", '{"mcpServers": {"mine": {"command": "x"}}}')
    configure(
        studio,
        "mcp_servers:\n  notes: {command: npx, args: [notes], env: NOTES_KEY}\n"
        '  hub: {url: "https://example.invalid/mcp", token_env: HUB_KEY}',
    )
    studio.run("sync_harness", "--harness", "all")
    claude = read_json(studio, ".mcp.json")["mcpServers"]
    assert claude["notes"]["env"] == {"NOTES_KEY": "${NOTES_KEY}"}
    assert claude["hub"]["headers"] == {"Authorization": "Bearer ${HUB_KEY}"}
    assert read_json(studio, "opencode.json")["mcp"]["notes"]["command"] == ["npx", "notes"]
    codex = tomllib.loads((studio.root / ".codex/config.toml").read_text())["mcp_servers"]
    assert codex["hub"]["bearer_token_env_var"] == "HUB_KEY"
    studio.write("STUDIO.md", before)
    studio.run("sync_harness")
    assert list(read_json(studio, ".mcp.json")["mcpServers"]) == ["mine"]
    configure(studio, "mcp_servers:\n  notes: {command: npx, env: {KEY: hunter2}}")
    assert "never their values" in studio.refused("sync_harness", code=2)


@pytest.mark.parametrize("text", ["<<<<<<< HEAD\n{}", "[]"], ids=["conflict", "list"])
def test_a_broken_record_of_mirrored_servers_is_named(studio, text):
    studio.write(".agents/mirrored.json", text)
    assert ".agents/mirrored.json" in studio.refused("sync_harness", code=2)


@pytest.fixture
def hook(studio, monkeypatch):
    def call(event, *flags, by="builder", **extra):
        given = {"session_id": "s", "transcript_path": "t", "cwd": str(studio.root), **extra}
        monkeypatch.setattr(
            "sys.stdin", io.StringIO(json.dumps({**given, "hook_event_name": event}))
        )
        return studio.text("hook", *flags, by=by)

    return call


def test_the_guard_refuses_what_an_agent_must_not_touch(studio, hook):
    entry = f"vault/files/{studio.create('note', 'N')}.md"
    refused = [
        f"rm {entry}",
        "cd vault/files && /bin/rm -f *.md",
        "ls\nrm -rf vault",
        "bash -c 'git rm vault/files/*'",
        "find vault -name '*.md' -delete",
        "find vault/files -name x | xargs rm",
        f"mv {entry} /tmp/",
        "echo x >> vault/events/00-events.jsonl",
        "sed -i s/a/b/ .tropo/tools/verify.py",
        "cp /tmp/AGENTS.md .",
        "cat <<EOF > STUDIO.md\nit's mine\nEOF",
        f"# we don't need it\nrm {entry}",
        f"rm -f \\\n  {entry}",
        f"if timeout 5 rm {entry}; then echo gone; fi",
        f"(cd /tmp && ls); rm {entry}",
        f"echo 'a # b'; rm {entry}",
    ]
    allowed = [
        "cat vault/events/00-events.jsonl > /tmp/log 2>&1",
        "python3 .tropo/tools/create.py note 'rm -rf vault > STUDIO.md'",
        "cat <<'EOF' > notes.txt\nrm vault/files/x.md\nEOF",
        "rm notes.txt vault/00-index.sqlite",
        "cp STUDIO.md /tmp/",
        "sed -n 1p AGENTS.md",
        "tee /tmp/copy < STUDIO.md",
        "rm notes.txt  # not the vault",
        "(cd vault && ls); rm notes.txt",
    ]
    codes = {
        c: hook("PreToolUse", tool_name="Bash", tool_input={"command": c}).code
        for c in refused + allowed
    }
    assert codes == dict.fromkeys(refused, 2) | dict.fromkeys(allowed, 0)
    (studio.root / "link").symlink_to(".tropo")
    for path, code in (
        (entry, 0),
        ("link/x.py", 2),
        ("vault/../AGENTS.md", 2),
        (".claude/settings.json", 2),
    ):
        given = {"file_path": str(studio.root / path), "content": ""}
        assert hook("PreToolUse", tool_name="Write", tool_input=given).code == code


def test_the_guard_reads_the_tools_of_codex_and_gemini(studio, hook):
    entry = f"vault/files/{studio.create('note', 'N')}.md"

    def codex(tool, command):
        given = {"tool_name": tool, "tool_input": {"command": command}}
        return hook("PreToolUse", "--harness=codex", **given).code

    def gemini(tool, **given):
        return hook("BeforeTool", "--harness=gemini", tool_name=tool, tool_input=given).code

    for lines, code in (
        (f"*** Update File: {entry}\n@@\n+*** Delete File: STUDIO.md", 0),
        (f"*** Add File: a.txt\n+a\n*** Delete File: {entry}", 2),
        (f"*** Update File: {entry}\n*** Move to: a.md", 2),
        ("*** Update File: a.md\n*** Move to: .codex/hooks.json", 2),
    ):
        patch = f"*** Begin Patch\n{lines}\n*** End Patch"
        assert codex("apply_patch", patch) == code
        assert codex("Bash", f"apply_patch <<'END'\n{patch}\nEND") == code
    assert codex("Bash", "rm -r .codex") == 2
    assert gemini("replace", file_path=".gemini/settings.json") == 2
    assert gemini("write_file", file_path=entry) == 0
    assert gemini("run_shell_command", command="rm -r files", dir_path="vault") == 2
    assert gemini("run_shell_command", command="rm -r files") == 0


def test_gemini_gets_hooks_beside_its_servers_and_the_usual_agents_briefing_as_json(studio, hook):
    configure(studio, "session_agent: checker\nmcp_servers: {notes: {command: npx}}")
    studio.run("sync_harness", "--harness=gemini")
    studio.run("sync_harness", "--harness=gemini", "--check")
    assert read_json(studio, ".gemini/settings.json").keys() == {"hooks", "mcpServers"}
    studio.create("task", "Pickle the beets", owner="checker")
    said = json.loads(hook("SessionStart", "--harness=gemini", by=None, source="startup").out)
    assert "Pickle the beets" in said["hookSpecificOutput"]["additionalContext"]


def test_the_installed_command_refuses_with_its_reason(studio):
    command = read_json(studio, ".claude/settings.json")["hooks"]["PreToolUse"][0]["hooks"][0][
        "command"
    ]
    call = {
        "hook_event_name": "PreToolUse",
        "tool_name": "Bash",
        "tool_input": {"command": "rm -r vault"},
    }
    environment = {"CLAUDE_PROJECT_DIR": str(studio.root), "PATH": str(Path(sys.executable).parent)}
    done = subprocess.run(
        command, shell=True, input=json.dumps(call), env=environment, capture_output=True, text=True
    )
    assert done.returncode == 2
    assert "recycle" in done.stderr


def test_a_tool_does_not_edit_a_protected_file_for_an_agent(studio):
    uid = studio.events("tropo.studio.created")[0]["subject"]
    assert "protected" in studio.refused("edit", uid, "--set", "nav=off", by="builder")
    studio.run("edit", uid, "--set", "nav=off")


def test_stop_holds_once_for_owed_replies_and_is_then_silent(studio, hook):
    asked = studio.run(
        "emit_event", "tropo.message.sent", "--to=builder", "--body=Well?", "--reply-required"
    )
    held = hook("Stop", stop_hook_active=False)
    assert held.code == 2
    assert asked["id"] in held.err
    assert hook("Stop", stop_hook_active=True) == (0, "", "")
    studio.run(
        "emit_event",
        "tropo.message.replied",
        "--reply-to",
        asked["id"],
        "--to=ada",
        "--body=Yes",
        by="builder",
    )
    assert hook("Stop", stop_hook_active=False) == (0, "", "")


def test_session_start_briefs_and_compaction_resumes(studio, hook, monkeypatch):
    studio.create("task", "Pickle the beets", owner="builder")
    logged = len(studio.events())
    started = hook("SessionStart", source="startup")
    assert "Pickle the beets" in started.out
    assert len(started.out) < 10_000
    assert len(studio.events()) == logged
    studio.run("boot", "builder", "--model", "m", by="builder")
    resumed = hook("SessionStart", source="compact").out
    assert "Pickle the beets" in resumed
    assert "only a look" not in resumed
    assert studio.run("query", "--type", "activation")["total"] == 1
    monkeypatch.setenv("TROPO_RUN", "1")
    assert hook("SessionStart", source="startup") == (0, "", "")


def test_a_skills_scripts_stay_runnable_and_go_with_their_source(studio):
    skill = studio.write("vault/skills/pickling/SKILL.md", SKILL)
    studio.write("vault/skills/pickling/scripts/brine.sh", "#!/bin/sh\n").chmod(0o755)
    old = studio.write("vault/skills/pickling/old.txt", "5%")
    studio.run("sync_harness")
    mirror = studio.root / ".claude/skills/pickling"
    assert subprocess.run([mirror / "scripts/brine.sh"]).returncode == 0
    studio.run("sync_harness", "--check")
    mine = studio.write(mirror / "mine.txt", "By hand")
    old.unlink()
    assert ".claude/skills/pickling/old.txt" in studio.run("sync_harness")["removed"]
    skill.unlink()
    studio.run("sync_harness")
    assert [file for file in mirror.rglob("*") if file.is_file()] == [mine]


def test_a_session_is_not_taken_for_the_executor(tmp_path):
    studio = StudioFolder(tmp_path / "new")
    assert execute("new_studio", studio.root, "--principal", "ada").code == 0
    for name in ("executor", "scout"):
        studio.run("register_actor", name, "--kind=agent")
    studio.run("sync_harness", "--harness=claude-code")
    assert read_json(studio, ".claude/settings.json")["env"]["TROPO_ACTOR"] == "scout"
