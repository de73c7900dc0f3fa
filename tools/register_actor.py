"""Register a human or an agent, or turn one into a tombstone.

Writes the actor's entry and one event. An agent gets a party uid, with which it acts and receives
messages, and a root uid for its lineage. A superseded actor still resolves and cannot act.

Example:
    register_actor scout --kind agent --alias researcher
    register_actor scout --superseded-by ranger

---
uid: "6e01e036"
type: tool
hub: agents
---
"""

from collections.abc import Sequence

from common.actors import REGISTERED, SUPERSEDED, Actor
from common.changes import edited, mint_uid, new_entry
from common.cli import Arguments, Parser, Result, Tool
from common.commit import commit
from common.errors import BadInput, Refused, refuse_if
from common.events import Event
from common.journal import Change
from common.studio import Studio
from rules import registry


def declare(parser: Parser) -> None:
    parser.add_argument("name", help="what everyone will call them")
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--kind", choices=registry.KINDS, help="what to register")
    action.add_argument("--superseded-by", metavar="NAME", help="who takes this actor's place")
    parser.add_argument("--alias", action="append", default=[], metavar="NAME", help="another name")
    parser.add_argument("--role", metavar="TEXT", help="what they do here, in a line")
    parser.add_argument("--principal", action="store_true", help="a human who may approve")


def run(studio: Studio, args: Arguments) -> Result:
    with studio.locked():
        registrar = studio.actors.acting(args.actor)
        if args.superseded_by:
            return _supersede(studio, registrar, args.name, args.superseded_by)
        if args.principal and args.kind != "human":
            raise BadInput("Only a human can be a principal.", "Leave out --principal.")
        if args.principal and not registrar.principal:
            raise Refused("Only a principal may appoint another.", "Ask a principal to run this.")
        actor, changes, event = registration(
            studio, registrar, args.name, args.kind, args.alias, args.role, args.principal
        )
        commit(studio, changes, event)
    return _facts(actor)


def registration(
    studio: Studio,
    registrar: Actor | None,
    name: str,
    kind: str,
    aliases: Sequence[str] = (),
    role: str | None = None,
    principal: bool = False,
) -> tuple[Actor, list[Change], Event]:
    """A new actor and what to commit for it. With no registrar it is the Studio's founder."""
    uid = mint_uid(studio)
    root_uid = mint_uid(studio) if kind == "agent" else None
    registry.require_usable_name(name, kind)
    for alias in aliases:
        registry.require_usable_name(alias, "human")
    refuse_if(o for wanted in (name, *aliases) for o in registry.name_is_free(studio, wanted, uid))
    actor = Actor(uid, name, kind, root_uid, principal, registrar.uid if registrar else uid)
    registrar = registrar or actor
    fields = {"uid": uid, "name": name, "aliases": list(aliases) or None, "role": role}
    fields |= {"root_uid": root_uid} if root_uid else {}
    changes = [new_entry(studio, registrar, kind, name, {**fields, "principal": principal or None})]
    if root_uid:
        lineage = {"uid": root_uid, "party_uid": uid}
        changes.append(new_entry(studio, registrar, "agent-root", f"Lineage of {name}", lineage))
    data = {"name": name, "kind": kind, "root_uid": root_uid, "principal": principal}
    return actor, changes, Event(REGISTERED, registrar, uid, data)


def _supersede(studio: Studio, actor: Actor, name: str, successor: str) -> Result:
    old, heir = studio.actors.party(name), studio.actors.party(successor)
    if old == heir:
        raise BadInput(f"{old.name} cannot supersede itself.", "Name another actor.")
    refuse_if(registry.may_supersede(studio, actor, old))
    fields = {"status": "superseded", "superseded_by": heir.uid}
    change = edited(studio, studio.index.get(old.uid), fields)
    commit(studio, [change], Event(SUPERSEDED, actor, old.uid, {"successor": heir.uid}))
    return {**_facts(old), "superseded_by": heir.name}


def _facts(actor: Actor) -> Result:
    facts = {"name": actor.name, "kind": actor.kind, "principal": actor.principal}
    return {
        **facts,
        "party_uid": actor.uid,
        **({"root_uid": actor.root_uid} if actor.root_uid else {}),
    }


def describe(result: Result) -> str:
    if "superseded_by" in result:
        return "{name} is now a tombstone; {superseded_by} takes its place.".format(**result)
    root = f", root uid {result['root_uid']}" if "root_uid" in result else ""
    return "Registered the {kind} {name}: party uid {party_uid}{0}.".format(root, **result)


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
