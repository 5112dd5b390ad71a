"""Each loss against a value worked out by hand."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tcam.models.motion import losses

# One track inside, two outside, and one that does not count.
LOGITS = torch.tensor([[0.6, 0.5, 0.4, 0.9]]).logit()
INSIDE, VALID = torch.tensor([[True, False, False, False]]), torch.tensor([[True, True, True, False]])
DIVERSITY, SPARSITY = 0.1 - math.sqrt(0.02 / 3), 0.01 * 0.5


def test_global_loss():
    similarity, positive = torch.tensor([[0.2, 0.1, 0.0], [0.5, 0.5, 0.5]]), torch.tensor([[1, 1, 0], [0, 0, 0]]) > 0
    expected = -math.log((math.e**2 + math.e) / (math.e**2 + math.e + 1))
    assert losses.global_loss(similarity, positive).item() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("alignment", "expected"),
    [
        ("ranking", (0.1 + 0.0) / 2),
        ("bce", -(math.log(0.6) + math.log(0.5) + math.log(0.6)) / 3),
        ("weighted_bce", -(math.log(0.6) + (math.log(0.5) + math.log(0.6)) / 2) / 2),
        ("focal", -(0.25 * 0.16 * math.log(0.6) + 0.75 * 0.25 * math.log(0.5) + 0.75 * 0.16 * math.log(0.6)) / 3),
    ],
)
def test_spatial_loss(alignment, expected):
    loss = losses.spatial_loss(LOGITS, INSIDE, VALID, alignment)
    assert loss.item() == pytest.approx(DIVERSITY + SPARSITY + expected, abs=1e-6)


def test_sparsity_as_the_papers_sum():
    loss = losses.spatial_loss(LOGITS, INSIDE, VALID, "ranking", "sum")
    assert loss.item() == pytest.approx(DIVERSITY + 0.01 * 1.5 + 0.05, abs=1e-6)


def test_varied_relevance_costs_no_diversity():
    assert losses.diversity_loss(torch.tensor([[0.0, 1.0]]), torch.tensor([[True, True]])).item() == 0


def test_total_loss():
    assert losses.total_loss(torch.tensor(2.0), torch.tensor(1.0), 0.1).item() == pytest.approx(1.9)


def test_cross_entropy_counts_only_what_is_known():
    assert losses.cross_entropy(LOGITS, INSIDE, ~VALID).item() == pytest.approx(-math.log(0.1), abs=1e-5)


@given(st.lists(st.tuples(st.floats(0, 1), st.sampled_from(["in", "out", "neither"])), min_size=1, max_size=20))
def test_ranking_by_sorting_equals_the_double_sum(tracks):
    charges = [max(0, 0.2 - a + b) for a, one in tracks for b, other in tracks if (one, other) == ("in", "out")]
    logits = torch.tensor([[value for value, _ in tracks]]).logit()
    inside, outside = (torch.tensor([[kind == wanted for _, kind in tracks]]) for wanted in ("in", "out"))
    assert losses.ranking_loss(logits, inside, outside).item() == pytest.approx(np.mean(charges or [0]), abs=1e-5)
