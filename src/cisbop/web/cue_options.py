"""The presets and cues that a library can rank by, in words for people."""

from cisbop.cues.cue import Cue
from cisbop.query import cue_tree
from cisbop.store.view import View
from cisbop.web.response_models import CueOffer, Offers, PresetOffer
from cisbop.web.state import stored_cues

_PLAIN_WORDS = {
    "look": ("Overall", "Colour, layout and texture together"),
    "thesis": ("Classic", "Colour, brightness and pattern, as in the thesis"),
    "neural": ("Subject", "What the picture shows, as well as how it looks"),
}


def offers(view: View) -> Offers:
    """The default preset comes first, and so do its cues."""
    cues = {cue.name: cue for cue in stored_cues(view) if cue.ranks}
    names = sorted(cue_tree.PRESETS, key=lambda name: name != cue_tree.DEFAULT_PRESET)
    leaves = {name: cue_tree.flatten(cue_tree.from_text(name)) for name in names}
    presets = [
        PresetOffer(
            name,
            *_PLAIN_WORDS.get(name, (name.capitalize(), "")),
            weights={leaf.label: leaf.weight for leaf in leaves[name]},
            ready=all(leaf.cue in cues for leaf in leaves[name]),
        )
        for name in names
    ]
    order = dict.fromkeys([*(leaf.cue for name in names for leaf in leaves[name]), *cues])
    return Offers(names[0], presets, [_offer(cues[name]) for name in order if name in cues])


def _offer(cue: Cue) -> CueOffer:
    filters = [name for name in cue.filters if name != "default"]
    metrics: list[str] = list(dict.fromkeys([cue.metric, "euclidean"]))
    return CueOffer(cue.name, cue.title or cue.name, cue.meaning, filters, metrics)
