from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tcam.stages.compacting import rounded, with_coarse_scene
from tcam.types import Detections, ExtractedClip, MotionField, Preview, Tracks

TOKENS = np.random.default_rng(0).random((4, 4, 3))


@given(st.floats(0, 50), st.floats(0, 800), st.sampled_from([1.0, 2.0, 4.5, 9.0]))
def test_a_track_is_off_by_little_of_its_step_and_never_by_much_of_a_pixel(step_px, start_px, pixel_px):
    xy = start_px + np.arange(5)[None, :, None] * np.array([step_px, 0])
    error_px = np.abs(rounded(Tracks(xy, np.ones((1, 5), bool)), pixel_px).xy_px - xy).max()
    assert error_px <= 1.1 * min(pixel_px / 4, max(step_px / 8, pixel_px / 64))


def test_only_the_blocks_with_no_object_and_no_motion_share_a_token():
    xy = np.array([[[10, 10], [10, 10]], [[70, 70], [80, 70]]], np.float32)
    tracks = Tracks(xy, np.ones((2, 2), bool))
    field = MotionField(tracks=tracks, times_s=np.array([0, 5.0]), camera=np.eye(3)[None], width=100, height=100)
    known = {"frames": np.arange(2), "track_ids": np.arange(2), "keyframes": [], "preview": Preview(b"")}
    clip = ExtractedClip(clip_id=0, shot=0, end_s=6, field=field, **known)
    assert with_coarse_scene(TOKENS, clip, 0) is TOKENS  # without a detector, the tokens alone find still objects

    parked = Detections(np.array([[60, 5, 90, 30.0]]), np.array(["car"]), np.ones(1))
    coarse = with_coarse_scene(TOKENS, replace(clip, detections={1: parked}), 0)
    np.testing.assert_array_equal(coarse[:, 2:], TOKENS[:, 2:])
    for block in (np.s_[:2, :2], np.s_[2:, :2]):
        np.testing.assert_allclose(coarse[block], np.broadcast_to(TOKENS[block].mean(axis=(0, 1)), (2, 2, 3)))
