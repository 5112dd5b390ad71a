import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcam.captioning.classifier import ZeroShotClassifier
from tcam.captioning.phases import split_into_phases
from tcam.text.bank import built_in_bank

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
