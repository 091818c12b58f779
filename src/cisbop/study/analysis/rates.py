"""Preference rates, and the uncertainty of whatever is computed from them.

Trials are not independent: one observer's resemble each other, and so do those with one query.
The covariance of the rates is therefore clustered both ways. Lines, logistic fits and
differences are all functions of the rates, and take their intervals from that covariance.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from cisbop.arrays import Floats, Ints, Mask

_TINY = 1e-12


class Choices(NamedTuple):
    """One value a trial. Observers, conditions and queries are numbered from 0."""

    observer: Ints
    condition: Ints
    query: Ints
    chose_target: Mask


@dataclass(frozen=True)
class Estimate:
    """A value with its standard error, 95% interval and two-sided p against 0, where known."""

    value: float
    se: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None

    def within(self, least: float, most: float) -> "Estimate":
        """With its interval cut to the values that are possible."""
        if self.low is None or self.high is None:
            return self
        return replace(self, low=max(self.low, least), high=min(self.high, most))


@dataclass(frozen=True)
class Test:
    """An F test that some contrasts are all 0."""

    f: float
    df: tuple[int, int]
    p: float


@dataclass(frozen=True)
class Rates:
    """Each condition's share of trials in which the target was chosen.

    Attributes:
        rate: (conditions,)
        trials: (conditions,)
        by_observer: Their covariance, by leaving out one observer at a time.
        by_query: What trials that share a query add to it.
        df: The degrees of freedom.
        clustered: False if one observer gave nearly all answers. Trials are then the units.
    """

    rate: Floats
    trials: Floats
    by_observer: Floats
    by_query: Floats
    df: int
    clustered: bool

    def covariance(self, contrasts: Floats) -> Floats:
        """That of ``contrasts @ rate``. The queries' part may add to it, but never take away."""
        values, vectors = np.linalg.eigh(contrasts @ self.by_query @ contrasts.T)
        added: Floats = (vectors * values.clip(0)) @ vectors.T
        return contrasts @ self.by_observer @ contrasts.T + added

    def estimate(self, gradient: Floats, value: float | None = None) -> Estimate:
        """The weighted sum of the rates, or a `value` that has this gradient in them."""
        value = float(gradient @ self.rate if value is None else value)
        variance = float(self.covariance(gradient[None])[0, 0])
        if variance < _TINY or self.df < 1:
            return Estimate(value)
        se = variance**0.5
        reach = se * float(special.stdtrit(self.df, 0.975))
        return Estimate(value, se, value - reach, value + reach, _two_sided(value / se, self.df))

    def test(self, contrasts: Floats) -> Test | None:
        """Hotelling's test that ``contrasts @ rate`` is 0. It needs more observers than rows."""
        count, covariance = len(contrasts), self.covariance(contrasts)
        df = self.df - count + 1
        if df < 1 or np.linalg.eigvalsh(covariance)[0] < _TINY:
            return None
        values = contrasts @ self.rate
        f = float(values @ np.linalg.solve(covariance, values)) * df / (count * self.df)
        return Test(f, (count, df), float(special.fdtrc(count, df, f)))


def preference_rates(choices: Choices) -> Rates:
    """The rates of conditions that each have at least one trial."""
    trials = np.bincount(choices.condition).astype(np.float64)
    rate = np.bincount(choices.condition, choices.chose_target) / trials
    residuals = choices.chose_target - rate[choices.condition]
    binomial = rate * (1 - rate) / np.maximum(trials - 1, 1)
    given = _sums(choices.observer, choices.condition, np.ones(len(residuals)))
    observers = _effective_number(given.sum(axis=1))
    if observers < 2:
        df = len(residuals) - len(rate)
        return Rates(rate, trials, np.diag(binomial), np.zeros((len(rate),) * 2), df, False)
    shifts = _sums(choices.observer, choices.condition, residuals) / np.maximum(trials - given, 1)
    by_observer = shifts.T @ shifts * (len(shifts) - 1) / len(shifts)
    by_observer += np.diag(binomial * (given.max(axis=0) == trials))
    shares = residuals / trials[choices.condition]
    of_queries = _sums(choices.query, choices.condition, shares)
    by_query = of_queries.T @ of_queries - np.diag(np.bincount(choices.condition, shares**2))
    return Rates(rate, trials, by_observer, by_query, observers - 1, True)


def agreement_rates(observer: Ints, triplet: Ints, agrees: Mask) -> Rates:
    """The rates of several outcomes of the same trials. `agrees` is (trials, outcomes)."""
    count, rate = len(agrees), agrees.mean(axis=0)
    trials, residuals = np.full(len(rate), float(count)), agrees - rate
    products = residuals.T @ residuals

    def sums(group: Ints) -> Floats:
        return np.column_stack([np.bincount(group, each) for each in residuals.T])

    given = np.bincount(observer).astype(np.float64)
    if (observers := _effective_number(given)) < 2:
        independent = products / (count * max(count - 1, 1))
        return Rates(rate, trials, independent, np.zeros_like(products), count - 1, False)
    shifts = sums(observer) / (count - given)[:, None]
    by_observer = shifts.T @ shifts * (len(shifts) - 1) / len(shifts)
    by_triplet = (sums(triplet).T @ sums(triplet) - products) / count**2
    return Rates(rate, trials, by_observer, by_triplet, observers - 1, True)


def line_weights(x: Floats) -> Floats:
    """The rows that give the intercept and the slope of the least-squares line through (x, y)."""
    return np.linalg.pinv(np.column_stack([np.ones(len(x)), x]))


def correlation(x: Floats, y: Floats) -> tuple[float | None, float | None]:
    """|r| and its two-sided p, as the thesis gives them, where there are any."""
    if len(x) < 3 or np.ptp(y) < _TINY:
        return None, None
    r, df = min(abs(float(np.corrcoef(x, y)[0, 1])), 1.0), len(x) - 2
    return r, _two_sided(r * (df / max(1 - r * r, _TINY)) ** 0.5, df)


def logistic(x: Floats, rate: Floats, trials: Floats) -> tuple[Floats, Floats] | None:
    """The likeliest (intercept, slope) of logit p over single trials, and its gradient in `rate`.

    None if there is none, as when x separates the choices perfectly.
    """
    terms, coefficients = np.column_stack([np.ones(len(x)), x]), np.zeros(2)
    for _ in range(25):
        p = special.expit(terms @ coefficients)
        if (p * (1 - p)).min() < 1e-9:
            break
        gradient = np.linalg.solve((terms.T * trials * p * (1 - p)) @ terms, terms.T * trials)
        step = gradient @ (rate - p)
        coefficients = coefficients + step
        if np.abs(step).max() < 1e-10:
            return coefficients, gradient
    return None


def _effective_number(trials: Floats) -> int:
    """Kish's, from each observer's trials: one who stopped early counts only in part."""
    return round(float(trials.sum() ** 2 / (trials**2).sum()))


def _sums(group: Ints, condition: Ints, values: Floats) -> Floats:
    """(groups, conditions)."""
    shape = (int(group.max()) + 1, int(condition.max()) + 1)
    sums = np.bincount(group * shape[1] + condition, values, shape[0] * shape[1])
    return np.asarray(sums, dtype=np.float64).reshape(shape)


def _two_sided(t: float, df: int) -> float:
    return 2 * float(special.stdtr(df, -abs(t)))
