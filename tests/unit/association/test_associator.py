import json
import math
from dataclasses import asdict, replace

import numpy as np
import pytest

from tcam.association.associator import Associator
from tcam.association.serialisation import dump_tracklet, load_tracklet
from tcam.association.tracklets import Event, Observation, Tracklet
from tcam.text.bank import Caption, Motion
from tcam.tracking.masks.colours import ColourHistogram
from tcam.tracking.masks.regions import Region


def tracklet(start_s, x, px_s=50, shot=0, motion="moving right", colour=(200, 30, 30), label=None):
    velocity, lefts = np.array([px_s, 0]), [(start_s + step / 10, x + px_s * step / 10) for step in range(20)]
    observations = [
        Observation(
            position=position,
            frame=round(10 * at),
            time_s=at,
            end_s=start_s + (position + 1) / 10,
            box_px=np.array([left, 100, left + 30, 130]),
            region=Region("", 1, 1, (left, 100, left + 30, 130), 0.1),
            track_ids=np.arange(2),
            in_scene_px_s=velocity,
            in_picture_px_s=velocity,
        )
        for position, (at, left) in enumerate(lefts)
    ]
    return Tracklet(
        shot=shot,
        picture=(2000 if label else 600, 300),
        observations=observations,
        relevance={0: 1.0, 1: 1.0},
        histogram=ColourHistogram.of(np.full((1, 8, 8, 3), colour, np.uint8), {0: np.ones((8, 8), np.uint8)}),
        events=[Event(phrase=Motion(text=motion), score=0.5, observations=observations)] if px_s else [],
        labels={label: 1.0} if label else {},
    )


def entities(*clips):
    associator = Associator("v")
    for tracklets in clips:
        for each, entity in associator.assign(tracklets):
            associator.add(entity, each)
    return [entity for entity in associator.close(math.inf) if entity.entity_id]


def spans(*clips):
    return [[(each.start_s, each.end_s) for each in entity.expressions] for entity in entities(*clips)]


def person(start_s, x, px_s=50, **more):
    return tracklet(start_s, x, px_s, **{"label": "person", "colour": (40, 40, 40)} | more)


def test_a_mover_continues_into_the_next_clip_even_if_it_outruns_its_own_box():
    assert spans([tracklet(0, 0, px_s=400)], [tracklet(2, 800, px_s=400)]) == [[(0, 4)]]


def test_a_change_of_motion_is_a_new_expression_of_the_same_mover():
    assert spans([tracklet(0, 0)], [tracklet(2, 100, -50, motion="moving left")]) == [[(0, 2), (2, 4)]]


@pytest.mark.parametrize(
    "later",
    [tracklet(2, 500), tracklet(2, 100, shot=1, colour=(30, 30, 200)), tracklet(40, 100)],
    ids=["place", "looks", "time"],
)
def test_another_mover_is_another_entity(later):
    assert len(spans([tracklet(0, 0)], [later])) == 2


def test_after_a_cut_a_mover_is_known_again_unless_it_has_a_double():
    assert spans([tracklet(0, 0)], [tracklet(2, 400, shot=1)]) == [[(0, 2), (2, 4)]]
    assert len(spans([tracklet(0, 0), tracklet(0, 300)], [tracklet(2, 400, shot=1)])) == 3
    assert len(spans([tracklet(0, 0)], [tracklet(2, 100, shot=1), tracklet(2, 400, shot=1)])) == 3


def test_only_one_sighting_continues_a_mover():
    assert spans([tracklet(0, 0)], [tracklet(2, 112), tracklet(2, 100)]) == [[(0, 4)], [(2, 4)]]


def test_look_alikes_that_cross_while_hidden_keep_their_ways():
    found = entities([person(0, 300), person(0, 550, -50)], [person(3, 400, -50), person(3, 450)])
    assert [entity.recent[-1].box_px[0] for entity in found] == [pytest.approx(545), pytest.approx(305)]


def test_colours_decide_between_two_that_fit_alike():
    red, blue = {"colour": (200, 30, 30)}, {"colour": (30, 30, 200)}
    found = entities([person(0, 300, **red), person(0, 310, **blue)], [person(3, 450, **blue), person(3, 460, **red)])
    assert [entity.histogram.name for entity in found] == ["red", "blue"]


def test_the_assignment_is_the_best_for_all_and_not_for_the_nearest_pair():
    assert len(entities([person(0, 300), person(0, 320)], [person(2, 412), person(2, 440)])) == 2


def test_a_parked_car_is_no_entity_until_it_drives_off_and_then_has_been_there_all_along():
    parked = [[tracklet(start_s, 300, 0, label="car")] for start_s in (0, 2)]
    assert entities(*parked) == []
    [car] = entities(*parked, [tracklet(4, 300, 30, label="car")])
    assert car.unwritten[0].time_s == 0


def test_an_object_keeps_its_identity_through_a_long_stop():
    waiting = [[person(start_s, 400, 0)] for start_s in range(2, 100, 2)]
    assert len(entities([person(0, 340, 30)], *waiting, [person(100, 400, 30)])) == 1


def test_one_that_comes_in_where_another_has_left_is_new():
    assert len(entities([person(0, 1890)], [person(5, 1985, -50)])) == 2


def test_a_detected_object_goes_on_as_one_that_only_its_motion_shows():
    [found] = entities([person(0, 300)], [person(2, 400, label=None)], [person(4, 500)])
    assert found.label == "person"


def test_a_tracklet_comes_back_from_json():
    found = tracklet(0, 0)
    sentence = Event(
        phrase=Caption("a car", "car", None, "", None), score=np.float32(0.25), observations=found.observations[2:5]
    )
    found = replace(found, appearance=np.arange(3, dtype=np.float32) / 3, events=[*found.events, sentence])
    back = load_tracklet(json.loads(json.dumps(dump_tracklet(found))))
    np.testing.assert_equal(asdict(back), asdict(found))
    assert (back.appearance.dtype, back.events[1].observations[0] is back.observations[2]) == (np.float32, True)
