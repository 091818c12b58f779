"""An analysis as one HTML file that needs nothing else, with its figure also as SVG and PDF."""

import base64
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from importlib.resources import files
from pathlib import Path

from matplotlib.figure import Figure

from cisbop.charts import figures
from cisbop.charts.choices import Curve, Scale, Share, draw_agreement, draw_preferences
from cisbop.files import write_file
from cisbop.study.analysis.findings import (
    Analysis,
    Observer,
    describe_test,
    distractor_phrase,
    observer_counts,
)
from cisbop.study.analysis.rates import Estimate
from cisbop.study.analysis.regression import Difference
from cisbop.study.design.design_files import (
    EXPERIMENTS,
    LIBRARY_SIZE,
    Experiment,
    Line,
    find_design,
)
from cisbop.study.design.folder import FIGURE_KINDS, REPORT, figure_stem
from cisbop.study.design.specification import ODD_ONE_OUT, OPTIONS, RANDOM, TRIPLETS
from cisbop.text import counted, printable


class Markup(str):
    """HTML that is safe as it stands."""


_OWN = Experiment("Preference for the target, by its rank", "", "", [])
_OF_TRIPLETS = {
    TRIPLETS: Experiment("Predicting which picture is more like the query", "", "", []),
    ODD_ONE_OUT: Experiment("Predicting the odd one out", "", "", []),
}
_HEAD = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
)


def tag(name: str, *children: str, **attributes: str) -> Markup:
    """An element. Write the attribute ``class`` as ``class_``."""
    written = "".join(f' {key.rstrip("_")}="{escape(value)}"' for key, value in attributes.items())
    inside = "".join(
        child if isinstance(child, Markup) else escape(printable(child)) for child in children
    )
    return Markup(f"<{name}{written}>{inside}</{name}>")


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Markup:
    """A table whose first column names its rows. On a narrow screen it scrolls by itself."""
    head = tag("tr", *(tag("th", title, scope="col") for title in header))
    body = (tag("tr", tag("th", name, scope="row"), *map(_cell, cells)) for name, *cells in rows)
    whole = tag("table", tag("thead", head), tag("tbody", *body))
    return tag("div", whole, class_="table", tabindex="0")


def _cell(text: str) -> Markup:
    """Figures and phrases stay on one line, but a long list of cues may break."""
    return tag("td", text, class_="words") if len(text) > 40 else tag("td", text)


def write_report(analysis: Analysis, folder: Path) -> Path:
    """Write the report and its figure into a folder, and return the report's path."""
    experiment = _OF_TRIPLETS.get(analysis.task) or EXPERIMENTS.get(analysis.design, _OWN)
    title = "Simulated. " * analysis.simulated + experiment.title
    figure, stem = _draw_figure(analysis, title), figure_stem(experiment.figure)
    folder.mkdir(parents=True, exist_ok=True)
    for kind in FIGURE_KINDS:
        figures.save(figure, folder / f"{stem}.{kind}")
    body = [
        *_opening(analysis, experiment),
        _figure(analysis, experiment, (folder / f"{stem}.svg").read_bytes()),
        *_results(analysis),
        *_observers(analysis),
        *_method(analysis),
    ]
    style = Markup(files(__package__).joinpath("report.css").read_text("utf-8"))
    head = tag("head", _HEAD, tag("title", title), tag("style", style))
    page = tag("html", head, tag("body", tag("main", *body)), lang="en")
    write_file(folder / REPORT, f"<!doctype html>\n{page}\n".encode())
    return folder / REPORT


def _draw_figure(analysis: Analysis, title: str) -> Figure:
    note = _summary(analysis)
    if not analysis.is_ranked:
        shares = [
            Share(a.series, a.share.value, a.share.low, a.share.high) for a in analysis.agreements
        ]
        measure, chance = "Share of choices that the metric predicts", 1 / OPTIONS[analysis.task]
        scale = Scale(measure, chance, between_observers=analysis.between_observers)
        return draw_agreement(shares, scale, title, note)
    if len(phrases := {distractor_phrase(each) for each in analysis.distractors}) == 1:
        note += f". Distractor: {phrases.pop()}"
    return draw_preferences(curves(analysis), title, note)


def _summary(analysis: Analysis) -> str:
    who = counted(
        len(analysis.observers), "simulated observer" if analysis.simulated else "observer"
    )
    if len(analysis.included) < len(analysis.observers):
        who = f"{len(analysis.included):,} of {who}"
    among = f", drawn from {analysis.library_size:,} pictures" if analysis.library_size else ""
    return f"{who}, {counted(analysis.trials, 'trial')}{among}"


def _opening(analysis: Analysis, experiment: Experiment) -> Iterator[Markup]:
    yield tag("h1", experiment.title)
    yield tag("p", f"{_summary(analysis)} · cisbop {analysis.version}", class_="summary")
    if analysis.simulated:
        how = f" ({analysis.simulation})" if analysis.simulation else ""
        rest = f"{how}. They check the analysis and replicate no human result."
        yield tag("p", tag("strong", "These answers are simulated"), rest, class_="warning")
    yield from (tag("p", note, class_="warning") for note in analysis.notes)


def _figure(analysis: Analysis, experiment: Experiment, svg: bytes) -> Markup:
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
    what = f"{experiment.title}. The tables below give the numbers."
    caption = [f"After the thesis's {experiment.figure}. "] if experiment.figure else []
    caption.append(
        "Each mark is the share of all choices that one series predicts."
        if not analysis.is_ranked
        else "Each open mark is one condition, with its standard error. The series are shifted "
        "sideways a little. "
    )
    if analysis.equal_at:
        caption.append(
            "A filled circle marks where target and distractor are equally near; it is not fitted."
        )
    image = Markup(tag("img", src=source, alt=what).removesuffix("</img>"))
    return tag("figure", image, tag("figcaption", *caption))


def _results(analysis: Analysis) -> Iterator[Markup]:
    if not analysis.is_ranked:
        yield from (*_agreements(analysis), *_differences(analysis))
        return
    yield from (*_distractors(analysis), *_regressions(analysis), *_differences(analysis))
    yield from (*_comparison(analysis), *_conditions(analysis))


def _agreements(analysis: Analysis) -> Iterator[Markup]:
    yield tag("h2", "Agreement with the observers")
    yield table(
        ("Series", "Share predicted", "95% interval", f"p against 1/{OPTIONS[analysis.task]}"),
        (
            (each.series, number(each.share.value), interval(each.share, 3), p_value(each.p))
            for each in analysis.agreements
        ),
    )
    if analysis.between_observers is not None:
        share = f"{analysis.between_observers:.1%}"
        yield tag(
            "p", f"Two observers who saw one triplet made the same choice {share} of the time."
        )


def _differences(analysis: Analysis) -> Iterator[Markup]:
    if analysis.differences:
        yield tag("h2", "Differences between the series")
    for difference in analysis.differences:
        answer = tag("span", f"{describe_test(difference.test)}.", class_="verdict")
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
    if difference.of == "agreement":
        return "Do the series differ in how many choices they predict?"
    ranks = ", ".join(map(str, difference.ranks))
    return f"Do the levels differ, over the target ranks that all series share ({ranks})?"


def _observers(analysis: Analysis) -> Iterator[Markup]:
    yield tag("h2", "Observers")
    yield tag("p", observer_counts(analysis))
    if analysis.excluded:
        yield tag("p", "Catch trials passed by those who are excluded:")
        failed = (
            f"{o.participant}: {o.catch_passed} of {o.catch_trials}" for o in analysis.excluded
        )
        yield tag("ul", *(tag("li", each) for each in failed))
    elif not any(each.catch_trials for each in analysis.observers):
        yield tag("p", "There were no catch trials, so nobody is excluded.")
    rows = (
        (
            o.participant,
            f"{o.trials:,}",
            _state(o),
            f"{o.catch_passed} of {o.catch_trials}" if o.catch_trials else "–",
            "–" if o.chose_left is None else f"{o.chose_left:.0%}",
            "–" if o.median_ms is None else f"{o.median_ms:,.0f} ms",
            str(o.focus_lost),
        )
        for o in analysis.observers
    )
    header = ("Participant", "Trials", "State", "Catch trials", "Chose left", "Median time")
    yield tag("details", tag("summary", "Each observer"), table((*header, "Lost focus"), rows))


def _state(observer: Observer) -> str:
    if observer.excluded:
        return "excluded"
    if not observer.trials:
        return "no main trials"
    return "unfinished" if observer.finished is False else "finished" if observer.finished else ""


def _method(analysis: Analysis) -> Iterator[Markup]:
    yield tag("h2", "Methods, for a paper")
    yield tag("p", analysis.methods, class_="methods")
    yield tag("p", "Add who the observers were, their screens, and where the pictures came from.")


def curves(analysis: Analysis) -> list[Curve]:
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


def _published(analysis: Analysis) -> dict[str, Line]:
    if analysis.design not in EXPERIMENTS:
        return {}
    labels = [series.label for series in find_design(analysis.design).series]
    return dict(zip(labels, EXPERIMENTS[analysis.design].lines, strict=False))


def _distractors(analysis: Analysis) -> Iterator[Markup]:
    """What each series set against what."""
    yield tag("h2", "Series")
    yield table(
        ("Series", "Target ranked by", "Distractor"),
        ((d.series, d.target_cues or "–", distractor_phrase(d)) for d in analysis.distractors),
    )


def _regressions(analysis: Analysis) -> Iterator[Markup]:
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


def _comparison(analysis: Analysis) -> Iterator[Markup]:
    """With the published results, if the study repeats one of the thesis's experiments."""
    experiment = EXPERIMENTS.get(analysis.design)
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
            f"It ranked {size} pictures, and the original {LIBRARY_SIZE:,} Corel "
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


def _conditions(analysis: Analysis) -> Iterator[Markup]:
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


def number(value: float | None, digits: int = 3) -> str:
    return "–" if value is None else f"{value:z.{digits}f}".replace("-", "−")


def p_value(p: float | None) -> str:
    return "< 0.001" if p is not None and p < 0.001 else number(p)


def interval(estimate: Estimate, digits: int = 4) -> str:
    if estimate.low is None:
        return "–"
    return f"{number(estimate.low, digits)} to {number(estimate.high, digits)}"
