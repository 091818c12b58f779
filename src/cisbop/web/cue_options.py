"""The presets and cues that a library can rank by, in words for people."""

import math
from collections.abc import Mapping

from cisbop.cues import words
from cisbop.cues.cue import Cue
from cisbop.errors import install_command, module_command
from cisbop.library import Library
from cisbop.query import cue_tree
from cisbop.search import threads
from cisbop.text import counted
from cisbop.web.response_models import CueOption, CueOptions, PresetOption, WordsOption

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
    return CueOptions(
        names[0],
        presets,
        [_option(cues[name]) for name in order if name in cues],
        _words_option(cues, len(library)),
    )


def _words_option(cues: Mapping[str, Cue], pictures: int) -> WordsOption:
    cost = words.cost()
    minutes = math.ceil(pictures * cost.seconds / threads.cores() / 60)
    time = counted(minutes, "minute") if minutes < 120 else counted(round(minutes / 60), "hour")
    download = f"a download of {cost.download / 1e6:,.0f} MB and " if cost.download else ""
    install = "" if cost.installed else f"{install_command('neural')} && "
    return WordsOption(
        "words" in cues,
        f"{download}about {time} for {counted(pictures, 'picture')}",
        install + module_command("cisbop", "index", "--cues", "words"),
    )


def _option(cue: Cue) -> CueOption:
    filters = [name for name in cue.filters if name != "default"]
    metrics: list[str] = list(dict.fromkeys([cue.metric, "euclidean"]))
    return CueOption(cue.name, cue.title or cue.name, cue.meaning, filters, metrics)
