"""Captions on a rendered frame."""

import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tcam.export.overlay import Overlay, draw, mover_colour

BLACK = np.zeros((270, 480, 3), np.uint8)


def mover_at(number, x, y):
    mask = np.zeros(BLACK.shape[:2], bool)
    mask[y, x] = True
    return Overlay(colour=mover_colour(number), mask=mask, trails=[], captions=["car moving left"])


def area_of(picture, mover):
    return cv2.countNonZero(cv2.inRange(picture, mover.colour, mover.colour))


@given(st.sampled_from([0, 120, 249]), st.lists(st.tuples(st.integers(200, 280), st.integers(0, 20)), max_size=6))
def test_no_caption_hides_another_in_a_crowd(top, places):
    movers = [mover_at(number, x, top + y) for number, (x, y) in enumerate(places)]
    crowd = draw(BLACK, movers)
    for mover in movers:
        assert area_of(crowd, mover) > 0.95 * area_of(draw(BLACK, [mover]), mover)
