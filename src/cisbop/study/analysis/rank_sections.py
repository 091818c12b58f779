"""The parts of a report on targets and distractors: the figure's curves, and the tables."""

from collections.abc import Iterator

from cisbop.charts.preferences import Curve
from cisbop.study.analysis.findings import Findings
from cisbop.study.analysis.formatting import interval, number, p_value
from cisbop.study.analysis.markup import Markup, table, tag
from cisbop.study.analysis.methods import distractor_phrase
from cisbop.study.design import thesis
from cisbop.study.design.design_files import find_design
from cisbop.study.design.specification import CUSTOM, RANDOM
from cisbop.text import printable


def curves(analysis: Findings) -> list[Curve]:
    """What the figure shows of each series."""
    lines = {fit.series: (fit.a, fit.b) for fit in analysis.fits}
    published = {series: (line.a, line.b) for series, line in _published(analysis).items()}
    return [
        Curve(
            printable(series),
            [(c.rank, c.rate, c.se) for c in analysis.conditions if c.series == series],
            lines.get(series),
            published.get(series),
            analysis.equal_at.get(series),
        )
        for series in dict.fromkeys(condition.series for condition in analysis.conditions)
    ]


def _published(analysis: Findings) -> dict[str, thesis.Line]:
    if analysis.design == CUSTOM or analysis.design not in thesis.EXPERIMENTS:
        return {}
    labels = [series.label for series in find_design(analysis.design).series]
    return dict(zip(labels, thesis.EXPERIMENTS[analysis.design].lines, strict=False))


def distractors(analysis: Findings) -> Iterator[Markup]:
    """What each series set against what."""
    yield tag("h2", "Series")
    yield table(
        ("Series", "Target ranked by", "Distractor"),
        ((d.series, d.target_cues or "–", distractor_phrase(d)) for d in analysis.distractors),
    )


def regressions(analysis: Findings) -> Iterator[Markup]:
    if not analysis.fits:
        return
    yield tag("h2", "Regression on ln(rank)")
    yield tag(
        "p",
        "The line a + b · ln(rank) through each series's rates, without the random target. "
        "As in the thesis, r and p rest on those few rates alone. The interval uses all trials.",
    )
    yield table(
        ("Series", "b", "a", "r", "p", "95% interval of b"),
        (
            (f.series, number(f.b, 4), number(f.a), number(f.r), p_value(f.p), interval(f.slope))
            for f in analysis.fits
        ),
    )
    yield tag("h2", "Logistic fit to single trials")
    yield tag("p", "The log odds of preferring the target, as intercept + slope · ln(rank).")
    yield table(
        ("Series", "Intercept", "Slope", "p", "95% interval of the slope"),
        (
            (f.series, number(a.value), number(b.value), p_value(b.p), interval(b, 3))
            if (a := f.logit_intercept) and (b := f.logit_slope)
            else (f.series, "", "", "", "no fit: the choices are too uniform")
            for f in analysis.fits
        ),
    )


def comparison(analysis: Findings) -> Iterator[Markup]:
    """With the published results, if the study repeats one of the thesis's experiments."""
    experiment = thesis.EXPERIMENTS.get(analysis.design)
    if experiment is None:
        return
    yield tag("h2", "Beside the thesis")
    if published := _published(analysis):
        fit_of = {fit.series: fit for fit in analysis.fits}
        yield tag("p", f"The published lines are those of its {experiment.table}.")
        yield table(
            ("Series", "b published", "b here", "a published", "a here", "r published", "r here"),
            (
                (
                    series,
                    *(number(line.b), number(fit.b), number(line.a, 2), number(fit.a, 2)),
                    *(number(line.r), number(fit.r)),
                )
                for series, line in published.items()
                if (fit := fit_of.get(series))
            ),
        )
    else:
        yield tag("p", experiment.remark)
    size = f"{analysis.library_size:,}" if analysis.library_size else "another set of"
    display = f"the display model “{analysis.display}”" if analysis.display else "a display model"
    yield tag("p", "This study differs from the original, so the numbers need not agree:")
    yield tag(
        "ul",
        tag(
            "li",
            f"It ranked {size} pictures, and the original {thesis.LIBRARY_SIZE:,} Corel "
            "photographs. In a smaller library the picture at any rank is less like the query.",
        ),
        tag(
            "li",
            "The Fourier cue compares log energy. The thesis uses the logarithm only in a chart.",
        ),
        tag(
            "li",
            f"Colours were computed for {display}. Unless it was measured on them, the "
            "observers' real screens differ from it. The original used one laboratory monitor.",
        ),
    )


def conditions(analysis: Findings) -> Iterator[Markup]:
    yield tag("h2", "Conditions")
    yield table(
        ("Series", "Target rank", "Trials", "Preference rate", "Standard error"),
        (
            (
                c.series,
                RANDOM if c.rank == RANDOM else f"{c.rank:,}",
                *(f"{c.trials:,}", number(c.rate), number(c.se)),
            )
            for c in analysis.conditions
        ),
    )
