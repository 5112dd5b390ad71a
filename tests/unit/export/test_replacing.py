"""What a second export may and may not do to the files of the first."""

import json
import shutil

import pandas as pd
import pytest

from tcam.archive.listing import OWN_EXPORTS, list_archive
from tcam.io.outputs import Outputs

from support.boxes import add_boxes
from support.commands import tcam
from support.files import contents, files_limited_to, visible_contents
from support.stored import copy_of_index, rewrite

YARD = "--where=source = 'yard' AND score > 0.8"
PICTURES = "--format=coco", "--pictures", "--every=1s"
# For each kind of output: its command, and what follows the index there.
COMMANDS = {
    "csv": ["export", "out/a.csv", "--format=csv"],
    "coco": ["export", "out/a.json", "--format=coco"],
    "pictures": ["export", "out", *PICTURES],
    "vtt": ["export", "out", "--format=vtt"],
    "mot": ["export", "out", "--format=mot"],
    "clips": ["export", "out", "--format=clips"],
    "count": ["count", "--line=a=0.5,0,0.5,1", "--out=out/a.csv", "--chart=out/a.png"],
    "report": ["report", "out"],
    "render": ["render", "ball.mp4", "out/a.mp4"],
}


@pytest.fixture
def index(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return add_boxes(copy_of_index(tmp_path))


def run(index, kind, *more, status=0):
    command, *arguments = COMMANDS[kind]
    return tcam(command, index.root, *arguments, *more, status=status)


@pytest.mark.parametrize("kind", [kind for kind in COMMANDS if kind != "report"])
def test_a_file_with_one_corrected_byte_is_replaced_only_when_asked(index, tmp_path, kind):
    out = tmp_path / "out"
    narrowing = [] if kind == "render" else [YARD]
    for _ in range(2):
        run(index, kind, *narrowing)
    written = visible_contents(out)
    assert written
    for name, data in written.items():
        (out / name).write_bytes(data[:-1] + bytes([data[-1] ^ 1]))
        before = contents(out)
        said = run(index, kind, *narrowing, status=2).stderr
        assert f"{out / name} has been changed" in said
        assert "--overwrite" in said
        assert contents(out) == before
        (out / name).write_bytes(data)
    (out / name).write_text("path,notes\n")
    run(index, kind, *narrowing, "--overwrite")
    assert visible_contents(out) == written


@pytest.mark.parametrize("kind", ["csv", "coco", "pictures", "vtt", "mot", "clips"])
def test_an_export_that_selects_nothing_costs_no_earlier_file(index, tmp_path, kind):
    run(index, kind, YARD)
    before = contents(tmp_path / "out")
    for more in ([], ["--overwrite"]):
        result = run(index, kind, "--where=source = 'yrad'", *more, status=0 if kind in ("vtt", "mot", "clips") else 2)
        assert "Nothing is selected" in result.stderr or "Findings: 0" in result.stdout
        assert contents(tmp_path / "out") == before


@pytest.mark.parametrize("kind", [kind for kind in COMMANDS if kind != "count"])
def test_nothing_is_written_if_a_run_replaces_the_rows_meanwhile(index, tmp_path, monkeypatch, kind):
    open_draft = Outputs.open

    def annotate_and_open(*arguments, **options):
        rewrite(index, "videos", lambda row: [row | {"annotation_id": "another"}])
        return open_draft(*arguments, **options)

    monkeypatch.setattr(Outputs, "open", annotate_and_open)
    narrowing = [] if kind == "render" else [YARD]
    assert "ball.mp4" in run(index, kind, *narrowing, status=1).stderr
    assert not (tmp_path / "out").exists()


def test_an_empty_result_can_be_written_again_and_again(index, tmp_path):
    for _ in range(2):
        run(index, "csv", "--where=source = 'pond'")
    assert len((tmp_path / "out/a.csv").read_text().splitlines()) == 1


def test_a_second_coco_export_may_add_pictures_but_drops_none_unasked(index, tmp_path):
    out = tmp_path / "out"
    run(index, "pictures", YARD)
    of_the_yard = {path.name for path in out.glob("images/*.jpg")}
    run(index, "pictures", "--where=source = 'gate' OR score > 0.8")
    before = contents(out)
    assert of_the_yard < {path.name for path in out.glob("images/*.jpg")}
    assert "--overwrite" in run(index, "pictures", YARD, status=2).stderr
    assert "Add --pictures" in tcam("export", index.root, out, "--format=coco", status=2).stderr
    assert contents(out) == before
    run(index, "pictures", YARD, "--overwrite")
    listed = {image["file_name"] for image in json.loads((out / "coco.json").read_text())["images"]}
    assert listed == {path.name for path in out.glob("images/*.jpg")} == of_the_yard


@pytest.mark.parametrize("kind", ["pictures", "clips", "render"])
def test_a_full_disk_leaves_the_earlier_export_whole_and_the_error_names_a_file_of_it(index, tmp_path, kind):
    out = tmp_path / "out"
    run(index, kind)
    before = contents(out)
    with files_limited_to(max(map(len, before.values())) - 1):
        said = run(index, kind, status=1).stderr
    assert any(str(out / name) in said for name in visible_contents(out))
    assert contents(out) == before


def test_two_objects_of_one_span_keep_their_own_clips_and_rows_through_separate_exports(index, tmp_path):
    rewrite(index, "expressions", lambda row: [row | {"start_s": 1.0, "end_s": 1.5}])
    for direction in ("left", "right", "right"):
        run(index, "clips", f"--where=source = 'gate' AND direction = '{direction}'")
    rows = pd.read_csv(tmp_path / "out/clips.csv")
    assert list(rows["text"].str.split().str[-1]) == ["left", "right"]
    assert rows["clip"].nunique() == 2


def test_two_videos_of_one_stem_keep_their_own_captions_through_separate_exports(index, tmp_path):
    rewrite(index, "videos", lambda row: [row | {"path": row["path"].replace("yard/ball.mp4", "gate/cars.avi")}])
    for source in ("gate", "yard"):
        run(index, "vtt", f"--where=source = '{source}'")
    assert len(list(tmp_path.glob("out/gate/cars*.vtt"))) == 2


def test_exports_inside_an_archive_are_no_footage_unless_their_clips_are_named(index, tmp_path):
    archive = tmp_path / "archive"
    footage = list_archive(str(archive)).videos
    tcam("export", index.root, archive / "clips", "--format=clips", YARD)
    tcam("export", index.root, archive / "data", *PICTURES)
    tcam("render", index.root, "ball.mp4", archive / "gate/drawn.mp4")
    for location in (archive, archive / "*/*"):
        listing = list_archive(str(location))
        assert listing.videos == footage
        assert listing.passed_over[OWN_EXPORTS] > 3
    [clip] = archive.glob("clips/*/*.mp4")
    assert [video.uri for video in list_archive(str(archive / "clips")).videos] == [str(clip)]
    shutil.copy(archive / "gate/cars.mp4", archive / "gate/drawn.mp4")
    assert len(list_archive(str(archive)).videos) == len(footage) + 1
