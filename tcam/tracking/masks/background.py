"""A model of the empty scene before a fixed camera. A pixel that differs from it is covered by an object."""

from dataclasses import dataclass
from functools import partial, reduce
from itertools import accumulate

import cv2
import numpy as np

from tcam.models.points.camera import carry, scene_steps_px
from tcam.tracking.masks.config import BACKGROUND
from tcam.tracking.masks.regions import window_around
from tcam.types import ExtractedClip, Masks, Window

_COVERED = 1e5
_FLOOR = np.float32(4)  # added to every level, so that black has a ratio


@dataclass(frozen=True)
class BackgroundModel:
    images: np.ndarray
    gains: np.ndarray  # (T, 3) that undo changes of exposure
    scene: np.ndarray  # (height, width, 3)
    known: np.ndarray  # (height, width): false where something was always in the way
    noise: float
    to_scene: np.ndarray | None  # (T, 3, 3) from each frame to the first, if the camera sways

    @classmethod
    def of(cls, clip: ExtractedClip, movers: list[Masks], may_sway: bool = False) -> "BackgroundModel | None":
        if len(clip.frames) < 2 * BACKGROUND.min_frames:
            return None
        if (drift_px := _drift_px(clip)) >= (BACKGROUND.sway_px if may_sway else BACKGROUND.fixed_within_px):
            return None
        images, positions = (
            clip.preview.images,
            np.unique(np.linspace(0, len(clip.frames) - 1, BACKGROUND.frames).astype(int)),
        )
        to_scene = _to_first_frame(clip) if may_sway and drift_px else None
        coarse = images[:, ::8, ::8].reshape(len(images), -1, 3) + _FLOOR
        gains = np.median(np.median(coarse, axis=0) / coarse, axis=1)
        evened = [_evened(images[at], gains[at]) for at in positions]
        covered = np.zeros((len(positions), *images.shape[1:3]), np.uint8)
        for row, at in enumerate(positions.tolist()):
            for masks in movers:
                covered[row] |= masks.get(at, 0)
            covered[row] = cv2.dilate(covered[row], np.ones((2 * BACKGROUND.margin_px + 1,) * 2, np.uint8))
            if to_scene is not None:
                evened[row] = cv2.warpPerspective(
                    evened[row], to_scene[at], clip.preview.size, borderMode=cv2.BORDER_REPLICATE
                )
                covered[row] = 1 - cv2.warpPerspective(1 - covered[row], to_scene[at], clip.preview.size)
        frames = np.stack(evened, axis=-1)
        free = len(positions) - covered.sum(axis=0, dtype=np.int64)
        ordered = np.sort(frames + np.float32(_COVERED) * covered.transpose(1, 2, 0)[:, :, None], axis=-1)
        scene = np.take_along_axis(ordered, (free // 2)[..., None, None], axis=-1)[..., 0]
        spread = np.median(np.abs(frames - scene[..., None])[::8, ::8].max(axis=2))
        by_range = BACKGROUND.range_share * np.ptp(np.quantile(coarse, [0.02, 0.98]))
        noise = max(BACKGROUND.min_difference_levels, by_range, BACKGROUND.noise_factor * spread)
        return cls(images, gains, scene, free >= BACKGROUND.min_frames, float(noise), to_scene)

    def evidence(self, position: int, window: Window) -> np.ndarray:
        """For each pixel: the logit that an object covers it."""
        seen, (scene, known) = (
            _evened(self.images[position][window], self.gains[position]),
            self._seen_from(position, window),
        )
        _, difference = _extremes(cv2.absdiff(seen, scene))
        logits = (BACKGROUND.matches_logits * (1 - difference / self.noise)).clip(max=BACKGROUND.differs_logits)
        least, most = _extremes(seen / scene)
        shaded = (least > BACKGROUND.shadow_light_share) & (most < 1) & (most - least < BACKGROUND.shadow_tint_share)
        return np.where(shaded, np.minimum(logits, BACKGROUND.shaded_logits), logits) * known

    def share_on_objects(self, clip: ExtractedClip, chosen: np.ndarray) -> np.ndarray:
        """(N,) of each chosen track's motion. The flow around an object drags tracks over the bare ground."""
        tracks, lengths_px = clip.field.tracks, np.linalg.norm(scene_steps_px(clip.field), axis=2)
        on_objects = np.zeros(len(tracks))
        for at, stepped in enumerate(tracks.stepped.T):
            if len(rows := np.flatnonzero(stepped & chosen)):
                x, y = (
                    (tracks.xy_px[rows, at] * clip.preview.size / clip.field.size)
                    .astype(int)
                    .clip(0, np.subtract(clip.preview.size, 1))
                    .T
                )
                on_objects[rows] += lengths_px[rows, at] * (self.evidence(at, np.s_[:, :])[y, x] >= 0)
        return on_objects / lengths_px.sum(axis=1).clip(1e-6)

    def share_covered(self, masks: Masks) -> float:
        """Of these masks' pixels, by any object."""
        windows = {at: window_around(mask, 1) for at, mask in masks.items()}
        logits = np.concatenate([self.evidence(at, window)[masks[at][window] > 0] for at, window in windows.items()])
        return float(np.mean(logits >= 0))

    def _seen_from(self, position: int, window: Window) -> tuple[np.ndarray, np.ndarray]:
        if self.to_scene is None:
            return self.scene[window], self.known[window]
        homography = self.to_scene[position] @ [[1, 0, window[1].start or 0], [0, 1, window[0].start or 0], [0, 0, 1]]
        warp = partial(
            cv2.warpPerspective,
            M=homography,
            dsize=self.known[window].shape[::-1],
            flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR,
        )
        return warp(self.scene, borderMode=cv2.BORDER_REPLICATE), warp(self.known.view(np.uint8))


def _to_first_frame(clip: ExtractedClip) -> np.ndarray:
    scale = np.diag([*np.divide(clip.preview.size, clip.field.size), 1])
    onward = accumulate(clip.field.camera, lambda total, step: step @ total, initial=np.eye(3))
    return scale @ np.linalg.pinv(np.array(list(onward))) @ np.linalg.inv(scale)


def _extremes(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Over the channels. NumPy is slow at reducing so short an axis."""
    channels = cv2.split(image)
    return reduce(cv2.min, channels), reduce(cv2.max, channels)


def _evened(image: np.ndarray, gains: np.ndarray) -> np.ndarray:
    return (cv2.blur(image, (3, 3)) + _FLOOR) * gains


def _drift_px(clip: ExtractedClip) -> float:
    start = points = np.array([[0.25, 0.25], [0.75, 0.25], [0.25, 0.75], [0.75, 0.75]]) * clip.field.size
    strays_px = [np.linalg.norm((points := carry(step, points)) - start, axis=1).mean() for step in clip.field.camera]
    return float(np.quantile(strays_px, 0.9) * clip.preview.size[0] / clip.field.width)
