"""What `fit` returns: weights for cues, and a learned metric. A file's name says which is saved."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cisbop.errors import QueryError
from cisbop.evaluation.judgments import Dataset
from cisbop.evaluation.outside_metrics import Embeddings, by_title
from cisbop.evaluation.results import RESAMPLES, Evaluation
from cisbop.evaluation.weights import Weighting, fit_weights
from cisbop.files import output_path
from cisbop.query import cue_tree, learned
from cisbop.query.cue_tree import Cues, Node
from cisbop.query.learned import LearnedMetric, is_metric_file, metric_path
from cisbop.workers.pool import OnProgress

if TYPE_CHECKING:
    from cisbop.evaluation.metric_fit import MetricFit


@dataclass(frozen=True)
class Fit:
    """The metric is learned when it is first used.

    `weights`, `cues`, `learned`, `supported` and `held_out` are those of the `weighting`. A single
    cue or an embedding gives none, which is an error only if one of them is asked for.
    """

    weighting: Weighting | None
    _learn: Callable[[], "MetricFit"] = field(repr=False, compare=False)

    @property
    def weights(self) -> dict[str, float]:
        return self._weighed.weights

    @property
    def cues(self) -> Node:
        return self._weighed.cues

    @property
    def learned(self) -> Node:
        return self._weighed.learned

    @property
    def supported(self) -> bool:
        return self._weighed.supported

    @property
    def held_out(self) -> Evaluation:
        return self._weighed.held_out

    @property
    def metric(self) -> LearnedMetric:
        """What `cues` takes."""
        return self.learning.metric

    @cached_property
    def learning(self) -> "MetricFit":
        """The metric's ridge, and its tests on held-out votes and pictures."""
        return self._learn()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the weights as NAME.json, or the metric as NAME.metric. `--cues` takes either."""
        if is_metric_file(path):
            self.metric.save(path)
        else:
            cue_tree.write(self.cues, fit_file(path))

    @property
    def _weighed(self) -> Weighting:
        if self.weighting is None:
            raise QueryError("weights need two or more cues and no embedding: learn a NAME.metric")
        return self.weighting

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "learning"}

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
    from cisbop.evaluation.metric_fit import MetricFit  # It loads SciPy.

    weighting = None
    if not by_title(embeddings) and len(dataset.terms_of(cues)) > 1:
        weighting = fit_weights(
            dataset, cues, seed=seed, resamples=resamples, on_progress=on_progress
        )
    learn = partial(MetricFit, dataset, cues, embeddings=embeddings, seed=seed, resamples=resamples)
    return Fit(weighting, learn)


def fit_file(path: str | os.PathLike[str]) -> Path:
    """`path`, if a fit can be saved there and read back, at the cost of no other kind of file."""

    def is_query_file(file: Path) -> bool:
        with suppress(QueryError):
            return bool(cue_tree.read(file))
        return False

    if is_metric_file(path):
        return metric_path(path)
    return output_path(
        path, [".json", learned.SUFFIX], is_query_file, QueryError, "is no query file"
    )
