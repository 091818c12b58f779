"""Choosing pictures and taking them away."""

import re
import shutil
import zipfile
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect

import cisbop
from tests.browser import Server
from tests.web.page.conftest import write_album
from tests.web.page.steps import PHONE, chips, press, settled, shown, visit


def tick(page, index, **how):
    page.locator(".tile").nth(index).get_by_role("button", name="Select").click(**how)


def ticked(page):
    return shown(page, ".tile:has(.tick[aria-pressed=true])")


def save(page):
    """The files in the archive that the open dialog offers."""
    with page.expect_download() as download:
        page.get_by_role("link", name="as a ZIP").click()
    return zipfile.ZipFile(download.value.path())


@pytest.mark.usefixtures("tiny_models")
@pytest.mark.parametrize("window", [{}, PHONE], ids=["desktop", "phone"])
def test_from_a_new_library_to_thirty_originals(open_page, tmp_path, window):
    write_album(photos := tmp_path / "photos")
    with Server("serve", photos, "--library", tmp_path / "new") as server:
        page = open_page(**window)
        expect_link = re.compile(r"http\S+#token=\S+")
        while not (link := expect_link.search(server.output)):
            page.wait_for_timeout(20)
        page.goto(link[0])
        expect(page.locator(".summary-row")).to_contain_text("40 pictures")
        box = page.get_by_role("searchbox", name="Words")
        box.click()
        expect(page.locator("#suggestions")).to_contain_text("about 1 minute for 40 pictures")
        press(page, "Add the models")
        expect(box).to_have_attribute("placeholder", "Describe a picture", timeout=30_000)
        expect(page.get_by_role("status")).to_be_empty(timeout=30_000)
        chosen = []
        for year in (2018, 2019, 2020):
            box.fill(f"a cat {year}")
            box.press("Enter")
            expect(chips(page)).to_have_text(["Wordsa cat", f"Taken{year}"])
            chosen += shown(page)[:10]
            for index in range(10):
                tick(page, index)
        page.reload()
        expect(page.get_by_role("link", name="30 selected")).to_be_visible()
        press(page, "Download")
        archive = save(page)
        with cisbop.Library(tmp_path / "new") as library:
            paths = [Path(entry.location) for entry in library.lookup(chosen)]
        assert archive.namelist() == [path.name for path in paths]
        assert all(archive.read(path.name) == path.read_bytes() for path in paths)
        page.locator(".tile .frame").first.focus()
        page.keyboard.press(" ")
        with page.expect_download() as download:
            press(page, "Original")
        assert download.value.path().read_bytes() == paths[20].read_bytes()


def test_ranges_and_keys_tick_without_changing_the_search(site, page):
    visit(page, site, f"like={site.ids[4]}")
    url, hits = page.url, shown(page)
    tick(page, 1)
    page.locator(".tile .frame").nth(4).click(modifiers=["Shift"])
    page.locator(".tile .frame").nth(2).focus()
    page.keyboard.press("x")
    page.locator(".tile .frame").nth(6).focus()
    page.keyboard.press("Shift+ArrowRight")
    wanted = [hits[index] for index in (1, 3, 4, 6, 7)]
    assert (ticked(page), page.url, shown(page)[:9]) == (wanted, url, hits[:9])
    press(page, "Clear")
    assert not ticked(page)
    press(page, "Undo")
    page.get_by_role("link", name="5 selected").click()
    expect(page.locator(".tile")).to_have_count(5)
    assert ticked(page) == wanted


def test_a_reader_gets_jpegs_and_back_closes_the_dialog(site, open_page):
    page = open_page()
    visit(page, site, "order=newest")
    other_tab = open_page(page)
    visit(other_tab, site, "order=newest")
    tick(other_tab, 0)
    press(page, "Download")
    expect(page.get_by_role("radio", name="Originals")).to_be_disabled()
    page.go_back()
    expect(page.get_by_role("dialog")).to_have_count(0)
    press(page, "Download")
    archive = save(page)
    assert Image.open(archive.open("000.jpg")).size == (192, 128)


def test_the_best_file_leads_though_its_small_copy_ranks_first(site, page):
    small = site.library.entry(site.extras / "small.jpg")
    shutil.copy(small.location, upload := site.outside.with_name("upload.jpg"))
    visit(page, site)
    page.locator("#file").set_input_files(upload)
    expect(page.locator(".tile .badge").first).to_have_text("+2")
    settled(page)
    assert site.library.entry(shown(page)[0]).width == 192
