"""The models by themselves, on a GPU where there is one: `python -m benchmarks.models VIDEO [PART...]`.

It needs no Ray. CoTracker3 and CLIP get seeded random weights, which take as long as trained ones.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch

from tcam.config.presets import Overrides
from tcam.devices import fast_type
from tcam.models.encoders import ENCODERS
from tcam.models.points.cotracker3 import CoTracker3
from tcam.training.simulated import SimulatedData
from tcam.training.trainer import Trainer
from tcam.video.probe import probe
from tcam.video.pyav import read_with_pyav

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
ON_GPU = DEVICE == "cuda"
TRAINING_STEPS = 20
PRECISIONS = ["float32"] if fast_type(DEVICE) == torch.float32 else ["float32", "auto"]


def timed(work: Callable[[], Any], warm: bool = ON_GPU) -> tuple[float, Any]:
    """Returns the seconds that `work` takes, and its result. It has to end by bringing that result to the CPU."""
    if warm:
        work()
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def cotracker(images: np.ndarray, folder: Path) -> None:
    """Compares the speed and the tracks of our CoTracker3 with those of the upstream predictor."""
    from cotracker.predictor import CoTrackerPredictor

    torch.manual_seed(1)
    upstream = CoTrackerPredictor(checkpoint=None).to(DEVICE)
    upstream.model.updateformer.vis_conf_head.bias.data.fill_(1)  # or it would call every point hidden
    weights = folder / "weights.pth"
    torch.save(upstream.model.state_dict(), weights)
    _compare_trackers(upstream, weights, "paper", images[:16], grid=24)
    # `full` tracks both ways. At its real size, it would keep a CPU busy for half an hour.
    if ON_GPU:
        _compare_trackers(upstream, weights, "full", images[:48], grid=24)
    else:
        _compare_trackers(upstream, weights, "full", images[:16], grid=12)


def _compare_trackers(upstream: torch.nn.Module, weights: Path, preset: str, clip: np.ndarray, grid: int) -> None:
    trackers = []
    for precision in PRECISIONS:
        assignments = [f"tracker_weights={weights}", f"track_grid={grid}", f"precision={precision}"]
        trackers.append(CoTracker3(Overrides(preset, None, assignments).over(), DEVICE))
    frames, height, width, _ = clip.shape
    queries = trackers[0].seeds(frames, width, height)
    video = torch.from_numpy(clip).permute(0, 3, 1, 2)

    def run_upstream() -> list[torch.Tensor]:
        inputs = [tensor[None].to(DEVICE).float().contiguous() for tensor in (video, queries)]
        outputs = upstream(*inputs, grid_size=1, backward_tracking=bool(queries[:, 0].any()))
        return [output[0].cpu() for output in outputs]

    upstream_s, (xy, visible) = timed(run_upstream)
    travel = (xy - queries[:, 1:]).norm(dim=-1).median()
    print(f"{preset}, {frames} frames, {len(queries)} points that move {travel:.1f} px: upstream {upstream_s:.2f} s")
    for precision, tracker in zip(PRECISIONS, trackers, strict=True):
        assert tracker.predictor  # loads the weights
        ours_s, (our_xy, our_visible) = timed(partial(tracker.predict, clip, queries))
        errors = np.quantile((our_xy - xy).norm(dim=-1), [0.5, 0.99, 1]).round(4).tolist()
        print(f"  precision={precision}: {ours_s:.2f} s, {upstream_s / ours_s:.2f}x", end="; ")
        agreement = (our_visible == visible).float().mean()
        print(f"median, 99th and largest error {errors} px; visibility agrees {agreement:.2%}")


def encoders(images: np.ndarray, folder: Path) -> None:
    import open_clip

    weights = folder / "clip.safetensors"
    safetensors.torch.save_file(open_clip.create_model("ViT-B-32").state_dict(), weights)
    batch = images[: 32 if ON_GPU else 4]
    for preset, assignments in (("full", [f"encoder_weights={weights}"]), ("light", [])):
        for precision in PRECISIONS:
            settings = Overrides(preset, None, [*assignments, f"precision={precision}"]).over()
            encoder = ENCODERS[settings.encoder](settings, DEVICE)
            seconds, _ = timed(partial(encoder.encode_images, batch), warm=True)
            print(f"{settings.encoder}, precision={precision}: {len(batch) / seconds:.1f} frames a second")


def training(images: np.ndarray, folder: Path) -> None:
    """Times the starter's training step, on examples that are made in advance."""
    settings = Overrides(assignments=["train.validation_clips=8"]).over()
    data = SimulatedData(settings)
    trainer = Trainer(data.objective().to(DEVICE), settings.train, 100)
    examples = list(data.held_out(0, 1))
    seconds, _ = timed(lambda: [trainer.step(examples) for _ in range(TRAINING_STEPS)], warm=True)
    print(f"training, {len(examples)} clips a step: {TRAINING_STEPS / seconds:.1f} steps a second")


def main(video: str, *parts: str) -> None:
    frames = read_with_pyav(probe(video, 24), (512, 384))
    images = np.stack([frame.image for frame in islice(frames, 48)])
    print(torch.cuda.get_device_name() if ON_GPU else f"{torch.get_num_threads()} threads", "with", fast_type(DEVICE))
    with tempfile.TemporaryDirectory() as folder:
        for part in (training, cotracker, encoders):
            if part.__name__ in parts or not parts:
                part(images, Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
