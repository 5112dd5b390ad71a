"""From relevance to masks and spans."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcam.models.motion.appearance import patch_of_track
from tcam.paper.outputs import best_span, region_on, relevant_above, tracks_at
from tcam.tracking.masks.from_tracks import outline
from tcam.tracking.masks.refiners import as_tracked
from tcam.tracking.masks.regions import Region

from support.labelled import SQUARE_TRACKS, box_at, square_clip


def test_the_threshold_lies_between_background_and_peak_at_any_level():
    for low, high in ((0.01, 0.22), (0.7, 0.95)):
        assert relevant_above(np.array([low] * 97 + [high] * 3)) == pytest.approx((low + high) / 2)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=12))
def test_no_span_gains_more_than_the_best(values):
    gains, span = np.array(values) - max(values) / 2, best_span(np.array(values))
    assert len(span)
    assert gains[span].sum() == pytest.approx(max(gains[a:b].sum() for b in range(len(gains) + 1) for a in range(b)))


def test_tracks_run_on_between_and_after_the_tracked_frames():
    tracks = tracks_at(square_clip([0, 4, 8]), np.arange(12))
    assert tracks.xy_px[0, :, 0].tolist() == [22 + 2 * frame for frame in range(12)]
    assert tracks.visible[SQUARE_TRACKS].all()


def test_a_mask_runs_on_between_and_after_the_tracked_frames():
    clip = square_clip([0, 4, 8])
    regions = as_tracked(clip, outline(clip, SQUARE_TRACKS, np.arange(3)), {})
    for frame in range(12):
        assert region_on(clip, SQUARE_TRACKS, regions, frame).box_px == pytest.approx(box_at(frame), abs=1)


def test_a_track_that_misses_the_keyframe_looks_like_its_neighbour():
    clip = square_clip(range(0, 80, 8))
    clip.field.tracks.visible[55, :-2] = False
    patches = patch_of_track(clip.field, clip.keyframes)
    assert patches[55] == patches[54] == 1 * 4 + 0  # where the square was, far from where it is


def test_a_regions_box_is_in_the_pictures_pixels():
    mask = np.zeros((240, 427), np.uint8)
    mask[60:120, 100:200] = 1
    region = Region.of(mask, (854, 480))
    assert (region.box_px, region.area) == ((200, 120, 400, 240), mask.mean())
    np.testing.assert_array_equal(region.decode(), mask)
