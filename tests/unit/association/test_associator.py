import json
import math
from dataclasses import asdict, replace

import numpy as np
import pytest

from tcam.association.associator import Associator
from tcam.association.serialisation import dump_tracklet, load_tracklet
from tcam.association.tracklets import Detection, Event, Tracklet
from tcam.masks.colours import ColourHistogram
from tcam.masks.regions import Region
from tcam.text.bank import Caption, Motion


def tracklet(start_s, x, px_s=50, shot=0, motion="moving right", colour=(200, 30, 30)):
    velocity, lefts = np.array([px_s, 0]), [(start_s + step / 10, x + px_s * step / 10) for step in range(20)]
    detections = [
        Detection(
            position=position,
            frame=round(10 * at),
            time_s=at,
            end_s=start_s + (position + 1) / 10,
            region=Region("", 1, 1, (left, 0, left + 30, 30), 0.1),
            track_ids=np.arange(2),
            in_scene_px_s=velocity,
            in_picture_px_s=velocity,
        )
        for position, (at, left) in enumerate(lefts)
    ]
    return Tracklet(
        shot=shot,
        picture=(600, 300),
        detections=detections,
        relevance={0: 1.0, 1: 1.0},
        histogram=ColourHistogram.of(np.full((1, 8, 8, 3), colour, np.uint8), {0: np.ones((8, 8), np.uint8)}),
        events=[Event(phrase=Motion(text=motion), score=0.5, detections=detections)],
    )


def spans(*clips):
    associator = Associator("v")
    for tracklets in clips:
        associator.associate(tracklets)
    return [[(each.start_s, each.end_s) for each in entity.expressions] for entity in associator.close(math.inf)]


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


def test_a_tracklet_comes_back_from_json():
    found = tracklet(0, 0)
    sentence = Event(
        phrase=Caption("a car", "car", None, "", None), score=np.float32(0.25), detections=found.detections[2:5]
    )
    found = replace(found, appearance=np.arange(3, dtype=np.float32) / 3, events=[*found.events, sentence])
    back = load_tracklet(json.loads(json.dumps(dump_tracklet(found))))
    np.testing.assert_equal(asdict(back), asdict(found))
    assert (back.appearance.dtype, back.events[1].detections[0] is back.detections[2]) == (np.float32, True)
