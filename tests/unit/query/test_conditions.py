import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcam.query.conditions import conditions_of
from tcam.text.bank import built_in_bank
from tcam.text.sentences import tidy

BANK = built_in_bank()
NOUNS = {each.noun: each for each in BANK.nouns}


def read(text):
    return conditions_of(tidy(text), BANK, NOUNS)


@pytest.mark.parametrize(
    ("text", "subject", "details"),
    [
        ("Person without a hard hat", "a person", [("a person with a hard hat", True)]),
        ("a person with no helmet", "a person", [("a person with helmet", True)]),
        ("someone who isn't wearing a helmet", "a person", [("a person wearing a helmet", True)]),
        ("a person in a red coat running left", "a person", [("a person in a red coat", False)]),
        ("a car that is not red", "a car", [("a red car", True)]),
        ("two red cars", "a car", [("a red car", False)]),
        ("a person riding a horse", "a person", [("a person riding a horse", False)]),
        ("a dog running toward the camera", "a dog", []),
        ("the goats", "a goat", []),
        ("a fire hydrant", "a fire hydrant", []),
        ("something moving left", None, []),
    ],
)
def test_the_subject_and_its_details(text, subject, details):
    conditions = read(text)
    parts = [(each.text, each.negated) for each in conditions.details if each.kind != "whole"]
    assert (conditions.subject, parts) == (subject, details)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a person sits down", [({"sitting down"}, False)]),
        ("a person sitting", [(set(), False)]),
        ("people applauding", [({"clapping"}, False)]),
        ("a person climbing stairs", [({"climbing stairs"}, False)]),
        ("a person kicking a ball", [({"kicking"}, False)]),
        ("a person who is not running", [({"running"}, True)]),
        ("a person running left, then bending down", [({"running"}, False), ({"bending down"}, False)]),
        ("a running dog", [({"running"}, False)]),
        ("a person who is not sitting", []),
        ("car reversing", [(set(), False)]),
        ("a man holding a stop sign", []),
    ],
)
def test_what_it_does(text, expected):
    predicates = read(text).predicates
    assert [(predicate.actions, predicate.clause.negated) for predicate in predicates] == expected


def test_a_plain_motion_needs_no_encoder():
    assert read("something moving left").texts == []


WORDS = "a the not no without with in red car dog person running left and then , is wearing sitting down parked of to"


@given(st.one_of(st.text(), st.lists(st.sampled_from(WORDS.split()), max_size=9).map(" ".join)))
def test_any_words_can_be_read(text):
    assert all(each.strip() for each in read(text).texts)
