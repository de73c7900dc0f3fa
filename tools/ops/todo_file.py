"""Read and replace TODO.md, which a person may have open, and act on a tick in it."""

from typing import NamedTuple

from common.studio import Studio
from errors import Refused, TropoError
from host.files import contents, replace_file
from rules.proof import independence

TODO = "TODO.md"

_ANYONE = "A tick cannot do this, since anyone can type one."


class Saved(NamedTuple):
    content: bytes | None
    text: str


def read(studio: Studio) -> Saved:
    content = contents(studio.root / TODO)
    try:
        return Saved(content, (content or b"").decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise Refused("TODO.md is not UTF-8 text.", "Save it as UTF-8.") from None


def replace(studio: Studio, saved: Saved, text: str) -> bool:
    """Whether that changed it."""
    if contents(studio.root / TODO) != saved.content:
        raise Refused("TODO.md was saved while this ran.", "Run the command again.")
    if text.encode() == saved.content:
        return False
    replace_file(studio.root / TODO, text.encode())
    return True


def act_on_tick(studio: Studio, actor_name: str | None, kind: str, uid: str) -> str | None:
    """Why the tick was not enough, or None when it was."""
    from ops.transitions import transition

    if kind not in ("task", "check"):
        return _ANYONE
    try:
        actor, task = studio.actors.acting(actor_name), studio.index.get(uid)
        # Unclaimed work would close on this person's word, and the tick may be another's.
        if kind == "check" and independence.is_own(studio, actor, task):
            return _ANYONE
        transition(studio, actor, task, "done")
    except TropoError as refusal:
        return refusal.gist
    return None
