"""The methods paragraph of a paper, written from what a study's table records."""

from collections.abc import Iterator, Sequence
from statistics import median

from cisbop.study.analysis.findings import Distractor, Findings
from cisbop.study.design.specification import RANDOM
from cisbop.text import counted


def methods_paragraph(found: Findings) -> str:
    """Observers, task, stimuli, conditions and analysis."""
    parts = [*_observers(found), *_task(found), *_conditions(found), *_analysis(found)]
    return " ".join(parts)


def observer_counts(found: Findings) -> str:
    """One sentence that accounts for everyone in the list of observers."""
    unfinished = sum(each.finished is False for each in found.included)
    absent = len(found.observers) - len(found.included) - len(found.excluded)
    rule = f"passing less than {found.min_catch:.0%} of the catch trials"
    included = f"{len(found.included):,} included"
    groups = [
        included + f" (of whom {unfinished:,} did not finish)" * bool(unfinished),
        *[f"{len(found.excluded):,} excluded for {rule}"] * bool(found.excluded),
        *[f"{absent:,} who stopped before the main trials"] * bool(absent),
    ]
    who = counted(len(found.observers), "simulated observer" if found.simulated else "observer")
    return f"{who} took part" + (f": {_listed(groups)}." if groups != [included] else ".")


def distractor_phrase(distractor: Distractor) -> str:
    """Such as ``the picture at rank 200 by chroma``."""
    if distractor.rank is None:
        return "not recorded"
    if distractor.rank == RANDOM:
        return "a random picture"
    by = f" by {distractor.cues}" if distractor.cues else ""
    return f"the picture at rank {distractor.rank:,}{by}"


def _observers(found: Findings) -> Iterator[str]:
    yield observer_counts(found)
    if found.simulation:
        yield f"Their answers were computed, not observed ({found.simulation})."
    counts = [each.trials for each in found.included]
    each = f"{counts[0]:,}" if len(set(counts)) == 1 else f"a median of {median(counts):,g}"
    yield f"The analysis covers {counted(found.trials, 'trial')}, {each} for each observer."


def _task(found: Findings) -> Iterator[str]:
    if found.is_odd_one_out:
        yield (
            "Each trial showed three pictures in a triangle on a grey background, and the observer "
            "chose the one that differed most from the other two, without a time limit. "
            "Triplets were random. Their order and positions were drawn for each observer."
        )
    else:
        yield (
            "Each trial showed a query above a target and a distractor on a grey background, and "
            "the observer chose the one that looked more like the query, without a time limit. "
            "Order, sides and the assignment of queries to conditions were drawn for each observer."
        )
    if catch := max(each.catch_trials for each in found.observers):
        which = "two pictures were" if found.is_odd_one_out else "one option and the query were"
        yield f"Each session had up to {counted(catch, 'catch trial')}, where {which} the same."
    if found.pictures:
        source = f" from a collection of {found.library_size:,}" if found.library_size else ""
        yield f"The trials used {found.pictures:,} pictures{source}."
    if found.shown_px:
        yield f"A web browser showed each within a square of {found.shown_px} CSS pixels (median)."


def _conditions(found: Findings) -> Iterator[str]:
    if found.distractors:
        yield "For each query, the other pictures were ranked by similarity, the nearest first."
    for each in found.distractors:
        ranks = [c.rank for c in found.conditions if c.series == each.series]
        numeric = [f"{rank:,}" for rank in ranks if rank != RANDOM]
        by = f" by the metric {each.target_cues}" if each.target_cues else ""
        targets = [f"the picture at rank {_listed(numeric, 'or')}{by}"] * bool(numeric)
        target = ", or ".join(targets + ["a random picture"] * (RANDOM in ranks))
        where = f"In the series “{each.series}”, the" if len(found.distractors) > 1 else "The"
        yield f"{where} target was {target}; the distractor was {distractor_phrase(each)}."
    if found.agreements:
        names = _listed([f"“{each.series}”" for each in found.agreements])
        yield (
            f"Each metric ({names}) predicted as odd the picture outside the pair that it found "
            "most alike. We report the share of choices that it predicted, where chance is 1/3."
        )
    if found.display:
        yield f"Colours were computed for the display model “{found.display}”."


def _analysis(found: Findings) -> Iterator[str]:
    if found.fits:
        yield (
            "The share of trials in which the target was chosen was regressed on the natural "
            "logarithm of its rank, by least squares and without random targets."
        )
    if found.over_observers:
        shared = "triplet" if found.is_odd_one_out else "query"
        yield (
            "Standard errors come from a jackknife over observers, plus the variance of trials "
            f"that share a {shared}. The 95% intervals use Student's t, with one degree of "
            "freedom less than the effective number of observers."
        )
    else:
        yield "Standard errors and 95% intervals take the trials as independent."
    if any(difference.test for difference in found.differences):
        yield "Series were compared by Hotelling's test."
    yield f"Practice trials were left out. The analysis was made with cisbop {found.version}."


def _listed(items: Sequence[str], word: str = "and") -> str:
    return f"{', '.join(items[:-1])} {word} {items[-1]}" if items[1:] else "".join(items)
