import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcam.instances.classifier import ZeroShotClassifier
from tcam.instances.grouping import contract
from tcam.instances.motion_encoder import MotionEncoder
from tcam.instances.phases import split_into_phases
from tcam.instances.segmenter import MotionSegmenter
from tcam.models.motion.header import ModelFile
from tcam.stages.model_files import load_model
from tcam.text.bank import built_in_bank
from tcam.types import MotionField, Tracks

BANK = built_in_bank()


def test_names_back_off_from_the_specific_word_to_the_general_one_to_something():
    classifier = ZeroShotClassifier(BANK, np.eye(len(BANK.prompts)))
    nouns = [subject.noun for subject in BANK.nouns] + BANK.scenery

    def like(*words):
        return np.isin(nouns, words).astype(float)

    assert (classifier.name(like("swan")).subject, classifier.name(like("swan")).category) == ("swan", "animal")
    assert classifier.name(like("swan", "goose")).subject == "bird"
    assert classifier.name(np.ones(len(nouns))).subject == classifier.name(None).subject == "something"
    assert classifier.stuff(like("water")) > 0.9 > 0.1 > classifier.stuff(like("swan"))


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


def phases(*stretches, active=True):
    """Each stretch is its seconds and its velocity, of a mover whose side is 0.3."""
    velocities = np.concatenate([np.tile(velocity, (round(12 * seconds), 1)) for seconds, velocity in stretches])
    speeds, count = np.linalg.norm(velocities, axis=1), len(velocities)
    return split_into_phases(velocities, speeds, np.full(count, active), np.full(count, 1 / 12), 0.3)


@given(
    st.lists(
        st.tuples(st.floats(0.1, 2), st.sampled_from([(0, 0), (0.5, 0), (-0.5, 0), (0, 1)])), min_size=1, max_size=6
    ),
    st.booleans(),
)
def test_phases_tile_the_time(stretches, active):
    steps = [step for phase in phases(*stretches, active=active) for step in phase.steps]
    assert steps == list(range(sum(round(12 * seconds) for seconds, _ in stretches)))


def test_the_shortest_shot_can_show_motion():
    assert [phase.moving for phase in phases((1 / 12, (0.5, 0)))] == [True]


def test_a_bounce_and_a_moments_hesitation_are_one_motion():
    assert len(phases(*[(0.5, (0.2, way)) for way in (-1, 1) * 3])) == 1
    assert len(phases((1, (0.5, 0)), (0.25, (0, 0)), (1, (0.5, 0)))) == 1
    assert [phase.steps for phase in phases((1, (0.5, 0)), (1.5, (0, 0.5)))] == [range(12), range(12, 30)]


def test_a_clip_with_no_tracks_has_no_movers():
    tracks = Tracks(np.zeros((0, 1, 2), np.float32), np.zeros((0, 1), bool))
    field = MotionField(tracks=tracks, times_s=np.zeros(1), camera=np.zeros((0, 3, 3)), width=9, height=9)
    assert MotionSegmenter(MotionEncoder(load_model(ModelFile.at("starter")))).describe(field) is None


@pytest.mark.parametrize(
    ("label", "looks", "expected"),
    [
        ("person", ["worker"], ("worker", "person")),
        ("person", ["worker", "pedestrian"], ("person", "person")),
        ("person", ["dog"], ("person", "person")),
        ("car", ["police car"], ("police car", "car")),
        ("car", ["police car", "taxi"], ("car", "car")),
        ("sheep", ["goat"], ("goat", "goat")),
        ("sheep", ["goat", "sheep"], ("sheep", "sheep")),
        ("bird", ["shoe", "boat", "worm"], ("something", None)),
        ("sports ball", ["ball", "football"], ("ball", "ball")),
    ],
)
def test_a_detectors_label_yields_only_to_strong_evidence(label, looks, expected):
    classifier = ZeroShotClassifier(BANK, np.eye(len(BANK.prompts)))
    appearance = np.isin([subject.noun for subject in BANK.nouns] + BANK.scenery, looks).astype(float)
    name = classifier.name_detected(label, 1.0, appearance, area_share=0.1)
    assert (name.subject, name.label) == expected
    assert classifier.name_detected(label, 1.0, appearance, area_share=0.001).subject == label.split()[-1]
