import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

from cisbop.evaluation import measures

ROWS = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5), st.integers(0, 3)), min_size=3)


def spearman(x, y, weights=None):
    return measures.spearman_of_levels(measures.levels(x), measures.levels(y), weights)


def test_precision_of_a_worked_ranking():
    scores, relevant = np.array([4.0, 1, 3, 2]), np.array([False, True, True, False])
    assert measures.average_precision(scores, relevant) == pytest.approx((1 + 2 / 3) / 2)
    assert measures.precision_at(scores, relevant, 3) == pytest.approx(2 / 3)
    assert measures.precision_at(scores, relevant) == 0.5


def test_a_blind_metric_gains_nothing_from_the_order_of_the_file():
    scores, relevant = np.zeros(50), np.arange(50) < 10
    assert measures.average_precision(scores, relevant) == pytest.approx(0.2)
    assert measures.precision_at(scores, relevant) == pytest.approx(0.2)
    assert spearman(scores, np.arange(50.0)) == 0
    assert measures.agreement(scores, scores) == 0.5
    assert measures.rank_law_slope(scores) == 0


@given(ROWS)
def test_weighted_spearman_is_scipys_on_repeated_rows(rows):
    x, y, weights = np.transpose(rows)
    repeated = x.repeat(weights), y.repeat(weights)
    assume(all(len(set(each)) > 1 for each in repeated))
    assert spearman(x, y, weights) == pytest.approx(stats.spearmanr(*repeated).statistic)


@given(ROWS)
def test_the_slope_is_least_squares_on_votes_entered_twice(rows):
    chosen, other, votes = np.transpose(rows)
    ratios = np.log((chosen + 1) / (other + 1))
    x = ratios.repeat(votes)
    assume(x.any())
    line = np.polyfit(np.r_[x, -x], np.repeat([1, 0], len(x)), 1)
    assert line == pytest.approx([measures.rank_law_slope(ratios, votes), 0.5])


@given(ROWS)
def test_ranks_among_everything_are_scipys(rows):
    shown, rest, _ = np.transpose(rows)
    expected = stats.rankdata(np.r_[shown, rest])[: len(shown)]
    assert measures.ranks(shown, rest, 2 * len(rows)) == pytest.approx(expected)


def test_a_sample_stands_for_the_rest():
    ranks = measures.ranks(np.array([-1.0, 49.5]), np.arange(100.0), 1002)
    assert ranks.tolist() == [1, 502]


def test_agreement_counts_votes_and_half_of_ties():
    chosen, other = np.array([0.0, 2, 1]), np.ones(3)
    assert measures.agreement(chosen, other, np.array([5, 1, 2])) == 6 / 8


def test_voters_are_compared_on_questions_with_several_votes():
    triplets = [(0, 1, 2, 3), (1, 0, 2, 1), (0, 2, 1, 1), (2, 0, 1, 1), (2, 0, 1, 1)]
    rows, *split = measures.tally(*np.transpose(triplets))
    assert rows.tolist() == [0, 3]
    assert measures.voter_agreement(*split) == pytest.approx((3 + 1) / (6 + 1))
    assert measures.majority_agreement(*split) == pytest.approx(5 / 6)
