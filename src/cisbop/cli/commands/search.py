"""`cisbop search`."""

import sys
from collections import Counter
from pathlib import Path
from typing import Literal

import click

from cisbop.cli import output
from cisbop.cli.options import (
    arguments,
    cues_option,
    folders_option,
    json_option,
    library_option,
    open_library,
    repeated_option,
    server_option,
    where_option,
)
from cisbop.cli.output import (
    ResultLine,
    copy_option,
    fold_option,
    link_option,
    null_option,
    paths_option,
    print_json,
    print_table,
    say,
    show_option,
    size_option,
)
from cisbop.cues.registry import WITH_MODEL
from cisbop.library import Library
from cisbop.query import Example, Hit, Query, Region
from cisbop.query.backend import Backend
from cisbop.search.defaults import Tier
from cisbop.text import counted


@click.command()
@arguments("pictures", metavar="[PICTURE]...", help="Examples, in the library or not.")
@click.option("-n", type=click.IntRange(1), default=10, metavar="N", help="The number of results.")
@click.option("--text", metavar="WORDS", help="What the picture shows, best in English.")
@repeated_option(
    "--region",
    metavar="X,Y,W,H",
    help="Use only this box of the example, in shares from its top left: 0.1,0.2,0.5,0.5. "
    "A second --region is for the second example.",
)
@click.option("--sketch", metavar="PICTURE", help="Patches of colour to find in the same places.")
@cues_option
@click.option(
    "--match",
    type=click.Choice(["all", "any"]),
    default="all",
    help="Resemble all of several examples, or any one.",
)
@repeated_option(
    "--unlike", metavar="PICTURE", help="Push away results that resemble this picture."
)
@click.option(
    "--palette", metavar="COLOURS", help="Colours with optional percents: teal=60,#ff7f00=10,red=0."
)
@click.option(
    "--weights",
    metavar="PARTS",
    help="How much each part counts: examples=2,words=1,palette=1,sketch=1.",
)
@folders_option
@where_option
@click.option(
    "--group-by", metavar="FIELD", help="Only the best hit of each value, such as of product."
)
@click.option(
    "--sheet",
    type=Path,
    metavar="OUT.png",
    help="Also draw the query and its matches (PNG or SVG).",
)
@paths_option
@null_option
@fold_option
@link_option
@copy_option
@size_option
@show_option
@server_option
@library_option
@json_option
def search(
    pictures: list[str] | None,
    n: int,
    text: str | None,
    region: list[str] | None,
    sketch: str | None,
    cues: str | None,
    match: Literal["all", "any"],
    unlike: list[str] | None,
    palette: str | None,
    weights: str | None,
    under: list[str] | None,
    where: list[str] | None,
    group_by: str | None,
    sheet: Path | None,
    paths: bool,
    null: bool,
    fold: bool,
    link_to: Path | None,
    copy_to: Path | None,
    size: int | None,
    show: bool,
    server: str | None,
    library: Path | None,
    as_json: bool,
) -> None:
    """Find the pictures that best match examples, words, colours or a sketch, and say why.

    Lower scores are nearer, and 0 is an average picture. Each cue shows its distance and z-value.
    """
    if not (pictures or text or palette or sketch):
        raise click.UsageError(
            "give an example picture, --text, --palette or --sketch; `cisbop list` only filters"
        )
    output.check_one_form(paths or null, as_json, show)
    output.check_size(size, copy_to)
    query = Query(
        _examples(pictures or [], region or []),
        match,
        tuple(unlike or ()),
        palette,
        cues,
        under,
        text=text,
        sketch=sketch,
        where=where,
        weights=_weights(weights),
        group_by=group_by,
    )
    with open_library(library, server) as opened:
        hits = opened.search(query, n, fold=bool(fold or link_to or copy_to))
        _explain_absences(opened, query, hits)
        if cues is None:
            _say_what_ranked(query, hits)
        if sheet:
            _draw(sheet, query, hits, opened)
        if link_to:
            output.make_links(link_to, [hit.location for hit in hits])
        if as_json:
            print_json([hit.as_json() for hit in hits])
        elif paths or null:
            output.print_paths([hit.location for hit in hits], null)
        elif not sys.stdout.isatty():
            print_table((), map(_as_row, hits), digits=4)
        elif hits:
            header = "rank  score  picture, and each cue's distance (z)"
            output.print_for_people(header, map(_as_line, hits), opened.preview if show else None)
        if copy_to:
            output.make_copies(opened, copy_to, [hit.id for hit in hits], size)


def _examples(pictures: list[str], regions: list[str]) -> tuple[Example, ...]:
    if len(regions) > len(pictures):
        raise click.UsageError("each --region needs an example picture to be cut from")
    examples: list[Example] = list(pictures)
    for index, region in enumerate(regions):
        try:
            x, y, width, height = map(float, region.split(","))
        except ValueError:
            raise click.UsageError(f"a region is four numbers, X,Y,W,H, not {region!r}") from None
        examples[index] = Region(pictures[index], x, y, width, height)
    return tuple(examples)


def _weights(text: str | None) -> dict[str, float]:
    pairs = (each.partition("=") for each in (text.split(",") if text else ()))
    try:
        return {label.strip(): float(weight) for label, _, weight in pairs}
    except ValueError:
        raise click.UsageError(f"write weights as examples=2,words=1, not {text!r}") from None


def _as_row(hit: Hit) -> list[object]:
    numbers = [number for cue in hit.cues.values() for number in (cue.distance, cue.z)]
    return [hit.rank, hit.location, hit.score, hit.colours_shared, *numbers]


def _as_line(hit: Hit) -> ResultLine:
    facts = [f"taken {hit.captured[:10]}"] if hit.captured else []
    if hit.colours_shared is not None:
        facts.append(f"{hit.colours_shared:.0f}% of colours shared")
    facts += [f"{label} {cue.distance:.2f} ({cue.z:+.1f})" for label, cue in hit.cues.items()]
    return ResultLine(hit.id, f"{hit.rank:4}  {hit.score:+.2f}  ", hit.location, facts)


def _explain_absences(library: Backend, query: Query, hits: list[Hit]) -> None:
    waiting, undated, unread = library.left_out(query)
    if not hits and not len(library):
        name = library.folder if isinstance(library, Library) else "the library"
        say(f"{name} holds no pictures yet: add some with `cisbop index FOLDER`")
    elif not hits and not waiting:
        say(f"no other pictures {'pass the filter' if query.filter else 'in the library'}")
    if waiting:
        left_out = counted(waiting, "picture")
        say(f"left out {left_out} whose cues are still to come: `cisbop index` computes them")
    output.say_left_out(undated, unread)


def _say_what_ranked(query: Query, hits: list[Hit]) -> None:
    """The default depends on the library. Plain `look` is worth saying only to a person."""

    def ranked_by(hit: Hit) -> str:
        compared = {label.partition("@")[0] for label in hit.cues.keys() - query.parts.keys()}
        return Tier(tuple(name for name in WITH_MODEL if name in compared)).cues

    counts = Counter(map(ranked_by, hits if query.like else ()))
    if counts and (counts.keys() != {Tier().cues} or sys.stderr.isatty()):
        each = (f"{cues} ({counted(count, 'hit')})" for cues, count in counts.items())
        reason = ", as some pictures lack a model's vector"
        say(f"ranked by {' and '.join(each) + reason if len(counts) > 1 else min(counts)}")


def _draw(path: Path, query: Query, hits: list[Hit], library: Backend) -> None:
    from cisbop.charts.figures import save
    from cisbop.charts.sheet import draw_sheet

    if not isinstance(library, Library):
        save(draw_sheet(query, hits, library.preview), path)
        return

    def id_at(location: str) -> int | None:
        (entry,) = library.lookup([location])
        return entry.id if entry else None

    is_single = len(query.like) == 1
    distributions = library.distributions(query.like[0], cues=query.cues) if is_single else []
    save(draw_sheet(query, hits, library.preview, distributions, id_at), path)
