"""The greyest pictures of a library, from its exported vectors.

Usage: python examples/vectors_in_pandas.py   (needs pandas and the extra parquet)
"""

import numpy as np
import pandas as pd

import cisbop

with cisbop.Library() as library:
    library.export("vectors.parquet", cues="thesis")

pictures = pd.read_parquet("vectors.parquet")
chroma = np.stack(pictures["chroma"])
pictures["colourless"] = chroma[:, -3:].sum(axis=1)  # The last bins are grey, black and white.
print(pictures.nlargest(5, "colourless")[["location", "colourless"]].to_csv(index=False), end="")
