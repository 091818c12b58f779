import numpy as np
import pytest

from cisbop.errors import SpreadsheetError
from cisbop.spreadsheets import read_table

HEADER = ("a", "b", "similarity")
CLEAN = "a,b,similarity\ncrème.jpg,niño 2.jpg,0.5\nplain.jpg,crème.jpg,4.833\n"
GERMAN = "a;b;similarity\r\ncrème.jpg;niño 2.jpg;0,5\r\nplain.jpg;crème.jpg;4,833\r\n"
SAVED = {
    "clean": CLEAN.encode(),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "german excel": GERMAN.encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "title": f'Ratings; "final", a, b\n\n{CLEAN}'.encode(),
    "sep line": f"sep=;\n{GERMAN}".encode(),
    "header case": CLEAN.replace("a,b,similarity", " A , B ,Similarity ").encode(),
    "empty rows": CLEAN.replace("\n", "\n,,\n \n").encode(),
    "extra column": CLEAN.replace("\n", ',"x, ""y"""\n').encode(),
    "empty column": CLEAN.replace("\n", ",\n").encode(),
    "no last line end": CLEAN.strip().encode(),
    "joined": CLEAN.replace("0.5\n", "0.5\na,b,similarity\n").encode(),
    "write.csv2": '"";"a";"b";"similarity"\n"1";"crème.jpg";"niño 2.jpg";0,5\n'
    '"2";"plain.jpg";"crème.jpg";4,833\n'.encode(),
    "write.table": '"a" "b" "similarity"\n"1" "crème.jpg" "niño 2.jpg" 5e-01\n'
    '"2" "plain.jpg" "crème.jpg" 4.833\n'.encode(),
}


@pytest.fixture
def read(tmp_path):
    def read(content, *headers):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, *headers or [HEADER])

    return read


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, form):
    table = read(SAVED[form])
    assert table.texts("a") == ["crème.jpg", "plain.jpg"]
    assert table.texts("b") == ["niño 2.jpg", "crème.jpg"]
    assert table.numbers("similarity").tolist() == [0.5, 4.833]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\nx,y\n", "needs the columns a,b,similarity"),
        ("a,b,similarity\n", "no rows"),
        ("a,b,similarity,B\nx,y,1,z\n", "line 1: it needs one column named b"),
        ("a,b,similarity\nx,y,1\nx,z,0,5\n", "line 3: more cells"),
        ('a,b,similarity\nx,y,1\nx,"z,2\nw,z,3\n', "line 3: a quote is never closed"),
        ("a,b,similarity\nx,y,1\nx\0,z,2\n", "line 3: a null character"),
        ("title\n\na,b,similarity\n\nx,y,high\n", "line 5: similarity 'high' is not a number"),
        ('a,b,similarity\n"x\nx",y,1\nx,z,inf\n', "line 4: similarity 'inf' is not a number"),
        ('a,b,similarity\nx,y,7\nx,z,"1,234"\n', "line 3: similarity '1,234' may have a decimal"),
        (b"PK\3\4", "is a workbook"),
    ],
)
def test_a_fault_is_named_with_its_line(read, content, message):
    with pytest.raises(SpreadsheetError, match=message):
        read(content).numbers("similarity")


def test_a_header_of_two_kinds_is_refused(read):
    with pytest.raises(SpreadsheetError, match="keep one set of columns"):
        read("a,b,similarity,picture,label\n1,2,3,4,5\n", HEADER, ("picture", "label"))


def test_missing_values_are_nan(read):
    table = read("a,b,similarity\nx,y,NA\nx,z,\nx,w\ny,z,2\n")
    assert table.missing("similarity").tolist() == [True, True, True, False]
    np.testing.assert_array_equal(table.numbers("similarity"), [np.nan] * 3 + [2])


def test_exported_trials_survive_a_spreadsheet(read):
    table = read("Participant;Chose Target;rank\n'=1+1;WAHR;2,0\nb;0;20\n", ("chose_target",))
    assert table.texts("participant") == ["=1+1", "b"]
    assert table.flags("chose_target").tolist() == [True, False]
    assert table.counts("rank").tolist() == [2, 20]
    with pytest.raises(SpreadsheetError, match="line 2: rank '2,0' is not 1 or 0"):
        table.flags("rank")


@pytest.mark.parametrize(
    ("labels", "encoding", "rows"),
    [
        (["Küste", "KÜSTE"], "cp1252", 2),
        (["forêt", "désert"], "cp1252", 20),
        (["Küste", "forêt"], "utf-8", 2),
        (["море", "пустыня"], "utf-16", 20),
        (["δ", "a"], "utf-8", 1),
        (["5°", "b"], "utf-8", 1),
        (["5°", "b"], "cp1252", 1),
    ],
)
def test_labels_keep_their_letters(read, labels, encoding, rows):
    lines = [f"{number}.jpg,{label}" for number, label in enumerate(labels * rows)]
    table = read("\n".join(["picture,label", *lines]).encode(encoding), ("picture", "label"))
    assert table.texts("label") == labels * rows
