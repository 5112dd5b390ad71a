"""A model of the empty scene before a fixed camera. A pixel that differs from it is covered by an object."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np

from tcam.models.points.camera import camera_is_fixed
from tcam.models.points.texture import texture_of
from tcam.tracking.masks.config import BACKGROUND, OUTLINE
from tcam.types import Boxes, ExtractedClip, Window

FRAMES = 12  # of which the median is taken
MIN_FREE_FRAMES = 2
_COVERED = np.float32(1e5)  # sorts a covered pixel last
_FLOOR = np.float32(4)  # is added to every level, so that black has a ratio. A smaller difference is noise


@dataclass(frozen=True)
class BackgroundModel:
    images: np.ndarray
    gains: np.ndarray  # (T, 3) that undo changes of exposure
    scene: np.ndarray  # (height, width, 3)
    noise: float
    to_scene: np.ndarray | None  # (T, 3, 3) from each frame to the first, if the camera sways

    @classmethod
    def of(cls, clip: ExtractedClip, movers: Sequence[Boxes], is_moving: np.ndarray) -> "BackgroundModel | None":
        """Leaves out what the movers' boxes and the moving point tracks cover. None if the camera moves."""
        if len(clip.frames) < 2 * MIN_FREE_FRAMES or not camera_is_fixed(clip.field):
            return None
        images = clip.preview.images
        to_scene = None if (clip.field.camera == np.eye(3)).all() else _to_first_frame(clip)
        coarse = images[:, ::8, ::8].reshape(len(images), -1, 3) + _FLOOR
        gains = np.median(np.median(coarse, axis=0) / coarse, axis=1)

        evened = []
        covers = []
        for at in np.unique(np.linspace(0, len(images) - 1, FRAMES).astype(int)).tolist():
            image = _evened(images[at], gains[at])
            cover = _cover(clip, at, movers, is_moving)
            if to_scene is not None:
                image = cv2.warpPerspective(image, to_scene[at], clip.preview.size, borderMode=cv2.BORDER_REPLICATE)
                cover = 1 - cv2.warpPerspective(1 - cover, to_scene[at], clip.preview.size)
            evened.append(image)
            covers.append(cover)
        frames = np.stack(evened, axis=-1)
        covered = np.stack(covers, axis=-1)
        free_counts = len(covers) - covered.sum(axis=-1, dtype=np.int64)
        ordered = np.sort(frames + _COVERED * covered[:, :, None], axis=-1)
        scene = np.take_along_axis(ordered, (free_counts // 2)[..., None, None], axis=-1)[..., 0]

        scene = _filled_in(scene, is_known=free_counts >= MIN_FREE_FRAMES)
        spread = np.median(np.abs(frames[::8, ::8] - scene[::8, ::8, :, None]).max(axis=2))
        levels = np.ptp(np.quantile(coarse, [0.02, 0.98]))
        noise = max(_FLOOR, BACKGROUND.range_share * levels, BACKGROUND.noise_factor * spread)
        return cls(images, gains, scene, float(noise), to_scene)

    def evidence(self, position: int, window: Window) -> np.ndarray:
        """Returns for each pixel the logit that an object covers it."""
        seen = _evened(self.images[position][window], self.gains[position])
        scene = self._seen_from(position, window)
        _, difference = _extremes(cv2.absdiff(seen, scene))
        logits = OUTLINE.max_logits * (difference / self.noise - 1).clip(max=1)
        least, most = _extremes(seen / scene)
        is_shadow = (least > BACKGROUND.shadow_light_share) & (most < 1) & (most - least < BACKGROUND.shadow_tint_share)
        return np.where(is_shadow, np.minimum(logits, BACKGROUND.shadow_logits), logits)

    def shows_an_object(self, position: int, window: Window) -> bool:
        """Says whether the window has a texture of its own. Light, a shadow or a place that was just left has none."""
        seen = texture_of(_evened(self.images[position][window], self.gains[position]))
        scene = texture_of(self._seen_from(position, window))
        scene_share = max(0.0, np.vdot(seen, scene) / (np.vdot(scene, scene) + 1e-6))
        own = seen - scene_share * scene
        return bool(
            own.std() > max(BACKGROUND.own_texture_share * max(seen.std(), scene.std()), BACKGROUND.flat_texture)
        )

    def _seen_from(self, position: int, window: Window) -> np.ndarray:
        if self.to_scene is None:
            return self.scene[window]
        rows, columns = window
        homography = self.to_scene[position] @ [[1, 0, columns.start or 0], [0, 1, rows.start or 0], [0, 0, 1]]
        size = self.scene[window].shape[1::-1]
        flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
        return cv2.warpPerspective(self.scene, homography, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _cover(clip: ExtractedClip, at: int, movers: Sequence[Boxes], is_moving: np.ndarray) -> np.ndarray:
    cover = np.zeros(clip.preview.size[::-1], np.uint8)
    tracks = clip.field.tracks
    x, y = clip.preview_pixels(tracks.xy_px[is_moving & tracks.visible[:, at], at]).T
    cover[y, x] = 1
    for boxes_px in movers:
        if at in boxes_px:
            cover[clip.window_of(boxes_px[at])] = 1
    return cv2.dilate(cover, np.ones((2 * BACKGROUND.margin_px + 1,) * 2, np.uint8))


def _filled_in(scene: np.ndarray, is_known: np.ndarray) -> np.ndarray:
    """Guesses the scene behind a slow object from the scene around it."""
    weights = is_known.astype(np.float32)[..., None].repeat(3, axis=2)
    filled = scene * weights
    is_filled = is_known
    for side_px in (9, 27, 81, 243):
        if is_filled.all():
            break
        shares = cv2.blur(weights, (side_px, side_px))
        is_new = ~is_filled & (shares[..., 0] > 0.1)
        filled[is_new] = cv2.blur(scene * weights, (side_px, side_px))[is_new] / shares[is_new]
        is_filled = is_filled | is_new
    return np.maximum(filled, _FLOOR)


def _to_first_frame(clip: ExtractedClip) -> np.ndarray:
    onward = [np.eye(3)]
    for step in clip.field.camera:
        onward.append(step @ onward[-1])
    scale = np.diag([*np.divide(clip.preview.size, clip.field.size), 1])
    return scale @ np.linalg.pinv(np.array(onward)) @ np.linalg.inv(scale)


def _extremes(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the least and the most of the channels. NumPy is slow at reducing so short an axis."""
    channels = cv2.split(image)
    return reduce(cv2.min, channels), reduce(cv2.max, channels)


def _evened(image: np.ndarray, gains: np.ndarray) -> np.ndarray:
    return (cv2.blur(image, (3, 3)) + _FLOOR) * gains
