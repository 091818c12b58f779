"""Check a study's analysis on simulated observers: `python -m benchmarks.study [PICTURES]`.

It prints the figures of docs/agreement.md, and fails if one misses its target.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import cisbop
from cisbop import study as studies
from cisbop.evaluation import fit_dataset
from cisbop.study.dataset import study_dataset

COREL_5K = Path(__file__).resolve().parents[2] / "shared" / "data" / "corel5k" / "pictures"
SLOPE, TOLERANCE, SEEDS = -0.03, 0.005, range(400)


def timed(function, *arguments):
    """The result, the seconds that it took, and the processor's seconds, workers included."""
    start, used = time.perf_counter(), sum(os.times()[:4])
    return function(*arguments), time.perf_counter() - start, sum(os.times()[:4]) - used


def create(pictures, folder):
    with cisbop.Library(folder / "library") as library:
        _, _, indexing = timed(library.index, pictures)
        study, seconds, processor = timed(studies.create, folder / "study", "exp1", library)
    print(f"exp1 on {study.library_size:,} pictures, with {len(study.pictures):,} stimuli")
    print(f"  created in {seconds:.1f} s")
    print(f"  processor time {processor:.1f} s, {processor / indexing:.1f} times that of indexing")
    return study, seconds < 60


def recovers_the_slope(study):
    studies.simulate(study, 100, SLOPE)
    fits = studies.analyse(study).fits
    print(f"\n100 simulated observers at slope {SLOPE}")
    for fit in fits:
        print(f"  {fit.series:20} b = {fit.b:.4f} ({fit.slope.low:.4f} to {fit.slope.high:.4f})")
    return all(abs(fit.b - SLOPE) <= TOLERANCE for fit in fits)


def rejects_one_in_twenty(study):
    shares = {count: studies.power(study, count, 0, seeds=SEEDS) for count in (5, 20, 100)}
    print(f"\nAt slope 0, the share of {len(SEEDS)} seeds with p < 0.05")
    print(f"  {'simulated observers':34}", *(f"{count:7}" for count in shares))
    for test in shares[100]:
        print(f"  {test:34}", *(f"{each[test]:7.2%}" for each in shares.values()))
    return all(0.02 <= share <= 0.09 for each in shares.values() for share in each.values())


def recovers_the_weights(folder):
    """The largest error in a weight, after simulated observers have done odd one out."""
    truth = {"tones": 0.5, "layout": 0.3, "lines": 0.2}
    study = studies.create(folder / "odd", "odd-one-out", folder / "library", trials=300)
    studies.simulate(study, 20, cues=",".join(f"{cue}={share}" for cue, share in truth.items()))
    weights = fit_dataset(study_dataset(study), "look").weights
    print(f"\nOdd one out: 20 simulated observers, 300 trials each, choosing by {truth}")
    print(f"  fitted from look: {weights}")
    return max(abs(weight - truth.get(cue, 0)) for cue, weight in weights.items())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", nargs="?", default=COREL_5K, help="2,001 or more")
    pictures = parser.parse_args().pictures
    with tempfile.TemporaryDirectory() as folder:
        study, in_time = create(pictures, Path(folder))
        met = {
            "created in under a minute": in_time,
            f"each slope within {TOLERANCE}": recovers_the_slope(study),
            "each test rejects for 2 to 9%": rejects_one_in_twenty(study),
            "each weight within 0.06": recovers_the_weights(Path(folder)) <= 0.06,
        }
    if missed := [target for target, reached in met.items() if not reached]:
        sys.exit(f"missed: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
