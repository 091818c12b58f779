"""Copies, screenshots and simulated bursts whose truth is known, for `benchmarks.copies`."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageEnhance, ImageFilter, ImageFont
from PIL.ExifTags import IFD, Base

from benchmarks import encoders
from benchmarks.collections import DATA

FILTERS = [Image.Resampling.BILINEAR, Image.Resampling.BICUBIC, Image.Resampling.LANCZOS]
SOURCES = ["camera part", "corel1k", "corel5k", "holidays", "kodak", "holidays", "corel1k"]
LESSER = ("reduced", "saved again")
EDITS = ("saturated", "spotted", "smoothed", "sharpened", "brightened", "squeezed")
SCENE = (768, 512)


class Planted(NamedTuple):
    """An original and its copy."""

    original: Path
    copy: Path
    source: str
    way: str
    encoder: str


@lru_cache(8)
def camera_picture(path):
    image = Image.open(path)
    image.load()
    return image


def plant_copies(folder, random, count, camera_count):
    """Of whole camera files, a HEIC made from each, parts of them, and smaller photographs."""
    cameras, cases, jobs = sorted((DATA / "camera").iterdir()), [], []
    for index in range(count):
        source = SOURCES[index % len(SOURCES)]
        if index < camera_count:
            source = "HEIC" if index % 4 == 3 else "camera"
        (folder / str(index)).mkdir(parents=True)
        original = _original(folder / str(index), source, cameras, random)
        case, job = _copied(original, source, random)
        cases.append(case)
        jobs.append(job)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda job: job(), jobs))
    return cases


def _original(folder, source, cameras, random):
    camera = cameras[random.integers(len(cameras))]
    if source == "camera part":
        whole = camera_picture(camera)
        corners = random.integers(0, np.subtract(whole.size, SCENE), (4, 2))
        parts = (whole.crop((*corner, *(corner + SCENE))) for corner in corners)
        part = max(parts, key=Image.Image.entropy)  # Bare sky is not a picture of anything.
        part.save(folder / "original.jpg", qtables=whole.quantization, subsampling="4:2:2")
        return folder / "original.jpg"
    if source == "HEIC":
        whole = camera_picture(camera)
        whole.reduce(2).save(folder / "original.heic", quality=60, exif=whole.info["exif"])
        return folder / "original.heic"
    if source != "camera":
        camera = random.choice(sorted((DATA / source).rglob("*.[jp]*g")))
    return shutil.copyfile(camera, folder / f"original{camera.suffix}")


def _copied(original, source, random):
    """The case, and the call that makes its copy: half as JPEG, and half in any format."""
    size, quality = np.array(Image.open(original).size), int(random.integers(50, 99))
    way = str(random.choice([*LESSER, "enlarged", "edited"], p=[0.35, 0.35, 0.1, 0.2]))
    if way == "edited":
        way, copy = str(random.choice(EDITS)), original.with_name(f"q{quality}.jpg")
        options = [*_edit_options(way, size, random), "-quality", max(quality, 75)]
        job = partial(encoders.edit, original, copy, options)
        return Planted(original, copy, source, way, "imagemagick"), job
    able = [each for each in encoders.FORMATS if (each, source) != (encoders.ffmpeg, "HEIC")]
    encoder = able[random.integers(len(able))]
    suffix = random.choice(encoders.FORMATS[encoder]) if random.random() < 0.5 else ".jpg"
    factor = {
        "reduced": random.uniform(max(0.1, 80 / size.min()), 0.9),
        "enlarged": random.uniform(1.2, 1.5 if source == "camera" else 3),
    }.get(way, 1)
    settings = encoders.Settings(
        tuple(np.rint(factor * size).astype(int).tolist()), quality, random.random() < 0.5
    )
    copy = original.with_name(f"x{factor:.2f}-q{quality}{suffix}")
    job = partial(encoder, original, copy, settings)
    return Planted(original, copy, source, way, encoder.__name__), job


def _edit_options(way, size, random):
    (x, y), side = (random.uniform(0.3, 0.7, 2) * size).astype(int), size.min() // 5
    area, blur = f"{side}x{side}+{x - side // 2}+{y - side // 2}", max(2, side / 100)
    options = {
        "saturated": ["-modulate", "100,108"],
        "spotted": ["-fill", "red", "-draw", f"circle {x},{y} {x + 3 + side // 30},{y}"],
        "smoothed": ["-region", area, "-blur", f"0x{blur}", "+region"],
        "sharpened": ["-unsharp", "0x1+0.5+0"],
        "brightened": ["-modulate", "115"],
        "squeezed": ["-resize", "224x224!"],
    }[way]
    is_export = way not in ("sharpened", "squeezed") and random.random() < 0.5
    # ImageMagick 6 would otherwise edit a HEIC file in YCbCr.
    return ["-colorspace", "sRGB", *options, *["-resize", "70%"] * is_export]


def plant_edits(originals, folder, random, counts):
    """The kind of each planted pair of locations."""
    kinds = [kind for kind, count in counts.items() for _ in range(count)]
    planted = {}
    for kind, index in zip(kinds, random.permutation(len(originals)), strict=False):
        copy = folder / f"{kind}-{index}.jpg"
        _save_edit(Image.open(originals[index]).convert("RGB"), copy, random, kind == "cropped")
        planted[frozenset([str(originals[index]), str(copy)])] = kind
    return planted


def _save_edit(image, path, random, crop):
    """Save a JPEG copy at quality 30 to 90. Each other change is made to two copies in three."""
    if crop:
        size = np.ceil(random.uniform(0.8, 0.97, 2) * image.size).astype(int)
        corner = random.integers(0, image.size - size + 1)
        image = image.crop((*corner, *(corner + size)))
    if random.random() < 2 / 3:
        size = np.rint(2 ** random.uniform(-1, 1) * np.array(image.size)).astype(int)
        image = image.resize(size.tolist(), FILTERS[random.integers(3)])
    if random.random() < 2 / 3:
        image = ImageEnhance.Brightness(image).enhance(random.uniform(0.85, 1.15))
    if random.random() < 2 / 3:
        image = image.transpose(Image.Transpose(random.integers(7)))
    image.save(path, "JPEG", quality=int(random.integers(30, 91)))


def fill(originals, folder, count, random):
    """Close-ups of one photograph differ by 3° or more, from each other and from upright."""
    for index in range(count):
        lap, source = divmod(index, len(originals))
        image = Image.open(originals[source]).convert("RGB")
        angle = np.radians(3 * (lap // 2 + 1) * (-1) ** lap)
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        turn *= random.uniform(0.45, 0.7)
        size = np.array(image.size)
        slack = np.maximum(size - np.abs(turn) @ size, 0)
        corner = (size + random.uniform(-1, 1, 2) * slack - turn @ size) / 2
        affine = np.column_stack([turn, corner]).ravel().tolist()
        view = image.transform(image.size, Image.Transform.AFFINE, affine, FILTERS[0])
        view.save(folder / f"view-{index}.jpg", quality=80)


def plant_screenshots(folder, random, count, copies):
    """PNGs of one window with another order number each. Gives the planted pairs of locations."""
    folder.mkdir(parents=True)
    window, font = Image.new("RGB", (1280, 720), "white"), ImageFont.load_default(15)
    draw = ImageDraw.Draw(window)
    draw.rectangle((0, 0, 1280, 48), fill="#274b7a")
    draw.rectangle((0, 48, 220, 720), fill="#eceff3")
    for top in range(120, 680, 28):
        line = "".join(random.choice(list("etaoinshrdlu   "), random.integers(40, 120)))
        draw.text((250, top), line, "#222", font)
    planted = set()
    chosen = random.permutation(count)[:copies]
    for number in range(count):
        image, path = window.copy(), folder / f"{number}.png"
        ImageDraw.Draw(image).text((250, 80), f"Order {10_000 + number}", "#222", font)
        image.save(path, compress_level=1)
        if number in chosen:
            image.save(path.with_suffix(".jpg"), quality=int(random.integers(40, 91)))
            planted.add(frozenset(map(str, (path, path.with_suffix(".jpg")))))
    return planted


def plant_bursts(folder, random, count):
    """The locations of each burst's frames, the sharpest first.

    Each frame has its own framing, exposure and noise. All but one are out of focus by 0.6 to 2
    pixels, or shaken by 3 to 7. A burst starts three seconds after the last one, of another scene.
    """
    folder.mkdir(parents=True)
    scenes = random.permutation(sorted((DATA / "corel1k" / "pictures").iterdir()))
    clock, planted = datetime(2024, 6, 1), []
    for number in range(count):
        scene = Image.open(scenes[number]).convert("RGB")
        order = random.permutation(random.integers(3, 8))
        paths = [folder / f"{number}-{place}.jpg" for place in range(len(order))]
        for place, path in enumerate(paths):
            clock += timedelta(seconds=3 if place == 0 else int(random.integers(0, 2)))
            exif = Image.Exif()
            exif.get_ifd(IFD.Exif)[Base.DateTimeOriginal] = f"{clock:%Y:%m:%d %H:%M:%S}"
            _frame(scene, random, is_sharp=order[place] == 0).save(path, quality=92, exif=exif)
        planted.append([str(paths[place]) for place in np.argsort(order)])
    return planted


def _frame(scene, random, is_sharp):
    if not is_sharp and random.random() < 0.5:
        scene = scene.filter(ImageFilter.GaussianBlur(random.uniform(0.6, 2)))
    elif not is_sharp:
        angle, length = random.uniform(0, np.pi), random.integers(3, 8)
        path = np.outer(np.arange(length), (np.cos(angle), np.sin(angle))).round().astype(int)
        shifted = [np.asarray(ImageChops.offset(scene, *step)) for step in path.tolist()]
        scene = Image.fromarray(np.mean(shifted, axis=0).round().astype(np.uint8))
    size = np.rint(0.9 * np.array(scene.size)).astype(int)
    corner = random.integers(0, scene.size - size)
    pixels = np.asarray(scene.crop((*corner, *(corner + size)))) * random.uniform(0.92, 1.08)
    noisy = pixels + random.normal(0, random.uniform(1, 4), pixels.shape)
    return Image.fromarray(noisy.round().clip(0, 255).astype(np.uint8))
