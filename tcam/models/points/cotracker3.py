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
# The corners of the model's own grid, as shares of the picture.
GRID_FIRST = np.array([8, 8]) / (511, 383)
GRID_LAST = np.array([504, 376]) / (511, 383)
SCATTER = np.array([0.7549, 0.5698])  # multiples of these fill a cell evenly, so no two grids coincide


class CoTracker3:
    """Offline it sees a whole clip and tracks both ways. Online it slides a window forward, in less memory."""

    def __init__(self, settings: Settings, device: str) -> None:
        self.settings = settings
        self.device = device
        self.online = settings.tracker == "cotracker3_online"
        self._dtype = fast_type(device, settings.precision)
        self._frames_at_once = OFFLINE_FRAMES

    def fetch(self) -> Path:
        if not find_spec("cotracker"):
            raise TcamError(f"CoTracker3 is not installed. In TCAM's folder, run pip install '.[cotracker]'. {LICENCE}")
        name = "scaled_online.pth" if self.online else "scaled_offline.pth"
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

            predictor_class = CoTrackerOnlinePredictor if self.online else CoTrackerPredictor
            predictor = predictor_class(checkpoint=None)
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
        """Returns positions (T, N, 2) and visibility (T, N).

        Points are tracked jointly, so a clip that runs out of memory is split in time, and not by its points.
        """
        model = self.predictor.model
        video = to_device(images, self.device).permute(0, 3, 1, 2)
        track = self._slide if self.online else self._in_parts
        while True:
            try:
                with autocast(self.device, self._dtype):
                    return track(video, queries)
            except torch.OutOfMemoryError:
                frames = min(len(video), self._frames_at_once)
                if self.online or frames <= FEWEST_FRAMES:
                    raise
                self._frames_at_once = frames // 2 + 1
            finally:
                forget_clip(model)

    def seeds(self, frames: int, width: int, height: int) -> Tensor:
        """Returns queries (N, 3) as frame, x, y: a grid on the first frame, and more grids along the clip."""
        side = self.settings.track_grid
        every = self.settings.reseed_frames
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
        """Tracks offline. Neighbouring parts share a frame, on which the visible points are handed on."""
        xy = torch.zeros(len(video), len(queries), 2)
        visible = torch.zeros(len(video), len(queries), dtype=torch.bool)
        query_frames = queries[:, 0]
        parts = math.ceil((len(video) - 1) / (self._frames_at_once - 1))
        edges = np.linspace(0, len(video) - 1, parts + 1).astype(int).tolist()
        for first, last in pairwise(edges):
            handed_on = visible[first].clone()
            # A query on a shared frame belongs to the earlier part.
            previous_last = first if first > 0 else -1
            starts_here = (query_frames > previous_last) & (query_frames <= last)
            asked = handed_on | starts_here
            if not asked.any():
                continue
            points = queries - torch.tensor([first, 0, 0])
            points[handed_on] = torch.nn.functional.pad(xy[first, handed_on], (1, 0))
            part_xy, part_visible = self.predictor(
                self._as_batch(video[first : last + 1]),
                self._as_batch(points[asked]),
                grid_size=self.settings.track_grid,  # beside queries, this only keeps it from adding points of its own
                backward_tracking=bool(points[asked, 0].any()),
            )
            xy[first : last + 1, asked] = part_xy[0].cpu()
            visible[first : last + 1, asked] = part_visible[0].cpu()
        return xy, visible

    def _slide(self, video: Tensor, queries: Tensor) -> tuple[Tensor, Tensor]:
        """Tracks online, in a window that slides by half its length."""
        frames = len(video)
        step = self.predictor.step
        self.predictor(self._as_batch(video[:1]), is_first_step=True, queries=self._as_batch(queries))
        # A window has to reach past the half that it shares with the one before. The model pads a short one.
        for first in range(0, max(frames - step, 1), step):
            xy, visible = self.predictor(self._as_batch(video[first : first + 2 * step]))
        has_started = torch.arange(frames)[:, None] >= queries[:, 0]
        return xy[0].cpu(), visible[0].cpu() & has_started

    def _as_batch(self, values: Tensor) -> Tensor:
        return values[None].to(self.device).float().contiguous()
