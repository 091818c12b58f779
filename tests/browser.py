"""A real browser, and real `cisbop` servers on loopback.

Import the fixtures in a conftest.py: `from tests.browser import browser, open_page, page`.
"""

import multiprocessing
import os
import re
import shutil
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from playwright.sync_api import Error, expect, sync_playwright

PATIENCE = 60  # Seconds: generous, since only a failing test waits this long.
HEADLESS_SHELL = "chromium-headless-shell"  # Its pages open several times sooner.
_CAN_FORK = "forkserver" in multiprocessing.get_all_start_methods()
_PROCESSES = multiprocessing.get_context("forkserver" if _CAN_FORK else "spawn")
_PROCESSES.set_forkserver_preload(["tests.preloaded"])
_QUIET = ["--disable-background-networking", "--disable-component-update", "--no-pings"]


def find_chromium():
    """$CHROMIUM, or one on the PATH, or None for Playwright's own."""
    names = [
        os.environ.get("CHROMIUM"),
        HEADLESS_SHELL,
        "chromium",
        "chromium-browser",
        "google-chrome",
    ]
    return next(filter(None, map(shutil.which, filter(None, names))), None)


def launch(playwright):
    return playwright.chromium.launch(executable_path=find_chromium(), args=_QUIET)


@pytest.fixture(scope="module")
def browser():
    """One a module: Playwright holds this thread's event loop, which other tests need."""
    expect.set_options(timeout=PATIENCE * 500)
    with sync_playwright() as playwright:
        try:
            chromium = launch(playwright)
        except Error:
            if os.environ.get("CI") or find_chromium():
                raise
            pytest.skip("needs Chromium: run `playwright install chromium`")
        yield chromium
        chromium.close()


@pytest.fixture
def open_page(browser):
    """Open a page in a new profile, with options such as `viewport`, or as a tab `beside` another.

    Any console error fails the test. Chromium logs one for each request that fails, so a test
    that provokes some says which: `page.tolerated.append("status of 422")`.
    """
    complaints = []

    def open_page(beside=None, **options):
        context = beside.context if beside else stack.enter_context(browser.new_context(**options))
        page = context.new_page()
        page.set_default_timeout(PATIENCE * 500)
        page.tolerated = []

        def complain(text):
            if not any(re.search(pattern, text) for pattern in page.tolerated):
                complaints.append(text)

        page.on("console", lambda message: message.type == "error" and complain(message.text))
        page.on("pageerror", lambda error: complain(f"uncaught: {error.stack or error}"))
        return page

    with ExitStack() as stack:
        yield open_page
    assert not complaints


@pytest.fixture
def page(open_page):
    return open_page()


def _run(*arguments):
    from tests.preloaded import run

    run(*arguments)


class Server:
    """`cisbop ARGUMENTS --port 0` in its own process: `with Server("serve") as server: server.url`.

    After `kill()`, `start()` brings it back on the same port.
    """

    def __init__(self, *arguments, env=None):
        self.arguments = [*map(str, arguments)]
        self.env = os.environ | (env or {})
        self.port = 0

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self._log = Path(self._folder.name, "log")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        output = self.output
        self._folder.cleanup()
        assert "Traceback" not in output, output

    @property
    def output(self):
        """All that it has printed since it was last started."""
        return self._log.read_text(errors="replace")

    def start(self):
        self._log.write_bytes(b"")
        arguments = [*self.arguments, "--port", str(self.port)]
        self.process = _PROCESSES.Process(
            target=_run, args=(arguments, self.env, Path.cwd(), self._log)
        )
        self.process.start()
        deadline = time.monotonic() + 3 * PATIENCE
        while not (found := re.search(r"http://127\.0\.0\.1:(\d+)(?=\D)", self.output)):
            if not self.process.is_alive() or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"the server did not start: {self.output}")
            time.sleep(0.02)
        self.url, self.port = found[0], int(found[1])

    def stop(self):
        """Ask it to finish."""
        self.process.terminate()
        self.process.join(PATIENCE)
        has_finished = not self.process.is_alive()
        self.kill()
        assert has_finished, self.output

    def kill(self):
        """End it with no chance to tidy up."""
        self.process.kill()
        self.process.join()
