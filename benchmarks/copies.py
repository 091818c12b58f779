"""Measure `cisbop duplicates` and `cisbop bursts` on planted copies and simulated bursts.

- verdicts: 1,000 originals with one copy each, by four encoders. Each pair is judged once with
  each of the two as the older file. It needs ImageMagick, libvips's tools and FFmpeg.
- recall: 500 edited or cropped copies among all the photographs. With ``--pictures 100000`` the
  collection is filled up with tilted close-ups, many of which overlap.
- screenshots: ten JPEG copies among screenshots that differ in one number.
- bursts: simulated hand-held bursts, each with one frame that is sharper than the rest.
"""

import argparse
import os
import shutil
import tempfile
import time
from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np

import cisbop
from benchmarks import planting
from benchmarks.collections import DATA

PLANTED = {"same": 300, "cropped": 200}
OLD, NEW = 1.5e9, 1.6e9


def indexed(folder, *sources):
    library = cisbop.Library(folder / "library")
    library.index(*sources, workers=0)
    return library


def timed(call):
    """What `call` returns, and its CPU seconds."""
    start = time.process_time()
    return call(), time.process_time() - start


def verdicts(folder, random, options):
    cases = planting.plant_copies(folder / "made", random, options.groups, options.camera_groups)
    library = indexed(folder, folder / "made")
    for copy_is_newer in (True, False):
        tally, start = Counter(), time.process_time()
        for case in cases:
            for path, is_newer in ((case.original, not copy_is_newer), (case.copy, copy_is_newer)):
                os.utime(path, (NEW if is_newer else OLD,) * 2)
            # A photograph may serve in several pairs, which must not see each other.
            groups = library.duplicates(among=[case.original, case.copy])
            original, copy = str(case.original), str(case.copy)
            outcome = {
                "pairs": True,
                "found": bool(groups),
                "original leads": any(group.keep == original for group in groups),
                "copy spare": any(copy in group.spare for group in groups),
                "copy suggested": any(copy in group.suggested for group in groups),
                "original spare": any(original in group.spare for group in groups),
                "original suggested": any(original in group.suggested for group in groups),
            }
            is_lesser = case.way in planting.LESSER
            kinds = (f"by {case.encoder}", f"as {case.copy.suffix}", f"of {case.source}", "all")
            for name in ("all", case.way, *(f"lesser, {kind}" for kind in kinds if is_lesser)):
                tally.update({(name, key): int(value) for key, value in outcome.items()})
            may_go = outcome["copy spare"] or outcome["copy suggested"]
            if options.verbose and copy_is_newer and may_go != is_lesser:
                notes = [(group.keep == original, group.differences[1]) for group in groups]
                print(case.copy.relative_to(folder), *case[2:], *notes)
        seconds = time.process_time() - start
        print(f"The copy is {'newer' if copy_is_newer else 'older'} ({seconds:.0f} s CPU)")
        print(f"{'':26}", *outcome, sep=" | ")
        for name in sorted({name for name, _ in tally}):
            print(f"{name:26}", *(f"{tally[name, key]:{len(key)}}" for key in outcome), sep=" | ")


def recall(folder, random, options):
    originals, made = sorted(options.photos.resolve().iterdir()), folder / "made"
    made.mkdir()
    planted = planting.plant_edits(originals, made, random, PLANTED)
    planting.fill(originals, made, options.pictures - len(originals) - len(planted), random)
    library = indexed(folder, options.photos, made)
    groups, seconds = timed(library.duplicates)
    reported = {frozenset(pair): g.kind for g in groups for pair in combinations(g.locations, 2)}
    print(f"{len(library):,} pictures: {seconds:.1f} s CPU")
    for kind, total in PLANTED.items():
        found = sum(reported.get(pair) == kind == each for pair, each in planted.items())
        print(f"{kind}: {found} of {total} found as such ({found / total:.1%})")
    advised = {location for group in groups for location in (*group.spare, *group.suggested)}
    print(f"originals that are spare or suggested: {len(advised & set(map(str, originals)))}")
    unplanted = reported.keys() - planted.keys()
    print(f"unplanted pairs, each to be looked at: {len(unplanted)} of {len(reported)}")
    for pair in sorted(unplanted, key=sorted):
        print(reported[pair], *sorted(pair))
    for pair, kind in planted.items():
        if options.verbose and reported.get(pair) != kind:
            print("missed", reported.get(pair), *sorted(pair))


def screenshots(folder, random, options):
    for count in options.screenshots:
        here = folder / str(count)
        planted = planting.plant_screenshots(here / "made", random, count, copies=10)
        groups, seconds = timed(indexed(here, here / "made").duplicates)
        reported = {frozenset(pair) for g in groups for pair in combinations(g.locations, 2)}
        found, wrong = len(reported & planted), len(reported - planted)
        print(
            f"{count:,} screenshots: {found} of 10 found, {wrong} wrong pairs, {seconds:.1f} s CPU"
        )


def bursts(folder, random, options):
    planted = planting.plant_bursts(folder / "made", random, options.bursts)
    found, seconds = timed(indexed(folder, folder / "made").bursts)
    first = {frozenset(burst.locations): burst.locations[0] for burst in found}
    whole = sum(frozenset(frames) in first for frames in planted)
    right = sum(first.get(frozenset(frames)) == frames[0] for frames in planted)
    print(f"{len(planted)} simulated bursts: {whole} found whole, {right} with the sharpest first")
    print(f"{len(found) - whole} other groups, {seconds:.1f} s CPU")


PARTS = {part.__name__: part for part in (verdicts, recall, screenshots, bursts)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--photos", type=Path, default=DATA / "corel5k" / "pictures")
    parser.add_argument("--pictures", type=int, default=0, help="fill recall up to this many")
    parser.add_argument("--groups", type=int, default=1000, help="for verdicts, in all")
    parser.add_argument("--camera-groups", type=int, default=60, help="of camera files and HEIC")
    parser.add_argument("--screenshots", type=int, nargs="+", default=[10, 100, 1000])
    parser.add_argument("--bursts", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true", help="name each miss")
    parser.add_argument("--keep", type=Path, help="work in this folder, and leave it to look at")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.parts:
            folder = (options.keep or Path(scratch)).resolve() / name
            folder.mkdir(parents=True)
            PARTS[name](folder, np.random.default_rng(options.seed), options)
            if not options.keep:
                shutil.rmtree(folder)


if __name__ == "__main__":
    main()
