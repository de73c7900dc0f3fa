"""Let people into the app, and out again."""

from contextlib import suppress
from datetime import timedelta
from typing import TypedDict

from common.studio import Studio
from errors import BadInput, Call, Fix, Refused
from host import session
from ops import signing
from rules.authority import principals
from store import app_files, links
from store.app_files import Link
from store.events import Actor

OWN_CODE_LASTS = timedelta(minutes=15)
COLLEAGUES_CODE_LASTS = timedelta(days=1)  # it has to be passed on


class Invitation(TypedDict):
    id: str
    person: str
    url: str
    expires: str


class ListedLink(TypedDict):
    id: str
    person: str
    issued: str
    expires: str
    is_used: bool


def invite(studio: Studio, actor: Actor, person: Actor) -> Invitation:
    principals.require_principal(actor, "issue a link to the app")
    if session.is_by_link() and person.principal and person != actor:
        fix = Fix("On its machine, run ", Call("dashboard", "--link", person.name, by_person=True))
        raise Refused("Another principal's link is not issued from the app.", Fix(fix, "."))
    address = app_files.read(studio.root)["address"]
    if not address:
        fix = Fix("Start it with ", Call("dashboard", "--serve", by_person=True), ".")
        raise Refused("The app has not run on this machine, so it has no address.", fix)
    is_proven = signing.prove_key(studio, actor)
    lasts = OWN_CODE_LASTS if person == actor else COLLEAGUES_CODE_LASTS
    return _invitation(studio, person, address, lasts, is_proven and person == actor)


def for_starter(studio: Studio, starter: Actor, address: str) -> Invitation:
    """Without their key they still get a link, through which nothing is signed."""
    is_proven = False
    with suppress(Refused):
        is_proven = starter.principal and signing.prove_key(studio, starter)
    return _invitation(studio, starter, address, OWN_CODE_LASTS, is_proven)


def _invitation(
    studio: Studio, person: Actor, address: str, lasts: timedelta, is_proven: bool
) -> Invitation:
    require_person(person)
    link, code = links.issue(studio.root, person.uid, lasts, is_proven)
    url = f"{address}/#code={code}"
    return {"id": link["id"], "person": person.name, "url": url, "expires": link["expires"]}


def require_person(actor: Actor) -> None:
    if actor.kind != "human":
        fix = Fix("An agent uses the tools, or ", Call("serve_mcp"), ".")
        raise Refused(f"The app is for people, and {actor.name} is not one.", fix)


def listed(studio: Studio, actor: Actor) -> list[ListedLink]:
    """A principal sees everyone's, and others their own."""
    return [_listed(studio, link) for link in _within_reach(studio, actor)]


def revoke(studio: Studio, actor: Actor, reference: str) -> list[ListedLink]:
    """One link by its id, or all of one person's."""
    person = studio.actors.find(reference)
    named = [
        link
        for link in _within_reach(studio, actor)
        if link["id"] == reference or (person and link["person"] == person.uid)
    ]
    if not named:
        fix = Fix(Call("dashboard", "--links", by_person=True), " lists them.")
        raise BadInput(f"No link that {actor.name} may revoke is {reference!r}, or theirs.", fix)
    links.revoke(studio.root, [link["id"] for link in named])
    return [_listed(studio, link) for link in named]


def _within_reach(studio: Studio, actor: Actor) -> list[Link]:
    everyones = links.current(studio.root)
    return [link for link in everyones if actor.principal or link["person"] == actor.uid]


def _listed(studio: Studio, link: Link) -> ListedLink:
    return {
        "id": link["id"],
        "person": studio.actors.name_of(link["person"]),
        "issued": link["issued"],
        "expires": link["expires"],
        "is_used": link["is_used"],
    }
