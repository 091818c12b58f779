"""Install cisbop as a stranger would, outside the checkout, and use it there."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import venv
from contextlib import contextmanager
from pathlib import Path
from urllib.request import urlopen

ROOT = Path(__file__).resolve().parents[1]
PICTURES = ROOT / "build" / "demo" / "pictures"
NEVER_IN_THE_BASE = {"dask", "distributed", "pyarrow", "torch", "transformers"}


def run(*command):
    print("+", *command, flush=True)
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def install(folder, *what):
    venv.create(folder, with_pip=True)
    scripts = folder / ("Scripts" if os.name == "nt" else "bin")
    run(scripts / "python", "-m", "pip", "install", "--quiet", *what)
    return scripts


def installed(scripts):
    packages = json.loads(run(scripts / "python", "-m", "pip", "list", "--format", "json"))
    return {package["name"].lower() for package in packages}


@contextmanager
def serving(*command):
    """With none of the system's programs on the path, as in a small container."""
    options = {"env": os.environ | {"PATH": str(command[0].parent)}, "text": True}
    with subprocess.Popen([*command, "--port", "0"], stdout=subprocess.PIPE, **options) as server:
        try:
            yield re.search(r"http://[\d.:]+", server.stdout.readline())[0]
            server.terminate()
            server.wait(timeout=60)
        finally:
            server.kill()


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


def use_models(scripts, scratch):
    """Build the graphs afresh, index with both models, and search with the hub switched off."""
    os.environ["CISBOP_CACHE"] = str(scratch / "cache")
    cisbop, library = scripts / "cisbop", ["--library", scratch / "with-models"]
    (scratch / "few").mkdir()
    for path in PICTURES.glob("*-01.jpg"):
        shutil.copy(path, scratch / "few")
    index = [cisbop, "index", "few", "--cues", "best", *library]
    indexed = subprocess.run(index, stderr=subprocess.PIPE, text=True)
    if "cannot fetch the model" in indexed.stderr:
        print(f"The models were NOT tried: {indexed.stderr}")
        return
    assert indexed.returncode == 0, indexed.stderr
    os.environ["HF_HUB_OFFLINE"] = "1"
    for query in ([PICTURES / "coffee-03.jpg"], ["--text", "A cup of coffee"]):
        hits = json.loads(run(cisbop, "search", *query, "--json", *library))
        assert "coffee" in Path(hits[0]["location"]).name


def follow_the_readme(scratch):
    """Its first command, in a fresh clone, with the ~ that zsh leaves and a space in the path."""
    home, clone = scratch / "a home", scratch / "clone"
    shutil.copytree(PICTURES, home / "Pictures")
    run("git", "clone", "--quiet", ROOT, clone)
    line = re.search(r"```sh\n(.*)", (clone / "README.md").read_text("utf-8"))[1]
    command = [*shlex.split(line, comments=True), "--silent", "OPTIONS=--port 0"]
    # Only cisbop gets the other home, so that pip keeps its settings and its cache.
    run("make", "-C", clone, ".venv/.base")
    scripts = clone / ".venv" / "bin"
    assert installed(scripts).isdisjoint({*NEVER_IN_THE_BASE, "scikit-image", "pytest"})
    env = os.environ | {"HOME": str(home), "CISBOP_LIBRARY": str(home / "library")}
    options = {"cwd": clone, "env": env, "text": True, "start_new_session": True}
    with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as make:
        try:
            url = next(line for line in make.stdout if line.startswith("http://")).strip()
            check_page(url, clone / "src" / "cisbop" / "web" / "page", "/page/")
            status = [scripts / "cisbop", "status", "--json", "--library", home / "library"]
            deadline = time.monotonic() + 300
            while json.loads(run(*status))["pictures"] < 320:
                assert time.monotonic() < deadline
                time.sleep(1)
        finally:
            os.killpg(make.pid, signal.SIGTERM)


def main(scratch):
    os.chdir(scratch)
    os.environ["CISBOP_LIBRARY"] = str(scratch / "library")
    run(sys.executable, "-m", "build", "--wheel", "--outdir", scratch, ROOT)
    # Wheels only: nothing may need a compiler.
    (wheel,) = scratch.glob("*.whl")
    scripts = install(scratch / "from-wheel", "--only-binary", ":all:", wheel)
    assert installed(scripts).isdisjoint(NEVER_IN_THE_BASE)
    use(scripts)
    use_models(scripts, scratch)
    scripts = install(scratch / "from-git", f"git+{ROOT.as_uri()}")
    assert json.loads(run(scripts / "cisbop", "status", "--json"))["pictures"] == 320
    if os.name == "posix":
        follow_the_readme(scratch)
    print("The installed package works.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        try:
            main(Path(temporary).resolve())
        finally:
            os.chdir(ROOT)
