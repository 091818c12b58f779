"""Make sure that the browser tests have a Chromium: the machine's own, or else Playwright's."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.browser import HEADLESS_SHELL, find_chromium


def has_browser():
    with sync_playwright() as playwright:
        return bool(find_chromium()) or Path(playwright.chromium.executable_path).exists()


def install_debians(package):
    """It brings the libraries that a browser needs, which Playwright's own does not."""
    if shutil.which("apt-get") and os.geteuid() == 0:
        subprocess.run(["apt-get", "update", "-qq"])
        subprocess.run(["apt-get", "install", "-y", "-qq", package])


if __name__ == "__main__":
    if not shutil.which(os.environ.get("CHROMIUM") or HEADLESS_SHELL):
        install_debians(HEADLESS_SHELL)
    if not has_browser():
        install_debians("chromium")
    if not has_browser():
        subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"])
    if not has_browser():
        sys.exit("The browser tests need Chromium: install it, or name it in $CHROMIUM.")
