"""Real HTTP, FTP and S3 servers on loopback, which serve a folder and count downloads.

with http_server(folder) as server:
    library.index(server.url)
    assert server.downloads["hats.jpg"] == 1
"""

import base64
import logging
import os
import threading
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest import mock
from urllib.parse import unquote, urlsplit

HOST = "127.0.0.1"


@dataclass
class Server:
    """`url` has no slash at its end. `downloads` counts by path relative to the folder."""

    url: str = ""
    port: int = 0
    downloads: Counter = field(default_factory=Counter)
    requests: list = field(default_factory=list)
    most_entries: int | None = None
    """Set it to make an FTP server cut its listings, and say so as Pure-FTPd does."""


@contextmanager
def _running(server):
    thread = threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.shutdown()
        server.server_close()
        thread.join()


@contextmanager
def http_server(folder, *, login=None, etags=False, intercept=None, port=0):
    """Python's own file server, which has index pages and sends Last-Modified.

    `login` is the (user, password) to demand. `intercept(handler)` sees each request first, and
    returns true if it has answered. A stopped server's `port` brings the same source back.
    """
    served = Server()

    class Handler(SimpleHTTPRequestHandler):
        def send_head(self):
            served.requests.append((self.command, self.path))
            if intercept and intercept(self):
                return None
            if login and self.headers["Authorization"] != _basic(*login):
                return self.send_error(401)
            if self.command == "GET" and self.file.is_file():
                served.downloads[self.file.relative_to(folder).as_posix()] += 1
            return super().send_head()

        @property
        def file(self):
            return Path(self.translate_path(self.path))

        def reply(self, status, body=b"", **headers):
            """For `intercept`, as in ``return handler.reply(302, Location="/elsewhere")``."""
            self.send_response(status)
            for name, value in ({"Content_Length": len(body)} | headers).items():
                if value is not None:
                    self.send_header(name.replace("_", "-"), value)
            super().end_headers()
            if self.command == "GET":
                self.wfile.write(body)
            return True

        def end_headers(self):
            if etags and self.file.is_file():
                self.send_header("ETag", f'"{self.file.stat().st_mtime_ns:x}"')
            super().end_headers()

        def log_message(self, *_):
            pass

    class Quiet(ThreadingHTTPServer):
        request_queue_size = 64

        def handle_error(self, *_):
            """A client may hang up as soon as it has seen the head of a file."""

    server = Quiet((HOST, port), partial(Handler, directory=folder))
    served.port = server.server_port
    served.url = f"http://{HOST}:{served.port}"
    with _running(server):
        yield served


def _basic(user, password):
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


@contextmanager
def ftp_server(folder, *, login=None, mlsd=True, port=0):
    """pyftpdlib, anonymous unless given a `login`. Without `mlsd` it lists as vsftpd does."""
    from pyftpdlib.authorizers import DummyAuthorizer
    from pyftpdlib.filesystems import AbstractedFS
    from pyftpdlib.handlers import FTPHandler
    from pyftpdlib.ioloop import IOLoop
    from pyftpdlib.servers import FTPServer

    served = Server()
    logging.getLogger("pyftpdlib").addHandler(logging.NullHandler())

    class Files(AbstractedFS):
        def chdir(self, path):
            """Unlike pyftpdlib's own, this leaves the working folder of the tests alone."""
            os.scandir(path).close()
            self.cwd = self.fs2ftp(path)

        def listdir(self, path):
            return super().listdir(path)[: served.most_entries]

    class Handler(FTPHandler):
        abstracted_fs = Files
        authorizer = DummyAuthorizer()
        auth_failed_timeout = 0
        unicode_errors = "surrogateescape"

        def pre_process_command(self, line, command, argument):
            served.requests.append((command, argument))
            if command == "MLSD" and not mlsd:
                return self.respond("500 Unknown command.")
            return super().pre_process_command(line, command, argument)

        def respond(self, reply, *args, **options):
            if reply.startswith("226") and served.most_entries:
                reply = f"226-Options: -a\r\n226 Output truncated to {served.most_entries} matches"
            return super().respond(reply, *args, **options)

        def ftp_RETR(self, file):
            served.downloads[self.fs.fs2ftp(file).lstrip("/")] += 1
            return super().ftp_RETR(file)

    Handler.authorizer.add_user(*(login or ("anonymous", "")), str(folder))
    server = FTPServer((HOST, port), Handler, ioloop=IOLoop())
    served.port = server.address[1]
    served.url = f"ftp://{HOST}:{served.port}"
    stop = threading.Event()

    def serve():
        while not stop.is_set():
            server.ioloop.loop(timeout=0.01, blocking=False)
        server.close_all()

    thread = threading.Thread(target=serve, daemon=True)
    thread.start()
    try:
        yield served
    finally:
        stop.set()
        thread.join()


@contextmanager
def s3_server(folder, *, bucket="pictures", port=0):
    """moto, holding a copy of `folder` as it is now; `server.put(key, data)` changes it.

    Meanwhile the AWS variables point at it, also for any process that is started.
    """
    import s3fs
    from moto.core import DEFAULT_ACCOUNT_ID
    from moto.moto_server.werkzeug_app import create_backend_app
    from moto.s3.models import s3_backends
    from werkzeug.serving import make_server

    served = Server(url=f"s3://{bucket}")
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    moto = create_backend_app("s3")

    def counting(environ, respond):
        method, path = environ["REQUEST_METHOD"], environ["RAW_URI"]
        served.requests.append((method, path))
        if method == "GET" and (key := unquote(urlsplit(path).path)[len(bucket) + 2 :]):
            served.downloads[key] += 1
        return moto(environ, respond)

    store = s3_backends[DEFAULT_ACCOUNT_ID]["aws"]
    store.create_bucket(bucket, "us-east-1")
    served.put = partial(store.put_object, bucket)
    for path in Path(folder).rglob("*"):
        if path.is_file():
            served.put(path.relative_to(folder).as_posix(), path.read_bytes())

    server = make_server(HOST, port, counting, threaded=True)
    served.port = server.server_port
    others = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    settings = {
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": f"http://{HOST}:{served.port}",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }
    s3fs.S3FileSystem.clear_instance_cache()
    try:
        with mock.patch.dict(os.environ, others | settings, clear=True), _running(server):
            yield served
    finally:
        s3fs.S3FileSystem.clear_instance_cache()
        store.reset()
