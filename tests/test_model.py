import json
import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tcam.datasets.descriptions import PHRASES
from tcam.datasets.simulator import simulate
from tcam.discovery.movers import MoverFinder
from tcam.errors import TcamError
from tcam.model import losses
from tcam.model.examples import make_example
from tcam.model.inputs import Kinematics
from tcam.model.network import STARTER_MODEL, cosine, dump_model, load_model, read_header
from tcam.model.objective import Objective
from tcam.model.trainer import new_model, optimise, validate
from tcam.settings import ModelSettings, Settings, TrainSettings
from tcam.tracking.types import MotionField, Tracks

TINY = ModelSettings(anchors=32, time_bins=4, temporal_width=8, width=16, heads=2, spatial_layers=1)


@pytest.fixture(scope="module")
def starter():
    return load_model(STARTER_MODEL.read_bytes(), "starter")


def test_global_loss_by_hand():
    similarity, positive = torch.tensor([[0.2, 0.1, 0.0], [0.5, 0.5, 0.5]]), torch.tensor([[1, 1, 0], [0, 0, 0]]) > 0
    expected = -math.log((math.e**2 + math.e) / (math.e**2 + math.e + 1))
    assert losses.global_loss(similarity, positive).item() == pytest.approx(expected, abs=1e-6)


def test_spatial_loss_by_hand():
    relevance, inside = torch.tensor([[0.6, 0.5, 0.4, 0.9]]), torch.tensor([[True, False, False, False]])
    valid = torch.tensor([[True, True, True, False]])
    diversity, sparsity, alignment = 0.1 - math.sqrt(0.02 / 3), 0.01 * 0.5, (0.1 + 0.0) / 2
    assert losses.spatial_loss(relevance, inside, valid).item() == pytest.approx(
        diversity + sparsity + alignment, abs=1e-6
    )
    assert losses.total_loss(torch.tensor(2.0), torch.tensor(1.0), 0.1).item() == pytest.approx(1.9)


@given(st.lists(st.tuples(st.floats(0, 1), st.sampled_from(["in", "out", "neither"])), min_size=1, max_size=20))
def test_alignment_by_sorting_equals_the_double_sum(tracks):
    charges = [max(0, 0.2 - a + b) for a, one in tracks for b, other in tracks if (one, other) == ("in", "out")]
    relevance = torch.tensor([[value for value, _ in tracks]])
    inside, outside = (torch.tensor([[kind == wanted for _, kind in tracks]]) for wanted in ("in", "out"))
    assert losses.alignment_loss(relevance, inside, outside).item() == pytest.approx(np.mean(charges or [0]), abs=1e-5)


@given(st.integers(1, 80), st.integers(2, 40), st.floats(0.01, 5))
def test_any_number_of_tracks_and_frames_gets_descriptors_that_padding_does_not_change(count, frames, step_s):
    rng = np.random.default_rng(count)
    visible = rng.random((count, frames)) < 0.7
    visible[:, :2] = True
    tracks = Tracks(rng.uniform(0, 100, (count, frames, 2)).astype(np.float32), visible)
    camera = np.tile(np.eye(3, dtype=np.float32), (frames - 1, 1, 1))
    field = MotionField(tracks=tracks, times_s=np.arange(frames) * step_s, camera=camera, width=100, height=100)
    inputs = Kinematics(field).clip_inputs(TINY.time_bins)
    tokens, motion_map = torch.from_numpy(inputs.tracks)[None], torch.from_numpy(inputs.motion_map)[None]
    mfa = new_model(TINY, 0).mfa
    descriptors = mfa(tokens, motion_map)
    assert descriptors.shape == (1, count, TINY.width)
    torch.testing.assert_close(
        mfa(torch.cat([tokens, 0 * tokens], dim=1), motion_map)[:, :count], descriptors, atol=1e-4, rtol=0
    )


def test_training_lowers_the_loss_and_reaches_every_weight():
    rng = np.random.default_rng(0)
    examples = [make_example(simulate(7, number), TINY, rng) for number in range(4)]
    objective = Objective(new_model(TINY, 0), 0.5)
    steps = list(optimise(objective, iter([examples] * 30), TrainSettings(steps=30, learning_rate=0.01), rng))
    assert steps[-1]["loss"] < 0.7 * steps[0]["loss"]
    assert [name for name, weight in objective.named_parameters() if not weight.grad.any()] == []


def test_the_simulator_repeats_itself_only_for_the_same_seed():
    first, again, other = (simulate(1, number).field.tracks.xy_px for number in (2, 2, 3))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_model_file_holds_the_whole_model():
    model = new_model(TINY, 3)
    loaded = load_model(dump_model(model, {}), "file")
    assert (loaded.settings, loaded.text.vocabulary) == (TINY, model.text.vocabulary)
    torch.testing.assert_close(loaded.state_dict(), model.state_dict())


def test_damaged_and_newer_model_files_are_refused():
    data = dump_model(new_model(TINY, 0), {})
    for damaged in (b"", b"not a model", data[:-100]):
        with pytest.raises(TcamError, match="not a model file"):
            load_model(damaged, "file")
    with pytest.raises(TcamError, match="newer TCAM"):
        load_model(data.replace(rb"\"format\": 1", rb"\"format\": 9"), "file")


def test_the_starter_is_small_and_comes_from_the_default_recipe():
    data = STARTER_MODEL.read_bytes()
    recipe, defaults = read_header(data)["recipe"], json.loads(Settings().model_dump_json())
    assert len(data) < 10e6
    assert (recipe["model"], recipe["train"], recipe["step"]) == (
        defaults["model"],
        defaults["train"],
        defaults["train"]["steps"],
    )


def test_the_starter_has_learnt_todays_simulator(starter):
    rng = np.random.default_rng(0)
    examples = [make_example(simulate(11, number), starter.settings, rng) for number in range(40)]
    scores = validate(Objective(starter, 0.5), examples, 40)
    assert min(scores["moving_iou"], scores["words_iou"]) > 0.6
    assert scores["grounding_iou"] > 0.5


@pytest.mark.parametrize(
    ("sentence", "phrase"),
    [
        ("The brown bear is walking from right to left.", "moving left"),
        ("a lorry driving from left to right", "moving right"),
        ("a kite that drops", "falling"),
        ("children running in a circle", "circling"),
    ],
)
def test_the_starter_reads_the_motion_in_a_sentence(starter, sentence, phrase):
    assert PHRASES[cosine(starter.text([sentence]), starter.text(PHRASES)).argmax()] == phrase


def test_a_clip_with_no_tracks_has_no_movers(starter):
    tracks = Tracks(np.zeros((0, 1, 2), np.float32), np.zeros((0, 1), bool))
    field = MotionField(tracks=tracks, times_s=np.zeros(1), camera=np.zeros((0, 3, 3)), width=9, height=9)
    assert MoverFinder(starter, PHRASES).find(field) == []
