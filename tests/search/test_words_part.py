"""Ranking by a text, whose vector lies far from those of all pictures."""

import numpy as np
import pytest

from cisbop.cues import words
from cisbop.cues.registry import find_cue
from cisbop.models.runtime import unit
from cisbop.search import bounds
from cisbop.search.collection import Collection
from cisbop.search.ranking import Scorer, lower_bounds, nearest
from cisbop.search.words import WordsPart

ROWS = 2500


def scorer(kind, compiled, monkeypatch, example=None):
    """As with SigLIP, pictures share one direction, and the text is at right angles to it."""
    random, cue = np.random.default_rng(0), find_cue("words")
    shared, text = unit(random.standard_normal((2, cue.length)))
    themes = random.standard_normal((ROWS, 60)) @ random.standard_normal((60, cue.length))
    vectors = unit(shared + unit(themes) * (1e-3 if kind == "near-constant" else 0.8))
    if kind == "drifted":
        vectors[-3:] = unit(text + 0.1 * vectors[-3:])
    vectors = vectors.astype(np.float16)
    coder = bounds.fit_coder(cue, vectors[: 20 if kind == "drifted" else 1000])
    coded = bounds.Bounds(
        bounds.unpack_coder(cue, coder.pack()), bounds.encode_blocks(coder, vectors), ROWS
    )
    collection = Collection({"words": vectors}, np.arange(1001), {"words": coded})
    monkeypatch.setattr(
        words, "describe_text", lambda _: text if example is None else vectors[example]
    )
    return Scorer(collection, [WordsPart(collection, "a text", 1.0, compiled)], compiled)


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("kind", ["varied", "drifted", "near-constant"])
@pytest.mark.parametrize("example", [None, 7, -1])
def test_results_equal_the_plain_scans(kind, compiled, example, monkeypatch):
    bounded = scorer(kind, compiled, monkeypatch, example)
    plain = bounded.scores(np.arange(ROWS))
    assert (lower_bounds(bounded) <= plain).all()
    assert {*nearest(bounded, 10).rows} == {*np.flatnonzero(plain <= np.sort(plain)[9])}


def test_bounds_spare_most_rows_their_exact_score(monkeypatch):
    assert len(nearest(scorer("varied", False, monkeypatch), 10).scored) < ROWS / 10
