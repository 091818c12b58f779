"""Loading the merged picture of a Photoshop file."""

import io
from typing import Any, cast

import numpy as np

from cisbop.decoding.channels import image_of_channels
from cisbop.decoding.loader import Loaded, Need, check_size
from cisbop.decoding.metadata import ExifHints
from cisbop.decoding.simple_formats import load_with_pillow

_PSD_MODES = {1: "L", 3: "RGB", 4: "CMYK", 8: "L", 9: "LAB"}  # A duotone is stored as grey.
_SAMPLES = {8: "u1", 16: ">u2", 32: ">f4"}
_ICC_PROFILE = 1039
_MERGED_TRANSPARENCY = (b"Mtrn", b"Mt16", b"Mt32")


def load_psd(data: bytes, need: Need) -> Loaded:
    """Pillow is quicker, but reads only 8 bits and takes any fourth channel for transparency."""
    from psd_tools.psd import PSD
    from psd_tools.psd.header import FileHeader

    header = FileHeader.read(io.BytesIO(data))
    mode = _PSD_MODES.get(header.color_mode)
    if not mode or (header.depth, header.channels) == (8, len(mode)):
        return load_with_pillow("PSD", data, need)
    check_size((header.width, header.height))
    psd = PSD.read(io.BytesIO(data))
    planes, shape = psd.image_data.get_data(header), (header.height, header.width)
    kept = cast("list[bytes]", planes)[: len(mode) + _has_transparency(psd)]
    channels = [np.frombuffer(each, _SAMPLES[header.depth]).reshape(shape) for each in kept]
    profile = psd.image_resources.get_data(_ICC_PROFILE)
    if header.depth == 32:  # Linear light, for which 8 bits would be too few.
        channels[: len(mode)] = [each.clip(0) ** (1 / 2.2) for each in channels[: len(mode)]]
        profile = None
    # Photoshop stores how little ink there is.
    image = image_of_channels(mode, channels, is_inverted=mode == "CMYK")
    image.info["icc_profile"] = profile
    return Loaded(image, image.size, ExifHints())


def _has_transparency(psd: Any) -> bool:
    """Otherwise the first channel after the colours is a saved selection, like any later one."""
    section = psd.layer_and_mask_information
    is_marked = any(key in (section.tagged_blocks or ()) for key in _MERGED_TRANSPARENCY)
    return is_marked or (section.layer_info is not None and section.layer_info.layer_count < 0)
