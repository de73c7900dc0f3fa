"""Tell a principal, on a phone or in a chat, what has come to need them."""

from typing import TypedDict

from common import terminal
from common.studio import Studio
from errors import Refused
from formats import plain_text
from host import notifications
from rules.authority import principals
from store import app_files
from store.events import Actor
from views import attention
from views.attention import Need

LISTED = 8  # in one notification


class Announced(TypedDict):
    told: list[str]  # names
    unreached: list[str]


def add_target(studio: Studio, actor: Actor, target: str) -> None:
    """It is kept only if it takes a first message."""
    principals.require_principal(actor, "say where notifications go")
    shown = notifications.without_secrets(target)
    greeting = f"You will hear here when something needs {actor.name}, while the app runs."
    if not notifications.send([target], studio.settings["title"], greeting):
        raise Refused(f"{shown} did not take a first message.", "Check the URL and the network.")
    with app_files.editing(studio.root) as kept:
        listener = kept["listeners"].setdefault(actor.uid, {"targets": [], "told": []})
        listener["targets"] = list(dict.fromkeys([*listener["targets"], target]))


def drop_targets(studio: Studio, actor: Actor) -> None:
    with app_files.editing(studio.root) as kept:
        kept["listeners"].pop(actor.uid, None)


def targets_of(studio: Studio, actor: Actor) -> list[str]:
    listener = app_files.read(studio.root)["listeners"].get(actor.uid)
    return [notifications.without_secrets(to) for to in listener["targets"]] if listener else []


def announce(studio: Studio) -> Announced:
    """One message a person, of all that they have not heard of. One that fails is sent again."""
    kept, announced = app_files.read(studio.root), Announced(told=[], unreached=[])
    for person in studio.actors.principals():
        if (listener := kept["listeners"].get(person.uid)) is None:
            continue
        theirs = attention.needs_of(studio, person, attention.needs(studio))
        waiting = {_mark(studio, need): need for need in theirs if need.kind != "task"}
        if news := [need for mark, need in waiting.items() if mark not in listener["told"]]:
            count = terminal.count(len(news), "thing needs", "things need")
            title = f"{studio.settings['title']}: {count} you"
            if not notifications.send(listener["targets"], title, _body(news, kept["address"])):
                announced["unreached"].append(person.name)
                continue
            announced["told"].append(person.name)
        with app_files.editing(studio.root) as now:
            now["listeners"].get(person.uid, listener)["told"] = list(waiting)
    return announced


def _mark(studio: Studio, need: Need) -> str:
    """Work that was sent back and handed in again is news, however quickly that went."""
    rejections = studio.log.matching(type=principals.REJECTED, subject=need.id)
    return f"{need.id} {len(rejections)}"


def _body(news: list[Need], address: str) -> str:
    """Its link has no code, so only someone who was let in before can follow it."""
    lines = [f"{attention.HEADINGS[n.kind]}: {terminal.shorten(n.title, 100)}" for n in news]
    if len(lines) > LISTED:
        lines[LISTED:] = [f"And {len(lines) - LISTED} more."]
    if address:
        is_review = news[0].kind in attention.TO_JUDGE
        lines.append(f"{address}/#/review/{news[0].id}" if is_review else f"{address}/#/needs")
    return str(plain_text.inert("\n".join(lines)))
