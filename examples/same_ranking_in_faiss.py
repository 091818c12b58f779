"""FAISS ranks one Euclidean cue's exported vectors as cisbop does.

Usage: python examples/same_ranking_in_faiss.py   (needs faiss-cpu)
"""

import faiss
import numpy as np

import cisbop

with cisbop.Library() as library:
    library.export("vectors.npz", cues="tones")
    with np.load("vectors.npz") as exported:
        locations, vectors = exported["location"], exported["tones"]
    hits = library.search(str(locations[0]), n=10, cues="tones")

index = faiss.IndexFlatL2(vectors.shape[1])
index.add(vectors[1:])  # All but the query.
squared_distances, rows = index.search(vectors[:1], len(hits))

for hit, row, squared in zip(hits, rows[0], squared_distances[0], strict=True):
    print(hit.location, hit.cues["tones"].distance, locations[1 + row], squared**0.5, sep="\t")
