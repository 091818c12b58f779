"""`cisbop serve`."""

from typing import Annotated
from urllib.parse import quote

import typer

from cisbop.cli.options import LibraryOption
from cisbop.cli.output import say
from cisbop.text import counted

app = typer.Typer()


@app.command()
def serve(
    host: Annotated[
        str, typer.Option(metavar="H", help="The address to listen on: 0.0.0.0 for all.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="P", help="With 0, any that is free.")
    ] = 8000,
    token: Annotated[
        str | None,
        typer.Option(
            metavar="T",
            envvar="CISBOP_TOKEN",
            help="A secret that visitors must give. Beyond loopback, one is made if none is given.",
        ),
    ] = None,
    library: LibraryOption = None,
) -> None:
    """Browse and search the library in a web page, and over an HTTP API."""
    from cisbop.library import Library
    from cisbop.web import access, serving
    from cisbop.web.app import create_app

    secret = access.choose_token(host, token)

    def announce(url: str) -> None:
        say(f"Serving {counted(len(opened), 'picture')} from {opened.folder}. Ctrl-C stops.")
        # A token of the user's own stays out of logs. One made here can be learnt no other way.
        print(f"{url}/#token={quote(secret)}" if secret and not token else url)

    with Library(library) as opened:
        serving.serve(create_app(opened, secret), host, port, announce)
