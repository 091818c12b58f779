"""A shop whose product pages show "visually similar", by asking a cisbop server.

Usage: python examples/shop.py API_URL [PORT]   (with CISBOP_TOKEN set, if the server has one)

Only the shop's backend talks to cisbop, so visitors never see the token. Here every picture is a
product; a real shop would map its own products to ids through /api/lookup.
"""

import os
import sys
from html import escape
from pathlib import PurePath

import httpx
import uvicorn
from fastapi import FastAPI, HTTPException, Response
from fastapi.responses import HTMLResponse

token = os.environ.get("CISBOP_TOKEN")
cisbop = httpx.Client(
    base_url=f"{sys.argv[1]}/api", headers={"Authorization": f"Bearer {token}"} if token else {}
)
shop = FastAPI(openapi_url=None)


def ask(method, path, **options):
    answer = cisbop.request(method, path, **options)
    if answer.is_client_error:
        raise HTTPException(404)
    return answer.raise_for_status()


def page(heading, pictures, above=""):
    links = (
        f'<a href="/products/{each["id"]}"><img src="/photos/{each["id"]}" height="140" '
        f'alt="{escape(PurePath(each["location"]).stem)}"></a>'
        for each in pictures
    )
    return HTMLResponse(
        f"<!doctype html><title>Shop</title>{above}<h2>{heading}</h2>{' '.join(links)}"
    )


@shop.get("/")
def front():
    return page("Products", ask("GET", "/random", params={"n": 24}).json()["pictures"])


@shop.get("/products/{product}")
def product_page(product: int):
    similar = ask("POST", "/search", json={"like": [product], "n": 6}).json()["hits"]
    return page("Visually similar", similar, above=f'<img src="/photos/{product}" alt="">')


@shop.get("/photos/{product}")
def photo(product: int):
    return Response(ask("GET", f"/pictures/{product}/preview").content, media_type="image/jpeg")


uvicorn.run(shop, port=int(sys.argv[2]) if sys.argv[2:] else 8080)
