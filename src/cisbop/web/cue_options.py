"""The presets and cues that a library can rank by, in words for people."""

from cisbop.cues.cue import Cue
from cisbop.library import Library
from cisbop.query import cue_tree
from cisbop.web.response_models import CueOption, CueOptions, PresetOption

_PLAIN_WORDS = {
    "look": ("Overall", "Colour, layout and texture together"),
    "thesis": ("Classic", "Colour, brightness and pattern, as in the thesis"),
    "neural": ("Subject", "What the picture shows, as well as how it looks"),
}


def cue_options(library: Library) -> CueOptions:
    """The default preset comes first, and so do its cues."""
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
    return CueOptions(names[0], presets, [_option(cues[name]) for name in order if name in cues])


def _option(cue: Cue) -> CueOption:
    filters = [name for name in cue.filters if name != "default"]
    metrics: list[str] = list(dict.fromkeys([cue.metric, "euclidean"]))
    return CueOption(cue.name, cue.title or cue.name, cue.meaning, filters, metrics)
