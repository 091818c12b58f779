"""What a run of indexing tells its caller, meanwhile and afterwards."""

from dataclasses import dataclass, field

from cisbop.store.summary import Skipped


@dataclass
class Report:
    """Counts of pictures, and what went wrong.

    `offline` lists the sources and folders that could not be reached, whose entries were kept.
    `causes` says why, for each of them. `placeholders` counts the cloud files that were left
    unread, because they are not on this machine. `notes` tells of cues that were left unfinished.
    """

    added: int = 0
    updated: int = 0
    moved: int = 0
    removed: int = 0
    unchanged: int = 0
    placeholders: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    offline: list[str] = field(default_factory=list)
    causes: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
