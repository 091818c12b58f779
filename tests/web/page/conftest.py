from types import SimpleNamespace

import pytest
from PIL import ExifTags, Image

import cisbop
from cisbop.models.runtime import CACHE_VARIABLE
from tests.browser import Server
from tests.photos import photo

XMP = """<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Rating="{rating}"
xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:subject><rdf:Bag><rdf:li>{keyword}</rdf:li>
</rdf:Bag></dc:subject></rdf:Description></rdf:RDF></x:xmpmeta>"""


def write_album(folder):
    """40 photographs in three folders. Twelve each are of 2018, 2019 and 2020, and four undated."""
    for number in range(40):
        path = folder / ("Home", "Work", "Work/Old")[number // 14] / f"{number:03}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        exif = Image.Exif()
        exif[ExifTags.Base.Model] = ("Rangefinder", "Phone 7")[number % 2]
        if number < 36:
            taken = f"{2018 + number % 3}:07:{1 + number // 3:02} 12:00:00"
            exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
        xmp = XMP.format(rating=number % 6, keyword=("beach", "R&amp;D, 50%")[number % 5 == 0])
        size = (128, 192) if number % 4 == 0 else (192, 128)
        photo(number, size).save(path, quality=90, exif=exif, xmp=xmp.encode())


@pytest.fixture(scope="session")
def _album(tmp_path_factory, _tiny_cache):
    folder = tmp_path_factory.mktemp("album").resolve()
    write_album(folder / "photos")
    with cisbop.Library(folder / "album.cisbop") as library:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv(CACHE_VARIABLE, str(_tiny_cache))
            patch.setattr("cisbop.models.pytorch.find_gpu", lambda: None)
            library.index(folder / "photos", cues="words", workers=0)
        env = {CACHE_VARIABLE: str(_tiny_cache)}
        with Server("serve", "--library", library.folder, env=env) as server:
            yield SimpleNamespace(url=server.url, library=library, photos=folder / "photos")


@pytest.fixture
def album(_album, tiny_models):
    """As `site`, on photographs with dates, cameras, ratings, keywords and the cue `words`."""
    return _album
