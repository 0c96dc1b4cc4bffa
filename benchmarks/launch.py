"""Seconds from `python app.py` until the first page answers to a browser that is already open.

python -m benchmarks.launch
"""

import shutil
import time

from playwright.sync_api import sync_playwright

from tests.ui.rig import App

RUNS = 3

if __name__ == "__main__":
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(RUNS):
            page = browser.new_page()
            began = time.monotonic()
            with App() as app:
                serving = time.monotonic() - began
                page.goto(app.url, wait_until="commit")
                page.get_by_text("Your files are listed in this browser only").wait_for(timeout=120_000)
                print(f"serving after {serving:.1f} s, usable after {time.monotonic() - began:.1f} s")
            page.close()
