import json
import os
import sys

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import cisbop
from cisbop.errors import CisbopError
from tests.photos import write_photos


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr("cisbop.export.vector_files._CHUNK", 7)


def stored(library, cue):
    return [library.vectors(entry.id)[cue] for entry in library.entries()]


def test_parquet_holds_locations_hashes_vectors_and_versions(indexed, tmp_path):
    library, paths = indexed
    assert library.export(tmp_path / "out.parquet") == 60
    frame = pd.read_parquet(tmp_path / "out.parquet")
    assert frame["location"].tolist() == [str(path) for path in paths]
    assert frame["hash"].tolist() == [entry.hash.hex() for entry in library.entries()]
    metadata = json.loads(pq.read_schema(tmp_path / "out.parquet").metadata[b"cisbop"])
    assert (metadata["format"], metadata["display"]["name"]) == (1, "linearised")
    assert metadata["cues"].keys() == cisbop.describe(paths[0]).keys()
    assert metadata["cues"]["chroma"] == {"version": "1"}
    for cue in metadata["cues"]:
        np.testing.assert_array_equal(np.stack(frame[cue]), stored(library, cue))


def test_npz_loads_without_pickle(indexed, tmp_path):
    library, paths = indexed
    library.export(tmp_path / "out.npz", cues="chroma,fourier")
    with np.load(tmp_path / "out.npz") as arrays:
        assert set(arrays) == {"location", "hash", "metadata", "chroma", "fourier"}
        assert arrays["location"].tolist() == [str(path) for path in paths]
        np.testing.assert_array_equal(arrays["fourier"], stored(library, "fourier"))


def test_csv_has_named_bins_and_loses_no_precision(indexed, run, tmp_path):
    library, _ = indexed
    done = run("export", tmp_path / "out.csv", "--cues", "chroma", "--library", library.folder)
    assert (done.code, done.err) == (0, f"Wrote 60 pictures to {tmp_path / 'out.csv'}.\n")
    frame = pd.read_csv(tmp_path / "out.csv")
    assert (frame.columns[0], frame.columns[5]) == ("location", "chroma_ring0_hue0")
    np.testing.assert_array_equal(frame.iloc[:, 5:].astype("f4"), stored(library, "chroma"))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
@pytest.mark.parametrize("read", [pd.read_csv, pd.read_parquet])
def test_any_name_stays_text(library, tmp_path, read):
    (path,) = write_photos(tmp_path / "photos", 1)
    path.rename(path.with_name('=1+1,"写真"\n' + os.fsdecode(b"\xe9.jpg")))
    library.index(path.parent, workers=0)
    library.export(out := tmp_path / f"out.{read.__name__.removeprefix('read_')}")
    assert read(out)["location"].tolist() == [f'{path.parent}/=1+1,"写真"\n\\xe9.jpg']


def test_pictures_without_a_cue_are_left_out_and_counted(run, tmp_path, own_cues, monkeypatch):
    one = cisbop.register(cisbop.Cue("one", 1, lambda batch: [[1]] * len(batch)))
    write_photos(tmp_path / "photos", 3)
    run("index", tmp_path / "photos", "--workers", 0)
    monkeypatch.setattr("cisbop.cues.registry._registered", {})
    write_photos(tmp_path / "photos" / "new", 2, first=3)
    run("index", "--workers", 0)
    run("export", tmp_path / "out.csv")
    table = pd.read_csv(tmp_path / "out.csv")
    assert (len(table), "one_0" in table) == (5, False)
    cisbop.register(one)
    assert "left out 2 pictures" in run("export", tmp_path / "out.csv").err
    assert pd.read_csv(tmp_path / "out.csv")["one_0"].tolist() == [1, 1, 1]
    run("export", tmp_path / "out.csv", "--cues", "thesis", "--under", tmp_path / "photos" / "new")
    assert len(pd.read_csv(tmp_path / "out.csv")) == 2
    assert "no picture lies under" in run("export", tmp_path / "out.csv", "--under", "typo").err
    assert len(pd.read_csv(tmp_path / "out.csv")) == 2


def test_a_failed_export_leaves_the_old_file(indexed, library, tmp_path, monkeypatch):
    (tmp_path / "out.parquet").write_text("old")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    for source, name, cause in [
        (indexed[0], "out.parquet", r'pip install ".\[parquet\]"'),
        (indexed[0], "out.xlsx", r"\.parquet, \.npz, \.csv"),
        (library, "out.parquet", "no pictures"),
    ]:
        with pytest.raises(CisbopError, match=cause):
            source.export(tmp_path / name)
    assert [path.read_text() for path in tmp_path.glob("out*")] == ["old"]


def test_an_export_replaces_no_table_but_its_own(indexed, tmp_path):
    (answers := tmp_path / "answers.csv").write_text("picture,label\n")
    with pytest.raises(CisbopError, match="no export of vectors"):
        indexed[0].export(answers)
    assert answers.read_text() == "picture,label\n"
