"""Does a resized or recompressed query get the same matches?"""

import io

import numpy as np
from PIL import Image

import cisbop
from cisbop.search.collection import Exemplar
from cisbop.search.ranking import Scorer
from cisbop.search.terms import resolve

BEST = 10
# The scale, and the JPEG quality.
CHANGES = {
    "JPEG quality 75": (1, 75),
    "JPEG quality 30": (1, 30),
    "twice the size": (2, 85),
    "¾ size": (0.75, 85),
    "½ size": (0.5, 85),
    "⅓ size": (1 / 3, 85),
}


def changed(path, scale, quality):
    image, file = Image.open(path), io.BytesIO()
    size = round(image.width * scale), round(image.height * scale)
    image.resize(size, Image.Resampling.LANCZOS).save(file, "JPEG", quality=quality)
    return file.getvalue()


def steadiness(collection, paths, cues, change):
    """The share of the ten best matches that a changed query keeps, and how often the first."""
    terms, kept = resolve(cues), []
    for row, path in enumerate(paths):
        copy = Exemplar(cisbop.describe(changed(path, *change), cues), row)
        before, after = (_best(collection, terms, q) for q in (collection.exemplar(row), copy))
        kept.append((np.isin(after, before).mean(), after[0] == before[0]))
    return np.mean(kept, axis=0)


def _best(collection, terms, query):
    """The original is left out: finding it would be too easy."""
    scores = Scorer.of_example(collection, terms, query).scores()
    return np.argsort(np.delete(scores, query.row), kind="stable")[:BEST]
