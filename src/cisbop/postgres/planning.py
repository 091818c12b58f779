"""Which cues and presets an export holds, and at which scales."""

from typing import NamedTuple

from cisbop.cues.registry import BUILT_IN
from cisbop.errors import LibraryError, QueryError
from cisbop.postgres import joined_vectors
from cisbop.postgres.settings import ExportedCue, Settings
from cisbop.query import cue_tree
from cisbop.query.cue_tree import PRESETS, Cues
from cisbop.query.fields import FIELDS
from cisbop.search.collection import SAMPLE_SIZE
from cisbop.search.terms import Term, resolve
from cisbop.store.view import View

_ALWAYS = {"chroma", "palette"}
_NEVER = {"fingerprint"}


class Plan(NamedTuple):
    """`columns` has the `presets`, and also any that an earlier export had, to be emptied."""

    settings: Settings
    presets: dict[str, list[Term]]
    columns: list[str]

    @property
    def dimensions(self) -> dict[str, int]:
        return {name: joined_vectors.dimensions(terms) for name, terms in self.presets.items()}


def plan_export(view: View, cues: Cues, earlier: Settings | None) -> Plan:
    """Scales are kept from the `earlier` export while they fit, since new ones change every row."""
    names = _chosen_cues(view, cues)
    stored = view.snapshot.cues
    exported = [ExportedCue(n, stored[n].version, stored[n].length, stored[n].dtype) for n in names]
    presets = {
        preset: resolve(preset, view.versions)
        for preset in PRESETS
        if all(leaf.cue in names for leaf in cue_tree.flatten(cue_tree.parse(preset)))
    }
    kept = earlier.scales if earlier else {}
    scales = {name: _scales(view, terms, kept.get(name, {})) for name, terms in presets.items()}
    settings = Settings(
        view.snapshot.display, exported, scales, metadata_fields=[], fields=[*FIELDS]
    )
    return Plan(settings, presets, list(scales | kept))


def _chosen_cues(view: View, cues: Cues) -> list[str]:
    """In the order of the built-in cues, where those of a preset lie side by side."""
    stored = view.snapshot.cues.keys()
    if not stored:
        raise LibraryError(f"{view.snapshot.folder} holds no pictures yet: run `cisbop index`")
    wanted = stored - _NEVER
    if cues is not None:
        terms = resolve(cues, view.versions)
        for term in terms:
            view.vectors(term.cue)  # Refuses a cue that the library lacks.
            if term.label != term.cue.name:
                raise QueryError(
                    f"a database holds whole cues: export {term.cue.name}, "
                    f"and name {term.label} when you search"
                )
        wanted &= _ALWAYS | {term.cue.name for term in terms}
    return [name for name in dict.fromkeys([*BUILT_IN, *sorted(stored)]) if name in wanted]


def _scales(view: View, terms: list[Term], kept: dict[str, float]) -> dict[str, float]:
    rows = view.smallest_hashes(SAMPLE_SIZE, [term.cue.name for term in terms])
    sample = {term.cue.name: view.vectors(term.cue)[rows] for term in terms}
    fresh = joined_vectors.fit_scales(terms, sample)
    return fresh if joined_vectors.have_drifted(kept, fresh) else kept
