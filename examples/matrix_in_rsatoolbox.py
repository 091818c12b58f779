"""Compare two models of your stimuli in rsatoolbox.

cisbop matrix PICTURES -o models.npz --cues look --cues thesis
python matrix_in_rsatoolbox.py models.npz
"""

import sys
from itertools import combinations

import numpy as np
from rsatoolbox.rdm import RDMs, compare

with np.load(sys.argv[1]) as file:
    models = [name for name in file if name != "names"]
    rdms = RDMs(
        np.array([file[model] for model in models]),
        rdm_descriptors={"model": models},
        pattern_descriptors={"picture": file["names"].tolist()},
    )

print(f"{rdms.n_rdm} matrices of {rdms.n_cond} pictures")
correlations = compare(rdms, rdms, method="spearman")
for first, second in combinations(range(len(models)), 2):
    print(models[first], models[second], f"{correlations[first, second]:.3f}", sep="\t")
