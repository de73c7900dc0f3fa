import subprocess

import pytest


@pytest.fixture
def make_key(tmp_path):
    def make(name, passphrase=""):
        path = tmp_path / name
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", passphrase, "-f", path], check=True)
        return path

    return make


def test_an_approval_needs_the_key_once_there_is_one(studio, make_key):
    key, note = make_key("ada"), studio.create("note", "Plan")
    assert studio.run("keys", "add", "ada", "--key", key)["level"] == "signed"
    assert "needs the signature of ada" in studio.refused("approve", note)
    assert "not a current key" in studio.refused("approve", note, "--key", make_key("other"))
    assert studio.run("approve", note, "--key", key)["signed"]
    assert studio.run("keys", "rotate", "ada", "--key", make_key("new"), "--with", key)["ci_pin"]
    assert studio.findings() == []
