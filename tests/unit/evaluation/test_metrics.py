"""Each metric against a value worked out by hand, and J and F against the official evaluator."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools import mask as rle

from tcam.evaluation.metrics.discovery import Discovered, discovery_figures, diversity
from tcam.evaluation.metrics.masks import contour_accuracy, region_similarity
from tcam.evaluation.metrics.retrieval import Retrieval
from tcam.evaluation.metrics.tubes import box_iou, temporal_iou, tube_iou


def columns(first, stop):
    mask = np.zeros((30, 40), bool)
    mask[:, first:stop] = True
    return mask


def test_j_and_f():
    # The tolerance is one pixel here. The left edges lie one apart, and the right edges five.
    truth, predicted = columns(10, 20), columns(11, 25)
    assert region_similarity(truth, predicted) == 9 / 15
    assert contour_accuracy(truth, predicted) == 0.5
    # One edge against two: all of the first is found, and half of the second.
    assert contour_accuracy(columns(10, 40), predicted) == pytest.approx(2 / 3)


@pytest.mark.parametrize("measure", [region_similarity, contour_accuracy])
def test_two_empty_masks_agree_and_one_does_not(measure):
    empty, some = columns(0, 0), columns(5, 9)
    assert (measure(empty, empty), measure(empty, some), measure(some, empty)) == (1, 0, 0)


def test_j_and_f_agree_with_the_official_evaluator(real_data):
    masks = json.loads((real_data / "davis/masks.json").read_text())
    cases = json.loads((real_data / "davis/jf-reference.json").read_text())
    assert cases
    for case in cases:
        codes = [masks[case["video"]][str(case["object"])][case[key]] for key in ("truth_frame", "predicted_frame")]
        pair = [rle.decode(code) > 0 if code else np.zeros((480, 854), bool) for code in codes]
        assert (region_similarity(*pair), contour_accuracy(*pair)) == pytest.approx((case["J"], case["F"]), abs=1e-4)


def test_tubes():
    square, shifted = np.array([[0.0, 0, 2, 2]]), np.array([[1.0, 0, 3, 2]])
    assert box_iou(np.vstack([square, square * np.nan]), shifted.repeat(2, axis=0)).tolist() == [1 / 3, 0]
    assert (temporal_iou(range(4), range(2, 8)), temporal_iou(range(4), range(6, 8))) == (2 / 8, 0)
    predicted = np.vstack([square, shifted.repeat(5, axis=0)])
    assert tube_iou(range(4), square.repeat(4, axis=0), range(2, 8), predicted) == pytest.approx((1 + 1 / 3) / 8)
    assert tube_iou(range(4), square.repeat(4, axis=0), range(0), np.zeros((0, 4))) == 0


def test_retrieval_with_and_without_the_query():
    retrieval = Retrieval(3)
    retrieval.add(np.array([0.9, 0.1, 0.52]), np.array([1.0, 1, 0]), np.array([0, 1]))
    retrieval.add(np.array([0.2, 0.55, 0.5]), np.array([0.0, 0, 1]), np.array([2]))
    recalls = retrieval.recalls()
    assert [recalls[name] for name in ("V2T_R@1", "T2V_R@1", "T2V_R@5")] == pytest.approx([1 / 2, 1 / 3, 1])
    assert [recalls[f"{name}_R@1_with_query"] for name in ("V2T", "T2V")] == pytest.approx([1, 2 / 3])


def test_a_model_that_tells_nothing_apart_retrieves_nothing():
    retrieval = Retrieval(12)
    for video in range(12):
        retrieval.add(np.zeros(12), np.zeros(12), np.array([video]))
    assert set(retrieval.recalls().values()) == {0}


@given(st.integers(1, 90))
def test_short_lists_give_the_recall_of_the_whole_matrix(videos):
    similarity = np.random.default_rng(videos).random((videos, videos), np.float32) + 0.3 * np.eye(videos, dtype="f")
    retrieval = Retrieval(videos)
    for video, row in enumerate(similarity):
        retrieval.add(row, 0 * row, np.array([video]))
    for name, matrix in (("V2T", similarity), ("T2V", similarity.T)):
        ranks = (matrix >= matrix.diagonal()[:, None]).sum(axis=1)
        assert [retrieval.recalls()[f"{name}_R@{k}"] for k in (1, 5, 10)] == [(ranks <= k).mean() for k in (1, 5, 10)]


def test_discovery():
    semantic, exact = np.array([[1, 1, 0], [0, 0, 0]], bool), np.array([[1, 0, 0], [0, 0, 0]], bool)
    two = Discovered(exact=exact, semantic=semantic, likeness=np.array([[1, 0.6], [0.6, 1]]), grounded=1)
    none = Discovered(
        exact=np.zeros((0, 1), bool), semantic=np.zeros((0, 1), bool), likeness=np.zeros((0, 0)), grounded=0
    )
    shares, means = discovery_figures([two, none])
    assert shares == {
        "coverage": 2 / 4,
        "precision": 1 / 2,
        "coverage_exact": 1 / 4,
        "precision_exact": 1 / 2,
        "precision_grounded": 1 / 2,
    }
    assert means == pytest.approx({"diversity": (4 / 3.2 + 0) / 2, "count": 1})
    assert (diversity(np.ones((3, 3))), diversity(np.eye(3))) == (1, 3)
