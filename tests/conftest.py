import json
import os
import re
import time

import pytest
from cloudevents.core.formats.json import JSONFormat
from cloudevents.core.v1.event import CloudEvent
from jsonschema import Draft7Validator

from common.events import read_line, trimmed
from harness import LOG, SHARED_DATA, StudioFolder, execute
from lending import Lender
from rules.messaging import RESERVED

_SCHEMA_FILE = SHARED_DATA / "cloudevents.schema.json"
PUBLISHED_SCHEMA = Draft7Validator(
    json.loads(_SCHEMA_FILE.read_text()) if _SCHEMA_FILE.exists() else {}
)


def pytest_configure():
    """Work in memory where there is room, unless TMPDIR says where: syncing is then free."""
    memory = "/dev/shm"
    if "TMPDIR" not in os.environ and os.access(memory, os.W_OK):
        disk = os.statvfs(memory)
        if disk.f_bavail * disk.f_frsize > 2 * 2**30 and not disk.f_flag & os.ST_NOEXEC:
            os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", memory)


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


@pytest.fixture(scope="session")
def lender(pristine, tmp_path_factory):
    return Lender(pristine, tmp_path_factory.mktemp("spare") / "studio")


@pytest.fixture
def studio(lender, tmp_path, request):
    failures = request.session.testsfailed
    folder = lender.lend(tmp_path / "studio")
    root = folder.root
    yield folder
    _assert_log_is_well_formed(folder)
    if request.session.testsfailed == failures:  # a failed test's Studio stays whole, to look into
        lender.take_back(root)


def _assert_log_is_well_formed(folder):
    """Run after every test, so that it sees each kind of line that any tool writes."""
    kernel_tools = {f"/tools/{script.stem}" for script in folder.root.glob(".tropo/tools/*.py")}
    log = folder.root / LOG
    for line in log.read_bytes().splitlines() if log.is_file() else ():
        try:
            event = read_line(trimmed(line))
        except ValueError:
            continue  # damage that the test did
        if event["source"] in kernel_tools:
            _assert_is_cloud_event(event, trimmed(line))
        # Otherwise `emit_event` could forge an event that a gate believes.
        if event["source"] in kernel_tools - {"/tools/emit_event", "/tools/serve_mcp"}:
            assert event["type"].split(".")[1] in RESERVED | {"message", "broadcast"}


def _assert_is_cloud_event(event, line):
    """With the rules of names and types that the SDK and the published schema let through."""
    assert JSONFormat().read(CloudEvent, line).get_id() == event["id"]
    assert PUBLISHED_SCHEMA.is_valid(event)
    assert event["specversion"] == "1.0" and re.fullmatch(r"/tools/\w+", event["source"])
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", event["time"])
    for name, value in event.items():
        assert re.fullmatch(r"[a-z0-9]{1,20}", name)
        is_text = isinstance(value, str) and value and value.isprintable()
        assert name == "data" or is_text or (isinstance(value, int) and 0 <= value < 2**31)


@pytest.fixture
def advance(monkeypatch):
    """`advance(hours=3)` moves the clock on for the tools that run in this process."""
    real, ahead = time.time, [0.0]
    monkeypatch.setattr(time, "time", lambda: real() + ahead[0])

    def move(days=0, hours=0, minutes=0):
        ahead[0] += ((days * 24 + hours) * 60 + minutes) * 60

    return move
