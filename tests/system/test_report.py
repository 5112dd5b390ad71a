"""The report, opened from disk in headless Chromium."""

import os
import re
import shutil
from io import BytesIO
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from tcam.index.parquet import write_table
from tcam.index.schemas import SCHEMAS
from tcam.video.types import Frame
from tcam.video.writing import write_mp4

from formats.archive import LATE_BALL, RIGHTWARD
from support.boxes import add_boxes
from support.commands import tcam_json
from support.numbered import number_in, picture
from support.stored import copy_of_index, rewrite, rewrite_file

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
    return page.evaluate("sourceTime(current, film.currentTime)")


def assert_mask_on(page, sprite):
    """On the screen, against the player's own picture."""
    x, y = sprite.centre_px(time_of(page))
    stage = page.locator("video").bounding_box()
    point = [stage["x"] + x * stage["width"] / 480, stage["y"] + y * stage["height"] / 270]
    covers = """([x, y]) => [...document.querySelectorAll('.mask')].some((mask) => {
        const box = mask.getBoundingClientRect();
        return Math.hypot(box.x + box.width / 2 - x, box.y + box.height / 2 - y) < 30;
    })"""
    page.wait_for_function(covers, arg=point)


def cards(page):
    return int(page.locator("#count").get_attribute("data-count"))


@pytest.fixture
def dated(tmp_path):
    """The gate on one morning, and the yard on the next."""
    index = add_boxes(copy_of_index(tmp_path, with_sources=False))
    starts_s = {"gate": 1_772_353_800, "yard": 1_772_440_200}
    rewrite(index, "videos", lambda row: [row | {"recorded_at": starts_s[row["source"]] * 10**6}])
    return index


def test_a_card_plays_its_moment_with_its_object_singled_out(visit, tmp_path):
    page = visit(copy_of_index(tmp_path))
    expect(page.locator("#failures")).to_contain_text("yard/broken.mp4")
    page.select_option("[name=direction]", "right")
    page.wait_for_function("document.querySelector('.card img').naturalWidth > 0")
    page.click(".card")
    page.wait_for_function("film.currentTime > 0.5 && (film.pause(), true)")
    assert_mask_on(page, RIGHTWARD)
    assert [page.locator(each).count() for each in (".mask", ".shade", ".row.chosen", ".row:not(.axis)")] == [
        1,
        1,
        1,
        2,
    ]
    page.click("#everyone")
    expect(page.locator(".mask")).to_have_count(2)
    for toggle in (lambda: page.click("#stage"), lambda: page.keyboard.press("Space")):
        page.locator("#close").focus()
        page.evaluate("seek(0)")
        assert [toggle() or page.evaluate("film.paused") for _ in range(2)] == [False, True]

    page.click("#close")
    page.click("#clear")
    page.click("#videos >> text=yard/ball.mp4")
    expect(page.locator("#title")).to_have_text("yard/ball.mp4")
    assert (time_of(page) < 0.02, page.locator(".mask").count()) == (True, 0)
    page.locator(".track button").first.click()
    assert time_of(page) == pytest.approx(1.8, abs=0.4)
    expect(page.locator("#captions")).to_contain_text("ball")
    page.evaluate("film.currentTime = 3")
    assert_mask_on(page, LATE_BALL)


@pytest.mark.parametrize("has_clock", [True, False])
def test_each_count_opens_what_it_counted_whatever_is_chosen_already(visit, dated, tmp_path, has_clock):
    (areas := tmp_path / "areas.yaml").write_text(
        "lines: {middle: [0.5, 0, 0.5, 1]}\nzones: {all: [0, 0, 1, 0, 1, 1, 0, 1]}"
    )
    index = dated if has_clock else add_boxes(copy_of_index(tmp_path / "undated", with_sources=False))
    page = visit(index, "--areas", areas)
    expect(page.locator("#tallies")).to_be_in_viewport(ratio=1)
    assert page.locator("#when button").count() >= 2
    outcomes = page.evaluate("""() => {
        const buttons = () => document.querySelectorAll('button[data-count]');
        const descend = (depth) => [...buttons().keys()].flatMap((number) => {
            const [before, button] = [location.hash, buttons()[number]];
            button.click();
            const outcome = [Number(button.dataset.count), document.querySelectorAll('.card').length];
            const deeper = depth ? descend(depth - 1) : [];
            history.replaceState(null, '', before || '#/');
            show(true);
            return [outcome, ...deeper];
        });
        history.pushState = history.replaceState = (_, __, address) => location.replace(address);
        return descend(1);
    }""")
    assert len(outcomes) > 50
    assert [(promised, shown) for promised, shown in outcomes if promised != shown] == []


def test_the_address_holds_the_filters_through_a_reload_and_back(visit, dated):
    page = visit(dated)
    page.fill("[name=words]", "Cars")
    assert cards(page) == 2
    page.select_option("[name=direction]", "left")
    page.reload()
    assert (cards(page), page.input_value("[name=words]"), page.input_value("[name=direction]")) == (1, "Cars", "left")
    page.go_back()
    assert (cards(page), page.input_value("[name=direction]")) == (2, "")
    page.click("#clear")
    page.select_option("[name=date]", "2026-03-02")
    expect(page.locator(".card")).to_contain_text("2026-03-02 08:30:01")
    page.click(".card")
    page.go_back()
    expect(page.locator("#player")).to_be_hidden()


def test_people_finds_its_label_and_no_failure_is_said_to_be_none(visit, dated):
    rewrite(dated, "expressions", lambda row: [row | {"subject": "car" if row["subject"] == "car" else "person"}])
    rewrite(dated, "videos", lambda row: [row] * (row["status"] == "ok"))
    page = visit(dated)
    page.fill("[name=words]", "people")
    expect(page.locator(".card")).to_contain_text("yard")
    expect(page.locator("body > header")).to_contain_text("No file failed")


def test_a_link_into_a_long_video_survives_a_rewrite_and_the_timeline_follows(visit, tmp_path):
    index = long_index(tmp_path)
    page = visit(index)
    page.click("#videos >> text=gate/cars.mp4")
    time_of(page)
    page.locator(".track button").last.click()
    page.evaluate("seek(film.currentTime + 1)")
    page.wait_for_function("Math.abs(state.t - film.currentTime) < 0.02")
    address, time_s = page.url, time_of(page)
    page.goto("about:blank")
    visit(index, "--where", "start_s > 100").goto(address)
    assert 200 < time_of(page) == pytest.approx(time_s, abs=0.02)
    expect(page.locator(".mask")).to_have_count(1)
    for part in ("#playhead", ".row.chosen .name"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.3)
    assert "3:40" in page.locator(".axis .track span").all_inner_texts()

    page.set_viewport_size({"width": 390, "height": 800})
    page.click("#everyone")
    page.wait_for_function("document.querySelectorAll('#captions div').length > 2")
    boxes = page.eval_on_selector_all(
        "#captions div", "all => all.map((each) => each.getBoundingClientRect().toJSON())"
    )
    for one, other in combinations(boxes, 2):
        assert min(one["right"], other["right"]) <= max(one["left"], other["left"]) or min(
            one["bottom"], other["bottom"]
        ) <= max(one["top"], other["top"])
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_narrowed_report_plays_its_excerpts_at_the_times_of_the_source(visit, tmp_path):
    def second_in_the_picture():
        time_of(page)
        left, top, width, height = page.locator("video").bounding_box().values()
        shot = page.screenshot(clip={"x": left, "y": top, "width": width, "height": height})
        return number_in(np.asarray(Image.open(BytesIO(shot)).convert("RGB")))

    page = visit(long_index(tmp_path), "--where", "round(start_s) IN (40, 200)")
    page.click("#videos >> text=gate/cars.mp4")
    page.uncheck("#show-marks")
    assert second_in_the_picture() == 38
    assert page.evaluate("film.duration") == pytest.approx(14, abs=0.1)
    page.locator(".track button").last.click()
    assert second_in_the_picture() == 200
    expect(page.locator("#time")).to_have_text("3:20")
    page.check("#show-marks")
    expect(page.locator(".mask")).to_have_count(1)
    page.uncheck("#show-marks")
    for second in (199, 198, 44):
        page.keyboard.press("ArrowLeft")
        assert second_in_the_picture() == second
    page.keyboard.press("Space")
    page.wait_for_function("state.t >= 198")
    page.keyboard.press("Space")
    expect(page.locator("#left-out")).to_be_hidden()

    page.goto(re.sub(r"\bt=[\d.]+", "t=100", page.url))
    expect(page.locator("#left-out")).to_contain_text("1:40 is not in this report")
    assert second_in_the_picture() == 198


def long_index(folder):
    """The gate's video lasts four minutes, and its two cars come again, five at a time, every 20 seconds."""
    index, times = copy_of_index(folder), [(20 * turn, copy) for turn in range(12) for copy in range(5)]
    video = index.find_video("cars.mp4")
    source = Path(video["uri"])
    write_mp4(source, (Frame(second, picture(second)) for second in range(240)), 1)

    def repeated(change, wanted=times):
        return lambda row: (
            [row | change(row, *each) for each in wanted] if row["video_id"] == video["video_id"] else [row]
        )

    def shifted(row, start_s, copy):
        moved = {name: row[name] + start_s for name in row.keys() & {"start_s", "end_s", "time_s"}}
        moved |= {name: row[name] + 24 * start_s for name in row.keys() & {"frame", "clip_id"}}
        moved |= {
            name: [value + scale * start_s for value in row[name]]
            for name, scale in (("times_s", 1), ("frames", 24))
            if name in row
        }
        return moved | {name: f"{row[name]}-{start_s}-{copy}" for name in row.keys() & {"entity_id", "expression_id"}}

    for table in ("entities", "expressions", "regions"):
        rewrite(index, table, repeated(shifted))
    for table in ("clips", "tracks", "features", "previews"):
        rewrite(index, table, repeated(shifted, times[::5]))
    longer = video | {"duration_s": 240.0, "size_bytes": source.stat().st_size}
    for table in ("clips", "regions"):  # a long video has files of its own
        write_table(index.file_of(table, longer), SCHEMAS[table], [index.rows_of(table, video)])
        rewrite_file(index.shard_file(table, 0), table, lambda row: [row] * (row["video_id"] != video["video_id"]))
    rewrite(index, "videos", lambda row: [longer if row["video_id"] == video["video_id"] else row])
    return index


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("video=gone", "no such video"),
        ("finding=3", "does not know"),
        ("camera=%E0%A4", "no such camera"),
        ("from=x&to=1", "no span"),
    ],
)
def test_a_bad_address_gets_a_message(visit, dated, address, message):
    page = visit(dated)
    page.goto(f"{page.url}#{address}")
    expect(page.locator("#notice")).to_contain_text(message)
    assert cards(page) == 3


def test_a_missing_video_gets_a_message(visit, dated, tmp_path):
    page = visit(dated)
    for file in tmp_path.glob("my report #1/*/*.mp4"):
        file.unlink()
    page.click(".card")
    expect(page.locator("#trouble")).to_contain_text("missing from the report")


def test_drawn_areas_are_saved_as_a_file_that_counts(visit, dated, tmp_path):
    def draw(name, *points):
        box = page.locator("#drawing").bounding_box()
        for x, y in points:
            page.mouse.click(box["x"] + x * box["width"], box["y"] + y * box["height"])
        page.fill("[name=title]", name)
        page.click("#add-area")

    page = visit(dated)
    page.click("#draw")
    page.wait_for_function("backdrop.naturalWidth > 0")
    draw('the "middle": #1', (0.5, 0.01), (0.5, 0.99))
    draw("bay", (0.6, 0.7), (0.99, 0.99), (0.99, 0.7), (0.6, 0.99))
    expect(page.locator("#area-trouble")).to_contain_text("crosses itself")
    for _ in range(3):
        page.click("#undo")
    draw("bay", (0.99, 0.7), (0.99, 0.99), (0.6, 0.99))
    with page.expect_download() as download:
        page.click("#save-areas")
    download.value.save_as(areas := tmp_path / "areas.yaml")
    counts = [(row["area"], row["direction"], row["count"]) for row in tcam_json("count", dated.root, "--areas", areas)]
    assert counts == [("bay", None, 1), ('the "middle": #1', "left", 1), ('the "middle": #1', "right", 1)]
    visit(dated, "--areas", areas).click('text=the "middle": #1: right')
    expect(page.locator(".card")).to_contain_text("car driving right")


def test_a_report_of_a_search_has_its_hits(visit, dated):
    page = visit(dated, "--search", "something moving right")
    expect(page.locator("body > header")).to_contain_text("Hits for something moving right")
    expect(page.locator(".card")).to_contain_text("car driving right")


def test_names_stay_text_and_a_video_plays_without_its_source(visit, tmp_path):
    index = copy_of_index(tmp_path, with_sources=False)
    rewrite(index, "videos", lambda row: [row | {"path": MARKUP + row["path"], "source": MARKUP}])
    rewrite(index, "expressions", lambda row: [row | dict.fromkeys(["text", "subject", "motion", "action"], MARKUP)])
    page = visit(index)
    expect(page.locator("#failures")).to_contain_text(MARKUP)
    assert page.locator("img[src=x]").count() == 0
    page = visit(index, "--where", "direction = 'right' /* <img src=x> */")
    page.select_option("[name=action]", MARKUP)
    expect(page.locator(".card b").first).to_have_text(MARKUP)
    page.click(".card")
    page.click("#stage")
    assert_mask_on(page, RIGHTWARD)
    expect(page.locator("#captions")).to_contain_text(MARKUP)
    assert page.locator("img[src=x]").count() == 0
    assert page.locator("#videos li").count() == 1


def test_a_long_gallery_is_built_a_page_at_a_time(visit, tmp_path):
    def copies(row):
        ids = row.keys() & {"entity_id", "expression_id"}
        return [row | {name: f"{row[name]} {n}" for name in ids} | {"text": f"n{n}."} for n in range(4000)]

    index = copy_of_index(tmp_path, with_sources=False)
    for table in ("entities", "expressions"):
        rewrite(index, table, copies)
    page = visit(index)
    assert (cards(page), page.locator(".card").count()) == (12_000, 60)
    page.click("#more-cards")
    assert page.locator(".card").count() == 120
    page.fill("[name=words]", "N3999. yard")
    assert page.locator(".card b").all_inner_texts() == ["n3999."]


def test_a_saved_areas_file_keeps_its_directions_ground_and_classes(visit, dated, tmp_path):
    (given := tmp_path / "given.yaml").write_text(
        "gate: {lines: {middle: {points: [0.5, 0, 0.5, 1], directions: {right: in, left: out}}}}\n"
        "ground: [[0, 0, 0, 0], [1, 0, 20, 0], [1, 1, 20, 10], [0, 1, 0, 10]]\n"
        "classes: {light: [car]}"
    )
    page = visit(dated, "--areas", given)
    page.evaluate("go({ draw: 'gate' })")
    with page.expect_download() as download:
        page.click("#save-areas")
    download.value.save_as(saved := tmp_path / "saved.yaml")
    counts = tcam_json("count", dated.root, "--areas", saved)
    assert counts == tcam_json("count", dated.root, "--areas", given)
    assert {(row["label"], row["direction"], row["mean_speed_km_h"] > 0) for row in counts} >= {("light", "in", True)}
