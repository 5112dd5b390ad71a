"""Real files that need no model. They need TCAM_TEST_DATA."""

from contextlib import closing

import av
import numpy as np
import pytest

from tcam.archive.listing import list_archive
from tcam.config.settings import Settings
from tcam.video.clips import plan_segments
from tcam.video.isolated import DecoderProcess
from tcam.video.probe import DECODERS, probe
from tcam.video.serving import Damage
from tcam.video.shots import mark_cuts


@pytest.mark.parametrize("times", [2, 3, 5])
@pytest.mark.parametrize(("file", "cuts"), [("static_cars.mp4", []), ("cuts_bikes.mp4", [30, 76, 137, 187, 242])])
def test_repeated_frames_make_no_cut_and_hide_none(real_data, file, cuts, times):
    frames = DECODERS["pyav"](probe(str(real_data / "videos" / file), 24), (427, 240))
    marked = mark_cuts(frame for frame in frames for _ in range(times))
    assert [number / times for number, (_, is_cut) in enumerate(marked) if is_cut] == cuts


def test_a_sideways_phone_video_is_turned_clockwise(real_data):
    path = str(real_data / "videos/phone_rot90_sideways.mov")
    with av.open(path) as container:
        stored = next(container.decode(video=0)).to_ndarray(format="rgb24")
    upright = next(DECODERS["pyav"](probe(path, 24), (480, 640))).image
    assert np.abs(upright.astype(int) - np.rot90(stored, -1)).mean() < 3


@pytest.mark.parametrize(
    ("name", "frames"), [("recorder_raw.264", 64), ("recorder_raw.265", 25), ("mjpeg_no_count.avi", 64)]
)
def test_a_recorders_file_is_found_in_its_folder_and_read_whole(real_data, name, frames):
    [uri] = [video.uri for video in list_archive(str(real_data / "scenes")).videos if video.uri.endswith(name)]
    with closing(DecoderProcess()) as decoder:
        [segment] = plan_segments(decoder.probe(uri, Settings()), 60)
        items = list(decoder.clips(segment, Settings()))
    assert not any(isinstance(item, Damage) for item in items)
    assert items[-1].stop_frame == frames
