import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcam.captioning.descriptions import MeasuredObject
from tcam.captioning.pixels import cut_at, square_px
from tcam.text.padding import MAX_CHARACTERS, first_sentence


def measured(category="vehicle", directions=("left",), rests=False, boxes_px=((10, 10, 30, 20),)):
    times_s = np.arange(len(boxes_px), dtype=float)
    boxes_px = np.array(boxes_px, float)
    return MeasuredObject(
        category=category, directions=list(directions), rests=rests, times_s=times_s, boxes_px=boxes_px
    )


@pytest.mark.parametrize(
    ("answer", "sentence"),
    [
        (" The video shows a red van on a road. It is sunny.", "A red van on a road."),
        ("In this image, we can see a dog jumping, possibly over a hurdle.", "A dog jumping."),
        ("The person in the center of the image is waving.", "The person is waving."),
        ("A man walks a dog, with trees in the background.", "A man walks a dog."),
        ("A woman in a coat runs, while a", "A woman in a coat runs."),
        ("**A 2.5 m boat sails.**", "A 2.5 m boat sails."),
        ("The man is likely a runner.", None),
        ("A boat goes left, then on, then on, then on.", "A boat goes left, then on."),
        ("Car.", None),
        ("", None),
    ],
)
def test_padding_and_guesses_are_cut(answer, sentence):
    assert first_sentence(answer) == sentence


@given(st.text(max_size=500))
def test_any_answer_gives_one_short_printable_line_or_none(answer):
    sentence = first_sentence(answer)
    assert sentence is None or (sentence.isprintable() and len(sentence) < MAX_CHARACTERS + 5)


@pytest.mark.parametrize(
    ("known", "answer", "is_kept"),
    [
        (measured(), "A white van is driving to the left.", True),
        (measured(), "A white van is driving to the right.", False),
        (measured(directions=["left", "right"]), "A white van is driving to the right.", True),
        (measured(directions=["toward"]), "A van is moving away from the camera.", False),
        (measured(), "A white van is parked on a street.", False),
        (measured(rests=True), "A white van is parked on a street.", True),
        (measured(), "A dog is running on a street.", False),
        (measured(), "A man is riding a bicycle.", True),
        (measured("person"), "A man raises his right hand.", True),
        (measured("person"), "Two cars drive along a road.", False),
        (measured("animal"), "A goat is walking on rocks.", True),
        (measured(None), "The image is very blurry.", False),
    ],
)
def test_a_sentence_that_contradicts_the_track_is_dropped(known, answer, is_kept):
    assert known.description(answer) == (answer if is_kept else None)


def test_the_model_is_told_the_measured_motion():
    assert "which moves to the left, then toward the camera." in measured(directions=["left", "left", "toward"]).prompt


def test_a_whole_view_is_chosen_before_a_larger_one_that_is_cut_off():
    boxes_px = [(10, 10, 20, 20)] * 4 + [(20, 20, 40, 40), (50, 50, 100, 100), (50, 50, 100, 100), (60, 60, 100, 100)]
    assert measured(boxes_px=boxes_px).cuts((100, 100))[-1].time_s == 4


@given(st.floats(0, 630), st.floats(0, 350), st.floats(0, 640), st.floats(0, 360), st.floats(1, 3))
def test_a_window_lies_in_the_picture_and_holds_its_box(x, y, width, height, scale):
    box_px = np.array([x, y, min(640, x + width), min(360, y + height)])
    cut = cut_at(0, square_px(box_px, scale, (640, 360)), (640, 360))
    window_px = np.multiply(cut.window, (640, 360, 640, 360))
    assert (window_px[:2] <= box_px[:2] + 0.01).all() and (window_px[2:] >= box_px[2:] - 0.01).all()
    assert min(cut.window) >= 0 and max(cut.window) <= 1 + 1e-9
    assert cut.of(np.zeros((36, 64, 3), np.uint8)).size
