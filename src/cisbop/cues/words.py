"""The cue words: SigLIP's vector of a picture, which lies near the vectors of texts that fit it.

Naming the cue costs nothing: the model is fetched and loaded for the first picture or text.
"""

from functools import partial

from cisbop import limits
from cisbop.arrays import Floats
from cisbop.cues.cue import Batch, Cue
from cisbop.models import runtime
from cisbop.models.networks import SIGLIP, SIGLIP_160, SIGLIP_192, SIGLIP_TEXT, Network
from cisbop.models.runtime import embed_pictures, embed_text, unit

_LENGTH = 768
_VERSION = f"2-{SIGLIP.revision[:12]}"
FIRST_VERSION = f"1-{SIGLIP.revision[:12]}"
# As with `subject`, a library stays with its own version until its owner asks for the newest.
_NETWORKS = {_VERSION: SIGLIP_192, FIRST_VERSION: SIGLIP_160}


def words(version: str | None = None, *, gpu: bool = False) -> Cue:
    """The recipe of this version, or else the newest."""
    version = version if version in _NETWORKS else _VERSION
    return Cue(
        "words",
        _LENGTH,
        partial(_describe, _NETWORKS[version], gpu),
        version=version,
        size=224,
        title="description",
        meaning="what words would describe the picture",
        dtype="float16",
        model=True,
        trim=True,
        is_prepared=partial(_is_prepared, version),
    )


def describe_text(text: str) -> Floats:
    """A float32 unit vector, nearest to the vectors of the pictures that `text` describes best."""
    limits.check(len(text), limits.TEXT_CHARACTERS, "characters of words")
    return unit(embed_text(SIGLIP_TEXT, text))


def _is_prepared(version: str) -> bool:
    return all(runtime.graph_folder(each).is_dir() for each in (_NETWORKS[version], SIGLIP_TEXT))


def _describe(network: Network, gpu: bool, batch: Batch) -> Floats:
    vectors = unit(embed_pictures(network, batch, gpu=gpu)[:, 0])
    # While the weights are at hand, so that the first search is quick and needs no network.
    runtime.prepare_graph(SIGLIP_TEXT)
    return vectors
