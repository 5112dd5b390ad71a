import pytest

from tcam.errors import UsageError
from tcam.simulation.descriptions import PARAPHRASES
from tcam.text.actions import accepted_for, action_for
from tcam.text.bank import BODY_MOTIONS, Action, built_in_bank, parse_bank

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


def test_the_built_in_bank_has_a_hundred_actions_and_one_for_each_body_motion():
    assert len({action.text for action in BANK.actions}) > 100
    named = {action.body[0] for action in BANK.actions if action.common and len(action.body) == 1}
    assert named == set(BODY_MOTIONS) - {"still", "other"}


def test_a_line_adds_an_action_and_takes_no_gait_away():
    bank = BANK.with_actions([Action(text="bucking", of=["horse"])])
    texts = [action.text for action in bank.actions_of("pony", "horse", "animal")]
    assert {"bucking", "walking", "grazing"} <= set(texts)
    assert len(set(texts)) == len(texts)
    assert "a photo of a horse bucking." in bank.action_prompts
    assert "walking" not in [action.text for action in bank.actions_of("shark", "fish", "animal")]


@pytest.mark.parametrize(
    ("label", "text", "of", "accepted"),
    [
        ("wave", "waving", "person", "waving"),
        ("kick ball", "kicking ball", "person", "kicking"),
        ("sitting down", "sitting down", "person", "sitting down"),
        ("dog begging", "begging", "dog", "begging"),
        ("tai chi", "tai chi", "person", "tai chi"),
    ],
)
def test_a_label_becomes_an_action(label, text, of, accepted):
    action = action_for(label, BANK)
    assert (action.text, action.of, accepted in accepted_for(action, BANK)) == (text, [of], True)
