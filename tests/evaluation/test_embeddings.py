import numpy as np
import pytest

import cisbop
from cisbop.assessment import evaluate
from cisbop.errors import JudgmentError
from cisbop.evaluation import evaluate_dataset, load_dataset
from tests.photos import photo

NAMES = [f"{n:03}.jpg" for n in range(28)]
ORIGINALS = np.eye(7)[np.arange(28) % 7]


@pytest.fixture
def score(pictures, labels):
    dataset = load_dataset(pictures, labels, [], workers=0)
    return lambda embeddings: evaluate_dataset(dataset, embeddings=embeddings, resamples=0).results


def test_a_cue_given_from_outside_scores_as_itself(pictures, triplets):
    vectors = {name: cisbop.describe(pictures / name, "luminance")["luminance"] for name in NAMES}
    found = evaluate(pictures, triplets, "luminance", embeddings={"mine": vectors}, workers=0)
    assert found["mine - luminance"][2:] == pytest.approx((0, 0, 0), abs=1e-9)


@pytest.mark.parametrize("spelling", ["{}.jpg", "{}", "C:\\Photos\\{}.JPG"])
@pytest.mark.parametrize("scale", [1e-60, 1e60])
def test_npz_rows_are_found_by_name(score, tmp_path, spelling, scale):
    names = [spelling.format(name[:3]) for name in [*NAMES, "999"]]
    order = np.random.default_rng(0).permutation(29)
    vectors = np.vstack([ORIGINALS, np.full(7, np.nan)]) * scale
    np.savez(tmp_path / "e.npz", names=np.array(names)[order], features=vectors[order])
    assert score(tmp_path / "e.npz")[0][:3] == (
        str(tmp_path / "e.npz"),
        "mean average precision",
        1,
    )


@pytest.mark.parametrize(
    "columns",
    [{"embedding": ORIGINALS.tolist()}, {f"x{at}": each for at, each in enumerate(ORIGINALS.T)}],
)
def test_parquet_holds_lists_or_a_column_a_number(score, tmp_path, columns):
    import pyarrow.parquet

    table = pyarrow.table({"name": NAMES, "note": ["x"] * 28, **columns})
    pyarrow.parquet.write_table(table, tmp_path / "e.parquet")
    assert score(tmp_path / "e.parquet")[0].value == 1


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"vectors": ORIGINALS}, "needs one array of names"),
        ({"names": NAMES[1:], "vectors": ORIGINALS[1:]}, "no vectors for 000.jpg"),
        ({"names": NAMES * 2, "vectors": np.eye(56)}, "2 vectors for 000.jpg"),
        ({"names": NAMES, "vectors": ORIGINALS.T}, "28 names need one row each"),
        ({"names": NAMES, "vectors": ORIGINALS * np.nan}, "000.jpg holds NaN"),
        ({"names": np.array(NAMES, object), "vectors": ORIGINALS}, "Python objects"),
    ],
)
def test_a_faulty_archive_is_explained(score, tmp_path, arrays, message):
    np.savez(tmp_path / "e.npz", **arrays)
    with pytest.raises(JudgmentError, match=message):
        score(tmp_path / "e.npz")


def test_two_pictures_never_share_one_vector(tmp_path):
    for seed, name in enumerate(["a.jpg", "a.png", "b.png"]):
        photo(seed).save(tmp_path / name)
    (tmp_path / "labels.csv").write_text("picture,label\na.jpg,x\na.png,x\nb.png,y\n")
    vectors = {"mine": {"a.png": [0.0], "b.png": [1.0]}}
    with pytest.raises(JudgmentError, match=r"a\.jpg and a\.png both fit"):
        evaluate(tmp_path, tmp_path / "labels.csv", embeddings=vectors, workers=0)


@pytest.mark.parametrize("name", ["e.npz", "e.parquet", "e.csv"])
def test_a_missing_or_damaged_file_is_named(score, tmp_path, name):
    with pytest.raises(JudgmentError, match=name):
        score(tmp_path / name)
    (tmp_path / name).write_text("something else")
    with pytest.raises(JudgmentError, match=name):
        score(tmp_path / name)
