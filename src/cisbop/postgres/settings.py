"""What an export records about itself: all that a search needs to know besides the rows."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from cisbop.colour.display import Display
from cisbop.errors import LibraryError
from cisbop.query.fields import FIELDS, LOCAL_ATTRIBUTES, Entry

FORMAT = 1
# Those of an export that does not list its fields.
_FIRST_FIELDS = (
    "taken camera lens rating keyword shape width height megapixels format bytes name key"
)


class ExportedCue(NamedTuple):
    """One cue's part of the column `vectors`."""

    name: str
    version: str
    length: int
    dtype: str


@dataclass(frozen=True)
class Settings:
    """The content of the table `cisbop_settings`.

    Attributes:
        display: The display that the vectors were computed for.
        cues: In the order in which their vectors lie in the column `vectors`.
        scales: For each preset that has a column, the scales of its cues by their labels.
        metadata_fields: The names in any item's metadata.
        fields: The built-in fields that the rows hold.
        library: The identity of the library. The first version of the tables may lack it.
    """

    display: Display
    cues: list[ExportedCue]
    scales: dict[str, dict[str, float]]
    metadata_fields: list[str]
    fields: list[str]
    library: str | None = None

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Settings":
        if fields["format"] > FORMAT:
            raise LibraryError("a newer cisbop wrote this database's tables: upgrade cisbop")
        cues = [ExportedCue(*cue) for cue in fields["cues"]]
        display = Display.from_dict(fields["display"])
        built_in = fields.get("fields", _FIRST_FIELDS.split())
        return cls(
            display,
            cues,
            fields["scales"],
            fields["metadata_fields"],
            built_in,
            fields.get("library"),
        )

    def to_json(self) -> dict[str, Any]:
        return {"format": FORMAT, **asdict(self)}

    @property
    def versions(self) -> dict[str, str]:
        return {cue.name: cue.version for cue in self.cues}

    @property
    def columns(self) -> list[str]:
        """The attributes of an entry that the rows hold."""
        later = {name for field in FIELDS.values() for name in field.attributes}
        later -= {
            name for each in self.fields if each in FIELDS for name in FIELDS[each].attributes
        }
        return [name for name in Entry._fields if name not in {*later, *LOCAL_ATTRIBUTES}]

    @property
    def record(self) -> np.dtype[np.void]:
        """The layout of the column `vectors`, with a field for each cue."""
        return _record(self.cues)

    def span(self, names: Iterable[str]) -> tuple[int, np.dtype[np.void]]:
        """The offset and layout of the shortest stretch of `vectors` that holds these cues."""
        places = [list(self.versions).index(name) for name in names]
        first, last = min(places), max(places)
        return _record(self.cues[:first]).itemsize, _record(self.cues[first : last + 1])


def _record(cues: list[ExportedCue]) -> np.dtype[np.void]:
    return np.dtype([(c.name, np.dtype(c.dtype).newbyteorder("<"), (c.length,)) for c in cues])
