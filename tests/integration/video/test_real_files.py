"""Real files that need no model. They need TCAM_TEST_DATA."""

import av
import numpy as np
import pytest

from tcam.video.probe import DECODERS, probe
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
