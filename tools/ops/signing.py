"""Commit a principal's act with their signature, and keep this machine's pin."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from common.commit import commit, record_of
from common.studio import Studio
from errors import BadInput, Refused
from host import files
from rules.authority import principals, signatures
from rules.authority.signatures import Ring, fingerprint, ssh_keygen, trust
from store.events import Actor, Event, Logged
from store.journal import Change


def commit_act(
    studio: Studio, changes: Sequence[Change], event: Event, *further: Event, key: str | None = None
) -> Logged:
    """`commit` for what only a principal may do. In a signed Studio it signs the first event."""
    principals.require_principal(event.actor)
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
        return commit_signed(studio, trust(studio).ring, key, changes, event, *further)


def commit_signed(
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
            signatures.statement(trusted.studio_id, cast(Logged, act)), public, file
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
        if (public := public_key_of(file)) not in usable:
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


def public_key_of(file: str) -> str:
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
    files.replace_file(path, json.dumps(pin, indent=1).encode() + b"\n")
    studio.forget_answers()
