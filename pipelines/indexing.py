"""What `index`, `extract` and `annotate` do: check all that can be checked, then start Ray if there is work."""

from contextlib import ExitStack
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from pipelines.summary import summarise
from pipelines.terminal import console, waiting
from tcam.archive.changes import Changes, find_changes
from tcam.archive.listing import list_archive
from tcam.discovery.sources import read_source
from tcam.encoders import ENCODERS
from tcam.errors import UsageError
from tcam.model.header import ModelFile
from tcam.presets import PRESETS, Asked
from tcam.regions.makers import MASK_MAKERS
from tcam.settings import EXTRACTION_SETTINGS, Settings
from tcam.storage import require_writable
from tcam.tables.index import Index, Row
from tcam.tables.labelling import choose_labelling
from tcam.tables.writer import writing
from tcam.tracking import TRACKERS


@dataclass(frozen=True, kw_only=True)
class Request:
    index: str
    videos: str | None = None  # without it, nothing is extracted
    annotates: bool = True
    model: str | None = None
    bank: str | None = None
    retry_failed: bool = False
    asked: Asked
    verbose: bool = False


def run(request: Request) -> dict[str, Any]:
    with ExitStack() as sessions:
        return _run(request, sessions)


def _run(request: Request, sessions: ExitStack) -> dict[str, Any]:
    index = Index(request.index)
    manifest = index.manifest() if request.videos else index.require()
    model = ModelFile.at(request.model) if request.model else None
    settings = request.asked.over(manifest["settings"]) if manifest else _first_settings(request, model, sessions)
    indexed = index.videos()
    if any(video["status"] == "ok" for video in indexed):
        _refuse_mixed_extraction(Asked().over(manifest["settings"]), settings)
    changes = Changes(video_ids={video["video_id"] for video in indexed})
    if request.videos:
        changes = find_changes(list_archive(request.videos, settings.path_pattern), indexed, request.retry_failed)
    bank = read_source(request.bank) if request.bank else None
    labelling = choose_labelling(index, settings, model, bank, request.bank) if request.annotates else None
    if labelling and request.asked.preset == "paper" and not labelling.copies.model_encoder:
        console.print("The paper's model needs training. Until --model names one, this index has the starter.")

    def unlabelled(videos: list[Row]) -> list[Row]:
        wanted = labelling and labelling.annotation_id
        return [video for video in videos if wanted and video["status"] == "ok" and video["annotation_id"] != wanted]

    has_work = bool(changes.to_extract or unlabelled(indexed + changes.amended))
    if has_work:
        require_writable(index.root)  # before a long download
        fetch_models(settings, tracks=bool(changes.to_extract), masks=request.annotates)

    to_annotate: list[Row] = []
    skipped: list[Row] = []
    with writing(index, settings.model_dump(exclude={"model", "train"})) as writer:
        if labelling:
            labelling.adopt(writer)
        writer.amend(changes.amended)
        if has_work:
            from pipelines.annotate import annotate  # Ray takes seconds to import
            from pipelines.cluster import ray_session
            from pipelines.extract import extract

            with ray_session(request.verbose):
                if changes.to_extract:
                    extract(writer, changes.to_extract, settings)
                if labelling and (to_annotate := unlabelled(index.videos())):
                    skipped = annotate(writer, to_annotate, labelling)
    return summarise(index, changes.video_ids, len(changes.to_extract), len(to_annotate) - len(skipped), skipped)


def _first_settings(request: Request, model: ModelFile | None, sessions: ExitStack) -> Settings:
    """Of a new index."""
    if request.asked.preset:
        return request.asked.over()
    if model and model.extraction:
        console.print(f"Settings: those that {model.name} was trained with")
        return request.asked.over(model.extraction)
    preset = "light"
    if find_spec("cotracker"):
        from pipelines.cluster import has_gpu

        preset = "full" if has_gpu(sessions, request.verbose) else preset
    console.print(f"Preset: {preset}")
    return request.asked.over(PRESETS[preset])


def fetch_models(settings: Settings, tracks: bool, masks: bool) -> None:
    """Here, so that missing weights give one message and not one from each worker."""
    if tracks:
        with waiting(f"Fetching {settings.tracker}"):
            TRACKERS[settings.tracker](settings, "cpu").fetch()
        if settings.tracker.startswith("cotracker3"):
            from tcam.tracking.cotracker3 import LICENCE

            console.print(LICENCE)
    with waiting(f"Fetching {settings.encoder_name}"):
        ENCODERS[settings.encoder](settings, "cpu").fetch()
    if masks:
        with waiting(f"Fetching {settings.masks}"):
            MASK_MAKERS[settings.masks](settings, "cpu").fetch()


def _refuse_mixed_extraction(stored: Settings, asked: Settings) -> None:
    for name in EXTRACTION_SETTINGS:
        if getattr(stored, name) != getattr(asked, name):
            raise UsageError(
                f"This index was extracted with {name}={getattr(stored, name)}, not {getattr(asked, name)}. "
                "Leave the setting out, or make a new index."
            )
