import sys

import pytest

from cisbop.files import replacing, write_file


def test_a_failed_write_leaves_the_earlier_file_and_no_draft(tmp_path):
    write_file(path := tmp_path / ("a" * 240 + ".json"), b"earlier")

    def fail():
        with replacing(path) as draft:
            draft.write_bytes(b"half")
            raise OSError("the disk is full")

    with pytest.raises(OSError, match="full"):
        fail()
    assert {each: each.read_bytes() for each in tmp_path.iterdir()} == {path: b"earlier"}


@pytest.mark.skipif(sys.platform == "win32", reason="needs links and permissions")
def test_a_link_stays_a_link_and_a_private_file_private(tmp_path):
    (real := tmp_path / "real.json").touch(0o600)
    (link := tmp_path / "link.json").symlink_to(real)
    write_file(link, b"new")
    assert (link.is_symlink(), real.read_bytes(), real.stat().st_mode & 0o777) == (
        True,
        b"new",
        0o600,
    )
