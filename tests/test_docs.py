"""The manual's commands and Python examples run, and it leaves no command or option out."""

import os
import re
import shlex
import shutil
from contextlib import ExitStack
from pathlib import Path

import httpx
import numpy as np
import pytest

import cisbop
from cisbop.cli import app
from tests.browser import Server
from tests.photos import photo, write_photos

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python|json|toml)\n(.*?)^```", re.MULTILINE | re.DOTALL)
DOCUMENTED_URL = "http://localhost:8000"
# These reach beyond this machine's loopback, so they are only parsed. Other tests run their like.
ONLY_PARSED = ("--scheduler", "0.0.0.0")


def commands(group=app, path="cisbop"):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        if hasattr(command, "commands"):
            yield from commands(command, f"{path} {name}")
        else:
            yield f"{path} {name}", command


@pytest.fixture(scope="module")
def readers_files(tmp_path_factory):
    """All that the manual takes a reader to have, and the place where the library expects it."""
    home = tmp_path_factory.mktemp("reader") / "home"
    write_photos(home / "Pictures", 120)
    write_photos(home / "photos", 2050, size=(24, 16))
    judged = write_photos(home / "judged", 40, size=(48, 32))
    shutil.copytree(ROOT / "examples", home / "examples")
    for seed, name in enumerate(
        ["hats.png", "beach.jpg", "night.jpg", "judged/hats.png", "blobs.png"], 200
    ):
        photo(seed).save(home / name)
    random = np.random.default_rng(0)
    votes = [random.choice([path.name for path in judged], 3, replace=False) for _ in range(300)]
    (home / "triplets.csv").write_text("\n".join(["query,chosen,other", *map(",".join, votes)]))
    with cisbop.Library(home / "default.cisbop") as library:
        library.index(home / "Pictures", workers=0)
    return home.rename(home.with_name("original")), home


@pytest.fixture
def home(readers_files, monkeypatch, own_cues):
    original, home = readers_files
    shutil.rmtree(home, ignore_errors=True)
    shutil.copytree(original, home, ignore=shutil.ignore_patterns("photos"))
    # Pages only read these, and copying them takes long.
    shutil.copytree(original / "photos", home / "photos", copy_function=os.link)
    monkeypatch.setenv("CISBOP_LIBRARY", str(home / "default.cisbop"))
    # The model's cache stays where it is.
    monkeypatch.setenv(
        "HF_HOME", os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface"))
    )
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("CISBOP_TOKEN", "a-token-for-the-manual")
    monkeypatch.chdir(home)
    return home


def type_in(line, run):
    _, *words = shlex.split(line, comments=True)
    if any(word in words for word in ONLY_PARSED):
        words.append("--help")
    elif "serve" in words:
        with Server(*words) as server:
            assert httpx.get(server.url).status_code == 200
            if "study" in words:  # As the page goes on to tell its reader.
                httpx.post(f"{server.url}/api/consent", json={"participant": "S01"})
        return
    done = run(*words)
    assert done.code == 0, f"{line}: {done.err}"


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_a_pages_examples_run_in_order(page, home, run):
    text, names = page.read_text("utf-8"), {}
    if "my-study" in text and "study create" not in text:
        run("study", "create", "my-study", "--design", ROOT / "examples" / "design.toml")
        run("study", "simulate", "my-study")
    with ExitStack() as stack:
        if f'"{DOCUMENTED_URL}' in text:
            text = text.replace(DOCUMENTED_URL, stack.enter_context(Server("serve")).url)
        for language, code in BLOCK.findall(text):
            if language == "python":
                exec(compile(code, page.name, "exec"), names)
            elif language == "sh":
                for line in re.findall(r"^cisbop .*", code, re.MULTILINE):
                    type_in(line, run)
            elif name := re.search(r"`(\w+\.(?:json|toml))`:\n\n```\w+\n" + re.escape(code), text):
                Path(name[1]).write_text(code, "utf-8")


@pytest.mark.parametrize(("name", "command"), list(commands()), ids=lambda value: str(value)[7:30])
def test_the_reference_has_every_command_with_exactly_its_options(name, command):
    text = (ROOT / "docs" / "commands.md").read_text("utf-8")
    (usage,) = re.findall(rf"^\| `{name}[ `].*?(?<!\\)\|", text, re.MULTILINE)
    options = [param.opts for param in command.params if param.param_type_name == "option"]
    listed = set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", usage))
    assert all(listed.intersection(spellings) for spellings in options)
    assert listed <= {spelling for spellings in options for spelling in spellings}


def test_the_python_page_has_every_public_name():
    text = (ROOT / "docs" / "python.md").read_text("utf-8")
    methods = [name for name in dir(cisbop.Library) if not name.startswith("_")]
    names = [*cisbop.__all__, *methods, *cisbop.Hit._fields, *cisbop.Query.__dataclass_fields__]
    assert [name for name in names if not re.search(rf"[`.]{name}\b", text)] == []
    assert all(getattr(cisbop, name) for name in cisbop.__all__)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_modules_that_the_manual_names_exist():
    for page in ("architecture.md", "method.md"):
        named = re.findall(r"`([a-z_/]+(?:/|\.py))`", (ROOT / "docs" / page).read_text("utf-8"))
        assert len(named) > 10
        assert [name for name in named if not (ROOT / "src" / "cisbop" / name).exists()] == []
