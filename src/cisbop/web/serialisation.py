"""From the library's values to the API's responses."""

import math
from collections.abc import Collection, Container, Sequence
from contextlib import suppress
from functools import lru_cache

import numpy as np

from cisbop.cues.cue import Cue
from cisbop.cues.palette import PALETTE, main_colours
from cisbop.cues.registry import WITH_MODEL, find_cue
from cisbop.errors import LibraryError, module_command
from cisbop.library import Library
from cisbop.models.networks import DINOV2, SIGLIP
from cisbop.query import cue_tree
from cisbop.query.fields import Entry
from cisbop.query.wire import entry_to_json
from cisbop.search import threads
from cisbop.text import counted
from cisbop.web.schemas import (
    Colour,
    Coloured,
    CueOption,
    CueOptions,
    ModelOffer,
    Picture,
    PresetOption,
)
from cisbop.web.state import AnyPicture
from cisbop.web.uploads import Upload


def version_of(entry: Entry) -> str:
    """Part of a preview's URL, so that browsers may keep it until the file changes."""
    return entry.hash[:6].hex()


def picture(found: AnyPicture) -> Picture:
    preview = f"/api/pictures/{found.id}/preview"
    if isinstance(found, Entry):
        return entry_to_json(found) | {"preview": f"{preview}?v={version_of(found)}"}
    kept = found.reduced
    facts = {
        "size": found.size,
        "width": kept.width,
        "height": kept.height,
        "captured": kept.captured,
    }
    names = {"id": found.id, "hash": found.id, "location": None, "preview": preview}
    return Entry._field_defaults | facts | names


def coloured(library: Library, pictures: Sequence[AnyPicture]) -> list[Coloured]:
    """Pictures with their main colours."""
    pairs = zip(pictures, palettes(library, pictures), strict=True)
    return [picture(found) | {"palette": palette} for found, palette in pairs]


def palettes(library: Library, pictures: Sequence[AnyPicture]) -> list[list[Colour] | None]:
    """Each picture's main colours, or None if the library is yet to compute them."""
    ids, stored = [each.id for each in pictures if isinstance(each, Entry)], {}
    with suppress(LibraryError):  # A library of an earlier release may lack the cue.
        stored = dict(zip(ids, library.cue_vectors(PALETTE, ids), strict=True))
    vectors = (
        each.picture.vectors([PALETTE], library.display)[PALETTE.name]
        if isinstance(each, Upload)
        else stored.get(each.id)
        for each in pictures
    )
    return [None if v is None else _main_colours(v.astype(np.float16).tobytes()) for v in vectors]


@lru_cache(maxsize=10_000)
def _main_colours(vector: bytes) -> list[Colour]:
    swatches = main_colours(np.frombuffer(vector, np.float16))
    return [Colour(swatch.hex, round(100 * (swatch.share or 0))) for swatch in swatches]


# Each model's weights, and roughly its CPU seconds for a camera's file on a processor with AVX2.
_COSTS = {"subject": (DINOV2, 0.1), "words": (SIGLIP, 0.25)}

_PLAIN_WORDS = {
    "look": ("Overall", "Colour, layout and texture together"),
    "thesis": ("Classic", "Colour, brightness and pattern, as in the thesis"),
    "neural": ("Subject", "What the picture shows, as well as how it looks"),
    "best": ("Best", "How the picture looks, and what both models see in it"),
}


def cue_options(library: Library) -> CueOptions:
    """`look` comes first among the presets, and so do its cues."""
    cues = {name: cue for name, cue in library.cues().items() if cue.ranks}
    names = sorted(cue_tree.PRESETS, key=lambda name: name != cue_tree.DEFAULT_PRESET)
    leaves = {name: cue_tree.flatten(cue_tree.from_text(name)) for name in names}
    presets = [
        PresetOption(
            name,
            *_PLAIN_WORDS.get(name, (name.capitalize(), "")),
            weights={leaf.label: leaf.weight for leaf in leaves[name]},
            ready=all(leaf.cue in cues for leaf in leaves[name]),
        )
        for name in names
    ]
    order = dict.fromkeys([*(leaf.cue for name in names for leaf in leaves[name]), *cues])
    return CueOptions(
        library.default_cues(),
        presets,
        [_option(cues[name]) for name in order if name in cues],
        words=_offer(library, cues, ["words"]),
        models=_offer(library, cues, WITH_MODEL),
    )


def _offer(library: Library, held: Container[str], names: Collection[str]) -> ModelOffer:
    missing, pictures = [name for name in names if name not in held], len(library)
    seconds = pictures * sum(_COSTS[name][1] for name in missing) / threads.cores()
    minutes = max(1, math.ceil(seconds / 60))
    time = counted(minutes, "minute") if minutes < 120 else counted(round(minutes / 60), "hour")
    size = sum(_COSTS[name][0].size for name in missing if not _is_prepared(name))
    download = f"a download of {size / 1e6:,.0f} MB and " if size else ""
    cues = ",".join(missing or names)
    return ModelOffer(
        not missing,
        f"{download}about {time} for {counted(pictures, 'picture')}",
        module_command("cisbop", "index", "--cues", cues, "--library", str(library.folder)),
    )


def _is_prepared(name: str) -> bool:
    """A model of the user's own is on this machine already."""
    is_prepared = find_cue(name).is_prepared
    return not is_prepared or is_prepared()


def _option(cue: Cue) -> CueOption:
    filters = [name for name in cue.filters if name != "default"]
    metrics: list[str] = list(dict.fromkeys([cue.metric, "euclidean"]))
    return CueOption(cue.name, cue.title or cue.name, cue.meaning, filters, metrics)
