"""How closely the flow tracker follows known points: `python -m benchmarks.tracker_accuracy [DAVIS_FOLDER]`.

The folder has `videos/CLIP.mp4`, and BADJA's joints in `joints.json` as clip, frame, joint, [x, y]. The tracker takes
no queries, so a point moves as the nearest track does, and is handed to the next nearest where that one ends.
"""

import json
import sys
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from tcam.config.settings import Settings
from tcam.datasets.drawn import Sprite, car, film
from tcam.models.points.flow import FlowTracker
from tcam.types import Tracks
from tcam.video.probe import DECODERS, probe

EVERY = 2  # the default settings track every second frame of 24 a second
Errors = Iterator[tuple[float, float]]  # in pixels: the tracker's, and that of a point that stays where it was


def follow(tracks: Tracks, xy: np.ndarray, start: float, stop: float) -> np.ndarray:
    """Returns where the tracks carry a point. `start` and `stop` count tracked frames, and may lie between two."""
    row = None
    for step in range(int(start), min(int(np.ceil(stop)), tracks.stepped.shape[1])):
        if row is None or not tracks.stepped[row, step]:
            alive = np.flatnonzero(tracks.stepped[:, step])
            row = alive[np.linalg.norm(tracks.xy_px[alive, step] - xy, axis=1).argmin()]
        share = min(stop, step + 1) - max(start, step)
        xy = xy + share * (tracks.xy_px[row, step + 1] - tracks.xy_px[row, step])
    return xy


def on_joints(folder: Path, labels_apart: int) -> Errors:
    settings = Settings()
    for name, frames in json.loads((folder / "joints.json").read_text()).items():
        video = probe(str(folder / "videos" / f"{name}.mp4"), 24)
        size = video.shrunk_to(settings.frame_pixels)
        images = np.stack([frame.image for frame in DECODERS[video.decoder](video, size)][::EVERY])
        tracks = FlowTracker(settings.max_tracks).track(images)
        scale = video.width / size[0]
        for first, last in pairwise(list(frames)[::labels_apart]):
            for joint in frames[first].keys() & frames[last].keys():
                start = np.array(frames[first][joint])
                truth = np.array(frames[last][joint])
                found = scale * follow(tracks, start / scale, int(first) / EVERY, int(last) / EVERY)
                yield float(np.linalg.norm(found - truth)), float(np.linalg.norm(start - truth))


def on_drawn(videos: int = 10) -> Errors:
    """Yields the errors after one second, for points on a car that swerves before a panning camera."""
    for seed in range(videos):
        rng = np.random.default_rng(seed)
        speed, swerve = rng.uniform(-1, 1, 2) * (150, 30)
        pan = rng.uniform(0, 100)
        sprite = _swerving_car(speed, swerve)
        images = np.stack([frame.image for frame in film([sprite], 1.05, pan, seed)][::EVERY])
        tracks = FlowTracker(Settings().max_tracks).track(images)
        shift = np.subtract(sprite.centre_px(1), (280 + pan, 170))
        solid = np.argwhere(sprite.layer(0, pan)[..., 3] == 255)[:, ::-1] + 0.5
        for start in rng.choice(solid, 50):
            found = follow(tracks, start, 0, 12)
            yield float(np.linalg.norm(found - start - shift)), float(np.linalg.norm(shift))


def _swerving_car(speed: float, swerve: float) -> Sprite:
    return Sprite(car(), lambda time_s: (280 + speed * time_s, 170 + swerve * np.sin(4 * time_s)))


def report(title: str, errors: Errors) -> None:
    found = np.array(list(errors))
    for name, column in zip(("flow", "not tracked"), found.T, strict=True):
        within = ", ".join(f"{np.mean(column < limit):.0%} within {limit}" for limit in (4, 8, 16))
        print(f"{title}, {len(column)} points, {name}: median {np.median(column):.1f} px; {within}")


if __name__ == "__main__":
    report("drawn, 1 s", on_drawn())
    for argument in sys.argv[1:]:
        report("joints, to the next label", on_joints(Path(argument), 1))
        report("joints, to the fifth label", on_joints(Path(argument), 5))
