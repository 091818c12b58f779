import subprocess
import sys

import numpy as np
import pytest

import cisbop
from cisbop.cues.cue import Batch
from cisbop.cues.registry import default_cues
from cisbop.errors import QueryError
from tests.photos import photo, write_photos

SCRIPT = """
import os, sys
import cisbop

def tint(pictures):
    return [[*picture.mean(axis=(0, 1)), picture.shape[0], os.getpid()] for picture in pictures]

cisbop.register(cisbop.Cue("tint", 5, tint, size=32, filters={"default": slice(0, 3)}))
with cisbop.Library(sys.argv[1]) as library:
    report = library.index(sys.argv[2], workers=3)
    seen = [library.vectors(entry.id)["tint"] for entry in library.entries()]
    (hit,) = library.search(1, n=1, cues="tint=2,chroma")
    print(report.added, {int(v[3]) for v in seen}, os.getpid() in {v[4] for v in seen}, *hit.cues)
"""


def test_a_script_with_its_own_cue_and_no_main_guard_indexes_on_workers(tmp_path):
    write_photos(tmp_path / "photos", 24)
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, tmp_path / "script.py", tmp_path / "library", tmp_path / "photos"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("24 {32} False tint chroma\n", "")


def test_an_installed_package_offers_a_cue_by_entry_point(tmp_path, monkeypatch, own_cues):
    (tmp_path / "my_cues.py").write_text(
        "import cisbop\nPEAK = cisbop.Cue('peak', 1, lambda batch: [[p.max()] for p in batch])\n"
    )
    (info := tmp_path / "my_cues-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: my-cues\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[cisbop.cues]\npeak = my_cues:PEAK\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert cisbop.describe(np.full((128, 128, 3), 9, np.uint8), "peak")["peak"].tolist() == [9]


@pytest.mark.parametrize("name", ["chroma", "look", "two words"])
def test_a_taken_or_unwritable_name_is_refused(name):
    with pytest.raises(QueryError, match="name"):
        cisbop.register(cisbop.Cue(name, 1, len))


@pytest.mark.parametrize(
    ("vector", "metric", "cause"),
    [
        ([1, 2, 3], "euclidean", r"shape \(1, 3\), not \(1, 2\)"),
        ([1, np.nan], "euclidean", "NaN"),
        ([1, 1], "intersection", "sum to 1"),
        ([2, -1], "intersection", "sum to 1"),
    ],
)
def test_a_cue_is_held_to_what_it_declares(vector, metric, cause):
    with pytest.raises(QueryError, match=cause):
        cisbop.Cue("mine", 2, lambda batch: [vector], metric=metric).describe(Batch([None]))


def test_no_vector_depends_on_its_batch():
    pictures = [cisbop.load(photo(seed, (150 + 40 * seed, 200))) for seed in range(7)]
    for cue in default_cues():
        alone = [cue.describe(Batch([picture]))[0] for picture in pictures]
        np.testing.assert_array_equal(cue.describe(Batch(pictures)), alone, cue.name)


def test_the_model_free_cues_fit_in_4_kb():
    assert sum(cue.length * np.dtype(cue.dtype).itemsize for cue in default_cues()) <= 4000
