"""Keeping items in step with feeds."""

from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from cisbop.errors import CisbopError, SourceError
from cisbop.indexing.item_changes import Delete, Put, SetMetadata, Written
from cisbop.indexing.items import apply, put_files
from cisbop.sources import ListedFile, Placeholder, Source, Unfinished, is_local, read
from cisbop.sources.feeds import Feed, FeedRow, is_feed, parse_feed, picture_source
from cisbop.sources.locations import ITEM_PREFIX
from cisbop.sources.network import FAILURES_IN_A_ROW, TransientError
from cisbop.sources.sidecars import own_stamp
from cisbop.store import records, scans, source_records
from cisbop.store.records import FedItem
from cisbop.store.summary import Report, Skipped
from cisbop.store.writer import Writer
from cisbop.workers.pool import OnProgress, Workers

_AT_ONCE = 6


class _Picture(NamedTuple):
    """A row's picture as it is now. An empty `stamp` never counts as unchanged."""

    source: Source
    stamp: str


class FeedSync:
    """The part of a run that concerns feeds. It adds to the run's `report`."""

    def __init__(
        self,
        writer: Writer,
        report: Report,
        *,
        reread: bool,
        workers: Workers,
        on_progress: OnProgress,
    ) -> None:
        self.writer, self.db, self.report = writer, writer.db, report
        self.reread, self.workers, self.on_progress = reread, workers, on_progress
        self.failures: Counter[str] = Counter()  # In a row, by server.

    def run(self, named: Sequence[Source]) -> None:
        """Follow the feeds among the `named` sources, or if none are named, all known ones."""
        known = records.known_feeds(self.db)
        for source in named or [Source(location) for location in known]:
            if not is_feed(source.location):
                continue
            try:
                self._follow(source, ended_line=known.get(source.location, False))
            except CisbopError as error:
                if source.location in known:
                    self._set_offline(source, str(error))
                elif len(named) > 1:  # As when a shell's * took in some other spreadsheet.
                    self.report.skipped.append(Skipped(source.location, str(error)))
                else:
                    raise

    def _follow(self, source: Source, *, ended_line: bool) -> None:
        with self.writer.idle():
            feed = _fetch(source)
        if not feed:
            return
        source_id = source_records.add_source(self.db, source.location)
        items = records.items_of_feed(self.db, source_id)
        lost = items.keys() - {row.key for row in feed.rows}
        if not self.reread:
            _refuse_if_cut(feed, items, lost, ended_line=ended_line)
        records.set_feed(self.db, source_id, ends_line=feed.ends_line)
        self._put(source, source_id, feed.rows, items)
        for key in lost:
            scans.leave_source(self.db, source_id, items[key].file)
            if not scans.sources_of(self.db, items[key].file):  # Another feed may have it too.
                apply(self.writer, Delete(key))
                self.report.removed += 1
        source_records.set_indexed(self.db, source_id)
        source_records.set_offline(self.db, source_id, {})

    def _put(
        self, source: Source, source_id: int, rows: Sequence[FeedRow], items: Mapping[str, FedItem]
    ) -> None:
        """Read the pictures that are new or changed. Of the other items, set only the metadata."""
        with self.writer.idle(), ThreadPoolExecutor(_AT_ONCE) as pool:
            pictures = list(pool.map(lambda row: self._look(row, source), rows))
        puts, waiting, taken = [], {}, records.keys_of_no_feed(self.db)
        for row, picture in zip(rows, pictures, strict=True):
            item = items.get(row.key)
            if row.key in taken:
                problem = "an item that was put has this key: delete it, or change the row's key"
                self._enter(row, SourceError(problem), is_held=False)
                continue
            if isinstance(picture, CisbopError):
                self._enter(row, picture, is_held=bool(item))
                continue
            is_same = item and item[1:3] == (picture.source.location, picture.stamp)
            try:
                if is_same and picture.stamp and not self.reread:
                    self._enter(row, self._set_metadata(row), is_held=True)
                else:
                    address = picture.source.address(picture.source.location)
                    puts.append(Put(row.key, address, row.metadata))
                    waiting[row.key] = row, picture
            except CisbopError as error:
                self._enter(row, error, is_held=False)

        def on_written(put: Put, outcome: Written | CisbopError) -> None:
            row, (at, stamp) = waiting[put.key]
            if isinstance(outcome, CisbopError):
                outcome = SourceError(f"{at.location}: {outcome}")
            elif outcome.id:
                records.set_fed_item(self.db, source_id, outcome.id, at.location, stamp)
            self._enter(row, outcome, is_held=row.key in items)

        put_files(
            self.writer,
            puts,
            workers=self.workers,
            on_written=on_written,
            on_progress=self.on_progress,
        )

    def _look(self, row: FeedRow, feed: Source) -> _Picture | CisbopError:
        """The state of a row's picture, found without downloading it."""
        try:
            source = picture_source(row, feed)
        except CisbopError as error:
            return error
        server = "/".join(source.location.split("/")[:3])
        try:
            if self.failures[server] >= FAILURES_IN_A_ROW:
                raise SourceError("the server has stopped answering")
            file = _single_file(source)
        except CisbopError as error:
            self.failures[server] += isinstance(error, TransientError)
            return SourceError(f"{source.location}: {error}")
        self.failures[server] = 0
        stamp = own_stamp(file.stamp) if file else ""
        return _Picture(source, f"{file.size} {stamp}" if file and stamp else "")

    def _set_metadata(self, row: FeedRow) -> Written | CisbopError:
        return apply(self.writer, SetMetadata(row.key, row.metadata, replace=True))

    def _enter(self, row: FeedRow, outcome: Written | CisbopError, *, is_held: bool) -> None:
        if isinstance(outcome, CisbopError):
            self.report.skipped.append(
                Skipped(ITEM_PREFIX + row.key, f"line {row.line}: {outcome}")
            )
            if is_held:  # Its price and stock should not wait for its picture.
                with suppress(CisbopError):
                    self._set_metadata(row)
        elif not outcome.existed:
            self.report.added += 1
        elif outcome.changed:
            self.report.updated += 1
        else:
            self.report.unchanged += 1

    def _set_offline(self, source: Source, reason: str) -> None:
        reason = reason.removeprefix(source.location).lstrip(",: ")
        source_id = source_records.add_source(self.db, source.location)
        source_records.set_offline(self.db, source_id, {source.location: reason})
        self.report.offline.append(source.location)
        self.report.causes[source.location] = reason


def _single_file(source: Source) -> ListedFile | None:
    """None if the file is still being written."""
    found = next(source.list(), None)
    if isinstance(found, Placeholder):
        raise SourceError("it is only in the cloud: download it")
    if not isinstance(found, ListedFile | Unfinished) or found.location != source.location:
        raise SourceError("a folder or a web page, not a file")
    return found if isinstance(found, ListedFile) else None


def _fetch(source: Source) -> Feed | None:
    try:
        if source.quiet and is_local(source.location) and not _single_file(source):
            return None
        data = read(source.address(source.location)) or b""
    except SourceError as error:
        raise SourceError(f"{source.location}: {error}") from error
    return parse_feed(data, source.location)


_FEWEST_LOST_TO_DOUBT = 10


def _refuse_if_cut(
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
