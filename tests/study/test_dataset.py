from collections import Counter

import numpy as np
import pytest

from cisbop.search.ranking import Scorer
from cisbop.search.terms import resolve
from cisbop.study.dataset import study_dataset
from cisbop.study.design.folder import is_study
from cisbop.study.run.answers import Answers
from cisbop.study.run.trials import stored_trials
from tests.study.small import take_part


def test_only_a_study_is_one(study):
    assert is_study(study.folder)
    assert not any(map(is_study, [study.folder / "stimuli", study.folder / "plan.npz", "\0"]))


def test_votes_are_the_main_trials_of_those_who_count(study):
    with Answers(study) as answers:
        for name in ("a", "b", "careless"):
            take_part(answers, name, attentive=name != "careless")
    dataset = study_dataset(study.folder)
    votes = {
        tuple(dataset.names[row] for row in rows): count
        for *rows, count in zip(*dataset.judgments, strict=True)
    }
    assert votes == Counter(
        (t.query, *[t.distractor, t.target][:: -1 if t.chose_target else 1])
        for t in stored_trials(study)
        if t.kind == "main" and t.participant != "careless"
    )
    assert dataset.by_query
    assert dataset.notes == ["Excluded by the catch trials: careless."]


def test_scores_are_on_the_librarys_scale_even_in_cues_that_the_design_did_not_use(indexed, study):
    with Answers(study) as answers:
        take_part(answers, "a")
    terms = resolve("look")
    dataset = study_dataset(study)
    query, chosen, _, _ = (column[0] for column in dataset.judgments)
    scorer = Scorer.of_example(dataset.collection, terms, dataset.collection.exemplar(query))
    hits = indexed[0].search(study.root + dataset.names[query], 60, cues="look")
    (hit,) = [hit for hit in hits if hit.location == study.root + dataset.names[chosen]]
    assert scorer.scores(np.array([chosen]))[0] == pytest.approx(hit.score)
