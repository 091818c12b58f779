"""Which cues a run computes, and in which versions."""

from collections.abc import Iterable, Sequence

from cisbop.cues.cue import Cue
from cisbop.cues.registry import MODEL_FREE, default_cues, find_cue, is_known
from cisbop.errors import LibraryError
from cisbop.store.array_files import StoredCue
from cisbop.store.writer import Writer
from cisbop.workers.extraction import Recipe, try_recipe
from cisbop.workers.pool import InProcess, WorkerDiedError, Workers


def held_cues(stored: Iterable[StoredCue]) -> list[Cue]:
    """Those of a library's cues that this process can compute in their stored versions."""
    known = [(each, find_cue(each.name, each.version)) for each in stored if is_known(each.name)]
    return [cue for each, cue in known if each.matches(cue)]


def adopt_cues(writer: Writer, asked: Sequence[Cue], workers: Workers) -> list[Cue]:
    """The cues to compute. Each gets a place in the library, unless it replaces a model.

    A stored cue that this process does not know keeps its vectors, and gets gaps for new pictures.
    """
    kept = [find_cue(name, cue.version) for name, cue in writer.cues.items() if is_known(name)]
    wanted = {cue.name: cue for cue in [*default_cues(), *kept, *asked]}
    for cue in [cue for cue in wanted.values() if not writer.holds(cue)]:
        if cue.model and cue.name not in {each.name for each in asked}:
            raise LibraryError(
                f"the vectors of {cue.name} in {writer.folder} come from another model: "
                f"choose that model again, or replace them with `cisbop index --cues {cue.name}`"
            )
        if cue.name not in MODEL_FREE:
            # A cue that cannot run at all must fail here, before it is taken on for good.
            try_cue(writer, cue, workers)
    for cue in wanted.values():
        if not writer.holds(cue) and not (cue.model and cue.name in writer.cues):
            begin_cue(writer, cue)
    return list(wanted.values())


def begin_cue(writer: Writer, cue: Cue) -> None:
    writer.begin_cue(cue.name, str(cue.version), cue.length, cue.dtype)


def try_cue(writer: Writer, cue: Cue, workers: Workers) -> None:
    """Describe one picture. A model does so where it will run, and is fetched if need be."""
    place = workers if cue.model and workers.hold_models else InProcess()
    try:
        with writer.idle():
            place.submit(try_recipe, Recipe.of([cue], [], writer.display))()
    except WorkerDiedError:
        raise LibraryError(f"{cue.name} crashes the workers: give them more memory") from None
