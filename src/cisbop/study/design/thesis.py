"""The experiments of the thesis (chapter 6) and its poster: their designs and their results."""

from typing import Any, NamedTuple

LIBRARY_SIZE = 60_000


class Line(NamedTuple):
    """A published regression p = a + b·ln(rank), with its |r| over condition means."""

    b: float
    a: float
    r: float


class Experiment(NamedTuple):
    """`series` as a design file would give them, and `lines` in the same order."""

    title: str
    figure: str
    table: str
    series: list[dict[str, Any]]
    lines: tuple[Line, ...] = ()
    remark: str = ""


def _against_200(*cue_sets: str) -> list[dict[str, Any]]:
    return [{"cues": cues, "ranks": [1, 2, 20, 2000, "random"]} for cues in cue_sets]


EXPERIMENTS = {
    "poster": Experiment(
        "The poster's experiment: rank against the best match",
        "",
        "",
        [{"ranks": [2, 20, 200, 2000, "random"], "distractor": 1}],
        remark="The poster gives no line. It reports r = 0.99, and that a random picture was "
        "preferred to the best match in 14% of the trials.",
    ),
    "exp1": Experiment(
        "Experiment 1: the influence of the distractor",
        "Figure 9",
        "Table 1",
        [{"name": f"distractor {rank}", "distractor": rank} for rank in (1, 200, "random")],
        (Line(-0.022, 0.49, 0.985), Line(-0.032, 0.68, 0.999), Line(-0.027, 0.80, 0.965)),
    ),
    "exp2": Experiment(
        "Experiment 2: the cues compared",
        "Figure 10",
        "Table 2",
        _against_200("chroma", "luminance", "fourier"),
        (Line(-0.034, 0.66, 0.976), Line(-0.025, 0.52, 0.978), Line(-0.019, 0.47, 0.989)),
    ),
    "exp3": Experiment(
        "Experiment 3: the cues combined",
        "Figure 11",
        "Table 3",
        _against_200("chroma", "chroma,fourier", "chroma,fourier,luminance"),
        (Line(-0.021, 0.60, 0.967), Line(-0.028, 0.65, 0.959), Line(-0.031, 0.69, 0.998)),
    ),
}
