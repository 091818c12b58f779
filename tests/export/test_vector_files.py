import json
import os
import sys

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import cisbop
from cisbop.errors import CisbopError
from cisbop.search.terms import resolve
from tests.photos import photo, write_photos
from tests.store.released import RELEASED, copy_library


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
    assert metadata["cues"]["chroma"] == {"version": library.status().cues["chroma"].version}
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
        (indexed[0], "out.parquet", r"pip install .*pyarrow"),
        (indexed[0], "out.xlsx", r"\.parquet, \.npz, \.csv"),
        (library, "out.parquet", "no library"),
    ]:
        with pytest.raises(CisbopError, match=cause):
            source.export(tmp_path / name)
    assert [path.read_text() for path in tmp_path.glob("out*")] == ["old"]


def test_an_export_replaces_no_table_but_its_own(indexed, tmp_path):
    (answers := tmp_path / "answers.csv").write_text("picture,label\n")
    with pytest.raises(CisbopError, match="no export of vectors"):
        indexed[0].export(answers)
    assert answers.read_text() == "picture,label\n"


def test_a_filter_that_is_named_is_applied(indexed, tmp_path):
    library, _ = indexed
    cues = "fourier:low,chroma:hue,fourier"
    library.export(tmp_path / "out.npz", cues=cues)
    library.export(tmp_path / "out.csv", cues=cues)
    frame = pd.read_csv(tmp_path / "out.csv")
    with np.load(tmp_path / "out.npz") as arrays:
        assert arrays["fourier"].shape == (60, 126)
        for term in resolve(cues)[:2]:
            expected = term.view(np.array(stored(library, term.cue.name)))
            assert expected.shape[1] < term.cue.length
            np.testing.assert_allclose(arrays[term.label], expected, rtol=1e-6)
            np.testing.assert_allclose(frame.filter(like=f"{term.label}_"), expected, rtol=1e-6)


def test_items_bring_their_keys_and_metadata(library, tmp_path):
    library.index(write_photos(tmp_path / "photos", 1), workers=0)
    library.put("=sku/1", photo(1), metadata={"price": 2.5})
    for suffix in ("parquet", "npz", "csv"):
        library.export(tmp_path / f"out.{suffix}", cues="lines")
    with np.load(tmp_path / "out.npz") as arrays:
        tables = {
            "=sku/1": [dict(arrays), pd.read_parquet(tmp_path / "out.parquet").fillna("")],
            "'=sku/1": [pd.read_csv(tmp_path / "out.csv", keep_default_na=False)],
        }
    for key, some in tables.items():
        for table in some:
            rows = set(zip(table["key"], table["item_metadata"], strict=True))
            assert rows == {("", ""), (key, '{"price": 2.5}')}


def test_the_released_library_is_exported_as_it_was_then(tmp_path):
    with cisbop.Library(copy_library(tmp_path)) as library:
        library.export(tmp_path / "export.npz", cues="thesis")
        for name in ("export.csv", "export.parquet"):
            library.export(tmp_path / name, cues="chroma")
    assert (tmp_path / "export.csv").read_bytes() == (RELEASED / "export.csv").read_bytes()
    now, then = (pq.read_table(folder / "export.parquet") for folder in (tmp_path, RELEASED))
    assert now.equals(then, check_metadata=True)
    with np.load(tmp_path / "export.npz") as now, np.load(RELEASED / "export.npz") as then:
        np.testing.assert_equal(dict(now), dict(then))


def test_damaged_vectors_are_not_exported(library, tmp_path):
    library.index(write_photos(tmp_path / "photos", 20), workers=0)
    library.close()
    (path,) = (library.folder / "vectors").glob("lines-*")
    before = path.stat()
    path.write_bytes(path.read_bytes()[:-2] + b"\1\2")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(CisbopError, match="cisbop check"):
        library.export(tmp_path / "out.npz")
