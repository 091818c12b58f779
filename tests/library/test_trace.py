"""Tracing a picture to the files that it was made from."""

import io
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

import cisbop
from tests.browser import Server
from tests.edits import EDITS, edited, screenshot
from tests.photos import ORIGINALS, _original


def whole(name):
    return ImageOps.contain(_original(name), (600, 600))


def as_jpeg(image):
    image.save(file := io.BytesIO(), "JPEG", quality=85)
    return file.getvalue()


@pytest.fixture(scope="module")
def held(tmp_path_factory):
    """Whole photographs, a small copy of the first, and an item. The last one is kept out."""
    (folder := tmp_path_factory.mktemp("trace").resolve() / "photos").mkdir()
    paths = [folder / f"{name}.jpg" for name in ORIGINALS[:-2]]
    for path in paths:
        whole(path.stem).save(path, quality=90)
    whole(ORIGINALS[0]).reduce(2).save(small := folder / "a small copy.jpg")
    with cisbop.Library(folder.parent / "library") as library:
        library.index(folder, workers=0)
        library.put("sku-1", whole(ORIGINALS[-2]))
        yield SimpleNamespace(**locals())


@pytest.mark.parametrize("edit", [name for name in EDITS if "35%" not in name])
def test_an_edit_is_traced_to_its_source_alone(held, edit):
    seed = [*EDITS].index(edit)
    path = held.paths[1 + seed % 2]
    found = held.library.trace(edited(whole(path.stem), edit, seed))
    assert [source.location for source in found] == [str(path)]


def test_the_best_file_comes_first_with_the_box_that_is_shown(held):
    part = whole(ORIGINALS[0]).crop((150, 60, 450, 300)).transpose(Image.Transpose.ROTATE_90)
    found = held.library.trace(part)
    assert [source.location for source in found] == [str(held.paths[0]), str(held.small)]
    assert found[0].region == pytest.approx((0.25, 0.1, 0.5, 0.4), abs=0.01)
    assert [source.location for source in held.library.trace(held.small)] == [str(held.paths[0])]


def test_items_and_pictures_on_an_unplugged_drive_are_traced(held, library, tmp_path):
    assert [each.key for each in held.library.trace(edited(whole(ORIGINALS[-2]), "Grey", 0))] == [
        "sku-1"
    ]
    shutil.copytree(held.folder, tmp_path / "drive")
    library.index(tmp_path / "drive", workers=0)
    shutil.rmtree(tmp_path / "drive")
    assert len(library.trace(edited(whole(ORIGINALS[1]), "60% of each side", 0))) == 1


def with_logo(image):
    image.paste(whole(ORIGINALS[-2]).resize((170, 130)), (10, 10))
    return image


def with_caption(image):
    page = ImageOps.expand(image, (0, 0, 0, 300), "white")
    for line in range(6):
        ImageDraw.Draw(page).text(
            (10, 410 + 46 * line), f"{line} WHEN YOU SEE IT ON A MONDAY", "black", font_size=36
        )
    return page


def with_frame(image):
    frame = whole(ORIGINALS[-2]).resize((600, 400))
    frame.paste(image.resize((400, 260)), (100, 70))
    return frame


def in_one_app(image):
    return screenshot(image, np.random.default_rng(0))


@pytest.mark.parametrize("shared", [with_logo, with_caption, with_frame, in_one_app])
@pytest.mark.parametrize("is_plain", [False, True])
def test_what_two_pictures_merely_share_confirms_nothing(library, shared, is_plain):
    skies = [
        Image.linear_gradient("L").rotate(turn).point(lambda v: 150 + v // 8).convert("RGB")
        for turn in (0, 90)
    ]
    pictures = skies if is_plain else map(whole, ORIGINALS[:2])
    one, other = (shared(image.resize((600, 400))) for image in pictures)
    library.put("one", one)
    assert library.trace(as_jpeg(other)) == []


def test_the_command_traces_a_folder_and_a_server_agrees(run, held, tmp_path):
    (folder := tmp_path / "set").mkdir()
    (folder / "leak.jpg").write_bytes(edited(whole(ORIGINALS[1]), "60% of each side", 1))
    whole(ORIGINALS[-1]).save(folder / "new.jpg")
    (folder / "broken.jpg").write_bytes(b"\xff\xd8\xff")
    local = run("trace", folder, "--library", held.library.folder, "--json")
    assert "broken.jpg" in local.err
    with Server("serve", "--library", held.library.folder) as server:
        served = run("trace", folder, held.small, "--server", server.url, "--json").json
    assert [each["location"] for each in served.pop()["sources"]] == [str(held.paths[0])]
    for leak, new in (local.json, served):
        (source,) = leak["sources"]
        assert (leak["picture"], source["location"]) == (
            str(folder / "leak.jpg"),
            str(held.paths[1]),
        )
        assert source["region"][2:] == pytest.approx([0.6, 0.6], abs=0.02)
        assert new == {"picture": str(folder / "new.jpg"), "sources": []}
    assert run("trace", folder / "broken.jpg", "--library", held.library.folder).code == 1


def test_the_file_that_a_link_leads_to_is_its_source(held, tmp_path):
    (link := tmp_path / "leak.jpg").symlink_to(held.paths[1])
    with (
        Server("serve", "--library", held.library.folder) as server,
        cisbop.connect(server.url) as remote,
    ):
        for library in (held.library, remote):
            assert [source.location for source in library.trace(link)] == [str(held.paths[1])]
            assert library.trace(held.paths[1]) == library.trace(link, exclude=held.paths[1]) == []
