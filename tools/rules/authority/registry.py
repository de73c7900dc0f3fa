"""The actors' entries agree with their registrations, and a name means one actor."""

import re
from collections.abc import Iterator

from common.studio import Studio
from errors import BadInput, Call, Fix, Objection
from rules import ERROR, WARNING, Check, Problem, Write
from store.entry import is_uid
from store.events import Actor

KINDS = ("human", "agent")


def require_usable_name(name: str, kind: str) -> None:
    """An agent's name is also a folder and part of a branch name."""
    if kind == "agent":
        shape, marks, whose = r"\w[\w-]*(\.[\w-]+)*", "hyphens and dots", "an agent"
    else:
        shape, whose = r"\w([\w .'’-]*[\w.])?", f"a {kind}"
        marks = "spaces, hyphens, dots and apostrophes"
    if not re.fullmatch(shape, name) or len(name) > 64 or is_uid(name.lower()):
        fix = f"Use up to 64 letters, digits, {marks}, and nothing that looks like a uid."
        raise BadInput(f"{name!r} cannot be the name of {whose}.", fix)


def name_is_free(studio: Studio, name: str, wanted_by: str) -> Iterator[Objection]:
    holder = studio.actors.find(name)
    if holder and holder.uid != wanted_by:
        yield Objection(f"{name!r} already means {holder.name} ({holder.uid}).", "Choose another.")


def email_is_free(studio: Studio, email: str, wanted_by: str = "") -> Iterator[Objection]:
    if not re.fullmatch(r"[^\s@<>,]+@[^\s@<>,]+", email):
        yield Objection(f"{email!r} is not an email.", "Use what `git config user.email` says.")
    for person in studio.index.entries("human"):
        is_theirs = email.casefold() in map(str.casefold, person.texts("emails"))
        if is_theirs and person.uid != wanted_by and person.status != "superseded":
            yield Objection(f"{email} already means {person.title}.", "Choose another.")


def only_own_identity(studio: Studio, write: Write) -> Iterator[Objection]:
    if write.before and write.after.type in KINDS:
        if not write.actor.principal and write.actor.uid != write.after.uid:
            message = f"Only {write.after.title} or a principal may change that actor's entry."
            yield Objection(message, "Send them a message with `emit_event`.")
        if write.changes("aliases"):
            for alias in write.after.texts("aliases"):
                yield from name_is_free(studio, alias, write.after.uid)
        if write.changes("emails"):
            for email in write.after.texts("emails"):
                yield from email_is_free(studio, email, write.after.uid)


def may_supersede(studio: Studio, actor: Actor, old: Actor) -> Iterator[Objection]:
    if not actor.principal:
        yield Objection("Only a principal may supersede an actor.", "Ask a principal to run this.")
    elif studio.actors.principals() == [old]:
        register = Call("register_actor", "NAME", "--kind", "human", "--principal")
        fix = Fix("First register another: ", register, ".")
        yield Objection(f"{old.name} is the only principal.", fix)


def unregistered_entries(studio: Studio) -> Iterator[Problem]:
    for entry in studio.index.entries(*KINDS):
        actor = studio.actors.durable.get(entry.uid)
        if actor is None:
            register = Call("register_actor", "NAME", "--kind", "agent|human")
            fix = Fix(f"If {entry.title} should act here, run ", register, ".")
            yield Problem(entry.path, f"{entry.title} was never registered and cannot act", fix)


def false_principals(studio: Studio) -> Iterator[Problem]:
    for entry in studio.index.entries(*KINDS):
        actor = studio.actors.durable.get(entry.uid)
        if entry.fields.get("principal") is True and not (actor and actor.principal):
            message = f"no principal appointed {entry.title}, so this line has no effect"
            yield Problem(entry.path, message, "Delete the line.", "principal")


def missing_entries(studio: Studio) -> Iterator[Problem]:
    for actor in studio.actors.durable.values():
        if not studio.actors.entry(actor):
            message = f"the {actor.kind} {actor.name} is registered and has no such entry"
            yield Problem(f"vault/files/{actor.uid}.md", message, "Restore the file from git.")


def shared_names(studio: Studio) -> Iterator[Problem]:
    holders: dict[str, Actor] = {}
    for actor in studio.actors.durable.values():
        if (entry := studio.actors.entry(actor)) and entry.status != "superseded":
            for name in (actor.name, *entry.texts("aliases")):
                if (other := holders.setdefault(name.casefold(), actor)) != actor:
                    merge = Call("register_actor", actor.uid, "--superseded-by", other.uid)
                    message = f"{name!r} also means {other.name} ({other.uid})"
                    yield Problem(entry.path, message, Fix("Drop the alias, or run ", merge, "."))


GUARDS = [only_own_identity]
CHECKS = [
    Check("actor.unregistered", WARNING, "An actor was typed in by hand", unregistered_entries),
    Check("actor.false-principal", ERROR, "An entry claims a principal's power", false_principals),
    Check("actor.missing-entry", ERROR, "A registered actor's entry is gone", missing_entries),
    Check("actor.shared-name", ERROR, "One name or alias means two actors", shared_names),
]
