"""Merge our part into a harness's settings file and leave the rest as its owner wrote it."""

import json
import re
import tomllib
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from errors import BadInput

_BLOCK_START, _BLOCK_END = "# tropo-studio: start (made by sync_harness)", "# tropo-studio: end"
_VARIABLE = r"[A-Z_][A-Z0-9_]*"
_EXAMPLE = "Write `name: {command: npx, args: [x], env: [TOKEN]}` or `{url: …, token_env: TOKEN}`."


class Server(NamedTuple):
    """An MCP server. It has no place for a credential, only for the names of variables."""

    command: str
    args: list[str]
    env: list[str]
    url: str
    token_env: str


def read_server(name: str, stated: Any) -> Server:
    if not re.fullmatch(r"[\w-]+", name, re.ASCII) or not isinstance(stated, dict):
        raise BadInput(f"`mcp_servers` has a malformed server, {name!r}.", _EXAMPLE)
    if unknown := stated.keys() - set(Server._fields):
        raise BadInput(f"The MCP server {name} has the unknown key `{min(unknown)}`.", _EXAMPLE)
    command, url, token = (str(stated.get(key) or "") for key in ("command", "url", "token_env"))
    args, env = (_items(stated.get(key)) for key in ("args", "env"))
    if bool(command) == bool(url):
        raise BadInput(f"The MCP server {name} needs a `command` or a `url`, not both.", _EXAMPLE)
    if not all(re.fullmatch(_VARIABLE, variable) for variable in [*env, token or "NONE"]):
        message = f"The MCP server {name} must give the names of variables, never their values."
        raise BadInput(message, _EXAMPLE)
    return Server(command, args, env, url, token)


def _items(value: Any) -> list[str]:
    if isinstance(value, list):
        return [str(item) for item in value]
    return [str(value)] if value else []


def merge_json(text: str, change: Callable[[dict[str, Any]], None]) -> str:
    """The same text when the change makes no difference. Raises ValueError when it cannot merge."""
    before = json.loads(text or "{}")
    after = json.loads(text or "{}")
    try:
        change(after)
    except (AttributeError, TypeError):
        raise ValueError("it does not have the shape that the harness documents") from None
    return text if after == before else json.dumps(after, indent=2, ensure_ascii=False) + "\n"


def server_entry(harness: str, server: Server, reference: str) -> dict[str, Any]:
    """`reference` is how this harness spells a variable, with NAME for its name."""
    env = {variable: reference.replace("NAME", variable) for variable in server.env}
    token = reference.replace("NAME", server.token_env)
    headers = {"Authorization": f"Bearer {token}"} if server.token_env else {}
    entry: dict[str, Any]
    if server.url:
        kind = {"claude-code": "http", "opencode": "remote"}.get(harness)
        entry = {
            "type": kind,
            "httpUrl" if harness == "gemini" else "url": server.url,
            "headers": headers,
        }
    elif harness == "opencode":
        entry = {"type": "local", "command": [server.command, *server.args], "environment": env}
    else:
        entry = {"command": server.command, "args": server.args, "env": env}
    return {key: value for key, value in entry.items() if value}


def merge_codex(text: str, agent: str, servers: Mapping[str, Server]) -> str:
    """Ours is one marked block at the end. Raises ValueError when the result would not be TOML."""
    theirs = re.sub(rf"(?ms)^{re.escape(_BLOCK_START)}.*?^{_BLOCK_END}\r?\n?", "", text)
    settled = tomllib.loads(theirs)
    tables: dict[str, Mapping[str, Any]] = {}
    if "TROPO_ACTOR" not in settled.get("shell_environment_policy", {}).get("set", ()):
        tables["shell_environment_policy.set"] = {"TROPO_ACTOR": agent}
    keys = ("command", "args", "env_vars", "url", "bearer_token_env_var")
    for name, server in servers.items():
        if name not in settled.get("mcp_servers", ()):
            tables[f"mcp_servers.{name}"] = dict(zip(keys, server, strict=True))
    lines = [_BLOCK_START]
    for table, values in tables.items():
        lines.append(f"[{table}]")
        lines += (f"{k} = {json.dumps(v, ensure_ascii=False)}" for k, v in values.items() if v)
    gap = "\n" if theirs and not theirs.endswith("\n") else ""
    merged = theirs + gap + "\n".join([*lines, _BLOCK_END, ""])
    return text if tomllib.loads(merged) == tomllib.loads(text) else merged
