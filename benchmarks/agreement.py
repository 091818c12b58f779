"""Measure agreement with people, and rewrite the tables in docs/agreement.md."""

import argparse
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

import cisbop
from benchmarks.peers import with_peers
from benchmarks.steadiness import CHANGES, steadiness
from cisbop.cues.registry import find_cue
from cisbop.cues.subject import FIRST_VERSION
from cisbop.evaluation import evaluate_dataset, fit_dataset, load_dataset
from cisbop.query import cue_tree
from cisbop.search.scales import embedding_term
from cisbop.search.terms import cues_read, resolve
from cisbop.stimuli.matrices import dissimilarities

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs" / "agreement.md"
JUDGMENTS = {
    "corel1k": "labels.csv",
    "vegetables": "pairs.csv",
    "animals": "pairs.csv",
    "rocks": "pairs.csv",
    "materials": "triplets-test.csv",
    "birds": "triplets-test.csv",
    "holidays": "labels.csv",
    "corel5k": "labels.csv",
}
# No choice rests on this set. The models would take longer on it than all the rest together.
CHECK = "corel5k"
FITTED = ("corel1k", "vegetables", "animals", "rocks")
MODELS = "subject,words,dinov2_224"
TITLES = {
    "phash": "pHash",
    "rgb": "RGB histogram",
    "thesis": "`thesis`",
    "look": "**`look`**",
    "subject": "DINOv2 alone (`subject`)",
    "words": "SigLIP alone (`words`)",
    "neural": "`neural`",
    "look,dinov2_224": "`neural`, at 224 px and unquantised",
    "best": "**`best`**",
}
DIFFERENCES = [
    ("look", "thesis"),
    ("look", "rgb"),
    ("look", "phash"),
    ("neural", "subject"),
    ("best", "neural"),
]
LOOK = cue_tree.parse(cue_tree.PRESETS["look"])
EQUAL = ",".join(leaf.cue for leaf in LOOK.children)
EQUAL_NEURAL = f"{EQUAL},subject={len(LOOK.children)}"


def load(data):
    """Each set to score, and each to fit to: for the materials, those are other votes."""
    cisbop.register(replace(find_cue("subject", FIRST_VERSION), name="dinov2_224"))
    scored = {}
    for name, file in JUDGMENTS.items():
        pictures, cues = data / name / "pictures", "look" if name == CHECK else f"look,{MODELS}"
        print(f"describing {name}", flush=True)
        dataset = load_dataset(pictures, data / name / file, ["thesis", cues])
        scored[name] = with_peers(dataset, pictures)
    folder = data / "materials"
    training = load_dataset(folder / "pictures", folder / "triplets-train.csv", "neural")
    return scored, {name: scored[name] for name in FITTED} | {folder.name: training}


def can_score(dataset, cues):
    return all(cue.name in dataset.collection.vectors for cue in cues_read(resolve(cues)))


def figure(dataset, cues):
    """The main measure, or NaN for cues that the set was not described by."""
    if not can_score(dataset, cues):
        return np.nan
    return evaluate_dataset(dataset, cues, resamples=0).results[0].value


def plain_distances(dataset, cues):
    """The main measure of the distances between `embed`'s vectors, which are not made z-values."""
    if not can_score(dataset, cues):
        return np.nan
    table = dissimilarities(dataset.collection, [embedding_term(resolve(cues))])
    found = evaluate_dataset(dataset, matrix={"embed": (dataset.names, table)}, resamples=0)
    return next((each for each in found if "plain" in each.measure), found.results[0]).value


def number(value, sign=""):
    return "" if np.isnan(value) else f"{value:{sign}z.3f}".replace("0.", ".").replace("-", "−")


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def figures_table(scored, evaluations):
    def cell(evaluation, cues):
        return next((number(result.value) for result in evaluation if result.cues == cues), "")

    rows = [
        [title, *(cell(each, cues) for each in evaluations.values())]
        for cues, title in TITLES.items()
    ]
    for cues in ("look", "best"):
        plain = (number(plain_distances(dataset, cues)) for dataset in scored.values())
        rows.append([f"Plain distances of `embed`, by `{cues}`", *plain])
    return table(["", *evaluations], rows)


def differences_table(evaluations):
    def cell(evaluation, name):
        for cues, _, value, low, high in evaluation:
            if cues == name:
                return f"{number(value, '+')} ({number(low)} to {number(high)})"
        return ""

    rows = [
        [
            f"{TITLES[ours]} − {TITLES[theirs]}".replace("**", ""),
            *(cell(each, f"{ours} - {theirs}") for each in evaluations.values()),
        ]
        for ours, theirs in DIFFERENCES
    ]
    return table(["", *evaluations], rows)


def held_out_table(scored, training):
    def left_out(start):
        """For each set, the mean of the weights that are fitted to each of the others."""
        fits = {name: fit_dataset(each, start, resamples=0) for name, each in training.items()}
        for name, dataset in scored.items():
            others = [fit.learned for other, fit in fits.items() if other != name]
            yield figure(dataset, cue_tree.Node(tuple(others)))

    rows = {
        "`look`, set left out": left_out(EQUAL),
        "`look`, equal weights": (figure(dataset, EQUAL) for dataset in scored.values()),
        "`neural`, set left out": left_out(EQUAL_NEURAL),
    }
    return table(["", *scored], [[title, *map(number, row)] for title, row in rows.items()])


def ablation_table(scored, evaluations):
    whole, rows = np.array([each["look"].value for each in evaluations.values()]), []
    for leaf in LOOK.children:
        rest = replace(LOOK, children=tuple(other for other in LOOK.children if other != leaf))
        changes = [figure(dataset, rest) for dataset in scored.values()] - whole
        rows.append([f"`{leaf.cue}`", *(number(x, "+") for x in [*changes, changes.mean()])])
    return table(["Without", *scored, "mean"], rows)


def steadiness_table(dataset, paths):
    presets = ("thesis", "look")

    def cells(change):
        shares = np.transpose([steadiness(dataset.collection, paths, p, change) for p in presets])
        return [f"{share:.0%}" for share in shares.ravel()]

    header = [f"{what}, `{cues}`" for what in ("Ten best kept", "Same first") for cues in presets]
    return table(["Query", *header], [[name, *cells(change)] for name, change in CHANGES.items()])


def tables(data, scored, training):
    """Each table's name and text."""
    evaluations = {
        name: evaluate_dataset(dataset, [cues for cues in TITLES if can_score(dataset, cues)])
        for name, dataset in scored.items()
    }
    corel = scored["corel1k"]
    paths = [data / "corel1k" / "pictures" / name for name in corel.names]
    yield "figures", figures_table(scored, evaluations)
    yield "differences", differences_table(evaluations)
    yield "held-out", held_out_table(scored, training)
    yield "ablation", ablation_table(scored, evaluations)
    yield "steadiness", steadiness_table(corel, paths)


def rewrite(name, text):
    """Put `text` between the page's two markers of this name."""
    markers = f"(<!-- {name} -->\n).*?(<!-- /{name} -->)"
    page, found = re.subn(markers, rf"\1{text}\n\2", PAGE.read_text("utf-8"), flags=re.DOTALL)
    if not found:
        raise SystemExit(f"{PAGE} has no markers for the table {name}")
    PAGE.write_text(page, "utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=ROOT.parent / "shared" / "data")
    data = parser.parse_args().data
    if missing := [name for name in JUDGMENTS if not (data / name).is_dir()]:
        parser.error(f"{data} lacks {', '.join(missing)}: docs/agreement.md says where they are")
    for name, text in tables(data, *load(data)):
        print(f"\n{text}", flush=True)
        rewrite(name, text)


if __name__ == "__main__":
    main()
