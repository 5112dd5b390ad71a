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
    """What the user has asked of a run."""

    index: str
    videos: str | None = None  # without it, nothing is extracted
    annotates: bool = True
    model: str | None = None
    bank: str | None = None
    retry_failed: bool = False
    prune: bool = False
    # Whether a changed file replaces its rows even if it is another recording, as in a data set's tables.
    replaces: bool = False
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
        """The name of the command that makes such a request, for the run's record."""
        if self.repair:
            return "check"
        if not self.videos:
            return "annotate"
        return "index" if self.annotates else "extract"


@dataclass(kw_only=True)
class RunPlan:
    """The work that a run has to do, sorted by how it gets done."""

    settings: Settings
    annotation: AnnotationConfig | None
    indexed: list[Row]
    changes: Changes
    passed_over: dict[str, int] = field(default_factory=dict)
    dropped: int = 0  # videos that were extracted with other settings, and are not among `indexed`
    prunes: bool = False
    keeps_rows: bool = True  # whether a recording keeps its rows when its file now holds something else
    deleted: list[Row] = field(default_factory=list)
    at_once: list[StagedVideo] = field(default_factory=list)  # these need no worker
    queue: list[StagedVideo] = field(default_factory=list)
    sourceless: list[StagedVideo] = field(default_factory=list)  # to be annotated without SAM 2
    postponed: list[RetryableError] = field(default_factory=list)
    beyond_limit: list[StagedVideo] = field(default_factory=list)

    def dry_run(self, prune: bool) -> dict[str, Any]:
        """Returns what the run would do, as `--dry-run` reports it."""
        queued = self.queue + self.sourceless
        return {
            "videos": len(self.changes.video_ids),
            "new": len(self.changes.new),
            "changed": len(self.changes.changed),
            "retried": len(self.changes.retried),
            "amended": len(self.changes.amended),
            "deleted": len(self.deleted),
            "dropped": self.dropped,
            "left": len(self.beyond_limit),
            "to_extract": [staged.row["uri"] for staged in self.queue if staged.new_clips],
            "missing": self.changes.missing,
            "passed_over": self.passed_over,
            "to_annotate": [staged.row["uri"] for staged in queued] if self.annotation else [],
            "to_prune": [row["uri"] for row in self.deleted] if prune else [],
        }


def plan_run(request: Request, settings: Settings, model: ModelFile | None) -> RunPlan:
    """Compares the index with the archive and the settings, and returns the work that would bring it up to date."""
    index = Index(request.index)
    if index.manifest():
        require_files(index, SCHEMAS)
    indexed = index.videos()
    has_rows = any(video["status"] == "ok" for video in indexed)
    anew = has_rows and _starts_anew(request, settings)
    bank = read_source(request.bank) if request.bank else None
    annotation = choose_annotation(index, settings, model, bank, request.bank) if request.annotates else None

    plan = RunPlan(settings=settings, annotation=annotation, indexed=indexed, changes=Changes())
    if request.videos:
        with closing(DecoderProcess()) as decoder:
            _compare_with_archive(plan, request, request.videos, anew, decoder)
    else:
        plan.changes.video_ids = {video["video_id"] for video in indexed}
        plan.changes.retried = find_restorable(indexed) if request.repair else []

    _queue_extraction(plan, index)
    if annotation:
        _queue_annotation(plan, request, annotation)
    _order_and_limit(plan, request)
    return plan


def _compare_with_archive(plan: RunPlan, request: Request, location: str, anew: bool, decoder: DecoderProcess) -> None:
    """Lists the archive, and notes in the plan which of its videos are new, changed or deleted."""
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
    headerless = [row for row in unchanged_rows(plan.changes, plan.indexed) if lacks_header(row)]
    amend(plan.changes, [with_header(index, row, plan.settings, decoder) for row in headerless])
    add_later_streams(plan.changes, plan.indexed, request.retry_failed)
    for row, problem in plan.changes.spoilt:
        plan.postponed.append(RetryableError.of(row, f"{problem}; {ROWS_KEPT}"))


def _queue_extraction(plan: RunPlan, index: Index) -> None:
    staged_as = extraction_id(plan.settings)
    plan.at_once = [StagedVideo(index, row, staged_as) for row in plan.changes.amended]
    for row in plan.changes.to_extract:
        staged = StagedVideo(index, row, staged_as, new_clips=True)
        if row["status"]:
            # It has already failed, in the listing.
            plan.at_once.append(staged)
        else:
            plan.queue.append(staged)


def _queue_annotation(plan: RunPlan, request: Request, annotation: AnnotationConfig) -> None:
    stale = _stale_videos(plan, request, annotation)
    missing = _without_source(stale, plan.changes) if plan.settings.masks == "sam2" else {}
    plan.queue += [staged for staged in stale if staged.video_id not in missing]

    fallback_ids = _kept_ids(without_sam2(annotation), request.force)
    for staged in missing.values():
        plan.postponed.append(RetryableError.of(staged.row, NO_SOURCE))
        if staged.row["annotation_id"] not in fallback_ids:
            plan.sourceless.append(staged)


def _stale_videos(plan: RunPlan, request: Request, annotation: AnnotationConfig) -> list[StagedVideo]:
    """Returns the videos that keep their clips, but have to be annotated again."""
    index = Index(request.index)
    staged_as = extraction_id(plan.settings)
    kept_ids = _kept_ids(annotation, request.force)
    amended = {row["video_id"]: row for row in plan.changes.amended}
    leaving_ids = {row["video_id"] for row in plan.changes.to_extract}
    if request.prune:
        leaving_ids |= {row["video_id"] for row in plan.deleted}

    stale = []
    for row in plan.indexed:
        if row["status"] != "ok" or row["annotation_id"] in kept_ids or row["video_id"] in leaving_ids:
            continue
        if awaits_source(row) or (request.repair and not awaits_repair(row)):
            continue
        new_row = dict(amended.get(row["video_id"], row))
        if request.force:
            new_row["movers_id"] = None  # so that the stored movers are not reused
        stale.append(StagedVideo(index, new_row, staged_as))
    return stale


def _order_and_limit(plan: RunPlan, request: Request) -> None:
    """Puts the newest videos first, and sets aside those beyond the request's limit."""
    older_ids = plan.annotation.older_ids if plan.annotation else set()

    def priority(staged: StagedVideo) -> tuple[bool, float]:
        # With --force, the videos that an older method labelled come before all others.
        can_wait = request.force and staged.row["annotation_id"] not in older_ids
        return can_wait, staged.age

    room = request.limit or len(plan.queue) + len(plan.sourceless)
    for videos in (plan.queue, plan.sourceless):
        videos.sort(key=priority)
        plan.beyond_limit += videos[room:]
        del videos[room:]
        room -= len(videos)


def _kept_ids(annotation: AnnotationConfig, force: bool) -> set[str]:
    """Returns the annotation ids whose rows need no redoing."""
    return set() if force else {annotation.annotation_id, *annotation.older_ids}


def without_sam2(annotation: AnnotationConfig) -> AnnotationConfig:
    """Returns the same config with masks from the tracks.

    Its rows get an `annotation_id` of their own, so they are redone with SAM 2 once their source is back.
    """
    return replace(annotation, settings=annotation.settings.model_copy(update={"masks": "tracks"}))


def _without_source(videos: list[StagedVideo], changes: Changes) -> dict[str, StagedVideo]:
    """Returns the videos whose source file has gone or changed, by id."""
    unlisted = [staged for staged in videos if staged.video_id not in changes.present_ids]
    sources = in_parallel(unchanged_source, [staged.row for staged in unlisted])
    return {staged.video_id: staged for staged, source in zip(unlisted, sources, strict=True) if not source}


def _starts_anew(request: Request, settings: Settings) -> bool:
    """Returns whether the extraction settings differ from the index's, which only --reextract allows."""
    stored = Index(request.index).settings()
    # An index with no detector can gain one and keep its rows.
    free_names = DETECTOR_SETTINGS if request.videos and stored.detector == "none" else set()
    for name in settings.extraction | stored.extraction:
        if name in free_names or getattr(settings, name) == getattr(stored, name):
            continue
        if request.reextract:
            return True
        raise UsageError(
            f"This index was extracted with {name}={getattr(stored, name)}, not {getattr(settings, name)}. Leave the "
            "setting out, make a new index, or have `tcam index --reextract` drop all rows and decode the videos again."
        )
    return False


def _refuse_loss(indexed: list[Row], changes: Changes, prune: bool) -> None:
    """Raises if starting anew would drop rows that could not be extracted again, unless the user gives them up."""
    lost = [row for row in indexed if row["status"] == "ok" and row["video_id"] not in changes.present_ids]
    gives_them_up = prune and changes.present_ids and not changes.missing
    if lost and not gives_them_up:
        raise UsageError(
            f"{len(lost):,} indexed videos, such as {lost[0]['uri']}, are not among those given, so --reextract "
            "could not bring their rows back. Give them all, or add --prune to give those up."
        )
