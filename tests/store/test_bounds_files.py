"""Whatever is written in whatever order, the codes that count are those of the stored vectors."""

import numpy as np
import pytest

from cisbop.cues.registry import find_cue
from cisbop.indexing.cue_selection import begin_cue
from cisbop.indexing.maintenance import refresh_bounds
from cisbop.search import bounds
from cisbop.store.records import set_file
from cisbop.store.writer import Content

CUE = find_cue("lines")


def assert_codes_hold(library):
    with library.store.reading() as view:
        stored, vectors = view.snapshot.cues[CUE.name], np.asarray(view.vectors(CUE))
        if stored.coded:
            packed, codes = view.snapshot.bounds(CUE.name)
            expected = bounds.unpack_coder(CUE, packed).encode(vectors[: stored.coded])
            found = codes.transpose(0, 2, 1).reshape(-1, codes.shape[1])[: stored.coded]
            np.testing.assert_array_equal(found, expected)
        return stored.coded


@pytest.mark.parametrize("seed", range(3))
def test_bounds_follow_appended_filled_and_overwritten_rows(library, seed, monkeypatch):
    monkeypatch.setattr("cisbop.indexing.maintenance._BLOCKS_A_COMMIT", 2)
    random = np.random.default_rng(seed)

    def vector():
        return {CUE.name: random.random(CUE.length).astype(CUE.dtype).tobytes()}

    def append(count):
        for _ in range(count):
            content = Content(random.bytes(32), 1, 1, 1)
            row = writer.append(content, vector() if random.random() < 0.9 else {})
            set_file(writer.db, f"/{row}", 1, "", row)

    with library.store.writing() as writer:
        begin_cue(writer, CUE)
        append(2100)
        refresh_bounds(writer)
        for step in random.choice(["append", "fill", "overwrite", "refresh"], 25):
            rows = random.integers(writer.rows, size=random.choice([1, 20])).tolist()
            if step == "append":
                append(random.choice([1, 600]))
            elif step == "fill":
                for row in rows:
                    writer.fill_gaps(row, vector())
            elif step == "overwrite":
                writer.overwrite({CUE.name: {row: vector()[CUE.name] for row in rows}})
            else:
                refresh_bounds(writer)
            writer.commit()
            coded = assert_codes_hold(library)
            assert coded == writer.rows or step != "refresh"
    assert library.check() == []
