"""Install cisbop as a stranger would, outside the checkout, and use it there."""

import json
import os
import re
import subprocess
import sys
import tempfile
import venv
from contextlib import contextmanager
from pathlib import Path
from urllib.request import urlopen

ROOT = Path(__file__).resolve().parents[1]
PICTURES = ROOT / "build" / "demo" / "pictures"
NEVER_IN_THE_BASE = {"torch", "transformers", "dask", "distributed", "pyarrow"}


def run(*command):
    print("+", *command, flush=True)
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def install(folder, *what):
    venv.create(folder, with_pip=True)
    scripts = folder / ("Scripts" if os.name == "nt" else "bin")
    run(scripts / "python", "-m", "pip", "install", "--quiet", *what)
    return scripts


@contextmanager
def serving(*command):
    with subprocess.Popen([*command, "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://[\d.:]+", server.stdout.readline())[0]
        finally:
            server.terminate()


def check_page(url, folder, mounted_at):
    """The page is served, and so is every file that it has in the source."""
    assert b"<html" in urlopen(f"{url}/").read()
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert files
    for path in files:
        served = urlopen(f"{url}{mounted_at}{path.relative_to(folder).as_posix()}").read()
        assert served == path.read_bytes(), path


def use(scripts):
    cisbop, web = scripts / "cisbop", ROOT / "src" / "cisbop" / "web"
    assert json.loads(run(cisbop, "index", PICTURES, "--json"))["added"] == 320
    query = PICTURES / "coffee-03.jpg"
    hits = json.loads(run(cisbop, "search", query, "--json", "--sheet", "sheet.png"))
    assert "coffee" in Path(hits[0]["location"]).name
    with serving(cisbop, "serve") as url:
        check_page(url, web / "page", "/page/")
        assert json.loads(run(cisbop, "search", query, "--json", "--server", url)) == hits
    run(cisbop, "study", "create", "study", "--design", ROOT / "examples" / "design.toml")
    with serving(cisbop, "study", "serve", "study") as url:
        check_page(url, web / "observers" / "static", "/")


def main(scratch):
    os.chdir(scratch)
    os.environ["CISBOP_LIBRARY"] = str(scratch / "library")
    run(sys.executable, "-m", "build", "--wheel", "--outdir", scratch, ROOT)
    # Wheels only: nothing in the base install may need a compiler.
    scripts = install(scratch / "from-wheel", "--only-binary", ":all:", *scratch.glob("*.whl"))
    packages = json.loads(run(scripts / "python", "-m", "pip", "list", "--format", "json"))
    assert NEVER_IN_THE_BASE.isdisjoint(package["name"].lower() for package in packages)
    use(scripts)
    scripts = install(scratch / "from-git", f"git+{ROOT.as_uri()}")
    assert json.loads(run(scripts / "cisbop", "status", "--json"))["pictures"] == 320
    print("The installed package works.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        try:
            main(Path(temporary).resolve())
        finally:
            os.chdir(ROOT)
