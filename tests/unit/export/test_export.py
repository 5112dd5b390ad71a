"""Each format of `tcam export`, read back by another program's reader."""

import csv
import html
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
import webvtt
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.coco import COCO

from tcam import open_index
from tcam.datasets.drawn import FPS, film
from tcam.export.targets import stems
from tcam.io.record import RECORD_FOLDER

from formats.archive import FILMS, RIGHTWARD
from support.boxes import add_boxes
from support.commands import tcam, tcam_json
from support.stored import copy_of_index, rewrite

ODD = ["=1+1", "+SUM(A1)", "-2", "@cmd", " \t=1", "a;=1", 'a\n\n--> <b>&"é"']


@pytest.fixture
def index(tmp_path):
    return copy_of_index(tmp_path)


def with_odd_captions(index):
    rewrite(
        index,
        "expressions",
        lambda row: [row | {"text": text, "expression_id": row["expression_id"] + text} for text in ODD],
    )


def test_captions_keep_their_times_and_their_text(index, tmp_path):
    with_odd_captions(index)
    tcam("export", index.root, tmp_path / "out", "--format=vtt")
    assert len(webvtt.read(str(tmp_path / "out/yard/empty.vtt"))) == 0
    cues, findings = (
        webvtt.read(str(tmp_path / "out/yard/ball.vtt")),
        open_index(index.root).table("findings", where="source = 'yard'"),
    )
    assert sorted(html.unescape(cue.text) for cue in cues) == sorted(" ".join(text.split()) for text in findings.text)
    assert cues[0].start == f"00:00:{findings.start_s.min():06.3f}"
    assert "for one video" in tcam("export", index.root, tmp_path / "a.vtt", "--format=vtt", status=2).stderr


def test_a_videos_own_subtitles_are_kept(index, tmp_path):
    for _ in range(2):
        tcam("export", index.root, tmp_path / "archive", "--format=vtt")
    (own := tmp_path / "archive/gate/cars.vtt").write_text("WEBVTT\n")
    assert (
        f"{own} has been changed" in tcam("export", index.root, tmp_path / "archive", "--format=vtt", status=2).stderr
    )
    assert own.read_text() == "WEBVTT\n"


def test_no_cell_is_a_formula_whatever_the_separator(index, tmp_path):
    with_odd_captions(index)
    count = tcam_json("export", index.root, out := tmp_path / "out.csv", "--format=csv")["findings"]
    with out.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == count
    assert {row["text"].replace("'", "") for row in rows} == set(ODD)
    assert all(float(row["end_s"]) > float(row["start_s"]) for row in rows)
    for mark in ",;\t":
        with out.open(encoding="utf-8-sig", newline="") as file:
            assert not [
                cell for row in csv.reader(file, delimiter=mark) for cell in row if cell.strip()[:1] in set("=+-@")
            ]


def test_coco_has_each_mover_once_a_frame_at_the_pictures_size(index, tmp_path):
    tcam("export", index.root, tmp_path / "out.json", "--format=coco", "--where", "direction = 'right'")
    coco = COCO(tmp_path / "out.json")
    assert [each["name"] for each in coco.cats.values()] == ["car"]
    assert len(coco.anns) == len(coco.imgs) > 30
    for annotation in coco.anns.values():
        image, mask = coco.imgs[annotation["image_id"]], coco.annToMask(annotation)
        assert (mask.shape, mask.sum(), annotation["track_id"]) == ((270, 480), annotation["area"], 1)
        x, y, width, height = annotation["bbox"]
        assert (x + width / 2, y + height / 2) == pytest.approx(RIGHTWARD.centre_px(image["frame_id"] / FPS), abs=15)


def test_mot_counts_frames_and_pixels_from_one(index, tmp_path):
    corner = {"x0": 0.0, "y0": 0.0, "x1": 30.0, "y1": 20.0}
    rewrite(add_boxes(index), "boxes", lambda row: [row | corner])
    tcam("export", index.root, tmp_path / "out", "--format=mot")
    assert (tmp_path / "out/gate/cars.txt").read_text().startswith("1,1,1.00,1.00,30.00,20.00,")


def test_a_clip_has_just_the_frames_of_its_span(index, tmp_path):
    best = open_index(index.root).table("findings", where="source = 'yard'").iloc[0]
    [file] = tcam_json(
        "export", index.root, tmp_path / "out", "--format=clips", "--where", f"expression_id = '{best.expression_id}'"
    )["files"]
    with av.open(file) as container:
        cut = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    differences = [cv2.norm(frame.image, cut[12], cv2.NORM_L1) for frame in film(*FILMS["yard/ball.mp4"])]
    assert len(cut) == round(FPS * (best.end_s - best.start_s))
    assert np.argmin(differences) == round(FPS * best.start_s) + 12


def test_a_clip_is_cut_from_its_videos_own_stream(index, tmp_path):
    source = Path(index.find_video("ball.mp4")["uri"])
    with av.open(source, "w") as container:
        streams = {grey: container.add_stream("libx264", FPS, width=48, height=28) for grey in (40, 200)}
        for _ in range(5 * FPS):
            for grey, stream in streams.items():
                container.mux(stream.encode(av.VideoFrame.from_ndarray(np.full((28, 48, 3), grey, np.uint8), "rgb24")))
        container.mux([packet for stream in streams.values() for packet in stream.encode()])
    second = {"stream": 1, "size_bytes": source.stat().st_size}
    rewrite(index, "videos", lambda row: [row | second if row["uri"] == str(source) else row])
    file, *_ = tcam_json("export", index.root, tmp_path / "out", "--format=clips", "--where=source = 'yard'")["files"]
    with av.open(file) as container:
        assert next(container.decode(video=0)).to_ndarray(format="rgb24").mean() == pytest.approx(200, abs=5)


def test_a_source_that_is_gone_costs_only_its_own_clips(index, tmp_path):
    Path(index.find_video("cars.mp4")["uri"]).unlink()
    assert "cars.mp4 is gone" in tcam("export", index.root, tmp_path / "out", "--format=clips").stderr
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"yard", "clips.csv", RECORD_FOLDER}


def test_neither_a_source_nor_the_index_is_written_over_under_any_name(index, tmp_path):
    source = Path(index.find_video("cars.mp4")["uri"])
    (tmp_path / "link").symlink_to(source.parent)
    (tmp_path / "to index").symlink_to(index.root)
    (tmp_path / "hard.mp4").hardlink_to(source)
    (listed := tmp_path / "list.csv").write_text("path\n")
    rewrite(index, "videos", lambda row: [row | {"archive": str(listed)}])
    for target in (source, tmp_path / "link/cars.mp4", tmp_path / "hard.mp4", listed, tmp_path / "to index/index.json"):
        before = target.read_bytes()
        tcam("export", index.root, target, "--format=csv", "--overwrite", status=2)
        tcam("render", index.root, "ball.mp4", target, "--overwrite", status=2)
        assert target.read_bytes() == before


@given(
    st.lists(
        st.lists(st.sampled_from(["..", "/", "a", "A", ".mp4", ".avi", "s3://"]), max_size=6).map("".join), max_size=6
    )
)
def test_every_video_gets_a_name_of_its_own_inside_the_folder(paths):
    names = stems([{"video_id": str(number), "path": path} for number, path in enumerate(paths)], "/out").values()
    assert len({name.casefold() for name in names}) == len(paths)
    assert all(Path(name).resolve().is_relative_to("/out") for name in names)
