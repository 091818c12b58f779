"""Telling a feed that was cut off from one whose rows were deleted."""

from collections.abc import Mapping

from cisbop.errors import SourceError
from cisbop.sources.feed_files import Feed, FeedRow
from cisbop.store.feed_records import FedItem

_FEWEST_LOST_TO_DOUBT = 10


def refuse_if_cut(
    feed: Feed, items: Mapping[str, FedItem], lost: set[str], *, ended_line: bool
) -> None:
    """Raise `SourceError` if a feed seems cut off.

    Args:
        items: What the feed has put so far.
        lost: The keys of those that it now lacks.
        ended_line: Whether it ended with a line break last time.
    """
    # Many whole feeds end without a line break, so it takes two more signs.
    is_clipped = feed.is_last_row_short or _is_clipped(feed.rows[-1], items, lost)
    if not feed.ends_line and sum([bool(lost), ended_line, is_clipped]) >= 2:
        raise SourceError("it seems cut off in its last line: if not, end it with a line break")
    if len(lost) >= _FEWEST_LOST_TO_DOUBT and 2 * len(feed.rows) < len(items):
        raise SourceError(
            f"it seems cut off, with {len(feed.rows):,} rows for {len(items):,} items: "
            "if not, index it with --reread"
        )


def _is_clipped(row: FeedRow, items: Mapping[str, FedItem], lost: set[str]) -> bool:
    """Whether some cell of a row holds only the beginning of what it held before."""
    if not (item := items.get(row.key)):
        return any(key.startswith(row.key) for key in lost)
    pairs = [(row.metadata.get(name, ""), before) for name, before in item.metadata.items()]
    texts = [(str(now).lower(), str(before).lower()) for now, before in pairs]
    is_picture_clipped = row.picture in item.picture and not item.picture.endswith(row.picture)
    return is_picture_clipped or any(was.startswith(now) and was != now for now, was in texts)
