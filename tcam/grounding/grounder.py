"""Chooses what a sentence means in a window of clips, and outlines it on every frame."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tcam.captioning.motion_encoder import MotionEncoder
from tcam.grounding.candidates import Candidate, ClipInstances, Shot, found_candidates
from tcam.grounding.config import GROUNDING
from tcam.grounding.matching import MatchScore, match_score, short_list
from tcam.grounding.members import members_of
from tcam.grounding.parts import part_of
from tcam.grounding.query import Query
from tcam.grounding.scorer import Grounding
from tcam.grounding.still import still_candidates
from tcam.text.motion import says_moving
from tcam.tracking.masks.from_boxes import outline_boxes
from tcam.tracking.masks.from_tracks import tracks_under
from tcam.tracking.masks.regions import merged
from tcam.types import Masks


class Grounder:
    def __init__(self, window: Sequence[ClipInstances], motion: MotionEncoder) -> None:
        self._window = window
        self._motion = motion
        self._found = found_candidates(window)
        self._shots = [Shot(window, shot) for shot in sorted({found.clip.shot for found in window})]

    def ground(self, query: Query) -> list[Grounding | None]:
        """Returns a grounding for each clip, or None where the sentence refers to nothing."""
        meant, score = self._choose(query)
        outlines = [self._throughout(candidate) for candidate in meant]
        groundings: list[Grounding | None] = []
        for number, found in enumerate(self._window):
            masks = merged([outline.get(number, {}) for outline in outlines])
            rows = tracks_under(found.clip, masks)
            shown = self._shown(number, meant, masks, query)
            alone = meant[0].instances.get(number) if len(meant) == 1 and meant[0].label else None
            boxes_px = alone.boxes_px if alone else {}
            grounding = Grounding(tracks=rows, relevance=np.ones(len(rows)), shown=shown, weight=score, masks=masks)
            groundings.append(replace(grounding, boxes_px=boxes_px) if masks else None)
        return groundings

    def _choose(self, query: Query) -> tuple[list[Candidate], float]:
        candidates = short_list(self._found, query, self._motion)
        reference = query.reference
        if reference.phrase and (reference.at_rest or not says_moving(query.text)):
            candidates += still_candidates(self._window, query)
        ranked = self._ranked(candidates, query)
        if not ranked:
            return [], 0.0
        (best, match), *others = ranked
        if reference.several:
            least_evidence = match.evidence - GROUNDING.plural_logits
            meant = [candidate for candidate, fit in ranked if fit.evidence >= least_evidence]
            return [self._meant_part(candidate, query) for candidate in meant], match.score
        if best.label:
            return [best], match.score
        part = self._meant_part(best, query)
        # One animal can be thin in the middle too, and a rider cuts a bicycle in two. So there has to be a reason.
        if part.instances and (reference.places or reference.size or (part is not best and query.is_of_person)):
            members = members_of(part, self._shots)
            if len(members) > 1:
                rivals = [candidate for candidate, _ in others]
                reranked = self._ranked([*members, *rivals], query)
                if reranked:
                    part, match = reranked[0]
        return [part], match.score

    def _ranked(self, candidates: list[Candidate], query: Query) -> list[tuple[Candidate, MatchScore]]:
        matches = []
        for candidate in candidates:
            match = match_score(candidate, query, self._motion)
            if match is not None:
                matches.append((candidate, match))
        return sorted(matches, key=lambda pair: -pair[1].evidence)

    def _meant_part(self, candidate: Candidate, query: Query) -> Candidate:
        """Returns the part that the sentence is about, where two things move as one, like a rider and a horse."""
        if candidate.label or not (candidate.instances and query.reference.phrase):
            return candidate
        logits = query.against_companions(candidate.patches, candidate.patches)
        if min(np.mean(logits < -GROUNDING.companion_logits), np.mean(logits > 0)) < GROUNDING.companion_share:
            return candidate
        parts = {}
        for number, masks in candidate.masks.items():
            clip = self._window[number].clip
            count = -(-len(masks) // GROUNDING.frames_per_crop)
            runs = np.array_split(list(masks), count)
            crops = [candidate.crop_of(number, {at: masks[at] for at in run.tolist()}) for run in runs]
            maps = {
                crop.position: crop.spread(query.against_companions(crop.patches, candidate.patches), clip.preview.size)
                for crop in crops
            }
            parts[number] = part_of(clip, masks, maps)
        return replace(candidate, masks=parts) if any(parts.values()) else candidate

    def _throughout(self, candidate: Candidate) -> dict[int, Masks]:
        """Returns the candidate's masks, also while it stands still, or was lost among the tracks."""
        whole: dict[int, Masks] = {}
        masks = dict(candidate.masks)
        for number, instance in candidate.instances.items():
            if not instance.moves:
                resting = outline_boxes(self._window[number].clip, instance.boxes_px, {})
                masks[number] = merged([masks.get(number, {}), resting])
        for shot in self._shots:
            known = shot.by_place(masks)
            whole |= shot.by_clip(shot.propagator.onward(known) if 0 < len(known) < len(shot.frames) else known)
        return whole

    def _shown(self, number: int, meant: list[Candidate], masks: Masks, query: Query) -> np.ndarray:
        shown = np.isin(np.arange(len(self._window[number].clip.frames)), list(masks)).astype(float)
        if not says_moving(query.text) or query.reference.at_rest:
            return shown
        holds = np.full(len(shown), 0.0)
        for instance in (candidate.instances[number] for candidate in meant if number in candidate.instances):
            for steps in (phase.steps for phase in self._motion.phases(instance) if phase.moving):
                match = self._motion.match([self._motion.embed(instance, steps)], query.motion[None]).item()
                holds[steps.start : steps.stop + 1] = np.maximum(holds[steps.start : steps.stop + 1], match)
        return shown * (GROUNDING.min_shown_probability + (1 - GROUNDING.min_shown_probability) * holds)
