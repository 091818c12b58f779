"""From a design and a library to a study's folder, with its plan, vectors and stimulus files."""

import io
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from cisbop.arrays import Ints
from cisbop.decoding.decode import decode, decode_to_span
from cisbop.decoding.formats import format_of
from cisbop.errors import PictureError, StudyError
from cisbop.library import Library
from cisbop.library.previews import original_address, read_original
from cisbop.query.fields import Entry
from cisbop.query.filters import Filter, Folders
from cisbop.sources.locations import Location
from cisbop.study.design.design_files import DesignLike, find_design
from cisbop.study.design.folder import PLAN, STIMULI, VECTORS, Study, TrialPlan
from cisbop.study.design.sampling import (
    Drawn,
    Population,
    complete_cues,
    draw_queries,
    draw_triplets,
    first_entries,
    own_metrics,
    predict_choices,
    read_population,
    with_default_pool,
)
from cisbop.study.design.specification import cue_weights, vector_key
from cisbop.workers.batches import examine_files
from cisbop.workers.pool import OnProgress

_LARGEST_SIDE = 1024
"""Unless a design says otherwise. Few screens show three larger pictures at once."""

_WORKERS_PAY_FROM = 200
_CAMERA_FORMATS = ("JPEG", "HEIF", "RAW")
_START_OF_SCAN, _END_OF_IMAGE = 0xDA, b"\xff\xd9"
# Comments and application segments, except Adobe's, which says how the colours are coded.
_METADATA = {0xFE, *range(0xE0, 0xF0)} - {0xEE}


def create(
    folder: Location,
    design: DesignLike,
    library: Library | Location | None = None,
    *,
    under: Folders = None,
    on_progress: OnProgress = lambda done, total: None,
    **changes: Any,
) -> Study:
    """Make a study in a new folder: all of it or, on failure, nothing.

    Args:
        folder: Where it goes. It must not hold anything yet.
        design: ``poster``, ``exp1``, ``exp2``, ``exp3``, ``triplets``, ``odd-one-out``,
            a TOML file, or a dict like one.
        library: Where the pictures come from.
        under: Use only the pictures in this folder, or in any of these.
        on_progress: Called with the number of stimuli made and their total.
        changes: Settings that replace the design's, such as ``trials=150``.
    """
    if not isinstance(library, Library):
        with Library(library) as opened:
            return create(folder, design, opened, under=under, on_progress=on_progress, **changes)
    folder, chosen = Path(folder).expanduser(), find_design(design, **changes)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise StudyError(f"{folder} exists already: name a new folder, so that nothing is lost")
    library.require()
    with library.store.reading() as view:
        population = read_population(view, chosen, view.located(Filter.of(under)))
        chosen = with_default_pool(chosen, population)
        drawn = (draw_queries if chosen.is_ranked else draw_triplets)(chosen, population)
        plan, rows, shown = _renumbered(drawn, population)
        arrays: dict[str, Any] = plan._asdict()
        if not chosen.is_ranked:
            arrays["predictions"] = predict_choices(chosen, population, drawn)
        cues, own = list(complete_cues(view, rows)), list(own_metrics(population, rows))
        vectors: dict[str, Any] = {cue.name: view.vectors(cue)[rows] for cue in cues}
        vectors |= {vector_key(number): numbers for number, (_, numbers) in enumerate(own)}
        display = view.snapshot.display
    first = first_entries(population.entries)
    originals = [first[row] for row in rows[:shown].tolist()]
    with _atomic_folder(folder) as draft:
        size = chosen.size or _LARGEST_SIDE
        files = _write_stimuli(library.folder, originals, size, draft / STIMULI, on_progress)
        study = Study(
            folder=folder,
            id=secrets.token_hex(6),
            design=chosen,
            display=display,
            cues={cue.name: str(cue.version) for cue in cues},
            metrics={term.label: term.metric for term, _ in own},
            cue_sets=[cue_weights(each) for each in chosen.cue_sets],
            library_size=len(population.entries),
            root=population.root,
            pictures=[entry.location.removeprefix(population.root) for entry in originals],
            stimuli=[file.name for file in files],
            long_side=max(file.long_side for file in files),
            reduced=sum(
                file.long_side < max(entry.width, entry.height)
                for file, entry in zip(files, originals, strict=True)
            ),
        )
        np.savez(draft / PLAN, **arrays)
        np.savez(draft / VECTORS, **vectors)
        study.write_manifest(draft)
    return study


def _renumbered(drawn: Sequence[Drawn], population: Population) -> tuple[TrialPlan, Ints, int]:
    """The plan in the study's own numbers, each number's library row, and how many are shown."""
    sample = population.collection.sample
    queries, pairs, ranks, randoms = map(np.array, zip(*drawn, strict=True))
    shown = dict.fromkeys(np.concatenate([queries, pairs.ravel(), randoms]).tolist())
    rows = np.array([*shown | dict.fromkeys(sample.tolist())])
    number = np.zeros(rows.max() + 1, dtype=np.int32)
    number[rows] = np.arange(len(rows))
    ranks = ranks.swapaxes(0, 1).astype(np.int32)
    ranked = np.isin(rows, population.rows)
    plan = TrialPlan(number[queries], number[pairs], ranks, number[randoms], number[sample], ranked)
    return plan, rows, len(shown)


@contextmanager
def _atomic_folder(folder: Path) -> Iterator[Path]:
    """A hidden folder to fill, whose contents then become those of `folder`."""
    draft = folder.absolute().parent / f".study-{secrets.token_hex(4)}"
    (draft / STIMULI).mkdir(parents=True)
    try:
        yield draft
        if not folder.exists():
            draft.rename(folder)
            return
        # An empty folder stays the same folder, since a shell may be standing in it.
        for made in sorted(draft.iterdir()):
            shutil.move(made, folder / made.name)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


class _StimulusFile(NamedTuple):
    """A stimulus's file name and its long side in pixels."""

    name: str
    long_side: int


def _write_stimuli(
    library: Path,
    originals: Sequence[Entry],
    size: int,
    folder: Path,
    on_progress: OnProgress,
) -> list[_StimulusFile]:
    """One file in `folder` for each of a library's entries, named by its number."""
    addresses = [original_address(library, entry) for entry in originals]
    encode = partial(encode_stimulus, size=size)
    written: list[_StimulusFile] = []
    with examine_files(addresses, measure=encode, workers_pay_from=_WORKERS_PAY_FROM) as findings:
        for entry, found in zip(originals, findings, strict=True):
            if entry.key is not None or found.hash != entry.hash:
                read_original(library, entry)  # It says if the file is away, changed or damaged.
            if found.problem:
                raise StudyError(f"{entry.location}: {found.problem}: exclude it from the library")
            content, suffix, long_side = found.measured
            written.append(_StimulusFile(f"{len(written):05}{suffix}", long_side))
            (folder / written[-1].name).write_bytes(content)
            on_progress(len(written), len(originals))
    return written


def encode_stimulus(data: bytes, size: int) -> tuple[bytes, str, int]:
    """An upright sRGB file without metadata, its suffix, and its long side.

    A picture that fits within `size` keeps every pixel. A larger one is reduced, and only a
    camera's file then becomes a JPEG.
    """
    decoded, kind = decode_to_span(data, size), format_of(data)
    image, file = decoded.image, io.BytesIO()
    is_whole = image.size == (decoded.width, decoded.height) and max(image.size) <= size
    if is_whole and kind == "JPEG" and _shows(bare := _without_metadata(data), image):
        return bare, ".jpg", max(image.size)
    if (scale := size / max(image.size)) < 1:
        width, height = (max(1, round(side * scale)) for side in image.size)
        image = image.resize((width, height), Image.Resampling.LANCZOS, reducing_gap=3)
    if is_whole or kind not in _CAMERA_FORMATS:
        image.save(file, "PNG")
        return file.getvalue(), ".png", max(image.size)
    image.save(file, "JPEG", quality=92, subsampling="4:4:4")
    return file.getvalue(), ".jpg", max(image.size)


def _without_metadata(jpeg: bytes) -> bytes:
    """The segments that code the first picture, copied as they are."""
    kept, at = [jpeg[:2]], 2
    while at + 4 <= len(jpeg) and jpeg[at + 1] != _START_OF_SCAN:
        end = at + 2 + int.from_bytes(jpeg[at + 2 : at + 4], "big")
        if jpeg[at + 1] not in _METADATA:
            kept.append(jpeg[at:end])
        at = end
    return b"".join([*kept, jpeg[at:].partition(_END_OF_IMAGE)[0], _END_OF_IMAGE])


def _shows(jpeg: bytes, image: Image.Image) -> bool:
    """Whether a browser shows these pixels: not if the metadata turned or recoloured them."""
    with suppress(PictureError, OSError):
        is_plain = Image.open(io.BytesIO(jpeg), formats=["JPEG"]).mode in ("RGB", "L")
        return is_plain and decode(jpeg, max(image.size)).image == image
    return False
