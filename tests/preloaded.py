"""What `cisbop serve` loads as it starts. Test servers are forked from a process that has it."""

import gc
import os
import sys
import tempfile

import numpy as np

import cisbop
import cisbop.web.app
import cisbop.web.observers.routes
from cisbop.cli import COMMANDS, app, main
from cisbop.search import kernels


def run(arguments, env, folder, log):
    """As `python -m cisbop ARGUMENTS > LOG 2>&1`."""
    os.environ.clear()
    os.environ.update(env)
    os.chdir(folder)
    with open(log, "ab") as file:  # noqa: PTH123
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())
            stream.reconfigure(line_buffering=True)
    main(arguments)


for name in COMMANDS:
    app.get_command(None, name)
with tempfile.TemporaryDirectory() as empty:
    cisbop.web.app.create_app(cisbop.Library(empty))
kernels.measure("euclidean", np.zeros(2), slice(None))(
    np.eye(2, dtype="f2"), np.arange(2), np.empty(2)
)
gc.freeze()
