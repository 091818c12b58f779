"""The cue words: SigLIP's vector of a picture, which lies near the vectors of texts that fit it.

Naming the cue costs nothing: the model is fetched and loaded for the first picture or text.
"""

from functools import partial
from importlib.util import find_spec
from typing import NamedTuple

from cisbop import limits
from cisbop.arrays import Floats
from cisbop.cues.cue import Batch, Cue
from cisbop.models import runtime
from cisbop.models.networks import SIGLIP, SIGLIP_TEXT, SIGLIP_VISION
from cisbop.models.runtime import embed_pictures, embed_text, unit

_LENGTH = 768
_VERSION = f"1-{SIGLIP.revision[:12]}"
_SECONDS_A_PICTURE = 0.17  # From benchmarks/models.py, on one core with AVX2.


class Cost(NamedTuple):
    """What it takes to add the cue to a library on this machine."""

    download: int
    """The bytes to fetch, or 0 if the model is ready."""
    seconds: float
    """Roughly the CPU time for each picture."""
    installed: bool
    """Whether the extra `neural` is installed."""


def words(version: str | None = None, *, gpu: bool = False) -> Cue:
    """The cue. It has had only one version so far."""
    return Cue(
        "words",
        _LENGTH,
        partial(_describe, gpu),
        version=_VERSION,
        size=224,
        title="words",
        meaning="what words would describe the picture",
        dtype="float16",
        model=True,
        trim=True,
        takes_text=True,
    )


def describe_text(text: str) -> Floats:
    """A float32 unit vector, nearest to the vectors of the pictures that `text` describes best."""
    limits.check(len(text), limits.TEXT_CHARACTERS, "characters of words")
    return unit(embed_text(SIGLIP_TEXT, text))


def cost() -> Cost:
    """What adding the cue would cost. Finding out loads nothing."""
    is_ready = runtime.graph_folder(SIGLIP_VISION).is_dir()
    return Cost(0 if is_ready else SIGLIP.size, _SECONDS_A_PICTURE, bool(find_spec("onnxruntime")))


def _describe(gpu: bool, batch: Batch) -> Floats:
    vectors = unit(embed_pictures(SIGLIP_VISION, batch, gpu=gpu)[:, 0])
    # While the weights are at hand, so that the first search is quick and needs no network.
    runtime.prepare_graph(SIGLIP_TEXT)
    return vectors
