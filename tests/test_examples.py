import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

import cisbop
from tests.browser import Server
from tests.photos import photo, write_photos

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


@pytest.mark.usefixtures("tiny_models")
def test_the_shop_pushes_its_products_and_shows_similar_ones_in_stock(tmp_path, library):
    paths = write_photos(tmp_path / "photos", 12)
    paths[1].rename(paths[1].with_name("001 <&#>.jpg"))
    for seed, name in enumerate(["001 <&#>-red", "002-red", "002-red-2", "004-pink"], 20):
        photo(seed).save(tmp_path / "photos" / f"{name}.jpg")
    library.index(cues="best", workers=0)
    secrets = {"CISBOP_TOKEN": "a-secret-to-read", "CISBOP_WRITE_TOKEN": "a-secret-to-write"}
    with Server("serve", "--library", library.folder, env=secrets) as api:
        shop = [sys.executable, EXAMPLES / "shop.py"]
        subprocess.run([*shop, "push", tmp_path / "photos", api.url], env=api.env, check=True)
        command = [*shop, "serve", tmp_path / "photos", api.url, "0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=api.env) as site:
            try:
                (url,) = next(filter(None, (re.findall(r"http://\S+", x) for x in site.stderr)))
                front, product, image, absent = (
                    httpx.get(url + path, timeout=60)
                    for path in ("/", "/products/001%20%3C%26%23%3E", "/photos/005", "/products/9")
                )
            finally:
                site.terminate()
    variants, similar = (
        re.findall(r'/products/([^"]+)"', part) for part in product.text.split("<h2>")[1:]
    )
    best = {}
    for hit in library.search("item:001 <&#>", 16, cues="best", where="in_stock=true"):
        best.setdefault(hit.metadata["product"], hit.key)
    best.pop("001 <&#>", None)
    assert (variants, similar) == (["001%20%3C%26%23%3E-red"], [*best.values()][:6])
    assert (front.text.count("<img"), absent.status_code) == (16, 404)
    assert image.content == paths[5].read_bytes()
    assert "<&" not in product.text
    assert "a-secret" not in product.text


def test_a_simulated_study_of_120_stimuli_teaches_a_metric(example, tmp_path):
    paths = write_photos(tmp_path / "stimuli", 120)
    before, after, *hits = (
        line.split("\t") for line in example("learn_a_metric.py", "stimuli", "out")
    )
    assert after[1] == "agreement (simulated votes)"
    assert float(after[2]) > float(before[2]) + 0.05
    distances = cisbop.distance(paths[0], paths[1:], tmp_path / "out" / "simulated.metric")
    assert [location for location, _ in hits] == [
        str(paths[1 + at]) for at in distances.argsort()[:5]
    ]
    assert all((tmp_path / "out" / name).stat().st_size for name in ("map.png", "agreement.png"))


def test_the_design_makes_a_study(run, indexed, tmp_path):
    design, study = EXAMPLES / "design.toml", tmp_path / "study"
    assert (
        run("study", "create", study, "--design", design, "--library", indexed[0].folder).code == 0
    )
    run("study", "simulate", study)
    fits = run("study", "analyse", study, "--json").json["fits"]
    assert [fit["series"] for fit in fits] == ["thesis", "look"]
