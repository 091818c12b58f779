"""Make sure that the tests have PostgreSQL with pgvector: the machine's own, or else a new one."""

import os
import shutil
import subprocess
import sys

from tests.postgres.clusters import INSTALLED, IS_ROOT, find_postgres


def installers():
    """Debian 13 has pgvector, but comes second since it also starts a server of its own."""
    for conda in filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))):
        channel = ["--override-channels", "-c", "conda-forge"]
        yield [[conda, "create", "-yq", "-p", INSTALLED, *channel, "postgresql", "pgvector>=0.8"]]
    if shutil.which("apt-get") and IS_ROOT:
        package = "^postgresql-[0-9]+-pgvector$"
        yield [["apt-get", "update", "-qq"], ["apt-get", "install", "-y", "-qq", package]]


if __name__ == "__main__":
    for commands in installers():
        if not find_postgres():
            all(subprocess.run(command).returncode == 0 for command in commands)
    if not find_postgres():
        print(
            "The tests of PostgreSQL need it with pgvector 0.8 or later. Install micromamba, or "
            "install both yourself and name the folder of pg_config in $POSTGRES_BIN.",
            file=sys.stderr,
        )
        sys.exit(1 if os.environ.get("CI") else 0)
