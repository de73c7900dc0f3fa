"""Time the dashboard in headless Chromium, from the start of navigation to the content."""

import shutil
from pathlib import Path
from statistics import median

ADDRESSES = {"first page": "", "board": "#/board", "search": "#/search/launch"}
SHOWN_AT = "document.querySelector('main h1') && performance.now()"


def report(root: Path, runs: int) -> None:
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        print("Chromium is not installed, so the dashboard's pages were not timed.")
        return
    index = (root / "views/dashboard/index.html").as_uri()
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        for name, address in ADDRESSES.items():
            timings = []
            for _ in range(runs):
                page = browser.new_page()  # in a context of its own, so with nothing cached
                page.goto(index + address)
                timings.append(page.wait_for_function(SHOWN_AT).json_value())
                page.close()
            print(f"  {name}: {median(timings):.0f} ms")
