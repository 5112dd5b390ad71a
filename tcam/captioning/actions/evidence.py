"""Gathers what a clip shows of one object's action. No bank enters here."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from scipy.ndimage import uniform_filter1d

from tcam import boxes
from tcam.captioning.actions.config import EVIDENCE
from tcam.captioning.box_path import BoxPath
from tcam.captioning.crops import following_cuts
from tcam.models.encoders import Encoder
from tcam.models.motion.bodies import WIDTH, ActionModel
from tcam.models.points.bodies import BodyTracks, mirror_tracks, track_body
from tcam.text.bank import BODY_MOTIONS
from tcam.types import ExtractedClip, Instance


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """Holds the evidence on each of the T positions of an object's path."""

    path: BoxPath
    sides_per_s: np.ndarray  # (T,)
    views: np.ndarray  # (V, D) embeddings of length one
    view_rows: np.ndarray  # (T,) the nearest of them
    close_ups: list[list[np.ndarray]]  # the frames around each view. There are none if the views are not crops
    motions: np.ndarray | None = None  # (T, body motions) probabilities
    descriptors: np.ndarray | None = None  # (T, WIDTH)

    @property
    def is_cropped(self) -> bool:
        return bool(self.close_ups)

    @property
    def clarity(self) -> float:
        return 1.0 if self.is_cropped else EVIDENCE.uncropped_clarity

    @property
    def step_s(self) -> float:
        return float(np.median(np.diff(self.path.times_s)))

    @property
    def features(self) -> np.ndarray:
        """Returns the (T, WIDTH + D) features for learning. Both parts vary by about one between clips."""
        body = np.zeros((len(self.view_rows), WIDTH)) if self.descriptors is None else self.descriptors
        return np.column_stack([body / WIDTH**0.5, 2 * self.views[self.view_rows]]).astype(np.float32)


class EvidenceGatherer:
    def __init__(self, model: ActionModel, encoder: Encoder, device: str) -> None:
        self.model = model.to(device)
        self.encoder = encoder
        self.device = device

    def gather(self, clip: ExtractedClip, instance: Instance, is_person: bool) -> Evidence | None:
        """Returns None where there is nothing to go by, or the object plainly does nothing."""
        path = BoxPath.of(clip, instance)
        if len(path.positions) < 2:
            return None
        scale = np.divide(clip.preview.size, clip.field.size)
        boxes_px = path.boxes_px * np.tile(scale, 2)
        length_px = float(np.median(boxes.sizes(boxes_px).max(axis=1)))
        has_body = bool(is_person and instance.labels and length_px >= EVIDENCE.min_body_px)
        is_large = length_px >= (EVIDENCE.crop_person_px if is_person else EVIDENCE.crop_other_px)
        if not (instance.moves or (has_body and (is_large or instance.close_ups))):
            return None
        kept, tracks = _tracks(clip, path, boxes_px, scale) if has_body else (path.positions, None)
        restless = np.count_nonzero(tracks.unrest > EVIDENCE.restless_sides_s) if tracks else 0
        if not (instance.moves or restless > EVIDENCE.min_steps):
            return None

        body = self._read(tracks, np.searchsorted(kept[1:-1], path.positions, "right")) if tracks else {}
        is_glimpse = np.ptp(path.times_s) < min(EVIDENCE.glimpse_s, np.ptp(clip.field.times_s) / 2)
        is_plain = bool(body) and _is_plain(body["motions"])
        if not instance.moves and (is_glimpse or (is_plain and length_px < EVIDENCE.crop_other_px)):
            return None
        own = None if instance.appearance is None else _unit(instance.appearance)
        close_ups: list[list[np.ndarray]] = []
        if not is_glimpse and (is_large or (instance.close_ups and not is_plain)):
            close_ups, view_rows = _close_ups(clip, instance, path, body.get("motions"))
            views, _ = self.encoder.encode_images([frames[len(frames) // 2] for frames in close_ups])
            views = _unit(views + EVIDENCE.keyframe_weight * (0 if own is None else own))
        else:
            setting = _unit(np.mean([keyframe.embedding for keyframe in clip.keyframes], axis=0))
            views = (setting if own is None else own)[None]
            view_rows = np.zeros(len(boxes_px), int)
        velocities = path.steps_sides / np.diff(path.times_s)[:, None]
        second = max(1, round(1 / np.median(np.diff(path.times_s))))
        speeds = np.linalg.norm(uniform_filter1d(velocities, second, axis=0), axis=1)
        return Evidence(
            path=path,
            sides_per_s=np.append(speeds, speeds[-1]),
            views=views,
            view_rows=view_rows,
            close_ups=close_ups,
            **body,
        )

    @torch.inference_mode()
    def _read(self, tracks: BodyTracks, steps: np.ndarray) -> dict[str, np.ndarray]:
        sides = (torch.from_numpy(values).to(self.device) for values in (tracks.values, mirror_tracks(tracks.values)))
        descriptors = torch.stack(list(map(self.model.body.describe, sides))).mean(dim=0)  # no motion has a side
        found = {"descriptors": descriptors, "motions": self.model.body.motions(descriptors).softmax(dim=1)}
        return {name: values.cpu().numpy()[steps] for name, values in found.items()}


def _close_ups(
    clip: ExtractedClip, instance: Instance, path: BoxPath, motions: np.ndarray | None
) -> tuple[list[list[np.ndarray]], np.ndarray]:
    """Returns frames for each `crop_s` (for all the time if the pose never changes), and each position's row."""
    frames = instance.close_ups
    if frames is None:
        frames = {at: cut.of(clip.preview.images[at]) for at, cut in following_cuts(clip, instance).items()}
    count = int(np.clip(round(np.ptp(path.times_s) / EVIDENCE.crop_s), 1, len(frames)))
    count = count if _pose_changes(path.boxes_px, motions, count) else 1
    parts = np.array_split(list(frames), count)
    rows = np.searchsorted([part[0] for part in parts], path.positions, "right") - 1
    return [[frames[at] for at in part] for part in parts], rows


def _is_plain(motions: np.ndarray) -> bool:
    """Returns whether a person only stands or gets about. Parallax or a passer-by can make one seem to walk."""
    return all(BODY_MOTIONS[motion] in ("still", "walk", "run") for motion in motions.argmax(axis=1))


def _pose_changes(boxes_px: np.ndarray, motions: np.ndarray | None, parts: int) -> bool:
    shapes = [np.median(np.diff(np.log(boxes.sizes(part)))) for part in np.array_split(boxes_px, parts)]
    likeliest = () if motions is None else {part.mean(axis=0).argmax() for part in np.array_split(motions, parts)}
    return bool(np.ptp(shapes) > EVIDENCE.shape_logarithm) or len(likeliest) > 1


def _tracks(
    clip: ExtractedClip, path: BoxPath, boxes_px: np.ndarray, scale: np.ndarray
) -> tuple[np.ndarray, BodyTracks | None]:
    """Returns positions and the body tracks on them. These outlast the boxes, as detectors lose a person who falls."""
    fps = 1 / np.median(np.diff(path.times_s))
    slowest, fastest = EVIDENCE.body_fps
    every = int(np.ceil(fps / fastest))
    lost = min(round(EVIDENCE.outlasting_s * fps), len(clip.frames) - 1 - path.positions[-1])
    kept = np.arange(path.positions[0], path.positions[-1] + 1 + lost, every)
    boxes_px = boxes_px[(kept - kept[0]).clip(0, len(boxes_px) - 1)]
    if fps < slowest or len(kept) <= EVIDENCE.min_steps:
        return kept, None
    camera = np.tile(np.eye(3), (len(kept) - 1, 1, 1))
    to_preview = np.diag([*scale, 1])
    for step in range(every):
        camera = clip.field.camera[kept[:-1] + step] @ camera
    greys = np.array([cv2.cvtColor(clip.preview.images[at], cv2.COLOR_RGB2GRAY) for at in kept])
    return kept, track_body(greys, boxes_px, to_preview @ camera @ np.linalg.inv(to_preview), clip.field.times_s[kept])


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
