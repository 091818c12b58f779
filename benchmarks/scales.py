"""Print the table of `cisbop.search.scales`, from the photographs of Holidays and Flickr8k."""

from benchmarks.collections import DATA
from cisbop.colour.display import LINEARISED
from cisbop.search.scales import VARIATIONS, variation
from cisbop.search.terms import coordinates, cues_read, resolve
from cisbop.stimuli.pictures import list_pictures, measure


def main():
    terms = resolve(",".join(VARIATIONS))
    pictures = list_pictures([DATA / name / "pictures" for name in ("holidays", "captions")])
    found = measure(
        pictures,
        cues_read(terms),
        LINEARISED,
        statistics=False,
        workers=None,
        on_progress=lambda *_: None,
    )
    for term in terms:
        points = coordinates(term, term.view_all(found.collection.vectors))
        print(f'"{term.label}": {variation(points):.3g},')


if __name__ == "__main__":
    main()
