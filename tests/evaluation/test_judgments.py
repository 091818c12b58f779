import unicodedata

import numpy as np
import pytest

from cisbop.errors import CisbopError
from cisbop.evaluation.loading import PictureFolder, read_judgments

PAIRS, LABELS, TRIPLETS = "a,b,similarity", "picture,label", "query,chosen,other,count"
CAFE = unicodedata.normalize("NFD", "café 1.jpg")


@pytest.fixture
def read(tmp_path, write):
    (tmp_path / "pictures" / "sub").mkdir(parents=True)
    for name in ("a.jpg", "b.jpg", "c.jpg", "c.png", "sub/d.jpg", CAFE):
        (tmp_path / "pictures" / name).touch()
    return lambda header, *rows: read_judgments(
        write(header, [[row] for row in rows]), PictureFolder(tmp_path / "pictures")
    )


def test_spellings_of_one_file_are_one_picture(read):
    pairs, sheet = read(PAIRS, "A.JPG,sub\\d.jpg,1", "./a.jpg,b,2", "café\xa01.jpg,sub/d.jpg,3")
    assert sheet.names == ["a.jpg", "b.jpg", CAFE, "sub/d.jpg"]
    assert (pairs.a.tolist(), pairs.b.tolist()) == ([0, 0, 2], [3, 1, 3])


def test_a_name_without_extension_is_the_picture_and_not_its_sidecar_or_a_folder(read, tmp_path):
    for name in ("b.xmp", "sub.jpg"):
        (tmp_path / "pictures" / name).touch()
    assert read(PAIRS, "b,sub,1", "a,sub,2")[1].names == ["a.jpg", "b.jpg", "sub.jpg"]


def test_rows_that_judge_nothing_are_left_out_and_named(read):
    pairs, sheet = read(PAIRS, "a,b,1", "a,c.png,NA", "c.jpg,c.jpg,9", "b,sub/d,2")
    assert pairs.similarity.tolist() == [1, 2]
    assert sheet.names == ["a.jpg", "b.jpg", "sub/d.jpg"]
    assert "line 3, as it has no value for similarity" in sheet.notes[0]
    assert "line 4, as it compares a picture with itself" in sheet.notes[1]


def test_labels_ignore_case_and_a_repeated_row(read):
    labels, _ = read(LABELS, "b,Old Town", "a,old  town", "c.jpg,3", "c.png,3.0", "b,Old Town")
    assert labels.classes.tolist() == [1, 1, 0, 0]


def test_without_counts_each_row_is_one_vote(read):
    assert read("query,chosen,other", "a,b,c.jpg")[0].votes.tolist() == [1]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ((PAIRS, "a,b,1", "a,z.jpg,2"), "line 3: there is no picture 'z.jpg'"),
        ((PAIRS, "a,sub,1"), "line 2: there is no picture 'sub'"),
        ((PAIRS, "a,c,1"), "line 2: 'c' may be c.jpg or c.png"),
        ((PAIRS, "a,b,1", "a,c.jpg,1"), "similarities that differ"),
        ((PAIRS, "a,b,NA"), "every row has no value for similarity"),
        ((LABELS, "a,x", "b,x", "a,y"), "line 4: a.jpg is labelled 'y', but 'x' on line 2"),
        ((LABELS, "a,x", "b,x"), "two labels or more"),
        ((LABELS, "a,x", "b,y"), "two pictures with one"),
        ((TRIPLETS, "a,b,c.jpg,-1"), "line 2: count '-1' is not a whole number"),
        ((TRIPLETS, "a,b,c.jpg,0"), "every count is 0"),
    ],
)
def test_a_fault_is_named(read, lines, message):
    with pytest.raises(CisbopError, match=message):
        read(*lines)


@pytest.mark.parametrize("odd", [("B.jpg", "sub/d", "a.jpg"), ("2", "3", "1")])
def test_the_odd_one_is_given_by_its_name_or_its_place(read, odd):
    rows = [f"a,b,sub/d,{cell},{count}" for count, cell in enumerate(odd, 1)]
    votes, _ = read("a,b,c,odd,count", *rows)
    assert np.transpose(votes).tolist() == [[1, 2, 0, 1], [2, 0, 1, 2], [0, 1, 2, 3]]
    with pytest.raises(CisbopError, match=r"line 3: odd 'c\.png' is none of"):
        read("a,b,c,odd", "a,b,sub/d,a", "a,b,sub/d,c.png")
