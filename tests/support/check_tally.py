"""With --every-check, a run fails unless each check of `validate` found something in some test.

Each test's report carries the ids that its commands printed, since tests run in several processes.
"""

import json

import pytest

_listed, _fired = set(), set()


def note(printed):
    """Take the check ids from what a tool printed."""
    if not printed.startswith('{"checks": [{"id"') and '"findings": [{' not in printed:
        return
    try:
        result = json.loads(printed)
    except ValueError:
        return
    if "findings" not in result:
        _listed.update(check["id"] for check in result.get("checks", ()))
    for finding in result.get("findings", ()):
        # A check that crashes is reported under its own id.
        if "check" in finding and "could not finish" not in finding["message"]:
            _fired.add(finding["check"])


class Tally:
    def __init__(self):
        self.listed, self.fired = set(), set()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self):
        report = yield
        report.checks = [sorted(_listed), sorted(_fired)]
        _listed.clear()
        _fired.clear()
        return report

    def pytest_runtest_logreport(self, report):
        listed, fired = getattr(report, "checks", ((), ()))
        self.listed.update(listed)
        self.fired.update(fired)

    def complaint(self):
        if not self.listed:
            return "No test listed the checks."
        if silent := sorted(self.listed - self.fired):
            return f"No test made these checks find anything: {', '.join(silent)}"
        return None

    def pytest_sessionfinish(self, session):
        is_worker = hasattr(session.config, "workerinput")
        if not is_worker and session.exitstatus == pytest.ExitCode.OK and self.complaint():
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter):
        if complaint := self.complaint():
            terminalreporter.write_line(complaint, red=True)
