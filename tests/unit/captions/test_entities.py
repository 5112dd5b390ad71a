import json
from dataclasses import asdict, replace
from types import SimpleNamespace

import numpy as np

from tcam.captioning.colours import Colours
from tcam.captioning.entities import Entity
from tcam.captioning.serialisation import dump_sighting, load_sighting
from tcam.captioning.sightings import Event, Observation, Sighting
from tcam.paper.linking import SentenceLinker
from tcam.stages.rows import BoxRows
from tcam.text.bank import Caption, Motion
from tcam.tracking.masks.regions import Region
from tcam.types import ObjectTrack

TRACK = ObjectTrack(number=0, labels={"car": 3.0}, moving_probability=0.9, end_s=4.0)


def sighting(start_s, x, px_s=50, motion="moving right", track=TRACK, shot=0):
    observations = []
    for step in range(20):
        left = x + px_s * step / 10
        observations.append(
            Observation(
                position=step,
                frame=10 * start_s + step,
                time_s=start_s + step / 10,
                end_s=start_s + (step + 1) / 10,
                box_px=np.array([left, 100, left + 30, 130]),
                region=Region("", 1, 1, (left, 100, left + 30, 130), 0.1),
                track_ids=np.arange(2),
                in_scene_px_s=np.array([px_s, 0.0]),
            )
        )
    return Sighting(
        track=track,
        shot=shot,
        observations=observations,
        relevance={0: 1.0, 1: 1.0},
        colours=Colours(np.arange(11.0)),
        events=[Event(phrase=Motion(text=motion), score=0.5, observations=observations)],
    )


def spans(*sightings):
    entity = Entity("v-0", sightings[0])
    for seen in sightings:
        entity.add(seen, np.ones(2))
    return [(expression.start_s, expression.end_s) for expression in entity.expressions]


def test_a_motion_that_goes_on_into_the_next_clip_is_one_expression():
    assert spans(sighting(0, 0), sighting(2, 100)) == [(0, 4)]


def test_a_change_of_motion_is_a_new_expression():
    assert spans(sighting(0, 0), sighting(2, 100, -50, motion="moving left")) == [(0, 2), (2, 4)]


def test_the_frames_on_which_an_entity_was_hidden_get_boxes_on_the_straight_line():
    rows = BoxRows({"video_id": "v"})
    rows.add_clip(SimpleNamespace(frames=np.arange(50), field=SimpleNamespace(times_s=np.arange(50) / 10)))
    entity = Entity("v-0", sighting(0, 0))
    found = []
    for seen in (sighting(0, 0), sighting(3, 150)):
        found += rows.leading_to(entity, seen)
        entity.add(seen, np.ones(2))
    assert [row["frame"] for row in found] == list(range(50))
    np.testing.assert_allclose([row["x0"] for row in found], 5 * np.arange(50))


def test_what_only_a_sentence_marks_out_is_followed_from_clip_to_clip_but_not_over_a_cut():
    linker = SentenceLinker(first_number=5)
    assert list(linker.numbered([sighting(0, 0, track=None)])) == [5]
    assert list(linker.numbered([sighting(2, 600, track=None), sighting(2, 100, track=None)])) == [6, 5]
    assert list(linker.numbered([sighting(4, 200, track=None, shot=1)])) == [7]


def test_a_sighting_comes_back_from_json():
    found = sighting(0, 0)
    sentence = Event(phrase=Caption("a car", "car", None, "", None), score=0.25, observations=found.observations[2:5])
    found = replace(found, appearance=np.arange(3, dtype=np.float32) / 3, events=[*found.events, sentence])
    back = load_sighting(json.loads(json.dumps(dump_sighting(found))))
    np.testing.assert_equal(asdict(back), asdict(found))
    assert back.appearance.dtype == np.float32
    assert back.events[1].observations[0] is back.observations[2]
