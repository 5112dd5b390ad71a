import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tcam.stages.compacting import SCENE_TOKENS, TOKENS, merged_tokens, rounded
from tcam.types import Detections, ExtractedClip, MotionField, Preview, Tracks

PATCHES = np.random.default_rng(0).random((14, 14, 3))


@given(st.floats(0, 50), st.floats(0, 800), st.sampled_from([1.0, 2.0, 4.5, 9.0]))
def test_a_track_is_off_by_little_of_its_step_and_never_by_much_of_a_pixel(step_px, start_px, pixel_px):
    xy = start_px + np.arange(5)[None, :, None] * np.array([step_px, 0])
    error_px = np.abs(rounded(Tracks(xy, np.ones((1, 5), bool)), pixel_px).xy_px - xy).max()
    assert error_px <= 1.1 * min(pixel_px / 4, max(step_px / 8, pixel_px / 64))


def clip_with(*box_px):
    """Something also moves in the patch (9, 9)."""
    tracks = Tracks(np.array([[[10, 10], [10, 10]], [[95, 95], [105, 95]]], np.float32), np.ones((2, 2), bool))
    field = MotionField(tracks=tracks, times_s=np.array([0, 5.0]), camera=np.eye(3)[None], width=140, height=140)
    known = {"frames": np.arange(2), "track_ids": np.arange(2), "keyframes": [], "preview": Preview(b"")}
    found = {1: Detections(np.array([box_px], float), np.array(["car"]), np.ones(1))} if box_px else {}
    return ExtractedClip(clip_id=0, shot=0, end_s=6, field=field, detections=found, **known)


def count_different(tokens):
    return len(np.unique(tokens.reshape(-1, 3).round(9), axis=0))


def test_small_objects_and_movers_keep_their_tokens_and_the_scene_shares_a_few():
    merged, own = merged_tokens(PATCHES, clip_with(61, 1, 89, 39), 0), np.zeros((14, 14), bool)
    own[:4, 6:9] = own[9, 9] = True
    np.testing.assert_array_equal(merged[own], PATCHES[own])
    assert count_different(merged[~own]) == SCENE_TOKENS


@given(st.integers(1, 139), st.integers(1, 139))
def test_few_tokens_are_left_and_each_is_the_mean_of_patches_that_look_alike(width_px, height_px):
    merged = merged_tokens(PATCHES, clip_with(0, 0, width_px, height_px), 0)
    assert count_different(merged) <= TOKENS
    np.testing.assert_allclose(merged.mean(axis=(0, 1)), PATCHES.mean(axis=(0, 1)))
    assert (merged - PATCHES).std() < PATCHES.std() / 2


def test_without_a_detector_no_tokens_merge_since_they_alone_find_still_objects():
    assert merged_tokens(PATCHES, clip_with(), 0) is PATCHES
