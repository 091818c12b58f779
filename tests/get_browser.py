"""Make sure that the browser tests have a Chromium: the machine's own, or else Playwright's."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.browser import HEADLESS_SHELL, find_chromium
from tests.postgres.clusters import IS_ROOT


def has_browser():
    """Playwright's driver fails with a bare `Exception` if the system lacks a library."""
    with suppress(Exception), sync_playwright() as playwright:
        return bool(find_chromium()) or Path(playwright.chromium.executable_path).exists()
    return False


def install_debians(package):
    """It brings the libraries that a browser needs, which Playwright's own does not."""
    if shutil.which("apt-get") and (IS_ROOT or shutil.which("sudo")):
        apt = ["apt-get", "-qq"] if IS_ROOT else ["sudo", "apt-get", "-qq"]
        print(f"Installing {package} for the browser tests, with {' '.join(apt)}", flush=True)
        subprocess.run([*apt, "update"])
        # Playwright's driver needs libatomic.
        subprocess.run([*apt, "install", "-y", "--no-install-recommends", package, "libatomic1"])


if __name__ == "__main__":
    if IS_ROOT and not shutil.which(os.environ.get("CHROMIUM") or HEADLESS_SHELL):
        install_debians(HEADLESS_SHELL)
    if not has_browser():
        install_debians("chromium")
    if not has_browser():
        subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"])
    if not has_browser():
        sys.exit("The browser tests need Chromium: install it, or name it in $CHROMIUM.")
