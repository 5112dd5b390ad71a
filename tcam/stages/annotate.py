"""Annotation, from a video's extracted tables to its findings.

    clip ─ sources ─▶ instances ─┬─ captioner ─▶ tracklets ─ associator ─▶ entities, boxes, expressions, regions
                                 └─ scorer ─▶ what a given sentence refers to

Up to the tracklets, any worker can take any chunk of a video. Only association, which is cheap, sees all of it.
"""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from tcam.association.associator import Associator
from tcam.association.config import ASSOCIATION
from tcam.association.paths import Paths
from tcam.association.resting import at_rest, resting_tracklet
from tcam.association.serialisation import dump_tracklet, load_tracklet
from tcam.association.tracklets import Tracklet
from tcam.captioning.template import CaptionTemplate
from tcam.grounding.scorer import Asked, EncodedClip, Grounding
from tcam.index.chunks import ChunkJob, Chunks
from tcam.instances import InstanceSource
from tcam.instances.features import ClipFeatures
from tcam.instances.stored import StoredSource, instances_to_table
from tcam.stages.annotation_config import AnnotationConfig
from tcam.stages.components import Components
from tcam.stages.extract import Receipt
from tcam.stages.faults import guarded
from tcam.stages.rows import CameraHistory, action_rows, box_rows, entity_row, expression_row, region_rows, still_row
from tcam.types import ExtractedClip, Instance, Row

WINDOW_CLIPS = 12  # are held at once for grounding, and an object is followed through them


class Annotate:
    def __init__(self, config: AnnotationConfig, device: str) -> None:
        self.parts = Components(config, device)

    def __call__(self, job: ChunkJob) -> Iterator[Receipt]:
        if time.time() <= job.deadline:
            yield guarded(job.chunks.staged.row, self._work, job)

    def _work(self, job: ChunkJob) -> float:
        chunks = job.chunks
        if job.number is not None:
            caption(self.parts, chunks, job.number)
        if not chunks.to_do():  # whoever ends the last chunk associates them all
            captioned = ((clip, list(map(load_tracklet, staged))) for clip, staged in chunks.added())
            chunks.finish(associate(self.parts, chunks.staged.row, captioned))
        return job.seconds


def find_instances(sources: Sequence[InstanceSource], features: ClipFeatures) -> list[Instance]:
    return [instance for source in sources for instance in source.find(features.clip, features)]


def caption(parts: Components, chunks: Chunks, number: int) -> None:
    """Stages the instances and the tracklets of one chunk."""
    video, movers, tracklets = chunks.staged.row, [], []
    sources, refine = parts.sources, parts.refiner.for_video(video)
    if video["movers_id"] == chunks.movers_id:
        sources = [StoredSource(chunks.staged.file_of("movers", video), *chunks.spans_s[number])]
    for clip in chunks.clips(number):
        instances = find_instances(sources, ClipFeatures(clip, parts.encoder))
        movers.append(instances_to_table(video["video_id"], clip, instances))
        tracklets.append(list(map(dump_tracklet, parts.captioner.caption(clip, instances, refine))))
    chunks.add(number, movers, tracklets)


def associate(
    parts: Components, video: Row, captioned: Iterable[tuple[ExtractedClip, list[Tracklet]]]
) -> Iterator[tuple[str, list[Row]]]:
    """Streams a video's rows, each lot with the name of its table."""
    video_id, uri, embedder = video["video_id"], video["uri"], parts.search_embedder
    associator, template, refine = (
        Associator(video_id),
        CaptionTemplate(parts.captioner),
        parts.refiner.for_video(video),
    )

    shared, paths = {"video_id": video_id, "uri": uri, "annotation_id": parts.config.annotation_id}, Paths()
    camera = CameraHistory()

    def ended(now_s: float) -> Iterator[tuple[str, list[Row]]]:
        for entity in associator.close(now_s):
            if not entity.entity_id:
                if entity.labels.total() > ASSOCIATION.still_total_score:
                    row = shared | still_row(entity) | embedder.row(entity.search_embedding)
                    yield "still_objects", [camera.added_to(row)]
                continue
            ids = shared | {"entity_id": entity.entity_id, "object_id": entity.entity_id}
            yield (
                "entities",
                [ids | entity_row(entity, template.label(entity).name) | {"caption": template.narration(entity)}],
            )
            yield "boxes", box_rows(video, entity, paths.take(entity, has_ended=True))
            yield "appearances", [ids | embedder.row(entity.search_embedding)]
            rows = [ids | expression_row(each) | template.words(entity, each) for each in entity.expressions]
            yield "expressions", list(map(camera.added_to, rows))
            entity.drop_expressions()

    for clip, tracklets in captioned:
        extensions, actions = [], []
        camera.add(clip)
        for entity in associator.entities:
            if resting := resting_tracklet(clip, entity, tracklets, refine):
                extensions += entity.add(resting)
        for tracklet, entity in associator.assign(tracklets):
            if entity.entity_id and tracklet.observations[0].region is None:
                tracklet = at_rest(clip, tracklet, refine)
            gained = associator.add(entity, replace(tracklet, search_embedding=embedder.embed(clip, tracklet)))
            extensions += gained
            actions += action_rows(shared | {"entity_id": entity.entity_id}, tracklet, gained)
        for entity, event in parts.captioner.relations(associator.entities, clip.field.times_s[0]):
            extensions += entity.add_event(event)
        paths.add_clip(clip)
        yield "regions", region_rows(video_id, extensions)
        yield "actions", actions
        yield "boxes", [row for entity in associator.entities for row in box_rows(video, entity, paths.take(entity))]
        template.remember(associator.entities, clip.end_s)
        yield from ended(clip.end_s)
    yield from ended(math.inf)


def encode(parts: Components, clip: ExtractedClip) -> EncodedClip:
    """Makes a clip ready for any sentence."""
    features = ClipFeatures(clip, parts.encoder)
    return parts.scorer.encode(features, find_instances(parts.scorers_sources, features))


def ground(
    parts: Components, clips: Iterator[ExtractedClip], asked: Asked, encoded: dict[int, EncodedClip]
) -> Iterator[tuple[ExtractedClip, Sequence[Grounding | None]]]:
    """Each clip, with what each sentence refers to in it. It uses up `encoded`, which has some clips by their ids."""
    while window := list(islice(clips, WINDOW_CLIPS)):
        ready = [encoded.pop(each.clip_id) if each.clip_id in encoded else encode(parts, each) for each in window]
        yield from zip(window, zip(*parts.scorer.ground(ready, asked), strict=True), strict=True)
