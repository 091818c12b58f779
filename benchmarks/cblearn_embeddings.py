"""cblearn's embeddings of some votes, for `benchmarks.learning`. It runs without cisbop."""

import sys

import numpy as np
from cblearn import embedding

votes, pictures, out = sys.argv[1:]
points = {
    f"{method}, {dimensions}-D": getattr(embedding, method)(dimensions, random_state=0)
    .fit(np.load(votes), n_objects=int(pictures))
    .embedding_
    for method in ("SOE", "STE", "TSTE")
    for dimensions in (2, 3, 5, 8)
}
np.savez(out, **points)
