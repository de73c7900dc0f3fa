"""Run a tool for an unattended run, which cannot reach the Studio itself."""

import importlib
import json
import os
import subprocess
import sys
from pathlib import Path

from common.cli import Arguments, failure
from common.studio import Studio
from errors import Refused, TropoError
from host.spool import Message
from rules.work import unattended
from store.events import Actor

WITHHELD = (
    *("TROPO_KEY", "SSH_AUTH_SOCK", "SSH_AGENT_PID", "GPG_AGENT_INFO", "GH_TOKEN", "GITHUB_TOKEN"),
    *("DBUS_SESSION_BUS_ADDRESS", "MAKEFLAGS"),
)
_WAITING = ("--wait", "--watch", "--follow", "--restore", "--against")


def relay(studio: Studio, actor: Actor, request: Message, may_act: bool) -> Message:
    """This happens outside the run's sandbox, so only for tools that stay inside the vault."""
    name, argv = str(request["tool"]), [str(word) for word in request["argv"]]
    try:
        _require_relayed(studio, actor, name, argv, may_act)
    except TropoError as refusal:
        stated = json.dumps(failure(refusal.message, refusal.fix)) + "\n"
        shown = f"{refusal.message}\nFix: {refusal.fix}\n"
        out, err = (stated, "") if "--json" in argv else ("", shown)
        return {"status": refusal.exit_code, "out": out, "err": err}
    environment = {k: v for k, v in os.environ.items() if k not in WITHHELD}
    environment |= {"TROPO_ACTOR": actor.uid, "TROPO_STUDIO": str(studio.root)}
    command = [sys.executable, str(studio.kernel / f"tools/{name}.py"), *argv]
    done = subprocess.run(
        command, env=environment, input=str(request["stdin"]).encode(), capture_output=True
    )
    out, err = (stream.decode(errors="replace") for stream in (done.stdout, done.stderr))
    return {"status": done.returncode, "out": out, "err": err}


def _require_relayed(
    studio: Studio, actor: Actor, name: str, argv: list[str], may_act: bool
) -> None:
    offered = unattended.presets(studio)["relayed"] if may_act else []
    refusal = Refused(
        f"`{name}` is not offered to this run in that form.",
        f"It may use: {', '.join(offered) or 'no tool'}. Say in your response what else is needed.",
    )
    if not any(each.partition(" ")[0] == name for each in offered):
        raise refusal
    try:
        given = importlib.import_module(name).TOOL.parser().parse_args(argv, Arguments())
    except SystemExit:  # --help, which a run answers for itself
        raise refusal from None
    action = getattr(given, "command", None) or getattr(given, "action", None)
    is_waiting = any(word.partition("=")[0] in _WAITING for word in argv)
    if is_waiting or not {name, f"{name} {action}"} & set(offered):
        raise refusal
    if getattr(given, "actor", actor.name).casefold() not in (actor.name.casefold(), actor.uid):
        raise Refused(f"This run acts as {actor.name}, and as nobody else.", "Leave out --as.")
    if Path(getattr(given, "studio", studio.root)) != studio.root:
        raise Refused("This run reaches its own Studio only.", "Leave out --studio.")
