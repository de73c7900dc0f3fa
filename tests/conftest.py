import os
import signal
import subprocess
import sys
import time

import pytest

import check_tally
from cloud_events import assert_is_cloud_event
from harness import LOG, StudioFolder, execute
from lending import Lender
from rules.messaging import RESERVED
from served_app import App
from store.events import read_line, trimmed
from typing_tropo import tropo  # noqa: F401 - a fixture
from writers import EXEMPT, WRITERS

HOMES = ("HOME", "USERPROFILE")  # Windows reads the second
HARNESSES = ("CLAUDECODE", "CODEX_", "GEMINI_CLI", "OPENCODE", "CURSOR_AGENT")


def pytest_addoption(parser):
    parser.addoption(
        "--every-check", action="store_true", help="fail unless each check finds something"
    )


def pytest_configure(config):
    # A suite that is started in the background ignores Ctrl-C, and its commands would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    _work_in_memory()
    if config.option.every_check:
        config.pluginmanager.register(check_tally.Tally())


def _work_in_memory():
    """Where there is room, unless TMPDIR says where: syncing is then free."""
    memory = "/dev/shm"
    if sys.platform == "linux" and "TMPDIR" not in os.environ and os.access(memory, os.W_OK):
        disk = os.statvfs(memory)
        if disk.f_bavail * disk.f_frsize > 2 * 2**30 and not disk.f_flag & os.ST_NOEXEC:
            os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", memory)


@pytest.fixture(scope="session", autouse=True)
def _private_session(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("TROPO_", "XDG_", "GIT_", "SSH_", "MAKE", "MFLAGS", *HARNESSES)):
                patch.delenv(name)
        for name in HOMES:
            patch.setenv(name, str(tmp_path_factory.mktemp("home")))
        for role in ("AUTHOR", "COMMITTER"):
            patch.setenv(f"GIT_{role}_NAME", "Test")
            patch.setenv(f"GIT_{role}_EMAIL", "test@example.invalid")
        # Or each command in a cloned or updated Studio would compile its kernel again.
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        patch.setenv("TROPO_DEBUG", "1")
        yield


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home")
    for name in HOMES:
        monkeypatch.setenv(name, str(folder))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(folder / ".config"))
    return folder


@pytest.fixture(scope="session")
def pristine(tmp_path_factory):
    """A Studio to copy: the principal ada, and the agents builder and checker."""
    root = tmp_path_factory.mktemp("pristine") / "studio"
    assert execute("new_studio", root, "--principal", "ada").code == 0
    for agent in ("builder", "checker"):
        StudioFolder(root).run("register_actor", agent, "--kind", "agent")
    StudioFolder(root).run("validate", "--list")  # tells the tally which checks there are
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
            assert_is_cloud_event(trimmed(line))
            tool = event["source"].removeprefix("/tools/")
            assert tool in WRITERS or tool in EXEMPT, f"{tool} writes: give it a row in writers.py"
        # Otherwise `emit_event` could forge an event that a gate believes.
        if event["source"] in kernel_tools - {"/tools/emit_event", "/tools/serve_mcp"}:
            assert event["type"].split(".")[1] in RESERVED | {"message", "broadcast"}


@pytest.fixture
def serve(studio):
    """`serve()` starts the app's server, which is stopped after the test."""
    started = []

    def start(*arguments, **options):
        started.append(App(studio, *arguments, **options))
        return started[-1]

    yield start
    for app in started:
        assert "Traceback" not in app.stop()


@pytest.fixture
def agent_with_key(studio, tmp_path_factory, monkeypatch):
    """The Studio is signed, and an ssh-agent holds ada's key."""
    folder = tmp_path_factory.mktemp("a")
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / "k"], check=True)
    studio.run("keys", "add", "ada", "--key", folder / "k")
    command = ["ssh-agent", "-D", "-a", folder / "s"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as agent:
        agent.stdout.readline()
        monkeypatch.setenv("SSH_AUTH_SOCK", str(folder / "s"))
        subprocess.run(["ssh-add", "-q", folder / "k"], check=True)
        yield
        agent.terminate()


@pytest.fixture
def advance(monkeypatch):
    """`advance(hours=3)` moves the clock on for the tools that run in this process."""
    real, ahead = time.time, [0.0]
    monkeypatch.setattr(time, "time", lambda: real() + ahead[0])

    def move(days=0, hours=0, minutes=0):
        ahead[0] += ((days * 24 + hours) * 60 + minutes) * 60

    return move
