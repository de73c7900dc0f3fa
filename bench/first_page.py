"""Time the dashboard in headless Chromium, from asking for a page to seeing its content."""

import shutil
import time
from pathlib import Path
from statistics import median

ADDRESSES = {"first page": "", "board": "#/board", "search": "#/search/launch"}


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
                started = time.perf_counter()
                page.goto(index + address)
                page.wait_for_selector("main h1")
                timings.append(time.perf_counter() - started)
                page.close()
            print(f"Dashboard, {name}: {median(timings) * 1000:.0f} ms")
