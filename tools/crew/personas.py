"""What makes a run a named agent's own: its soul, its memory, and the Studio's aims."""

from common.studio import Studio
from rules.agents import boot_tiers, memories
from store.events import Actor
from views import situation

_AIMS = ("MASTERPLAN.md", "SOUL.md")
_ELSEWHERE = ("studio-memory", "notices")  # in a commission's prompt, or for a terminal
_MOST = 8000  # characters of a part


def introduction(studio: Studio, agent: Actor | None) -> str:
    """It goes before a commission's prompt. Empty for a run that has no past."""
    if agent is None:
        return ""
    parts = [
        f"You are {agent.name}, woken to work unattended. This run has a name of its own, given "
        f"below. What you send with `emit_event` and keep with `memory add` is {agent.name}'s."
    ]
    for part in situation.context(studio, agent, boot_tiers.load(studio, agent)):
        if part.name not in _ELSEWHERE:
            parts.append(_section(part.title, "\n".join(part.lines), part.source))
    lasting = memories.load(studio, memories.of_agent(agent.name)).lasting
    recent = [memories.as_pin(each) for each in lasting if each.kind not in memories.DURABLE]
    learned = "".join(pin.line for pin in recent[-15:])
    parts.append(_section("What you learned lately", learned, "`memory show`"))
    parts += (_section(name, memories.read_text(studio, name), name) for name in _AIMS)
    return "\n\n".join(filter(None, parts)) + "\n\n# This run\n\n"


def _section(title: str, text: str, source: str) -> str:
    if len(text) > _MOST:
        text = f"{text[:_MOST]}\n[Cut here. The rest is in {source}.]"
    return f"# {title}\n\n{text.strip()}" if text.strip() else ""
