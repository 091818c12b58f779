"""Why some rows scored as they did: the reasons that a hit carries."""

from collections.abc import Iterator
from itertools import repeat

from cisbop.arrays import Ints
from cisbop.query import CueScore
from cisbop.query.hits import Reasons
from cisbop.search.scoring import Scorer
from cisbop.search.terms import resolve


def explain(scorer: Scorer, rows: Ints) -> Iterator[Reasons]:
    """For each row, the `cues`, `colours_shared` and `example` of its hit."""
    labels, weights, distances, z = scorer.breakdown(rows)
    by_label = (
        map(CueScore, *numbers, repeat(weight))
        for *numbers, weight in zip(distances.tolist(), z.tolist(), weights, strict=True)
    )
    cues = [dict(zip(labels, scores, strict=True)) for scores in zip(*by_label, strict=True)]
    chroma = nearest = None
    if examples := scorer.examples:
        nearest = examples.nearest_examples(rows)
        if "chroma" in labels:
            chroma = distances[labels.index("chroma")]
        else:
            chroma = examples.distances(resolve("chroma")[0], rows)
    return zip(
        cues,
        repeat(None) if chroma is None else (100 * (1 - chroma)).tolist(),
        repeat(None) if nearest is None else nearest.tolist(),
        strict=False,
    )
