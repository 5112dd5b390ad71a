"""CoTracker3, through its authors' `cotracker` package."""

import math
from functools import cached_property
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tcam.config.settings import Settings
from tcam.devices import autocast, fast_type, to_device
from tcam.errors import TcamError
from tcam.io.weights import find_weights_file
from tcam.models.points.cotracker3_speed import forget_clip, speed_up
from tcam.types import Tracks

LICENCE = "CoTracker3's code and weights are under CC BY-NC 4.0: for non-commercial use only."
OFFLINE_FRAMES = 80  # at once. Memory grows with frames times points, so longer clips are tracked in parts
FEWEST_FRAMES = 8
GRID_FIRST, GRID_LAST = np.array([[8, 8], [504, 376]]) / (511, 383)  # the corners of the model's own grid, as shares
SCATTER = np.array([0.7549, 0.5698])  # multiples of these fill a cell evenly, so no two grids coincide


class CoTracker3:
    """Offline it sees a whole clip and tracks both ways. Online it slides a window forward, in less memory."""

    def __init__(self, settings: Settings, device: str) -> None:
        self.settings, self.device = settings, device
        self.online = settings.tracker == "cotracker3_online"
        self._dtype, self._frames_at_once = fast_type(device, settings.precision), OFFLINE_FRAMES

    def fetch(self) -> Path:
        if not find_spec("cotracker"):
            raise TcamError(f"CoTracker3 is not installed. In TCAM's folder, run pip install '.[cotracker]'. {LICENCE}")
        name = f"scaled_{'online' if self.online else 'offline'}.pth"
        weights = self.settings.tracker_weights
        remedy = (
            f"Check the connection to huggingface.co, or download {name} from facebook/cotracker3 and pass "
            "--set tracker_weights=FILE."
        )
        return find_weights_file(weights, name, f"the CoTracker3 weights {weights!r}", remedy)

    @cached_property
    def predictor(self) -> Any:
        file = self.fetch()
        with torch.random.fork_rng(devices=[]):  # the import seeds torch
            from cotracker.predictor import CoTrackerOnlinePredictor, CoTrackerPredictor

            predictor = (CoTrackerOnlinePredictor if self.online else CoTrackerPredictor)(checkpoint=None)
        try:
            weights = torch.load(file, "cpu", weights_only=True)
            predictor.model.load_state_dict(weights.get("model", weights))
        except Exception as error:  # torch raises half a dozen kinds for a wrong file
            raise TcamError(f"{file} does not hold weights for tracker={self.settings.tracker}.") from error
        speed_up(predictor.model, self.device, self._dtype)
        return predictor.to(self.device)

    def track(self, images: np.ndarray) -> Tracks:
        frames, height, width, _ = images.shape
        if frames < 2:
            return Tracks(np.zeros((0, frames, 2), np.float32), np.zeros((0, frames), bool))
        xy, visible = self.predict(images, self.seeds(frames, width, height))
        xy_px = xy.numpy().transpose(1, 0, 2) + np.float32(0.5)  # CoTracker counts from the middle of a pixel
        inside = ((xy_px >= 0) & (xy_px < (width, height))).all(axis=2)
        tracks = Tracks(xy_px, visible.numpy().T & inside)
        return tracks[np.flatnonzero(tracks.stepped.any(axis=1))]

    @torch.no_grad()
    def predict(self, images: np.ndarray, queries: Tensor) -> tuple[Tensor, Tensor]:
        """Points are tracked jointly, so a clip that runs out of memory is parted in time."""
        model, video = self.predictor.model, to_device(images, self.device).permute(0, 3, 1, 2)
        while True:
            try:
                with autocast(self.device, self._dtype):
                    return (self._slide if self.online else self._in_parts)(video, queries)
            except torch.OutOfMemoryError:
                if self.online or (frames := min(len(video), self._frames_at_once)) <= FEWEST_FRAMES:
                    raise
                self._frames_at_once = frames // 2 + 1
            finally:
                forget_clip(model)

    def seeds(self, frames: int, width: int, height: int) -> Tensor:
        """(N, 3) as frame, x, y: a grid on the first frame, and more of them all along the clip."""
        side, every = self.settings.track_grid, self.settings.reseed_frames
        grids = 1 + math.ceil((frames - 1) / every) if every else 1
        grids = max(1, min(grids, self.settings.max_tracks // side**2))
        last = (frames - 1) * (1 - 1 / grids) if self.online else frames - 1  # online, the last frame leads nowhere
        cells = np.stack(np.meshgrid(np.arange(side), np.arange(side)), axis=-1).reshape(-1, 2)
        seeds = []
        for number, frame in enumerate(np.linspace(0, last, grids).astype(int)):
            shares = (cells + (number * SCATTER + 0.5) % 1 - 0.5) / (side - 1)
            xy = (GRID_FIRST + shares * (GRID_LAST - GRID_FIRST)).clip(0, 1) * (width - 1, height - 1)
            seeds.append(np.column_stack([np.full(len(xy), frame), xy]))
        return torch.tensor(np.concatenate(seeds), dtype=torch.float32)

    def _in_parts(self, video: Tensor, queries: Tensor) -> tuple[Tensor, Tensor]:
        """(T, N, 2) and (T, N). Parts share a frame, on which the points that are still in sight are handed on."""
        xy, visible = torch.zeros(len(video), len(queries), 2), torch.zeros(len(video), len(queries), dtype=torch.bool)
        parts = math.ceil((len(video) - 1) / (self._frames_at_once - 1))
        edges = np.linspace(0, len(video) - 1, parts + 1).astype(int).tolist()
        for first, last in pairwise(edges):
            handed_on = visible[first].clone()
            asked = handed_on | ((queries[:, 0] > (first or -1)) & (queries[:, 0] <= last))
            if not asked.any():
                continue
            points = queries - torch.tensor([first, 0, 0])
            points[handed_on] = torch.nn.functional.pad(xy[first, handed_on], (1, 0))
            found = self.predictor(
                self._floats(video[first : last + 1]),
                self._floats(points[asked]),
                grid_size=self.settings.track_grid,  # beside queries, this only keeps it from adding points of its own
                backward_tracking=bool(points[asked, 0].any()),
            )
            xy[first : last + 1, asked], visible[first : last + 1, asked] = (each[0].cpu() for each in found)
        return xy, visible

    def _slide(self, video: Tensor, queries: Tensor) -> tuple[Tensor, Tensor]:
        frames, step = len(video), self.predictor.step
        self.predictor(self._floats(video[:1]), is_first_step=True, queries=self._floats(queries))
        # A window has to reach past the half that it shares with the one before. The model pads a short one.
        for first in range(0, max(frames - step, 1), step):
            xy, visible = self.predictor(self._floats(video[first : first + 2 * step]))
        return xy[0].cpu(), visible[0].cpu() & (torch.arange(frames)[:, None] >= queries[:, 0])

    def _floats(self, values: Tensor) -> Tensor:
        return values[None].to(self.device).float().contiguous()
