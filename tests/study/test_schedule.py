import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cisbop.study.design.design_files import find_design
from cisbop.study.run.schedule import Kind, draw_schedule


@given(
    trials=st.integers(15, 200),
    spare=st.integers(0, 30),
    practice=st.integers(0, 4),
    catch=st.integers(0, 20),
    seed=st.integers(0, 1000),
)
def test_a_schedule_is_balanced(trials, spare, practice, catch, seed):
    design = find_design(
        "exp1", trials=trials, queries=trials + spare, practice=practice, catch=catch
    )
    kind, query, condition, left = draw_schedule(design, 15, np.random.default_rng(seed))
    assert np.bincount(kind, minlength=3).tolist() == [trials, practice, catch]
    assert (kind[:practice] == Kind.PRACTICE).all()
    assert len(set(query)) == len(query)
    main = kind == Kind.MAIN
    assert (query[main] < design.pool).all()
    assert np.ptp(np.bincount(condition[main], minlength=15)) <= 1
    for group in [main, kind == Kind.CATCH, *(main & (condition == c) for c in range(15))]:
        assert abs(2 * left[group].sum() - group.sum()) <= 1


def test_order_sides_and_conditions_are_drawn_for_each_observer():
    design, random = find_design("exp1", practice=0), np.random.default_rng(0)
    first, second = (draw_schedule(design, 15, random) for _ in range(2))
    assert (first.query == second.query).mean() < 0.02
    by_query = [each.condition[np.argsort(each.query)] for each in (first, second)]
    assert np.equal(*by_query).mean() < 0.12
    assert 0.4 < (first.arrangement == second.arrangement).mean() < 0.6
    assert 0.4 < (first.arrangement[1:] == first.arrangement[:-1]).mean() < 0.6
