"""Chooses what a sentence means in a run of clips, and outlines it on every frame."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tcam.discovery.reading import Grounding
from tcam.discovery.spotting import Spotter
from tcam.grounding.judging import Verdict, judge
from tcam.grounding.members import members_of
from tcam.grounding.query import Query
from tcam.grounding.still import still_things
from tcam.grounding.things import Film, Scene, Thing, movers_in
from tcam.language.motion import says_moving
from tcam.regions.from_tracks import tracks_under
from tcam.regions.masks import Masks, merged
from tcam.regions.parts import part_of

ALSO_MEANT_WITHIN = 4.0  # of the best one's evidence, where a sentence is about several
PART_MARGIN, PART_SHARE = 1.5, 0.08  # a companion has to be this plain on this much of a mover
PART_LOOK_FRAMES = 12
LEAST_SHOWN = 0.2  # so that a motion that the model does not know still gets a span


class Grounder:
    def __init__(self, scenes: Sequence[Scene], spotter: Spotter) -> None:
        self._scenes, self._finder = scenes, spotter.finder
        self._movers = movers_in(scenes, spotter)
        self._films = [Film(scenes, shot) for shot in sorted({scene.clip.shot for scene in scenes})]

    def ground(self, query: Query) -> list[Grounding | None]:
        """For each scene."""
        meant, score = self._choose(query)
        outlines = [self._throughout(thing) for thing in meant]
        groundings: list[Grounding | None] = []
        for number, scene in enumerate(self._scenes):
            masks = merged([each.get(number, {}) for each in outlines])
            rows, shown = tracks_under(scene.clip, masks), self._shown(number, meant, masks, query)
            grounding = Grounding(tracks=rows, relevance=np.ones(len(rows)), shown=shown, weight=score, masks=masks)
            groundings.append(grounding if masks else None)
        return groundings

    def _choose(self, query: Query) -> tuple[list[Thing], float]:
        things, reference = list(self._movers), query.reference
        if reference.phrase and (reference.at_rest or not says_moving(query.text)):
            things += still_things(self._scenes, query)
        if not (ranked := self._ranked(things, query)):
            return [], 0.0
        (best, verdict), *others = ranked
        if reference.several:
            meant = [thing for thing, each in ranked if each.evidence >= verdict.evidence - ALSO_MEANT_WITHIN]
            return [self._meant_part(thing, query) for thing in meant], verdict.score
        part = self._meant_part(best, query)
        # One animal can be thin in the middle too, and a rider cuts a bicycle in two. So there has to be a reason.
        if part.spotted and (reference.places or reference.size or (part is not best and query.is_of_person)):
            members = members_of(part, self._films)
            if len(members) > 1 and (again := self._ranked([*members, *(thing for thing, _ in others)], query)):
                part, verdict = again[0]
        return [part], verdict.score

    def _ranked(self, things: list[Thing], query: Query) -> list[tuple[Thing, Verdict]]:
        verdicts = [(thing, verdict) for thing in things if (verdict := judge(thing, query, self._finder))]
        return sorted(verdicts, key=lambda pair: -pair[1].evidence)

    def _meant_part(self, thing: Thing, query: Query) -> Thing:
        """A rider and a horse are one mover, and a sentence is about one of them."""
        if not (thing.spotted and query.reference.phrase):
            return thing
        verdicts = query.against_companions(thing.patches, thing.patches)
        if min(np.mean(verdicts < -PART_MARGIN), np.mean(verdicts > 0)) < PART_SHARE:
            return thing
        parts = {}
        for number, masks in thing.masks.items():
            clip, runs = self._scenes[number].clip, np.array_split(list(masks), -(-len(masks) // PART_LOOK_FRAMES))
            looks = [thing.close_look(number, {at: masks[at] for at in run.tolist()}) for run in runs]
            maps = {
                look.position: look.spread(query.against_companions(look.patches, thing.patches), clip.preview.size)
                for look in looks
            }
            parts[number] = part_of(clip, masks, maps)
        return replace(thing, masks=parts) if any(parts.values()) else thing

    def _throughout(self, thing: Thing) -> dict[int, Masks]:
        """Also while it stands still, or was lost among the tracks."""
        whole: dict[int, Masks] = {}
        for film in self._films:
            known = film.by_place(thing.masks)
            whole |= film.by_scene(film.carrier.onward(known) if 0 < len(known) < len(film.frames) else known)
        return whole

    def _shown(self, number: int, meant: list[Thing], masks: Masks, query: Query) -> np.ndarray:
        shown = np.isin(np.arange(len(self._scenes[number].clip.frames)), list(masks)).astype(float)
        if not says_moving(query.text) or query.reference.at_rest:
            return shown
        holds = np.full(len(shown), 0.0)
        for mover in (each.mover for thing in meant for each in thing.spotted.get(number, [])):
            for steps in (phase.steps for phase in mover.phases if phase.moving):
                match = self._finder.match([mover.embedding_of(steps)], query.motion[None]).item()
                holds[steps.start : steps.stop + 1] = np.maximum(holds[steps.start : steps.stop + 1], match)
        return shown * (LEAST_SHOWN + (1 - LEAST_SHOWN) * holds)
