import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageChops, ImageFilter

from cisbop.duplicates.differences import sharpness
from tests.copying import brightened, scaled, shot, with_noise
from tests.photos import photo


def frame(scene, path, time, shift=0, blur=0):
    view = scene.crop((shift, shift, 270 + shift, 180 + shift))
    view = with_noise(view.filter(ImageFilter.GaussianBlur(blur)), sum(path.name.encode()))
    view.save(path, quality=90, exif=shot(time))


def test_frames_within_seconds_that_look_alike_are_a_burst(folder, library, run):
    scene, other = photo(0, (300, 200)), photo(1, (300, 200))
    frame(scene, folder / "soft.jpg", "10:00:00", blur=0.7)
    frame(scene, folder / "sharp.jpg", "10:00:00", shift=9)
    frame(scene, folder / "blurred.jpg", "10:00:02", shift=16, blur=2)
    frame(other, folder / "other scene.jpg", "10:00:03")
    frame(scene, folder / "later.jpg", "10:01:00", shift=4)
    scene.crop((0, 0, 270, 180)).save(folder / "undated.jpg")
    for name in ("soft", "sharp"):
        saved = Image.open(folder / f"{name}.jpg")
        scaled(saved, 0.6).save(folder / f"{name} export.jpg", exif=saved.info["exif"])
        shutil.copy(folder / f"{name}.jpg", folder / f"a copy of {name}.jpg")
    library.index(folder, workers=0)

    (burst,) = run("bursts", "--library", library.folder, "--json").json
    assert [Path(each).stem for each in burst["locations"]] == ["sharp", "soft", "blurred"]
    assert burst["sharpness"] == sorted(burst["sharpness"], reverse=True)
    printed = run("bursts", "--library", library.folder)
    assert printed.out.startswith(f"1\t1.000\t{folder / 'sharp.jpg'}\n")
    assert printed.err == "1 burst, with 3 frames\n"
    assert not {each for g in library.duplicates() for each in g.spare} & set(burst["locations"])


def test_copies_of_one_frame_are_no_burst(folder, library):
    frame(photo(0, (300, 200)), folder / "frame.jpg", "10:00:00")
    shutil.copy(folder / "frame.jpg", folder / "twin.jpg")
    (folder / "tagged.jpg").write_bytes((folder / "frame.jpg").read_bytes() + b"tag")
    saved = Image.open(folder / "frame.jpg")
    saved.save(folder / "again.jpg", quality=60, exif=shot())
    scaled(saved, 0.5).save(folder / "small.jpg", exif=shot())
    library.index(folder, workers=0)
    assert library.bursts() == []


@pytest.mark.parametrize("seed", range(5))
def test_neither_noise_nor_exposure_passes_for_sharpness(seed):
    scene = scaled(photo(seed, (400, 300)), 0.6)
    shaken = np.mean([np.asarray(ImageChops.offset(scene, x, 0)) for x in range(4)], axis=0)
    for soft in (scene.filter(ImageFilter.GaussianBlur(0.8)), Image.fromarray(shaken.astype("u1"))):
        assert sharpness(with_noise(brightened(soft, 1.1), 0)) < sharpness(brightened(scene, 0.8))


def test_bursts_follow_corrected_dates(library, folder):
    def found(*dates):
        for number, date in enumerate(dates):
            (folder / f"{number}.xmp").write_text(
                '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF '
                'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description '
                f'xmlns:exif="http://ns.adobe.com/exif/1.0/" exif:DateTimeOriginal="{date}"/>'
                "</rdf:RDF></x:xmpmeta>"
            )
        library.index(folder, reread=True, workers=0)
        return len(library.bursts())

    for number in range(2):
        photo(0, (384, 256)).crop((4 * number, 0, 380 + 4 * number, 256)).save(
            folder / f"{number}.jpg"
        )
    assert found() == 0
    assert found("2020-01-01T10:00:00", "2020-01-01T10:00:01") == 1
    assert found("2020-01-01T10:00:00", "2023-01-01T10:00:01") == 0
