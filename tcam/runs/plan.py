"""Works out what a run has to do. It changes nothing."""

import logging
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from tcam.archive.changes import (
    Changes,
    add_later_streams,
    add_undetected,
    amend,
    find_changes,
    find_deleted,
    find_restorable,
    unchanged_rows,
)
from tcam.archive.identity import unchanged_source
from tcam.archive.listing import list_archive
from tcam.archive.recognition import recognise
from tcam.archive.types import MISSING
from tcam.config.presets import Overrides
from tcam.config.settings import DETECTOR_SETTINGS, Settings
from tcam.datasets.bank_sources import read_source
from tcam.errors import UsageError
from tcam.index.reader import Index, awaits_repair, awaits_source
from tcam.index.schemas import SCHEMAS
from tcam.index.staging import StagedVideo, extraction_id
from tcam.index.survey import require_files
from tcam.index.upgrade import lacks_header, with_header
from tcam.io.storage import absolute, in_parallel
from tcam.models.motion.header import ModelFile
from tcam.stages.annotation_config import AnnotationConfig, choose_annotation
from tcam.stages.faults import RetryableError
from tcam.types import Row
from tcam.video.isolated import DecoderProcess

NO_SOURCE = "the source is missing, so its masks come from the tracks and not from SAM 2"
ROWS_KEPT = "its old rows are kept"


@dataclass(frozen=True, kw_only=True)
class Request:
    index: str
    videos: str | None = None  # without it, nothing is extracted
    annotates: bool = True
    model: str | None = None
    bank: str | None = None
    retry_failed: bool = False
    prune: bool = False
    replaces: bool = (
        False  # a changed file replaces its rows even if it is another recording, as in a data set's tables
    )
    reextract: bool = False
    force: bool = False
    repair: bool = False  # takes on only the videos that a repair has marked
    dry_run: bool = False
    limit: int | None = None
    max_hours: float | None = None
    overrides: Overrides
    verbose: bool = False

    @property
    def command(self) -> str:
        if self.repair:
            return "check"
        return "annotate" if not self.videos else "index" if self.annotates else "extract"


@dataclass(kw_only=True)
class RunPlan:
    settings: Settings
    annotation: AnnotationConfig | None
    indexed: list[Row]
    changes: Changes
    passed_over: dict[str, int] = field(default_factory=dict)
    dropped: int = 0  # videos that were extracted with other settings, and are not among `indexed`
    prunes: bool = False
    keeps_rows: bool = True  # of a recording whose file now holds something else
    deleted: list[Row] = field(default_factory=list)
    at_once: list[StagedVideo] = field(default_factory=list)  # these need no worker
    queue: list[StagedVideo] = field(default_factory=list)
    sourceless: list[StagedVideo] = field(default_factory=list)  # to be annotated without SAM 2
    postponed: list[RetryableError] = field(default_factory=list)
    beyond_limit: list[StagedVideo] = field(default_factory=list)

    def dry_run(self, prune: bool) -> dict[str, Any]:
        changes, queued = self.changes, [*self.queue, *self.sourceless]
        return {
            "videos": len(changes.video_ids),
            **{name: len(getattr(changes, name)) for name in ("new", "changed", "retried", "amended")},
            "deleted": len(self.deleted),
            "dropped": self.dropped,
            "left": len(self.beyond_limit),
            "to_extract": [staged.row["uri"] for staged in self.queue if staged.new_clips],
            "missing": changes.missing,
            "passed_over": self.passed_over,
            "to_annotate": [staged.row["uri"] for staged in queued] if self.annotation else [],
            "to_prune": [row["uri"] for row in self.deleted] if prune else [],
        }


def plan_run(request: Request, settings: Settings, model: ModelFile | None) -> RunPlan:
    index = Index(request.index)
    if index.manifest():
        require_files(index, SCHEMAS)
    indexed = index.videos()
    anew = any(video["status"] == "ok" for video in indexed) and _starts_anew(request, settings)
    bank = read_source(request.bank) if request.bank else None
    annotation = choose_annotation(index, settings, model, bank, request.bank) if request.annotates else None
    plan = RunPlan(settings=settings, annotation=annotation, indexed=indexed, changes=Changes())
    if request.videos:
        with closing(DecoderProcess()) as decoder:
            _compare_with_archive(plan, request, request.videos, anew, decoder)
    else:
        plan.changes.video_ids = {video["video_id"] for video in indexed}
        plan.changes.retried = find_restorable(indexed) if request.repair else []
    _line_up(plan, request)
    return plan


def _compare_with_archive(plan: RunPlan, request: Request, location: str, anew: bool, decoder: DecoderProcess) -> None:
    index = Index(request.index)
    archive = absolute(location)
    listing = list_archive(location, plan.settings, index.root)
    plan.passed_over = dict(listing.passed_over.most_common())
    missing = [video.uri for video in listing.videos if video.problem == MISSING]
    if request.prune and missing:
        warning = "Nothing is pruned while the list names files that are not found, such as %r."
        logging.getLogger("tcam").warning(warning, missing[0])
    plan.prunes = request.prune and not missing
    # With --prune a file replaces the rows of its address, whichever recording they are of.
    plan.keeps_rows = not (plan.prunes or request.replaces)
    recogniser = partial(recognise, index, plan.settings, decoder) if plan.keeps_rows else None
    plan.changes = find_changes(archive, listing.videos, plan.indexed, request.retry_failed, recogniser)
    if anew:
        _refuse_loss(plan.indexed, plan.changes, request.prune)
        plan.dropped = len(plan.indexed)
        plan.indexed = []
        plan.changes = find_changes(archive, listing.videos, [])
    elif request.prune or request.dry_run:
        plan.deleted = find_deleted(archive, plan.changes, plan.indexed, listing.no_videos)

    if plan.settings.detector != "none":
        add_undetected(plan.changes, plan.indexed)
    older = filter(lacks_header, unchanged_rows(plan.changes, plan.indexed))
    amend(plan.changes, [with_header(index, row, plan.settings, decoder) for row in older])
    add_later_streams(plan.changes, plan.indexed, request.retry_failed)
    for row, problem in plan.changes.spoilt:
        plan.postponed.append(RetryableError.of(row, f"{problem}; {ROWS_KEPT}"))


def _line_up(plan: RunPlan, request: Request) -> None:
    index, staged_as, changes = Index(request.index), extraction_id(plan.settings), plan.changes
    plan.at_once = [StagedVideo(index, row, staged_as) for row in changes.amended]
    for row in changes.to_extract:  # one that has a status already has failed in the listing
        (plan.at_once if row["status"] else plan.queue).append(StagedVideo(index, row, staged_as, new_clips=True))

    older = plan.annotation.older_ids if plan.annotation else set()
    if annotation := plan.annotation:
        amended = {row["video_id"]: row for row in changes.amended}
        going = {row["video_id"] for row in (*changes.to_extract, *(plan.deleted if request.prune else ()))}
        kept, afresh = _kept_ids(annotation, request.force), {"movers_id": None} if request.force else {}
        stale = [
            StagedVideo(index, amended.get(row["video_id"], row) | afresh, staged_as)
            for row in plan.indexed
            if row["status"] == "ok" and row["annotation_id"] not in kept and row["video_id"] not in going
            if not awaits_source(row) and (awaits_repair(row) or not request.repair)
        ]
        missing = _missing(stale, changes) if plan.settings.masks == "sam2" else {}
        plan.queue += [staged for staged in stale if staged.video_id not in missing]
        plan.postponed += [RetryableError.of(staged.row, NO_SOURCE) for staged in missing.values()]
        makeshift = _kept_ids(without_sam2(annotation), request.force)
        plan.sourceless = [staged for staged in missing.values() if staged.row["annotation_id"] not in makeshift]

    room = request.limit or len(plan.queue) + len(plan.sourceless)
    for videos in (plan.queue, plan.sourceless):
        videos.sort(key=lambda staged: (request.force and staged.row["annotation_id"] not in older, staged.age))
        plan.beyond_limit += videos[room:]
        del videos[room:]
        room -= len(videos)


def _kept_ids(annotation: AnnotationConfig, force: bool) -> set[str]:
    return set() if force else {annotation.annotation_id, *annotation.older_ids}


def without_sam2(annotation: AnnotationConfig) -> AnnotationConfig:
    """Its rows have an `annotation_id` of their own, so SAM 2 takes them up once their source is back."""
    return replace(annotation, settings=annotation.settings.model_copy(update={"masks": "tracks"}))


def _missing(videos: list[StagedVideo], changes: Changes) -> dict[str, StagedVideo]:
    unseen = [staged for staged in videos if staged.video_id not in changes.present_ids]
    found = in_parallel(unchanged_source, [staged.row for staged in unseen])
    return {staged.video_id: staged for staged, there in zip(unseen, found, strict=True) if not there}


def _starts_anew(request: Request, settings: Settings) -> bool:
    stored = Index(request.index).settings()
    may_gain = DETECTOR_SETTINGS if request.videos and stored.detector == "none" else set()
    names = [name for name in settings.extraction | stored.extraction if name not in may_gain]
    name = next((name for name in names if getattr(settings, name) != getattr(stored, name)), None)
    if name and not request.reextract:
        raise UsageError(
            f"This index was extracted with {name}={getattr(stored, name)}, not {getattr(settings, name)}. Leave the "
            "setting out, make a new index, or have `tcam index --reextract` drop all rows and decode the videos again."
        )
    return name is not None


def _refuse_loss(indexed: list[Row], changes: Changes, prune: bool) -> None:
    lost = [row for row in indexed if row["status"] == "ok" and row["video_id"] not in changes.present_ids]
    if lost and not (prune and changes.present_ids and not changes.missing):
        raise UsageError(
            f"{len(lost):,} indexed videos, such as {lost[0]['uri']}, are not among those given, so --reextract "
            "could not bring their rows back. Give them all, or add --prune to give those up."
        )
