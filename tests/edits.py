"""What people do to a picture before it turns up elsewhere. The benchmark uses these too."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps


def crop(image, share, random):
    size = np.array(image.size)
    corner = random.uniform(0, size * (1 - share))
    return image.crop((*corner, *(corner + size * share)))


def watermarked(image, random):
    layer = Image.new("RGBA", image.size)
    size, y = image.width // 9, image.height * random.uniform(0.4, 0.85)
    text = {"fill": (255, 255, 255, 150), "anchor": "mm", "font_size": size, "stroke_width": 1}
    ImageDraw.Draw(layer).text((image.width / 2, y), "STOCK PHOTO", **text)
    return Image.alpha_composite(image.convert("RGBA"), layer).convert("RGB")


def recoloured(image, random):
    gains, gamma = random.uniform(0.75, 1.25, (3, 1)), random.uniform(0.7, 1.4)
    curves = (255 * gains * np.linspace(0, 1, 256) ** gamma).clip(0, 255)
    return ImageEnhance.Color(image).enhance(1.3).point(curves.astype(int).ravel().tolist())


def tilted(image, random):
    """Straightened as an editor does, with the empty corners cut off."""
    turned = image.rotate(random.choice([-12, -7, 7, 12]), Image.Resampling.BICUBIC)
    return ImageOps.crop(turned, (image.width // 8, image.height // 8) * 2)


def screenshot(image, random):
    """In a phone's app, between a bar and some lines of text."""
    ground, ink = [("white", "black"), ("#121212", "white")][random.integers(2)]
    screen, shown = Image.new("RGB", (540, 1170), ground), ImageOps.contain(image, (508, 640))
    draw = ImageDraw.Draw(screen)
    draw.rectangle((0, 0, 540, 130), "#2a6fdb")
    draw.text((20, 70), "9:41   A friend's album", "white", font_size=30)
    screen.paste(shown, ((540 - shown.width) // 2, top := int(random.integers(170, 260))))
    for y in range(top + shown.height + 24, 1100, 46):
        draw.text((16, y), f"Comment {y}: what a day that was!", ink, font_size=26)
    return screen


EDITS = {
    "Grey": lambda image, _: image.convert("L").convert("RGB"),
    "Watermarked": watermarked,
    "Blurred": lambda image, _: image.filter(ImageFilter.GaussianBlur(max(image.size) / 200)),
    "Recoloured": recoloured,
    "Squeezed": lambda image, _: image.resize((image.width * 7 // 10, image.height)),
    "Tilted by 7° or 12°": tilted,
    "60% of each side": lambda image, random: crop(image, 0.6, random),
    "In a phone's screenshot": screenshot,
    "Mirrored or turned": lambda image, random: image.transpose(int(random.integers(7))),
    "The same, of 60% of each side": lambda image, random: crop(image, 0.6, random).transpose(
        int(random.integers(7))
    ),
    "35% of each side": lambda image, random: crop(image, 0.35, random),
}


def edited(image, name, seed):
    """The edit's JPEG file."""
    EDITS[name](image, np.random.default_rng(seed)).save(file := io.BytesIO(), "JPEG", quality=80)
    return file.getvalue()
