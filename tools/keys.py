"""Add, rotate and revoke the SSH keys that principals sign with, and pin them on this machine.

Once a Studio has a key, every principal's act needs a signature. Writes one event for each change,
and the pin, which lives outside the Studio in $XDG_CONFIG_HOME/tropo/pins.

Example:
    keys add ada --key ~/.ssh/tropo
    keys rotate ada --key ~/.ssh/tropo-new --with ~/.ssh/tropo
    keys trust

---
uid: "9e75c1a4"
type: tool
hub: governance
---
"""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from common import journal, terminal
from common.actors import Actor
from common.cli import Arguments, Parser, Result, Tool
from common.commit import commit, record_of
from common.errors import BadInput, Refused
from common.events import Event, Logged
from common.journal import Change
from common.studio import Studio
from rules import authority, signatures
from rules.signatures import NO_KEY, Ring, fingerprint, live, ssh_keygen, trust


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


def declare_key(parser: Parser) -> None:
    """For every tool through which a principal acts."""
    purpose = "the SSH key that signs a principal's act (default: $TROPO_KEY, else ssh-agent)"
    parser.add_argument("--key", metavar="FILE", help=purpose)


def commit_act(
    studio: Studio, changes: Sequence[Change], event: Event, *further: Event, key: str | None = None
) -> Logged:
    """`commit` for what only a principal may do. In a signed Studio it signs the first event."""
    authority.require_principal(event.actor)
    return commit_as(studio, changes, event, *further, key=key)


def commit_as(
    studio: Studio, changes: Sequence[Change], event: Event, *further: Event, key: str | None = None
) -> Logged:
    """`commit` for what anyone may do, and a principal must sign. Call it under the lock.

    The lock is let go while the key signs, and the act is refused if its entries were touched
    meanwhile. Whatever else the caller read before must be read again before a further write.
    """
    with studio.locked():
        if not (event.actor.principal and trust(studio).is_signed):
            return commit(studio, changes, event, *further)
        return _commit_signed(studio, trust(studio).ring, key, changes, event, *further)


def _commit_signed(
    studio: Studio,
    ring: Ring,
    key: str | None,
    changes: Sequence[Change],
    event: Event,
    *further: Event,
) -> Logged:
    trusted, actor, data = trust(studio), event.actor, dict(event.data or {})
    if records := [record_of(studio, c) for c in changes if c.before != c.after]:
        data["changes"] = records
    usable = trusted._replace(ring=ring).keys_of(actor.uid)
    watched = {uid for uid in (event.subject, *(r.get("uid") for r in records)) if uid}
    seen = _last_touches(studio, watched)
    place = {
        "heads": studio.log.heads(),
        "clock": studio.log.clock(),
        "nonce": os.urandom(12).hex(),
    }
    with studio.unlocked():
        public, file = _choose_key(actor, usable, key or os.environ.get("TROPO_KEY"))
        data["signature"] = {"key": public, "value": "", **place}
        act = {"type": event.type, "actor": actor.uid, "subject": event.subject, "data": data}
        data["signature"]["value"] = _sign(
            signatures.statement(trusted.studio_id, act), public, file
        )
    if _last_touches(studio, watched) != seen or trust(studio).ring != trusted.ring:
        raise Refused("Someone changed this while it was being signed.", "Run the command again.")
    logged = commit(studio, changes, event._replace(data=data), *further)
    if trusted.pin:
        write_pin(studio, trusted.ring, file)
    return logged


def _last_touches(studio: Studio, uids: set[str]) -> list[str]:
    return sorted(event["id"] for uid in uids for event in studio.log.history(uid))


def _choose_key(actor: Actor, usable: list[str], file: str | None) -> tuple[str, str | None]:
    """The public key that will sign, and its file unless ssh-agent holds it."""
    if not usable:
        fix = f"Ask a principal who has one to run `keys add {actor.name} --key FILE.pub`."
        raise Refused(f"This Studio is signed, and {actor.name} has no key.", fix)
    if file:
        if (public := _public_key(file)) not in usable:
            message = f"{file} ({fingerprint(public)}) is not a current key of {actor.name}."
            raise Refused(message, "Sign with one that `keys list` shows.")
        return public, file
    if held := [public for public in usable if public in _agent_keys()]:
        return held[0], None
    raise Refused(
        f"This Studio is signed, so this needs the signature of {actor.name}.",
        f"{actor.name} gives `--key FILE`, sets TROPO_KEY, or loads the key with `ssh-add`.",
    )


def _agent_keys() -> str:
    import subprocess

    if not os.environ.get("SSH_AUTH_SOCK"):
        return ""
    return subprocess.run(["ssh-add", "-L"], capture_output=True, text=True, check=False).stdout


def _public_key(file: str) -> str:
    """From a public key's file, or a private key's."""
    path = Path(file).expanduser().absolute()
    text = path.read_bytes()
    if b"PRIVATE KEY" in text:
        beside = Path(f"{path}.pub")
        text = beside.read_bytes() if beside.exists() else ssh_keygen("-y", "-f", str(path)).stdout
    public = " ".join(text.decode("utf-8-sig", "replace").split()[:2])
    if ssh_keygen("-l", "-f", "-", message=public.encode()).returncode:
        fix = "Make one with `ssh-keygen -t ed25519 -f FILE`; only you may be able to read it."
        raise BadInput(f"{file} cannot be read as an SSH key.", fix)
    return public


def _sign(statement: bytes, public: str, file: str | None) -> str:
    import base64
    import tempfile

    # A file in a new folder is signed, so that standard input stays free for the passphrase.
    with tempfile.TemporaryDirectory() as folder:
        message, agent_key = Path(folder, "act"), Path(folder, "key.pub")
        message.write_bytes(statement)
        agent_key.write_text(public + "\n")
        signer = str(Path(file).expanduser().absolute() if file else agent_key)
        done = ssh_keygen("-Y", "sign", "-f", signer, "-n", signatures.NAMESPACE, str(message))
        if done.returncode:
            cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            fix = "Give the private key and its passphrase, or load it with `ssh-add`."
            raise Refused(f"The key did not sign: {cause}", fix)
        value = Path(f"{message}.sig").read_text()
    if base64.b64decode(public.split()[1]) not in base64.b64decode(
        "".join(value.split("\n")[1:-2])
    ):
        raise Refused(f"{file}.pub belongs to another key than {file}.", "Delete or mend it.")
    return value


def write_pin(studio: Studio, ring: Ring, key_file: str | None = None, **more: Any) -> None:
    """A pin that was handed in through TROPO_PIN is never written. It lists the files that have
    signed, so that a confined run can be kept from them."""
    trusted = trust(studio)
    if os.environ.get("TROPO_PIN"):
        return
    paths = sorted({*trusted.pin.get("paths", ()), str(studio.root)})
    pin = {**trusted.pin, "studio": trusted.studio_id, "paths": paths, "keys": ring, **more}
    used = [str(Path(key_file).expanduser().absolute()).removesuffix(".pub")] if key_file else []
    pin["key_files"] = sorted({*pin.get("key_files", ()), *used})
    if pin == trusted.pin:
        return
    path = Path(trusted.source or signatures.pin_folder() / f"{trusted.studio_id[:16]}.json")
    journal.replace_file(path, json.dumps(pin, indent=1).encode() + b"\n")
    studio.forget_answers()


def run(studio: Studio, args: Arguments) -> Result:
    if args.action == "trust":
        _trust(studio)
    elif args.action == "revoke":
        with studio.locked():
            _revoke(studio, _principal(studio, args.actor), _named(studio, args.name), args.present)
    elif args.action in ("add", "rotate", "reset"):
        public = _public_key(args.key)
        with studio.locked():
            _introduce(studio, _principal(studio, args.actor or args.name), public, args)
    return status(studio)


def _principal(studio: Studio, name: str | None) -> Actor:
    actor = studio.actors.acting(name)
    authority.require_principal(actor, "hold or change keys")
    return actor


def _introduce(studio: Studio, actor: Actor, public: str, args: Arguments) -> None:
    trusted, holder = trust(studio), _principal(studio, args.name)
    old, new = trusted.keys_of(holder.uid), {public: {"party": holder.uid}}
    if public in trusted.ring:
        fix = "Make a new one with `ssh-keygen -t ed25519 -f FILE`."
        raise Refused(f"{fingerprint(public)} is, or once was, a key of this Studio.", fix)
    if args.action != "add" and not trusted.is_signed:
        raise Refused("This Studio has no key yet.", f"Run `keys add {holder.name} --key FILE`.")
    if holder != actor and (args.action != "add" or not trusted.is_signed):
        raise Refused(
            f"Only {holder.name} can sign with this key.", f"Ask {holder.name} to run it."
        )
    if args.action == "reset":
        if trusted.pin:
            fix = f"If every key is lost, delete {trusted.source} yourself and run this again."
            raise Refused("No command replaces a pin.", fix)
        ring = _retired(studio, [key for key, about in trusted.ring.items() if live(about)]) | new
        _change(studio, actor, signatures.KEYS_RESET, public, ring, ring, args.key)
    elif not trusted.is_signed:
        ring = _retired(studio, [NO_KEY]) | new
        _change(studio, actor, signatures.KEY_ADDED, public, ring, ring, args.key)
    else:
        ring = trusted.ring | new
        _change(studio, actor, signatures.KEY_ADDED, public, ring, trusted.ring, args.present)
        if args.action == "rotate":  # the new key signs, which proves that its owner has it
            _revoke(studio, actor, old, args.key)


def _revoke(studio: Studio, actor: Actor, publics: list[str], key: str | None) -> None:
    for public in publics:
        before, ring = trust(studio).ring, _retired(studio, [public])
        if not any(map(live, ring.values())):
            fix = "Use `keys rotate NAME --key FILE`, which adds a new one first."
            raise Refused("That is the Studio's last key, and a signed Studio stays signed.", fix)
        _change(studio, actor, signatures.KEY_REVOKED, public, ring, before, key)


def _change(
    studio: Studio, actor: Actor, kind: str, public: str, ring: Ring, signers: Ring, key: str | None
) -> None:
    was_unchecked = trust(studio).level == signatures.UNCHECKED
    event = Event(kind, actor, data={"fingerprint": fingerprint(public), "keys": ring})
    _commit_signed(studio, signers, key, [], event)
    if kind == signatures.KEYS_RESET or not was_unchecked:
        write_pin(studio, ring, key)


def _retired(studio: Studio, publics: list[str]) -> Ring:
    """The ring with these keys closed. Each lists its acts, so that none can be backdated."""
    ring = dict(trust(studio).ring)
    principals = [actor.uid for actor in studio.actors.registered.values() if actor.principal]
    mine = f"actor IN ({', '.join('?' * len(principals))}) AND type NOT LIKE 'tropo.message.%'"
    events = studio.log.select(mine, *principals)
    for public in publics:
        made = (e for e in events if signatures.signature_of(e).get("key", NO_KEY) == public)
        kept = " ".join(signatures.act_id(e) for e in made if authority.stands(studio, e))
        ring[public] = {**ring.get(public, {}), "kept": kept}
    return ring


def _named(studio: Studio, name: str) -> list[str]:
    trusted = trust(studio)
    if name.startswith("SHA256:"):
        found = [k for k, about in trusted.ring.items() if live(about) and fingerprint(k) == name]
    else:
        found = trusted.keys_of(studio.actors.resolve(name).uid)
    if not found:
        raise BadInput(f"No current key is, or belongs to, {name}.", "See `keys list`.")
    return found


def _trust(studio: Studio) -> None:
    trusted = trust(studio)
    if not any(map(live, trusted.ring.values())):
        raise Refused("This Studio has no key to trust.", "Run `keys add NAME --key FILE`.")
    resets = studio.log.of_type(signatures.KEYS_RESET)
    if trusted.pin and resets and not authority.stands(studio, resets[-1]):
        fix = f"If the principal confirms the reset, delete {trusted.source} and run this again."
        raise Refused("The keys were reset elsewhere, and no command replaces a pin.", fix)
    write_pin(studio, trusted.ring)


def status(studio: Studio) -> Result:
    trusted = trust(studio)
    keys = [
        {
            "name": studio.actors.name_of(about.get("party")),
            "fingerprint": fingerprint(public),
            "status": "current" if live(about) else "revoked",
        }
        for public, about in trusted.ring.items()
        if public != NO_KEY
    ]
    changes = [e for e in studio.log.of_type(*signatures.KEY_EVENTS) if authority.stands(studio, e)]
    anchor = fingerprint(signatures.signature_of(changes[-1])["key"]) if changes else None
    return {"level": trusted.level, "keys": keys, "pin": trusted.source or None, "ci_pin": anchor}


def describe(result: Result) -> str:
    lines = ["Trust level: {level}.".format(**result)]
    if result["level"] == signatures.RECORDED:
        return f"{lines[0]} Names are taken at their word until `keys add NAME --key FILE`."
    lines.append(terminal.table((key.values() for key in result["keys"]), "  "))
    if result["pin"]:
        lines.append("Pinned by {pin}. For CI, set TROPO_PIN={ci_pin}".format(**result))
    else:
        lines.append("Compare these fingerprints with their owners', then run `keys trust`.")
    return "\n".join(lines)


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
