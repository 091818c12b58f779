"""From the library's values to the API's responses."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from cisbop.arrays import Floats
from cisbop.cues import words
from cisbop.cues.cue import Cue
from cisbop.cues.fingerprint import FINGERPRINT
from cisbop.cues.palette import PALETTE, main_colours
from cisbop.duplicates.candidates import same_picture_groups
from cisbop.errors import LibraryError, module_command
from cisbop.library import Library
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
    Picture,
    PresetOption,
    WordsOption,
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


def originals(library: Library, entries: Sequence[Entry]) -> dict[int, int]:
    """For the id of each entry that is a copy of an earlier one, that one's id."""
    first_of = {entry.hash: entry.id for entry in reversed(entries)}
    distinct = [entry for entry in entries if first_of[entry.hash] == entry.id]
    stored = _stored(library, FINGERPRINT, distinct)
    known = [entry for entry in distinct if entry.id in stored]
    groups = same_picture_groups(np.array([stored[entry.id] for entry in known])) if known else []
    for first, *copies in groups:
        first_of |= {known[copy].hash: known[first].id for copy in copies}
    return {each.id: first_of[each.hash] for each in entries if first_of[each.hash] != each.id}


def palettes(library: Library, pictures: Sequence[AnyPicture]) -> list[list[Colour] | None]:
    """Each picture's main colours, or None if the library is yet to compute them."""
    stored = _stored(library, PALETTE, [each for each in pictures if isinstance(each, Entry)])
    vectors = (
        each.picture.vectors([PALETTE], library.display)[PALETTE.name]
        if isinstance(each, Upload)
        else stored.get(each.id)
        for each in pictures
    )
    return [None if v is None else _main_colours(v.astype(np.float16).tobytes()) for v in vectors]


def _stored(library: Library, cue: Cue, entries: Sequence[Entry]) -> dict[int, Floats]:
    """By id. A library that lacks the cue only goes without copy marks or palettes."""
    ids = [entry.id for entry in entries]
    try:
        found = zip(ids, library.cue_vectors(cue, ids), strict=True)
    except LibraryError:
        return {}
    return {entry_id: vector for entry_id, vector in found if vector is not None}


@lru_cache(maxsize=10_000)
def _main_colours(vector: bytes) -> list[Colour]:
    swatches = main_colours(np.frombuffer(vector, np.float16))
    return [Colour(swatch.hex, round(100 * (swatch.share or 0))) for swatch in swatches]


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
        _words_option(cues, len(library)),
    )


def _words_option(cues: Mapping[str, Cue], pictures: int) -> WordsOption:
    cost = words.cost()
    minutes = math.ceil(pictures * cost.seconds / threads.cores() / 60)
    time = counted(minutes, "minute") if minutes < 120 else counted(round(minutes / 60), "hour")
    download = f"a download of {cost.download / 1e6:,.0f} MB and " if cost.download else ""
    return WordsOption(
        "words" in cues,
        f"{download}about {time} for {counted(pictures, 'picture')}",
        module_command("cisbop", "index", "--cues", "words"),
    )


def _option(cue: Cue) -> CueOption:
    filters = [name for name in cue.filters if name != "default"]
    metrics: list[str] = list(dict.fromkeys([cue.metric, "euclidean"]))
    return CueOption(cue.name, cue.title or cue.name, cue.meaning, filters, metrics)
