"""`cisbop list`, and the ways in which it and `search` hand their results over."""

import os
import subprocess
import sys
from contextlib import suppress

import pytest

import cisbop
from tests.decoding.samples import exif
from tests.photos import photo, write_photos


@pytest.fixture
def photos(run, tmp_path):
    paths = write_photos(tmp_path / "a", 4) + write_photos(tmp_path / "b", 3, 4)
    paths.append(tmp_path / "b" / "it's 写真 -n.jpg")
    photo(20, (128, 192)).save(paths[-1], exif=exif({}, {0x9003: "2019:07:21 10:00:00"}))
    assert run("index", tmp_path / "a", tmp_path / "b", "--workers", 0).code == 0
    return paths


def process(*arguments, **environment):
    command = [sys.executable, "-m", "cisbop", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, env=os.environ | environment, check=False)


def test_list_filters_and_says_what_it_left_out(run, photos):
    done = run("list", "--where", "taken=2019", "--where", "shape=portrait", "--json")
    (entry,) = done.json
    assert entry == {
        "id": entry["id"],
        "location": str(photos[-1]),
        "width": 128,
        "height": 192,
        "captured": "2019-07-21T10:00:00",
        "camera": None,
        "lens": None,
        "rating": None,
        "keywords": [],
        "format": "JPEG",
        "caption": None,
        "iso": None,
        "key": None,
        "metadata": None,
    }
    assert "left out 7 pictures without a capture date" in run("list", "--where", "taken=2019").err
    assert run("list", "-n", 1).out.split("\t")[:2] == [str(photos[-1]), "2019-07-21T10:00:00"]


@pytest.mark.parametrize("command", [["list"], ["search", "--palette", "red"]])
def test_several_folders_mean_any_and_a_mistyped_one_is_an_error(run, photos, tmp_path, command):
    assert len(run(*command, "--under", tmp_path / "b", "--json").json) == 4
    both = run(*command, "--under", tmp_path / "a", "--under", tmp_path / "b", "--json")
    assert len(both.json) == 8
    done = run(*command, "--under", tmp_path / "a", "--under", tmp_path / "c")
    assert (done.code, done.out) == (1, "")
    assert "no picture lies under" in done.err


@pytest.mark.parametrize(
    "command",
    [
        "list",
        "search --palette red",
        "status",
        "check",
        "duplicates",
        "bursts",
        "export out.npz",
        "forget x",
        "serve --port 0",
        "study create s --design exp1",
    ],
)
def test_a_mistyped_library_is_an_error_in_every_command(run, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    done = run(*command.split(), "--library", "mistyped")
    assert (done.code, done.out) == (1, "")
    assert "there is no library at" in done.err
    assert list(tmp_path.iterdir()) == []


def test_the_command_lines_parts_are_pythons(run, photos):
    options = ["--region", "0,0.5,0.5,0.5", "--sketch", photos[2], "--weights", "sketch=3"]
    printed = run("search", photos[0], photos[1], *options, "--where", "width>150", "--json").json
    examples = [cisbop.Region(photos[0], 0, 0.5, 0.5, 0.5), photos[1]]
    hits = cisbop.Library().search(
        examples, sketch=photos[2], weights={"sketch": 3}, where="width>150"
    )
    assert [(hit["id"], hit["score"]) for hit in printed] == [(hit.id, hit.score) for hit in hits]
    assert len(hits) == 5
    assert run("search", photos[0], "--region", "1,2").code == 2


def test_a_pipe_gets_names_in_utf_8_whatever_the_code_page(photos):
    assert "写真" in process("list", PYTHONIOENCODING="cp1252").stdout.decode()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_paths_are_exact_and_a_line_break_cannot_pass_for_two_names(run, photos, tmp_path):
    odd = [tmp_path / "a" / os.fsdecode(name) for name in (b"caf\xe9.jpg", b"one\ntwo.jpg")]
    for seed, path in enumerate(odd, 30):
        photo(seed).save(path)
    run("index", "--workers", 0)
    names = set(map(os.fsencode, photos + odd))
    assert set(process("list", "-0").stdout.split(b"\0")) == {*names, b""}
    lines = process("search", odd[1], "--paths").stdout.splitlines()
    assert set(lines) == names - {os.fsencode(odd[1])}
    refused = run("list", "--paths")
    assert (refused.code, refused.out) == (1, "")
    assert "--null" in refused.err


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege on Windows")
def test_links_are_in_rank_order_and_replace_only_their_own(run, photos, tmp_path):
    album = tmp_path / "album"

    def links():
        return [str(path.readlink()) for path in sorted(album.glob("0*")) if path.is_symlink()]

    hits = run("search", photos[0], "--link-to", album, "--json").json
    assert links() == [hit["location"] for hit in hits]
    (album / "mine.jpg").symlink_to(photos[1])
    edited = sorted(album.glob("0*"))[-1]
    edited.unlink()
    edited.write_text("saved over the link by an editor")
    listed = run("list", "-n", 2, "--link-to", album, "--json").json
    assert links() == [entry["location"] for entry in listed]
    assert (album / "mine.jpg").is_symlink()
    assert run("search", photos[0], "--link-to", album).code == 0
    assert links() == [hit["location"] for hit in hits]
    assert edited.read_text() == "saved over the link by an editor"


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_a_terminal_gets_links_and_pictures(photos):
    import termios

    ours, theirs = os.openpty()
    termios.tcsetwinsize(ours, (40, 200))
    command = [sys.executable, "-m", "cisbop", "list", "-n", "1", "--show"]
    terminal = {"TERM": "xterm-256color", "COLORTERM": "truecolor", "NO_COLOR": ""}
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, env=os.environ | terminal) as child:
        os.close(theirs)
        drawn = b""
        with suppress(OSError):  # On Linux, this is how a terminal's output ends.
            while chunk := os.read(ours, 1 << 16):
                drawn += chunk
    os.close(ours)
    assert child.returncode == 0
    assert photos[-1].as_uri() in drawn.decode()
    assert drawn.decode().count("▀") > 50
