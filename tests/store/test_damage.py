import os
import shutil
import time
from pathlib import Path

import numpy as np
import pytest

import cisbop
import cisbop.study
from cisbop.errors import LibraryError
from cisbop.search import ranking
from cisbop.store import checksums
from tests.photos import photo, write_photos
from tests.store.released import copy_with_pictures

DESIGN = Path(__file__).parents[2] / "examples" / "design.toml"
QUERIES = [
    cisbop.Query(like=(7,), cues="look"),
    cisbop.Query(like=(photo(5000, (24, 16)),), cues="thesis"),
    cisbop.Query(palette="brown=60,white"),
]


def answers(library):
    return library.preview(7, 64), [library.search(query, 100) for query in QUERIES]


def vectors(folder):
    return {path.name: path.read_bytes() for path in (folder / "vectors").iterdir()}


def overwrite(path, offset, data, *, silently):
    """Silent damage, as of a failing disk, leaves the modification time alone."""
    before = path.stat()
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns + (0 if silently else 10**9)))


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """A library with enough pictures to have bounds, and its answers."""
    folder = tmp_path_factory.mktemp("sound")
    write_photos(folder / "photos", 1030, size=(24, 16))
    with cisbop.Library(folder / "library") as library:
        library.index(folder / "photos", workers=0)
        return library.folder, answers(library)


@pytest.fixture
def folder(sound, tmp_path):
    return shutil.copytree(sound[0], tmp_path / "library")


@pytest.fixture
def as_if_large(monkeypatch):
    monkeypatch.setattr("cisbop.store.integrity.SMALL_BYTES", 0)


def test_a_checksum_notices_every_change_of_one_byte():
    row = np.random.default_rng(0).integers(256, size=64, dtype=np.uint8)
    changed = np.tile(row, (64, 255, 1))
    changed[np.arange(64), :, np.arange(64)] ^= np.arange(1, 256, dtype=np.uint8)
    assert checksums.compute(row, 64)[0] not in checksums.compute(changed, 64)


@pytest.mark.parametrize("seed", range(8))
def test_check_and_index_undo_any_changed_bytes(sound, folder, seed):
    random = np.random.default_rng(seed)
    kinds = ["vectors/*", "cache/bounds/*.codes", "cache/bounds/*.coder", "cache/previews/*/*"]
    chosen = {kinds[seed % 4], *random.choice(kinds, seed // 4 * 2)}
    paths = [random.choice(sorted(folder.glob(kind))) for kind in sorted(chosen)]
    # Asking for a preview replaces one of that size. A cue's two files of bounds count once.
    parts = {path.with_suffix("") for path in paths if path.suffix != ".jpg" or "-360" in path.name}
    for path in paths:
        offset = int(random.integers(path.stat().st_size))
        run = path.read_bytes()[offset : offset + random.choice([1, 2, 4096])]
        new = bytes(len(run)) if any(run) and random.random() < 0.5 else bytes(b ^ 255 for b in run)
        overwrite(path, offset, new, silently=random.random() < 0.5)
    with cisbop.Library(folder) as library:
        try:
            outcome = answers(library)
        except LibraryError as error:
            outcome = "damaged" in str(error) and "vectors/*" in chosen
        assert outcome is True or outcome == sound[1]
        assert len(library.check()) == len(parts)
        library.index(workers=0)
        assert (answers(library), library.check()) == (sound[1], [])
    assert vectors(folder) == vectors(sound[0])


@pytest.mark.parametrize("damage", ["cut", "deleted", "overwritten"])
def test_check_counts_the_damaged_rows_and_index_mends_just_those(filled, damage):
    expected = filled.search(photo(9), cues="thesis")
    filled.close()
    (path,) = (filled.folder / "vectors").glob("fourier-*")
    whole = path.read_bytes()
    path.unlink()
    if damage != "deleted":
        path.write_bytes(whole[:600] + (b"\xff" * (len(whole) - 600) if damage != "cut" else b""))
    with pytest.raises(LibraryError, match="run `cisbop check`"):
        filled.search(photo(9), cues="thesis")
    lost = 6 if damage == "deleted" else 4
    assert filled.check() == [f"{lost} vectors of fourier were lost or damaged"]
    assert filled.index(workers=0).updated == lost
    assert (filled.search(photo(9), cues="thesis"), filled.check()) == (expected, [])


def test_the_cache_may_be_deleted(sound, folder):
    shutil.rmtree(folder / "cache")
    with cisbop.Library(folder) as library:
        assert answers(library) == sound[1]
        assert library.check() == []
    assert len(list(folder.glob("cache/bounds/*"))) == len(list(sound[0].glob("cache/bounds/*")))


def test_check_names_damaged_caches(run, folder):
    for kind in ("cache/bounds/tones-*.coder", "cache/bounds/lines-*.codes", "cache/previews/*/*"):
        overwrite(next(folder.glob(kind)), 20, b"\x01\xfe", silently=True)
    outcome = run("check", "--json", "--library", folder)
    assert (outcome.code, sorted(outcome.json["problems"])) == (
        1,
        [
            "1 preview was damaged",
            "the search bounds of lines were damaged",
            "the search bounds of tones were damaged",
        ],
    )
    assert run("check", "--library", folder).code == 0


def test_zeroed_bounds_lose_no_hit_are_reported_and_are_rebuilt(sound, folder, caplog):
    for path in folder.glob("cache/bounds/tones-*.codes"):
        overwrite(path, 0, bytes(4096), silently=True)
    with cisbop.Library(folder) as library:
        assert answers(library) == sound[1]
        assert caplog.text.count("bounds of tones") == 1
        library.index(workers=0)
        assert library.check() == []


def test_a_large_file_that_was_written_to_stops_a_search_and_index_alone_mends_it(
    sound, folder, as_if_large
):
    overwrite(next(folder.glob("vectors/tones-*")), 300_000, b"\xff\xff", silently=False)
    with cisbop.Library(folder) as library:
        with pytest.raises(LibraryError, match="1 damaged vector of tones"):
            library.search(7)
        assert library.index(workers=0).updated == 1
        assert answers(library) == sound[1]


def test_silent_damage_that_would_cost_a_hit_stops_a_search(sound, folder, as_if_large):
    with cisbop.Library(folder) as library:
        row = library.entry(sound[1][1][0][0].id).row
    path = next(folder.glob("vectors/lines-*"))
    overwrite(path, row * (path.stat().st_size // 1030), b"\x70" * 8, silently=True)
    with cisbop.Library(folder) as library, pytest.raises(LibraryError, match="of lines"):
        library.search(7)


READERS = {
    "recall": lambda library, path: library.recall([cisbop.Round((1, 2), (1,))]),
    "a compiled search": lambda library, path: ranking.expect_many_searches() or library.search(7),
    "vectors": lambda library, path: library.vectors(library.entry(1)),
    "cue_vectors": lambda library, path: library.cue_vectors("lines", [1]),
    "an export": lambda library, path: library.export(path / "out.npz"),
    "a study": lambda library, path: cisbop.study.create(
        path / "study", DESIGN, library, trials=30
    ),
}


@pytest.mark.parametrize("reader", READERS)
def test_whatever_reads_a_silently_damaged_vector_is_stopped(folder, tmp_path, reader):
    path = next(folder.glob("vectors/lines-*"))
    row_bytes = path.stat().st_size // 1030
    overwrite(path, 0, b"\x11" * (row_bytes * 1030), silently=True)
    with cisbop.Library(folder) as library, pytest.raises(LibraryError, match="of lines"):
        READERS[reader](library, tmp_path)


def test_no_bound_is_made_from_a_damaged_vector(sound, folder, as_if_large):
    with cisbop.Library(folder) as library:
        row = library.entry(sound[1][1][0][0].id).row
    path = next(folder.glob("vectors/texture-*"))
    overwrite(path, row * (path.stat().st_size // 1030), b"\x50" * 64, silently=True)
    shutil.rmtree(folder / "cache")
    with cisbop.Library(folder) as library:
        library.index(workers=0)
        with pytest.raises(LibraryError, match="of texture"):
            library.search(7)


def test_an_open_library_notices_that_a_file_was_written_to(folder, monkeypatch):
    monkeypatch.setattr("cisbop.store.verifier._LOOK_SECONDS", 0)
    monkeypatch.setattr("cisbop.store.verifier._SHORTEST_PAUSE", 999)
    ranking.expect_many_searches()
    with cisbop.Library(folder) as library:
        library.search(7)
        overwrite(next(folder.glob("vectors/tones-*")), 300_000, b"\xff\xff", silently=False)
        with pytest.raises(LibraryError, match="1 damaged vector of tones"):
            library.search(7)


def test_a_process_that_keeps_running_finds_silent_damage_anywhere(
    folder, as_if_large, monkeypatch
):
    monkeypatch.setattr("cisbop.store.verifier._SHORTEST_PAUSE", 0)
    monkeypatch.setattr("cisbop.store.verifier._PAUSE_PER_SECOND_OF_WORK", 0)

    def keep_asking(library):
        for _ in range(3000):
            library.vectors(1)
            time.sleep(0.01)

    with cisbop.Library(folder) as library:
        library.vectors(1)
        overwrite(next(folder.glob("vectors/tones-*")), 300_000, b"\xff\xff", silently=True)
        with pytest.raises(LibraryError, match="vector of tones"):
            keep_asking(library)
    # It has left word for the next run, which would not have looked.
    assert cisbop.Library(folder).index(workers=0).updated == 1


def test_a_copy_with_new_dates_is_verified_only_once(sound, tmp_path, as_if_large, monkeypatch):
    copy = shutil.copytree(sound[0], tmp_path / "copy", copy_function=shutil.copy)
    read, of_file = [], checksums.of_file
    monkeypatch.setattr(checksums, "of_file", lambda at, *how: read.append(at) or of_file(at, *how))
    monkeypatch.setattr("cisbop.store.verifier._SHORTEST_PAUSE", 999)
    for is_first in (True, False):
        read.clear()
        with cisbop.Library(copy) as library:
            assert answers(library) == sound[1]
        assert any(path.parent.name == "vectors" for path in read) == is_first


def test_forget_does_not_hide_damage(filled, tmp_path):
    filled.index(write_photos(tmp_path / "other", 1, first=9), workers=0)
    overwrite(next(filled.folder.glob("vectors/tones-*")), 0, b"\x01", silently=True)
    filled.forget(tmp_path / "other")
    assert filled.check() == ["1 vector of tones was lost or damaged"]


def test_a_migration_does_not_take_plain_damage_for_sound(tmp_path):
    folder = copy_with_pictures(tmp_path)
    overwrite(next(folder.glob("vectors/chroma-*")), 0, b"\xff\xff", silently=True)
    next(folder.glob("vectors/lines-*")).unlink()
    with cisbop.Library(folder) as library:
        with pytest.raises(LibraryError, match="vector of chroma"):
            library.search(10, cues="thesis")
        assert sorted(library.check()) == [
            "1 vector of chroma was lost or damaged",
            "26 vectors of lines were lost or damaged",
        ]
