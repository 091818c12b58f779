import pytest

from tests.photos import write_photos


@pytest.fixture(scope="session")
def pictures(tmp_path_factory):
    """A folder of 28 photographs, 000.jpg and on: four crops of each of seven originals."""
    folder = tmp_path_factory.mktemp("judged")
    write_photos(folder, 28)
    return folder


@pytest.fixture
def write(tmp_path):
    """Save a header and rows as a clean CSV file."""

    def write(header, rows, name="judgments.csv"):
        lines = [header, *(",".join(map(str, row)) for row in rows)]
        (tmp_path / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def labels(write):
    """Each crop, labelled by its original."""
    return write("picture,label", [(f"{n:03}.jpg", n % 7) for n in range(28)], "labels.csv")


@pytest.fixture
def triplets(write):
    """Simulated votes, three to one for the crop of the query's own original."""
    rows = []
    for query in range(28):
        for step in range(1, 7):
            names = [f"{n % 28:03}.jpg" for n in (query, query + 7, query + step)]
            rows += [(*names, 3), (names[0], names[2], names[1], 1)]
    return write("query,chosen,other,count", rows, "triplets.csv")
