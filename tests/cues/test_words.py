import subprocess
import sys

import numpy as np
import pytest
import skimage.data

import cisbop
from cisbop.cues import words
from cisbop.errors import LimitError, QueryError
from cisbop.models.networks import SIGLIP
from tests.photos import photo
from tests.tiny_models import real


def test_each_text_is_nearest_to_its_picture():
    real(SIGLIP)
    named = {"a cat": "chelsea", "A cup of coffee.": "coffee", "rocket launch": "rocket"}
    pictures = [
        cisbop.describe(getattr(skimage.data, n)(), "words")["words"] for n in named.values()
    ]
    cosines = np.array([words.describe_text(text) for text in named]) @ np.transpose(pictures)
    assert cosines.argmax(axis=1).tolist() == [0, 1, 2]


@pytest.mark.usefixtures("tiny_models")
def test_texts_and_pictures_are_unit_vectors_of_one_length():
    vectors = [cisbop.describe(photo(seed), "words")["words"] for seed in (0, 1)]
    vectors += [words.describe_text(text) for text in ("a bus", "the sea", "x" * 1000)]
    assert np.shape(vectors) == (5, 768)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert len(np.unique(vectors, axis=0)) == 5


@pytest.mark.usefixtures("tiny_models")
@pytest.mark.parametrize("text", ["Red BUS!", " <red>\n/bus/ ", "red\udcff bus"])
def test_case_punctuation_and_stray_bytes_change_nothing(text):
    np.testing.assert_array_equal(words.describe_text(text), words.describe_text("red bus"))


@pytest.mark.parametrize(
    ("text", "error"), [("", QueryError), (" ?! ", QueryError), ("a" * 1001, LimitError)]
)
def test_no_words_and_too_many_are_refused(text, error):
    with pytest.raises(error, match="words"):
        words.describe_text(text)


@pytest.mark.usefixtures("tiny_models")
def test_the_cue_knows_whether_it_needs_a_download(tmp_path, monkeypatch):
    assert words.words().is_prepared()
    monkeypatch.setenv("CISBOP_CACHE", str(tmp_path))
    assert not words.words().is_prepared()


def test_naming_the_cues_loads_no_runtime():
    script = """if True:
        import sys
        from cisbop.cues.words import words
        from cisbop.search.terms import resolve
        resolve("neural,words"), words().is_prepared()
        print({"onnx", "onnxruntime", "tokenizers", "torch", "huggingface_hub"} & {*sys.modules})
    """
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
