"""Tracks a dense grid of points on one body, in a magnified window that follows its box.

The tracks of a whole picture are too far apart to show a limb. These come from the preview, so they need no source.
"""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from tcam import boxes
from tcam.models.points.camera import carry
from tcam.models.points.config import BODY

GRID = 20
CELL_PX = 4
WINDOW_PX = GRID * CELL_PX
# A track's velocity in the scene and against the body's own, the same over its last and its next steps, whether it
# is lost, and whether it is in the box.
CHANNELS = 10
SIDEWAYS = [0, 2, 4, 6]  # the channels that change sign in a mirror
LEVELS = 64  # the values are stored as bytes, with this many levels for each unit

_AXIS = np.arange(WINDOW_PX, dtype=np.float32)
_PIXELS = np.stack(np.meshgrid(_AXIS, _AXIS), axis=-1)
_CELLS = (_PIXELS[:GRID, :GRID] + 0.5) / GRID - 0.5


@dataclass(frozen=True)
class BodyTracks:
    values: np.ndarray  # (steps, GRID, GRID, CHANNELS) int8: the tracks that pass through each cell on each step
    unrest: np.ndarray  # (steps,) the speed of its quickest parts, in sides of the window a second


def mirror_tracks(values: np.ndarray) -> np.ndarray:
    signs = np.ones(CHANNELS, np.int8)
    signs[SIDEWAYS] = -1
    return values[..., ::-1, :] * signs


def track_body(greys: np.ndarray, boxes_px: np.ndarray, camera: np.ndarray, times_s: np.ndarray) -> BodyTracks:
    """Tracks a body through T grey pictures, given its box on each and the T-1 homographies between them."""
    centres_px, sides_px = _steady_windows(boxes_px)
    places_px = (centres_px[:, None, None] + _CELLS * sides_px[:, None, None, None]).astype(np.float32)
    starts_px = places_px[:-1]

    shifts, lost = _follow_cells(greys, centres_px, sides_px)
    ends_px = places_px[1:] + shifts * (sides_px[1:, None, None, None] / GRID)
    velocities = ends_px - carry(camera[:, None, None], starts_px)
    velocities /= (sides_px[:-1] * np.diff(times_s))[:, None, None, None]

    height, width = greys.shape[1:]
    in_picture = boxes.contains(np.array([0, 0, width, height]), starts_px)
    in_box = boxes.contains(boxes_px[:-1, None, None], starts_px)
    in_core = boxes.contains(boxes.scaled(boxes_px[:-1], BODY.core_share)[:, None, None], starts_px)
    velocities = (velocities * in_picture[..., None]).astype(np.float32)
    relative = (velocities - _body_velocities(velocities, in_core)[:, None, None]) * in_picture[..., None]

    past = _along(velocities, shifts, -1)
    future = _along(velocities, shifts, 1)
    motions = np.concatenate([velocities, relative, past, future], axis=-1)
    marks = np.stack([np.where(in_picture, lost, -1), in_box], axis=-1)
    values = np.concatenate([np.arcsinh(motions / BODY.slow_sides_s) / 2.5, marks], axis=-1)
    quantised = np.rint(values * LEVELS).clip(-127, 127).astype(np.int8)
    return BodyTracks(quantised, _limb_speeds(velocities, in_box))


def _steady_windows(boxes_px: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the centres and the sides of square windows that follow the boxes without their jitter."""
    longest_px = maximum_filter1d(boxes.sizes(boxes_px).max(axis=1), 2 * BODY.steady_frames + 1, mode="nearest")
    sides_px = BODY.window_sides * gaussian_filter1d(longest_px, BODY.steady_frames / 2, mode="nearest")
    centres_px = gaussian_filter1d(boxes.centres(boxes_px), 1, axis=0, mode="nearest")
    return centres_px, sides_px


def _follow_cells(greys: np.ndarray, centres_px: np.ndarray, sides_px: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns what `_step` gives for each pair of neighbouring windows."""
    windows = list(map(_window, greys, centres_px, sides_px))
    flow = _new_flow()
    steps = [_step(flow, before, after) for before, after in pairwise(windows)]
    shifts, lost = zip(*steps, strict=True)
    return np.array(shifts), np.array(lost)


def _body_velocities(velocities: np.ndarray, in_core: np.ndarray) -> np.ndarray:
    """Returns (steps, 2): the velocity of the body as a whole, which is the median over its core."""
    medians = np.zeros((len(velocities), 2), np.float32)
    for step, core in enumerate(in_core):
        if core.any():
            medians[step] = np.median(velocities[step][core], axis=0)
    return medians


def _limb_speeds(velocities: np.ndarray, in_box: np.ndarray) -> np.ndarray:
    """Returns (steps,): the speed that the box's `BODY.limb_cells` quickest cells all reach."""
    speeds = np.hypot(velocities[..., 0], velocities[..., 1]) * in_box
    ranked = np.sort(speeds.reshape(len(speeds), -1), axis=1)
    return ranked[:, -BODY.limb_cells]


def _window(grey: np.ndarray, centre_px: np.ndarray, side_px: float) -> np.ndarray:
    """Cuts a square out of the picture, and scales it to `WINDOW_PX`."""
    scale = side_px / WINDOW_PX
    size = WINDOW_PX
    oversampled = scale > 1.3  # so that fine texture does not alias
    if oversampled:
        scale = scale / 2
        size = 2 * size
    x, y = centre_px - side_px / 2 + scale / 2 - 0.5
    matrix = np.array([[scale, 0, x], [0, scale, y]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    window = cv2.warpAffine(grey, matrix, (size, size), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    if oversampled:
        return cv2.resize(window, (WINDOW_PX, WINDOW_PX), interpolation=cv2.INTER_AREA)
    return window


def _new_flow() -> cv2.DISOpticalFlow:
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    flow.setFinestScale(0)
    flow.setGradientDescentIterations(10)
    flow.setVariationalRefinementIterations(0)
    return flow


def _step(flow: cv2.DISOpticalFlow, before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns each point's shift in cells, and how lost it is: from 0 to 1, how much its pixels differ there."""
    shifts_px = flow.calc(before, after, None)  # type: ignore[call-overload]
    found = cv2.remap(after, shifts_px + _PIXELS, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    cell_shifts_px = cv2.resize(shifts_px, (GRID, GRID), interpolation=cv2.INTER_AREA)
    errors = cv2.resize(cv2.absdiff(before, found), (GRID, GRID), interpolation=cv2.INTER_AREA)
    lost = np.tanh(errors / (BODY.lost_contrast_share * before.std() + BODY.noise_levels))
    return cell_shifts_px / CELL_PX, lost


def _along(velocities: np.ndarray, shifts: np.ndarray, way: int) -> np.ndarray:
    """Returns each track's moving average of velocity over its earlier steps (`way` -1) or its later ones (1)."""
    means = velocities.copy()
    cells = _PIXELS[:GRID, :GRID]
    # Each step builds on its neighbour in that direction, which therefore comes first.
    steps = range(1, len(means)) if way < 0 else range(len(means) - 2, -1, -1)
    for step in steps:
        there = cells + way * shifts[step]
        further = cv2.remap(means[step + way], there, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        means[step] += BODY.memory * (further - means[step])
    return means
