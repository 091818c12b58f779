"""Large collections made from real photographs, cached under build/bench.

Usage: python -m benchmarks.collections   (builds the library of 60,000 and prints its folder)
"""

import csv
import hashlib
import shutil
from pathlib import Path

import numpy as np
from loky import get_reusable_executor
from PIL import Image

import cisbop
from cisbop.cues import words
from cisbop.cues.registry import WITH_MODEL
from cisbop.indexing.maintenance import refresh_bounds
from cisbop.store.records import set_file
from cisbop.store.writer import Content

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT.parent / "shared" / "data"
CACHE = ROOT / "build" / "bench"
HELD_OUT = 200

# Nested folders, so that one set of files serves as 5,000, 10,000, 60,000 and 100,000.
FOLDERS = {
    100_000: "crops",
    60_000: "crops/60k",
    10_000: "crops/60k/10k",
    5_000: "crops/60k/10k/5k",
}


def originals():
    """Corel-5k and Corel-1k in a seeded order. The first `HELD_OUT` serve only as queries."""
    paths = sorted(DATA.glob("corel?k/pictures/*"))
    if not paths:
        raise SystemExit(f"The benchmarks need the photographs in {DATA}.")
    return [paths[index] for index in np.random.default_rng(0).permutation(len(paths))]


def variation(path, seed):
    """A crop that keeps 55 to 100% of each side, maybe mirrored, in shifted colours."""
    random = np.random.default_rng(seed)
    with Image.open(path) as file:
        image = file.convert("RGB")
    size = np.array(image.size)
    kept = size * random.uniform(0.55, 1)
    corner = random.uniform(0, size - kept)
    scaled = np.rint(size * 128 / size.min()).astype(int).tolist()
    image = image.resize(scaled, Image.Resampling.BICUBIC, (*corner, *(corner + kept)))
    if random.random() < 0.5:
        image = image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    gains = random.uniform(0.85, 1.15, (3, 1))
    curves = 255 * gains * np.linspace(0, 1, 256) ** random.uniform(0.8, 1.25)
    return image.point(curves.clip(0, 255).astype(int).ravel().tolist())


def queries(count):
    """Variations of up to `HELD_OUT` photographs that no collection draws on."""
    return [variation(path, [1, index]) for index, path in enumerate(originals()[:count])]


def texts(count):
    """Captions of other photographs, and as many single words of them. Each is encoded already."""
    with (DATA / "captions" / "captions.csv").open() as file:
        captions = [row["caption"] for row in csv.DictReader(file)]
    longest = dict.fromkeys(max(each.lower().split(), key=len) for each in captions[count:])
    found = captions[: count // 2] + [*longest][: count - count // 2]
    for text in found:
        words.describe_text(text)
    return found


def _write_thousand(start):
    holder = min(size for size in FOLDERS if start < size)
    folder = CACHE / FOLDERS[holder] / f"{start // 1000:03}"
    folder.mkdir(parents=True, exist_ok=True)
    sources = originals()[HELD_OUT:]
    for number in range(start, start + 1000):
        path = folder / f"{number:06}.jpg"
        if not path.exists():
            variation(sources[number % len(sources)], number).save(folder / "partial", "JPEG")
            (folder / "partial").replace(path)


def crops(count):
    """A folder that holds 5,000, 10,000, 60,000 or 100,000 variations."""
    list(get_reusable_executor().map(_write_thousand, range(0, count, 1000)))
    return CACHE / FOLDERS[count]


def sixty_thousand():
    """The folder of a library of 60,000 variations."""
    with cisbop.Library(CACHE / "60k.cisbop") as library:
        library.index(crops(60_000))
        return library.folder


def with_models(count=4_000):
    """The folder of a library of whole photographs, with the models' vectors too."""
    folder = CACHE / "photographs"
    folder.mkdir(parents=True, exist_ok=True)
    for number, path in enumerate(originals()[HELD_OUT:][:count]):
        if not (copy := folder / f"{number:04}.jpg").exists():
            shutil.copy(path, copy)
    with cisbop.Library(CACHE / "photographs.cisbop") as library:
        library.index(folder, cues="best")
        return library.folder


def blended(real, rows=1_000_000):
    """The folder of a library whose every row blends two random rows of the library `real`."""
    with cisbop.Library(real) as library, library.store.reading() as view:
        cues = view.snapshot.cues
        vectors = {name: np.asarray(view.stored_vectors(name)) for name in cues}
    made_from = hashlib.sha256(repr([cue.file for cue in cues.values()]).encode()).hexdigest()
    name = f"{real.stem}-blended-{rows}"
    folder = CACHE / f"{name}-{made_from[:8]}.cisbop"
    if not folder.exists():
        for outdated in CACHE.glob(f"{name}-*"):
            shutil.rmtree(outdated)
        with cisbop.Library(CACHE / f"{name}-partial") as library:
            _blend(library.store, cues, vectors, rows)
        library.folder.rename(folder)
    return folder


def _blend(store, cues, vectors, rows, at_once=10_000):
    random = np.random.default_rng(0)
    with store.writing() as writer:
        for cue in cues.values():
            writer.begin_cue(*cue[:4])
        for start in range(0, rows, at_once):
            a, b = random.integers(len(vectors["chroma"]), size=(2, at_once))
            share = random.random((at_once, 1), dtype=np.float32)
            blends = {
                name: _between(name, each[a], each[b], share) for name, each in vectors.items()
            }
            for index in range(at_once):
                location = f"/blends/{start // at_once:03}/{start + index:07}.jpg"
                content = Content(hashlib.sha256(location.encode()).digest(), index, 192, 128)
                row = writer.append(
                    content, {n: each[index].tobytes() for n, each in blends.items()}
                )
                set_file(writer.db, location, index, "0", row)
            writer.commit()
        refresh_bounds(writer)


def _between(cue, one, other, share):
    """A model's vectors keep their length of 1. Otherwise length would decide most distances."""
    blends = one * share + other * (1 - share)
    if cue in WITH_MODEL:
        blends /= np.linalg.norm(blends, axis=1, keepdims=True)
    return blends.astype(one.dtype)


if __name__ == "__main__":
    print(sixty_thousand())
