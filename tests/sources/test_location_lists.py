import os
import sys

import pytest

from cisbop.errors import SourceError
from cisbop.sources import is_list, read_list

LINES = ["/photos/été 1.jpg", "C:\\Фото\\写真.png", "https://me:pw@example.org/a.jpg?token=t"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", " \t\n\n"])
@pytest.mark.parametrize("quote", ["", '"', "'"])
def test_a_list_reads_the_same_however_it_was_saved(encoding, ending, quote):
    text = "".join(quote + line + quote + ending for line in LINES)
    assert read_list(text.encode(encoding)) == LINES


def test_the_output_of_find_with_null_characters_is_a_list():
    assert read_list(b"./first.jpg\0./b\x0c.jpg\0") == ["./first.jpg", "./b\x0c.jpg"]
    assert read_list(b"a\0a/b.jpg\0") == ["a", "a/b.jpg"]


@pytest.mark.parametrize("name", ["δ.jpg", "5°.jpg"])
def test_a_short_list_in_utf_8_is_not_garbled(name):
    assert read_list(name.encode()) == [name]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_without_its_mark_is_not_read_as_single_letters(encoding):
    with pytest.raises(SourceError, match="save it as UTF-8"):
        read_list("/photos/a.jpg\n".encode(encoding))


def test_a_list_in_a_windows_code_page_names_the_files_that_exist(tmp_path):
    (tmp_path / "café.jpg").touch()
    path = str(tmp_path / "café.jpg")
    assert read_list(f"{path}\r\n".encode("cp1252")) == [path]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such names")
def test_spaces_and_quotes_that_belong_to_a_name_are_kept(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("trip ", "'best'"):
        (tmp_path / name).mkdir()
    assert read_list(b"trip \n'best'\n") == ["trip ", "'best'"]


def test_a_file_url_becomes_its_path(tmp_path):
    path = tmp_path / "été #1.jpg"
    assert list(map(os.path.normpath, read_list(path.as_uri().encode()))) == [str(path)]


def test_only_a_local_text_file_is_a_list(tmp_path):
    (tmp_path / "a.TXT").touch()
    (tmp_path / "a.jpg").touch()
    (tmp_path / "folder.txt").mkdir()
    assert is_list(tmp_path / "a.TXT")
    assert not any(is_list(tmp_path / name) for name in ("a.jpg", "folder.txt", "missing.txt"))
    assert not is_list("http://example.org/a.txt")
