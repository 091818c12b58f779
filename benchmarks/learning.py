"""What `fit` learns from votes and ratings, beside cblearn.

Usage: python -m benchmarks.learning

cblearn needs an older NumPy, so the first run installs it in an environment of its own.
"""

import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.agreement import figure, number, table
from benchmarks.collections import CACHE, DATA
from cisbop.evaluation import Pairs, Triplets, evaluate_dataset, load_dataset
from cisbop.evaluation.metric_fit import MetricFit
from cisbop.search.collection import Collection

VOTES = (300, 1_000, 5_000)
DRAWS = 10
CBLEARN = "cblearn==0.4.0"


def described(name, file):
    return load_dataset(DATA / name / "pictures", DATA / name / file, "best")


def learned(dataset, judgments):
    return MetricFit(replace(dataset, judgments=judgments), "best").metric


def some_votes(judged, rows):
    return Triplets(*(column[rows] for column in judged))


def by_cblearn(training, test):
    """The best of its methods and dimensions, chosen on the test votes, which flatters it."""
    python = CACHE / "cblearn" / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", CBLEARN], check=True)
    with tempfile.TemporaryDirectory() as folder:
        votes, points = Path(folder, "votes.npy"), Path(folder, "points.npz")
        np.save(votes, training.pictures.T)
        script = Path(__file__).with_name("cblearn_embeddings.py")
        subprocess.run([python, "-I", script, votes, str(len(test.names)), points], check=True)
        with np.load(points) as found:
            embeddings = {name: dict(zip(test.names, found[name], strict=True)) for name in found}
    results = evaluate_dataset(test, embeddings=embeddings, resamples=0)
    best = max((results[name] for name in embeddings), key=lambda each: each.value)
    return f"{number(best.value)} ({best.cues})"


def birds():
    training, test = (described("birds", f"triplets-{part}.csv") for part in ("train", "test"))
    assert training.names == test.names
    votes, random = training.judgments, np.random.default_rng(0)
    firsts = [some_votes(votes, slice(count)) for count in VOTES]

    def over_draws(count, random_share=0.0):
        figures = []
        for _ in range(DRAWS):
            drawn = some_votes(votes, random.permutation(len(votes.query))[:count])
            is_swapped = random.random(count) < random_share / 2
            chosen, other = np.where(is_swapped, drawn[2:0:-1], drawn[1:3])
            figures.append(
                figure(test, learned(training, drawn._replace(chosen=chosen, other=other)))
            )
        return f"{number(np.mean(figures))} (least {number(min(figures))})"

    start = number(figure(test, "best"))
    rows = [
        [
            "`fit`, from the first votes",
            start,
            *(number(figure(test, learned(training, each))) for each in firsts),
        ],
        ["cblearn's best, from the same votes", "", *(by_cblearn(each, test) for each in firsts)],
        [f"`fit`, from {DRAWS} random draws", start, *map(over_draws, VOTES[:2]), ""],
        ["The same, with half the votes random", start, *(over_draws(n, 0.5) for n in VOTES)],
        ["The same, with all the votes random", start, *(over_draws(n, 1) for n in VOTES)],
    ]
    print(table(["", "No votes", *(f"{count:,}" for count in VOTES)], rows), flush=True)
    began = time.perf_counter()
    fit = MetricFit(training, "best")
    learning, _, testing = time.perf_counter() - began, fit.tests, time.perf_counter() - began
    print(f"\n5,000 votes: learned in {learning:.1f} s, and with both tests in {testing:.0f} s\n")


def among(dataset, kept):
    """The dataset of only some of the pictures, and the ratings among them."""
    rows, pairs, place = np.flatnonzero(kept), dataset.judgments, np.cumsum(kept) - 1
    inside = kept[pairs.pictures].all(axis=0)
    vectors = {cue: each[rows] for cue, each in dataset.collection.vectors.items()}
    return replace(
        dataset,
        collection=Collection(vectors, np.arange(len(rows))),
        names=[dataset.names[row] for row in rows],
        judgments=Pairs(*place[pairs.pictures[:, inside]], pairs.similarity[inside]),
    )


def held_out_pictures():
    """Every third picture is held out, in each of the three ways."""
    rows = []
    for name in ("animals", "vegetables", "rocks"):
        dataset, cells = described(name, "pairs.csv"), []
        for third in range(3):
            is_held_out = np.arange(len(dataset.names)) % 3 == third
            metric = MetricFit(among(dataset, ~is_held_out), "best").metric
            test = among(dataset, is_held_out)
            cells.append(f"{number(figure(test, 'best'))} → {number(figure(test, metric))}")
        rows.append([name, *cells])
    print(table(["`best` → learned", "First third", "Second", "Third"], rows))


if __name__ == "__main__":
    birds()
    held_out_pictures()
