from cisbop.sources.listing import MOVED_MARK
from cisbop.stimuli.pictures import list_pictures
from tests.photos import write_photos


def test_stimuli_are_the_pictures_that_indexing_would_take(tmp_path):
    for folder in ("set", "@eaDir", "set/#recycle", "spare", "my.cisbop/vectors"):
        write_photos(tmp_path / folder, 1)
    (tmp_path / "spare" / MOVED_MARK).touch()
    (tmp_path / "my.cisbop" / "catalogue.sqlite").touch()
    assert [each.name for each in list_pictures(tmp_path)] == ["set/000.jpg"]
