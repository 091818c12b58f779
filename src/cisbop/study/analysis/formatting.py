"""How results are written for people to read."""

from cisbop.study.analysis.rates import Estimate, Test


def number(value: float | None, digits: int = 3) -> str:
    return "–" if value is None else f"{value:z.{digits}f}".replace("-", "−")


def p_value(p: float | None) -> str:
    return "< 0.001" if p is not None and p < 0.001 else number(p)


def interval(estimate: Estimate, digits: int = 4) -> str:
    if estimate.low is None:
        return "–"
    return f"{number(estimate.low, digits)} to {number(estimate.high, digits)}"


def verdict(test: Test | None) -> str:
    if test is None:
        return "Too few observers to tell"
    p = p_value(test.p)
    return f"F{test.df} = {test.f:.2f}, p {p if p.startswith('<') else '= ' + p}"
