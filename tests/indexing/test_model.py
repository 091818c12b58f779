"""However files come and go, the library equals each source's last reachable state."""

import hashlib
import io
import itertools
import os
import shutil
import tempfile
from functools import cache
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

import cisbop
from tests.photos import photo

SOURCES = st.sampled_from(["laptop", "drive"])
NAMES = st.sampled_from(["a.jpg", "b.jpg", "trip/a.jpg", "trip/c [1].jpg"])
CONTENTS = st.integers(0, 4)


@cache
def jpeg(seed):
    buffer = io.BytesIO()
    photo(seed, (48, 32)).save(buffer, "JPEG")
    return buffer.getvalue()


class Collection(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp()).resolve()
        self.library = cisbop.Library(self.root / "library")
        self.clock = itertools.count(1)
        self.model = {}

    def teardown(self):
        self.library.close()
        shutil.rmtree(self.root)

    def path(self, source, name=""):
        """An unplugged drive can still be changed, on another computer."""
        away = self.root / f"{source}-away"
        return (away if away.exists() else self.root / source) / name

    def files(self, source):
        return sorted(self.path(source).rglob("*.jpg"))

    @initialize()
    def start(self):
        for seed, source in enumerate(["laptop", "drive"]):
            self.add_or_edit(source, "a.jpg", seed)
            self.add_or_edit(source, "trip/a.jpg", seed + 2)
        self.index()

    @rule(source=SOURCES, name=NAMES, seed=CONTENTS)
    def add_or_edit(self, source, name, seed):
        self.write(self.path(source, name), jpeg(seed))

    def write(self, path, data):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        os.utime(path, (0, next(self.clock)))

    @rule(source=SOURCES, which=st.integers(0, 3), to=SOURCES, name=NAMES, keep=st.booleans())
    def copy_or_move(self, source, which, to, name, keep):
        if files := self.files(source):
            data = files[which % len(files)].read_bytes()
            if not keep:
                files[which % len(files)].unlink()
            self.write(self.path(to, name), data)

    @rule(source=SOURCES, name=NAMES)
    def delete(self, source, name):
        self.path(source, name).unlink(missing_ok=True)

    @rule(source=SOURCES, leaves_mount_point=st.booleans())
    def go_offline_or_come_back(self, source, leaves_mount_point):
        here, away = self.root / source, self.root / f"{source}-away"
        if away.exists():
            shutil.rmtree(here, ignore_errors=True)
            away.rename(here)
        else:
            here.rename(away)
            if leaves_mount_point:
                here.mkdir()

    @rule()
    def index(self):
        before, sources = len(self.library), ["laptop", "drive"]
        report = self.library.index([self.root / source for source in sources], workers=0)
        offline = []
        for source in sources:
            if files := sorted((self.root / source).rglob("*.jpg")):
                self.model[source] = {
                    str(f): hashlib.sha256(f.read_bytes()).digest() for f in files
                }
            else:
                offline.append(str(self.root / source))
        expected = self.model["laptop"] | self.model["drive"]
        assert {entry.location: entry.hash for entry in self.library.entries()} == expected
        assert sorted(report.offline) == sorted(offline)
        assert len(self.library) == before + report.added - report.removed == len(expected)
        hits = self.library.search(jpeg(0), 99, cues="chroma")
        assert {hit.location for hit in hits} == expected.keys()
        copies = {hit.location for hit in hits if hit.cues["chroma"].distance == 0}
        assert copies == {at for at in expected if expected[at] == hashlib.sha256(jpeg(0)).digest()}


TestCollection = Collection.TestCase
TestCollection.settings = settings(max_examples=40, stateful_step_count=25)
