"""Run a tool for an unattended run, which cannot reach the Studio itself."""

import os
import time
from pathlib import Path

from common.answers import Answer
from common.studio import Studio
from crew import toolbox
from crew.runner import Runner
from crew.worker import Request
from errors import Refused, TropoError
from host.session import BY_LINK
from host.spool import PATIENCE_SECONDS, Question, Reply
from ops.confinement import WITHHELD
from rules.agents import commissions
from rules.authority import principals
from rules.work import unattended, waking
from store.events import Actor

_AS_THE_AGENT = ("check_messages", "emit_event", "memory")
_WITHHELD_ARGUMENTS = {  # they wait, read outside the sandbox, or make a choice that is the owner's
    "check_messages": ("wait",),
    "groom": ("rename", "split", "backfill", "undo", "ratchet", "key"),
    "ingest": ("kind", "take", "keep", "max_pages"),
    "memory fold": ("source",),
    "query_events": ("follow",),
    "recycle": ("restore",),
    "verify_log": ("against", "restore"),
}
_CALL_SECONDS = PATIENCE_SECONDS - 10  # so that the run is still listening when it is told


class Relay:
    """It works outside the run's sandbox, so only with tools that stay inside the vault.

    No call outlasts the run, which has `seconds` from now.
    """

    def __init__(
        self, studio: Studio, actor: Actor, may_act: bool, seconds: float, may_write: bool = True
    ) -> None:
        self._studio, self._actor = studio, actor
        self._offered = _offered(studio, actor, may_write) if may_act else []
        self._deadline = time.monotonic() + seconds
        environment = {name: value for name, value in os.environ.items() if name not in WITHHELD}
        environment.pop(BY_LINK, None)  # a run that the app started is no guest of the app
        environment["NO_COLOR"] = "1"  # the worker may share the dispatcher's terminal
        self._runner = Runner(studio.root, actor, environment)
        self._agent = studio.actors.by_uid(actor.registered_by or "") or actor
        self._agents_runner = Runner(studio.root, self._agent, environment)
        self.asked: list[str] = []  # the ids of its messages that need a reply

    def close(self) -> None:
        self._runner.close()
        self._agents_runner.close()

    def reply_to(self, question: Question) -> Reply:
        status, result, text = self._answer(question["tool"], question["argv"], question["stdin"])
        if "--json" not in question["argv"]:  # the text says the rest, and a reply is bounded
            result = {"error": result["error"]} if status else {}
        return Reply(status=status, result=result, text=text)

    def _answer(self, name: str, argv: list[str], stdin: str) -> Answer:
        try:
            given = _require_relayed(self._studio, self._actor, name, argv, self._offered)
        except TropoError as refusal:
            return Answer.failed(refusal)
        seconds_left = max(0, self._deadline - time.monotonic())
        runner, is_question = self._runner, bool(given.get("reply_required"))
        if self._speaks_as_agent(name, is_question):
            runner, argv = self._agents_runner, _without_actor(argv)
        answer = runner.call(Request(name, argv, stdin), min(seconds_left, _CALL_SECONDS))
        if is_question and answer.status == 0:
            self.asked.append(answer.result["id"])
        return answer

    def _speaks_as_agent(self, tool: str, is_question: bool) -> bool:
        """A run's own name ends with it, and could be sent no reply and keep no memory."""
        if self._agent.name == unattended.EXECUTOR:
            return is_question
        return tool in _AS_THE_AGENT and self._agent.name in waking.allowed(self._studio)


def _without_actor(argv: list[str]) -> list[str]:
    kept: list[str] = []
    words = iter(argv)
    for word in words:
        if word == "--":
            return [*kept, word, *words]
        if word == "--as":
            next(words, None)
        elif not word.startswith("--as="):
            kept.append(word)
    return kept


def _offered(studio: Studio, actor: Actor, may_write: bool) -> list[str]:
    presets = unattended.presets(studio)
    if not may_write:
        return presets["relayed_to_read"]
    return presets["relayed_to"].get(commissions.role_of(actor), presets["relayed"])


def _require_relayed(
    studio: Studio, actor: Actor, name: str, argv: list[str], offered: list[str]
) -> dict[str, object]:
    """Returns the call's values, by name."""
    refusal = Refused(
        f"`{name}` is not offered to this run in that form.",
        f"It may use: {', '.join(offered) or 'no tool'}. Say in your response what else is needed.",
    )
    if not any(each.partition(" ")[0] == name for each in offered):
        raise refusal
    try:
        given = toolbox.find(studio.root, name).parser().parse_args(argv)
    except SystemExit:  # --help, which a run answers for itself
        raise refusal from None
    action = getattr(given, "command", None) or getattr(given, "action", None)
    if not {name, f"{name} {action}"} & set(offered):
        raise refusal
    if getattr(given, "actor", actor.name).casefold() not in (actor.name.casefold(), actor.uid):
        raise Refused(f"This run acts as {actor.name}, and as nobody else.", "Leave out --as.")
    if Path(getattr(given, "studio", studio.root)) != studio.root:
        raise Refused("This run reaches its own Studio only.", "Leave out --studio.")
    withheld = _WITHHELD_ARGUMENTS.get(f"{name} {action}" if action else name, ())
    values = (getattr(given, argument) for argument in withheld)
    if any(value is not None and value is not False for value in values):  # 0 is a value
        raise refusal
    if name == "ingest":
        _require_chosen_source(studio, given.source)
    return vars(given)


def _require_chosen_source(studio: Studio, uid: str | None) -> None:
    """It is read outside the sandbox, so a run must not be able to say where it is."""
    source = next((each for each in studio.index.entries("source") if each.uid == uid), None)
    if not (source and principals.is_authorised(studio, source, "location")):
        raise Refused(
            "A run ingests only a source whose `location` a principal gave, by its whole uid.",
            "Find one with `query --type source`, or say in your response what should be added.",
        )
