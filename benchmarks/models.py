"""The models' speed beside PyTorch and `look`, and how well words find pictures.

Usage: python -m benchmarks.speed models   (needs the extra torch)
"""

import compileall
import csv
import subprocess
import sys
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits

import cisbop
from benchmarks.collections import CACHE, DATA
from benchmarks.timing import Row, alternating
from cisbop.decoding.resizing import working_picture
from cisbop.descriptors import open_picture
from cisbop.models import networks, pytorch

COREL, CAPTIONS = DATA / "corel1k", DATA / "captions"
BATCH, BATCHES = 8, 6
NETWORKS = {"subject": networks.DINOV2_168, "words": networks.SIGLIP_192}


def by_cisbop(cue, paths):
    for path in paths:
        cisbop.describe(path, cue)


def by_transformers(network, paths):
    pictures = [working_picture(open_picture(path), 224) for path in paths]
    pytorch.embed(networks.fetch(network.checkpoint), network.preprocessing, 224, pictures, "cpu")


def describing():
    """From a file to its vector, on one core."""
    paths = sorted((COREL / "pictures").iterdir())[::20]
    batches = [paths[start::BATCHES][:BATCH] for start in range(BATCHES)]
    torch.set_num_threads(1)
    for cue, network in NETWORKS.items():
        sides = [partial(by_cisbop, cue), partial(by_transformers, network)]
        with threadpool_limits(1):
            ours, theirs = np.array(alternating(sides, batches, time.process_time)) / BATCH
        yield Row(f"`{cue}`, CPU a picture", ours, "the same model on PyTorch at 224 px", theirs)


def whole_processes(library):
    """The example is no picture of the library, so the model has to describe it."""
    # pip compiles what it installs, but not an editable checkout.
    compileall.compile_dir(Path(cisbop.__file__).parent, quiet=1)
    search = [Path(sys.executable).with_name("cisbop"), "search", "--library", library.folder]
    example = DATA / "kodak" / "kodim03.png"
    arguments = [[example, "--cues", "look"], [example], ["--text", "a red bus in the rain"]]

    def run(arguments, _):
        subprocess.run([*search, *arguments], check=True, capture_output=True)

    look, best, text = alternating([partial(run, each) for each in arguments], range(15))
    yield Row("Whole `cisbop search` by `best`", best, "the same with `look`", look)
    yield Row("Whole `cisbop search --text`", text, "a picture with `look`", look)


def average_precisions(library):
    """For each class of Corel-1k, when its name is the query."""
    members = defaultdict(set)
    with (COREL / "labels.csv").open() as file:
        for row in csv.DictReader(file):
            members[row["label"]].add(row["picture"])
    for label, names in members.items():
        hits = library.search(text=label, n=len(library))
        ranks = np.array([hit.rank for hit in hits if Path(hit.location).name in names])
        yield label, np.mean(np.arange(1, len(ranks) + 1) / ranks)


def share_first():
    """How often a caption's own picture is its first hit, among those of all the captions."""
    with (
        (CAPTIONS / "captions.csv").open() as file,
        cisbop.Library(CACHE / "captions.cisbop") as library,
    ):
        library.index(CAPTIONS / "pictures", cues="words")
        rows = list(csv.DictReader(file))
        hits = library.search_many([cisbop.Query(text=row["caption"]) for row in rows], 1)
    firsts = [Path(hit.location).name for (hit,) in hits]
    return np.mean(np.equal(firsts, [row["picture"] for row in rows]))


def corel_library():
    library = cisbop.Library(CACHE / "corel1k.cisbop")
    library.index(COREL / "pictures", cues="best")
    return library


def rows(notes):
    """The table's rows. Other findings are added to `notes`."""
    yield from describing()
    with corel_library() as library:
        yield from whole_processes(library)
        found = dict(average_precisions(library))
    each = ", ".join(f"{label} {value:.3f}" for label, value in found.items())
    mean = np.mean([*found.values()])
    notes.append(f"Corel-1k's class names as words: mean average precision {mean:.3f} ({each}).")
    notes.append(f"A caption's own picture is first {share_first():.1%} of the time.")
