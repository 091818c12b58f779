"""Choosing the next pictures to show to someone who is looking for one that they remember."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cisbop.library.search import LibrarySearch, scope
from cisbop.memo import Memo
from cisbop.query.fields import Entry
from cisbop.query.query import Criteria, Query, Round
from cisbop.recall import Likelihoods, RankEstimator, check_rounds, next_rows, round_in_rows
from cisbop.search.terms import resolve
from cisbop.store.view import View


def next_pictures(
    view: View, rounds: Sequence[Round], criteria: Criteria, n: int, seed: int, prepared: Memo
) -> list[Entry]:
    """`prepared` keeps the rank estimators, which take seconds to make for a large library."""
    check_rounds(rounds, n, seed)
    start = Query(**criteria.converted({})) if criteria.parts or criteria.unlike else None
    terms, chosen = resolve(criteria.cues, view.versions), view.located(criteria.filter)
    whole = scope(view, [term.cue for term in terms])
    row_of = view.rows_of(entry for each in rounds for entry in each.shown)
    row_of = {entry: row for entry, row in row_of.items() if whole.files[row]}
    is_open = scope(view, [term.cue for term in terms], chosen).files > 0
    is_open[[*row_of.values(), *view.rows_of(criteria.exclude).values()]] = False
    scores = None
    if start:
        search = LibrarySearch(view, replace(start, under=None, where=None))
        # A picture that the start cannot rank yet counts as an average one.
        scores = np.where(search.scope.files, search.scorer.scores(), 0)
        is_open[list(view.rows_of(search.excluded).values())] = False
    if not is_open.any():
        return []
    collection, size = whole.collection, int(np.count_nonzero(whole.files))
    weights = tuple((term.label, term.weight) for term in terms)
    key = view.vectors_state(collection.vectors), collection.sample.tobytes(), weights, size
    evidence = prepared.get(
        key, lambda: Likelihoods(RankEstimator(collection, terms, size), len(collection))
    )
    history = [round_in_rows(each, row_of) for each in rounds]
    return view.first_entries(
        next_rows(evidence, history, scores, is_open, n, seed).tolist(), chosen
    )
