import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcam.association.paths import _Run, steadied

TIMES_S = np.arange(120) / 12
STRAIGHT = np.array([10, 20, 40, 100]) + TIMES_S[:, None] * (30, 5, 31, 8)


def test_jitter_goes_and_a_straight_path_stays_to_its_ends():
    np.testing.assert_allclose(steadied(TIMES_S, STRAIGHT), STRAIGHT, atol=1e-3)
    noise = np.random.default_rng(0).normal(0, 2, (20, 4)).repeat(6, axis=0)
    assert (steadied(TIMES_S, STRAIGHT + noise) - STRAIGHT).std() < 0.65 * noise.std()


def test_a_jump_stays_a_jump():
    jumping = STRAIGHT - 90 * (np.abs(TIMES_S - 5) < 0.3)[:, None] * (0, 1, 0, 1)
    assert (STRAIGHT - steadied(TIMES_S, jumping))[60, 3] > 65


@given(st.lists(st.integers(0, 120), max_size=6))
def test_where_clips_end_changes_no_box(ends):
    noisy, run, taken = STRAIGHT + np.random.default_rng(0).normal(0, 2, STRAIGHT.shape), _Run(), []
    for frames in np.split(np.arange(120), sorted(ends)):
        run.boxes += [(frame, TIMES_S[frame], noisy[frame]) for frame in frames]
        taken += run.take(ends=False)
    frames, _, boxes_px = zip(*taken, *run.take(ends=True), strict=True)
    assert frames == tuple(range(120))
    assert np.array(boxes_px) == pytest.approx(steadied(TIMES_S, noisy), abs=0.05)
