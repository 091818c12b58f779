"""An analysis as one HTML file that needs nothing else, with its figure also as SVG and PDF."""

import base64
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from matplotlib.figure import Figure

from cisbop.charts import figures
from cisbop.charts.odd_one_out import Share, draw_agreement
from cisbop.charts.preferences import draw_preferences
from cisbop.files import write_file
from cisbop.study.analysis import rank_sections
from cisbop.study.analysis.findings import Findings
from cisbop.study.analysis.formatting import interval, number, p_value, verdict
from cisbop.study.analysis.markup import Markup, table, tag
from cisbop.study.analysis.methods import distractor_phrase, methods_paragraph, observer_counts
from cisbop.study.analysis.regression import Difference
from cisbop.study.analysis.screening import Observer
from cisbop.study.design import thesis
from cisbop.study.design.folder import FIGURE_KINDS, REPORT, figure_stem
from cisbop.text import counted

_OWN = thesis.Experiment("Preference for the target, by its rank", "", "", [])
_ODD = thesis.Experiment("Predicting the odd one out", "", "", [])
_HEAD = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
)


def write_report(analysis: Findings, folder: Path) -> Path:
    """Write the report and its figure into a folder, and return the report's path."""
    experiment, figure = _experiment(analysis), draw_figure(analysis)
    title = "Simulated. " * analysis.simulated + experiment.title
    stem = figure_stem(experiment.figure)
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


def draw_figure(analysis: Findings) -> Figure:
    """The report's figure."""
    title, note = (
        "Simulated. " * analysis.simulated + _experiment(analysis).title,
        _summary(analysis),
    )
    if analysis.is_odd_one_out:
        shares = [
            Share(a.series, a.share.value, a.share.low, a.share.high) for a in analysis.agreements
        ]
        return draw_agreement(shares, analysis.between_observers, title, note)
    if len(phrases := {distractor_phrase(each) for each in analysis.distractors}) == 1:
        note += f". Distractor: {phrases.pop()}"
    return draw_preferences(rank_sections.curves(analysis), title, note)


def _experiment(analysis: Findings) -> thesis.Experiment:
    return _ODD if analysis.is_odd_one_out else thesis.EXPERIMENTS.get(analysis.design, _OWN)


def _summary(analysis: Findings) -> str:
    who = counted(
        len(analysis.observers), "simulated observer" if analysis.simulated else "observer"
    )
    if len(analysis.included) < len(analysis.observers):
        who = f"{len(analysis.included):,} of {who}"
    among = f", drawn from {analysis.library_size:,} pictures" if analysis.library_size else ""
    return f"{who}, {counted(analysis.trials, 'trial')}{among}"


def _opening(analysis: Findings, experiment: thesis.Experiment) -> Iterator[Markup]:
    yield tag("h1", experiment.title)
    yield tag("p", f"{_summary(analysis)} · cisbop {analysis.version}", class_="summary")
    if analysis.simulated:
        how = f" ({analysis.simulation})" if analysis.simulation else ""
        rest = f"{how}. They check the analysis and replicate no human result."
        yield tag("p", tag("strong", "These answers are simulated"), rest, class_="warning")
    yield from (tag("p", note, class_="warning") for note in analysis.notes)


def _figure(analysis: Findings, experiment: thesis.Experiment, svg: bytes) -> Markup:
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
    what = f"{experiment.title}. The tables below give the numbers."
    caption = [f"After the thesis's {experiment.figure}. "] if experiment.figure else []
    caption.append(
        "Each mark is the share of all choices that one series predicts."
        if analysis.is_odd_one_out
        else "Each open mark is one condition, with its standard error. The series are shifted "
        "sideways a little. "
    )
    if analysis.equal_at:
        caption.append(
            "A filled circle marks where target and distractor are equally near; it is not fitted."
        )
    image = Markup(tag("img", src=source, alt=what).removesuffix("</img>"))
    return tag("figure", image, tag("figcaption", *caption))


def _results(analysis: Findings) -> Iterator[Markup]:
    if analysis.is_odd_one_out:
        yield from (*_agreements(analysis), *_differences(analysis))
        return
    yield from (*rank_sections.distractors(analysis), *rank_sections.regressions(analysis))
    yield from _differences(analysis)
    yield from (*rank_sections.comparison(analysis), *rank_sections.conditions(analysis))


def _agreements(analysis: Findings) -> Iterator[Markup]:
    yield tag("h2", "Agreement with the observers")
    yield table(
        ("Series", "Share predicted", "95% interval", "p against 1/3"),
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
    if difference.of == "agreement":
        return "Do the series differ in how many choices they predict?"
    ranks = ", ".join(map(str, difference.ranks))
    return f"Do the levels differ, over the target ranks that all series share ({ranks})?"


def _observers(analysis: Findings) -> Iterator[Markup]:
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


def _method(analysis: Findings) -> Iterator[Markup]:
    yield tag("h2", "Methods, for a paper")
    yield tag("p", methods_paragraph(analysis), class_="methods")
    yield tag("p", "Add who the observers were, their screens, and where the pictures came from.")
