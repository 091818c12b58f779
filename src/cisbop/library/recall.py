"""Choosing the next pictures to show to someone who is looking for one that they remember."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from cisbop.arrays import Mask
from cisbop.examples import excluded_ids
from cisbop.library.search import LibrarySearch, library_tiers, refuse_groups, scope, terms_in
from cisbop.query import cue_tree
from cisbop.query.cue_tree import Cues
from cisbop.query.fields import Entry
from cisbop.query.query import Criteria, Query, Round
from cisbop.recall import (
    Likelihoods,
    MixedEstimator,
    RankEstimator,
    check_rounds,
    next_rows,
    round_in_rows,
)
from cisbop.search.terms import cues_read
from cisbop.store.view import View


def next_pictures(
    view: View, rounds: Sequence[Round], criteria: Criteria, n: int, seed: int
) -> list[Entry]:
    check_rounds(rounds, n, seed)
    refuse_groups(criteria)
    start = Query(**criteria.converted({})) if criteria.parts or criteria.unlike else None
    terms, chosen = terms_in(view, criteria.cues), view.located(criteria.filter)
    whole = scope(view, cues_read(terms))
    row_of = view.rows_of(entry for each in rounds for entry in each.shown)
    row_of = {entry: row for entry, row in row_of.items() if whole.files[row]}
    is_open = scope(view, cues_read(terms), chosen).files > 0
    is_open[[*row_of.values(), *view.rows_of(excluded_ids(criteria, view.id_at)).values()]] = False
    scores = None
    if start:
        search = LibrarySearch(view, replace(start, under=None, where=None))
        scores = search.scores()
        is_open[list(view.rows_of(search.excluded).values())] = False
    if not is_open.any():
        return []
    tiers = [tier.cues for tier in library_tiers(view)] if criteria.cues is None else []
    evidence = _likelihoods(view, [*tiers, criteria.cues], whole.files > 0)
    history = [round_in_rows(each, row_of) for each in rounds]
    return view.first_entries(
        next_rows(evidence, history, scores, is_open, n, seed).tolist(), chosen
    )


def _likelihoods(view: View, choices: Sequence[Cues], ranked: Mask) -> Likelihoods:
    """Two pictures are compared by the first of the `choices` of cues that both have."""
    size, key, metrics = int(np.count_nonzero(ranked)), list[Hashable](), []
    for tree in map(cue_tree.parse, choices):
        terms = terms_in(view, tree)
        collection, files, *_ = scope(view, cues_read(terms))
        metrics.append((collection, terms, files > 0))
        key.append(tree)
        if files[ranked].all():
            break

    def prepare() -> Likelihoods:
        estimators = [(RankEstimator(each, terms, size), has) for each, terms, has in metrics]
        return Likelihoods(MixedEstimator(estimators), len(ranked))

    return view.snapshot.remember_large((*key,), prepare)
