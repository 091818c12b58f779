"""PostgreSQL servers with pgvector, each in a temporary folder and on a free loopback port."""

import os
import re
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

IS_ROOT = os.name == "posix" and os.geteuid() == 0
# PostgreSQL refuses to run as root, and another user may not be able to enter root's checkout.
INSTALLED = (
    Path("/opt/cisbop-postgres") if IS_ROOT else Path(__file__).parents[2] / "build/postgres"
)
_AS_USER = {"user": "nobody"} if IS_ROOT else {}


def find_postgres():
    """The folder of programs of a PostgreSQL that has pgvector 0.8 or later, or None."""
    folders = [os.environ.get("POSTGRES_BIN"), INSTALLED / "bin", INSTALLED / "Library/bin"]
    folders += [*Path("/usr/lib/postgresql").glob("*/bin"), os.environ["PATH"]]
    for pg_config in filter(None, (shutil.which("pg_config", path=each or "") for each in folders)):
        programs, shared = map(Path, _output(pg_config, "--bindir", "--sharedir").splitlines())
        for control in shared.glob("extension/vector.control"):
            if not re.search(r"default_version = '0\.[0-7]\.", control.read_text()):
                return programs
    return None


def _output(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(done.stdout + done.stderr)
    return done.stdout


class Postgres:
    """`with Postgres() as server: server.url("shop")`. With a `primary`, its streaming replica."""

    def __init__(self, primary=None, **settings):
        self.primary, self.programs = primary, find_postgres()
        self.password = primary.password if primary else secrets.token_hex(12)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        own = {"listen_addresses": "127.0.0.1", "port": self.port, "unix_socket_directories": ""}
        self._settings = own | settings

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="cisbop-postgres-"))
        if IS_ROOT:
            shutil.chown(self.folder, **_AS_USER)
        if self.primary:
            self._run("pg_basebackup", "-D", "data", "-RN", "-cfast", "-d", self.primary.url())
        else:
            (self.folder / "password").write_text(self.password)
            login = ["-U", "tester", "--pwfile=password", "--auth=scram-sha-256"]
            self._run("initdb", "-D", "data", "--no-sync", "--no-locale", "-E", "UTF8", *login)
        with (self.folder / "data" / "postgresql.conf").open("a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in self._settings.items())
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def url(self, database="postgres"):
        return f"postgresql://tester:{self.password}@127.0.0.1:{self.port}/{database}"

    def start(self):
        self._run("pg_ctl", "-D", "data", "-l", "log", "start")

    def stop(self):
        if (self.folder / "data" / "postmaster.pid").exists():
            self._run("pg_ctl", "-D", "data", "stop")

    def new_database(self):
        """The URL of an empty database."""
        name = f"shop_{secrets.token_hex(4)}"
        self._run("createdb", "--maintenance-db", self.url(), name)
        return self.url(name)

    def load(self, url, dump):
        """Run a file that pg_dump wrote, without the lines that older versions do not know."""
        newer = r"(?m)^(\\restrict|\\unrestrict|SET transaction_timeout) .*"
        script = re.sub(newer, "", dump.read_text("utf-8"))
        self._run("psql", "-qX", "-v", "ON_ERROR_STOP=1", "-d", url, input=script)

    def _run(self, program, *arguments, **options):
        plain = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
        options |= {"cwd": self.folder, "env": plain, "encoding": "utf-8"}
        _output(self.programs / program, *arguments, **options, **_AS_USER)
