"""Studies that are ranked by a file of embeddings, or by a script's own cue."""

import numpy as np
import pytest

import cisbop
from cisbop.cues import registry
from cisbop.errors import CisbopError
from cisbop.study import create
from tests.photos import write_photos

DESIGN = """
trials = 20
[[series]]
cues = "{0}"
distractor_cues = "{0}"
ranks = [1, 3, 20]
distractor = 8
"""


def assert_usable(run, folder, cues, tmp_path):
    assert run("study", "simulate", folder, "--cues", cues, "--slope", -100).code == 0
    assert run("evaluate", folder, "--cues", cues, "--json").json[0]["value"] == 1
    fitted = run("fit", folder, "--cues", f"{cues},lines=9", "-o", tmp_path / "w.json", "--json")
    assert fitted.json["weights"][cues] > 0.5
    assert run("study", "simulate", folder, "--cues", f"{cues},lines").code == 0


@pytest.mark.parametrize("form", [str, lambda path: path.stem, lambda path: f"photos/{path.name}"])
def test_embeddings_rank_a_series(indexed, tmp_path, form):
    library, paths = indexed
    vectors = np.random.default_rng(0).normal(size=(60, 7))
    np.savez(tmp_path / "look.npz", names=[form(path) for path in paths], vectors=vectors)
    (tmp_path / "d.toml").write_text(DESIGN.format("look.npz"))
    study = create(tmp_path / "study", tmp_path / "d.toml", library)
    assert list(study.design.embeddings) == ["look_2"]
    number = np.array([int(name[:3]) for name in study.pictures])
    for query, pairs in zip(number[study.plan.queries], number[study.plan.pairs], strict=True):
        order = np.linalg.norm(vectors - vectors[query], axis=1).argsort()
        assert pairs.tolist() == order[[[1, 8], [3, 8], [20, 8]]].tolist()


def test_embeddings_of_some_folders_serve_after_their_file_is_gone(run, library, tmp_path):
    for first, name in enumerate("abc"):
        write_photos(tmp_path / "photos" / name, 14, first=14 * first, size=(48, 32))
    library.index(tmp_path / "photos", workers=0)
    names = [f"{'ab'[number // 14]}/{number:03}.jpg" for number in range(28)]
    np.savez(tmp_path / "my-net.npz", names=names, x=np.random.default_rng(0).normal(size=(28, 4)))
    (tmp_path / "d.toml").write_text(DESIGN.format("my-net.npz"))
    with pytest.raises(CisbopError, match=r"no vectors for c/028\.jpg"):
        create(tmp_path / "study", tmp_path / "d.toml", library)
    options = ["--design", tmp_path / "d.toml", "--library", library.folder]
    options += [f"--under={tmp_path / 'photos' / name}" for name in "ab"]
    assert "typo" in run("study", "create", tmp_path / "study", *options, "--under=typo").err
    assert "--cues my_net" in run("study", "create", tmp_path / "study", *options).err
    (tmp_path / "my-net.npz").unlink()
    assert_usable(run, tmp_path / "study", "my_net", tmp_path)


def test_a_scripts_cue_serves_without_the_script(run, library, tmp_path, own_cues):
    def corner(batch):
        return [picture[:9, :9].mean(axis=(0, 1)) for picture in batch]

    cisbop.register(cisbop.Cue("corner", 3, corner, filters={"default": np.log1p}))
    library.index(write_photos(tmp_path / "photos", 28, size=(48, 32)), workers=0)
    (tmp_path / "d.toml").write_text(DESIGN.format("corner"))
    create(tmp_path / "study", tmp_path / "d.toml", library)
    registry._registered.clear()
    assert_usable(run, tmp_path / "study", "corner", tmp_path)
