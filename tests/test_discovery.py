import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcam.datasets.descriptions import PHRASES
from tcam.discovery.bank import BUILT_IN_BANK, Motion, parse_bank
from tcam.discovery.entities import Linker
from tcam.discovery.grouping import contract
from tcam.discovery.naming import Namer
from tcam.discovery.selection import select_motions
from tcam.discovery.sightings import Sighting, Statement, View
from tcam.errors import UsageError
from tcam.regions.masks import Region, regions_from_tracks
from tcam.tracking.types import MotionField, Tracks

BANK = parse_bank(BUILT_IN_BANK.read_text(), "built-in")


def test_the_built_in_bank_is_large_and_the_simulator_teaches_all_its_motions():
    assert len(BANK.nouns) >= 300
    assert len(BANK.motions) >= 30
    assert {motion.text for motion in BANK.motions} == set(PHRASES)
    for motion in BANK.motions:
        assert [motion.direction == side for side in ("left", "right")] == [
            side in motion.text for side in ("left", "right")
        ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("subjects: [", "not valid YAML"),
        ("subjects: {animal: {common: {fox: []}}}", "motions"),
        ("subjects: {animal: {common: {fox: [Fox]}}}\nmotions: [{text: moving}]", "listed twice"),
        ("subjects: {}\nmotions: [{text: moving}]", "no subject"),
    ],
)
def test_a_bad_bank_is_refused_with_its_cause(text, cause):
    with pytest.raises(UsageError, match=cause):
        parse_bank(text, "bank.yaml")


def test_a_taxi_takes_its_familys_wording_and_a_ball_does_not():
    [falling] = [motion for motion in BANK.motions if motion.text == "falling"]
    assert (falling.said_of("taxi", "car"), falling.said_of("football", "ball")) == ("moving down", "falling")


def said(**probabilities):
    scores = np.array([probabilities.get(motion.text.replace(" ", "_"), 0.01) for motion in BANK.motions])
    return [BANK.motions[row].text for row in select_motions(BANK.motions, scores, 3)]


def test_selection_prefers_the_telling_phrase_and_drops_its_paraphrases():
    assert said(moving=1, moving_left=0.99, moving_quickly_left=0.8, jumping=0.9) == ["jumping", "moving quickly left"]
    assert said(moving=1, moving_left=0.99, moving_quickly_left=0.55) == ["moving left"]
    assert said(moving=1, moving_left=0.2) == ["moving"]


def test_names_back_off_from_the_specific_word_to_the_general_one_to_something():
    namer = Namer(BANK, np.eye(len(BANK.prompts)), encoder=None)
    nouns = [subject.noun for subject in BANK.nouns] + BANK.scenery

    def like(*words):
        return np.isin(nouns, words).astype(float)

    assert (namer.name(like("swan")).subject, namer.name(like("swan")).category) == ("swan", "animal")
    assert namer.name(like("swan", "goose")).subject == "bird"
    assert namer.name(np.ones(len(nouns))).subject == namer.name(None).subject == "something"
    assert namer.scenery(like("water")) > 0.9 > 0.1 > namer.scenery(like("swan"))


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


def test_a_mask_is_the_area_of_its_tracks_and_its_box_is_in_the_pictures_pixels():
    xy = np.mgrid[10:1280:20, 10:720:20].reshape(2, -1).T.astype(np.float32)
    tracks = Tracks(xy[:, None], np.ones((len(xy), 1), bool))
    field = MotionField(tracks=tracks, times_s=np.zeros(1), camera=np.zeros((0, 3, 3)), width=1280, height=720)
    region = regions_from_tracks(
        field.tracks, field.size, ((xy > (400, 200)) & (xy < (800, 500))).all(axis=1), np.array([0])
    )[0]
    assert region.box_px == pytest.approx((400, 200, 800, 500), abs=6)
    assert region.decode().mean() == pytest.approx(400 * 300 / (1280 * 720), rel=0.05)


def sighting(start_s, x, px_s=50, shot=0, motion="moving right"):
    lefts = [(start_s + step / 10, x + px_s * step / 10) for step in range(20)]
    views = [View(round(10 * at), at, Region("", 1, 1, (left, 0, left + 30, 30), 0.1)) for at, left in lefts]
    statement = Statement(
        said=Motion(text=motion),
        score=0.5,
        track_ids=np.arange(2),
        relevance=np.ones(2),
        views=views,
        end_s=start_s + 2,
    )
    return Sighting(
        shot=shot, statements=[statement], appearance=None, scene_velocity_px_s=np.array([px_s, 0]), speed_px_s=px_s
    )


def spans(*clips):
    linker = Linker("v")
    for sightings in clips:
        linker.link(sightings)
    return [[(each.start_s, each.end_s) for each in entity.expressions] for entity in linker.close(math.inf)]


def test_a_mover_continues_into_the_next_clip_even_if_it_outruns_its_own_box():
    assert spans([sighting(0, 0, px_s=400)], [sighting(2, 800, px_s=400)]) == [[(0, 4)]]


def test_a_change_of_motion_is_a_new_expression_of_the_same_mover():
    assert spans([sighting(0, 0)], [sighting(2, 100, -50, motion="moving left")]) == [[(0, 2), (2, 4)]]


@pytest.mark.parametrize(
    "later", [sighting(2, 400), sighting(2, 100, shot=1), sighting(5, 250)], ids=["place", "cut", "time"]
)
def test_another_mover_is_another_entity(later):
    assert len(spans([sighting(0, 0)], [later])) == 2


def test_only_one_sighting_continues_a_mover():
    assert spans([sighting(0, 0)], [sighting(2, 112), sighting(2, 100)]) == [[(0, 4)], [(2, 4)]]
