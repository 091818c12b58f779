"""An analysis as one HTML file that needs nothing else, with its figure also as SVG and PDF."""

import base64
from collections.abc import Iterator
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from cisbop.charts import figures
from cisbop.charts.preferences import Curve, draw_preferences
from cisbop.study.analysis.findings import Findings
from cisbop.study.analysis.formatting import interval, number, p_value, verdict
from cisbop.study.analysis.markup import Markup, table, tag
from cisbop.study.analysis.regression import Difference
from cisbop.study.design import thesis
from cisbop.study.design.specification import CUSTOM, RANDOM, find_design
from cisbop.text import counted, printable

FILE_NAME = "report.html"

_OWN = thesis.Experiment("Preference for the target, by its rank", "", "", [])
_HEAD = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
)


def write_report(analysis: Findings, folder: Path) -> Path:
    """Write the report and its figure into a folder, and return the report's path."""
    experiment = thesis.EXPERIMENTS.get(analysis.design, _OWN)
    title = f"Simulated. {experiment.title}" if analysis.simulated else experiment.title
    figure = draw_preferences(curves(analysis), title, _summary(analysis))
    stem = (experiment.figure or "figure").lower().replace(" ", "-")
    folder.mkdir(parents=True, exist_ok=True)
    for kind in ("svg", "pdf"):
        figures.save(figure, folder / f"{stem}.{kind}")
    body = [
        *_opening(analysis, experiment),
        _figure(analysis, experiment, (folder / f"{stem}.svg").read_bytes()),
        *_lines(analysis),
        *_differences(analysis),
        *_comparison(analysis, experiment),
        *_conditions(analysis),
        *_observers(analysis),
        *_method(analysis),
    ]
    style = Markup(files(__package__).joinpath("report.css").read_text("utf-8"))
    head = tag("head", _HEAD, tag("title", title), tag("style", style))
    page = tag("html", head, tag("body", tag("main", *body)), lang="en")
    (folder / FILE_NAME).write_text(f"<!doctype html>\n{page}\n", "utf-8")
    return folder / FILE_NAME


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


def _summary(analysis: Findings) -> str:
    count = sum(bool(each.trials) and not each.excluded for each in analysis.observers)
    who = counted(count, "simulated observer" if analysis.simulated else "observer")
    among = f", ranked among {analysis.library_size:,} pictures" if analysis.library_size else ""
    return f"{who}, {counted(analysis.trials, 'trial')}{among}"


def _opening(analysis: Findings, experiment: thesis.Experiment) -> Iterator[Markup]:
    yield tag("h1", experiment.title)
    yield tag("p", _summary(analysis), class_="summary")
    if analysis.simulated:
        how = f" ({analysis.simulation})" if analysis.simulation else ""
        rest = f"{how}. They check the analysis and replicate no human result."
        yield tag("p", tag("strong", "These answers are simulated"), rest, class_="warning")
    yield from (tag("p", note, class_="warning") for note in analysis.notes)


def _figure(analysis: Findings, experiment: thesis.Experiment, svg: bytes) -> Markup:
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
    what = "The preference for the target against its rank. The tables below give the numbers."
    caption = [f"After the thesis's {experiment.figure}. "] if experiment.figure else []
    caption.append(
        "Each open mark is one condition, with its standard error; the series "
        "are nudged apart sideways. "
    )
    if analysis.equal_at:
        caption.append(
            "A filled circle marks where target and distractor are equally near; it is not fitted."
        )
    image = Markup(tag("img", src=source, alt=what).removesuffix("</img>"))
    return tag("figure", image, tag("figcaption", *caption))


def _lines(analysis: Findings) -> Iterator[Markup]:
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


def _differences(analysis: Findings) -> Iterator[Markup]:
    if analysis.differences:
        yield tag("h2", "Differences between the series")
    for difference in analysis.differences:
        answer = tag("span", f"{verdict(difference.test)}.", class_="verdict")
        yield tag("p", tag("strong", _subject(difference)), " ", answer)
        digits = 4 if difference.of == "slope" else 3
        yield table(
            ("Pair", f"Difference in {difference.of}", "95% interval, uncorrected"),
            (
                (
                    f"{pair.series} − {pair.minus}",
                    number(pair.difference.value, digits),
                    interval(pair.difference, digits),
                )
                for pair in difference.pairs
            ),
        )


def _subject(difference: Difference) -> str:
    if difference.of == "slope":
        return "Do the slopes b differ?"
    ranks = ", ".join(map(str, difference.ranks))
    return f"Do the levels differ, over the target ranks that all series share ({ranks})?"


def _comparison(analysis: Findings, experiment: thesis.Experiment) -> Iterator[Markup]:
    if experiment is _OWN:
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


def _conditions(analysis: Findings) -> Iterator[Markup]:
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


def _observers(analysis: Findings) -> Iterator[Markup]:
    yield tag("h2", "Observers")
    unfinished = sum(each.finished is False and not each.excluded for each in analysis.observers)
    if unfinished:
        stopped = counted(unfinished, "observer")
        yield tag("p", f"{stopped} did not finish. As in the thesis, their trials count.")
    rule = f"passing less than {analysis.min_catch:.0%} of the catch trials"
    if analysis.excluded:
        yield tag("p", f"Excluded for {rule}:")
        failed = (
            f"{o.participant}: {o.catch_passed} of {o.catch_trials}" for o in analysis.excluded
        )
        yield tag("ul", *(tag("li", each) for each in failed))
    elif any(each.catch_trials for each in analysis.observers):
        yield tag("p", f"Nobody is excluded for {rule}.")
    else:
        yield tag("p", "There were no catch trials, so nobody is excluded.")
    rows = (
        (
            o.participant,
            f"{o.trials:,}",
            "excluded"
            if o.excluded
            else {True: "finished", False: "unfinished", None: ""}[o.finished],
            f"{o.catch_passed} of {o.catch_trials}" if o.catch_trials else "–",
            "–" if o.chose_left is None else f"{o.chose_left:.0%}",
            "–" if o.median_ms is None else f"{o.median_ms:,.0f} ms",
            str(o.focus_lost),
        )
        for o in analysis.observers
    )
    header = ("Participant", "Trials", "State", "Catch trials", "Chose left", "Median time")
    yield tag("details", tag("summary", "Each observer"), table((*header, "Lost focus"), rows))


def _method(analysis: Findings) -> Iterator[Markup]:
    yield tag("h2", "Method")
    units = (
        "Standard errors, intervals and tests allow for trials that share an observer, by leaving "
        "out one observer at a time, and for trials that share a query. Intervals use Student's t "
        "with one degree of freedom less than there are observers, of whom an unfinished one "
        "counts in part. Series are compared by Hotelling's test."
        if analysis.over_observers
        else "Standard errors, intervals and tests take the trials as independent."
    )
    yield tag("p", f"{units} Practice trials do not count. Made by cisbop {version('cisbop')}.")
