"""Real browsers, and text that would do harm in them if it were not kept as text."""

import shutil
from contextlib import contextmanager

import pytest

HOSTILE = "</script><script>window.hit=1</script><img src=x onerror=window.hit=1> | \"'`${x}"
HOSTILE_BODY = f"""{HOSTILE}

[a](javascript:window.hit=1) [b](JaVaScRiPt&#58;window.hit=1) <javascript:window.hit=1>
[c](data:text/html,x) [d](//example.invalid/x) ![e](https://example.invalid/e.png)

<svg onload="window.hit=1"></svg><iframe src="https://example.invalid"></iframe>
"""


def _program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


@contextmanager
def chromium():
    from playwright.sync_api import expect, sync_playwright

    program = _program("chromium")
    expect.set_options(timeout=60_000)
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@contextmanager
def firefox(folder):
    """By Mozilla's own driver, since Playwright needs a newer Firefox than Debian's."""
    from marionette_driver.marionette import Marionette

    options = {"workspace": str(folder), "gecko_log": str(folder / "log"), "startup_timeout": 180}
    browser = Marionette(bin=_program("firefox-esr"), port=0, headless=True, **options)
    try:
        browser.start_session()
        browser.timeout.implicit = 60
        yield browser
    finally:
        browser.cleanup()
