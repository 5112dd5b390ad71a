"""Files as they turn up in archives. They need TCAM_TEST_DATA."""

from fractions import Fraction

import av
import numpy as np
import pandas as pd
import pytest

from tcam.video.probe import DECODERS, probe

from support import tcam_json

MOVERS = {"bear.mp4": ("bear", "left"), "cows.mp4": ("cow", "right")}


@pytest.fixture(scope="module")
def table(real_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    paths = [*(real_data / "videos").iterdir(), *(real_data / "davis/videos" / name for name in MOVERS)]
    (folder / "list.txt").write_text("\n".join(map(str, paths)))
    tcam_json("index", folder / "list.txt", folder / "index", "--strict")
    videos = pd.read_parquet(folder / "index/videos")
    files = dict(zip(videos.video_id, videos.uri.str.split("/").str[-1], strict=True))
    return lambda name: pd.read_parquet(folder / "index" / name).assign(file=lambda rows: rows.video_id.map(files))


def test_every_file_has_its_frames_and_displayed_size(table, real_data):
    videos = table("videos").set_index("file")
    for known in pd.read_csv(real_data / "videos.tsv", sep="\t").itertuples():
        size = round(known.width * Fraction(known.sar)), known.height
        video = videos.loc[known.file]
        assert (video.status, video.n_frames) == ("ok", known.decoded_frames), known.file
        assert (video.width, video.height) == (size[::-1] if known.rotation % 180 else size), known.file


def test_the_cuts_are_found_and_no_track_crosses_one(table):
    clips, tracks = (table(name).query("file == 'cuts_bikes.mp4'") for name in ("clips", "tracks"))
    cuts = [30, 76, 137, 187, 242]
    assert [frames[0] for frames in clips.groupby("shot").frames.first()] == [0, *cuts]
    first, last = (np.searchsorted(cuts, tracks.frames.str[end], side="right") for end in (0, -1))
    assert (first == last).all()


def test_the_containers_time_is_kept(table):
    assert table("videos").set_index("file").recorded_at["phone_rot90_sideways.mov"] == pd.Timestamp(
        "2012-05-09 18:46:38Z"
    )


def test_a_sideways_phone_video_is_turned_clockwise(real_data):
    path = str(real_data / "videos/phone_rot90_sideways.mov")
    with av.open(path) as container:
        stored = next(container.decode(video=0)).to_ndarray(format="rgb24")
    upright = next(DECODERS["pyav"](probe(path, 24), (480, 640))).image
    assert np.abs(upright.astype(int) - np.rot90(stored, -1)).mean() < 3


@pytest.mark.parametrize("file", MOVERS)
def test_an_animal_is_named_with_its_direction(table, file):
    best = table("expressions").query("file == @file").dropna(subset="direction").sort_values("score").iloc[-1]
    assert (best.subject, best.direction) == MOVERS[file]
