"""What an MCP client is shown: which offers, in what order, and what each may do."""

from pathlib import Path
from typing import Any

from errors import BadInput
from serve import offers
from serve.long_answers import READ_MORE
from serve.offers import Offer

ALL, EVERYDAY = "all", "everyday"


class Menu:
    def __init__(self, root: Path, chosen: str) -> None:
        self._policy = offers.policy(root)
        self._all = offers.by_name(root)
        self._shown = [
            name for name in self._all if chosen == ALL or name in self._policy[EVERYDAY]
        ]

    def listed(self) -> list[dict[str, Any]]:
        """The most used first, since some clients take only so many."""
        tools = [
            {**self._all[name].listed(), "annotations": self._hints(name)} for name in self._shown
        ]
        tools.append({**READ_MORE, "annotations": _annotations(reads=True, adds=False)})
        places = {name: place for place, name in enumerate(self._policy[EVERYDAY])}
        return sorted(tools, key=lambda tool: places.get(tool["name"], len(places)))

    def offer(self, name: str) -> Offer:
        if name in self._shown:
            return self._all[name]
        fix = "List the tools. Approvals and other acts of a principal are theirs to run."
        if name in self._all:
            fix = "It is not in the everyday set. Run it in a shell, or serve with `--tools all`."
        raise BadInput(f"No tool named {name!r} is offered.", fix, is_unknown_tool=True)

    def _hints(self, name: str) -> dict[str, bool]:
        """Nothing is promised of a tool whose effect is not stated, such as a Studio's own."""
        reads, adds, replaces = (
            name in self._policy["effects"][effect] for effect in ("reads", "adds", "replaces")
        )
        return _annotations(reads, adds, is_known=reads or adds or replaces)


def _annotations(reads: bool, adds: bool, is_known: bool = True) -> dict[str, bool]:
    return {
        "read_only_hint": reads,
        "destructive_hint": not (reads or adds),
        "open_world_hint": not is_known,
    }
