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


@contextmanager
def launched(name):
    """`chromium` or `firefox-esr`, as Debian packages them."""
    program = shutil.which(name)
    if not program:
        pytest.skip(f"{name} is not installed")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as driver:
        if name == "chromium":
            browser = driver.chromium.launch(executable_path=program)
        else:  # by WebDriver BiDi, which needs no patched build
            browser = driver.firefox.launch(executable_path=program, channel="moz-firefox")
        yield browser
        browser.close()
