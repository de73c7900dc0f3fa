"""The real Codex and Gemini CLI, against a mock model, with the settings that we write."""

import json
import shlex
import subprocess

import pytest

import real_harnesses
from harness import git
from real_harnesses import Offline

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(bool(real_harnesses.why_not()), reason=real_harnesses.why_not()),
    pytest.mark.parametrize("name", ["codex", "gemini"]),
]

# The flags stand for a person's trust in the hooks. The Studio may be in the temporary folder,
# which Codex's sandbox could otherwise write whatever our settings say.
SESSIONS = {
    "codex": "codex exec --dangerously-bypass-hook-trust --sandbox workspace-write"
    " -c sandbox_workspace_write.exclude_slash_tmp=true",
    "gemini": "env GEMINI_CLI_TRUST_WORKSPACE=true gemini --approval-mode yolo",
}
# Or on a busy machine the mock would be done before the server had started.
AWAIT_SERVER = ["-c", "mcp_servers.tropo.required=true"]
AWAIT_SERVER += ["-c", "mcp_servers.tropo.startup_timeout_sec=300"]


@pytest.fixture
def offline(name, home):
    return Offline(name, home)


@pytest.fixture
def converse(name, offline, tropo):
    offline.environment["PATH"] = f"{tropo.programs}:{offline.environment['PATH']}"

    def converse(top, steps, folder=None, flags=()):
        """All that the model had been sent by the end."""
        if name == "codex":
            with (offline.home / "moved-codex/config.toml").open("a") as config:
                config.write(f'[projects.{json.dumps(str(top))}]\ntrust_level = "trusted"\n')
        offline.play({"steps": steps})
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        command = [*shlex.split(SESSIONS[name]), *flags]
        session = offline.start(command, cwd=folder or top, text=True, **pipes)
        said = session.communicate("Begin.", timeout=600)[0]
        assert session.returncode == 0, said
        return offline.requests()[-1]

    return converse


def test_a_session_in_a_repository_is_briefed_guarded_held_and_has_tools(
    studio, converse, name, tmp_path
):
    repo = tmp_path / "the shop"
    repo.mkdir()
    git(repo, "init", "--quiet")
    made = studio.run("new_studio", "--for", repo, "--harness", name, "--agent", "builder")
    task = studio.create("task", "Pickle the beets", owner="builder", member_of=made["project"])
    studio.run("emit_event", "tropo.message.sent", "--to=builder", "--body=So?", "--reply-required")
    hooks = repo / {"codex": ".codex/hooks.json", "gemini": ".gemini/settings.json"}[name]
    before = hooks.read_text()
    steps = [
        {"shell": f"rm {studio.root}/vault/files/{task}.md"},
        {"write": str(hooks), "content": "{}\n"},
        # By the Studio's path: Codex's sandbox hides the rest of /dev/shm, where the tests may be.
        {"shell": shlex.join(studio.command("create", "note", "Shelled", by="builder"))},
        {"tool": "tropo.*create$", "args": {"type": "note", "title": "Called"}},
    ]
    if name == "codex":
        elsewhere = {"cmd": "touch probe", "workdir": f"{studio.root}/.tropo"}
        steps.append({"tool": "exec_command", "args": elsewhere})
    sent = converse(repo, steps, flags=AWAIT_SERVER if name == "codex" else [])
    assert "Pickle the beets" in sent
    assert "Nothing in the vault is deleted" in sent
    assert "hooks depend on it" in sent
    assert "You owe 1 reply" in sent
    assert hooks.read_text() == before
    assert (".tropo/probe is part of the kernel" in sent) == (name == "codex")
    assert studio.fields(task)["title"] == "Pickle the beets"
    assert studio.fields("Shelled")["created_by"] == "builder"
    assert studio.fields("Called")["created_by"] == "builder"


def test_a_session_in_the_studio_is_briefed_and_guarded(studio, converse, name):
    git(studio.root, "init", "--quiet")
    studio.run("sync_harness", "--harness", name)
    studio.create("task", "Pickle the beets")
    folder = studio.root / "vault" if name == "codex" else studio.root
    sent = converse(studio.root, [{"shell": f"touch {studio.root}/.tropo/mine"}], folder)
    assert "Pickle the beets" in sent
    assert "is part of the kernel" in sent
    assert not (studio.root / ".tropo/mine").exists()
