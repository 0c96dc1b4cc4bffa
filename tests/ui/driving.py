"""Clicks and waits for the app's pages in a browser."""

import time

from playwright.sync_api import expect

PATIENCE = 180_000  # milliseconds for the app's work
QUIET = 30_000  # for a page that is not waiting for the app
IDLE = "!(document.documentElement.dataset.openEvents > 0)"  # afs/ui/pages/events.js counts them
SETTLED = f"""async () => {{
  for (let calm = 0; calm < 10; calm = {IDLE} ? calm + 1 : 0) await new Promise((wake) => setTimeout(wake, 15));
  return true;
}}"""


def settle(page):
    """Wait until the page's events, and those that they set off, have been answered."""
    page.wait_for_function(SETTLED, timeout=PATIENCE)


def press(page, name, during_job=False):
    """Click a button. Gradio ignores a click until the button's last event has ended, which is after its toast."""
    if not during_job:
        settle(page)
    page.get_by_role("button", name=name, exact=True).click()


def see(within, text):
    """Wait for `text` on a page or in a locator. It gives up early if the page is not waiting for the app."""
    shown = within.get_by_text(text).filter(visible=True).first
    deadline = time.monotonic() + PATIENCE / 1000
    while True:
        was_idle = _is_idle(shown.page)
        try:
            return expect(shown).to_be_visible(timeout=QUIET)
        except AssertionError:
            if (was_idle and _is_idle(shown.page)) or time.monotonic() > deadline:
                raise


def _is_idle(page):
    """A page that is still loading has no count yet. Unlike `evaluate`, this outlasts a reload."""
    return page.locator("html").get_attribute("data-open-events") == "0"
