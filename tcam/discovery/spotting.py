"""Gives each mover of a clip an appearance, and sets aside what is only scenery in motion."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tcam.discovery.colours import Palette
from tcam.discovery.looks import Looks, clearest
from tcam.discovery.movers import MIN_TRACKS, Mover, MoverFinder
from tcam.discovery.naming import Namer
from tcam.discovery.outlining import outlined_movers
from tcam.discovery.sightings import Sighting, views_of
from tcam.encoders.types import Encoder
from tcam.extraction import ExtractedClip
from tcam.model.inputs import Kinematics
from tcam.regions.masks import Masks, Region
from tcam.regions.parts import judge_tracks

SCENERY_ABOVE = 0.85
CROPS_PER_CLIP = 4
MIN_PATCHES = 8  # that a mover must fill for single ones to tell it from its wake
PARALLAX_COSINE, PARALLAX_RATIO = 0.9, 3.0
WAKE_SHARES = (0.1, 0.7)  # less is not worth removing, and more is a misjudgement


@dataclass(frozen=True, kw_only=True)
class Spotted:
    mover: Mover
    masks: Masks
    appearance: np.ndarray | None
    trust: float  # that it is a mover, and no scenery


@dataclass(frozen=True)
class Spotter:
    finder: MoverFinder
    namer: Namer
    encoder: Encoder

    def find(self, clip: ExtractedClip, looks: Looks) -> list[Spotted]:
        """All that moves, surest first."""
        if (motion := self.finder.find(clip.field)) is None:
            return []
        outlined = outlined_movers(clip, motion, partial(self._without_wake, clip, looks))
        return [
            Spotted(mover=mover, masks=masks, appearance=self._appearance(masks, looks), trust=mover.confidence)
            for mover, masks in sorted(outlined, key=lambda pair: -pair[0].confidence)
        ]

    def sift(self, found: list[Spotted]) -> list[Spotted]:
        """Without scenery."""
        kept = []
        for each in found:
            scenery = 0.0 if each.appearance is None else self.namer.scenery(each.appearance)
            plain = each.appearance is not None and self.namer.is_plain(each.appearance)
            if scenery < SCENERY_ABOVE and (plain or not _could_be_parallax(each.mover)):
                kept.append(replace(each, trust=each.trust * (1 - scenery**2)))
        return kept

    def _appearance(self, masks: Masks, looks: Looks) -> np.ndarray | None:
        """With a closer look where the keyframes leave doubt."""
        appearance = looks.appearance(masks)
        if len(looks.crops) >= CROPS_PER_CLIP or looks.crops_of(masks):
            return appearance
        if appearance is not None and self.namer.is_plain(appearance):
            return appearance
        looks.crop(at := clearest(masks), masks[at])
        return looks.appearance(masks)

    def sighting(self, clip: ExtractedClip, spotted: Spotted, regions: dict[int, Region]) -> Sighting:
        mover, appearance = spotted.mover, spotted.appearance
        return Sighting(
            shot=clip.shot,
            picture=clip.field.size,
            views=views_of(clip, mover.tracks, regions),
            relevance=dict(zip(clip.track_ids[mover.tracks].tolist(), mover.relevance.tolist(), strict=True)),
            palette=Palette.of(clip.preview.images, spotted.masks),
            appearance=appearance,
            kinds={} if appearance is None else self.namer.kinds(appearance),
            trust=spotted.trust,
        )

    def _without_wake(self, clip: ExtractedClip, looks: Looks, rows: np.ndarray, rough: Masks) -> np.ndarray:
        """Ripples, spray and smoke move with what makes them, but do not look like it."""
        if not rough or (appearance := self._appearance(rough, looks)) is None:
            return rows
        verdicts = {
            look.position: look.spread(self.namer.against_scenery(look.patches, appearance), clip.preview.size)
            for look in looks.at(rough)
            if look.cover(rough[look.position]).sum() > MIN_PATCHES
        }
        if all(np.mean(verdict[rough[at] > 0] < 0) < WAKE_SHARES[0] for at, verdict in verdicts.items()):
            return rows
        own = judge_tracks(clip, rows, rough, verdicts) >= 0
        return rows[own] if np.mean(~own) < WAKE_SHARES[1] and own.sum() >= MIN_TRACKS else rows


def _could_be_parallax(mover: Mover) -> bool:
    """As the camera travels, a near post slides the way that the scene does, only faster."""
    steps = Kinematics(mover.field)
    own, scene = (each.sum(axis=0).ravel() for each in (steps.in_scene, steps.in_picture - steps.in_scene))
    lengths = np.linalg.norm([own, scene], axis=1)
    return bool(own @ scene > PARALLAX_COSINE * lengths.prod() and lengths[0] < PARALLAX_RATIO * lengths[1])
