import io
import shutil

import pytest

import cisbop
from cisbop.errors import LibraryError
from tests.photos import write_photos


def traces(library, text):
    files = [path for path in library.folder.rglob("*") if path.is_file()]
    return [path for path in files if text.encode() in path.read_bytes()]


def backup(index, photos, name):
    """Copy a drive, unplug it, and index the copy."""
    copy = shutil.copytree(photos, photos.with_name(name))
    photos.rename(photos.with_name(f"{photos.name} unplugged"))
    assert index(copy)["moved"] == 4
    return copy


def test_any_folder_or_picture_can_be_forgotten(index, library, photos, held):
    write_photos(photos / "private", 2, first=10)
    write_photos(photos / "private too", 1, first=20)
    index(photos, photos / "private" / "010.jpg")
    assert (library.forget(photos / "private"), library.forget(photos / "000.jpg")) == (2, 1)
    assert held() == [*(f"photos/00{n}.jpg" for n in (1, 2, 3)), "photos/private too/020.jpg"]
    assert [source.location for source in library.status().sources] == [str(photos)]
    assert not traces(library, "010.jpg")
    with pytest.raises(LibraryError, match="is not a source, or a folder or picture in one"):
        library.forget(photos / "priv")


def test_forgetting_what_is_still_there_says_that_it_will_return(index, run, library, photos):
    index(photos)
    outcome = run("forget", photos / "000.jpg", "--library", library.folder)
    assert "Forgot 1 picture" in outcome.err
    assert "--exclude" in outcome.err
    assert index() == {"added": 1, "unchanged": 3}


def test_a_list_is_forgotten_in_one_step(index, run, library, photos, tmp_path, monkeypatch):
    paths = sorted(map(str, photos.iterdir()))
    (tmp_path / "list.txt").write_text("\n".join([*paths[:2], str(tmp_path / "never indexed")]))
    index(tmp_path / "list.txt", paths[2:])
    assert library.forget(tmp_path / "list.txt") == 2
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("\n".join(paths).encode())))
    assert run("forget", "-", "--library", library.folder, "--json").json == {"removed": 2}
    assert library.status().sources == []


def test_forgetting_a_backup_leaves_its_original(index, run, library, photos, tmp_path):
    index(photos)
    entries, preview = [entry[:2] for entry in library.entries()], library.preview(1)
    write_photos(photos, 1, first=10)
    copy = backup(index, photos, "spare disk")
    outcome = run("forget", copy, "--library", library.folder)
    assert f"{photos} had held 4 pictures" in outcome.err
    assert ([entry[:2] for entry in library.entries()], library.preview(1)) == (entries, preview)
    assert not traces(library, "spare disk")
    assert index() == {"offline": [str(photos)]}
    (tmp_path / "photos unplugged").rename(photos)
    assert index() == {"unchanged": 4, "added": 1}


def test_each_backup_of_a_backup_gives_way_to_the_one_before(index, library, photos, held):
    index(photos)
    second = backup(index, first := backup(index, photos, "first"), "second")
    for forgotten, kept in [(second, "first"), (first, "photos")]:
        assert library.forget(forgotten) == 4
        assert held() == [f"{kept}/00{n}.jpg" for n in range(4)]
    assert (library.forget(photos), held(), library.status().sources) == (4, [], [])


@pytest.mark.parametrize("how", ["forgotten", "seen again and emptied"])
def test_an_original_that_is_known_to_be_gone_does_not_return(index, library, photos, held, how):
    index(photos)
    copy = backup(index, photos, "new disk")
    if how == "forgotten":
        assert library.forget(photos) == 0
    else:
        photos.with_name("photos unplugged").rename(photos)
        index()
        library.forget(list(photos.iterdir()))
    assert (library.forget(copy), held()) == (4, [])


def test_a_cue_can_be_forgotten_unless_every_library_has_it(index, run, library, photos, own_cues):
    cisbop.register(cisbop.Cue("tint", 1, lambda batch: [[1]] * len(batch), model=True))
    index(photos, cues="tint")
    assert run("forget", "--cue", "tint", "--library", library.folder).code == 0
    assert (index(), "tint" in library.status().cues) == ({"unchanged": 4}, False)
    assert not list(library.folder.rglob("tint*"))
    for cue, message in [("chroma", "every library needs"), ("tint", "no cue tint")]:
        with pytest.raises(LibraryError, match=message):
            library.forget(cue=cue)
    for source, cue in [((), None), (photos, "tint")]:
        with pytest.raises(LibraryError, match="either"):
            library.forget(source, cue=cue)
