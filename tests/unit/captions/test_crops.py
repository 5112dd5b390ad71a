from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcam.captioning.crops import Cropper, following_cuts
from tcam.errors import BadVideoError
from tcam.tracking.views import APART_S, VIEWS, best_views
from tcam.video.jpeg import decode_jpeg

from support.people import person_clip


class RedSource:
    has_source = True

    def __init__(self):
        self.passes = 0

    def cut(self, cuts):
        self.passes += 1
        return [np.full((50, 50, 3), (255, 0, 0), np.uint8) for _ in cuts]


class DamagedSource(RedSource):
    def cut(self, cuts):
        raise BadVideoError("no such frame")


def seen_best_at(*positions, **track):
    clip, instance = person_clip("walk", 0)
    times_s = clip.field.times_s[list(positions)].tolist()
    return clip, replace(instance, track=replace(instance.track, view_times_s=times_s, **track))


def test_all_objects_get_their_crops_in_one_pass_over_the_source():
    clip, instance = seen_best_at(9, 2)
    source = RedSource()
    first, second = Cropper(source, {}).with_pictures(clip, [instance, instance])
    assert source.passes == 1
    assert [crop.position for crop in first.crops] == [crop.position for crop in second.crops] == [2, 9]
    for crop in first.crops:
        x0, y0, x1, y1 = crop.window_px
        box_px = instance.boxes_px[crop.position].clip(0, np.tile(clip.field.size, 2))
        assert x0 <= box_px[0] < box_px[2] <= x1
        assert y0 <= box_px[1] < box_px[3] <= y1
        assert crop.from_source
        assert decode_jpeg(crop.jpeg).mean(axis=(0, 1)) == pytest.approx((255, 0, 0), abs=2)


def test_a_stored_crop_needs_no_source():
    clip, instance = seen_best_at(3)
    [crop] = Cropper(RedSource(), {}).with_pictures(clip, [instance])[0].crops
    known = {(clip.frames[3], crop.window_px): crop.jpeg}
    [again] = Cropper(None, known).with_pictures(clip, [instance])[0].crops
    assert (again.jpeg, again.from_source) == (crop.jpeg, True)


@pytest.mark.parametrize("source", [None, DamagedSource()], ids=["gone", "damaged"])
def test_the_preview_stands_in_for_the_source_and_the_crop_says_so(source):
    clip, instance = seen_best_at(3)
    [crop] = Cropper(source, {}).with_pictures(clip, [instance])[0].crops
    x0, y0, x1, y1 = crop.window_px
    assert not crop.from_source
    assert decode_jpeg(crop.jpeg).mean() == pytest.approx(clip.preview.images[3][y0:y1, x0:x1].mean(), abs=3)


def test_a_still_object_costs_no_decoding():
    clip, instance = seen_best_at(3, moving_probability=0.2)
    source = RedSource()
    assert Cropper(source, {}).with_pictures(clip, [instance])[0].crops == []
    assert source.passes == 0


def test_close_ups_do_not_shake_with_the_box():
    clip, instance = person_clip("still", 0)
    shaking = {at: np.array([100, 60, 140, 160]) + 10 * (at % 2) for at in instance.boxes_px}
    lefts = [cut.window[0] for cut in following_cuts(clip, replace(instance, boxes_px=shaking)).values()]
    assert np.abs(np.diff(lefts)).max() * clip.field.width < 4


@given(st.lists(st.tuples(st.floats(0, 20), st.floats(0.01, 100)), min_size=1, max_size=30))
def test_the_views_are_few_and_apart_and_the_clearest_comes_first(views):
    chosen = best_views(views)
    assert len(chosen) <= VIEWS
    assert chosen[0][1] == max(clarity for _, clarity in views)
    assert all(abs(first[0] - second[0]) >= APART_S for first, second in combinations(chosen, 2))
    assert best_views(chosen) == chosen
