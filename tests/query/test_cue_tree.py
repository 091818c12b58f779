import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cisbop.errors import LimitError, QueryError
from cisbop.query import cue_tree
from cisbop.query.cue_tree import Leaf, Node
from cisbop.search.terms import resolve

LEAVES = st.builds(
    Leaf, st.sampled_from("abc"), st.sampled_from([None, "low"]), weight=st.floats(0.01, 9)
)
TREES = st.recursive(
    LEAVES,
    lambda parts: st.builds(Node, st.lists(parts, min_size=1, max_size=3).map(tuple)),
    max_leaves=6,
)


def weights(cues):
    return {leaf.label: leaf.weight for leaf in cue_tree.flatten(cue_tree.parse(cues))}


def test_a_list_gives_weights_filters_and_metrics():
    assert weights("chroma:hue@euclidean=2, fourier:frequency,luminance=0,fourier = 1,") == {
        "chroma:hue@euclidean": 0.5,
        "fourier:frequency": 0.25,
        "fourier": 0.25,
    }


def test_a_node_is_the_weighted_mean_of_its_children():
    tree = {"children": ["thesis", {"cue": "chroma", "weight": 2}]}
    assert weights(tree) == pytest.approx({"chroma": 7 / 9, "luminance": 1 / 9, "fourier": 1 / 9})


@given(TREES)
def test_a_tree_survives_json_and_its_weights_sum_to_one(tree):
    assert cue_tree.from_json(json.loads(json.dumps(cue_tree.to_json(tree)))) == tree
    assert sum(weights(tree).values()) == pytest.approx(1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_query_file_of_format_1_opens(tmp_path, encoding):
    text = '{"format": 1, "children": [{"cue": "chroma", "weight": 3}, {"cue": "fourier"}]}'
    (tmp_path / "q.json").write_text(text, encoding)
    assert weights(str(tmp_path / "q.json")) == {"chroma": 0.75, "fourier": 0.25}


def test_json_never_names_a_file_to_read(tmp_path):
    cue_tree.write(Leaf("chroma"), tmp_path / "q.json")
    with pytest.raises(QueryError, match="cannot read the cue"):
        cue_tree.from_json(str(tmp_path / "q.json"))


@pytest.mark.parametrize(
    ("cues", "cause"),
    [
        ("colour", "no cue or preset 'colour': choose from thesis"),
        ("chroma=-1", "from 0"),
        ("chroma=nan", "from 0"),
        ("chroma=lots", "not a number"),
        ("chroma=0", "no cue counts"),
        ("", "no cue counts"),
        ("chroma:low", "choose from hue, saturation"),
        ("chroma@cosine", "euclidean, intersection"),
        ("fourier@intersection", "shares that sum to 1"),
        ("fingerprint", "ranks nothing"),
        ("absent.json", "cannot read absent.json"),
        ({"cue": "chroma", "wieght": 2}, "each part"),
        ({"format": 2, "cue": "chroma"}, "upgrade"),
    ],
)
def test_a_faulty_tree_is_refused_with_its_cause(cues, cause):
    with pytest.raises(QueryError, match=cause):
        resolve(cues)


def test_trees_past_the_limits_are_refused():
    tree = {"cue": "chroma"}
    for _ in range(7):
        tree = {"children": [tree]}
    assert weights(tree) == weights(",".join(["chroma"] * 64)) == {"chroma": 1}
    with pytest.raises(LimitError, match="8 levels"):
        weights({"children": [tree]})
    with pytest.raises(LimitError, match="64 leaves"):
        weights({"children": [{"cue": "chroma"}] * 65})
