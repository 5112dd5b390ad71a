"""The shipped body network on simulated people, with an encoder that sees whatever a test dictates."""

from dataclasses import replace
from itertools import islice, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcam.captioning.actions.evidence import EvidenceGatherer
from tcam.captioning.actions.recogniser import ActionRecogniser, best_path
from tcam.captioning.box_path import BoxPath
from tcam.captioning.classifier import Name
from tcam.models.motion.header import ModelFile
from tcam.stages.model_files import load_model
from tcam.text.bank import Action, built_in_bank
from tcam.types import Instance

from support.people import person_clip

BANK = built_in_bank().with_actions([Action(text="knitting", of=["person"])])
PERSON, DOG = Name("person", "person", "person"), Name("dog", "dog", "animal")


class Seeing:
    """Each picture of the bank has its own axis. As to a real encoder, everybody looks a little as if standing."""

    def __init__(self, picture=None):
        likeness = 0.04 * np.isin(BANK.pictures, ["a person standing"]) + 0.11 * np.isin(BANK.pictures, [picture])
        self.embedding = np.append(likeness, 1)

    def encode_images(self, images):
        return np.tile(self.embedding, (len(images), 1)), None


class Watching:
    def __init__(self, picture):
        self.picture = picture
        self.times_asked = 0

    def cosines(self, frames, texts):
        self.times_asked += 1
        return 0.12 * np.isin(texts, [self.picture])


def recognised(clip, instance, picture=None, name=PERSON, video_encoder=None):
    model = load_model(ModelFile.starter_actions())
    encoder = Seeing(picture)
    embeddings = np.eye(len(BANK.pictures) + 1)[:-1]
    recogniser = ActionRecogniser(EvidenceGatherer(model, encoder, "cpu"), BANK, embeddings, video_encoder)
    return recogniser.recognise(clip, replace(instance, appearance=encoder.embedding), name)


def said(*arguments, **options):
    return [span.action.text for span in recognised(*arguments, **options).spans]


@pytest.mark.parametrize(
    ("movement", "action"),
    [("walk", "walking"), ("jump", "jumping"), ("wave", "waving"), ("bend", "bending down"), ("fall", "falling")],
)
def test_tracks_alone_tell_what_a_body_does(movement, action):
    recognised_seeds = (seed for seed in range(5) if action in said(*person_clip(movement, seed)))
    assert len(list(islice(recognised_seeds, 3))) == 3


def test_played_backwards_sitting_down_is_standing_up():
    answers = [[said(*person_clip("sit", seed, way)) for way in (1, -1)] for seed in range(8)]
    backwards = [back for forth, back in answers if "sitting down" in forth]
    assert len(backwards) >= 4
    assert np.mean([each == ["standing up"] for each in backwards]) >= 0.7


def test_the_picture_tells_an_action_that_a_user_has_added_and_without_it_nothing_is_made_up():
    clip, instance = person_clip("other", 0)
    assert said(clip, instance, "a person knitting") == ["knitting"]
    assert "knitting" not in said(clip, instance)


def test_the_video_tells_an_action_that_no_single_picture_shows():
    clip, instance = person_clip("other", 0)
    assert said(clip, instance, video_encoder=Watching("a person knitting")) == ["knitting"]


def test_the_video_encoder_is_not_spent_on_a_plain_walker_or_on_a_car():
    watching = Watching("a person knitting")
    assert said(*person_clip("walk", 0), "a person walking", video_encoder=watching) == ["walking"]
    assert said(*person_clip("walk", 0), name=Name("car", "car", "vehicle"), video_encoder=watching) == ["driving"]
    assert watching.times_asked == 0


def test_a_rider_does_not_walk():
    clip, instance = person_clip("walk", 0)
    rider = replace(instance, track=replace(instance.track, carried_by=1))
    assert said(clip, instance, "a person walking") == ["walking"]
    assert "walking" not in said(clip, rider, "a person walking")


def test_a_person_who_stands_still_does_nothing():
    people = (person_clip("still", seed) for seed in range(5))
    assert [said(clip, replace(instance, moves=False)) for clip, instance in people] == [[]] * 5


def test_the_scores_cover_the_objects_time_once_and_are_probabilities():
    clip, instance = person_clip("bend", 1)
    scores = recognised(clip, instance).scores
    times_s = clip.field.times_s.tolist()
    assert [time_s for own in scores for time_s in times_s if own.first_s <= time_s <= own.last_s] == times_s
    for chances in (list(each.probabilities.values()) for each in scores):
        assert chances == sorted(chances, reverse=True)
        assert 0.5 < sum(chances) <= 1.001


def test_an_animals_gait_needs_both_the_picture_and_the_speed():
    clip, instance = person_clip("still", 0)

    def gait(picture, sides_per_s):
        path = {at: np.array([0, 0, 20, 20]) + 20 * sides_per_s * t * np.array([1, 0, 1, 0]) for at, t in times}
        return said(clip, replace(instance, boxes_px=path), picture, DOG)

    times = list(enumerate(clip.field.times_s))
    assert [gait("an animal on foot", speed) for speed in (1, 3)] == [["walking"], ["running"]]
    assert gait("an animal swimming in water", 1) == ["swimming"]


def test_what_comes_straight_on_travels_in_depth_although_it_drifts_outward():
    clip, _ = person_clip("still", 0)
    distances, middle = np.linspace(12, 6, len(clip.frames)), np.divide(clip.field.size, 2)
    path = {at: np.tile(middle, 2) + 144 * np.array([1.5, 0, 2.5, 1]) / each for at, each in enumerate(distances)}
    instance = Instance.of(clip, np.zeros(0, int), {}, boxes_px=path)
    across, nearer = BoxPath.of(
        replace(clip, field=replace(clip.field, camera=0 * clip.field.camera + np.eye(3))), instance
    ).travel_sides
    assert (across, nearer) == pytest.approx((0, 5), abs=0.6)


@given(st.integers(0, 2**32), st.floats(0, 3))
def test_the_best_path_is_the_best_of_all(seed, cost):
    values = np.random.default_rng(seed).normal(size=(5, 3))

    def total(path):
        return values[range(5), path].sum() - cost * np.count_nonzero(np.diff(path))

    assert total(best_path(values, cost)) == pytest.approx(max(map(total, product(range(3), repeat=5))))


def test_an_action_is_not_said_of_a_time_that_is_too_long_for_it(monkeypatch):
    clip, instance = next(each for seed in range(8) if "sitting down" in said(*(each := person_clip("sit", seed))))
    brief = [each.model_copy(update={"longest_s": 0.2}) for each in BANK.actions]
    monkeypatch.setitem(globals(), "BANK", BANK.model_copy(update={"actions": brief}))
    assert said(clip, instance) == []


def crops_of(path, moves=True, is_person=False, seconds=4):
    """`path` gives the box at a time, or None. The picture is that of a person who stands."""
    clip, instance = person_clip("still", 0)
    times_s = np.linspace(0, seconds, len(clip.frames))
    clip = replace(clip, field=replace(clip.field, times_s=times_s))
    boxes_px = {at: np.array(path(each), float) for at, each in enumerate(times_s) if path(each)}
    instance = replace(instance, boxes_px=boxes_px, moves=moves, appearance=Seeing().embedding)
    evidence = EvidenceGatherer(load_model(ModelFile.starter_actions()), Seeing(), "cpu").gather(
        clip, instance, is_person
    )
    return len(evidence.views) * evidence.is_cropped


def test_an_object_gets_a_second_crop_only_if_its_pose_changes_and_none_for_a_glimpse():
    assert crops_of(lambda t: [0, 0, 50, 100]) == 1
    assert crops_of(lambda t: [0, 0, 50, 100] if t < 2 else [0, 50, 100, 100]) == 2
    assert crops_of(lambda t: [0, 0, 50, 100] if t < 0.8 else None) == 0


@pytest.mark.parametrize(("probability", "expected"), [(0.6, ["knitting"]), (0.5, [])])
def test_a_winner_is_said_only_if_it_is_clearly_more_likely_right_than_wrong(monkeypatch, probability, expected):
    def logits(recogniser, evidence, actions, name):
        known = {"knitting": probability, "sweeping": 0.3, "moving": 0.7 - probability}
        return np.tile(np.log([known.get(action.text, 1e-9) for action in actions]), (len(evidence.view_rows), 1))

    monkeypatch.setattr(ActionRecogniser, "logits", logits)
    assert said(*person_clip("still", 0)) == expected
