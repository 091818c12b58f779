"""The bounded search must equal the plain scan, whatever the vectors and the query."""

from dataclasses import replace
from functools import cache
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cisbop
from cisbop.cues.registry import find_cue
from cisbop.query.learned import LearnedMetric, MetricInput
from cisbop.search import bounds, ranking
from cisbop.search.collection import Collection, Exemplar
from cisbop.search.ranking import Scorer, compose, lower_bounds, nearest, within
from cisbop.search.scales import embedding_term, fixed_scale
from cisbop.search.terms import resolve
from tests.photos import photo

ROWS = 3 * bounds.BLOCK + 77
CUES = "thesis,texture"
LABELS = ["chroma", "luminance", "fourier", "texture", "fourier:frequency", "chroma@euclidean"]


@cache
def originals():
    described = [cisbop.describe(photo(seed), CUES) for seed in range(80)]
    return {name: np.array([each[name] for each in described]) for name in described[0]}


@cache
def collection(kind):
    random = np.random.default_rng(0)
    a, b = random.integers(70, size=(2, ROWS))
    share = random.random((ROWS, 1))
    if kind == "ties":
        share = share.round()
    if kind in ("near-constant", "constant"):
        a, share = (
            a * 0,
            share * (kind == "near-constant") * (random.random((ROWS, 1)) < 0.01) * 0.01,
        )
    blends = {
        name: (vectors[a] * (1 - share) + vectors[b] * share).astype(np.float16)
        for name, vectors in originals().items()
    }
    # A coder fitted on a few rows meets many that lie outside its range.
    fitted = 5 if kind == "drifted" else 1000
    coders = {name: bounds.fit_coder(find_cue(name), blends[name][:fitted]) for name in blends}
    # While indexing runs, the newest rows have no codes yet.
    coded = ROWS - 300 if kind == "drifted" else ROWS
    cached = {
        name: bounds.Bounds(
            bounds.unpack_coder(find_cue(name), coder.pack()),
            bounds.encode_blocks(coder, blends[name][:coded]),
            coded,
        )
        for name, coder in coders.items()
    }
    return Collection(blends, random.permutation(ROWS)[:1001], cached)


@cache
def metric(name):
    """It stretches some axes, and shrinks others."""
    random, terms = np.random.default_rng(0), resolve("chroma,luminance,texture,fourier:frequency")
    inputs = [MetricInput(t.label, str(t.cue.version), t.length, fixed_scale(t)) for t in terms]
    joined = embedding_term(terms).viewed(originals())
    axes = np.linalg.svd(joined - joined.mean(axis=0), full_matrices=False)[2][:8]
    gains = random.permutation([0.1, 0.3, 0.9, 1, 1.2, 2, 5, 20]).tolist()
    return LearnedMetric(tuple(inputs), "{}", tuple(gains), axes.astype("<f4").tobytes(), name)


def outsider(index):
    return Exemplar({name: vectors[index] for name, vectors in originals().items()})


@settings(max_examples=200)
@given(
    kind=st.sampled_from(["varied", "ties", "near-constant", "constant", "drifted"]),
    weights=st.dictionaries(st.sampled_from(LABELS), st.floats(0.01, 100), min_size=1),
    outside=st.lists(st.integers(0, 79), max_size=2),
    inside=st.integers(0, ROWS - 1),
    unlike=st.lists(st.integers(0, 79), max_size=1),
    match=st.sampled_from(["all", "any"]),
    n=st.sampled_from([1, 7, 100, 2000, 5000]),
    hidden_share=st.sampled_from([0, 0.5, 0.999, 1]),
    compiled=st.booleans(),
    learned=st.sampled_from([0, 0, 1, 1000]),
    near=st.sampled_from([0, 40]),
)
def test_results_equal_the_plain_scans(
    kind, weights, outside, inside, unlike, match, n, hidden_share, compiled, learned, near
):
    rows = collection(kind)
    terms = resolve(",".join(f"{label}={weight}" for label, weight in weights.items()))
    terms += [replace(t, weight=learned) for t in resolve(metric("a.metric")) if learned]
    like = [*map(outsider, outside)] + [rows.exemplar(inside)] * (len(outside) != 1)
    query = cisbop.Query((0,), match)
    is_hidden = np.random.default_rng(inside).random(ROWS) < hidden_share

    def scorer(compiled):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(ranking, "use_kernels", lambda rows: compiled)
            return compose(rows, query, terms, like, [*map(outsider, unlike)])

    plain, bounded = scorer(False).scores(), scorer(compiled)
    assert (lower_bounds(bounded) <= plain).all()
    cut = np.sort(plain[~is_hidden])[:n].max(initial=-np.inf)
    expected = {row: plain[row] for row in np.flatnonzero((plain <= cut) & ~is_hidden)}
    hidden = np.flatnonzero(is_hidden)
    # The guess at how many rows are near must affect only the time.
    with mock.patch("cisbop.search.ranking._NEAR_PER_RESULT", near):
        best = nearest(bounded, n, hidden)
    for found in (best, within(bounded, cut, hidden)):
        assert dict(zip(found.rows, found.scores, strict=True)) == expected


def test_bounds_spare_most_rows_their_exact_score():
    scorer = Scorer.of_example(collection("varied"), resolve(CUES), outsider(75))
    assert len(nearest(scorer, 10).scored) < ROWS / 5


def test_threads_share_a_scan_without_changing_it(monkeypatch):
    ranking.expect_many_searches()
    scorer = Scorer.of_example(collection("varied"), resolve(CUES), outsider(75))
    alone = lower_bounds(scorer), scorer.scores()
    monkeypatch.setattr("cisbop.search.bounds._BLOCKS_A_THREAD", 1)
    monkeypatch.setattr("cisbop.search.ranking._CHUNK_ROWS", 500)
    np.testing.assert_equal((lower_bounds(scorer), scorer.scores()), alone)


@pytest.mark.parametrize("compiled", [False, True])
def test_a_learned_metric_is_searched_by_its_own_distances_and_bounded(compiled):
    rows, (term,) = collection("varied"), resolve(metric("a.metric"))
    scorer = compose(rows, cisbop.Query((0,)), [term], [rows.exemplar(5)], [], compiled)
    stored = np.asarray(term.read(rows.vectors))
    (distances,) = scorer.breakdown(np.arange(ROWS)).distances
    assert distances[5] == 0
    np.testing.assert_allclose(distances, term.distances(stored[5], stored), 1e-5, 1e-4)
    assert len(nearest(scorer, 10).scored) < ROWS / 5


@pytest.mark.parametrize("seed", range(20))
def test_any_bounds_give_each_row_once_and_the_search_ends(seed):
    """Every 256th row guides the guess at how many are near, and here misleads it."""
    random = np.random.default_rng(seed)
    lower = random.exponential(size=20_000).astype(np.float32)
    lower[::256] *= 10.0 ** -random.integers(5)
    scores = lower + random.exponential(10.0 ** -random.integers(4), len(lower))
    for exact, n in ((scores, 10), (scores * np.nan, 0)):
        scorer = mock.Mock(lower_bounds=lower.copy, scores=exact.__getitem__)
        found = nearest(scorer, 10)
        assert sorted(found.rows) == sorted(np.argsort(exact)[:n])
        assert len(set(found.scored)) == len(found.scored)
