"""CMYK without a profile, as a press prints it on coated paper.

This is Neugebauer's model: a tint is a mixture of the colours of the solid inks and their
overprints. Those are set to the usual sRGB values for SWOP, which design programs assume.
"""

from PIL import Image, ImageColor, ImageFilter

# Paper, C, M, CM, Y, CY, MY and CMY: first alone, and then under solid black.
_WITHOUT_BLACK = "#ffffff #00aeef #ec008c #2e3192 #fff200 #00a651 #ed1c24 #363639"
_WITH_BLACK = "#231f20 #00141e #230000 #000000 #1c1900 #001200 #220000 #000000"


def printed(image: Image.Image) -> Image.Image:
    """An image in mode CMYK as sRGB."""
    *colours, black = image.split()
    inks = Image.merge("RGB", colours)
    return Image.composite(_mixed(inks, _WITH_BLACK), _mixed(inks, _WITHOUT_BLACK), black)


def _mixed(inks: Image.Image, solids: str) -> Image.Image:
    table = [level / 255 for solid in solids.split() for level in ImageColor.getrgb(solid)]
    return inks.filter(ImageFilter.Color3DLUT(2, table))
