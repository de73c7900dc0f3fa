"""Add, rotate and revoke the SSH keys that principals sign with, and pin them on this machine.

Once a Studio has a key, every principal's act needs a signature. Writes one event for each change,
and the pin, which lives outside the Studio in $XDG_CONFIG_HOME/tropo/pins.

Example:
    keys add ada --key ~/.ssh/tropo
    keys rotate ada --key ~/.ssh/tropo-new --with ~/.ssh/tropo
    keys trust

Notes:
- Acts from before the first key stay valid, and a signed Studio cannot go back. After the first key
  a present one signs for each new one, whose public file is enough for `add`. The last cannot be
  revoked.
- Before `trust`, compare the fingerprints with their owners'. Before `reset`, delete the pin; other
  machines then delete theirs and run `trust`.
- A pin knows its Studio by path or first event, so moving the folder or deleting the key events
  does not downgrade it. In CI, set TROPO_PIN to the SHA256:… value that `keys` prints, or to a pin
  file.
- A principal signs: approving, rejecting, locking and adopting; receipts, closing a task and
  changing a claimed one's requirements; fields with authority, contracts and write scopes;
  memories; appointing, superseding and keys; seals and acknowledged damage; kernel updates;
  `bootstrap`, `groom` and `promote`; closing a generation; `sync --repo-at`.
- Not signed: other edits, including tags, and criteria and checks before a claim; cancelling,
  reassigning and recycling; messages; registering anyone who is no principal.

---
uid: "9e75c1a4"
type: tool
hub: governance
---
"""

from common import terminal
from common.cli import Arguments, Parser, Result, Tool
from common.studio import Studio
from errors import BadInput, Call, Fix, Refused
from host.ssh import public_key_of
from ops.signing import commit_signed, write_pin
from rules.authority import principals, signatures
from rules.authority.signatures import LIST_KEYS, fingerprint, is_live, trust
from store.events import Actor, Event
from store.pins import NO_KEY, Ring


def declare(parser: Parser) -> None:
    actions = parser.add_subparsers(dest="action")
    actions.add_parser("list", help="the trust level and the keys (the default)")
    actions.add_parser("trust", help="pin on this machine the keys that the log names")
    for name, purpose in (
        ("add", "give a principal a key"),
        ("rotate", "replace a principal's keys with a new one"),
        ("reset", "start again with a new key when every key is lost"),
        ("revoke", "retire a key; what it has signed so far stays valid"),
    ):
        action = actions.add_parser(name, help=purpose)
        if name == "revoke":
            action.add_argument("name", metavar="KEY", help="its fingerprint, or whose it is")
        else:
            action.add_argument("name", help="the principal")
            action.add_argument("--key", required=True, metavar="FILE", help="the new key")
        if name != "reset":
            spelling = ["--with", "--key"] if name == "revoke" else ["--with"]
            purpose = "a present key to sign with (default: $TROPO_KEY, else ssh-agent)"
            action.add_argument(*spelling, dest="present", metavar="FILE", help=purpose)


def run(studio: Studio, args: Arguments) -> Result:
    if args.action == "trust":
        _trust(studio)
    elif args.action == "revoke":
        with studio.locked():
            _revoke(studio, _principal(studio, args.actor), _named(studio, args.name), args.present)
    elif args.action in ("add", "rotate", "reset"):
        public = public_key_of(args.key)
        with studio.locked():
            _introduce(studio, _principal(studio, args.actor or args.name), public, args)
    return _status(studio)


def _principal(studio: Studio, name: str | None) -> Actor:
    actor = studio.actors.acting(name)
    principals.require_principal(actor, "hold or change keys")
    return actor


def _introduce(studio: Studio, actor: Actor, public: str, args: Arguments) -> None:
    trusted, holder = trust(studio), _principal(studio, args.name)
    old = trusted.keys_of(holder.uid)
    new: Ring = {public: {"party": holder.uid}}
    if public in trusted.ring:
        fix = "Make a new one with `ssh-keygen -t ed25519 -f FILE`."
        raise Refused(f"{fingerprint(public)} is, or once was, a key of this Studio.", fix)
    if args.action != "add" and not trusted.is_signed:
        raise Refused("This Studio has no key yet.", _add_a_key(holder.name))
    if holder != actor and (args.action != "add" or not trusted.is_signed):
        raise Refused(
            f"Only {holder.name} can sign with this key.", f"Ask {holder.name} to run it."
        )
    if args.action == "reset":
        if trusted.pin:
            fix = f"If every key is lost, delete {trusted.source} yourself and run this again."
            raise Refused("No command replaces a pin.", fix)
        ring = (
            _retired(studio, [key for key, holding in trusted.ring.items() if is_live(holding)])
            | new
        )
        _record(studio, actor, signatures.KEYS_RESET, public, ring, ring, args.key)
    elif not trusted.is_signed:
        ring = _retired(studio, [NO_KEY]) | new
        _record(studio, actor, signatures.KEY_ADDED, public, ring, ring, args.key)
    else:
        ring = trusted.ring | new
        _record(studio, actor, signatures.KEY_ADDED, public, ring, trusted.ring, args.present)
        if args.action == "rotate":  # the new key signs, which proves that its owner has it
            _revoke(studio, actor, old, args.key)


def _add_a_key(name: str) -> Fix:
    return Fix("Run ", Call("keys", "add", name, "--key", "FILE"), ".")


def _revoke(studio: Studio, actor: Actor, publics: list[str], key: str | None) -> None:
    for public in publics:
        before, ring = trust(studio).ring, _retired(studio, [public])
        if not any(map(is_live, ring.values())):
            rotate = Call("keys", "rotate", "NAME", "--key", "FILE")
            fix = Fix("Use ", rotate, ", which adds a new one first.")
            raise Refused("That is the Studio's last key, and a signed Studio stays signed.", fix)
        _record(studio, actor, signatures.KEY_REVOKED, public, ring, before, key)


def _record(
    studio: Studio, actor: Actor, kind: str, public: str, ring: Ring, signers: Ring, key: str | None
) -> None:
    was_unchecked = trust(studio).level == signatures.UNCHECKED
    event = Event(kind, actor, data={"fingerprint": fingerprint(public), "keys": ring})
    commit_signed(studio, signers, key, [], event, key_flag="--with")
    if kind == signatures.KEYS_RESET or not was_unchecked:
        write_pin(studio, ring, key)


def _retired(studio: Studio, publics: list[str]) -> Ring:
    """The ring with these keys closed. Each lists its acts, so that none can be backdated."""
    ring = dict(trust(studio).ring)
    everyone = studio.actors.registered.values()
    by_principals = studio.log.matching(actor=[actor.uid for actor in everyone if actor.principal])
    events = [event for event in by_principals if not event["type"].startswith("tropo.message.")]
    for public in publics:
        made = (e for e in events if signatures.signature_of(e).get("key", NO_KEY) == public)
        kept = " ".join(signatures.act_id(e) for e in made if principals.stands(studio, e))
        ring[public] = {**ring.get(public, {}), "kept": kept}
    return ring


def _named(studio: Studio, name: str) -> list[str]:
    trusted = trust(studio)
    if name.startswith("SHA256:"):
        found = [
            k for k, holding in trusted.ring.items() if is_live(holding) and fingerprint(k) == name
        ]
    else:
        found = trusted.keys_of(studio.actors.resolve(name).uid)
    if not found:
        raise BadInput(f"No current key is, or belongs to, {name}.", Fix("See ", LIST_KEYS, "."))
    return found


def _trust(studio: Studio) -> None:
    trusted = trust(studio)
    if not any(map(is_live, trusted.ring.values())):
        raise Refused("This Studio has no key to trust.", _add_a_key("NAME"))
    resets = studio.log.of_type(signatures.KEYS_RESET)
    if trusted.pin and resets and not principals.stands(studio, resets[-1]):
        fix = f"If the principal confirms the reset, delete {trusted.source} and run this again."
        raise Refused("The keys were reset elsewhere, and no command replaces a pin.", fix)
    write_pin(studio, trusted.ring)


def _status(studio: Studio) -> Result:
    trusted = trust(studio)
    keys = [
        {
            "name": studio.actors.name_of(holding.get("party")),
            "fingerprint": fingerprint(public),
            "status": "current" if is_live(holding) else "revoked",
        }
        for public, holding in trusted.ring.items()
        if public != NO_KEY
    ]
    changes = [
        e for e in studio.log.of_type(*signatures.KEY_EVENTS) if principals.stands(studio, e)
    ]
    anchor = fingerprint(signatures.signature_of(changes[-1])["key"]) if changes else None
    return {"level": trusted.level, "keys": keys, "pin": trusted.source or None, "ci_pin": anchor}


def describe(result: Result) -> str:
    lines = [f"Trust level: {result['level']}."]
    if result["level"] == signatures.RECORDED:
        return f"{lines[0]} Names are taken at their word until `keys add NAME --key FILE`."
    lines.append(terminal.table((key.values() for key in result["keys"]), "  "))
    if result["pin"]:
        lines.append(f"Pinned by {result['pin']}. For CI, set TROPO_PIN={result['ci_pin']}")
    else:
        lines.append("Compare these fingerprints with their owners', then run `keys trust`.")
    return "\n".join(lines)


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
