"""Files as they turn up in archives. They need TCAM_TEST_DATA."""

import json
from fractions import Fraction
from itertools import islice

import av
import cv2
import numpy as np
import pandas as pd
import pytest

from tcam.tracking.masks.regions import decode_mask, overlap
from tcam.video.types import Frame
from tcam.video.writing import write_mp4

from support.commands import tcam_json
from support.served import quick_options, with_siglip

# The subject, the direction, the verb, and the least J, which is about 0.05 under what was measured.
MOVERS = {
    "bear.mp4": ("bear", "left", "walking", 0.78),
    "car-turn.mp4": ("car", "left", "driving", 0.74),
    "hike.mp4": ("hiker", "right", "walking", 0.8),
}


def indexed(folder, paths, *settings, command="index"):
    (folder / "list.txt").write_text("\n".join(map(str, paths)))
    options = [f"--set={setting}" for setting in settings]
    tcam_json(command, folder / "list.txt", folder / "index", *quick_options(), *options, "--strict")
    videos = pd.read_parquet(folder / "index/videos")
    files = dict(zip(videos.video_id, videos.uri.str.split("/").str[-1], strict=True))
    return lambda name: pd.read_parquet(folder / "index" / name).assign(file=lambda rows: rows.video_id.map(files))


@pytest.fixture(scope="module")
def coarse(real_data, tmp_path_factory):
    """Every kind of file, with settings that spend little on what the pictures show."""
    settings = "fps=3", f"frame_pixels={160 * 120}", "track_grid=8", "clip_s=10", "keyframe_s=10"
    return indexed(tmp_path_factory.mktemp("coarse"), (real_data / "videos").iterdir(), *settings, command="extract")


@pytest.fixture(scope="module")
def table(real_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    with av.open(real_data / "videos/static_video02_mpeg4.avi") as motorway:
        frames = (Frame(frame.time, frame.to_ndarray(format="rgb24")) for frame in motorway.decode(video=0))
        write_mp4(folder / "static_motorway.mp4", islice(frames, 200), 25)
    movers = (real_data / "davis/videos" / name for name in MOVERS)
    return indexed(folder, [real_data / "videos/static_cars.mp4", folder / "static_motorway.mp4", *movers])


def test_every_file_has_its_frames_and_displayed_size(coarse, real_data):
    videos = coarse("videos").set_index("file")
    for known in pd.read_csv(real_data / "videos.tsv", sep="\t").itertuples():
        size = round(known.width * Fraction(known.sar)), known.height
        video = videos.loc[known.file]
        assert (video.status, video.n_frames) == ("ok", known.decoded_frames), known.file
        assert (video.width, video.height) == (size[::-1] if known.rotation % 180 else size), known.file


def test_the_cuts_are_found_and_no_track_crosses_one(coarse):
    clips, tracks = (coarse(name).query("file == 'cuts_bikes.mp4'") for name in ("clips", "tracks"))
    cuts = [30, 76, 137, 187, 242]
    assert [frames[0] for frames in clips.groupby("shot").frames.first()] == [0, *cuts]
    first, last = (np.searchsorted(cuts, tracks.frames.str[end], side="right") for end in (0, -1))
    assert (first == last).all()


def test_the_containers_time_is_kept(coarse):
    assert coarse("videos").set_index("file").recorded_at["phone_rot90_sideways.mov"] == pd.Timestamp(
        "2012-05-09 18:46:38Z"
    )


@pytest.mark.parametrize("file", [with_siglip(file) if file == "hike.mp4" else file for file in MOVERS])
def test_a_mover_is_one_entity_with_its_name_direction_verb_and_outline(table, real_data, file):
    best = table("expressions").query("file == @file").dropna(subset="direction").sort_values("score").iloc[-1]
    assert (best.subject, best.direction, best.action) == MOVERS[file][:3]
    assert best.score > 0.8
    assert len(table("entities").query("file == @file")) == 1
    truth = json.loads((real_data / "davis/masks.json").read_text())[file.removesuffix(".mp4")]["1"]
    overlaps = dict.fromkeys(table("clips").query("file == @file").frames.item(), 0.0)
    for row in table("regions").query("expression_id == @best.expression_id").itertuples():
        mask, true = decode_mask(row.mask, row.mask_height, row.mask_width), truth[row.frame]
        overlaps[row.frame] = overlap(mask, cv2.resize(decode_mask(true["counts"], *true["size"]), mask.shape[::-1]))
    assert np.mean(list(overlaps.values())) > MOVERS[file][3]


def test_fixed_cameras_are_still_and_their_cars_are_found(table):
    assert set(table("clips")[lambda clips: clips.file.str.startswith("static_")].camera_motion) == {"still"}
    cars = table("entities").query("file == 'static_cars.mp4' and score > 0.5").sort_values("start_s")
    assert np.sin(np.radians(cars.heading_deg)).round().tolist() == [1, -1, 1, -1]
    assert cars.colour.tolist()[2] == "red"
    motorway = table("entities").query("file == 'static_motorway.mp4' and category == 'vehicle' and score > 0.5")
    assert 11 <= len(motorway) <= 19  # 16 vehicles come near, and three more stay far off
    assert (motorway.area_share < 0.01).sum() > 5
