"""The report, opened from disk in headless Chromium."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from formats.archive import LATE_BALL, RIGHTWARD
from support.commands import tcam, tcam_json
from support.stored import copy_of_index, rewrite

MARKUP = """<img src=x onerror="document.title='run'"></script>{{ 7 * 7 }}"""
QUIET = ["--disable-quic", "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("`chromium` is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser, tmp_path):
    page, complaints = browser.new_page(viewport={"width": 1200, "height": 900}), []
    page.on("pageerror", complaints.append)
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or complaints.append(request.url))

    def visit(index, *options):
        page.goto(Path(tcam_json("report", index.root, tmp_path / "my report #1", *options)["out"]).as_uri())
        return page

    expect.set_options(timeout=30_000)
    yield visit
    page.screenshot(path=tmp_path / "page.png")
    page.close()
    assert complaints == []


def time_of(page):
    page.wait_for_function("film.readyState > 1 && !film.seeking")
    return page.evaluate("film.currentTime")


def assert_mask_on(page, sprite):
    """On the screen, against the player's own picture."""
    (x, y), picture = sprite.centre_px(time_of(page)), page.locator("video").bounding_box()
    point = [picture["x"] + x * picture["width"] / 480, picture["y"] + y * picture["height"] / 270]
    covers = """([x, y]) => [...document.querySelectorAll('.mask')].some((mask) => {
        const box = mask.getBoundingClientRect();
        return Math.hypot(box.x + box.width / 2 - x, box.y + box.height / 2 - y) < 30;
    })"""
    page.wait_for_function(covers, arg=point)


def test_filter_open_seek_and_see_the_mask_on_the_mover(visit, tmp_path):
    page = visit(copy_of_index(tmp_path))
    expect(page.locator("#failures")).to_contain_text("yard/broken.mp4")
    page.screenshot(path=tmp_path / "gallery.png", full_page=True)
    page.select_option("[name=direction]", "right")
    assert all("right" in text and "cars.mp4" in text for text in page.locator(".card").all_inner_texts())
    page.wait_for_function("document.querySelector('.card img').naturalWidth > 0")
    page.locator(".card").first.click()
    assert_mask_on(page, RIGHTWARD)
    page.evaluate("film.play()")
    page.wait_for_function("film.currentTime > 1 && (film.pause(), true)")
    assert_mask_on(page, RIGHTWARD)
    page.screenshot(path=tmp_path / "player.png")

    page.click("#close")
    page.click("[type=reset]")
    page.click("#videos >> text=yard/ball.mp4")
    expect(page.locator("#title")).to_have_text("yard/ball.mp4")
    assert (time_of(page), page.locator(".mask").count()) == (0, 0)
    page.locator("#lanes button").first.click()
    assert time_of(page) == pytest.approx(1.8, abs=0.4)
    expect(page.locator("#captions")).to_contain_text("ball")
    page.evaluate("film.currentTime = 3")
    assert_mask_on(page, LATE_BALL)


def test_names_stay_text_and_a_video_plays_without_its_source(visit, tmp_path):
    index = copy_of_index(tmp_path, with_sources=False)
    rewrite(index, "videos", lambda row: [row | {"path": MARKUP + row["path"]}])
    rewrite(index, "expressions", lambda row: [row | dict.fromkeys(["text", "subject", "motion"], MARKUP)])
    page = visit(index, "--where", "direction = 'right' /* <img src=x> */")
    page.locator("[data-filter=subject]").click()
    expect(page.locator(".card b").first).to_have_text(MARKUP)
    page.locator(".card").first.click()
    assert_mask_on(page, RIGHTWARD)
    expect(page.locator("#captions")).to_contain_text(MARKUP)
    expect(page.locator("#failures")).to_contain_text(MARKUP)
    assert page.locator("img[src=x]").count() == 0
    assert page.locator("#videos li").count() == 1


def test_a_long_gallery_is_built_a_page_at_a_time(visit, tmp_path):
    index = copy_of_index(tmp_path, with_sources=False)
    rewrite(
        index,
        "expressions",
        lambda row: [row | {"expression_id": f"{row['expression_id']} {n}", "text": f"n{n}."} for n in range(4000)],
    )
    page = visit(index)
    assert page.evaluate("REPORT.findings.length") > 10_000
    assert page.locator(".card").count() == 60
    page.click("#more-findings")
    assert page.locator(".card").count() == 120
    page.fill("[name=words]", "N3999. ball")
    assert set(page.locator(".card b").all_inner_texts()) == {"n3999."}


def test_a_report_replaces_only_an_earlier_report(tmp_path):
    index, out = copy_of_index(tmp_path, with_sources=False), tmp_path / "site"
    tcam("report", index.root, out)
    (out / "notes.txt").write_text("mine")
    tcam("report", index.root, out, "--where", "source = 'yard'")
    assert (len(list(out.rglob("*.mp4"))), (out / "notes.txt").read_text()) == (1, "mine")
    (out / "tcam-report.js").unlink()
    assert "is no report" in tcam("report", index.root, out, status=2).stderr
