import numpy as np
import pytest

from cisbop.charts.choices import Law, Scale, Share, binned_choices, draw_evaluation
from cisbop.charts.figures import render


def test_bins_of_simulated_votes_lie_on_their_law():
    x = np.linspace(0.05, 4, 80)
    to_further = np.round(1000 * (0.5 - 0.1 * x)).astype(int)
    centres, shares = binned_choices(np.r_[x, -x], np.r_[to_further, 1000 - to_further])
    assert len(centres) == 20
    assert shares == pytest.approx(0.5 - 0.1 * centres, abs=1e-3)


def test_the_chart_shows_each_slope_and_calls_simulated_votes_so():
    ratios, votes = np.array([-2.0, 1.0]), np.array([900, 300])
    laws = [
        Law("thesis", ratios, votes, -0.11, -0.13, -0.09),
        Law(r"_$\x$.npz", np.zeros(2), votes, 0.0, None, None),
    ]
    figure = draw_evaluation(
        [Share("thesis", 0.6, 0.5, 0.7)], Scale("Agreement"), laws, simulated=True
    )
    render(figure)
    axes, _ = figure.axes
    assert "1,200 simulated votes" in axes.get_title("left")
    assert [
        text.get_text() for text in figure.legends[0].get_texts() if "slope" in text.get_text()
    ] == [
        "thesis: slope −0.110 (−0.130 to −0.090)",
        r"_$\x$.npz: slope 0.000",
    ]
    x, y = axes.lines[3].get_data()
    assert y == pytest.approx(0.5 - 0.11 * x)
