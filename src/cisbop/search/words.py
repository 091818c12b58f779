"""The part of a query that asks for what some words describe."""

from cisbop.cues import words
from cisbop.search.collection import Collection, Exemplar
from cisbop.search.examples import ExamplePart
from cisbop.search.terms import resolve


class WordsPart(ExamplePart):
    """The model puts words and pictures in one space, so words are compared as an example is."""

    def __init__(self, collection: Collection, text: str, weight: float, compiled: bool) -> None:
        described = Exemplar({"words": words.describe_text(text)})
        super().__init__(
            collection, resolve("words"), [described], weight=weight, compiled=compiled
        )


PART = WordsPart
