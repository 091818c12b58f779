import asyncio
import hashlib
import io
import os
import shutil
import time

import numpy as np
import pytest
from PIL import Image
from starlette.exceptions import HTTPException

import cisbop
from cisbop import limits
from cisbop.errors import PictureError
from cisbop.web import uploads
from cisbop.web.pool import WorkerPool
from tests.decoding.samples import claiming, difference, dng, exif, saved
from tests.photos import photo, write_photos
from tests.servers import http_server


def opened(answer):
    assert answer.status_code == 200, answer.text
    return Image.open(io.BytesIO(answer.content))


def test_previews_are_upright_and_bare_for_heic_raw_and_remote_pictures(own, library, tmp_path):
    scene = photo(1, (600, 400))
    sideways = scene.rotate(90, expand=True)
    files = {
        "turned.jpg": saved(sideways, "JPEG", exif=exif({274: 6, 271: "Camera"})),
        "phone.heic": saved(scene, "HEIF"),
        "camera.dng": dng(sideways, sideways, orientation=6),
    }
    (folder := tmp_path / "remote").mkdir()
    for name, data in files.items():
        (folder / name).write_bytes(data)
    with http_server(folder) as source:
        library.index(source.url, workers=0)
        pictures = own.get("/random").json()["pictures"]
        previews = [opened(own.get(each["preview"].removeprefix("/api"))) for each in pictures]
    assert len(previews) == 3
    for preview in previews:
        assert difference(preview, scene.resize((384, 256))) < 6
        assert not {"exif", "icc_profile", "xmp"} & preview.info.keys()


def test_an_offline_picture_keeps_its_cached_preview_and_its_place(own, library, tmp_path):
    paths = write_photos(tmp_path / "drive", 2)
    library.index(tmp_path / "drive", workers=0)
    seen, unseen = (library.entry(path).id for path in paths)
    address = own.get(f"/pictures/{seen}").json()["preview"].removeprefix("/api")
    first = own.get(address)
    assert "immutable" in first.headers["cache-control"]
    (tmp_path / "drive").rename(tmp_path / "away")
    stand_in = own.get(f"{address}&size=2048")
    assert (stand_in.content, stand_in.headers["cache-control"]) == (first.content, "no-cache")
    assert opened(own.get(f"/pictures/{unseen}/preview")).size == (192, 128)
    shutil.rmtree(library.folder / "cache" / "previews")
    refused = own.get(f"/pictures/{unseen}/preview")
    assert (refused.status_code, refused.json()["kind"]) == (409, "SourceError")
    assert own.post("/search", json={"like": [seen]}).json()["hits"][0]["id"] == unseen
    assert opened(own.post("/board/sheet", json={"pictures": [seen, unseen]})).format == "PNG"


def test_an_upload_is_kept_under_its_hash_and_described_as_a_file_is(site, api):
    data = site.outside.read_bytes()
    upload = api.post("/uploads", content=data).json()
    assert (upload["id"], upload["location"]) == (hashlib.sha256(data).hexdigest(), None)
    assert opened(api.get(f"/pictures/{upload['id']}/preview")).size == (192, 128)
    described = api.post("/describe", content=data).json()
    expected = cisbop.describe(data)
    assert described == {name: pytest.approx(v.tolist(), abs=1e-6) for name, v in expected.items()}
    assert list(api.post("/describe?cues=fourier:low", content=data).json()) == ["fourier"]
    assert api.post("/describe?cues=neural", content=data).status_code == 409


@pytest.mark.parametrize(
    ("data", "status", "cause"),
    [
        (b"", 422, "empty"),
        (b"just some words", 422, "not a picture"),
        (saved(photo(2), "JPEG")[:900], 422, "cut off"),
        (claiming("PNG", 30_000, 30_000), 413, "300,000,000 pixels"),
    ],
    ids=["empty", "text", "cut off", "too many pixels"],
)
def test_a_bad_upload_is_refused_with_its_cause(api, data, status, cause):
    answer = api.post("/uploads", content=data)
    assert (answer.status_code, cause in answer.json()["detail"]) == (status, True), answer.text


def test_a_form_is_told_what_to_send_instead(api):
    upload = api.post("/uploads", files={"file": saved(photo(2), "JPEG")})
    assert "--data-binary" in upload.json()["detail"]
    assert "application/json" in api.post("/search", data={"like": 1}).json()["detail"]


def test_an_upload_is_cut_off_at_the_limit_while_it_streams(api):
    megabytes = (bytes(10**6) for _ in range(limits.UPLOAD_BYTES // 10**6 + 1))
    answer = api.post("/uploads", content=megabytes)
    assert answer.status_code == 413
    assert "limit of 100,000,000 bytes" in answer.json()["detail"]


def test_the_upload_used_longest_ago_expires():
    async def send(kept, seed):
        async def chunks():
            yield saved(photo(seed), "JPEG")

        return (await kept.receive(chunks(), [128])).id

    async def scenario(pool):
        kept = uploads.Uploads(pool, capacity=200_000)
        first, second = await send(kept, 1), await send(kept, 2)
        kept.find(first)
        await send(kept, 3)
        assert kept.find(first).id == first
        with pytest.raises(HTTPException, match="expired"):
            kept.find(second)

    in_workshop(scenario, 1)


def test_a_crash_costs_only_its_own_job():
    async def scenario(pool):
        jobs = pool.run(os._exit, 1), pool.run(abs, -2), pool.run(abs, -3)
        crashed, *others = await asyncio.gather(*jobs, return_exceptions=True)
        assert (type(crashed), others) == (PictureError, [2, 3])

    in_workshop(scenario, 1)


def test_a_stalled_job_is_ended():
    async def scenario(pool):
        with pytest.raises(PictureError, match="took over"):
            await pool.run(time.sleep, 600)

    in_workshop(scenario, 1, seconds=0.5)


def in_workshop(scenario, *args, **options):
    pool = WorkerPool(*args, **options)
    try:
        asyncio.run(scenario(pool))
    finally:
        pool.close()


def test_charts_put_red_on_the_red_side_and_stripes_on_their_axis(api):
    pixels = np.zeros((128, 128, 3), np.uint8) + np.uint8([200, 30, 30])
    pixels[:, np.arange(128) % 10 < 5] = 0
    upload = api.post("/uploads", content=saved(Image.fromarray(pixels), "PNG")).json()
    charts = api.get(f"/pictures/{upload['id']}/charts").json()
    ring = max(charts["colours"], key=lambda ring: sum(each["share"] for each in ring))
    sector = int(np.argmax([each["share"] for each in ring]))
    red, green, blue = bytes.fromhex(ring[sector]["hex"][1:])
    assert sector / len(ring) < 1 / 4
    assert red > 2 * max(green, blue)
    assert charts["black"] == pytest.approx(0.5, abs=0.02)
    assert np.argmax(charts["spectrum"][4]) == 0
