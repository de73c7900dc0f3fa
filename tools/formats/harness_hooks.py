"""The hooks of Claude Code, Codex and Gemini CLI: their settings, their input and their output."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from typing import Any, NamedTuple

from formats import shell_writes

SCRIPT = ".tropo/tools/hook.py"
# Each holds hooks, or can switch them off.
SETTINGS = (
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/config.toml",
    ".codex/hooks.json",
    ".gemini/settings.json",
)
START = "SessionStart"


class Dialect(NamedTuple):
    stop: str
    before_tool: str
    shell: str
    file_tools: tuple[str, ...]
    timeout: int  # a minute, in its own unit


DIALECTS = {
    "claude-code": Dialect(
        "Stop", "PreToolUse", "Bash", ("Write", "Edit", "MultiEdit", "NotebookEdit"), 60
    ),
    "codex": Dialect("Stop", "PreToolUse", "Bash", ("apply_patch",), 60),
    "gemini": Dialect(
        "AfterAgent", "BeforeTool", "run_shell_command", ("write_file", "replace"), 60_000
    ),
}


def arguments(harness: str, agent: str) -> list[str]:
    """Codex sets the actor for its model's commands, and not for its hooks."""
    if harness == "claude-code":
        return []
    return ["--harness", harness, *(["--as", agent] if harness == "codex" else [])]


def command_in_studio(harness: str, agent: str, python: str) -> str:
    if harness == "claude-code":
        return f'{python} "$CLAUDE_PROJECT_DIR/{SCRIPT}"'
    command = shlex.join([python, SCRIPT, *arguments(harness, agent)])
    if harness == "gemini":  # which reads its settings, and runs hooks, where it was started
        return command
    # Codex may be started in a subfolder, and no variable names the top.
    climb = f'until [ -f {SCRIPT} ] || [ "$PWD" = / ]; do cd ..; done'
    return shlex.join(["sh", "-c", f"{climb}; exec {command}"])


def install(settings: dict[str, Any], harness: str, agent: str, command: str) -> None:
    """In the place of any earlier hooks of ours."""
    dialect = DIALECTS[harness]
    hook = guard = {"type": "command", "command": command, "timeout": dialect.timeout}
    if harness == "claude-code":
        settings.setdefault("env", {})["TROPO_ACTOR"] = agent  # or `make` would be the principal's
        guard = {**hook, "onFailure": "block"}  # otherwise a guard that crashes allows all
    ours = {
        START: {"hooks": [hook]},
        dialect.stop: {"hooks": [hook]},
        dialect.before_tool: {
            "matcher": "|".join([dialect.shell, *dialect.file_tools]),
            "hooks": [guard],
        },
    }
    for event, group in ours.items():
        groups = settings.setdefault("hooks", {}).setdefault(event, [])
        if group not in groups:
            for other in groups:
                other["hooks"] = [each for each in other.get("hooks", []) if not _is_ours(each)]
            groups[:] = [*(other for other in groups if other["hooks"]), group]


def _is_ours(hook: Any) -> bool:
    return bool(re.search(rf"{re.escape(SCRIPT)}|\btropo hook\b", str(hook)))


def effects(harness: str, call: dict[str, Any], folder: str) -> Iterator[tuple[str, str]]:
    """("write" or "remove", absolute path) for what the tool that is about to run plainly does."""
    dialect, tool, given = DIALECTS[harness], call.get("tool_name"), call.get("tool_input")
    if not isinstance(given, dict):
        return
    command = str(given.get("command", ""))
    if tool == dialect.shell:
        folder = os.path.join(folder, str(given.get("dir_path") or given.get("workdir") or ""))
        yield from shell_writes.effects(command, folder)
    elif tool == "apply_patch":
        yield from shell_writes.patch_effects(command, folder)
    elif tool in dialect.file_tools:
        target = given.get("file_path") or given.get("notebook_path")
        yield "write", os.path.join(folder, str(target))


def output(harness: str, context: str) -> str:
    """Gemini shows plain text to the user only."""
    if harness != "gemini" or not context:
        return context
    added = {"hookEventName": START, "additionalContext": context}
    return json.dumps({"hookSpecificOutput": added})
