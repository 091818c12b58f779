"""From a folder of stimuli, through a simulated study, to a learned metric, its map and a search.

Usage: python examples/learn_a_metric.py STIMULI NEW_FOLDER

The simulated observers go by lines and layout, of which `look` makes little. With people, replace
`simulate` by `cisbop study serve NEW_FOLDER/study`.
"""

import sys
from pathlib import Path

import cisbop
import cisbop.study

stimuli, out = map(Path, sys.argv[1:])
metric = out / "simulated.metric"
out.mkdir()

with cisbop.Library(out / "stimuli.cisbop") as library:
    library.index(stimuli)
    study = cisbop.study.create(out / "study", "triplets", library, trials=300)
    cisbop.study.simulate(study, observers=12, slope=-0.06, cues="lines,layout")

    fitted = cisbop.fit(study, cues="look")
    fitted.save(metric)
    tested = fitted.learning.held_out_votes
    for result in (tested["look"], tested["learned"]):
        print(result.cues, result.measure, f"{result.value:.3f}", sep="\t")
    tested.chart().savefig(out / "agreement.png")
    cisbop.matrix(stimuli, metric).map().savefig(out / "map.png")

    for hit in library.search(next(library.entries()), n=5, cues=metric):
        print(hit.location, f"{hit.cues[metric.name].distance:.2f}", sep="\t")
