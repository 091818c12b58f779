"""Simulated observers, for whom the best possible score is known."""

import numpy as np
import pytest
from scipy.stats import spearmanr

from cisbop.evaluation import OddOnesOut, Pairs, Triplets, results
from cisbop.evaluation.noise_ceiling import of_voters

QUESTIONS = 4000
PICTURES = np.arange(3 * QUESTIONS).reshape(3, -1)


def figures(judged):
    return {name: f(np.ones(len(judged[0]))) for name, f in of_voters(judged).items()}


def voted(options, voters):
    random = np.random.default_rng(0)
    chances = random.dirichlet([2.5] * options, QUESTIONS)
    counts = random.multinomial(voters, chances).T.ravel()
    if options == 2:
        judged = Triplets(*np.hstack([PICTURES, PICTURES[[0, 2, 1]]]), counts)
    else:
        judged = OddOnesOut(*np.hstack([np.roll(PICTURES, -k, 0) for k in range(3)]), counts)
    return figures(judged), chances.max(axis=1).mean()


@pytest.mark.parametrize("options", [2, 3])
@pytest.mark.parametrize("voters", [2, 3, 10, 50])
def test_the_bounds_hold_the_truth_and_improve_on_the_plain_figures(options, voters):
    found, truth = voted(options, voters)
    low, high = found[results.CEILING_LOW], found[results.CEILING_HIGH]
    assert found[results.TWO_VOTERS] - 1e-9 <= low < truth < high <= found[results.MAJORITY]
    assert high - truth < 0.06
    assert voters < 10 or truth - low < 0.06


def test_a_vote_never_predicts_itself():
    split = Triplets(*np.array([[0, 0], [1, 2], [2, 1], [2, 1]]))
    assert figures(split)[results.CEILING_LOW] == pytest.approx(1 / 3)


def test_ratings_have_bounds_too():
    random = np.random.default_rng(0)
    truth = np.tile(random.normal(size=QUESTIONS), 5)
    rated = truth + random.normal(size=len(truth))
    found = figures(Pairs(*np.tile(PICTURES[:2], 5), rated))
    best = spearmanr(truth, rated).statistic
    assert (
        found[results.TWO_RATERS] < found[results.CEILING_LOW] < best < found[results.CEILING_HIGH]
    )
