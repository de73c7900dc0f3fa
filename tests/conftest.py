import contextlib
import json
import os
import shutil
import time

import pytest

from harness import LOG, StudioFolder, execute
from rules.messaging import RESERVED


@pytest.fixture(scope="session", autouse=True)
def _private_session(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("TROPO_", "XDG_", "GIT_", "SSH_", "MAKE", "MFLAGS")):
                patch.delenv(name)
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        for role in ("AUTHOR", "COMMITTER"):
            patch.setenv(f"GIT_{role}_NAME", "Test")
            patch.setenv(f"GIT_{role}_EMAIL", "test@example.invalid")
        patch.setenv("TROPO_DEBUG", "1")
        yield


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(folder / ".config"))
    return folder


@pytest.fixture(scope="session")
def pristine(tmp_path_factory):
    """A Studio to copy: the principal ada, and the agents builder and checker."""
    root = tmp_path_factory.mktemp("pristine") / "studio"
    assert execute("new_studio", root, "--principal", "ada").code == 0
    for agent in ("builder", "checker"):
        StudioFolder(root).run("register_actor", agent, "--kind", "agent")
    return root


@pytest.fixture
def studio(pristine, tmp_path):
    folder = StudioFolder(shutil.copytree(pristine, tmp_path / "studio"))
    yield folder
    _assert_tools_use_reserved_types(folder)


def _assert_tools_use_reserved_types(folder):
    """Otherwise `emit_event` could forge an event that a gate believes."""
    kernel_tools = {f"/tools/{script.stem}" for script in folder.root.glob(".tropo/tools/*.py")}
    log = folder.root / LOG
    for line in log.read_bytes().splitlines() if log.is_file() else ():
        with contextlib.suppress(ValueError, KeyError, TypeError, IndexError):
            event = json.loads(line)
            if event["source"] in kernel_tools - {"/tools/emit_event", "/tools/serve_mcp"}:
                assert event["type"].split(".")[1] in RESERVED | {"message", "broadcast"}


@pytest.fixture
def advance(monkeypatch):
    """`advance(hours=3)` moves the clock on for the tools that run in this process."""
    real, ahead = time.time, [0.0]
    monkeypatch.setattr(time, "time", lambda: real() + ahead[0])

    def move(days=0, hours=0, minutes=0):
        ahead[0] += ((days * 24 + hours) * 60 + minutes) * 60

    return move
