"""The adapter against the upstream predictors, on the real architecture with seeded random weights."""

import numpy as np
import pytest
import torch

from tcam.config.settings import Settings
from tcam.datasets.drawn import film
from tcam.errors import TcamError
from tcam.models.points import TRACKERS

from support.labelled import two_cars
from support.random_weights import cotracker_weights
from support.served import DEVICES

upstream = pytest.importorskip("cotracker.predictor", reason="the `cotracker` extra is not installed")

SMALL = (96, 128)  # of the model's pictures, where its own size is not the point
IMAGES = np.stack([frame.image for frame in film(two_cars(0), 1)])


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return cotracker_weights(tmp_path_factory.mktemp("weights"))


def tracker_of(weights, kind="cotracker3", device="cpu", shape=None, **settings):
    settings = {"precision": "float32"} | settings
    tracker = TRACKERS[kind](Settings(tracker=kind, tracker_weights=str(weights), track_grid=4, **settings), device)
    tracker.predictor.interp_shape = shape or tracker.predictor.interp_shape
    return tracker


def video_of(frames, device):
    return torch.tensor(IMAGES[:frames], device=device).permute(0, 3, 1, 2)[None].float()


def assert_same(tracks, xy, visible):
    xy, visible = xy[0].cpu().numpy().transpose(1, 0, 2) + 0.5, visible[0].cpu().numpy().T
    assert np.abs(xy - xy[:, :1]).max() > 1  # or they would agree by standing still
    np.testing.assert_allclose(tracks.xy_px, xy, atol=0.02)
    assert np.array_equal(tracks.visible, visible & ((xy >= 0) & (xy < (480, 270))).all(axis=2))


@pytest.mark.parametrize("device", DEVICES)
def test_offline_equals_the_upstream_grid(weights, device):
    predictor = upstream.CoTrackerPredictor(str(weights / "scaled_offline.pth")).to(device)
    tracks = tracker_of(weights, device=device, reseed_frames=0).track(IMAGES[:3])
    assert_same(tracks, *predictor(video_of(3, device), grid_size=4))


@pytest.mark.parametrize("device", DEVICES)
def test_online_equals_the_upstream_windows(weights, device):
    predictor = upstream.CoTrackerOnlinePredictor(str(weights / "scaled_online.pth")).to(device)
    tracker, video = tracker_of(weights, "cotracker3_online", device, SMALL, reseed_frames=0), video_of(21, device)
    predictor.interp_shape = SMALL
    predictor(video, is_first_step=True, queries=tracker.seeds(21, 480, 270)[None].to(device))
    predictor(video[:, :16])
    assert_same(tracker.track(IMAGES[:21]), *predictor(video[:, 8:]))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("precision", "tolerance_px"), [("float32", 0.02), ("auto", 0.5)])
def test_tracking_both_ways_equals_upstream_and_encodes_each_frame_once(weights, device, precision, tolerance_px):
    predictor = upstream.CoTrackerPredictor(str(weights / "scaled_offline.pth")).to(device)
    tracker, encoded = tracker_of(weights, device=device, shape=SMALL, reseed_frames=3, precision=precision), []
    tracker.predictor.model.fnet.network.register_forward_hook(lambda _, __, maps: encoded.append(len(maps)))
    predictor.interp_shape, queries = SMALL, tracker.seeds(7, 480, 270)
    expected, _ = predictor(video_of(7, device), queries[None].to(device), grid_size=4, backward_tracking=True)
    np.testing.assert_allclose(tracker.predict(IMAGES[:7], queries)[0], expected[0].cpu(), atol=tolerance_px)
    assert sum(encoded) == 7


def test_a_clip_that_runs_out_of_memory_is_tracked_in_parts(weights):
    def refuse(_, inputs):
        if inputs[0].shape[1] > 10:
            raise torch.OutOfMemoryError

    tracker = tracker_of(weights, shape=SMALL, reseed_frames=0)
    tracker.predictor.register_forward_pre_hook(refuse)
    assert (tracker.track(IMAGES[:17]).stepped.sum(axis=0) >= 8).all()


@pytest.mark.parametrize("kind", ["cotracker3", "cotracker3_online"])
@pytest.mark.parametrize("frames", [1, 2, 8, 17])
def test_a_clip_of_any_length_is_tracked_to_its_end_with_later_seeds(weights, monkeypatch, kind, frames):
    monkeypatch.setattr("tcam.models.points.cotracker3.OFFLINE_FRAMES", 7)
    tracks = tracker_of(weights, kind, shape=SMALL, reseed_frames=6).track(IMAGES[:frames])
    assert (tracks.xy_px.dtype, tracks.visible.shape[1]) == (np.float32, frames)
    assert len(tracks) > 16 if frames > 1 else not len(tracks)
    assert frames == 1 or (tracks.stepped.sum(axis=0) >= 8).all()
    assert (np.linalg.norm(np.diff(tracks.xy_px, axis=1), axis=2)[tracks.stepped] < 40).all()
    assert tracks.visible[:, 0].all() == (frames <= 2)


def test_wrong_weights_are_named(weights):
    with pytest.raises(TcamError, match="does not hold weights for tracker=cotracker3_online"):
        tracker_of(weights / "scaled_offline.pth", "cotracker3_online")
