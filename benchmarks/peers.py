"""Two common ways to compare pictures, as cues that the same engine can rank by."""

from dataclasses import replace

import imagehash
import numpy as np
from PIL import Image

import cisbop


def phash(image):
    """Each bit and its opposite, so that intersection gives the Hamming distance over 64."""
    bits = imagehash.phash(image).hash.ravel()
    return np.concatenate([bits, ~bits]) / bits.size


def rgb_histogram(image):
    """The share of the pixels in each of 8×8×8 bins."""
    bins = np.asarray(image.convert("RGB")).reshape(-1, 3) // 32 @ [64, 8, 1]
    return np.bincount(bins, minlength=512) / len(bins)


PEERS = {"phash": phash, "rgb": rgb_histogram}


def with_peers(dataset, folder):
    """The dataset with the peers' vectors too. They see the whole files, as they usually do."""
    vectors = dict(dataset.collection.vectors)
    for name, function in PEERS.items():
        vectors[name] = np.float32([function(Image.open(folder / file)) for file in dataset.names])
        cisbop.register(_as_cue(name, function, vectors[name].shape[1]))
    return replace(dataset, collection=replace(dataset.collection, vectors=vectors))


def _as_cue(name, function, length):
    def compute(batch):
        return [function(Image.fromarray(pixels)) for pixels in batch]

    return cisbop.Cue(name, length, compute, metric="intersection")
