"""Input at and past the limits, each in a process that may use 2 GB."""

import os
import subprocess
import sys

import pytest
from PIL import Image

from tests.decoding.samples import claiming, saved

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2_000_000_000,) * 2)
from cisbop.errors import CisbopError
from cisbop.decoding.decode import decode
from cisbop.sources import read
for path in sys.argv[1:]:
    try:
        data = read(path, only_pictures=True)
        print(data and "{} x {}".format(*decode(data)[1:3]))
    except CisbopError as error:
        print(type(error).__name__, error)
with open("/proc/self/status") as status:
    print(next(line for line in status if "VmHWM" in line).split()[1])
"""


def capped(*paths):
    """What became of each file, and the most memory used in megabytes."""
    command = [sys.executable, "-W", "error", "-c", CAPPED, *paths]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, capture_output=True, text=True, check=True, env=environment)
    assert done.stderr == ""
    *outcomes, kilobytes = done.stdout.splitlines()
    return outcomes, int(kilobytes) / 1000


def test_too_many_pixels_are_refused_before_any_is_decoded(tmp_path):
    kinds = ["BMP", "GIF", "HEIF", "JPEG", "JXL", "PNG", "TIFF"]
    for kind in kinds:
        (tmp_path / kind).write_bytes(claiming(kind, 20_000, 15_001))
    outcomes, megabytes = capped(*(tmp_path / kind for kind in kinds))
    assert len(outcomes) == len(kinds)
    for outcome in outcomes:
        assert outcome.startswith("LimitError")
        assert outcome.endswith("limit of 300,000,000 pixels")
    assert megabytes < 200


def test_a_huge_picture_file_is_refused_and_a_huge_video_passed_over_unread(tmp_path):
    for name, head in {"a.tif": b"II*\0", "a.mp4": b"\0\0\0\x18ftypmp42"}.items():
        (tmp_path / name).write_bytes(head)
        os.truncate(tmp_path / name, 4_000_000_000)
    outcomes, megabytes = capped(tmp_path / "a.tif", tmp_path / "a.mp4")
    assert outcomes == ["LimitError 4,000,000,000 is past the limit of 1,000,000,000 bytes", "None"]
    assert megabytes < 200


SHORT_OF_MEMORY = """
import resource, sys, psutil, pillow_heif, pillow_jxl
from cisbop.decoding.decode import decode
from cisbop.errors import PictureError
files = [open(path, "rb").read() for path in sys.argv[1:]]
limit = psutil.Process().memory_info().vms + 20_000_000
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
for data in files:
    try:
        decode(data)
    except PictureError as error:
        print(type(error.__cause__).__name__, error)
"""


def test_too_little_memory_is_not_taken_for_damage(tmp_path):
    kinds = {
        "AVIF": {"speed": 10},
        "HEIF": {"enc_params": {"preset": "ultrafast"}},
        "JPEG": {"progressive": True, "subsampling": 0},
        "JXL": {"effort": 1},
        "PNG": {},
        "TIFF": {"compression": "packbits"},
        "WEBP": {"method": 0},
    }
    for kind, options in kinds.items():
        (tmp_path / kind).write_bytes(saved(Image.new("RGB", (3000, 2000)), kind, **options))
    command = [sys.executable, "-c", SHORT_OF_MEMORY, *(tmp_path / kind for kind in kinds)]
    assert subprocess.check_output(command, text=True).splitlines() == [
        f"MemoryError there is not enough memory to decode this {kind} file" for kind in kinds
    ]


def test_a_200_megapixel_jpeg_decodes_in_little_memory(tmp_path):
    (tmp_path / "a.jpg").write_bytes(saved(Image.new("RGB", (16_320, 12_240), "teal"), "JPEG"))
    outcomes, megabytes = capped(tmp_path / "a.jpg")
    assert outcomes == ["16320 x 12240"]
    assert megabytes < 200


def test_a_scan_past_pillows_own_limit_decodes(tmp_path):
    scan = Image.new("1", (15_000, 12_500))
    (tmp_path / "a.tif").write_bytes(saved(scan, "TIFF", compression="group4"))
    assert capped(tmp_path / "a.tif")[0] == ["15000 x 12500"]
