"""Learning a metric from a dataset, and testing it on judgments that it has not seen."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import cached_property, partial
from typing import TypeAlias

import numpy as np

from cisbop import limits
from cisbop.arrays import Ints, Mask
from cisbop.colour.display import Display
from cisbop.cues.registry import is_known
from cisbop.errors import QueryError
from cisbop.evaluation import scores
from cisbop.evaluation.agreement import sets_to_score
from cisbop.evaluation.judgments import CHANCE, Dataset, Labels, Pairs
from cisbop.evaluation.learning import Learner, Stretch, comparisons
from cisbop.evaluation.noise_ceiling import of_voters
from cisbop.evaluation.outside_metrics import Embedding, Embeddings, by_title, with_embedding
from cisbop.evaluation.results import RESAMPLES, Evaluation, seeded_generator, summarise
from cisbop.evaluation.scores import Similarity
from cisbop.evaluation.weights import ENOUGH_RESAMPLES, refuse_if_opposed
from cisbop.query.cue_tree import Cues
from cisbop.query.learned import LearnedMetric, MetricInput
from cisbop.search.collection import SAMPLE_SIZE, Collection
from cisbop.search.scales import fixed_scale, has_fixed_scale, variation
from cisbop.search.terms import Term, coordinates, given_term, joined
from cisbop.stimuli.cue_sets import named_cue_sets
from cisbop.workers.pool import OnProgress

_QUESTION_FOLDS, _PICTURE_FOLDS = 5, 3
_PICTURE_SPLITS, _ENOUGH_TESTED = 3, 2_000
_LEARNED = "learned"

Fold: TypeAlias = tuple[Mask, Mask]
"""The judgments to learn from, and those to test on."""


class MetricFit:
    """A learned metric, and the tests of it. Those take longer, and run when they are first read.

    Attributes:
        metric: What `cues` takes.
        ridge: How firmly it was held to the start. If that is infinite, nothing was learned.
    """

    def __init__(
        self,
        dataset: Dataset,
        cues: Cues = None,
        *,
        embeddings: Embeddings = (),
        seed: int = 0,
        resamples: int = RESAMPLES,
        on_progress: OnProgress = lambda done, total: None,
    ) -> None:
        self._dataset, self._seed, self._resamples = dataset, seed, resamples
        self._on_progress = on_progress
        judged = np.unique(dataset.judgments.pictures)
        limits.check(len(judged), limits.METRIC_PICTURES, "pictures a learned metric")
        self._name, collection, terms = _start(dataset, cues, by_title(embeddings))
        self._sample = collection.sample
        self._start = scores.predictions(dataset.judgments, Similarity.of_terms(collection, terms))
        self._refuse_if_opposed()
        start, term = _as_metric(terms, collection, judged, dataset.display)
        self._vectors = term.view_all(collection.vectors)
        self._learner = Learner(self._vectors)
        stretch, self.ridge = self._learn(np.ones(dataset.units.shape[1], dtype=bool))
        axes, gains = stretch.after(Stretch(start.axes, np.array(start.gains)))
        self.metric = LearnedMetric(
            start.inputs, start.display, tuple(gains.tolist()), axes.astype("<f4").tobytes()
        )

    @cached_property
    def held_out_votes(self) -> Evaluation | None:
        """On other judgments of the same pictures. None for labels, as a picture has only one."""
        judged = self._dataset.judgments
        if isinstance(judged, Labels):
            return None
        folds = _folds(judged.questions[None], _QUESTION_FOLDS, seeded_generator(self._seed + 1))
        return self._test([*folds], self._dataset.units)

    @cached_property
    def held_out_pictures(self) -> Evaluation | None:
        """On judgments of which no picture was seen. None if there are too few pictures."""
        pictures, random = self._dataset.judgments.pictures, seeded_generator(self._seed + 1)
        return self._test([*_picture_folds(pictures, random)], pictures)

    @property
    def tests(self) -> dict[str, Evaluation]:
        """Both, by what was held out."""
        found = {"votes": self.held_out_votes, "pictures": self.held_out_pictures}
        return {what: each for what, each in found.items() if each}

    def _repr_html_(self) -> str:
        return "".join(
            f"<p>On held-out {what}:</p>{each._repr_html_()}" for what, each in self.tests.items()
        )

    def _refuse_if_opposed(self) -> None:
        judged, units = self._dataset.judgments, self._dataset.units
        start = {self._name: scores.of_predictions(judged, self._start)}
        main, *_ = summarise(
            start, {}, units, seed=self._seed, resamples=ENOUGH_RESAMPLES, simulated=False
        )
        refuse_if_opposed(judged, main)

    def _learn(self, rows: Mask) -> tuple[Stretch, float]:
        """The ridge is chosen within `rows`, so that a test on other judgments is a fair one.

        Labels and ratings pin their own pictures down so well that only new ones can tell.
        """
        judged, random = self._dataset.judgments, seeded_generator(self._seed)
        if isinstance(judged, Labels | Pairs):
            folds = _picture_folds(judged.pictures, random, rows)
        else:
            folds = _folds(judged.questions[None], _QUESTION_FOLDS, random, rows)
        among = partial(comparisons, judged, squares=self._learner.squares, random=random)
        return self._learner.learn(among(rows), [(among(a), among(b)) for a, b in folds])

    def _test(self, folds: Sequence[Fold], units: Ints) -> Evaluation | None:
        """A judgment that several fits have not seen gets the mean of what they predict."""
        dataset, judged = self._dataset, self._dataset.judgments
        folds = [(training, test) for training, test in folds if test.any()]
        if not folds:
            return None
        sums, counts = np.zeros_like(self._start), np.zeros(len(self._start))
        for done, (training, test) in enumerate(folds, 1):
            vectors = self._learn(training)[0].apply(self._vectors).astype(np.float32)
            collection = Collection({_LEARNED: vectors}, self._sample)
            metric = Similarity(collection, [given_term(_LEARNED, _LEARNED, vectors)])
            sums[test] += scores.predictions(judged, metric, test)
            counts[test] += 1
            self._on_progress(done, len(folds))
        rows = counts > 0
        predicted = {self._name: self._start[rows], _LEARNED: sums[rows] / counts[rows, None]}
        results = summarise(
            {name: scores.of_predictions(judged, each, rows) for name, each in predicted.items()},
            of_voters(judged) if rows.all() else {},
            units[:, rows],
            seed=self._seed,
            resamples=self._resamples,
            simulated=dataset.simulated,
        )
        return Evaluation(results, simulated=dataset.simulated, chance=CHANCE.get(type(judged)))


def _folds(
    units: Ints, count: int, random: np.random.Generator, within: Mask | bool = True
) -> Iterator[Fold]:
    """Deal out the `units` (units, judgments). A judgment that straddles a fold is unused."""
    distinct, places = np.unique(units, return_inverse=True)
    dealt = (random.permutation(len(distinct)) % count)[places]
    for fold in range(count):
        yield (dealt != fold).all(axis=0) & within, (dealt == fold).all(axis=0) & within


def _picture_folds(
    pictures: Ints, random: np.random.Generator, within: Mask | bool = True
) -> Iterator[Fold]:
    """Few judgments lie wholly among a third of the pictures, so thirds may be drawn again."""
    tested = 0
    for _ in range(_PICTURE_SPLITS if len(pictures) > 1 else 1):
        for training, test in _folds(pictures, _PICTURE_FOLDS, random, within):
            tested += int(test.sum())
            yield training, test
        if tested >= _ENOUGH_TESTED:
            return


def _start(
    dataset: Dataset, cues: Cues, embeddings: Mapping[str, Embedding]
) -> tuple[str, Collection, list[Term]]:
    """Its name in results, and its terms. An embedding counts as much as all the cues together."""
    if len(embeddings) > 1:
        raise QueryError("a metric starts from one embedding: join them into one file first")
    sets = named_cue_sets(sets_to_score(None, embeddings) if cues is None else [cues])
    collection, terms = (
        dataset.collection,
        [t for tree in sets.values() for t in dataset.terms_of(tree)],
    )
    for title, embedding in embeddings.items():
        collection, term = with_embedding(dataset, title, embedding, exact=True)
        terms = [replace(each, weight=each.weight / (1 + bool(terms))) for each in (*terms, term)]
    return " + ".join([*sets, *embeddings]), collection, terms


def _as_metric(
    terms: Sequence[Term], collection: Collection, judged: Ints, display: Display
) -> tuple[LearnedMetric, Term]:
    """The start as a metric, and as one term. A scale that is not fixed comes from the pictures."""
    if metrics := [term.learned for term in terms if term.learned]:
        if len(terms) > 1:
            raise QueryError(f"{metrics[0].name} can be learned further, but only by itself")
        return metrics[0], terms[0]

    def as_input(term: Term) -> MetricInput:
        is_computed = is_known(term.cue.name)
        if is_computed and has_fixed_scale(term):
            scale = fixed_scale(term)
        else:
            some = term.read(collection.vectors)[judged[:: 1 + len(judged) // (SAMPLE_SIZE + 1)]]
            scale = math.sqrt(term.weight / (variation(coordinates(term, term.view(some))) or 1))
        return MetricInput(
            term.label, str(term.cue.version) if is_computed else None, term.length, scale
        )

    inputs = tuple(map(as_input, terms))
    metric = LearnedMetric(inputs, json.dumps(asdict(display)))
    return metric, joined(_LEARNED, terms, [each.scale for each in inputs])
