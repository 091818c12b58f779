"""What the page's tests do and look at again and again."""

from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import expect

PHONE = {"viewport": {"width": 320, "height": 640}, "is_mobile": True, "has_touch": True}

# A drop or a paste, which Playwright cannot make by itself.
_BRING_FILE = """([type, name, bytes]) => {
    const data = new DataTransfer();
    data.items.add(new File([new Uint8Array(bytes)], name));
    const options = { dataTransfer: data, clipboardData: data, bubbles: true, cancelable: true };
    const event = new (type === "drop" ? DragEvent : ClipboardEvent)(type, options);
    document.activeElement.dispatchEvent(event);
}"""


def bring(page, way, data, name="mine.jpg"):
    page.evaluate(_BRING_FILE, [way, name, list(data)])


def settled(page):
    expect(page.get_by_role("main", include_hidden=True)).to_have_attribute("aria-busy", "false")


def visit(page, site, query=""):
    page.goto(f"{site.url}/?{query}")
    settled(page)


def field(page, name):
    """A field of the page's URL, or None."""
    return parse_qs(urlsplit(page.evaluate("location.href")).query).get(name, [None])[0]


def shown(page, selector=".tile"):
    settled(page)
    return page.locator(selector).evaluate_all("all => all.map(each => Number(each.dataset.id))")


def expect_first(page, pictures):
    """Wait until the wall starts with these, and return their ids."""
    ids = [picture.id for picture in pictures]
    assert ids
    for index, entry_id in enumerate(ids):
        expect(page.locator(".tile").nth(index)).to_have_attribute("data-id", str(entry_id))
    settled(page)
    return ids


def expect_hits(page, site, like=(), **query):
    """Wait until the first pictures are those that the library itself finds."""
    return expect_first(page, site.library.search(like, 3, **query))


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def act(page, index, name):
    """Press one of the buttons on a picture of the wall."""
    tile = page.locator(".tile").nth(index)
    tile.hover()
    tile.get_by_role("button", name=name).click()


def chips(page):
    return page.get_by_role("list", name="Your search").locator(".part")


def at(element, x, y):
    """The point at these shares of an element's width and height."""
    box = element.bounding_box()
    return box["x"] + x * box["width"], box["y"] + y * box["height"]


def drag(page, element, start, end):
    page.mouse.move(*at(element, *start))
    page.mouse.down()
    page.mouse.move(*at(element, *end), steps=3)
    page.mouse.up()


def swipe(page, element, start, end):
    """As `drag`, with a finger."""
    session = page.context.new_cdp_session(page)
    for kind, places in (("touchStart", [start]), ("touchMove", [end]), ("touchEnd", [])):
        points = [dict(zip("xy", at(element, *place), strict=True)) for place in places]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        # A finger that leaves at speed starts a fling, and the next tap would only stop that.
        page.wait_for_timeout(150)


def slow_double_click(page, element):
    """The second click comes only once the first has changed the screen."""
    element.scroll_into_view_if_needed()
    page.mouse.move(*at(element, 0.5, 0.5))
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        settled(page)
        expect(page.locator(".controls [aria-disabled=true].primary")).to_have_count(0)
