"""Make sure that the browser tests have a Chromium: the machine's own, or else Playwright's."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.browser import find_chromium


def has_browser():
    with sync_playwright() as playwright:
        return bool(find_chromium()) or Path(playwright.chromium.executable_path).exists()


def installers():
    """Debian's package brings the libraries that a browser needs, which Playwright's does not."""
    if shutil.which("apt-get") and os.geteuid() == 0:
        yield [["apt-get", "update", "-qq"], ["apt-get", "install", "-y", "-qq", "chromium"]]
    yield [[sys.executable, "-m", "playwright", "install", "chromium"]]


if __name__ == "__main__":
    for commands in installers():
        if not has_browser():
            all(subprocess.run(command).returncode == 0 for command in commands)
    if not has_browser():
        sys.exit("The browser tests need Chromium: install it, or name it in $CHROMIUM.")
