import pytest

from tcam.errors import UsageError
from tcam.simulation.descriptions import PARAPHRASES
from tcam.text.bank import built_in_bank, parse_bank

BANK = built_in_bank()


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
