import numpy as np
import pytest

from tcam.captioning.classifier import ZeroShotClassifier
from tcam.captioning.labels import find_noun
from tcam.text.bank import Subject, built_in_bank

BANK = built_in_bank()
CLASSIFIER = ZeroShotClassifier(BANK, np.eye(len(BANK.prompts)))


@pytest.mark.parametrize(
    ("label", "counted_as", "category"),
    [
        ("motorbike", "motorcycle", "vehicle"),
        ("aeroplane", "airplane", "vehicle"),
        ("hot dog", "hot dog", None),
        ("mouse", "mouse", None),
        ("teddy bear", "toy", "thing"),
        ("sea lion", "sea lion", None),
        ("polar bear", "bear", "animal"),
        ("wild bird", "bird", "animal"),
        ("sports ball", "ball", "thing"),
        ("cell phone", "phone", "thing"),
        ("delivery_truck", "truck", "vehicle"),
    ],
)
def test_a_detectors_class_is_counted_as_what_it_means(label, counted_as, category):
    name = CLASSIFIER.name_any({label: 1.0}, None, area_share=0.001)
    assert (name.label, name.category) == (counted_as, category)


@pytest.mark.parametrize(
    ("scores", "counted_as"),
    [({"motorbike": 3, "bicycle": 2}, "motorcycle"), ({"aeroplane": 3, "bird": 2}, "airplane")],
)
def test_another_spelling_does_not_lose_to_a_class_with_a_lower_score(scores, counted_as):
    assert CLASSIFIER.name_any(scores, None, area_share=0.001).label == counted_as


@pytest.mark.parametrize(
    ("label", "noun"),
    [("motorcycle", "motorbike"), ("diningtable", "table"), ("teddy bear", None), ("baseball bat", None)],
)
def test_a_users_bank_is_matched_in_its_own_words(label, noun):
    subjects = {word: Subject(word, "thing", word, True) for word in ("motorbike", "table", "bear", "bat")}
    assert find_noun(label, subjects) == noun
