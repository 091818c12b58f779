"""However files and drives come and go, the library holds what each drive last showed.

There is a laptop's folder, and a slot that holds one of two cards, a bare folder or nothing. The
cards use the same file names.
"""

import hashlib
import io
import itertools
import os
import re
import shutil
import tempfile
from collections import Counter
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

import cisbop
from cisbop.sources.file_systems import folder_identity
from tests.photos import photo

SOURCE_OF = {"laptop": "laptop", "first": "slot", "second": "slot"}
DRIVES = st.sampled_from(list(SOURCE_OF))
SHARING = st.sampled_from(["laptop", "first"])
NAMES = st.sampled_from(["a.jpg", "b.jpg", "trip/a.jpg", "trip/c [1].jpg"])
CONTENTS = st.integers(0, 4)


@cache
def jpeg(seed):
    buffer = io.BytesIO()
    photo(seed, (48, 32)).save(buffer, "JPEG")
    return buffer.getvalue()


def digest(data):
    return hashlib.sha256(data).digest()


def home(location):
    return re.sub(r"~offline-\d+[/\\]", "", location)


class Collection(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp()).resolve()
        self.library = cisbop.Library(self.root / "library")
        self.clock = itertools.count(1)
        self.mounted = {"laptop": "laptop", "slot": "first"}
        self.seen = {drive: {} for drive in SOURCE_OF}

    def teardown(self):
        self.library.close()
        shutil.rmtree(self.root)

    def path(self, drive, name=""):
        """An unplugged drive can still be changed, on another computer."""
        source = SOURCE_OF[drive]
        folder = self.root / (source if self.mounted[source] == drive else f"{drive}-away")
        # Were the laptop's paths those of a card, it could pass for that card under a new name.
        return folder / name.replace(".jpg", ".jpeg" if drive == "laptop" else ".jpg")

    def pictures(self, drive):
        return sorted(self.path(drive).rglob("*.jp*g"))

    @initialize()
    def start(self):
        for seed, drive in enumerate(SOURCE_OF):
            self.add_or_edit(drive, "a.jpg", seed)
            self.add_or_edit(drive, "trip/a.jpg", seed + 2)
        if not folder_identity(str(self.path("laptop"))):
            pytest.skip("needs a file system that keeps the time at which a folder was made")
        self.index()

    @rule(drive=DRIVES, name=NAMES, seed=CONTENTS)
    def add_or_edit(self, drive, name, seed):
        self.write(self.path(drive, name), jpeg(seed + 10 * (drive == "second")))

    def write(self, path, data):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        os.utime(path, (0, next(self.clock)))

    @rule(drive=SHARING, which=st.integers(0, 3), to=SHARING, name=NAMES, keep=st.booleans())
    def copy_or_move(self, drive, which, to, name, keep):
        if files := self.pictures(drive):
            data = files[which % len(files)].read_bytes()
            if not keep:
                files[which % len(files)].unlink()
            self.write(self.path(to, name), data)

    @rule(drive=DRIVES, name=NAMES)
    def delete(self, drive, name):
        self.path(drive, name).unlink(missing_ok=True)

    @rule(drive=DRIVES, leaves=st.sampled_from(["nothing", "a bare folder", "a stray file"]))
    def unplug_or_plug_in(self, drive, leaves):
        source = SOURCE_OF[drive]
        here, before = self.root / source, self.mounted[source]
        if before:
            here.rename(self.root / f"{before}-away")
        shutil.rmtree(here, ignore_errors=True)
        self.mounted[source] = None if before == drive else drive
        if before != drive:
            (self.root / f"{drive}-away").rename(here)
        elif leaves != "nothing":
            here.mkdir()
            if leaves == "a stray file":
                self.write(here / "backup.log", b"the drive is not there")
        self.index()

    @rule(drive=DRIVES)
    def leave_a_stray_file(self, drive):
        self.write(self.path(drive, "notes.log"), b"no picture")

    @rule(which=st.integers(0, 9), levels=st.integers(0, 2))
    def forget_a_picture_folder_or_source(self, which, levels):
        entries = list(self.library.entries())
        if not entries:
            return
        picture = Path(entries[which % len(entries)].location)
        path = [picture, *picture.parents][levels]
        if path == self.root or path.name.startswith("~offline"):
            return
        gone = [entry for entry in entries if Path(entry.location).is_relative_to(path)]
        assert self.library.forget(path) == len(gone)
        for entry, seen in itertools.product(gone, self.seen.values()):
            if seen.get(home(entry.location)) == entry.hash:
                del seen[home(entry.location)]
        self.compare()

    @rule()
    def index(self):
        shown = {
            drive: {str(file): digest(file.read_bytes()) for file in self.pictures(drive)}
            for drive in filter(None, self.mounted.values())
            if any(path.is_file() for path in self.path(drive).rglob("*"))
        }
        contents = {content for files in shown.values() for content in files.values()}
        missed = {drive: seen for drive, seen in self.seen.items() if seen and drive not in shown}
        if any(len(seen) > 2 and contents >= set(seen.values()) for seen in missed.values()):
            return  # All of a drive's pictures have turned up elsewhere, which counts as a move.
        for drive, files in shown.items():
            if self.seen[drive] and set(self.seen[drive].values()).isdisjoint(files.values()):
                return  # With none of its pictures left, it may or may not pass for another drive.
        before, sources = len(self.library), [self.root / source for source in self.mounted]
        report = self.library.index(sources, workers=0)
        self.seen |= shown
        offline = {self.root / SOURCE_OF[drive] for drive in missed}
        offline |= {source for source in sources if not source.exists()}
        assert sorted(report.offline) == sorted(map(str, offline))
        assert len(self.library) == before + report.added - report.removed
        held = {entry.location: entry.hash for entry in self.library.entries()}
        assert all(held.items() >= files.items() for files in shown.values())
        self.compare()

    def compare(self):
        held = {entry.location: entry.hash for entry in self.library.entries()}
        expected = Counter(file for seen in self.seen.values() for file in seen.items())
        assert Counter((home(at), content) for at, content in held.items()) == expected
        hits = self.library.search(jpeg(0), 99, cues="chroma") if held else []
        assert {hit.location for hit in hits} == held.keys()
        copies = {hit.location for hit in hits if hit.cues["chroma"].distance == 0}
        assert copies == {at for at in held if held[at] == digest(jpeg(0))}


TestCollection = Collection.TestCase
TestCollection.settings = settings(max_examples=30, stateful_step_count=25)
