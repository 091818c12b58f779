"""`cisbop serve`."""

import os
import sys
import threading
import webbrowser
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

import click

from cisbop.cli.options import arguments, library_option
from cisbop.cli.output import say
from cisbop.errors import LibraryError, SourceError
from cisbop.library import Library
from cisbop.sources.locations import is_local, locate
from cisbop.text import counted

if TYPE_CHECKING:
    from cisbop.store.summary import Report


@click.command()
@arguments(
    "sources",
    metavar="[SOURCE]...",
    help="Folders to index while serving, and to follow as they change.",
)
@click.option(
    "--host", default="127.0.0.1", metavar="H", help="The address to listen on: 0.0.0.0 for all."
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    metavar="P",
    help="With 0, any that is free.",
)
@click.option(
    "--token",
    metavar="T",
    envvar="CISBOP_TOKEN",
    help="A secret that visitors must give. Beyond loopback, one is made if none is given.",
)
@click.option(
    "--move-to",
    type=Path,
    metavar="DIR",
    help="Where the page sets copies aside. By default, a folder on their drive.",
)
@click.option("--no-open", is_flag=True, help="Do not open the page when a SOURCE is given.")
@click.option(
    "--log-requests", is_flag=True, help="Write a line of JSON for each request to stderr."
)
@library_option
def serve(
    sources: list[str] | None,
    host: str,
    port: int,
    token: str | None,
    move_to: Path | None,
    no_open: bool,
    log_requests: bool,
    library: Path | None,
) -> None:
    """Browse and search the library in a web page, and over an HTTP API.

    Whoever holds the write token may also take originals, set files aside, and change items.
    It is $CISBOP_WRITE_TOKEN, or else one that is made and put in the page's link.
    """
    from cisbop.web import security, serving
    from cisbop.web.app import create_app
    from cisbop.web.jobs import indexing_job

    secret = security.choose_token(host, token)
    write_token = os.environ.get("CISBOP_WRITE_TOKEN", "").strip() or None
    # Readers may see the log of a shared server, so a write token is never printed to one.
    is_private = not secret or sys.stderr.isatty()
    made_token = security.new_token() if is_private and not write_token else None

    def announce(url: str) -> None:
        held = "pictures as they are indexed" if sources else counted(len(opened), "picture")
        say(f"Serving {held} from {opened.folder}. Ctrl-C stops.")
        link = f"{url}/#token={quote(secret, safe='')}" if secret else url
        # A token of the user's own stays out of logs. One made here can be learnt no other way.
        print(url if token else link, flush=True)
        if token:
            say("To share the page, add /#token=YOUR_TOKEN to its address.")
        own_link = f"{url}/#token={made_token}" if made_token else url
        if made_token:
            say(f"This link can also take originals and move files. Keep it private: {own_link}")
        if sources and not no_open and not secret and sys.stdout.isatty():
            _open_browser(own_link)

    with Library(library) as opened:
        _require_or_create(opened, sources or [], takes_items=bool(write_token))
        application = create_app(
            opened,
            secret,
            write_token=write_token or made_token,
            indexer=indexing_job(opened, sources, _say_report, say) if sources else None,
            move_to=move_to and opened.check_move_folder(move_to),
            request_log=sys.stderr if log_requests else None,
        )
        serving.serve(application, host, port, announce)


def _require_or_create(library: Library, sources: list[str], *, takes_items: bool) -> None:
    """A typing error must not pass for an empty library, so only two things start a new one.

    One is a source to index. The other is a write token with a folder that exists already.
    """
    known = {each.location for each in library.status().sources} if sources else set()
    for location in map(locate, sources):
        if is_local(location) and location not in known and not Path(location).exists():
            raise SourceError(f"{location} does not exist: name a folder of pictures")
    if sources or (takes_items and library.folder.is_dir()):
        library.create()
    try:
        library.require()
    except LibraryError as error:
        remedy = (
            "to start one for items, make that folder first"
            if takes_items
            else "start one with `cisbop serve FOLDER`"
        )
        raise LibraryError(f"there is no library at {library.folder}: {remedy}") from error


def _say_report(report: "Report") -> None:
    counts = {name: getattr(report, name) for name in ("added", "updated", "moved", "removed")}
    if changes := [f"{count:,} {name}" for name, count in counts.items() if count]:
        say(f"Indexed: {', '.join(changes)}.")
    if report.skipped and changes:
        say(f"skipped {counted(len(report.skipped), 'file')}: `cisbop status` says why")
    for location, cause in report.causes.items():
        say(f"offline {location}: {cause}")


def _open_browser(url: str) -> None:
    # Without a desktop, Python would start a text browser in this very terminal.
    has_desktop = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    if has_desktop:
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
