"""From a video's extracted clips to its rows of entities, expressions and regions. It needs no pixels."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from tcam.discovery.bank import Caption
from tcam.discovery.captioning import Captioner
from tcam.discovery.entities import Entity, Expression, Linker
from tcam.discovery.movers import MoverFinder
from tcam.discovery.naming import Name, Namer
from tcam.discovery.sightings import ClipDescriber, Statement
from tcam.encoders import ENCODERS
from tcam.extraction import ExtractedClip
from tcam.model.files import load_model
from tcam.model.network import MotionModel
from tcam.tables.index import Row
from tcam.tables.labelling import Labelling


@dataclass(frozen=True)
class Annotator:
    describer: ClipDescriber | Captioner
    annotation_id: str

    @classmethod
    def of(cls, labelling: Labelling, device: str) -> "Annotator":
        settings = labelling.settings
        if labelling.uses_sentences:
            from tcam.discovery.readers import open_reader  # scikit-learn is slow to import

            reader = open_reader(labelling, device)
            bank = reader.sentences(*labelling.read_sentences())
            return cls(Captioner(reader, bank, labelling.read_lexicon(), settings), labelling.annotation_id)
        model, (subjects, embeddings) = load_model(labelling.read_model()), labelling.read_subjects()
        assert isinstance(model, MotionModel)
        finder = MoverFinder(model, [motion.text for motion in subjects.motions], device)
        namer = Namer(subjects, embeddings, ENCODERS[settings.encoder](settings, device))
        return cls(ClipDescriber(finder, namer, subjects, settings), labelling.annotation_id)

    def annotate(self, video_id: str, uri: str, clips: Iterable[ExtractedClip]) -> Iterator[tuple[str, list[Row]]]:
        """Streams rows, with the name of their table."""
        linker = Linker(video_id)
        for clip in clips:
            for expression, statement in linker.link(self.describer.describe(clip)):
                yield "regions", self._region_rows(video_id, expression, statement)
            yield from self._ended(video_id, uri, linker.close(clip.end_s))
        yield from self._ended(video_id, uri, linker.close(math.inf))

    def _ended(self, video_id: str, uri: str, entities: list[Entity]) -> Iterator[tuple[str, list[Row]]]:
        # A mover is named once all of it has been seen, so that its expressions agree on what it is.
        for entity in entities:
            name = self._name(entity)
            shared = {
                "video_id": video_id,
                "entity_id": entity.entity_id,
                "subject": name.subject,
                "annotation_id": self.annotation_id,
            }
            yield "entities", [shared | _entity_row(entity, name)]
            yield "expressions", [shared | {"uri": uri} | _expression_row(each, name) for each in entity.expressions]

    def _name(self, entity: Entity) -> Name:
        if isinstance(self.describer, ClipDescriber):
            return self.describer.namer.name(entity.appearance)
        for expression in sorted(entity.expressions, key=lambda each: -each.score):
            if isinstance(said := expression.said, Caption) and said.subject:
                return Name(said.subject, said.subject, said.category, expression.score)
        return Name()

    def _region_rows(self, video_id: str, expression: Expression, statement: Statement) -> list[Row]:
        return [
            {
                "video_id": video_id,
                "expression_id": expression.expression_id,
                "frame": view.frame,
                "time_s": view.time_s,
                **dict(zip(("x0", "y0", "x1", "y1"), view.region.box_px, strict=True)),
                "mask": view.region.counts,
                "mask_height": view.region.height,
                "mask_width": view.region.width,
                "mask_source": self.describer.settings.masks,
            }
            for view in statement.views
        ]


def _entity_row(entity: Entity, name: Name) -> Row:
    (first_x, first_y), (last_x, last_y) = entity.first_view.region.centre_px, entity.last_views[-1].region.centre_px
    right_px, down_px = entity.displacement_px
    return {
        "category": name.category,
        "subject_score": name.probability,
        "score": max(expression.score for expression in entity.expressions),
        "shot": entity.shot,
        "start_s": min(expression.start_s for expression in entity.expressions),
        "end_s": max(expression.end_s for expression in entity.expressions),
        "heading_deg": round(math.degrees(math.atan2(-down_px, right_px)), 1) % 360,
        "speed_px_s": entity.distance_px / entity.seen_s,
        "displacement_px": math.hypot(right_px, down_px),
        "area_share": entity.area_s / entity.seen_s,
        "first_x": first_x,
        "first_y": first_y,
        "last_x": last_x,
        "last_y": last_y,
    }


def _expression_row(expression: Expression, name: Name) -> Row:
    said = expression.said
    if isinstance(said, Caption):
        words = {"text": said.text, "subject": said.subject or name.subject, "motion": said.motion}
    else:
        motion = said.said_of(name.subject, name.general)
        words = {"text": f"{name.subject} {motion}", "motion": motion}
    return words | {
        "expression_id": expression.expression_id,
        "other_entity_ids": [],
        "direction": said.direction,
        "moving": expression.moving,
        "score": expression.score,
        "start_s": expression.start_s,
        "end_s": expression.end_s,
        "track_ids": np.concatenate(expression.track_ids),
        "relevance": np.concatenate(expression.relevance),
    }
