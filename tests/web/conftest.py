import shutil
from types import SimpleNamespace

import httpx
import pytest
from fastapi.testclient import TestClient
from PIL import Image, ImageFilter

import cisbop
from cisbop.web.app import create_app
from tests.browser import PATIENCE, Server, browser, open_page, page  # noqa: F401
from tests.copying import scaled, shot, with_noise
from tests.photos import photo, write_photos

HOSTILE = "<img src=x onerror=alert(1)>.jpg"


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """`cisbop serve` on 150 photographs, and a folder with two copies of the first, to be read."""
    folder = tmp_path_factory.mktemp("site").resolve()
    paths = write_photos(folder / "photos", 120) + write_photos(
        folder / "photos", 30, 120, (128, 192)
    )
    extras = folder / "photos" / "extras"
    extras.mkdir()
    shutil.copy(paths[0], extras / "twin.jpg")
    with Image.open(paths[0]) as first:
        first.resize((144, 96), Image.Resampling.LANCZOS).save(extras / "small.jpg", quality=85)
    photo(500).save(extras / HOSTILE)
    photo(501).save(folder / "outside.jpg")
    with cisbop.Library(folder / "site.cisbop") as library:
        library.index(folder / "photos", workers=0)
        with Server("serve", "--library", library.folder) as server:
            yield SimpleNamespace(
                url=server.url,
                library=library,
                paths=paths,
                ids=[library.entry(path).id for path in paths],
                extras=extras,
                hostile=library.entry(extras / HOSTILE),
                outside=folder / "outside.jpg",
            )


@pytest.fixture
def api(site):
    with httpx.Client(base_url=f"{site.url}/api", timeout=PATIENCE, trust_env=False) as client:
        yield client


@pytest.fixture
def own(library):
    """The API of the `library` fixture, in this process, for tests that change the library."""
    with TestClient(create_app(library), "http://localhost/api") as client:
        yield client


@pytest.fixture
def with_copies(library, tmp_path):
    """One identical copy, one smaller, one mirrored, and a burst of two frames."""
    folder = tmp_path.resolve() / "photos"
    paths = write_photos(folder, 3, size=(288, 192))
    shutil.copy(paths[0], folder / "twin.jpg")
    scaled(Image.open(paths[1]), 0.6).save(folder / "small.jpg")
    Image.open(paths[2]).transpose(0).save(folder / "mirrored.jpg")
    for name, blur in (("blurred", 1.5), ("sharp", 0)):
        frame = with_noise(photo(4).filter(ImageFilter.GaussianBlur(blur)), len(name))
        frame.save(folder / f"{name}.jpg", quality=90, exif=shot())
    library.index(folder, workers=0)
    return folder
