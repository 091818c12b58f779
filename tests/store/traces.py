"""Pictures as bytes, and looking for bytes in a library."""

import io

from tests.photos import photo


def jpeg(seed, size=(192, 128)):
    file = io.BytesIO()
    photo(seed, size).save(file, "JPEG", quality=90)
    return file.getvalue()


def all_bytes(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
