import pytest

from cisbop.decoding.formats import HEAD_BYTES, format_of, is_picture
from tests.decoding.samples import saved
from tests.photos import photo


@pytest.mark.parametrize(
    "kind", ["AVIF", "BMP", "GIF", "HEIF", "ICO", "JPEG", "JXL", "PNG", "TIFF", "WEBP"]
)
def test_content_tells_the_format_whatever_the_name(kind):
    head = saved(photo(0, (32, 32)), kind)[:HEAD_BYTES]
    assert format_of(head) == kind
    assert is_picture(head, "notes.txt")


@pytest.mark.parametrize(
    "head",
    [
        b"\0\0\0\x18ftypmp42\0\0\0\0mp42isom",
        b"\0\0\x01\0ftypisom\0\0\x02\0isomhvc1",
        b"\0\0\0\x14ftypqt  \0\0\0\0qt  ",
        b"RIFF\0\0\0\0AVI LIST",
        b"\0\0\x01\xba\x44\0\x04\0\x04\x01",
        b"%!PS-Adobe-3.0 EPSF-3.0",
        b"BMW service history, 2004 to 2019",
        b"",
    ],
)
def test_videos_and_other_files_are_no_pictures(head):
    assert not is_picture(head, "holiday.jpg/file")


@pytest.mark.parametrize("name", ["a.jpg", "A.JPEG", "a.b.HeIc", "DSC_0001.NEF"])
def test_a_broken_file_named_as_a_picture_is_read_so_that_it_is_reported(name):
    assert is_picture(b"<html>", name)
