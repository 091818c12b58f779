import numpy as np
import pytest
from scipy import optimize, special, stats

from cisbop.study.analysis.rates import Choices
from cisbop.study.analysis.regression import fit_conditions
from cisbop.study.design.design_files import find_design

CONDITIONS = find_design("exp2").conditions
SERIES = np.repeat(np.arange(3), 5)
LOG_RANK = np.log(np.tile([1, 2, 20, 2000, 2500], 3))
NUMERIC = np.tile([True] * 4 + [False], 3)


def choices(random, observers, trials, chance):
    """`chance(observer, condition, query)` is the probability of choosing the target."""
    observer = np.repeat(np.arange(observers), trials)
    condition = np.concatenate([random.permutation(trials) % 15 for _ in range(observers)])
    query = np.tile(np.arange(trials), observers)
    chose = random.random(len(query)) < chance(observer, condition, query)
    return Choices(observer, condition, query, chose)


def by_law(observer, condition, query):
    return 0.7 - 0.01 * (1 + SERIES[condition]) * LOG_RANK[condition]


def without_shared_queries(made):
    return made._replace(query=np.arange(len(made.query)))


def test_rates_and_lines_are_those_of_scipy():
    made = without_shared_queries(choices(np.random.default_rng(0), 9, 300, by_law))
    results = fit_conditions(CONDITIONS, made)
    own = np.array(
        [
            [
                made.chose_target[(made.observer == o) & (made.condition == c)].mean()
                for c in range(15)
            ]
            for o in range(9)
        ]
    )
    assert [c.rate for c in results.conditions] == pytest.approx(own.mean(axis=0))
    assert [c.se for c in results.conditions] == pytest.approx(stats.sem(own))
    slopes = []
    for series, fit in enumerate(results.fits):
        used = (series == SERIES) & NUMERIC
        line = stats.linregress(LOG_RANK[used], own.mean(axis=0)[used])
        expected = (line.slope, line.intercept, abs(line.rvalue), line.pvalue)
        assert (fit.b, fit.a, fit.r, fit.p) == pytest.approx(expected)
        slopes.append(np.polyfit(LOG_RANK[used], own[:, used].T, 1)[0])
        test = stats.ttest_1samp(slopes[-1], 0)
        expected = (*test.confidence_interval(), test.pvalue)
        assert (fit.slope.low, fit.slope.high, fit.slope.p) == pytest.approx(expected)
    steps = np.diff(slopes, axis=0)
    t_squared = 9 * steps.mean(axis=1) @ np.linalg.solve(np.cov(steps), steps.mean(axis=1))
    assert results.differences[0].test.p == pytest.approx(stats.f.sf(t_squared * 7 / 16, 2, 7))


def test_the_logistic_fit_is_the_likeliest_for_the_single_trials():
    made = choices(np.random.default_rng(1), 4, 200, by_law)
    used = made.condition < 4
    x, sign = LOG_RANK[made.condition[used]], 2 * made.chose_target[used] - 1
    best = optimize.minimize(lambda w: -special.log_expit(sign * (w[0] + w[1] * x)).sum(), [0, 0])
    fit = fit_conditions(CONDITIONS, made).fits[0]
    assert (fit.logit_intercept.value, fit.logit_slope.value) == pytest.approx(best.x, abs=1e-4)


def observers_differ(random):
    own = random.normal(0, 0.03, (12, 3))
    return choices(random, 12, 450, lambda o, c, q: 0.5 + own[o, SERIES[c]] * (LOG_RANK[c] - 2.8))


def observers_agree_on_each_triplet(random):
    liked = random.choice([0.05, 0.95], (60, 15))
    return choices(random, 40, 60, lambda o, c, q: liked[q, c])


def most_stop_early(random):
    made = choices(random, 16, 300, lambda o, c, q: 0.5)
    return Choices(*(column[(made.observer < 8) | (made.query < 12)] for column in made))


def one_observer(random):
    return choices(random, 1, 600, lambda o, c, q: 0.5)


@pytest.mark.parametrize(
    "world", [observers_differ, observers_agree_on_each_triplet, most_stop_early, one_observer]
)
def test_without_an_effect_about_one_test_in_twenty_rejects(world):
    """Taking trials as independent rejects 38% and 21% of the time in the first two worlds."""
    random = np.random.default_rng(2)
    found = [fit_conditions(CONDITIONS, world(random)).p_values() for _ in range(250)]
    for test in ("chroma: slope", "chroma: logistic slope", "series differ in slope"):
        assert 0.015 < np.mean([each[test] < 0.05 for each in found]) < 0.1, test


def test_real_differences_are_found():
    results = fit_conditions(CONDITIONS, choices(np.random.default_rng(3), 40, 900, by_law))
    slope, level = results.differences
    assert max(slope.test.p, level.test.p) < 0.001
    assert (slope.pairs[1].series, slope.pairs[1].minus) == ("fourier", "chroma")
    assert slope.pairs[1].difference.low < -0.02 < slope.pairs[1].difference.high


def test_choices_that_never_vary_give_no_test():
    made = choices(np.random.default_rng(4), 5, 30, lambda o, c, q: 1)
    results = fit_conditions(CONDITIONS, made)
    assert set(results.p_values().values()) == {None}
    assert results.fits[0].a == pytest.approx(1)
