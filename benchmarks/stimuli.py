"""Check `matrix` and `match` on photographs: `python -m benchmarks.stimuli`.

It prints the figures of docs/agreement.md, and fails if one misses its target.
"""

import sys
import time
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy.optimize import linprog
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr
from threadpoolctl import threadpool_limits

from cisbop.colour.display import LINEARISED
from cisbop.errors import StimulusError
from cisbop.search.terms import resolve
from cisbop.spreadsheets import read_table
from cisbop.stimuli.cue_sets import cues_of
from cisbop.stimuli.matching import (
    DEFAULT_ON,
    TOLERANCE,
    balanced_pairs,
    covariates,
    parse_request,
    pooled_deviation,
    standardised_differences,
)
from cisbop.stimuli.matrices import dissimilarities, matrix
from cisbop.stimuli.pictures import list_pictures, measure

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
PAIRS = 30
TIMED = ("look", "thesis", "chroma", "fourier")
SCIPY_NAMES = {"euclidean": "euclidean", "intersection": "cityblock"}


def measured(name, cues):
    pictures = list_pictures(DATA / name / "pictures")
    options = {"statistics": not cues, "workers": None, "on_progress": lambda done, total: None}
    return measure(pictures, cues, LINEARISED, **options)


def processor_seconds(function):
    start = time.process_time()
    function()
    return time.process_time() - start


def time_ratio(collection, cues):
    """Against one call of `pdist` for each cue. Both sides have one thread, and take turns."""
    terms = resolve(cues)
    viewed = [term.view(collection.vectors[term.cue.name]).astype(float) for term in terms]
    sides = (
        lambda: dissimilarities(collection, terms),
        lambda: [pdist(x, SCIPY_NAMES[t.metric]) for x, t in zip(viewed, terms, strict=True)],
    )
    with threadpool_limits(1):
        ours, scipys = np.min([[*map(processor_seconds, sides)] for _ in range(3)], axis=0)
    print(f"  {cues:8} {ours:5.2f} s, pdist {scipys:5.2f} s: {ours / scipys:.2f} times")
    return ours / scipys


def correlation_with_ratings(name):
    found = matrix(DATA / name / "pictures")
    ratings = read_table(next((DATA / name).glob("*.csv")), ("a", "b", "similarity"))
    row = {picture: at for at, picture in enumerate(found.names)}
    a, b = ([row[picture] for picture in ratings.texts(column)] for column in "ab")
    value = spearmanr(-found["look"][a, b], ratings.numbers("similarity")).statistic
    print(f"  {name:11} {value:.3f}")
    return value


def least_possible_gap(a, b):
    """A lower bound, by linear programming, on the largest difference of the sets' means."""
    signed = (np.vstack([a, -b]) / pooled_deviation(a, b) / PAIRS).T
    sides = np.vstack([signed, -signed])
    sizes = np.repeat(np.eye(2, 3), [len(a), len(b), 1], axis=1)
    return linprog(
        np.r_[np.zeros(len(a) + len(b)), 1],
        *(np.column_stack([sides, -np.ones(len(sides))]), np.zeros(len(sides))),
        *(sizes, [PAIRS, PAIRS]),
        bounds=[(0, 1)] * (len(a) + len(b)) + [(0, None)],
    ).fun


def matches_wherever_possible():
    found = measured("corel1k", [])
    labels = read_table(DATA / "corel1k" / "labels.csv", ("picture", "label"))
    label_of = dict(zip(labels.texts("picture"), labels.texts("label"), strict=True))
    classes = np.array([label_of[picture.name] for picture in found.pictures])
    before, after, refused = [], [], {}
    for names in combinations(np.unique(classes).tolist(), 2):
        pools = [np.flatnonzero(classes == name) for name in names]
        a, b = (found.statistics[rows, :2] for rows in pools)
        try:
            chosen = balanced_pairs(covariates(parse_request(DEFAULT_ON), found, *pools), PAIRS)
        except StimulusError:
            refused[" and ".join(names)] = least_possible_gap(a, b)
            continue
        before.append(np.abs(standardised_differences(a, b)).max())
        after.append(np.abs(standardised_differences(a[chosen[0]], b[chosen[1]])).max())
    print(f"{PAIRS} pairs between two classes of Corel-1k, on {' and '.join(DEFAULT_ON)}")
    print(f"  matched for {len(after)} of {len(after) + len(refused)}; the larger difference:")
    for stage, gaps in (("before", before), ("after", after)):
        print(f"    {stage:6} median {np.median(gaps):.3f}, at most {max(gaps):.3f}")
    for names, gap in sorted(refused.items(), key=lambda each: each[1]):
        print(f"  refused {names}: no sets are closer than {gap:.3f} deviations of the pools")
    # Where pools barely overlap, the chosen sets have about half the pools' standard deviation.
    return max(after) < TOLERANCE and all(gap > TOLERANCE / 2 for gap in refused.values())


def main():
    met = {"a match wherever the pools allow one": matches_wherever_possible()}
    print("Spearman correlation of the matrix of look with people's ratings")
    correlations = [*map(correlation_with_ratings, ("vegetables", "animals", "rocks"))]
    met["vegetables correlate at 0.40"] = correlations[0] >= 0.40
    collection = measured("corel5k", cues_of([*TIMED])).collection
    print(f"A matrix of {len(collection):,} described pictures, in processor time")
    met["at most twice pdist"] = max(time_ratio(collection, cues) for cues in TIMED) <= 2
    if missed := [target for target, reached in met.items() if not reached]:
        sys.exit(f"missed: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
