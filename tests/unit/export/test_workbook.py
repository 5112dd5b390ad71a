"""The workbook of a count, and the picture of paths."""

import zipfile
from datetime import datetime
from io import BytesIO

import numpy as np
import openpyxl
import pytest
import yaml
from PIL import Image

from tcam.export import layouts, workbook
from tcam.export.backdrop import backdrop
from tcam.query.counts.tracks import sample_tracks
from tcam.runs.correcting import correct

from support.commands import tcam
from support.stored import copy_of_release_2
from support.traffic import add_file, path

LINES = {"a": {"points": [0.3, 0, 0.3, 1], "directions": {"right": "in", "left": "out"}}, "b": [0.7, 0, 0.7, 1]}
GROUND = [[0, 0, 0, 0], [1, 0, 100, 0], [1, 1, 100, 100], [0, 1, 0, 100]]


def across(at_s, label="car"):
    return path((at_s, 0.1, 0.5), (at_s + 8, 0.9, 0.5), label=label)


def written(folder, areas, *options):
    (folder / "areas.yaml").write_text(yaml.safe_dump(areas))
    tcam("count", folder / "index", "--areas", folder / "areas.yaml", "--out", folder / "survey.xlsx", *options)
    return openpyxl.load_workbook(folder / "survey.xlsx")


def table_in(sheet, title):
    """Returns the rows under a title, each without its empty cells."""
    rows = [[value for value in row if value is not None] for row in sheet.iter_rows(values_only=True)] + [[]]
    first = rows.index([title]) + 1
    return rows[first : rows.index([], first)]


def test_a_sheet_has_totals_the_peak_hour_movements_intervals_and_a_picture(tmp_path):
    back = path((1000, 0.9, 0.7), (1016, 0.1, 0.7))
    add_file(
        tmp_path / "index", [across(10), across(20, "bus"), across(950), back], duration_s=1200, zone="Europe/Berlin"
    )
    add_file(tmp_path / "index", [across(10)], source="yard", since=None, zone="Europe/Berlin")
    gate, yard = written(tmp_path, {"lines": LINES, "ground": GROUND, "zones": {"c": [0, 0, 0.2, 0, 0, 0.2]}})

    assert (gate.title, len(gate._images), yard.title, len(yard._images)) == ("gate", 1, "yard", 1)
    assert table_in(gate, "Totals")[1:5] == [
        ["a", "in", "bus", 1, 36, 36],
        ["a", "in", "car", 2, 36, 36],
        ["a", "in", "All classes", 3, 36, 36],
        ["a", "out", "car", 1, 18, 18],
    ]
    ten = datetime(2026, 3, 31, 10)
    assert ["a", "Both directions", ten, ten.replace(hour=11), 4, 1200] in table_in(gate, "Peak hour")
    assert table_in(gate, "Movements: all classes")[1:] == [["a", 0, 3, 0], ["b", 1, 0, 0], ["c", 0, 0, 0]]
    assert table_in(gate, "Movements: bus")[1] == ["a", 0, 1, 0]
    groups, headings, first, second = table_in(gate, "Intervals: a")
    assert (groups[:3], headings[3:6]) == (["in"] * 3, ["bus", "car", "All classes"])
    assert first == [ten, "CEST", 900, 1, 1, 2, 36, 36, 0, 0, 2]
    assert second == [ten.replace(minute=15), "CEST", 300, 0, 1, 1, 36, 36, 1, 1, 18, 18, 2]
    assert table_in(gate, "Intervals: movements")[2][3:] == [1, 1, 0]
    assert table_in(gate, "Intervals: c")[1:3] == [
        ["From", "Clock", "Footage (s)", *["All classes"] * 3],
        [ten, "CEST", 900, 0, 0, 0],
    ]
    assert "need clock times" in table_in(yard, "Peak hour and intervals")[0][0]


def test_names_stay_text_and_any_camera_gets_a_sheet_of_its_own(tmp_path):
    cameras = ["=1+1", "History", "a:b[c]*?'", "a b c   ", "x" * 40 + "門🚗", "y" + "x" * 40 + "門🚗", "bell\x07"]
    for camera in cameras:
        add_file(tmp_path / "index", [across(0, "@SUM(A1)")], source=camera)
    lines = {"=HYPERLINK(1)": LINES["a"] | {"directions": ["#N/A", "-1"]}, "$\\x$": LINES["b"]}
    book = written(tmp_path, {"lines": lines}, "--where", "'=2' = '=2'")
    assert len({title.casefold() for title in book.sheetnames} - {"history"}) == len(cameras)
    assert max(len(title.encode("utf-16-le")) for title in book.sheetnames) == 62
    assert table_in(book["=1+1"], "Totals")[3] == ["=HYPERLINK(1)", "-1", "@SUM(A1)", 1]
    with zipfile.ZipFile(tmp_path / "survey.xlsx") as file:
        sheets = b"".join(file.read(name) for name in file.namelist() if "worksheets/sheet" in name)
    assert (b"<f>" in sheets, b't="e"' in sheets) == (False, False)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--out=a.xlsx --events", "A workbook has totals"),
        ("--out=a.xls", "ends in .csv or .xlsx"),
        ("--out=a.xlsx --where=camera='none'", "no footage"),
        ("--out=a.xlsx --every=1s", "up to 100 intervals"),
        ("--out=a.xlsx", "up to 1 cameras"),
        ("--paths=a.jpg", "ends in .png"),
        ("--paths=a.png --chart=a.png", "a file of its own"),
        ("--paths=a.png", "up to 1 cameras, not 2"),
        ("--paths=a.png --where=camera='none'", "no footage"),
        ("--paths=index/corrections/a.png", "belongs to the index"),
    ],
)
def test_what_cannot_be_written_is_refused_and_leaves_no_file(tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(workbook, "MAX_INTERVALS", 100)
    monkeypatch.setattr(workbook, "MAX_SHEETS", 2 if "--every" in options else 1)
    monkeypatch.setattr(layouts, "MAX_PANELS", 1)
    for source in ("gate", "yard"):
        add_file(tmp_path / "index", [across(0)], source=source)
    assert cause in tcam("count", "index", "--line=a=0.5,0,0.5,1", *options.split(), status=2).stderr
    assert [file.name for file in tmp_path.iterdir()] == ["index"]


def test_paths_need_no_line_and_are_coloured_by_their_way(tmp_path):
    lanes = [path((0, 0.1, 0.2), (8, 0.9, 0.2)), path((0, 0.9, 0.7), (8, 0.1, 0.7))]
    add_file(tmp_path / "index", [(label, points + np.array([0, 0, 0.05])) for label, points in lanes])
    tcam("count", tmp_path / "index", "--paths", tmp_path / "paths.png")
    red, green, _ = np.moveaxis(np.asarray(Image.open(tmp_path / "paths.png").convert("RGB"), int), 2, 0)
    rightwards = (red - green > 40).mean(axis=1)
    leftwards = (green - red > 40).mean(axis=1)
    assert min(rightwards.max(), leftwards.max()) > 0.6
    assert (leftwards.argmax() - rightwards.argmax()) / len(red) == pytest.approx(0.45, abs=0.05)


def test_a_sample_of_tracks_meets_the_condition_honours_corrections_and_says_of_how_many_it_is(tmp_path):
    for start_s in (0, 100, 200):
        paths = [across(start_s + 10 * number, label) for number, label in enumerate(["car", "car", "bus"])]
        index = add_file(tmp_path, paths, start_s)
    correct(index, "gate-0-0", reject=True)
    [whole] = sample_tracks(index, "label = 'car'")
    assert sorted(whole.paths) == ["gate-0-1", "gate-100-0", "gate-100-1", "gate-200-0", "gate-200-1"]
    assert whole.paths["gate-0-1"][[0, -1]].ravel() == pytest.approx([0.1, 0.5, 0.9, 0.5])
    [sample] = sample_tracks(index, limit=4)
    assert (len(sample.paths), sample.n_tracks) == (4, 8)


def test_a_cameras_picture_comes_from_its_previews_once_the_source_has_gone(tmp_path):
    index = copy_of_release_2(tmp_path)
    video = min(index.videos(), key=lambda video: video["path"])
    sharp = backdrop(index, video)
    (tmp_path / "archive" / video["path"]).unlink()
    stored = Image.fromarray(backdrop(index, video)).resize(sharp.shape[1::-1])
    assert np.abs(np.asarray(stored, int) - sharp).mean() < 8 < sharp.std()
    assert Image.open(BytesIO(layouts.draw_layout(index, video, "gate", []))).format == "JPEG"
