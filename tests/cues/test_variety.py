import numpy as np
import pytest
from scipy.linalg import logm

import cisbop
from cisbop.cues.cue import Batch
from cisbop.cues.pooling import colour_planes, window
from cisbop.cues.variety import FLOOR, MEASURES, SPREAD, VARIETY, local_measures, variety
from tests.photos import photo


def test_it_is_the_logarithm_of_the_weighted_covariance():
    [planes] = colour_planes(Batch([cisbop.load(photo(0))]))
    maps = local_measures(planes)
    measures = [
        each.ravel() / typical for each, typical in zip(maps, MEASURES.values(), strict=True)
    ]
    covariance = np.cov(measures, aweights=window(maps.shape[1:], SPREAD), ddof=0)
    logarithm = logm(covariance + FLOOR * np.eye(len(maps)))
    expected = logarithm / np.hypot(np.linalg.norm(logarithm), 1)
    found = dict(zip(VARIETY.bins, variety(planes), strict=True))
    assert found["lum_lum"] == pytest.approx(expected[0, 0], abs=1e-4)
    assert found["rg_yb"] == pytest.approx(np.sqrt(2) * expected[1, 2], abs=1e-4)


def test_it_tells_light_above_from_light_below():
    ramp = np.repeat(np.arange(0, 256, 2, dtype=np.uint8)[:, None], 192, axis=1)
    entry = VARIETY.bins.index("lum_depth")
    below, above = (cisbop.describe(each)["variety"][entry] for each in (ramp, ramp[::-1]))
    assert below > 0.1
    assert above == pytest.approx(-below, abs=0.01)
