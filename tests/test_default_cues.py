"""A search that names no cues, in a library whose models have yet to see an unplugged drive."""

from types import SimpleNamespace

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cisbop
from cisbop.models import runtime
from cisbop.search.defaults import tiers
from tests.browser import Server
from tests.photos import photo, write_photos
from tests.postgres.conftest import postgres  # noqa: F401

pytestmark = pytest.mark.usefixtures("tiny_models")
LOOK = {"tones", "centre", "layout", "texture", "lines", "variety"}
BEST = {*LOOK, "subject", "words"}


@pytest.fixture(scope="module")
def local(tmp_path_factory, _tiny_cache):
    folder = tmp_path_factory.mktemp("default").resolve()
    here, away = write_photos(folder / "photos", 30), write_photos(folder / "drive", 12, first=30)
    with pytest.MonkeyPatch.context() as patch, cisbop.Library(folder / "library") as library:
        patch.setenv(runtime.CACHE_VARIABLE, str(_tiny_cache))
        library.index(folder / "photos", folder / "drive", workers=0)
        (folder / "drive").rename(folder / "unplugged")
        library.index(cues="best", workers=0)
        yield SimpleNamespace(folder=folder, here=here, away=away, library=library)


@pytest.fixture(scope="module", params=["on disk", "served", "in PostgreSQL"])
def backend(request, local):
    if request.param == "served":
        with (
            Server("serve", "--library", local.library.folder) as server,
            cisbop.connect(server.url) as remote,
        ):
            yield remote
    elif request.param == "in PostgreSQL":
        local.library.export(url := request.getfixturevalue("postgres").new_database())
        with cisbop.connect(url) as database:
            yield database
    else:
        yield local.library


def scores(hits):
    return {hit.location: (hit.score, hit.cues) for hit in hits}


@pytest.mark.parametrize("is_new", [False, True])
def test_each_picture_is_scored_by_the_cues_that_it_has(local, backend, is_new):
    example = photo(90) if is_new else local.here[0]
    hits = backend.search(example, 100)
    by_look, by_best = (scores(backend.search(example, 100, cues=c)) for c in ("look", "best"))
    assert (len(by_look), len(by_best)) == (41 + is_new, 29 + is_new)
    assert scores(hits) == by_look | by_best
    assert [hit.rank for hit in sorted(hits, key=lambda hit: hit.score)] == [
        *range(1, len(hits) + 1)
    ]
    assert backend.search(example, 5) == hits[:5]
    assert backend.lacking(cisbop.Query(example)) == 0


def test_an_example_without_the_models_vectors_is_compared_by_look(local, backend):
    for example in (local.away[0], cisbop.describe(photo(90))):
        assert backend.search([example, local.here[0]], 50) == backend.search(
            [example, local.here[0]], 50, cues="look"
        )


def test_a_filter_changes_no_score(local, backend):
    some = backend.search(local.here[0], 50, where="name~1")
    assert {frozenset(hit.cues) for hit in some} == {frozenset(LOOK), frozenset(BEST)}
    assert scores(some).items() <= scores(backend.search(local.here[0], 50)).items()


def test_a_copy_on_the_unplugged_drive_is_the_first_hit(local):
    (hit,) = local.library.search(photo(33), 1)
    assert (hit.location, hit.cues.keys()) == (str(local.away[3]), LOOK)


def test_rank_counts_all_pictures(local):
    hits = local.library.search(local.here[0], 50)
    assert [local.library.rank(local.here[0], hit) for hit in hits] == [hit.rank for hit in hits]


def test_remember_uses_the_models_and_can_show_every_picture(local):
    def shown(**cues):
        rounds = []
        while ids := tuple(entry.id for entry in local.library.recall(rounds, n=6, **cues)):
            rounds.append(cisbop.Round(ids, ids[:1]))
        return [picture for each in rounds for picture in each.shown]

    assert (len(set(shown())), len(shown(cues="best"))) == (42, 30)
    assert shown() != shown(cues="look")


def test_nothing_is_downloaded_for_a_new_example(local, tmp_path, monkeypatch):
    monkeypatch.setenv(runtime.CACHE_VARIABLE, str(tmp_path))
    monkeypatch.setattr(runtime, "fetch", lambda _: pytest.fail("it went online"))
    assert local.library.search(photo(90)) == local.library.search(photo(90), cues="look")
    assert any(hit.cues.keys() == BEST for hit in local.library.search(local.here[0]))


def test_the_command_and_the_api_say_which_cues_ranked(local, run):
    search = ("search", local.here[0], "--library", local.library.folder, "-n", 50)
    said = run(*search).err
    assert "best (29 hits)" in said
    assert "look (12 hits)" in said
    assert run(*search, "--under", local.folder / "photos").err == "ranked by best\n"
    assert run(*search, "--cues", "look").err == ""
    with Server("serve", "--library", local.library.folder) as server:
        assert httpx.get(f"{server.url}/api/cues").json()["default"] == "best"


def test_an_empty_library_takes_on_the_models_for_its_items(library, run):
    assert run("index", "--cues", "best", "--library", library.folder).code == 0
    assert library.search(photo(0)) == []
    for seed in range(3):
        library.put(str(seed), photo(seed))
    assert library.vectors("item:0").keys() >= BEST
    assert [hit.cues.keys() for hit in library.search("item:0")] == [BEST] * 2


def test_words_alone_join_look_and_get_an_index(library, tmp_path, postgres):  # noqa: F811
    library.index(write_photos(tmp_path / "photos", 12), cues="words", workers=0)
    assert library.default_cues() == "look,words"
    library.export(url := postgres.new_database())
    with cisbop.connect(url) as database, pytest.MonkeyPatch.context() as patch:
        patch.delattr("cisbop.postgres.database.VectorReader.scan")
        assert database.search(1) == library.search(1, cues="look,words")


GAPS = st.frozensets(st.sampled_from(["subject", "words"]))


@given(st.dictionaries(GAPS, st.integers(1, 30), min_size=1))
def test_every_picture_has_a_tier_and_every_tier_a_sample(lacking):
    found = tiers(["subject", "words"], lambda: lacking)
    for gaps in lacking:
        assert any(gaps.isdisjoint(tier.models) for tier in found)
    for tier in found:
        having = sum(count for gaps, count in lacking.items() if gaps.isdisjoint(tier.models))
        assert having >= min(10, sum(lacking.values()) / 2)
