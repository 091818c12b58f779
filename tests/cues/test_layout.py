import numpy as np

import cisbop
from cisbop.cues.layout import MAPS

Y, X = np.mgrid[:128, :128]


def maps(pixels):
    cells = cisbop.describe(pixels.astype(np.uint8), "layout")["layout"].reshape(-1, 4, 4)
    return dict(zip(MAPS, cells, strict=True))


def test_sky_over_sand_is_blue_above_and_yellow_below():
    found = maps(np.where(Y[..., None] < 64, (60, 110, 220), (230, 200, 130)))
    assert (found["yb"][0] < 0).all()
    assert (found["yb"][-1] > 0).all()
    assert (found["lum"][0] < found["lum"][-1]).all()


def test_edges_are_found_where_they_lie():
    upright, rising = np.sin(X / 3), np.sin((X + Y) / 4)
    found = maps(128 + 100 * np.where(X < 64, upright, rising))
    assert (found["upright"][:, 0] > 5 * abs(found["rising"][:, 0])).all()
    assert (found["rising"][:, -1] > 5 * abs(found["upright"][:, -1])).all()
