"""Index a folder, search it, and draw the result.

Usage: python -m demo.tour OUTPUT_FOLDER [PHOTOS]
"""

import shlex
import subprocess
import sys
from pathlib import Path

import cisbop
from demo import pictures


def run(*arguments):
    """Run a command as a user would type it."""
    words = [str(argument) for argument in arguments]
    print(f"\n$ cisbop {shlex.join(words)}", flush=True)
    if code := subprocess.run([sys.executable, "-m", "cisbop", *words]).returncode:
        sys.exit(code)


def main(output, photos=None):
    library = output / "demo.cisbop"
    query = None
    if photos is None:
        photos, query = output / "pictures", output / "pictures" / "coffee-03.jpg"
        if not photos.exists():
            pictures.main(photos)
    with cisbop.Library(library) as opened:
        for source in opened.status().sources:
            if Path(source.location) != photos.expanduser().resolve():
                opened.forget(source.location)
        run("index", photos, "--library", library)
        query = query or next((entry.location for entry in opened.random(1)), None)
    if query is None:
        sys.exit(f"There are no pictures in {photos}.")
    run("search", query, "-n", 11, "--sheet", output / "sheet.png", "--library", library)
    print(f"\nThe query and its matches are drawn in {output / 'sheet.png'}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
