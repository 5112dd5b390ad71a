"""Works out what a run has to do. It changes nothing."""

from dataclasses import dataclass, field, replace
from typing import Any

from pipelines.setbacks import Setback
from tcam.archive.changes import Changes, find_changes, find_deleted
from tcam.archive.listing import list_archive
from tcam.discovery.sources import read_source
from tcam.errors import UsageError
from tcam.model.header import ModelFile
from tcam.presets import Asked
from tcam.settings import Settings
from tcam.storage import absolute, exists, in_parallel
from tcam.tables.drafts import Draft, extraction_id
from tcam.tables.index import Index, Row
from tcam.tables.labelling import Labelling, choose_labelling

NO_SOURCE = "the source is missing, so its masks come from the tracks and not from SAM 2"


@dataclass(frozen=True, kw_only=True)
class Request:
    index: str
    videos: str | None = None  # without it, nothing is extracted
    annotates: bool = True
    model: str | None = None
    bank: str | None = None
    retry_failed: bool = False
    prune: bool = False
    reextract: bool = False
    dry_run: bool = False
    limit: int | None = None
    max_hours: float | None = None
    asked: Asked
    verbose: bool = False

    @property
    def command(self) -> str:
        return "annotate" if not self.videos else "index" if self.annotates else "extract"


@dataclass(kw_only=True)
class Survey:
    settings: Settings
    labelling: Labelling | None
    indexed: list[Row]
    changes: Changes
    dropped: int = 0  # videos that were extracted with other settings, and are not among `indexed`
    deleted: list[Row] = field(default_factory=list)
    at_once: list[Draft] = field(default_factory=list)  # these need no worker
    queue: list[Draft] = field(default_factory=list)
    sourceless: list[Draft] = field(default_factory=list)  # to be annotated without SAM 2
    setbacks: list[Setback] = field(default_factory=list)
    beyond_limit: list[Draft] = field(default_factory=list)

    def plan(self, prune: bool) -> dict[str, Any]:
        """For `--dry-run`."""
        changes, queued = self.changes, [*self.queue, *self.sourceless]
        return {
            "videos": len(changes.video_ids),
            **{name: len(getattr(changes, name)) for name in ("new", "changed", "retried", "amended")},
            "deleted": len(self.deleted),
            "dropped": self.dropped,
            "left": len(self.beyond_limit),
            "to_extract": [draft.row["uri"] for draft in (*self.queue, *self.at_once) if draft.new_clips],
            "to_annotate": [draft.row["uri"] for draft in queued] if self.labelling else [],
            "to_prune": [row["uri"] for row in self.deleted] if prune else [],
        }


def take_survey(request: Request, settings: Settings, model: ModelFile | None) -> Survey:
    index = Index(request.index)
    indexed = index.videos()
    anew = any(video["status"] == "ok" for video in indexed) and _starts_anew(request, settings)
    bank = read_source(request.bank) if request.bank else None
    labelling = choose_labelling(index, settings, model, bank, request.bank) if request.annotates else None
    survey = Survey(settings=settings, labelling=labelling, indexed=indexed, changes=Changes())
    if request.videos:
        archive, videos = absolute(request.videos), list_archive(request.videos, settings.path_pattern, index.root)
        survey.changes = find_changes(archive, videos, indexed, request.retry_failed)
        if anew:
            _refuse_loss(indexed, survey.changes, request.prune)
            survey.indexed, survey.changes, survey.dropped = [], find_changes(archive, videos, []), len(indexed)
        elif request.prune or request.dry_run:
            survey.deleted = find_deleted(archive, survey.changes, indexed)
    else:
        survey.changes.video_ids = {video["video_id"] for video in indexed}
    _line_up(survey, request)
    return survey


def _line_up(survey: Survey, request: Request) -> None:
    index, staged_as, changes = Index(request.index), extraction_id(survey.settings), survey.changes
    survey.at_once = [Draft(index, row, staged_as) for row in changes.amended]
    for row in changes.to_extract:  # one that has a status already has failed in the listing
        (survey.at_once if row["status"] else survey.queue).append(Draft(index, row, staged_as, new_clips=True))

    if labelling := survey.labelling:
        wanted, amended = labelling.annotation_id, {row["video_id"]: row for row in changes.amended}
        going = {row["video_id"] for row in (*changes.to_extract, *(survey.deleted if request.prune else ()))}
        stale = [
            Draft(index, amended.get(row["video_id"], row), staged_as)
            for row in survey.indexed
            if row["status"] == "ok" and row["annotation_id"] != wanted and row["video_id"] not in going
        ]
        missing = _missing(stale, changes) if survey.settings.masks == "sam2" else {}
        survey.queue += [draft for draft in stale if draft.video_id not in missing]
        survey.setbacks = [Setback.of(draft.row, NO_SOURCE) for draft in missing.values()]
        makeshift = without_sam2(labelling).annotation_id
        survey.sourceless = [draft for draft in missing.values() if draft.row["annotation_id"] != makeshift]

    room = request.limit or len(survey.queue) + len(survey.sourceless)
    for drafts in (survey.queue, survey.sourceless):
        drafts.sort(key=lambda draft: draft.age)
        survey.beyond_limit += drafts[room:]
        del drafts[room:]
        room -= len(drafts)


def without_sam2(labelling: Labelling) -> Labelling:
    """Its rows have an `annotation_id` of their own, so SAM 2 takes them up once their source is back."""
    return replace(labelling, settings=labelling.settings.model_copy(update={"masks": "tracks"}))


def _missing(drafts: list[Draft], changes: Changes) -> dict[str, Draft]:
    def is_there(draft: Draft) -> bool:
        try:
            return exists(draft.row["uri"])
        except PermissionError:
            return False

    unseen = [draft for draft in drafts if draft.video_id not in changes.present_ids]
    found = in_parallel(is_there, unseen)
    return {draft.video_id: draft for draft, there in zip(unseen, found, strict=True) if not there}


def _starts_anew(request: Request, settings: Settings) -> bool:
    stored = Index(request.index).settings().extraction
    name = next((name for name, value in settings.extraction.items() if value != stored[name]), None)
    if name and not request.reextract:
        raise UsageError(
            f"This index was extracted with {name}={stored[name]}, not {settings.extraction[name]}. Leave the setting "
            "out, make a new index, or have `tcam index --reextract` drop all rows and decode the videos again."
        )
    return name is not None


def _refuse_loss(indexed: list[Row], changes: Changes, prune: bool) -> None:
    lost = [row for row in indexed if row["status"] == "ok" and row["video_id"] not in changes.present_ids]
    if lost and not (prune and changes.present_ids):
        raise UsageError(
            f"{len(lost):,} indexed videos, such as {lost[0]['uri']}, are not among those given, so --reextract "
            "could not bring their rows back. Give them all, or add --prune to give those up."
        )
