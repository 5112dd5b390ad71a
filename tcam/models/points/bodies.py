"""Tracks a dense grid of points on one body, in a magnified window that follows its box.

The tracks of a whole picture are too far apart to show a limb. These come from the preview, so they need no source.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from tcam import boxes
from tcam.models.points.camera import carry
from tcam.models.points.config import BODY

GRID, CELL_PX = 20, 4
WINDOW_PX = GRID * CELL_PX
# A track's velocity in the scene and against the body's own, the same over its last and its next steps, whether it
# is lost, and whether it is in the box.
CHANNELS, SIDEWAYS = 10, [0, 2, 4, 6]
LEVELS = 64  # the values are stored as bytes, with this many levels for each unit

_PIXELS = np.stack(np.meshgrid(*[np.arange(WINDOW_PX, dtype=np.float32)] * 2), axis=-1)
_CELLS = (_PIXELS[:GRID, :GRID] + 0.5) / GRID - 0.5


@dataclass(frozen=True)
class BodyTracks:
    values: np.ndarray  # (steps, GRID, GRID, CHANNELS) int8: the tracks that pass through each cell on each step
    unrest: np.ndarray  # (steps,) the speed of its quickest parts, in sides of the window a second


def mirror_tracks(values: np.ndarray) -> np.ndarray:
    return values[..., ::-1, :] * np.where(np.isin(np.arange(CHANNELS), SIDEWAYS), -1, 1).astype(np.int8)


def track_body(greys: np.ndarray, boxes_px: np.ndarray, camera: np.ndarray, times_s: np.ndarray) -> BodyTracks:
    """From T grey pictures, the body's box on each, and the T-1 homographies between them."""
    longest_px = maximum_filter1d(boxes.sizes(boxes_px).max(axis=1), 2 * BODY.steady_frames + 1, mode="nearest")
    sides_px = BODY.window_sides * gaussian_filter1d(longest_px, BODY.steady_frames / 2, mode="nearest")
    centres_px = gaussian_filter1d(boxes.centres(boxes_px), 1, axis=0, mode="nearest")
    places_px = (centres_px[:, None, None] + _CELLS * sides_px[:, None, None, None]).astype(np.float32)

    windows, flow = list(map(_window, greys, centres_px, sides_px)), _new_flow()
    shifts, lost = map(np.array, zip(*map(_step, [flow] * len(camera), windows, windows[1:]), strict=True))
    ends_px = places_px[1:] + shifts * (sides_px[1:, None, None, None] / GRID)
    velocities = ends_px - carry(camera[:, None, None], places_px[:-1])
    velocities /= (sides_px[:-1] * np.diff(times_s))[:, None, None, None]

    in_picture = boxes.contains(np.array([0, 0, *greys.shape[:0:-1]]), places_px[:-1])
    in_box = boxes.contains(boxes_px[:-1, None, None], places_px[:-1])
    in_core = boxes.contains(boxes.scaled(boxes_px[:-1], BODY.core_share)[:, None, None], places_px[:-1])
    velocities = (velocities * in_picture[..., None]).astype(np.float32)
    whole = [
        np.median(each[core], axis=0) if core.any() else np.zeros(2)
        for each, core in zip(velocities, in_core, strict=True)
    ]
    own = (velocities - np.array(whole, np.float32)[:, None, None]) * in_picture[..., None]
    motions = [velocities, own, _along(velocities, shifts, -1), _along(velocities, shifts, 1)]
    marks = np.stack([np.where(in_picture, lost, -1), in_box], axis=-1)
    values = np.concatenate([np.arcsinh(np.concatenate(motions, axis=-1) / BODY.slow_sides_s) / 2.5, marks], axis=-1)
    speeds = np.sort((np.hypot(velocities[..., 0], velocities[..., 1]) * in_box).reshape(len(camera), -1), axis=1)
    return BodyTracks(np.rint(values * LEVELS).clip(-127, 127).astype(np.int8), speeds[:, -BODY.limb_cells])


def _window(grey: np.ndarray, centre_px: np.ndarray, side_px: float) -> np.ndarray:
    scale, size = side_px / WINDOW_PX, WINDOW_PX
    if oversampled := scale > 1.3:  # so that fine texture does not alias
        scale, size = scale / 2, 2 * size
    x, y = centre_px - side_px / 2 + scale / 2 - 0.5
    matrix, flags = np.array([[scale, 0, x], [0, scale, y]]), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    window = cv2.warpAffine(grey, matrix, (size, size), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(window, (WINDOW_PX, WINDOW_PX), interpolation=cv2.INTER_AREA) if oversampled else window


def _new_flow() -> cv2.DISOpticalFlow:
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    flow.setFinestScale(0)
    flow.setGradientDescentIterations(10)
    flow.setVariationalRefinementIterations(0)
    return flow


def _step(flow: cv2.DISOpticalFlow, before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's shift in cells, and from 0 to 1 how little it finds of its own picture there."""
    shifts_px = flow.calc(before, after, None)  # type: ignore[call-overload]
    found = cv2.remap(after, shifts_px + _PIXELS, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    shifts_px, errors = (
        cv2.resize(each, (GRID, GRID), interpolation=cv2.INTER_AREA) for each in (shifts_px, cv2.absdiff(before, found))
    )
    return shifts_px / CELL_PX, np.tanh(errors / (BODY.lost_contrast_share * before.std() + BODY.noise_levels))


def _along(velocities: np.ndarray, shifts: np.ndarray, way: int) -> np.ndarray:
    """The mean velocity of each track over its earlier or its later steps, of which the near ones count most."""
    means, cells = velocities.copy(), _PIXELS[:GRID, :GRID]
    for step in range(len(means))[::-way][1:]:
        there = cells + way * shifts[step]
        further = cv2.remap(means[step + way], there, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        means[step] += BODY.memory * (further - means[step])
    return means
