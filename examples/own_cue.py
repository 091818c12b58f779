"""A cue of one's own: how light each of eight bands is, from the top down.

Usage: python examples/own_cue.py PICTURE
"""

import sys

import numpy as np

import cisbop


def bands(pictures):
    """From uint8 arrays (height, width, 3) to one vector each."""
    return [[band.mean() / 255 for band in np.array_split(picture, 8)] for picture in pictures]


cisbop.register(cisbop.Cue("bands", length=8, compute=bands, version=1, size=32))

with cisbop.Library() as library:
    library.index()  # Fills the new cue in.
    for hit in library.search(sys.argv[1], n=5, cues="bands=2,tones"):
        print(hit.location, f"{hit.cues['bands'].distance:.3f}", sep="\t")
