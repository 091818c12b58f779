"""Learning a Mahalanobis distance from comparisons of pairs, on plain arrays.

The squared distance of two vectors is a · d₀² + (x − y)ᵀ M (x − y). d₀ is their Euclidean distance,
and x and y are their leading principal components. Both are scaled to a mean square of 1. The
chance that people find one pair more alike than another is the logistic function of the difference.
That fit is convex, and a ridge on M keeps it near d₀ where the judgments say little.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import linalg, optimize, sparse, special
from threadpoolctl import threadpool_limits

from cisbop.arrays import Floats, Ints, Mask
from cisbop.evaluation.judgments import Judgments, Labels, OddOnesOut, Pairs, Triplets
from cisbop.query import learned

_COMPONENTS = 64
_PICTURES_FOR_COMPONENTS = 1_000
_RIDGES = (math.inf, *(2.0**power for power in range(7, -10, -2)))
_SAMPLED_COMPARISONS = 20_000
_RIVALS = 4
# Careful votes give an `a` of 3 to 10. Nearer 0, the noise in M would decide every ranking.
_LEAST_BASE = 2.0
# No axis shrinks to nothing, so different pictures stay apart.
_LEAST_GAIN = 0.1


Squares: TypeAlias = Callable[[Ints, Ints], Floats]
"""From pairs of rows to their d₀², unscaled."""


class Comparisons(NamedTuple):
    """`votes` people found the pair `nearer` more alike than `further`. Pairs are (2, n) rows."""

    nearer: Ints
    further: Ints
    votes: Floats


def comparisons(
    judged: Judgments, rows: Mask, squares: Squares, random: np.random.Generator
) -> Comparisons:
    """What some of the judgments say. Labels and ratings imply too many, so those are sampled."""
    pictures = judged.pictures[:, rows]
    match judged:
        case Triplets():
            return Comparisons(pictures[[0, 1]], pictures[[0, 2]], judged.votes[rows] * 1.0)
        case OddOnesOut():
            with_odd = np.hstack([pictures[[0, 1]], pictures[[0, 2]]])
            return Comparisons(
                np.tile(pictures[1:], 2), with_odd, np.tile(judged.votes[rows] / 2, 2)
            )
        case Pairs():
            return _from_ratings(pictures, judged.similarity[rows], random)
        case Labels():
            return _from_labels(pictures[0], judged.classes[pictures[0]], squares, random)


def _from_ratings(pairs: Ints, similarity: Floats, random: np.random.Generator) -> Comparisons:
    drawn = _draw(len(similarity), 2, random)
    drawn = np.hstack([drawn, drawn[::-1]])
    higher, lower = drawn[:, similarity[drawn[0]] > similarity[drawn[1]]]
    return _sampled(pairs[:, higher], pairs[:, lower], len(similarity))


def _from_labels(
    pictures: Ints, classes: Ints, squares: Squares, random: np.random.Generator
) -> Comparisons:
    """The wrong picture is the nearest of a few, since near ones are what spoils a search."""
    order = np.argsort(classes, kind="stable")
    pictures, classes = pictures[order], classes[order]
    drawn = _draw(len(classes), 1 + _RIVALS, random)
    query, rivals = drawn[0], drawn[1:]
    ends = (classes.searchsorted(classes[query], side) for side in ("left", "right"))
    same = random.integers(*ends)
    apart = np.where(
        classes[rivals] == classes[query], np.inf, squares(pictures[query], pictures[rivals])
    )
    other = np.choose(apart.argmin(axis=0), rivals)
    usable = (same != query) & (classes[other] != classes[query])
    query, same, other = pictures[np.array([query, same, other])[:, usable]]
    return _sampled(np.array([query, same]), np.array([query, other]), len(classes))


def _draw(among: int, together: int, random: np.random.Generator) -> Ints:
    """Places (together, samples), or no samples if there is nothing to draw from."""
    return random.integers(among or 1, size=(together, _SAMPLED_COMPARISONS if among else 0))


def _sampled(nearer: Ints, further: Ints, judgments: int) -> Comparisons:
    """Together they count as many votes as there are judgments behind them."""
    count = nearer.shape[1]
    return Comparisons(nearer, further, np.full(count, judgments / (count or 1)))


class Stretch(NamedTuple):
    """Orthonormal axes (axes, dimensions), and by how much each is stretched."""

    axes: Floats
    gains: Floats

    def apply(self, vectors: Floats) -> Floats:
        return learned.stretch(vectors, self.axes, self.gains)

    def after(self, first: "Stretch") -> "Stretch":
        """The one stretch that gives the same distances as `first` and then this one."""
        if not (len(first.gains) and len(self.gains)):
            return first if len(first.gains) else self
        basis = linalg.orth(np.vstack([first.axes, self.axes]).T).T
        images = self.apply(first.apply(basis))
        squares, turn = np.linalg.eigh(images @ images.T)
        return Stretch(turn.T @ basis, np.sqrt(squares))


class _Basis(NamedTuple):
    """Principal `axes`, every picture's scaled components `x`, and the two mean squares."""

    axes: Floats
    x: Floats
    of_components: float
    of_distances: float


class _Model(NamedTuple):
    base: float
    matrix: Floats


class Learner:
    """Fits to any comparisons among one set of vectors (pictures, dimensions)."""

    def __init__(self, vectors: Floats) -> None:
        self._vectors = (vectors - vectors.mean(axis=0)).astype(np.float32)
        self._products = self._vectors @ self._vectors.T
        self._basis = cache(self._new_basis)

    def squares(self, a: Ints, b: Ints) -> Floats:
        products = self._products
        return np.asarray(products[a, a] + products[b, b] - 2 * products[a, b].astype(np.float64))

    def learn(
        self, whole: Comparisons, folds: Sequence[tuple[Comparisons, Comparisons]]
    ) -> tuple[Stretch, float]:
        """The stretch that suits `whole`, and its ridge, which is chosen on (training, test) folds.

        An infinite ridge learns nothing.
        """
        # NumPy and SciPy each have their own BLAS, whose idle threads would hold up the other's.
        with threadpool_limits(1):
            ridge = self._best_ridge([f for f in folds if all(each.votes.any() for each in f)])
            if ridge == math.inf:
                return Stretch(np.empty((0, self._vectors.shape[1])), np.empty(0)), ridge
            basis = self._basis_of(whole)
            base, matrix = next(islice(self._path(whole, basis), _RIDGES.index(ridge), None))
        relative = matrix * basis.of_distances / (basis.of_components * max(base, _LEAST_BASE))
        changes, turn = np.linalg.eigh(relative)
        return Stretch(turn.T @ basis.axes, np.sqrt(np.maximum(1 + changes, _LEAST_GAIN**2))), ridge

    def _best_ridge(self, folds: Sequence[tuple[Comparisons, Comparisons]]) -> float:
        """The one with the least held-out loss, provided that this is clearly below a guess's."""
        if not folds:
            return math.inf
        votes = np.concatenate([test.votes for _, test in folds])
        losses: list[Floats] = []
        for of_folds in zip(*(self._test_losses(*fold) for fold in folds), strict=True):
            losses.append(np.concatenate(of_folds))
            best = int(np.argmin([each @ votes for each in losses]))
            if len(losses) - best > 2:
                break
        gains = math.log(2) - losses[best]
        is_clear = gains @ votes > 2 * math.sqrt(
            np.cov(gains, aweights=votes, ddof=0) * votes.sum()
        )
        return _RIDGES[best] if is_clear else math.inf

    def _test_losses(self, training: Comparisons, test: Comparisons) -> Iterator[Floats]:
        basis = self._basis_of(training)
        margins = _Margins(test, basis, self.squares)
        return (np.logaddexp(0, -margins.of(model)) for model in self._path(training, basis))

    def _path(self, given: Comparisons, basis: _Basis) -> Iterator[_Model]:
        """The fit at each of the ridges in turn. Each starts from the one before."""
        margins, size = _Margins(given, basis, self.squares), len(basis.axes)
        model = _Model(1.0, np.zeros((size, size)))
        for ridge in _RIDGES:
            yield (model := _fitted(margins, given.votes, ridge, model))

    def _basis_of(self, given: Comparisons) -> _Basis:
        seen = np.unique([given.nearer, given.further])
        return self._basis(tuple(seen[:: 1 + len(seen) // (_PICTURES_FOR_COMPONENTS + 1)].tolist()))

    def _new_basis(self, pictures: tuple[int, ...]) -> _Basis:
        """From the products of the pictures, which are fewer than the dimensions."""
        rows = np.array(pictures)
        products = self._products[np.ix_(rows, rows)].astype(np.float64)
        products -= products.mean(axis=0)
        products -= products.mean(axis=1, keepdims=True)
        leading = max(0, len(rows) - _COMPONENTS), len(rows) - 1
        variances, weights = linalg.eigh(products, subset_by_index=leading)
        is_real = variances > 1e-6 * variances[-1]
        axes = np.linalg.qr((weights[:, is_real].T @ self._vectors[rows]).T)[0].T
        # Pictures that are all alike have no axes, and any unit will do.
        of_components = float(variances[is_real].sum()) / len(rows) or 1
        x = (self._vectors @ axes.T.astype(np.float32)).astype(np.float64) / math.sqrt(
            of_components
        )
        return _Basis(axes, x, of_components, 2 * float(np.trace(products)) / len(rows) or 1)


class _Margins:
    """By how much each comparison's further pair is further, as a linear function of a model."""

    def __init__(self, given: Comparisons, basis: _Basis, plain: Squares) -> None:
        self._x, size = basis.x, len(basis.x)
        codes = np.array([size, 1]) @ np.array([given.nearer, given.further])
        pairs, (self._nearer, self._further) = np.unique(codes, return_inverse=True)
        self._a, self._b = a, b = np.divmod(pairs, size)
        self._starts = a.searchsorted(np.arange(size + 1))
        squares = plain(a, b)
        self.plain = (squares[self._further] - squares[self._nearer]) / basis.of_distances

    def of(self, model: _Model) -> Floats:
        x, a, b = self._x, self._a, self._b
        turned = x @ model.matrix
        # One product of all with all is quicker, unless few of the pairs are compared.
        is_dense = len(x) ** 2 < _COMPONENTS * len(a)
        across = (turned @ x.T)[a, b] if is_dense else np.vecdot(turned[a], x[b])
        own = np.vecdot(turned, x)
        squares = own[a] + own[b] - 2 * across
        margins: Floats = model.base * self.plain + squares[self._further] - squares[self._nearer]
        return margins

    def gradient(self, slopes: Floats) -> _Model:
        """Of the sum of the margins, each multiplied by its slope."""
        x, count = self._x, len(self._a)
        of_pairs = np.bincount(self._further, slopes, count) - np.bincount(
            self._nearer, slopes, count
        )
        links = sparse.csr_array((of_pairs, self._b, self._starts), shape=(len(x), len(x)))
        degrees = np.bincount(self._a, of_pairs, len(x)) + np.bincount(self._b, of_pairs, len(x))
        across = x.T @ (links @ x)
        return _Model(float(slopes @ self.plain), (x.T * degrees) @ x - across - across.T)


def _fitted(margins: _Margins, votes: Floats, ridge: float, start: _Model) -> _Model:
    """The least logistic loss plus `ridge` times the sum of M's squares."""
    # In these units the loss curves about equally in all directions, so few steps are needed.
    base_unit = 2 / math.sqrt(votes @ margins.plain**2 + 1)
    matrix_unit = 1 / math.sqrt(ridge + votes.sum() / (2 * _COMPONENTS**2))
    units = np.r_[base_unit, np.full(start.matrix.size, matrix_unit)]
    penalty = 0 if ridge == math.inf else ridge

    def model_at(point: Floats) -> _Model:
        return _Model(point[0] * base_unit, point[1:].reshape(start.matrix.shape) * matrix_unit)

    def loss(point: Floats) -> tuple[float, Floats]:
        model = model_at(point)
        found = margins.of(model)
        base, matrix = margins.gradient(-votes * special.expit(-found))
        value = -votes @ special.log_expit(found) + penalty * np.square(model.matrix).sum()
        return float(value), units * np.r_[base, (matrix + 2 * penalty * model.matrix).ravel()]

    first = np.r_[start.base / base_unit, start.matrix.ravel() / (matrix_unit or 1)]
    options: Any = {"ftol": 1e-5, "maxiter": 100}
    return model_at(optimize.minimize(loss, first, jac=True, method="L-BFGS-B", options=options).x)
