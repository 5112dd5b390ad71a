import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tcam.tracking.grouping import contract
from tcam.types import MotionField, Tracks

from support.patches import segmenter


def test_one_stray_link_does_not_join_two_movers():
    pairs = np.array([[0, 1], [1, 2], [3, 4], [4, 5], [2, 3], [0, 5], [1, 4]])
    groups = contract(7, pairs, np.array([3, 3, 3, 3, 2, -2, -2.0]))
    assert sorted(np.flatnonzero(groups == group).tolist() for group in set(groups)) == [[0, 1, 2], [3, 4, 5], [6]]


@given(
    st.dictionaries(st.tuples(st.integers(0, 9), st.integers(0, 9)).filter(lambda p: p[0] < p[1]), st.integers(-5, 5))
)
def test_no_two_groups_are_left_with_evidence_for_joining(links):
    groups = contract(10, np.array(list(links)).reshape(-1, 2), np.array(list(links.values()), float))
    between = np.zeros((10, 10))
    for (first, second), value in links.items():
        between[groups[first], groups[second]] += value * (groups[first] != groups[second])
    assert (between + between.T <= 0).all()


def test_a_clip_with_no_tracks_has_no_movers():
    tracks = Tracks(np.zeros((0, 1, 2), np.float32), np.zeros((0, 1), bool))
    field = MotionField(tracks=tracks, times_s=np.zeros(1), camera=np.zeros((0, 3, 3)), width=9, height=9)
    assert segmenter().describe(field) is None
