import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tcam.models.points.boxes import BoxPropagator
from tcam.types import MotionField, Tracks

POSITION = st.integers(0, 7)


@given(POSITION, st.lists(POSITION, min_size=2, max_size=5))
def test_a_carried_box_does_not_depend_on_what_was_asked_before(start, stops):
    rng, box = np.random.default_rng(0), np.array([30.0, 30, 70, 70])
    xy = rng.uniform(0, 100, (300, 1, 2)) + rng.normal(1, 1, (300, 8, 2)).cumsum(axis=1)
    tracks, camera = Tracks(xy, rng.random((300, 8)) > 0.3), np.tile(np.eye(3), (7, 1, 1))
    field = MotionField(tracks=tracks, times_s=np.arange(8) / 12, camera=camera, width=100, height=100)
    used = BoxPropagator(field, moving := np.ones(300, bool))
    for stop in stops:
        path = used.by_tracks(box, start, stop)
        assert len(path) == abs(stop - start) + 1
        np.testing.assert_array_equal(path, BoxPropagator(field, moving).by_tracks(box, start, stop))
