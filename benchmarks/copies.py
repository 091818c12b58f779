"""Plant 500 copies among photographs, and count what `cisbop duplicates` finds.

With ``--pictures 100000`` the collection is filled up with tilted close-ups of the photographs.
Many of those overlap, as the frames of a hand-held burst do.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import combinations
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance

import cisbop
from benchmarks.collections import DATA

PLANTED = {"same": 300, "cropped": 200}
FILTERS = [Image.Resampling.BILINEAR, Image.Resampling.BICUBIC, Image.Resampling.LANCZOS]


def save_copy(image, path, random, crop):
    """Save a JPEG copy at quality 30 to 90. Each other change is made to two copies in three."""
    if crop:
        size = np.ceil(random.uniform(0.8, 0.97, 2) * image.size).astype(int)
        corner = random.integers(0, image.size - size + 1)
        image = image.crop((*corner, *(corner + size)))
    if random.random() < 2 / 3:
        size = np.rint(2 ** random.uniform(-1, 1) * np.array(image.size)).astype(int)
        image = image.resize(size.tolist(), FILTERS[random.integers(3)])
    if random.random() < 2 / 3:
        image = ImageEnhance.Brightness(image).enhance(random.uniform(0.85, 1.15))
    if random.random() < 2 / 3:
        image = image.transpose(Image.Transpose(random.integers(7)))
    image.save(path, "JPEG", quality=int(random.integers(30, 91)))


def plant(originals, folder, random):
    """The kind of each planted pair of locations."""
    kinds = [kind for kind, count in PLANTED.items() for _ in range(count)]
    planted = {}
    for kind, index in zip(kinds, random.permutation(len(originals)), strict=False):
        copy = folder / f"{kind}-{index}.jpg"
        save_copy(Image.open(originals[index]).convert("RGB"), copy, random, kind == "cropped")
        planted[frozenset([str(originals[index]), str(copy)])] = kind
    return planted


def fill(originals, folder, count, random):
    """Close-ups of one photograph differ by 3° or more, from each other and from upright."""
    for index in range(count):
        lap, source = divmod(index, len(originals))
        image = Image.open(originals[source]).convert("RGB")
        angle = np.radians(3 * (lap // 2 + 1) * (-1) ** lap)
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        turn *= random.uniform(0.45, 0.7)
        size = np.array(image.size)
        slack = np.maximum(size - np.abs(turn) @ size, 0)
        corner = (size + random.uniform(-1, 1, 2) * slack - turn @ size) / 2
        affine = np.column_stack([turn, corner]).ravel().tolist()
        view = image.transform(image.size, Image.Transform.AFFINE, affine, FILTERS[0])
        view.save(folder / f"view-{index}.jpg", quality=80)


def run_command(library):
    """The groups, and the command's wall seconds, CPU seconds and peak megabytes."""
    command = [Path(sys.executable).with_name("cisbop"), "duplicates", "--json"]
    start = time.perf_counter()
    with subprocess.Popen([*command, "--library", library], stdout=subprocess.PIPE) as child:
        groups = json.load(child.stdout)
        _, _, usage = os.wait4(child.pid, 0)
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return groups, time.perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", nargs="?", type=Path, default=DATA / "corel5k" / "pictures")
    parser.add_argument("--pictures", type=int, default=0, help="fill up to this many")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="work in this folder, and leave it to look at")
    options = parser.parse_args()
    random = np.random.default_rng(options.seed)
    originals = sorted(options.photos.resolve().iterdir())
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        made = folder / "made"
        made.mkdir(parents=True)
        planted = plant(originals, made, random)
        fill(originals, made, options.pictures - len(originals) - len(planted), random)
        with cisbop.Library(folder / "library") as library:
            library.index(options.photos, made)
            count = len(library)
        groups, wall, cpu, megabytes = run_command(folder / "library")

    reported = {
        frozenset(pair): group["kind"]
        for group in groups
        for pair in combinations(group["locations"], 2)
    }
    print(f"{count:,} pictures: {wall:.1f} s wall, {cpu:.1f} s CPU, {megabytes:,.0f} MB at most")
    for kind, total in PLANTED.items():
        found = sum(reported.get(pair) == kind == each for pair, each in planted.items())
        print(f"{kind}: {found} of {total} found as such ({found / total:.1%})")
    unplanted = reported.keys() - planted.keys()
    print(f"unplanted pairs, each to be looked at: {len(unplanted)} of {len(reported)}")
    for pair in sorted(unplanted, key=sorted):
        print(reported[pair], *sorted(pair))


if __name__ == "__main__":
    main()
