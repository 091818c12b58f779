"""Scoring any number of metrics on one set of judgments."""

import os

from cisbop.colour.display import LINEARISED, DisplayLike
from cisbop.errors import QueryError
from cisbop.evaluation import scores
from cisbop.evaluation.embeddings import Embeddings, named_embeddings, outside_metric
from cisbop.evaluation.judgments import Dataset, Labels, OddOnesOut, Pairs, Triplets
from cisbop.evaluation.loading import load_dataset
from cisbop.evaluation.results import RESAMPLES, Evaluation, RankedVotes, Statistics, summarise
from cisbop.evaluation.scores import Similarity, both_ways, without_each
from cisbop.stimuli.cue_sets import CueSets, named_cue_sets
from cisbop.workers.pool import OnProgress


def evaluate(
    pictures: str | os.PathLike[str],
    judgments: str | os.PathLike[str] | None = None,
    cues: CueSets = None,
    *,
    embeddings: Embeddings = (),
    display: DisplayLike = LINEARISED,
    seed: int = 0,
    resamples: int = RESAMPLES,
    workers: int | None = None,
) -> Evaluation:
    """How well sets of cues, and outside metrics, agree with people's judgments.

    Args:
        pictures: The folder that the judgments' names are relative to.
        judgments: A CSV file of labels, rated pairs, triplets or odd ones out.
        cues: One set of cues or a list of them. With no embeddings, the default preset.
        embeddings: Files with one vector a picture, or ``{title: {picture: vector}}``.
        display: The screen that the pictures were seen on.
        seed: Of the bootstrap.
        resamples: The bootstrap's draws. With 0 there are no intervals.
        workers: The processes that describe pictures: by default one a core, and with 0 none.
    """
    sets = sets_to_score(cues, embeddings)
    dataset = load_dataset(pictures, judgments, sets, display=display, workers=workers)
    return evaluate_dataset(dataset, sets, embeddings=embeddings, seed=seed, resamples=resamples)


def evaluate_dataset(
    dataset: Dataset,
    cues: CueSets = None,
    *,
    embeddings: Embeddings = (),
    seed: int = 0,
    resamples: int = RESAMPLES,
    on_progress: OnProgress = lambda done, total: None,
) -> Evaluation:
    """`evaluate`, on pictures that have been described already."""
    metrics = {
        name: Similarity.of(dataset, tree, on_progress)
        for name, tree in named_cue_sets(sets_to_score(cues, embeddings)).items()
    }
    outside = named_embeddings(embeddings)
    for name, embedding in outside.items():
        if name in metrics:
            raise QueryError(f"{name} names both cues and an embedding: rename the embedding")
        metrics[name] = outside_metric(name, embedding, dataset, on_progress)
    if not metrics:
        raise QueryError("there is nothing to evaluate: name some cues or an embedding")
    # An embedding says nothing of the rest of a study's library, so it gives no ranks there.
    scored = {
        name: _score(dataset, metric, ranked=not (dataset.population and name in outside))
        for name, metric in metrics.items()
    }
    results = summarise(
        {name: statistics for name, (statistics, _) in scored.items()},
        scores.of_voters(dataset.judgments),
        dataset.units,
        seed=seed,
        resamples=resamples,
        simulated=dataset.simulated,
    )
    ranked = {name: votes for name, (_, votes) in scored.items() if votes}
    return Evaluation(results, [*dataset.notes, *_notes(dataset)], ranked, dataset.simulated)


def sets_to_score(cues: CueSets, embeddings: Embeddings) -> CueSets:
    """The default preset is scored only when nothing else is asked for."""
    return [] if cues is None and embeddings else cues


def _score(
    dataset: Dataset, metric: Similarity, *, ranked: bool
) -> tuple[Statistics, RankedVotes | None]:
    match dataset.judgments:
        case Labels() as labels:
            return scores.of_labels(labels, metric), None
        case Pairs() as pairs:
            return scores.of_pairs(pairs, both_ways(pairs.a, pairs.b, metric.scores)), None
        case OddOnesOut() as odd:
            return scores.of_odd_ones_out(odd.votes, without_each(odd[:3], metric.scores)), None
        case Triplets(votes=votes) as triplets:
            margins, log_ratios = scores.margins_and_ratios(triplets, metric, _population(dataset))
            if not ranked:
                return scores.of_triplets(votes, margins), None
            return scores.of_triplets(votes, margins, log_ratios), RankedVotes(log_ratios, votes)


def _population(dataset: Dataset) -> int:
    return dataset.population or len(dataset.names)


def _notes(dataset: Dataset) -> list[str]:
    judged, size, population = dataset.judgments, len(dataset.names), _population(dataset)
    if isinstance(judged, Triplets) and not scores.ranks_are_exact(judged, size, population):
        return [f"ranks among {population:,} pictures are estimated from the reference sample"]
    if isinstance(judged, Labels) and (alone := size - len(judged.queries)):
        return [f"pictures whose label no other has are searched, but are no queries: {alone:,}"]
    return []
