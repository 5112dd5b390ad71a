import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcam.datasets.descriptions import PARAPHRASES
from tcam.discovery.bank import BUILT_IN_BANK, Motion, parse_bank
from tcam.discovery.colours import Palette
from tcam.discovery.grouping import contract
from tcam.discovery.linking import Linker
from tcam.discovery.naming import Name, Namer
from tcam.discovery.phases import split_into_phases
from tcam.discovery.selection import select_motions
from tcam.discovery.sightings import Sighting, Statement, View
from tcam.errors import UsageError
from tcam.regions.masks import Region

BANK = parse_bank(BUILT_IN_BANK.read_text(), "built-in")


def test_the_built_in_bank_is_large_and_the_simulator_teaches_all_its_motions():
    assert len(BANK.nouns) >= 300
    assert len(BANK.motions) >= 30
    assert sorted(
        phrase for motion in BANK.motions for phrase, ways in PARAPHRASES.items() if motion.text in ways
    ) == sorted(PARAPHRASES)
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
    assert said(moving=1, moving_left=0.99, moving_quickly_to_the_left=0.8, jumping=0.9) == [
        "jumping",
        "moving quickly to the left",
    ]
    assert said(moving=1, moving_left=0.99, moving_quickly_to_the_left=0.55) == ["moving left"]
    assert said(moving=1, moving_left=0.2) == ["moving"]


def test_names_back_off_from_the_specific_word_to_the_general_one_to_something():
    namer = Namer(BANK, np.eye(len(BANK.prompts)))
    nouns = [subject.noun for subject in BANK.nouns] + BANK.scenery + BANK.doings

    def like(*words):
        return np.isin(nouns, words).astype(float)

    assert (namer.name(like("swan")).subject, namer.name(like("swan")).category) == ("swan", "animal")
    assert namer.name(like("swan", "goose")).subject == "bird"
    assert namer.name(np.ones(len(nouns))).subject == namer.name(None).subject == "something"
    assert namer.scenery(like("water")) > 0.9 > 0.1 > namer.scenery(like("swan"))


def test_a_verb_needs_both_the_picture_and_the_speed():
    namer = Namer(BANK, np.eye(len(BANK.prompts)))

    def verb(name, look, sides_per_s):
        return namer.action(name, np.isin(BANK.prompts, f"a photo of {look}.").astype(float), sides_per_s)

    man, swan, dog = Name("man", "person", "person"), Name("swan", "bird", "animal"), Name("dog", "dog", "animal")
    assert [verb(man, "a person walking", speed) for speed in (1, 5)] == ["walking", None]
    assert verb(man, "a person dancing", 1) is None
    assert [verb(swan, look, 1) for look in ("a bird flying", "a bird swimming on water")] == ["flying", "swimming"]
    assert [verb(dog, "an animal on foot", speed) for speed in (1, 3)] == ["walking", "running"]
    assert verb(Name(), "a person walking", 1) is None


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


def test_a_regions_box_is_in_the_pictures_pixels():
    mask = np.zeros((240, 427), np.uint8)
    mask[60:120, 100:200] = 1
    region = Region.of(mask, (854, 480))
    assert (region.box_px, region.area) == ((200, 120, 400, 240), mask.mean())
    np.testing.assert_array_equal(region.decode(), mask)


def phases(*stretches, active=True):
    """Each stretch is its seconds and its velocity, of a mover whose side is 0.3."""
    velocities = np.concatenate([np.tile(velocity, (round(12 * seconds), 1)) for seconds, velocity in stretches])
    speeds, count = np.linalg.norm(velocities, axis=1), len(velocities)
    return split_into_phases(velocities, speeds, np.full(count, active), np.full(count, 1 / 12), 0.3)


def test_the_shortest_shot_can_show_motion():
    assert [phase.moving for phase in phases((1 / 12, (0.5, 0)))] == [True]


def test_a_bounce_and_a_moments_hesitation_are_one_motion():
    assert len(phases(*[(0.5, (0.2, way)) for way in (-1, 1) * 3])) == 1
    assert len(phases((1, (0.5, 0)), (0.25, (0, 0)), (1, (0.5, 0)))) == 1
    assert [phase.steps for phase in phases((1, (0.5, 0)), (1.5, (0, 0.5)))] == [range(12), range(12, 30)]


@given(
    st.lists(
        st.tuples(st.floats(0.1, 2), st.sampled_from([(0, 0), (0.5, 0), (-0.5, 0), (0, 1)])), min_size=1, max_size=6
    ),
    st.booleans(),
)
def test_phases_tile_the_time(stretches, active):
    steps = [step for phase in phases(*stretches, active=active) for step in phase.steps]
    assert steps == list(range(sum(round(12 * seconds) for seconds, _ in stretches)))


def sighting(start_s, x, px_s=50, shot=0, motion="moving right", colour=(200, 30, 30)):
    velocity, lefts = np.array([px_s, 0]), [(start_s + step / 10, x + px_s * step / 10) for step in range(20)]
    views = [
        View(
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
    return Sighting(
        shot=shot,
        picture=(600, 300),
        views=views,
        relevance={0: 1.0, 1: 1.0},
        palette=Palette.of(np.full((1, 8, 8, 3), colour, np.uint8), {0: np.ones((8, 8), np.uint8)}),
        statements=[Statement(said=Motion(text=motion), score=0.5, views=views)],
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
    "later",
    [sighting(2, 500), sighting(2, 100, shot=1, colour=(30, 30, 200)), sighting(40, 100)],
    ids=["place", "looks", "time"],
)
def test_another_mover_is_another_entity(later):
    assert len(spans([sighting(0, 0)], [later])) == 2


def test_after_a_cut_a_mover_is_known_again_unless_it_has_a_double():
    assert spans([sighting(0, 0)], [sighting(2, 400, shot=1)]) == [[(0, 2), (2, 4)]]
    assert len(spans([sighting(0, 0), sighting(0, 300)], [sighting(2, 400, shot=1)])) == 3
    assert len(spans([sighting(0, 0)], [sighting(2, 100, shot=1), sighting(2, 400, shot=1)])) == 3


def test_only_one_sighting_continues_a_mover():
    assert spans([sighting(0, 0)], [sighting(2, 112), sighting(2, 100)]) == [[(0, 4)], [(2, 4)]]
