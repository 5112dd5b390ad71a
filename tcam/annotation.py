"""From a video's extracted clips to its rows of entities, expressions and regions."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from tcam.discovery.captioning import Captioner
from tcam.discovery.describing import ClipDescriber
from tcam.discovery.entities import Entity, Expression, Placed
from tcam.discovery.linking import Linker
from tcam.discovery.looks import Looks
from tcam.discovery.movers import MoverFinder
from tcam.discovery.naming import Name, Namer
from tcam.discovery.portraits import Portraitist
from tcam.discovery.relations import relations_among
from tcam.discovery.resting import still_there
from tcam.discovery.sightings import Sighting
from tcam.discovery.spotting import Spotted, Spotter
from tcam.discovery.wording import Wording
from tcam.encoders import ENCODERS
from tcam.encoders.types import Encoder
from tcam.extraction import ExtractedClip
from tcam.model.files import load_model
from tcam.model.network import MotionModel
from tcam.regions.makers import MASK_MAKERS, MaskMaker
from tcam.tables.index import Row
from tcam.tables.labelling import Labelling
from tcam.tables.movers import mover_from_row


@dataclass(frozen=True)
class Annotator:
    describer: ClipDescriber | Captioner
    masks: MaskMaker
    annotation_id: str
    outliner: Spotter | None  # has the built-in bank, so that no other changes the movers. A trained model has none
    portraitist: Portraitist

    @classmethod
    def of(cls, labelling: Labelling, device: str, encoder: Encoder | None = None) -> "Annotator":
        settings = labelling.settings
        encoder = encoder or ENCODERS[settings.encoder](settings, device)
        describer: ClipDescriber | Captioner
        if labelling.uses_sentences:
            from tcam.discovery.readers import open_reader  # scikit-learn is slow to import

            reader, (texts, rivals) = open_reader(labelling, device, encoder), labelling.read_sentences()
            spotter, outliner = getattr(reader, "spotter", None), None
            describer = Captioner(reader, reader.sentences(texts, rivals), labelling.read_lexicon(), settings)
        else:
            model, (subjects, embeddings) = load_model(labelling.read_model()), labelling.read_subjects()
            assert isinstance(model, MotionModel)
            spotter = Spotter(MoverFinder(model, device), Namer(subjects, embeddings), encoder)
            describer = ClipDescriber(spotter, subjects, settings)
        if spotter:
            lexicon, rivals = labelling.read_subjects(labelling.copies.outlining)
            outliner = replace(spotter, namer=Namer(lexicon, rivals))
        masks = MASK_MAKERS[settings.masks](settings, device)
        return cls(describer, masks, labelling.annotation_id, outliner, Portraitist.among(rivals, encoder))

    def movers(self, clip: ExtractedClip, stored: list[Row] | None = None) -> list[Spotted]:
        """`stored` has the clip's rows of `movers`, where this model made them."""
        if self.outliner is None:
            return []
        if stored is None:
            return self.outliner.find(clip, Looks(clip, self.outliner.encoder))
        return [mover_from_row(row, clip, self.outliner.finder) for row in stored]

    def annotate(self, video_id: str, uri: str, clips: Iterable[ExtractedClip]) -> Iterator[tuple[str, list[Row]]]:
        """Streams rows, with the name of their table."""
        refine = self.masks.for_video(uri)
        described = ((clip, self.describer.describe(clip, self.movers(clip), refine)) for clip in clips)
        return self.link(video_id, uri, described)

    def link(
        self, video_id: str, uri: str, described: Iterable[tuple[ExtractedClip, list[Sighting]]]
    ) -> Iterator[tuple[str, list[Row]]]:
        """The part of annotation that has to see the clips in order."""
        namer = self.describer.spotter.namer if isinstance(self.describer, ClipDescriber) else None
        linker, wording, refine = Linker(video_id), Wording(namer), self.masks.for_video(uri)
        for clip, sighted in described:
            movers = [replace(each, portrait=self.portraitist.portrait(clip, each)) for each in sighted]
            resting = [sighting for entity in linker.open if (sighting := still_there(clip, entity, movers, refine))]
            placed = [each for *_, gained in linker.link([*resting, *movers]) for each in gained]
            for entity, statement in relations_among(linker.open, clip.field.times_s[0]) if namer else ():
                placed += entity.say(statement) if statement.score >= self.describer.settings.min_score else []
            yield "regions", _region_rows(video_id, placed)
            wording.remember(linker.open, clip.end_s)
            yield from self._ended(video_id, uri, linker.close(clip.end_s), wording)
        yield from self._ended(video_id, uri, linker.close(math.inf), wording)

    def _ended(
        self, video_id: str, uri: str, entities: list[Entity], wording: Wording
    ) -> Iterator[tuple[str, list[Row]]]:
        for entity in entities:
            shared = {"video_id": video_id, "entity_id": entity.entity_id, "annotation_id": self.annotation_id}
            yield "entities", [shared | _entity_row(entity, wording.label(entity).name)]
            yield "appearances", [shared | self.portraitist.row(entity.portrait)]
            rows = [_expression_row(each) | wording.words(entity, each) for each in entity.expressions]
            yield "expressions", [shared | {"uri": uri} | row for row in rows]
            entity.drop_expressions()


def _region_rows(video_id: str, placed: list[Placed]) -> list[Row]:
    return [
        {
            "video_id": video_id,
            "expression_id": expression.expression_id,
            "frame": view.frame,
            "time_s": view.time_s,
            **view.region.columns(),
        }
        for expression, views in placed
        for view in views
    ]


def _entity_row(entity: Entity, name: Name) -> Row:
    (first_x, first_y), (last_x, last_y) = entity.first_view.region.centre_px, entity.recent[-1].region.centre_px
    right_px, down_px = entity.displacement_px
    return {
        "subject": name.subject,
        "category": name.category,
        "colour": entity.palette.name,
        "subject_score": name.probability,
        "score": max(expression.score for expression in entity.expressions),
        "shot": entity.first_shot,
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


def _expression_row(expression: Expression) -> Row:
    return {
        "expression_id": expression.expression_id,
        "other_entity_ids": [expression.other.entity_id] if expression.other else [],
        "moving": expression.moving,
        "score": expression.score,
        "start_s": expression.start_s,
        "end_s": expression.end_s,
        "track_ids": list(expression.relevance),
        "relevance": list(expression.relevance.values()),
    }
