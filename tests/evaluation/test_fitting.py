"""Simulated observers with known weights, on random vectors."""

from dataclasses import replace

import numpy as np
import pytest

from cisbop.errors import JudgmentError, QueryError
from cisbop.evaluation import (
    Dataset,
    Labels,
    OddOnesOut,
    Pairs,
    Triplets,
    evaluate_dataset,
    fit_dataset,
)
from cisbop.evaluation.scores import Similarity
from cisbop.evaluation.weights import FitProblem, _held_out_weights
from cisbop.search.collection import Collection

SIZE = 90
CUES, TRUTH = "luminance,fourier:all,chroma@euclidean", "luminance=3,fourier:all"


@pytest.fixture(scope="module")
def world():
    random = np.random.default_rng(0)
    vectors = {name: random.normal(size=(SIZE, 4)) for name in ("luminance", "fourier", "chroma")}
    collection = Collection(vectors, np.arange(SIZE))
    return Dataset(collection, list(map(str, range(SIZE))), Labels(np.arange(SIZE) % 2))


def voted(world, count=6000, sharpness=3):
    random = np.random.default_rng(1)
    query, x, y = np.transpose([random.choice(SIZE, 3, replace=False) for _ in range(count)])
    truth = Similarity.of(world, TRUTH)
    margin = truth.scores(query, y) - truth.scores(query, x)
    chosen, other = np.where(sharpness * margin > random.logistic(size=count), [x, y], [y, x])
    return replace(world, judgments=Triplets(query, chosen, other, np.ones(count, int)))


def rated(world, sign=1):
    a, b = np.triu_indices(SIZE, 1)
    similarity = np.exp(-sign * Similarity.of(world, TRUTH).scores(a, b))
    return replace(world, judgments=Pairs(a, b, similarity))


@pytest.mark.parametrize("judged", [voted, rated])
def test_the_observers_weights_are_recovered(world, judged):
    fitted = fit_dataset(judged(world), CUES, resamples=200)
    assert list(fitted.weights.values()) == pytest.approx([0.75, 0.25, 0], abs=0.06)
    assert min(fitted.weights.values()) >= 0
    assert fitted.held_out[f"fitted - {CUES}"].low > 0


def test_labels_give_the_weight_to_the_cue_that_tells_them_apart(world):
    corners = (world.collection.vectors["chroma"][:, :2] > 0) @ [1, 2]
    fitted = fit_dataset(replace(world, judgments=Labels(corners)), CUES, resamples=200)
    assert fitted.weights["chroma@euclidean"] > 0.8
    assert fitted.held_out[f"fitted - {CUES}"].low > 0


def test_the_starting_weights_score_as_in_an_evaluation(world):
    dataset = voted(world, 500)
    fitted, evaluated = (
        each(dataset, CUES, resamples=50) for each in (fit_dataset, evaluate_dataset)
    )
    assert fitted.held_out[CUES] == evaluated[CUES]


@pytest.mark.parametrize("by_query", [False, True])
def test_no_judgment_is_tested_with_a_fit_that_saw_its_pictures(world, by_query):
    dataset = replace(voted(world, 500), by_query=by_query)
    # A learner whose weights are a record of the pictures that it saw.
    telltale = FitProblem(lambda seen: seen / seen.sum(), None)
    weights = _held_out_weights(telltale, dataset, np.zeros(SIZE), np.random.default_rng(0))
    assert not weights[np.arange(500), dataset.units].any()
    assert np.mean(weights.any(axis=1)) > 0.98


def test_a_few_votes_hardly_move_the_weights(world):
    weights = fit_dataset(voted(world, 8), CUES, resamples=0).weights
    assert list(weights.values()) == pytest.approx([1 / 3] * 3, abs=0.1)


def test_dissimilarities_are_noticed(world):
    with pytest.raises(JudgmentError, match="more alike, not less"):
        fit_dataset(rated(world, sign=-1), "luminance,fourier:all")


def test_one_cue_has_no_weights(world, tmp_path):
    with pytest.raises(QueryError, match="two or more"):
        fit_dataset(world, "luminance").save(tmp_path / "weights.json")


def test_ranks_in_a_larger_library_are_estimated_from_its_sample(world):
    random = np.random.default_rng(2)
    vectors = {
        name: np.vstack([each, random.normal(size=(3000 - SIZE, 4))])
        for name, each in world.collection.vectors.items()
    }
    library = Collection(vectors, random.permutation(3000)[:1001])
    whole = replace(voted(world), collection=library, names=["x"] * 3000)
    # One row more than it has, so that the ranks cannot be counted.
    part = replace(whole, population=3001)
    exact, estimated = (evaluate_dataset(each, TRUTH, resamples=0) for each in (whole, part))
    slope = exact.find(TRUTH, "rank-law slope").value
    assert estimated.find(TRUTH, "rank-law slope").value == pytest.approx(slope, rel=0.05)
    assert "estimated" in estimated.notes[0]
    assert not exact.notes


@pytest.mark.parametrize("seed", range(10))
def test_a_few_random_votes_leave_the_starting_weights(world, seed):
    random = np.random.default_rng(seed)
    rows = np.transpose([random.choice(SIZE, 3, replace=False) for _ in range(20)])
    kind = (Triplets, OddOnesOut)[seed % 2]
    dataset = replace(world, judgments=kind(*rows, np.ones(20, int)))
    fitted = fit_dataset(dataset, "luminance=3,fourier:all", resamples=0)
    assert (list(fitted.weights.values()), fitted.supported) == ([0.75, 0.25], False)
    assert "kept the starting weights" in fitted.held_out.notes[0]
