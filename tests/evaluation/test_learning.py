"""Metrics that are learned from simulated observers, who go by `lines` alone."""

import json
import math
import pickle
import shutil
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import cisbop
import cisbop.study
from cisbop.errors import JudgmentError, LimitError, QueryError
from cisbop.evaluation import Labels, OddOnesOut, Pairs, Triplets, evaluate_dataset, load_dataset
from cisbop.evaluation.fitting import fit_dataset
from cisbop.evaluation.learning import Comparisons, Learner, Stretch, _Margins, _Model
from cisbop.evaluation.metric_fit import MetricFit, _folds

SIZE = 60


@pytest.fixture(scope="module")
def world(indexed):
    paths = indexed[1]
    rows = [{"picture": path.name, "label": n % 2} for n, path in enumerate(paths)]
    return load_dataset(paths[0].parent, rows, "look", workers=0)


def judged(world, kind, count=1500, seed=0, noise=0.1):
    random, lines = np.random.default_rng(seed), world.collection.vectors["lines"]
    apart = cdist(lines, lines)
    a, b, c = np.transpose([random.choice(SIZE, 3, replace=False) for _ in range(count)])
    left = np.array([apart[b, c], apart[a, c], apart[a, b]]) + random.normal(0, noise, (3, count))
    ones, odd = np.ones(count, int), left.argmin(axis=0)
    judgments = {
        "triplets": Triplets(a, *np.where(left[2] < left[1], [b, c], [c, b]), ones),
        "odd ones": OddOnesOut(*(np.choose((odd + k) % 3, [a, b, c]) for k in range(3)), ones),
        "ratings": Pairs(a, b, -left[2]),
        "labels": Labels((lines[:, 0] > np.median(lines[:, 0])).astype(int)),
    }
    return replace(world, judgments=judgments[kind])


def agreement(dataset, cues):
    return evaluate_dataset(dataset, cues, resamples=0).results[0].value


@pytest.fixture(scope="module")
def votes(world, tmp_path_factory):
    file, names = tmp_path_factory.mktemp("votes") / "votes.csv", np.array(world.names)
    rows = names[judged(world, "triplets").judgments.pictures.T]
    file.write_text("\n".join(["query,chosen,other", *map(",".join, rows)]))
    return file


@pytest.fixture(scope="module")
def metric(indexed, votes):
    cisbop.fit(indexed[1][0].parent, votes, workers=0).save(file := votes.with_name("lines.metric"))
    return file


@pytest.mark.parametrize("kind", ["triplets", "odd ones", "ratings"])
def test_votes_and_ratings_teach_what_the_observers_go_by(world, kind):
    test = judged(world, "triplets", seed=1)
    learned = MetricFit(judged(world, kind), "look").metric
    assert agreement(test, learned) > agreement(test, "look") + 0.06


def test_labels_teach_the_classes_of_new_pictures(world):
    fitted = MetricFit(judged(world, "labels"), "look", resamples=0)
    assert list(fitted.tests) == ["pictures"]
    assert fitted.held_out_pictures["learned - look"].value > 0.02


def test_the_tests_on_held_out_votes_and_pictures_are_not_flattered(world):
    fitted = MetricFit(judged(world, "triplets", 800), "look", resamples=200)
    truth = agreement(judged(world, "triplets", 3000, seed=1), fitted.metric)
    votes, pictures = fitted.held_out_votes, fitted.held_out_pictures
    assert votes["learned"].value == pytest.approx(truth, abs=0.03)
    assert votes["learned - look"].low > 0
    assert pictures["learned"].low < truth
    assert fitted._repr_html_().count("<table>") == 2


def test_random_votes_teach_nothing_and_leave_the_start(world, indexed):
    for seed in range(4):
        fitted = MetricFit(judged(world, "triplets", 600, seed, noise=1e6), "look")
        assert (fitted.ridge, fitted.metric.gains) == (math.inf, ())
    assert np.array_equal(cisbop.embed(indexed[1][:3], fitted.metric), cisbop.embed(indexed[1][:3]))


def test_ratings_that_are_the_wrong_way_round_are_refused(world):
    rated = judged(world, "ratings")
    opposed = rated.judgments._replace(similarity=-rated.judgments.similarity)
    with pytest.raises(JudgmentError, match="more alike, not less"):
        MetricFit(replace(rated, judgments=opposed), "look")


@pytest.mark.parametrize("kind", ["triplets", "odd ones", "ratings"])
@pytest.mark.parametrize("count", [1, 2, 7])
def test_a_handful_of_judgments_is_no_error(world, kind, count):
    fitted = MetricFit(judged(world, kind, count), "tones", resamples=20)
    assert fitted.ridge == math.inf
    assert "learned" in {result.cues for result in fitted.tests["votes"]}


def test_too_many_pictures_are_refused(world, monkeypatch):
    monkeypatch.setattr("cisbop.limits.METRIC_PICTURES", 59)
    with pytest.raises(LimitError, match="59 pictures a learned metric"):
        MetricFit(judged(world, "triplets"), "look")


def test_a_search_a_matrix_an_embedding_and_an_export_give_one_distance(indexed, metric, tmp_path):
    library, paths = indexed
    vectors = cisbop.embed(paths, metric, workers=0)
    apart = cdist(vectors, vectors)
    hits = library.search(paths[0], SIZE, cues=metric)
    assert [hit.location for hit in hits] == [str(paths[at]) for at in apart[0].argsort()[1:]]
    assert [hit.cues["lines.metric"].distance for hit in hits] == pytest.approx(
        np.sort(apart[0])[1:]
    )
    assert cisbop.matrix(paths, metric, workers=0)[str(metric)] == pytest.approx(apart, abs=1e-4)
    assert cisbop.compare(*paths[:2], metric) == {"lines.metric": pytest.approx(apart[0, 1])}
    assert np.array_equal(
        cisbop.describe_all(paths[:2], metric).vectors["lines.metric"], vectors[:2]
    )
    library.export(tmp_path / "out.npz", cues=metric)
    assert np.load(tmp_path / "out.npz")["lines.metric"] == pytest.approx(vectors, abs=1e-6)
    assert len(library.recall([cisbop.Round((1, 2), (1,))], cues=metric)) == 9
    assert library.lacking(cisbop.Query(1, cues=metric)) == 0


def test_it_ranks_a_study_that_then_needs_the_file_no_more(indexed, metric, tmp_path):
    library, copy = indexed[0], shutil.copy(metric, tmp_path / "mine.metric")
    series = {"cues": str(copy), "ranks": [1, 30], "distractor": 10}
    study = cisbop.study.create(tmp_path / "study", {"trials": 20, "series": [series]}, library)
    copy.unlink()
    query, target = study.plan.queries[0], study.plan.pairs[0, 0, 0]
    (hit,) = library.search(study.root + study.pictures[query], 1, cues=metric)
    assert hit.location == study.root + study.pictures[target]
    cisbop.study.simulate(study, 20, -0.1, cues=metric)
    found = cisbop.evaluate(study, cues=["mine", metric], resamples=0)
    assert found["mine"].value == found[str(metric)].value > 0.6


def test_the_command_reports_both_tests(run, indexed, votes, tmp_path):
    folder, out = indexed[1][0].parent, tmp_path / "new.metric"
    report = run("fit", folder, votes, "--cues", "lines", "-o", out, "--json").json
    for test in ("held_out_votes", "held_out_pictures"):
        assert [row["cues"] for row in report[test][:3]] == ["lines", "learned", "learned - lines"]
        assert all(row["low"] <= row["value"] <= row["high"] for row in report[test])
    assert json.loads(out.read_text())["inputs"][0]["version"] == "2"
    out.write_text("my notes")
    assert "is no learned metric" in run("fit", folder, votes, "-o", out).err


def test_a_metric_can_be_learned_further(world, metric):
    test, start = judged(world, "triplets", seed=1), cisbop.LearnedMetric.load(metric)
    further = MetricFit(judged(world, "triplets", 4000, seed=2), metric).metric
    assert further.inputs == start.inputs
    assert agreement(test, cisbop.LearnedMetric.from_json(further.to_json())) > agreement(
        test, start
    )


def test_it_starts_from_a_users_embeddings(world, indexed, tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.3, (SIZE, 10))
    vectors = 1e6 * np.hstack([world.collection.vectors["lines"], noise]) + 1e9
    mine = {"mine": dict(zip(world.names, vectors, strict=True))}
    learned = MetricFit(judged(world, "triplets"), embeddings=mine).metric
    test = judged(world, "triplets", seed=1)
    found = evaluate_dataset(test, learned, embeddings=mine, resamples=0)
    assert found["learned.metric"].value > found["mine"].value + 0.02
    transformed = {"own": dict(zip(world.names, learned.transform(vectors), strict=True))}
    again = evaluate_dataset(test, embeddings=transformed, resamples=0)
    assert again["own"].value == pytest.approx(found["learned.metric"].value, abs=0.002)
    with pytest.raises(QueryError, match="which cisbop cannot compute"):
        indexed[0].search(1, cues=learned)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda f: f.update(format=2), "format 2: upgrade cisbop"),
        (lambda f: f.pop("gains"), "damaged"),
        (lambda f: f.update(axes=f["axes"][:-8]), "damaged"),
        (lambda f: f.update(axes="A" * 1600 + f["axes"][1600:]), "damaged"),
        (lambda f: f["gains"].__setitem__(0, math.nan), "damaged"),
        (lambda f: f["inputs"][0].update(version="1"), "needs version 1 of tones, not 2"),
        (lambda f: f["inputs"][0].update(label="lines"), "needs 245 numbers of lines"),
        (lambda f: f["display"].update(gamma="srgb", name="srgb"), "learned for the display srgb"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(indexed, metric, tmp_path, change, cause):
    change(fields := json.loads(metric.read_text()))
    (file := tmp_path / "changed.metric").write_text(json.dumps(fields))
    with pytest.raises(QueryError, match=cause):
        indexed[0].search(1, cues=file)
    with pytest.raises(QueryError, match=cause):
        cisbop.matrix(indexed[1][:2], file)


@given(st.integers(0, 99), st.sampled_from([8, 200]))
def test_the_gradient_is_that_of_the_margins(seed, size):
    random = np.random.default_rng(seed)
    learner = Learner(random.normal(size=(size, 5)))
    pairs = Comparisons(*random.integers(size, size=(2, 2, 30)), np.ones(30))
    basis = learner._basis_of(pairs)
    margins, slopes = _Margins(pairs, basis, learner.squares), random.normal(size=30)
    square = random.normal(size=(len(basis.axes),) * 2)
    model, gradient = _Model(0.7, square + square.T), margins.gradient(slopes)
    expected = model.base * gradient.base + np.vdot(model.matrix, gradient.matrix)
    assert slopes @ margins.of(model) == pytest.approx(expected)


@given(st.integers(0, 99))
def test_two_stretches_make_one(seed):
    random = np.random.default_rng(seed)
    first, second = (
        Stretch(np.linalg.qr(random.normal(size=(9, 3)))[0].T, random.uniform(0.1, 4, 3))
        for _ in range(2)
    )
    points = random.normal(size=(6, 9))
    in_turn, at_once = second.apply(first.apply(points)), second.after(first).apply(points)
    assert cdist(at_once, at_once) == pytest.approx(cdist(in_turn, in_turn))


def test_a_fold_tests_on_no_picture_that_it_learns_from():
    pairs = np.transpose([*combinations(range(12), 2)])
    for training, test in _folds(pairs, 3, np.random.default_rng(0)):
        assert (training.sum(), test.sum()) == (28, 6)
        assert not np.isin(pairs[:, test], pairs[:, training]).any()


def test_two_unsaved_metrics_are_told_apart(world):
    votes = judged(world, "triplets", 50)
    metrics = [MetricFit(votes, cues).metric for cues in ("tones", "lines")]
    found = evaluate_dataset(votes, [*metrics, metrics[0]], resamples=0)
    assert found["learned.metric (2) - learned.metric"].value > 0


def test_a_fit_can_be_sent_to_another_process(world):
    fitted = fit_dataset(judged(world, "triplets", 300), "tones,lines", resamples=0)
    metric = fitted.metric
    copy = pickle.loads(pickle.dumps(fitted))
    assert (copy, copy.metric, "lines" in repr(copy)) == (fitted, metric, True)


def test_a_metric_in_a_list_of_cues_is_refused_with_the_remedy():
    with pytest.raises(QueryError, match="name a file by itself"):
        cisbop.describe(b"", "look,mine.metric")
