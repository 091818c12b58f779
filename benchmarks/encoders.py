"""Four programs that people copy pictures with, behind one call. Three must be on the PATH."""

import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pillow_heif
from PIL import Image

pillow_heif.register_heif_opener()


class Settings(NamedTuple):
    """The target's suffix gives the format. `quality` is on JPEG's usual scale."""

    size: tuple[int, int]
    quality: int
    keeps_metadata: bool


def pillow(source, target, settings):
    opened = Image.open(source)
    names = ("exif", "icc_profile") if settings.keeps_metadata else ()
    options = {name: opened.info[name] for name in names if opened.info.get(name)}
    if target.suffix != ".tif":
        options["quality"] = settings.quality
    opened.convert("RGB").resize(settings.size).save(target, **options)


def imagemagick(source, target, settings):
    options = ["-resize", "{}x{}!".format(*settings.size), "-quality", settings.quality]
    _run("convert", source, *options, *["-strip"] * (not settings.keeps_metadata), target)


def libvips(source, target, settings):
    options = [f"Q={settings.quality}"] * (target.suffix in (".jpg", ".webp", ".heic", ".avif"))
    options += ["strip"] * (not settings.keeps_metadata)
    width, height = settings.size
    target = f"{target}[{','.join(options)}]"
    _run("vips", "thumbnail", source, target, width, "--height", height, "--size", "force")


def ffmpeg(source, target, settings):
    """It has a JPEG encoder of its own, whose scale runs from 2, the best, to 31."""
    scale = max(2, round((100 - settings.quality) / 5))
    options = {".jpg": ["-q:v", scale], ".webp": ["-quality", settings.quality]}
    size = "scale={}:{}".format(*settings.size)
    _run("ffmpeg", "-y", "-i", source, "-vf", size, *options.get(target.suffix, ()), target)


FORMATS = {
    pillow: (".jpg", ".png", ".webp", ".tif", ".avif", ".heic"),
    imagemagick: (".jpg", ".png", ".webp", ".tif", ".heic"),
    libvips: (".jpg", ".png", ".webp", ".tif", ".avif"),
    ffmpeg: (".jpg", ".png", ".webp"),
}


def edit(source: Path, target: Path, options: list[str]):
    """ImageMagick, with any options."""
    _run("convert", source, *options, target)


def _run(program, *arguments):
    if not shutil.which(program):
        sys.exit(f"This needs {program}: install ImageMagick, libvips's tools and FFmpeg.")
    subprocess.run([program, *map(str, arguments)], check=True, capture_output=True)
