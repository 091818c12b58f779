"""The README's first command, and the line that installs an extra.

`.ci/installed.py` runs that command for real. Here, stand-ins take the place of what it installs.
"""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cisbop.errors import MissingExtraError, import_extra

ROOT = Path(__file__).resolve().parents[1]

pytestmark = pytest.mark.skipif(
    os.name != "posix" or not shutil.which("make"), reason="needs make and a POSIX shell"
)


@pytest.fixture
def make(tmp_path):
    for name in ("Makefile", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)

    def make(*arguments):
        options = {"cwd": tmp_path, "env": {"PATH": os.environ["PATH"]}, "text": True}
        return subprocess.run(["make", "--silent", *arguments], capture_output=True, **options)

    return make


def write_script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.mark.parametrize("folder", ["~/Pictures", "~/My  Pictures", """/Jo's "$5" (été), `a` #1"""])
def test_only_the_base_is_installed_and_the_folder_arrives_as_typed(make, tmp_path, folder):
    for name in ("python", "cisbop"):
        write_script(tmp_path / ".venv" / "bin" / name, f'printf "%s\\n" "$@" >> {name}.log')
    (tmp_path / ".venv" / ".made").touch()
    for _ in range(2):
        assert make("serve", f"PHOTOS={folder}").returncode == 0
    installs, serves = (
        (tmp_path / f"{name}.log").read_text("utf-8").splitlines() for name in ("python", "cisbop")
    )
    assert installs == ["-m", "pip", "install", "--quiet", "--editable", "."]
    assert serves == 2 * ["serve", "--", folder]


@pytest.mark.parametrize(
    ("flaw", "remedy"),
    [
        ("sys.version_info = (3, 10, 12)", "needs Python 3.11 or later"),
        ("sys.modules['ensurepip'] = None", "apt install python3-venv"),
    ],
)
def test_an_unfit_python_is_refused_with_the_remedy(make, tmp_path, flaw, remedy):
    script = f'exec {shlex.quote(sys.executable)} -c "import sys; {flaw}; $2"'
    write_script(tmp_path / "python", script)
    done = make("serve", "PHOTOS=photos", "PYTHON=./python")
    assert (done.returncode, remedy in done.stderr.splitlines()[0]) == (2, True)
    assert not (tmp_path / ".venv").exists()


@pytest.mark.parametrize(
    ("has_pip", "start"),
    [(True, "'/my env/python' -m pip install"), (None, "uv pip install --python '/my env/python'")],
)
def test_a_missing_extra_names_its_packages_and_this_python(monkeypatch, has_pip, start):
    monkeypatch.setattr("sys.executable", "/my env/python")
    monkeypatch.setattr("importlib.util.find_spec", lambda name: has_pip)
    with pytest.raises(MissingExtraError) as raised:
        import_extra("no_such_module", extra="s3")
    assert str(raised.value).endswith(f": run {start} 's3fs>=2025.1'")
