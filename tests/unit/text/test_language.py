import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcam.text.motion import direction_in, mirrored, says_moving
from tcam.text.paraphrase import is_paraphrase
from tcam.text.sentences import parts_of, tidy
from tcam.text.variations import variations


@pytest.mark.parametrize(
    ("sentence", "image"),
    [
        ("the leftmost cow walks from right to left", "the rightmost cow walks from left to right"),
        ("a car turning clockwise, then leftwards", "a car turning counterclockwise, then rightwards"),
        ("a bright upright leftover", "a bright upright leftover"),
        (
            "the man who left the room, right after a dog on the right",
            "the man who left the room, right after a dog on the left",
        ),
    ],
)
def test_a_mirror_swaps_the_sides_and_nothing_else(sentence, image):
    assert (mirrored(sentence), mirrored(image)) == (image, sentence)


@pytest.mark.parametrize(
    ("sentence", "direction", "moving"),
    [
        ("a dog running from right to left", "left", True),
        ("a dog comes from the left", "right", True),
        ("geese walk left to right", "right", True),
        ("the dog on the left running away", "away", True),
        ("a ball bouncing up and down", None, True),
        ("a fish swimming left and right", None, True),
        ("the rabbit at the bottom-right corner", None, None),
        ("the goats", None, None),
        ("a man with headphones", None, None),
        ("a man holding a stop sign", None, None),
        ("a man at a bus stop", None, None),
        ("walking down the street", None, True),
        ("a boy walks down the stairs", "down", True),
        ("looking left", None, None),
        ("not moving left", None, None),
        ("a car that isn't moving", None, False),
        ("a woman sitting down", None, True),
        ("the black car parked without moving", None, False),
    ],
)
def test_the_motion_of_a_sentence(sentence, direction, moving):
    assert (direction_in(sentence), says_moving(sentence)) == (direction, moving)


@pytest.mark.parametrize(
    ("sentence", "subject", "motion"),
    [
        ("the big polar bear walking to a dog", "polar bear", "walking to a dog"),
        ("two dogs run", "dog", "run"),
        ("a capybara swims left", "capybara", "swims left"),
        ("the moving bike", "bike", ""),
        ("moving left", None, "moving left"),
    ],
)
def test_the_subject_of_a_sentence(sentence, subject, motion):
    parts = parts_of(sentence, {"dog", "bear", "polar bear"})
    assert (parts.subject, parts.motion) == (subject, motion)


@pytest.mark.parametrize(
    ("other", "cosine", "expected"),
    [
        ("the dog runs to the left", 0.6, True),
        ("the dog runs to the left", 0.4, False),
        ("a black dog running right", 0.99, False),
        ("a white dog running left", 0.99, False),
        ("a cat running left", 0.75, False),
        ("a hound running left", 0.9, True),
    ],
)
def test_a_paraphrase_agrees_on_subject_colour_and_motion(other, cosine, expected):
    assert is_paraphrase("a black dog running left", other, cosine) == expected


def test_variations():
    assert variations("a cat walking left") == {"a cat walking right", "a cat moving left", "a cat moving right"}
    assert variations("a cat") == set()


@given(st.text())
def test_any_text_can_be_read_and_is_tidied_once_and_for_all(text):
    assert tidy(tidy(text)) == tidy(text)
    assert parts_of(tidy(text), {"dog"}).motion in tidy(text)
