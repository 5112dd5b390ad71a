"""What one clip shows of an object, frame by frame, and the events that are said of it."""

from dataclasses import dataclass, field

import numpy as np

from tcam import boxes
from tcam.captioning.actions.recogniser import ActionScores
from tcam.instances.classifier import ZeroShotClassifier
from tcam.models.points.camera import scene_steps_px
from tcam.text.bank import Caption, Motion
from tcam.tracking.masks.colours import ColourHistogram
from tcam.tracking.masks.regions import Refine, Region
from tcam.types import ExtractedClip, Instance


@dataclass(frozen=True, kw_only=True)
class Observation:
    """An object on one tracked frame."""

    position: int  # in its clip
    frame: int
    time_s: float
    end_s: float  # the time of the next tracked frame
    box_px: np.ndarray  # (4,)
    region: Region | None  # none while a detected object stands still, until it is known to be an entity
    track_ids: np.ndarray
    in_scene_px_s: np.ndarray  # (2,) its velocity
    in_picture_px_s: np.ndarray

    @property
    def centre_px(self) -> np.ndarray:
        return boxes.centres(self.box_px)

    @property
    def side_px(self) -> float:
        return float(boxes.sides(self.box_px))


@dataclass(frozen=True)
class Relation:
    name: str
    other_id: str


@dataclass(frozen=True, kw_only=True)
class Event:
    phrase: Motion | Caption | Relation
    score: float
    observations: list[Observation]  # in order, never empty
    moving: bool = True
    action: str | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Tracklet:
    shot: int
    picture: tuple[int, int]
    observations: list[Observation]  # in order, never empty
    relevance: dict[int, float]  # by the id of each of its tracks
    histogram: ColourHistogram
    appearance: np.ndarray | None = None
    search_embedding: np.ndarray | None = None
    classes: dict[str, float] = field(default_factory=dict)  # the probabilities of what it may be, where known
    labels: dict[str, float] = field(default_factory=dict)  # as `Instance` has them
    confidence: float = 1.0  # that it is an object, and no stuff
    events: list[Event] = field(default_factory=list)
    action_scores: list[ActionScores] = field(default_factory=list)
    crop: np.ndarray | None = None  # the mean embedding of its crops, if it is large enough to have any

    @classmethod
    def of(
        cls, clip: ExtractedClip, instance: Instance, refine: Refine, classifier: ZeroShotClassifier | None = None
    ) -> "Tracklet":
        rows, appearance = instance.track_rows, instance.appearance
        regions = refine(clip, instance.masks, instance.boxes_px) if instance.moves else {}
        return cls(
            shot=clip.shot,
            picture=clip.field.size,
            observations=_observations(clip, instance, regions),
            relevance=dict(zip(clip.track_ids[rows].tolist(), instance.relevance.tolist(), strict=True)),
            histogram=ColourHistogram.of(clip.preview.images, instance.masks),
            appearance=appearance,
            classes=classifier.classes(appearance) if classifier and appearance is not None else {},
            labels=instance.labels,
            confidence=instance.confidence,
        )

    @property
    def start_s(self) -> float:
        return self.observations[0].time_s


def _observations(clip: ExtractedClip, instance: Instance, regions: dict[int, Region]) -> list[Observation]:
    rows, times_s = instance.track_rows, clip.field.times_s
    own = instance.field if instance.boxes_px else clip.field.during(range(len(times_s) - 1), rows)
    tracks, visible = own.tracks, clip.field.tracks.visible[rows]
    boxes_px = instance.boxes_px or {at: np.array(region.box_px) for at, region in regions.items()}
    ends_s, seen = [*times_s[1:].tolist(), clip.end_s], tracks.stepped
    velocities = np.zeros((len(times_s), 4))
    if len(known := np.flatnonzero(seen.any(axis=0))):
        steps_px = np.concatenate([scene_steps_px(own), np.diff(tracks.xy_px, axis=1) * seen[..., None]], axis=2)
        by_step = steps_px.sum(axis=0)[known] / (seen.sum(axis=0) * np.diff(times_s))[known, None]
        velocities = np.column_stack([np.interp(np.arange(len(times_s)), known, column) for column in by_step.T])
    return [
        Observation(
            position=at,
            frame=int(clip.frames[at]),
            time_s=float(times_s[at]),
            end_s=ends_s[at],
            box_px=box_px,
            region=regions.get(at),
            track_ids=clip.track_ids[rows[visible[:, at]]],
            in_scene_px_s=velocities[at, :2],
            in_picture_px_s=velocities[at, 2:],
        )
        for at, box_px in boxes_px.items()
    ]
