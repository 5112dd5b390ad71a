from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tcam.config.settings import ModelSettings, TrainSettings
from tcam.errors import TcamError
from tcam.models.motion.header import ModelFile
from tcam.models.motion.inputs import Kinematics, mirror
from tcam.models.motion.network import MotionModel, cosine
from tcam.paper.network import AlignedModel
from tcam.simulation.descriptions import PHRASES, VOCABULARY
from tcam.simulation.simulator import simulate
from tcam.stages.model_files import dump_model, load_model
from tcam.types import MotionField, Tracks

TINY = ModelSettings(anchors=32, time_bins=4, temporal_width=8, width=16, heads=2, spatial_layers=1)


@pytest.fixture(scope="module")
def starter():
    return load_model(ModelFile.at("starter"))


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
    mfa = MotionModel(TINY, VOCABULARY).mfa
    descriptors = mfa(tokens, motion_map)
    assert descriptors.shape == (1, count, TINY.width)
    torch.testing.assert_close(
        mfa(torch.cat([tokens, 0 * tokens], dim=1), motion_map)[:, :count], descriptors, atol=1e-4, rtol=0
    )


def test_the_simulator_repeats_itself_only_for_the_same_seed():
    first, again, other = (simulate(1, number).field.tracks.xy_px for number in (2, 2, 3))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("model", [MotionModel(TINY, VOCABULARY), AlignedModel(TINY, VOCABULARY, 8)])
def test_a_model_file_holds_the_whole_model(model):
    about = {"encoder": "some encoder"} if isinstance(model, AlignedModel) else {}
    loaded = load_model(ModelFile.of("file", dump_model(model, about, {"0.step": torch.ones(1)})))
    assert (type(loaded), loaded.settings, loaded.vocabulary) == (type(model), TINY, VOCABULARY)
    torch.testing.assert_close(loaded.state_dict(), model.state_dict())


def test_damaged_and_newer_model_files_are_refused():
    data = dump_model(MotionModel(TINY, VOCABULARY), {})
    for damaged in (b"", b"not a model", data[:-100]):
        with pytest.raises(TcamError, match="not a model file"):
            load_model(ModelFile.of("file", damaged))
    with pytest.raises(TcamError, match="newer TCAM"):
        ModelFile.of("file", data.replace(rb"\"format\": 1", rb"\"format\": 9"))


def test_the_starter_is_small_and_comes_from_the_default_recipe(starter):
    file = ModelFile.at("starter")
    recipe = file.header["recipe"]
    assert len(file.data) < 10e6
    assert (starter.settings, starter.vocabulary) == (ModelSettings(), VOCABULARY)
    assert (TrainSettings(**recipe["train"]), recipe["step"]) == (TrainSettings(), TrainSettings().steps)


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


def test_mirroring_the_inputs_equals_mirroring_the_clip():
    field = simulate(5, 1).field
    flip = np.array([[-1, 0, field.width], [0, 1, 0], [0, 0, 1]], np.float32)
    tracks = Tracks(field.tracks.xy_px * flip.diagonal()[:2] + flip[:2, 2], field.tracks.visible)
    plain, flipped = (
        Kinematics(each).clip_inputs(4)
        for each in (field, replace(field, tracks=tracks, camera=flip @ field.camera @ flip))
    )
    np.testing.assert_allclose(mirror(plain.tracks), flipped.tracks, atol=0.02)
    assert np.abs(mirror(plain.motion_map[:, :, ::-1]) - flipped.motion_map).mean() < 1e-3
