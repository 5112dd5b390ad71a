from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcam.config.settings import Settings
from tcam.datasets.drawn import Sprite, car, film
from tcam.errors import BadVideoError
from tcam.video.clips import plan_segments, read_clips
from tcam.video.preview import encode_preview, preview_size
from tcam.video.probe import DECODERS, probe
from tcam.video.shots import _correlation, mark_cuts
from tcam.video.stills import read_stills
from tcam.video.types import Frame, VideoInfo

from support import numbered


def clips_at(times_s, settings, segment_s):
    """Clips of a blank video with these timestamps."""
    length_s = times_s[-1]
    video = VideoInfo(
        uri="", decoder="blank", width=8, height=8, frame_interval_s=0.04, seekable_s=length_s, duration_s=length_s
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(DECODERS, "blank", lambda *_: (Frame(each, np.zeros((8, 8, 3), np.uint8)) for each in times_s))
        return [list(read_clips(segment, settings)) for segment in plan_segments(video, segment_s)]


@given(st.lists(st.floats(0.005, 3), max_size=60), st.floats(1, 20), st.floats(0.5, 5))
def test_clips_tile_the_video_whatever_its_timestamps(gaps_s, segment_s, clip_s):
    times_s = np.cumsum([0, *gaps_s]).tolist()
    segments = clips_at(times_s, Settings(clip_s=clip_s), segment_s)
    assert sum(clips[-1].stop_frame for clips in segments if clips) == len(times_s)
    clips = [clip for clips in segments for clip in clips]
    assert clips[0].times_s[0] == 0
    assert all(before.end_s == after.times_s[0] for before, after in pairwise(clips))


@pytest.mark.parametrize(("source_fps", "sampled"), [(60, 120), (25, 120), (24, 120), (5, 50)])
def test_sampling_goes_by_time(source_fps, sampled):
    [clips] = clips_at((np.arange(10 * source_fps) / source_fps).tolist(), Settings(skip_still=False), 60)
    assert sum(len(clip.frames) for clip in clips) == pytest.approx(sampled, abs=1)
    assert all(2 <= clip.end_s - clip.times_s[0] <= 6.1 for clip in clips)


def test_still_clips_are_joined_up_to_a_length_and_keep_their_frames():
    times_s = (np.arange(750) / 25).tolist()
    [joined], [whole] = (clips_at(times_s, Settings(skip_still=skip), 60) for skip in (True, False))
    assert [(clip.times_s[0], len(clip.images)) for clip in joined] == [(0, 1), (12, 1), (24, 1)]
    assert [each for clip in joined for each in clip.frames] == [each for clip in whole for each in clip.frames]


def test_pictures_that_a_shift_parts_wholly_are_not_alike():
    """Phase correlation between two unrelated pictures can give a shift of more than their size."""
    thumbnail = np.random.default_rng(0).integers(256, size=(54, 96, 3), dtype=np.uint8)
    assert [_correlation(thumbnail, thumbnail, *shift) for shift in ((200, 150), (-200, 150), (200, 0))] == [0, 0, 0]


def test_cuts_are_found_inside_a_segment_and_on_its_first_frame(tmp_path):
    images = [frame.image for frame in film([], 3.75, pan_px_s=60)]
    images[30:47] = [255 - image for image in images[30:47]]
    video = probe(str(numbered.write(tmp_path / "v.mp4", images)), 30)
    clips = [clip for segment in plan_segments(video, 1.0) for clip in read_clips(segment, Settings())]
    assert [round(30 * clip.times_s[0]) for clip in clips if clip.after_cut] == [30, 47]
    assert all(np.ptp(clip.images.mean(axis=(1, 2, 3))) < 5 for clip in clips)


@pytest.mark.parametrize("kind", ["flash", "lamp", "whip"])
def test_a_sudden_change_within_a_scene_is_no_cut(kind):
    scene = next(film([Sprite(car(), lambda t: (240, 200))], 1)).image.astype(float)
    images = {
        "flash": [scene] * 15 + [scene + 255, scene + 120, scene + 50] + [scene] * 15,
        "lamp": [0.3 * scene] * 15 + [scene] * 15,
        "whip": [scene[:, :300]] * 15 + [scene[:, 70:370]] + [scene[:, 170:470]] * 15,
    }[kind]
    frames = [Frame(number / 30, image.clip(0, 255).astype(np.uint8)) for number, image in enumerate(images)]
    assert [is_cut for _, is_cut in mark_cuts(frames)] == [False] * len(frames)


@pytest.mark.parametrize("shape", [(1, 2, 2), (5, 241, 321), (2, 2, 20_000), (3, 720, 1280)])
def test_a_preview_keeps_every_frame_and_its_colour(shape):
    colours = np.random.default_rng(0).integers(0, 256, (shape[0], 1, 1, 3), np.uint8)
    preview = encode_preview(np.tile(colours, (1, *shape[1:], 1)))
    assert preview.size == preview_size(shape[2], shape[1])
    np.testing.assert_allclose(preview.images.mean(axis=(1, 2), keepdims=True), colours, atol=6)


def test_stills_are_the_frames_at_their_times_in_any_order(tmp_path):
    path = str(numbered.write(tmp_path / "v.mp4", [numbered.picture(number) for number in range(500)]))
    numbers = [0, 7, 8, 490, 33, 33]
    assert list(map(numbered.number_in, read_stills(path, 30, 0, [number / 30 for number in numbers]))) == numbers
    with pytest.raises(BadVideoError, match="changed"):
        list(read_stills(path, 30, 0, [20.0]))
