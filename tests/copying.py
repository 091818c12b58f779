"""Copies of pictures, and pictures that only look like copies."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont

from tests.decoding.samples import exif


def shot(time="10:00:00", fraction="10", exposure=0.01):
    """The EXIF of one frame."""
    return exif(photo_tags={0x9003: f"2020:06:01 {time}", 0x9291: fraction, 0x829A: exposure})


def with_noise(image, seed):
    noise = np.random.default_rng(seed).normal(0, 2, (image.height, image.width, 3))
    return Image.fromarray((np.asarray(image) + noise).round().clip(0, 255).astype(np.uint8))


def recompressed(image, quality):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=quality)
    return Image.open(file).convert("RGB")


def scaled(image, factor):
    return image.resize((round(image.width * factor), round(image.height * factor)))


def brightened(image, factor):
    return ImageEnhance.Brightness(image).enhance(factor)


def with_bird(image, x):
    """A frame from a tripod, in which a small thing has got as far as `x`."""
    frame = image.copy()
    ImageDraw.Draw(frame).ellipse((x, 40, x + 7, 45), fill="black", outline="white")
    return frame


def page(seed, total="138"):
    random = np.random.default_rng(seed)
    image = Image.new("RGB", (420, 594), "white")
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(12)
    for top in range(50, 480, 18):
        line = "".join(random.choice(list("etaoinshrdlu   "), random.integers(40, 62)))
        draw.text((40, top), line, "black", font)
    draw.text((40, 510), f"Total {total}", "black", font)
    return image


def blank_scan(seed):
    """With the scanner's shading and dark edge, and a grain of its own."""
    y, x = np.mgrid[-1:1:300j, -1:1:210j]
    paper = 240 - 20 * (x * x + y * y) + np.random.default_rng(seed).normal(0, 2, x.shape)
    paper[:, :5] = 40
    return Image.fromarray(paper.clip(0, 255).astype(np.uint8)).convert("RGB")


def sunset(x, radius=12):
    sky = np.linspace((40, 40, 110), (255, 140, 40), 128).astype(np.uint8)
    image = Image.fromarray(np.repeat(sky[:, None], 192, axis=1))
    draw = ImageDraw.Draw(image)
    draw.circle((x, 80), radius, fill="lightyellow")
    draw.rectangle((0, 100, 192, 128), fill="black")
    return image


def night_sky(seed, stars):
    random = np.random.default_rng(seed)
    sky = Image.new("RGB", (900, 600), (5, 8, 18))
    for x, y, light in random.uniform(0, (900, 600, 1), (stars, 3)):
        ImageDraw.Draw(sky).circle((x, y), 1 + light**4, fill=(round(60 + 195 * light**2),) * 3)
    return with_noise(sky.filter(ImageFilter.GaussianBlur(0.6)), seed)
