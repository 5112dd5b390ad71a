"""What is decided from a cluster's size. The clusters here are only numbers."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipelines.runs.executors.cluster import Resources
from pipelines.runs.training import fitting
from tcam.config.settings import Settings


@given(st.integers(1, 64), st.integers(1, 500), st.booleans())
def test_each_neural_tracker_has_its_own_gpu_and_the_other_models_fit_beside_any(gpus, jobs, detects):
    trackers, detectors, encoders = Resources(8 * gpus, gpus).extractors(jobs, neural_tracker=True, detects=detects)
    others = encoders.size * encoders.gpus + detects * detectors.size * detectors.gpus
    assert trackers.size == min(gpus, jobs)
    assert 0.5 < trackers.gpus < trackers.gpus + others <= 1


@given(st.integers(1, 64), st.integers(1, 500))
def test_with_the_flow_tracker_a_detector_and_an_encoder_share_each_gpu(gpus, jobs):
    _, detectors, encoders = Resources(8 * gpus, gpus).extractors(jobs, neural_tracker=False, detects=True)
    assert (detectors.size, encoders.size, detectors.gpus, encoders.gpus) == (*[min(gpus, jobs)] * 2, 0.5, 0.5)


@pytest.mark.parametrize(
    ("cpus", "gpus", "batch_so_far", "workers"), [(32, 3, None, 3), (64, 16, None, 16), (6, 0, None, 4), (24, 3, 8, 2)]
)
def test_training_takes_all_gpus_unless_a_resumed_batch_forbids_it(monkeypatch, cpus, gpus, batch_so_far, workers):
    monkeypatch.setattr(Resources, "of_cluster", lambda device: Resources(cpus, gpus))
    assert fitting._count_workers(Settings(), batch_so_far) == workers


@pytest.mark.parametrize(("needs_gpu", "size"), [(False, 64), (True, 4)])
def test_one_gpu_leaves_no_core_idle_unless_annotation_needs_it(needs_gpu, size):
    assert Resources(64, 1).annotators(500, needs_gpu).size == size
