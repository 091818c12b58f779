"""A shop whose product pages show similar products that are in stock.

    python examples/shop.py push PHOTOS SERVER          with CISBOP_WRITE_TOKEN set
    python examples/shop.py serve PHOTOS SERVER [PORT]  with CISBOP_TOKEN set, if the server has one

Each JPEG in the folder PHOTOS is one photograph of a product's variant, named like boot-red-2.jpg.
SERVER is the URL of `cisbop serve`. So that products of one kind find each other, first give its
library the models, with `cisbop index --cues best`. After `cisbop export postgresql://...`, `serve`
also takes that URL.
Only the shop's backend talks to cisbop, so visitors never see a token or a password.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from html import escape
from pathlib import Path
from urllib.parse import quote

import uvicorn
from fastapi import FastAPI, HTTPException
from fastapi.responses import FileResponse, HTMLResponse

import cisbop

command, folder, url, *port = sys.argv[1:]
photos = {path.stem: path for path in sorted(Path(folder).glob("*.jpg"))}
sold_out = set(list(photos)[::3])  # A real shop would ask its own database.
pictures = cisbop.connect(url)
shop = FastAPI(openapi_url=None)


def push(key):
    """Call this whenever a photograph is saved. Repeating it does no harm."""
    product, *tags = key.split("-")
    metadata = {"product": product, "tags": tags, "in_stock": key not in sold_out}
    pictures.put(key, photos[key], metadata=metadata)


def variants_of(key):
    product = key.split("-")[0]
    return [other for other in photos if other.split("-")[0] == product and other != key]


def similar_to(key, tags):
    """Other products, each by its nearest variant that is in stock and has any of the tags."""
    where = [{"in_stock": True}, {"tags": tags} if tags else {}]
    try:
        hits = pictures.search(f"item:{key}", n=6, where=where, group_by="product")
    except cisbop.CisbopError as error:  # The product's page must not fail for this.
        print(error, file=sys.stderr)
        return []
    return [hit.key for hit in hits]


def tile(key, height=140):
    image = f'<img src="/photos/{quote(key)}" height="{height}" alt="{escape(key)}">'
    return f'<a href="/products/{quote(key)}">{image}</a> '


def section(heading, keys):
    return f"<h2>{heading}</h2>{''.join(map(tile, keys))}" if keys else ""


def page(*parts):
    return HTMLResponse(f"<!doctype html><title>Shop</title>{''.join(parts)}")


def known(key):
    if key not in photos:
        raise HTTPException(404)
    return key


@shop.get("/")
def front_page():
    return page(section("Products", list(photos)[:24]))


@shop.get("/products/{key}")
def product_page(key: str, tags: str = ""):
    """With ?tags=red,pink, the similar products are in either colour."""
    similar = similar_to(known(key), tags.split(",") if tags else [])
    return page(
        tile(key, 320), section("Variants", variants_of(key)), section("Visually similar", similar)
    )


@shop.get("/photos/{key}")
def photo(key: str):
    return FileResponse(photos[known(key)])


if command == "push":
    with ThreadPoolExecutor(16) as pool:  # Writes that arrive together share one commit.
        print(f"Pushed {len(list(pool.map(push, photos)))} photographs.")
else:
    uvicorn.run(shop, port=int(port[0]) if port else 8080)
