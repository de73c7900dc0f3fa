"""Keys and signatures, by ssh-keygen and ssh-add."""

import os
from pathlib import Path

from errors import BadInput, Refused
from host import processes
from host.processes import Finished


def agent_keys() -> str:
    """The public keys that ssh-agent holds, one a line."""
    if not os.environ.get("SSH_AUTH_SOCK") and os.name != "nt":  # whose agent has a fixed address
        return ""
    return processes.run(["ssh-add", "-L"]).text


def public_key_of(file: str) -> str:
    """From a public key's file, or a private key's."""
    path = Path(file).expanduser().absolute()
    text = path.read_bytes()
    if b"PRIVATE KEY" in text:
        beside = Path(f"{path}.pub")
        text = beside.read_bytes() if beside.exists() else _keygen("-y", "-f", str(path)).stdout
    public = " ".join(text.decode("utf-8-sig", "replace").split()[:2])
    if not _keygen("-l", "-f", "-", given=public.encode()).ok:
        fix = "Make one with `ssh-keygen -t ed25519 -f FILE`; only you may be able to read it."
        raise BadInput(f"{file} cannot be read as an SSH key.", fix)
    return public


def sign(statement: bytes, namespace: str, public: str, file: str | None) -> str:
    """With the key in `file`, or else with the one that ssh-agent holds for `public`."""
    from base64 import b64decode
    from tempfile import TemporaryDirectory

    # A file in a new folder is signed, so that standard input stays free for the passphrase.
    with TemporaryDirectory() as folder:
        message, agent_key = Path(folder, "act"), Path(folder, "key.pub")
        message.write_bytes(statement)
        agent_key.write_text(public + "\n")
        signer = str(Path(file).expanduser().absolute() if file else agent_key)
        done = _keygen("-Y", "sign", "-f", signer, "-n", namespace, str(message))
        if not done.ok:
            cause = done.complaint.rpartition("\n")[2]
            fix = "Give the private key and its passphrase, or load it with `ssh-add`."
            raise Refused(f"The key did not sign: {cause}", fix)
        signature = Path(f"{message}.sig").read_text()
    unarmoured = b64decode("".join(signature.split("\n")[1:-2]))
    if b64decode(public.split()[1]) not in unarmoured:
        raise Refused(f"{file}.pub belongs to another key than {file}.", "Delete or mend it.")
    return signature


def verifies(statement: bytes, namespace: str, public: str, signature: str) -> bool:
    """`public` goes into a file of signers as it is, so it must be well formed."""
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as folder:
        signers, signed = Path(folder, "signers"), Path(folder, "signature")
        signers.write_bytes(f"principal {public}\n".encode())
        signed.write_bytes(signature.encode(errors="replace"))
        options = ("-f", str(signers), "-I", "principal", "-n", namespace, "-s", str(signed))
        return _keygen("-Y", "verify", *options, given=statement).ok


def _keygen(*arguments: str, given: bytes | None = None) -> Finished:
    """It reads the terminal, for a passphrase, only when there is one."""
    if not processes.find_program("ssh-keygen"):
        raise BadInput("Signatures need `ssh-keygen`.", "Install OpenSSH 8.2 or later.")
    if given is None and not os.isatty(0):
        given = b""
    return processes.run(["ssh-keygen", *arguments], given=given, attended=True)
