"""The compiled kernels work on plain processors, and where nothing can be cached."""

import os
import platform
import subprocess
import sys

import pytest

MEASURE = """
import numpy as np
from cisbop.search import kernels

vectors, out = np.array([[0, 0], [-3, 4], [6e-8, 0]], np.float16), np.empty(3)
kernels.measure("euclidean", np.zeros(2), slice(None))(vectors, np.arange(3), out)
assert out.tolist() == [0, 5, float(vectors[2, 0])], out
"""


def measure(**environment):
    command = [sys.executable, "-c", MEASURE]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    return done.returncode, done.stderr


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="names an x86 processor")
def test_float16_needs_no_special_instructions(tmp_path):
    plain = {"NUMBA_CPU_NAME": "x86-64-v2", "NUMBA_CPU_FEATURES": ""}
    assert measure(**plain, NUMBA_CACHE_DIR=str(tmp_path)) == (0, "")


def test_no_cache_folder_is_needed(tmp_path):
    (tmp_path / "file").touch()
    only_there = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator"}
    assert measure(**only_there, NUMBA_CACHE_DIR=str(tmp_path / "file" / "cache")) == (0, "")


WITHOUT_COMPILER = """
import sys, cisbop
from cisbop.search import ranking

ranking.expect_many_searches()
library = cisbop.Library(sys.argv[1])
print([hit.id for hit in library.search(1, palette="teal,red=0", sketch=sys.argv[2])])
print(len(library.recall([cisbop.Round((1, 2), (1,))])))
"""


def test_the_kernels_run_without_the_compiler(indexed):
    library, paths = indexed
    hits = library.search(1, palette="teal,red=0", sketch=paths[3])
    command = [sys.executable, "-c", WITHOUT_COMPILER, library.folder, paths[3]]
    printed = subprocess.check_output(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    assert printed.decode().splitlines() == [str([hit.id for hit in hits]), "9"]
