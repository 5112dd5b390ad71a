"""What is chosen from a factored bank, and from a flat one."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tcam.captioning.motions import motions_to_say, phrase_of, select_motions
from tcam.config.settings import DiscoverySettings
from tcam.grounding.scorer import Sentences, as_tensor
from tcam.paper.discovery import discover
from tcam.text.bank import built_in_bank
from tcam.text.motion import motions_in

from support.labelled import unit_vectors

BANK = built_in_bank()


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


def sentence(travel_sides, verb=None, **probabilities):
    scores = np.array([probabilities.get(motion.text.replace(" ", "_"), 0.01) for motion in BANK.motions])
    action = next((each for each in BANK.actions if each.text == verb), None)
    phrase = phrase_of([BANK.motions[row] for row in motions_to_say(BANK.motions, scores, travel_sides, 3)], action)
    return phrase.text, phrase.direction


@settings(max_examples=300)
@given(st.integers(0, 2**32), st.sampled_from([None, "walking", "driving"]))
def test_the_column_direction_agrees_with_the_caption(seed, verb):
    rng = np.random.default_rng(seed)
    chances = {motion.text.replace(" ", "_"): rng.random() ** 4 for motion in BANK.motions}
    text, direction = sentence(rng.normal(0, 3, 2).tolist(), verb, **chances)
    said_ways = motions_in(text) & {"left", "right", "up", "down", "toward", "away"}
    assert direction in said_ways if direction else not said_ways, text


def test_a_stretch_gets_one_sentence_with_one_direction():
    assert sentence((0, -1), "driving", moving_up=0.95, moving_away=0.9) == ("driving away", "away")
    assert sentence((-3, 0), "running", moving_left=1, slowing_down=0.8) == ("running left and slowing down", "left")
    assert sentence((3, 0), "waving", moving_right=1) == ("waving while moving right", "right")


def test_an_oncoming_car_is_toward_however_it_drifts_and_a_crossing_one_is_not():
    seen = {"approaching": 0.9, "moving_left": 1, "approaching_and_moving_left": 0.95, "moving_down": 0.9}
    assert sentence((-1, 9), "driving", **seen) == ("driving toward the camera", "toward")
    assert sentence((-6, 2), "driving", **seen)[1] == "left"


@pytest.mark.parametrize(
    ("strategy", "expected"),
    # The scores have a mean of 0.45 and a standard deviation of 0.26.
    [("top_k", [7, 6, 5]), ("percentile", [7, 6, 5]), ("threshold", [7, 6, 5, 4]), ("adaptive", [7, 6])],
)
def test_strategies(strategy, expected):
    embeddings = as_tensor(unit_vectors(8, 64), "cpu")
    bank, scores = (
        Sentences(list("abcdefgh"), embeddings, embeddings),
        np.array([0.1, 0.2, 0.2, 0.4, 0.5, 0.55, 0.8, 0.85]),
    )
    assert discover(scores, bank, DiscoverySettings(strategy=strategy), 0).tolist() == expected


def test_the_random_strategy_draws_from_the_short_list():
    embeddings = as_tensor(unit_vectors(50, 64), "cpu")
    bank, plan = Sentences(list(map(str, range(50))), embeddings, embeddings), DiscoverySettings(strategy="random")
    draws = np.array([discover(np.arange(50) / 50, bank, plan, seed) for seed in range(60)])
    assert (draws.shape, set(draws.ravel())) == ((60, 3), set(range(34, 50)))
