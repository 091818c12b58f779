import io
import os
import pkgutil
import re
import subprocess
import sys
from contextlib import suppress

import pytest
from PIL import Image

import cisbop
from cisbop.cli import commands
from tests.photos import write_photos


@pytest.fixture
def photos(run, tmp_path):
    paths = write_photos(tmp_path / "photos", 12)
    assert run("index", tmp_path / "photos", "--workers", 0).code == 0
    return paths


def test_index_reports_counts_and_reasons(run, tmp_path):
    write_photos(tmp_path / "photos", 3)
    (tmp_path / "photos" / "empty.jpg").touch()
    done = run("index", tmp_path / "photos", "--json")
    (skipped,) = done.json["skipped"]
    counts = {"added": 3, "updated": 0, "moved": 0, "removed": 0, "unchanged": 0}
    assert (done.code, done.json) == (
        0,
        {**counts, "skipped": [skipped], "offline": [], "placeholders": 0},
    )
    assert done.err == f"skipped {tmp_path / 'photos' / 'empty.jpg'}: {skipped['reason']}\n"
    assert f"skipped\t{skipped['location']}\t{skipped['reason']}\n" in run("status").out


def test_an_unreachable_source_exits_with_1_after_the_rest_is_indexed(run, tmp_path):
    write_photos(tmp_path / "photos", 2)
    done = run("index", tmp_path / "photos", tmp_path / "typo", "--json", "--workers", 0)
    assert (done.code, done.json["added"], done.json["offline"]) == (1, 2, [str(tmp_path / "typo")])


def test_standard_input_lists_sources(run, tmp_path, monkeypatch):
    listed = "".join(f"{path}\n" for path in write_photos(tmp_path / "photos", 3)[:2])
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(listed.encode())))
    assert run("index", "-", "--json", "--workers", 0).json["added"] == 2


def test_search_prints_the_librarys_hits(run, photos):
    hits = cisbop.Library().search(photos[0], 3, cues="thesis")
    found = run("search", photos[0], "-n", 3, "--cues", "thesis", "--json").json
    assert [(each["rank"], each["location"], each["score"]) for each in found] == [
        h[:3] for h in hits
    ]
    assert found[0]["cues"]["chroma"]["z"] == hits[0].cues["chroma"].z
    lines = run("search", photos[0], "-n", 3, "--cues", "thesis").out.splitlines()
    assert [line.split("\t")[:2] for line in lines] == [[str(h.rank), h.location] for h in hits]
    assert len(lines[0].split("\t")) == 4 + 2 * 3


def test_search_passes_on_every_part_of_a_query(run, photos):
    query = {"match": "any", "unlike": photos[2], "palette": "tan", "under": photos[0].parent}
    options = [word for name, value in query.items() for word in (f"--{name}", value)]
    found = run("search", *photos[:2], *options, "--json").json
    expected = cisbop.Library().search(photos[:2], **query)
    assert [each["score"] for each in found] == [hit.score for hit in expected]


def test_an_empty_library_says_what_to_do(run, tmp_path):
    (path,) = write_photos(tmp_path, 1)
    cisbop.Library().create()
    done = run("search", path, "--json", "--sheet", tmp_path / "sheet.png")
    assert (done.code, done.json) == (0, [])
    assert "cisbop index" in done.err


def test_describe_and_compare(run, tmp_path):
    a, b = write_photos(tmp_path, 2)
    described = run("describe", a, "--json", "--display", "srgb").json
    assert described["chroma"] == cisbop.describe(a, display="srgb")["chroma"].tolist()
    assert run("describe", a, "--cues", "chroma").out.splitlines()[-1].startswith("chroma\twhite\t")
    assert run("compare", a, b, "--json").json == cisbop.compare(a, b)


def test_status_check_and_forget(run, photos):
    status = run("status", "--json").json
    assert (status["pictures"], status["sources"][0]["location"]) == (12, str(photos[0].parent))
    assert run("check", "--json")[:2] == (0, '{"problems": []}\n')
    assert run("forget", photos[0].parent, "--json").json == {"removed": 12}


@pytest.mark.parametrize("kind", ["png", "svg"])
def test_charts_are_drawn_as_png_or_svg(run, photos, tmp_path, kind):
    odd = photos[1].rename(tmp_path / "$x^{$ 写真.jpg")
    Image.new("L", (50, 50), 99).save(tmp_path / "grey.png")
    drawn = tmp_path / f"out.{kind}"
    for arguments, title in [
        (("describe", odd, "--chart"), "log energy"),
        (("describe", tmp_path / "grey.png", "--chart"), "largest, 100%"),
        (("search", odd, "--cues", "thesis", "--sheet"), "fourier: distinctiveness"),
        (("search", "--palette", "teal", "--sheet"), "teal"),
    ]:
        assert run(*arguments, drawn)[::2] == (0, "")
        if kind == "svg":
            assert title in drawn.read_text("utf-8")
        else:
            assert len(Image.open(drawn).getcolors(10**6)) > 200


@pytest.mark.parametrize("name", ["mine.png", "mine.svg", "mine.pdf"])
def test_a_sheet_replaces_an_earlier_one_but_never_a_users_file(run, photos, tmp_path, name):
    command = ["search", "--sheet", tmp_path / name, photos[0], "-n", 1, "--cues", "chroma"]
    assert [run(*command).code for _ in range(2)] == [0, 0]
    (tmp_path / name).write_bytes(b"a life's work")
    assert (run(*command).code, (tmp_path / name).read_bytes()) == (1, b"a life's work")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("search", "000.jpg", "--cues", "colour"), "no cue or preset 'colour'"),
        (("search", "notes.txt"), "notes.txt: not a picture"),
        (("search", "absent.jpg"), "absent.jpg: "),
        (("search", "000.jpg", "--sheet", "nowhere/sheet.png"), "sheet.png: "),
        (("describe", "000.jpg", "--chart", "chart.doc"), ".png, .svg"),
        (("index", "--display", "srgb"), "another display"),
        (("index", "--library", "new"), "no sources yet"),
        (("check", "--library", "new"), "no library"),
        (("forget", "elsewhere"), "not a source"),
    ],
)
def test_an_expected_failure_is_one_line(run, photos, monkeypatch, arguments, cause):
    monkeypatch.chdir(photos[0].parent)
    (photos[0].parent / "notes.txt").write_text("milk")
    done = run(*arguments)
    assert (done.code, done.out, done.err.count("\n")) == (1, "", 1)
    assert cause in done.err


@pytest.mark.parametrize("arguments", [("search",), ("search", "a.jpg", "-n", "0"), ("serach",)])
def test_wrong_usage_exits_with_2(run, arguments):
    assert run(*arguments).code == 2


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_any_name_is_indexed_and_printed_safely(run, photos):
    name = os.fsdecode(b"caf\xe9 [1]\n\t\x1b[2J.jpg")
    odd = photos[7].rename(photos[7].with_name(name))
    assert run("index", "--json", "--workers", 0).json["moved"] == 1
    assert str(odd) in [
        hit["location"] for hit in run("search", photos[0], "-n", 99, "--json").json
    ]
    assert r"caf\xe9 [1]\n\t\x1b[2J.jpg" in run("search", photos[0], "-n", 99).out
    assert len(run("search", odd, "-n", 99).out.splitlines()) == 11


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_progress_bar_and_the_reasons_for_each_hit(tmp_path):
    import pty

    def on_terminal(*arguments):
        leader, follower = pty.openpty()
        command = [sys.executable, "-m", "cisbop", *arguments]
        settings = os.environ | {"TERM": "xterm", "COLUMNS": "200"}
        with subprocess.Popen(command, stdout=follower, stderr=follower, env=settings):
            os.close(follower)
            shown = b""
            with suppress(OSError):  # Linux ends a terminal's output with an error.
                while chunk := os.read(leader, 4096):
                    shown += chunk
        os.close(leader)
        return shown.decode()

    paths = write_photos(tmp_path / "[bold]photos", 12)
    shown = on_terminal("index", paths[0].parent)
    assert all(part in shown for part in ("Indexing", "12/12", "files/s", "0:00:00"))
    shown = on_terminal("search", paths[0], "--cues", "thesis")
    assert all(part in shown for part in ("[bold]photos", "% of colours shared", "fourier "))


def test_a_search_imports_nothing_heavy(photos, tmp_path):
    (query,) = write_photos(tmp_path, 1, first=99)
    command = [sys.executable, "-X", "importtime", "-m", "cisbop", "search", query]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "numpy" in imported
    assert imported.isdisjoint(
        {"scipy", "numba", "matplotlib", "fsspec", "torch", "rich", "loky", "pydantic"}
    )


def test_the_overview_lists_every_command_and_imports_none():
    command = [sys.executable, "-X", "importtime", "-m", "cisbop", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    assert sorted(re.findall(r"^  ([a-z]+)  ", done.stdout, re.MULTILINE)) == names
    assert "numpy" not in done.stderr
