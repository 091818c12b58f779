"""What `fit` returns: weights for cues, and a learned metric. A file's name says which is saved."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from cisbop.errors import QueryError
from cisbop.evaluation.judgments import Dataset
from cisbop.evaluation.metric_fit import MetricFit
from cisbop.evaluation.outside_metrics import Embeddings
from cisbop.evaluation.results import RESAMPLES, Evaluation
from cisbop.evaluation.weights import Weighting, fit_weights
from cisbop.files import output_path
from cisbop.query import cue_tree, learned
from cisbop.query.cue_tree import Cues, Node
from cisbop.query.learned import LearnedMetric, is_metric_file
from cisbop.workers.pool import OnProgress


class Fit:
    """The metric is learned when it is first used.

    `weights`, `cues`, `learned`, `supported` and `held_out` are those of a `Weighting`.
    """

    def __init__(self, weigh: Callable[[], Weighting], learn: Callable[[], MetricFit]) -> None:
        self._weigh, self._learn = weigh, learn

    @property
    def weights(self) -> dict[str, float]:
        return self._weigh().weights

    @property
    def cues(self) -> Node:
        return self._weigh().cues

    @property
    def learned(self) -> Node:
        return self._weigh().learned

    @property
    def supported(self) -> bool:
        return self._weigh().supported

    @property
    def held_out(self) -> Evaluation:
        return self._weigh().held_out

    @property
    def metric(self) -> LearnedMetric:
        """What `cues` takes."""
        return self._learn().metric

    @property
    def learning(self) -> MetricFit:
        """The metric's ridge, and its tests on held-out votes and pictures."""
        return self._learn()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the weights as NAME.json, or the metric as NAME.metric. `--cues` takes either."""
        if is_metric_file(file := fit_file(path)):
            self.metric.save(file)
        else:
            cue_tree.write(self.cues, file)

    def _repr_html_(self) -> str:
        return self.learning._repr_html_()


def fit_dataset(
    dataset: Dataset,
    cues: Cues = None,
    *,
    embeddings: Embeddings = (),
    seed: int = 0,
    resamples: int = RESAMPLES,
    on_progress: OnProgress = lambda done, total: None,
) -> Fit:
    """`cisbop.fit`, on pictures that have been described already."""
    options: dict[str, Any] = {"seed": seed, "resamples": resamples, "on_progress": on_progress}

    @cache
    def weigh() -> Weighting:
        if embeddings:
            raise QueryError("weights are for cues: from embeddings, learn a NAME.metric")
        return fit_weights(dataset, cues, **options)

    # A single cue or an embedding gives no weights, which is an error only if those are asked for.
    if not embeddings and len(dataset.terms_of(cues)) > 1:
        weigh()
    return Fit(weigh, cache(partial(MetricFit, dataset, cues, embeddings=embeddings, **options)))


def fit_file(path: str | os.PathLike[str]) -> Path:
    """`path`, if a fit can be saved there and read back, at the cost of no other kind of file."""

    def is_earlier_fit(file: Path) -> bool:
        with suppress(QueryError):
            return bool(cue_tree.parse(file))
        return False

    kind = "learned metric" if is_metric_file(path) else "query file"
    return output_path(path, [".json", learned.SUFFIX], is_earlier_fit, QueryError, f"is no {kind}")
