import os
import shutil

import pytest

import cisbop
from cisbop import sources
from cisbop.errors import LibraryError
from cisbop.store import catalogue
from tests.photos import photo, write_photos
from tests.servers import ftp_server, http_server


def test_a_second_run_reads_only_what_changed(index, photos, monkeypatch):
    (photos / "film.mp4").write_bytes(b"\0\0\0\x18ftypmp42" + bytes(99))
    assert index(photos) == {"added": 4}
    reads, read = [], sources.read
    monkeypatch.setattr(sources, "read", lambda at, **how: reads.append(at) or read(at, **how))
    assert (index(), reads) == ({"unchanged": 4}, [])
    photo(50).save(photos / "001.jpg")
    (photos / "002.jpg").unlink()
    os.utime(photos / "003.jpg", (1, 1))
    assert index() == {"updated": 1, "removed": 1, "unchanged": 2}
    assert reads == [str(photos / "001.jpg"), str(photos / "003.jpg")]


def test_a_skipped_file_is_reported_until_it_is_mended(index, library, photos):
    whole = (photos / "000.jpg").read_bytes()
    index(photos)
    (photos / "000.jpg").write_bytes(whole[:2000])
    report = index()
    (skipped,) = library.status().skipped
    assert skipped.location == str(photos / "000.jpg")
    assert report == {"removed": 1, "unchanged": 3, "skipped": [vars(skipped)]}
    assert index() == {"unchanged": 3, "skipped": [vars(skipped)]}
    (photos / "000.jpg").write_bytes(whole)
    assert (index(), library.status().skipped) == ({"added": 1, "unchanged": 3}, [])


def test_exclusions_hold_until_they_are_cleared(index, photos):
    assert index(photos, exclude="000.*") == {"added": 3}
    assert index(exclude=["*.jpg"]) == {"removed": 3}
    assert index(photos) == {}
    assert index(exclude="") == {"added": 4}


def test_a_library_among_the_pictures_does_not_index_its_previews(photos):
    with cisbop.Library(photos / "library") as library:
        library.index(photos, workers=0)
        library.preview(1)
        assert library.index(workers=0).added == 0


def test_a_study_among_the_pictures_does_not_add_its_stimuli(index, run, library, photos):
    index(write_photos(photos, 20)[0].parent)
    (photos / "design.toml").write_text("trials = 4\n[[series]]\nranks = [1, 5]\ndistractor = 3")
    options = ["--design", photos / "design.toml", "--library", library.folder]
    assert run("study", "create", photos / "study", *options).code == 0
    assert index() == {"unchanged": 20}


def test_each_line_of_a_list_becomes_a_source(index, library, photos, tmp_path):
    (tmp_path / "list.txt").write_text(f"{photos / '000.jpg'}\n\n{photos / '001.jpg'}\n")
    assert (index(tmp_path / "list.txt"), len(library.status().sources)) == ({"added": 2}, 2)
    (tmp_path / "list.txt").write_text("\n")
    with pytest.raises(LibraryError, match="lists no locations"):
        index(tmp_path / "list.txt")


@pytest.mark.parametrize("serve", [http_server, ftp_server])
def test_a_server_is_downloaded_once_and_its_password_never_stored(library, photos, serve):
    with serve(photos, login=("ann", "hunter2")) as server:
        url = server.url.replace("://", "://ann:hunter2@")
        assert library.index(url, workers=1).added == 4
        assert library.index(url, workers=1).unchanged == 4
        assert set(server.downloads.values()) == {1}
    report = library.index()
    assert (report.offline, len(library)) == ([server.url], 4)
    stored = [path.read_bytes() for path in library.folder.rglob("*") if path.is_file()]
    assert not any(b"hunter2" in text for text in [*stored, repr(report).encode()])


def test_urls_that_differ_only_in_a_token_are_not_taken_for_one(library, photos):
    with http_server(photos) as server:
        urls = [f"{server.url}/000.jpg?token={token}" for token in ("hunter2", "hunter3")]
        with pytest.raises(cisbop.CisbopError, match=r"both http\S+/000.jpg without their tokens"):
            library.index(urls, workers=0)
        assert library.index(urls[0], urls[0], workers=0).added == 1


def test_a_folder_is_excluded_as_the_shell_completes_it(index, photos, monkeypatch):
    write_photos(photos / "old", 2, first=10)
    monkeypatch.chdir(photos.parent)
    assert index("photos", exclude="photos/old/") == {"added": 4}
    assert index(photos.rename(photos.with_name("renamed"))) == {"moved": 4}


def tint(version):
    def compute(batch):
        return [picture.mean(axis=(0, 1)) * version for picture in batch]

    return cisbop.register(cisbop.Cue("tint", 3, compute, version=version))


def test_a_new_cue_or_version_is_filled_in_by_the_next_run(index, library, photos, own_cues):
    index(photos)
    tint(1)
    with pytest.raises(LibraryError, match="no cue tint: run `cisbop index --cues tint`"):
        library.search(1, cues="tint")
    assert index() == {"updated": 4}
    first = library.vectors(1)["tint"]
    tint(2)
    with pytest.raises(LibraryError, match="version 1 of the cue tint"):
        library.search(1, cues="tint")
    assert index() == {"updated": 4}
    assert library.vectors(1)["tint"] == pytest.approx(2 * first)
    assert len(list((library.folder / "vectors").glob("tint-*"))) == 1


def test_pictures_without_a_cue_are_left_out_until_they_have_it(
    index, library, photos, own_cues, monkeypatch
):
    tint(1)
    index(photos)
    monkeypatch.setattr("cisbop.cues.registry._registered", {})
    write_photos(photos, 2, first=10)
    assert index() == {"added": 2, "unchanged": 4}
    tint(1)
    query = cisbop.Query(like=(1,), cues="tint")
    assert (len(library.search(query)), library.lacking(query), len(library.search(1))) == (3, 2, 5)
    assert library.status().cues["tint"].missing == 2
    assert index() == {"updated": 2, "unchanged": 4}
    assert len(library.search(query)) == 5


def test_a_cue_that_cannot_run_is_not_taken_on(index, library, photos, own_cues):
    index(photos)
    cisbop.register(cisbop.Cue("wrong", 2, lambda batch: [[1]], model=True))
    with pytest.raises(cisbop.CisbopError, match="shape"):
        index(cues="wrong")
    assert index() == {"unchanged": 4}


def test_a_model_runs_once_in_the_coordinator_and_is_never_swapped_unasked(
    library, photos, own_cues
):
    def model(version):
        where = lambda batch: [[os.getpid()]] * len(batch)  # noqa: E731
        cisbop.register(cisbop.Cue("model", 1, where, version=version, size=48, model=True))

    model("a")
    library.index(photos, workers=1)
    assert "model" not in library.status().cues
    assert library.index(cues="model", workers=1).updated == 4
    assert library.vectors(1)["model"] == os.getpid()
    model("b")
    with pytest.raises(LibraryError, match="another model"):
        library.index()
    assert library.index(cues="model", workers=0).updated == 4


def test_a_lost_vector_file_is_mended_and_never_padded(index, library, photos):
    index(photos)
    expected = library.vectors(3)
    library.close()
    next((library.folder / "vectors").glob("chroma-*")).write_bytes(b"")
    write_photos(photos, 1, first=9)
    assert index() == {"added": 1, "updated": 4}
    assert library.vectors(3)["chroma"].tolist() == expected["chroma"].tolist()


def test_the_work_of_a_run_grows_in_proportion_to_its_files(tmp_path, monkeypatch):
    """Counted in SQLite's own steps, on a file system that gives its folders no identity."""
    monkeypatch.setattr("cisbop.indexing.drives.folder_identity", lambda folder: None)
    (picture,), connect, steps = write_photos(tmp_path, 1, size=(24, 16)), catalogue.connect, []

    def counting(path):
        db = connect(path)
        db.set_progress_handler(lambda: steps.append(path), 100)
        return db

    monkeypatch.setattr(catalogue, "connect", counting)

    def work(count):
        (folder := tmp_path / str(count)).mkdir()
        with cisbop.Library(tmp_path / f"{count}.cisbop") as library:
            library.index(shutil.copy(picture, folder), folder, workers=0)
            for number in range(count):
                shutil.copy(picture, folder / f"copy {number}.jpg")
            library.index(workers=0)
            steps.clear()
            assert library.index(workers=0).unchanged == count + 1
        return len(steps)

    assert work(400) < 5 * work(100)
