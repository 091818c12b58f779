import pickle
import subprocess
import sys
import threading
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cisbop
from cisbop.errors import CisbopError, LibraryError, LimitError, PictureError, QueryError
from cisbop.indexing.item_changes import Delete, Put, SetMetadata
from cisbop.indexing.items import current_recipe, prepare_batch
from cisbop.search.bounds import BLOCK
from tests.photos import photo, write_photos
from tests.store.traces import all_bytes, jpeg


def metadata_of(library):
    return {entry.key: entry.metadata for entry in library.entries()}


def test_items_rank_as_the_same_files_would(library, filled_elsewhere):
    files, paths = filled_elsewhere
    assert all(library.put(path.name, path, {"n": n}) for n, path in enumerate(paths))
    hits = library.search("item:000.jpg")
    expected = files.search(paths[0])
    assert [(hit.key, hit.score) for hit in hits] == [(h.location[-7:], h.score) for h in expected]
    assert [hit.key for hit in library.search("item:000.jpg", where={"n": 3})] == ["003.jpg"]


@pytest.fixture
def filled_elsewhere(tmp_path):
    paths = write_photos(tmp_path / "photos", 5)
    with cisbop.Library(tmp_path / "files") as files:
        files.index(tmp_path / "photos", workers=0)
        yield files, paths


def test_repeating_a_write_does_no_harm(library):
    assert [library.put("a", jpeg(1), {"x": 1}) for _ in range(2)] == [True, False]
    first = library.entry("item:a")
    library.put("a", jpeg(1))
    assert library.entry("item:a") == first
    library.put("a", photo(2))
    assert (library.entry("item:a").id, metadata_of(library)) == (first.id, {"a": {"x": 1}})
    assert library.search(np.array(photo(2)), 1)[0].colours_shared > 99.9
    assert [library.delete("a"), library.delete("a"), len(library)] == [True, False, 0]


def test_metadata_is_merged_or_replaced(library):
    library.put("a", jpeg(1), {"x": 1, "y": "two"})
    library.set_metadata("a", {"y": None, "z": np.bool_(True)})
    assert metadata_of(library) == {"a": {"x": 1, "z": True}}
    library.put("a", jpeg(1), {"w": 0.5})
    assert (metadata_of(library), library.count({"w": 0.5}).pictures) == ({"a": {"w": 0.5}}, 1)


@pytest.mark.parametrize("key", ["../../up", "a/b\\c", "写真 #1?", " ", "item:x", "CON", "'; --"])
def test_a_key_is_any_text_and_never_a_path(library, tmp_path, key):
    library.put(key, jpeg(1))
    assert (library.entry(f"item:{key}").key, library.preview(1)[:2]) == (key, b"\xff\xd8")
    assert [path.name for path in tmp_path.iterdir()] == [library.folder.name]
    assert library.delete(key)


@pytest.mark.parametrize(
    ("key", "metadata"),
    [
        ("", None),
        (7, None),
        ("k" * 257, None),
        ("\ud800", None),
        ("a", {"x": [[1]]}),
        ("a", {"x": float("nan")}),
        ("a", {"x": 2**64}),
        ("a", {1: "x"}),
        ("a", {"x": "é" * 9000}),
        ("a", ["x"]),
    ],
)
def test_a_bad_key_or_metadata_is_refused_before_anything_is_written(library, key, metadata):
    with pytest.raises((QueryError, LimitError)):
        library.put(key, jpeg(1), metadata)
    assert not library.folder.exists()


def test_a_change_to_a_mistyped_library_creates_nothing(library):
    with pytest.raises(LibraryError, match="no library at"):
        library.delete("a")
    assert not library.folder.exists()


def prepare(library, *pictures):
    """As the server's workers do."""
    recipe = pickle.loads(pickle.dumps(current_recipe(library.store)))
    return prepare_batch(pictures, recipe)


def test_a_bad_change_fails_alone_in_its_batch(library):
    (prepared,) = prepare(library, jpeg(2))
    outcomes = library.write_items(
        [
            Put("a", jpeg(1), {"x": "x" * 9000}),
            Put("broken", jpeg(3)[:900]),
            SetMetadata("nobody", {"x": 1}),
            SetMetadata("a", {"y": "y" * 9000}),
            Put("b", pickle.loads(pickle.dumps(prepared))),
            Delete("b"),
            Put("c", prepared),
        ]
    )
    failures = [type(each) for each in outcomes if isinstance(each, CisbopError)]
    assert failures == [PictureError, QueryError, LimitError]
    assert metadata_of(library) == {"a": {"x": "x" * 9000}, "c": {}}
    assert (library.check(), len(library.preview("item:c")) > 0) == ([], True)


def test_pictures_prepared_together_are_as_those_prepared_alone(library):
    first, broken, last = prepare(library, jpeg(1), b"no picture", jpeg(2))
    assert isinstance(broken, PictureError)
    assert [first, last] == prepare(library, jpeg(1)) + prepare(library, jpeg(2))


def test_a_copy_outlasts_repairs_and_serves_later_cues(library, tmp_path, own_cues):
    library.put("a", photo(1, (2400, 1600)))
    library.index(write_photos(tmp_path / "photos", 1), workers=0)
    library.forget(tmp_path / "photos")
    assert library.check() == []
    cisbop.register(cisbop.Cue("tint", 3, lambda batch: [each.mean((0, 1)) for each in batch]))
    assert library.index(workers=0).updated == 1
    expected = np.array(photo(1)).mean((0, 1))
    assert library.vectors("item:a")["tint"] == pytest.approx(expected, abs=1)
    assert cisbop.load(library.read("item:a")).shape == (128, 192, 3)
    assert library.entry("item:a").width == 2400


def test_a_lost_copy_is_reported_and_a_put_restores_it(library):
    library.put("a", jpeg(1))
    (copy,) = (library.folder / "items").rglob("*.jpg")
    copy.write_bytes(copy.read_bytes().replace(b"JFIF", b"JFIG"))
    assert library.check() == ["the copy of item:a is lost or damaged: put that item again"]
    library.put("a", jpeg(1))
    assert library.check() == []


def test_a_copy_and_its_previews_go_with_the_last_item_that_has_the_picture(library):
    library.write_items([Put("a", jpeg(1)), Put("twin", jpeg(1)), Put("b", jpeg(2))])
    first = [library.read("item:a"), library.preview("item:a", 64)]
    second = [library.read("item:b"), library.preview("item:b", 64)]
    library.delete("a")
    assert all(trace in all_bytes(library.folder) for trace in [*first, *second])
    library.delete("twin")
    library.put("b", jpeg(3))
    assert not any(trace in all_bytes(library.folder) for trace in [*first, *second])


def test_space_is_reclaimed_in_time_but_not_at_each_deletion(library):
    def files():
        return frozenset((library.folder / "vectors").iterdir())

    library.write_items(Put(str(n), jpeg(n, (24, 16))) for n in range(40))
    kept = {n: library.vectors(f"item:{n}")["tones"].tolist() for n in range(35, 40)}
    before, versions = sum(path.stat().st_size for path in files()), {files()}
    for n in range(35):
        library.delete(str(n))
        versions.add(files())
    assert len(versions) == 3
    assert sum(path.stat().st_size for path in files()) == before * 8 // 40
    assert {n: library.vectors(f"item:{n}")["tones"].tolist() for n in kept} == kept
    assert library.check() == []


def test_bounds_keep_up_with_puts(library):
    finding, _ = prepared = prepare(library, jpeg(1, (24, 16)))[0]

    def puts(numbers):
        for n in numbers:
            content = finding.content._replace(hash=n.to_bytes(32))
            yield Put(
                str(n),
                prepared._replace(finding=replace(finding, content=content, hash=content.hash)),
            )

    for numbers in (range(BLOCK + 10), range(2000, 2010), range(3000, 3300)):
        library.write_items(puts(numbers))
        with library.store.reading() as view:
            assert 0 <= view.snapshot.rows - view.snapshot.cues["tones"].coded <= 10
            assert view.snapshot.bounds("tones")


def test_writes_go_on_during_a_run_in_another_process(library, tmp_path):
    write_photos(tmp_path / "photos", 12, size=(48, 32))
    script = """
import sys, cisbop
from cisbop.indexing import dispatch
from cisbop.workers import batches
dispatch._COMMIT_SECONDS, batches._BATCH_FILES = 0, 3
def pause(done, total):
    print(done, flush=True)
    input()
cisbop.Library(sys.argv[1]).index(sys.argv[2], workers=0, on_progress=pause)
"""
    command = [sys.executable, "-c", script, library.folder, tmp_path / "photos"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        for done in map(int, run.stdout):
            # The same content as a file that the run is yet to reach, and one of its own.
            library.put(f"same {done}", tmp_path / "photos" / "011.jpg")
            library.put(f"own {done}", jpeg(100 + done))
            assert library.search(jpeg(100 + done), 1)[0].key == f"own {done}"
            assert library.status().indexing
            run.stdin.write(b"\n")
            run.stdin.flush()
    assert (run.returncode, len(library), library.check()) == (0, 12 + 2 * 5, [])
    for path in (tmp_path / "photos").iterdir():
        assert library.vectors(path)["lines"] == pytest.approx(
            cisbop.describe(path)["lines"], abs=1e-2
        )


def test_writers_in_threads_queue_and_lose_nothing(library):
    pictures = prepare(library, *(jpeg(n, (24, 16)) for n in range(24)))

    def write(first):
        with cisbop.Library(library.folder) as own:
            for n in range(first, 24, 4):
                (own if first % 2 else library).write_items([Put(str(n), pictures[n])])

    threads = [threading.Thread(target=write, args=(first,)) for first in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for n, (finding, _) in enumerate(pictures):
        stored = library.vectors(f"item:{n}")["tones"]
        assert stored.astype("<f2").tobytes() == finding.vectors["tones"]


def test_any_sequence_of_batches_ends_as_a_dictionary_would(tmp_path_factory, monkeypatch):
    monkeypatch.setattr("cisbop.store.erasure._RECLAIM_AT_LEAST", 2)
    empty = cisbop.Library(tmp_path_factory.mktemp("none"))
    pictures = prepare(empty, *(jpeg(n, (24, 16)) for n in range(5)))
    change = st.tuples(st.sampled_from("abcd"), st.none() | st.integers(0, 4))

    @settings(max_examples=15)
    @given(st.lists(st.lists(change, min_size=1, max_size=5), min_size=2, max_size=6))
    def check(batches):
        with cisbop.Library(tmp_path_factory.mktemp("items")) as library:
            library.create()
            expected = {}
            for batch in batches:
                library.write_items(
                    Delete(key) if n is None else Put(key, pictures[n]) for key, n in batch
                )
                expected.update(batch)
                held = {key: pictures[n].finding for key, n in expected.items() if n is not None}
                assert {
                    entry.key: library.vectors(entry.id)["tones"].astype("<f2").tobytes()
                    for entry in library.entries()
                } == {key: finding.vectors["tones"] for key, finding in held.items()}
                copies = {path.stem for path in library.folder.glob("items/*/*")}
                assert copies == {finding.hash.hex() for finding in held.values()}
            assert library.check() == []

    check()
