"""Scoring any number of metrics on one set of judgments."""

from collections.abc import Mapping
from dataclasses import replace

from cisbop.errors import QueryError
from cisbop.evaluation import scores
from cisbop.evaluation.judgments import CHANCE, Dataset, Labels, OddOnesOut, Pairs, Triplets
from cisbop.evaluation.noise_ceiling import of_voters
from cisbop.evaluation.outside_metrics import (
    Embedding,
    Embeddings,
    GivenMatrices,
    MatrixSimilarity,
    by_title,
    matrix_metrics,
    with_embedding,
)
from cisbop.evaluation.results import RESAMPLES, Evaluation, RankedVotes, Statistics, summarise
from cisbop.evaluation.scores import Similarity
from cisbop.query import cue_tree
from cisbop.query.cue_tree import Tree
from cisbop.search.scales import EMBEDDING
from cisbop.stimuli.cue_sets import CueSets, named_cue_sets
from cisbop.workers.pool import OnProgress


def evaluate_dataset(
    dataset: Dataset,
    cues: CueSets = None,
    *,
    embeddings: Embeddings = (),
    matrix: GivenMatrices = (),
    seed: int = 0,
    resamples: int = RESAMPLES,
    on_progress: OnProgress = lambda done, total: None,
) -> Evaluation:
    """`cisbop.evaluate`, on pictures that have been described already."""
    given, sets = by_title(embeddings), named_cue_sets(sets_to_score(cues, embeddings, matrix))
    metrics = {name: _of_cues(dataset, tree, given, on_progress) for name, tree in sets.items()}
    outside = [
        (name, _of_embedding(dataset, name, each, on_progress)) for name, each in given.items()
    ]
    for name, metric in [*outside, *matrix_metrics(matrix, dataset, on_progress).items()]:
        if metrics.setdefault(name, metric) is not metric:
            raise QueryError(f"{name} names two of the metrics: rename the embedding or matrix")
    if not metrics:
        raise QueryError("there is nothing to evaluate: name some cues, an embedding or a matrix")
    scored = {name: _score(dataset, metric) for name, metric in metrics.items()}
    results = summarise(
        {name: statistics for name, (statistics, _) in scored.items()},
        of_voters(dataset.judgments),
        dataset.units,
        seed=seed,
        resamples=resamples,
        simulated=dataset.simulated,
    )
    ranked = {name: votes for name, (_, votes) in scored.items() if votes}
    notes, chance = [*dataset.notes, *_notes(dataset)], CHANCE.get(type(dataset.judgments))
    return Evaluation(results, notes, ranked, dataset.simulated, chance)


def sets_to_score(cues: CueSets, embeddings: Embeddings, matrix: GivenMatrices = ()) -> CueSets:
    """The default preset is scored only when nothing else is asked for."""
    return [] if cues is None and (by_title(embeddings) or by_title(matrix)) else cues


def _of_cues(
    dataset: Dataset, tree: Tree, embeddings: Mapping[str, Embedding], on_progress: OnProgress
) -> Similarity:
    """A metric that was learned from an embedding takes the one that is given."""
    if len(embeddings) != 1 or all(EMBEDDING not in leaf.cues for leaf in cue_tree.flatten(tree)):
        return Similarity.of(dataset, tree, on_progress)
    collection, term = with_embedding(dataset, *next(iter(embeddings.items())), exact=True)
    terms = dataset.terms_of(tree, given={EMBEDDING: term})
    return Similarity.of_terms(collection, terms, on_progress)


def _of_embedding(
    dataset: Dataset, title: str, embedding: Embedding, on_progress: OnProgress
) -> Similarity:
    collection, term = with_embedding(dataset, title, embedding)
    return Similarity(collection, [term], on_progress)


def _score(dataset: Dataset, metric: Similarity) -> tuple[Statistics, RankedVotes | None]:
    judged = dataset.judgments
    # Ranks are those in a study's library, which only its own reference sample stands for.
    if isinstance(judged, Triplets) and metric.collection.sample is dataset.collection.sample:
        margins, log_ratios = scores.margins_and_ratios(judged, metric, _population(dataset))
        ranked = RankedVotes(log_ratios, judged.votes)
        return scores.of_triplets(judged.votes, margins, log_ratios), ranked
    statistics = scores.of_predictions(judged, scores.predictions(judged, metric))
    # Only here do z-values change the order of the scores that are compared.
    if isinstance(metric, MatrixSimilarity) and isinstance(judged, Pairs | OddOnesOut):
        plain = scores.predictions(judged, replace(metric, is_plain=True))
        of_plain = scores.of_predictions(judged, plain)
        statistics |= {f"{name} of the plain numbers": each for name, each in of_plain.items()}
    return statistics, None


def _population(dataset: Dataset) -> int:
    return dataset.population or len(dataset.names)


def _notes(dataset: Dataset) -> list[str]:
    judged, size, population = dataset.judgments, len(dataset.names), _population(dataset)
    if isinstance(judged, Triplets) and not scores.ranks_are_exact(judged, size, population):
        return [f"ranks among {population:,} pictures are estimated from the reference sample"]
    if isinstance(judged, Labels) and (alone := size - len(judged.queries)):
        return [f"pictures whose label no other has are searched, but are no queries: {alone:,}"]
    return []
