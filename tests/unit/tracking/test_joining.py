"""The matcher, and what it makes of the pieces of a video's chunks."""

import json
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcam.tracking.joining import join
from tcam.tracking.matching import assign, end_of_boxes
from tcam.tracking.pieces import Piece

GREY, RED, BLUE = np.eye(3)


def piece(start_s, x, px_s=50, seconds=2, shot=0, colours=GREY, labels=None, mount=None, logits=None):
    times_s = start_s + np.arange(10 * seconds) / 10
    boxes_px = np.array([x, 100, x + 30, 130]) + (times_s - start_s)[:, None] * [px_s, 0, px_s, 0]
    return Piece(
        shot=shot,
        start=end_of_boxes(times_s, boxes_px, 0.9, "person", colours),
        end=end_of_boxes(times_s[::-1], boxes_px[::-1], 0.9, "person", colours),
        labels={"person": 8.0} if labels is None else labels,
        movement_logits=logits or [4.0 if px_s else -4.0],
        mount=mount,
        views=[(start_s, float(x))],
    )


def numbers(*chunks):
    return [[track.number for track in tracks] for tracks in join(chunks)]


def test_an_object_keeps_its_best_views_of_all_chunks():
    chunks = [[piece(2 * number, 300 + 100 * number)] for number in range(4)]
    assert [tracks[0].view_times_s for tracks in join(chunks)] == 4 * [[6, 4, 2]]


def test_a_mover_goes_on_into_the_next_chunk_even_if_it_outruns_its_own_box():
    assert numbers([piece(0, 0, px_s=400)], [piece(2, 800, px_s=400)]) == [[0], [0]]


@pytest.mark.parametrize("later", [piece(2, 500), piece(2, 100, shot=1), piece(40, 100)], ids=["place", "cut", "time"])
def test_another_mover_is_another_object(later):
    assert numbers([piece(0, 0)], [later]) == [[0], [1]]


def test_only_the_best_piece_continues_a_mover():
    assert numbers([piece(0, 0)], [piece(2, 106), piece(2, 100)]) == [[0], [1, 0]]


def test_look_alikes_that_cross_while_hidden_keep_their_ways():
    assert numbers([piece(0, 300), piece(0, 550, -50)], [piece(3, 400, -50), piece(3, 450)]) == [[0, 1], [1, 0]]


def test_colours_decide_between_two_that_fit_alike():
    before = [piece(0, 300, colours=RED), piece(0, 306, colours=BLUE)]
    assert numbers(before, [piece(3, 450, colours=BLUE), piece(3, 456, colours=RED)]) == [[0, 1], [1, 0]]


def test_one_that_comes_in_where_another_has_left_is_new():
    assert numbers([piece(0, 1890)], [piece(5, 1985, -50)]) == [[0], [1]]


def test_the_next_one_in_a_lane_is_new():
    assert numbers([piece(0, 0, px_s=200)], [piece(3, 0, px_s=200)]) == [[0], [1]]


def test_a_car_that_drives_off_after_a_long_wait_has_been_a_mover_all_along():
    parked = [[piece(start_s, 300, 0, seconds=20)] for start_s in range(0, 200, 20)]
    assert not join(parked)[0][0].is_mover
    tracks = [track for [track] in join([*parked, [piece(200, 300, 30)]])]
    assert tracks == [tracks[0]] * 11
    assert (tracks[0].is_mover, tracks[0].end_s) == (True, pytest.approx(201.9))


def test_one_doubtful_clip_in_a_long_wait_makes_no_mover():
    assert not join([[piece(0, 300, 0, seconds=20, logits=[-4.0] * 4 + [1.0])]])[0][0].is_mover


def test_an_object_at_rest_may_be_hidden_for_longer_than_one_that_moves():
    assert numbers([piece(0, 300, 0)], [], [piece(60, 300, 0)]) == [[0], [], [0]]
    assert numbers([piece(0, 0)], [], [piece(60, 3000)]) == [[0], [], [1]]


def test_the_whole_track_votes_on_its_class():
    chunks = [[piece(0, 0, labels={"bird": 1.0})], [piece(2, 100, labels={})], [piece(4, 200)]]
    assert [track.labels for [track] in join(chunks)] == [{"bird": 1.0, "person": 8.0}] * 3


def test_movers_are_numbered_as_they_appear_and_before_the_still_objects():
    assert numbers([piece(0, 900, 0), piece(1, 0), piece(0, 400)]) == [[2, 1, 0]]


def test_a_passenger_moves_with_its_vehicle_and_one_who_soon_gets_off_is_not_carried():
    bus = piece(0, 0, labels={"bus": 8.0})
    [[vehicle, passenger]] = join([[bus, piece(0, 10, mount=0, logits=[-2.0])]])
    assert (passenger.is_mover, passenger.carried_by) == (True, vehicle.number)
    [[_, walker], _] = join([[piece(0, 900), piece(0, 10, mount=0)], [piece(2, 110, seconds=9)]])
    assert walker.carried_by is None


def test_a_piece_comes_back_from_json():
    chunks = [[piece(0, 0), piece(0, 400, mount=0)], [piece(2, 100)]]
    staged = json.loads(json.dumps([[one.as_json() for one in pieces] for pieces in chunks]))
    assert join([list(map(Piece.from_json, values)) for values in staged]) == join(chunks)


@given(st.lists(st.integers(-3, 9), min_size=16, max_size=16))
def test_the_links_that_are_made_are_the_likeliest_set(values):
    logits = np.reshape(values, (4, 4)).astype(float)
    rows, columns = np.indices((4, 4)).reshape(2, -1)
    links = assign(rows, columns, logits.ravel())
    best = max(logits.clip(0)[range(4), order].sum() for order in permutations(range(4)))
    assert sum(logits[link] for link in links) == best
    assert len({row for row, _ in links}) == len({column for _, column in links}) == len(links)
