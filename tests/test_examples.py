import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.browser import Server

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"


@pytest.fixture
def example(indexed, tmp_path):
    """Run one against a copy of the library, and return the lines that it prints."""
    library, _ = indexed
    library.close()
    shutil.copytree(library.folder, os.environ["CISBOP_LIBRARY"])

    def example(name, *arguments):
        command = [sys.executable, EXAMPLES / name, *arguments]
        return subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()

    return example


def test_pandas_finds_the_grey_pictures(example):
    header, *rows = example("vectors_in_pandas.py")
    assert (header, len(rows)) == ("location,colourless", 5)
    # The sixth and seventh of the originals are grey.
    assert {int(Path(row.split(",")[0]).stem) % 7 for row in rows} <= {5, 6}


def test_faiss_gives_the_same_ranking(example):
    rows = [line.split("\t") for line in example("same_ranking_in_faiss.py")]
    ours, our_distances, theirs, their_distances = zip(*rows, strict=True)
    assert (len(rows), ours) == (10, theirs)
    assert [*map(float, our_distances)] == pytest.approx([*map(float, their_distances)], abs=1e-4)


def test_a_cue_of_ones_own_ranks(example, indexed, tmp_path):
    copy = shutil.copy(indexed[1][4], tmp_path / "copy.jpg")
    lines = example("own_cue.py", copy)
    assert (len(lines), lines[0]) == (5, f"{indexed[1][4]}\t0.000")


def test_the_shop_shows_the_librarys_hits_and_keeps_the_token(indexed):
    library, _ = indexed
    secret = {"CISBOP_TOKEN": "the-shops-own-secret"}
    with Server("serve", "--library", library.folder, env=secret) as api:
        command = [sys.executable, EXAMPLES / "shop.py", api.url, "0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=api.env) as shop:
            try:
                url = next(filter(None, (re.search(r"http://\S+", line) for line in shop.stderr)))[
                    0
                ]
                front, product, photo, absent = (
                    httpx.get(url + path, timeout=60)
                    for path in ("/", "/products/5", "/photos/5", "/products/999")
                )
            finally:
                shop.terminate()
    linked = [int(number) for number in re.findall(r"/products/(\d+)", product.text)]
    assert linked == [hit.id for hit in library.search(5, n=6)]
    assert (front.text.count("<img"), absent.status_code) == (24, 404)
    assert photo.content == library.preview(5)
    assert secret["CISBOP_TOKEN"] not in product.text


def test_the_design_makes_a_study(run, indexed, tmp_path):
    design, study = EXAMPLES / "design.toml", tmp_path / "study"
    assert (
        run("study", "create", study, "--design", design, "--library", indexed[0].folder).code == 0
    )
    run("study", "simulate", study)
    fits = run("study", "analyse", study, "--json").json["fits"]
    assert [fit["series"] for fit in fits] == ["thesis", "look"]
