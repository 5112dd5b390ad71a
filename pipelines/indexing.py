"""What `index`, `extract` and `annotate` do: check all that can be checked, then start Ray if there is work."""

import math
import time
from contextlib import ExitStack
from importlib.util import find_spec
from typing import Any

from pipelines.models import fetch_models
from pipelines.recording import recording
from pipelines.summary import summarise
from pipelines.survey import Request, Survey, take_survey, without_sam2
from pipelines.tally import Tally
from pipelines.terminal import console
from tcam.errors import TcamError
from tcam.model.header import ModelFile
from tcam.presets import PRESETS
from tcam.settings import Settings
from tcam.storage import absolute, require_writable
from tcam.tables.drafts import discard_drafts
from tcam.tables.index import MANIFEST, Index
from tcam.tables.publisher import Publisher
from tcam.tables.writer import IndexWriter, writing


def run(request: Request) -> dict[str, Any]:
    index, deadline = Index(request.index), time.time() + 3600 * (request.max_hours or math.inf)
    is_new = not (index.manifest() if request.videos else index.require())
    with ExitStack() as stack:
        if request.dry_run:
            return {"index": index.root, "dry_run": True} | _survey(request, stack).plan(request.prune)
        require_writable(index.root)
        # A mistake on a first run should leave no folder behind. Any later survey is good only under the lock.
        survey = _with_models(_survey(request, stack)) if is_new else None
        writer = stack.enter_context(writing(index))
        if survey and not index.manifest():
            writer.record(settings=_stored(survey.settings))
        else:
            survey = None
        with recording(writer, request.command, request.videos and absolute(request.videos)) as tally:
            with tally.timing("survey"):
                survey = survey or _with_models(_survey(request, stack))
            publisher = _begin(writer, survey, request, tally)
            if survey.queue or survey.sourceless:
                _work(publisher, survey, tally, deadline, request.verbose)
            summary = summarise(index, publisher.videos, survey.changes.video_ids, tally)
            if faults := tally.faults:
                raise TcamError(
                    f"{len(faults):,} videos met a fault that is not theirs, and wait for the next run. All else is "
                    f"done. The first was {faults[0].uri!r}: {faults[0].reason} (--verbose shows more)"
                )
        return summary


def _survey(request: Request, sessions: ExitStack) -> Survey:
    manifest = Index(request.index).manifest()
    model = ModelFile.at(request.model) if request.model else None
    settings = request.asked.over(manifest["settings"]) if manifest else _first_settings(request, model, sessions)
    survey = take_survey(request, settings, model)
    if survey.labelling and request.asked.preset == "paper" and not survey.labelling.copies.model_encoder:
        console.print("The paper's model needs training. Until --model names one, this index has the starter.")
    if request.reextract and survey.indexed:
        console.print("The extraction settings are the index's own, so --reextract drops nothing.")
    return survey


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


def _with_models(survey: Survey) -> Survey:
    if survey.queue or survey.sourceless:
        tracks = any(draft.new_clips for draft in survey.queue)
        fetch_models(survey.settings, tracks, masks=bool(survey.labelling and survey.queue))
    return survey


def _stored(settings: Settings) -> dict[str, Any]:
    return settings.model_dump(exclude={"model", "train"})


def _begin(writer: IndexWriter, survey: Survey, request: Request, tally: Tally) -> Publisher:
    """Does all that needs no worker."""
    tally.note(survey.setbacks)
    tally.waiting = {draft.video_id for draft in (*survey.queue, *survey.sourceless, *survey.beyond_limit)}
    with tally.timing("publish"):
        if survey.dropped:
            writer.clear(_stored(survey.settings))
        if survey.labelling:
            survey.labelling.adopt(writer)
        writer.record(settings=_stored(survey.settings))
        writer.create_tables()
        publisher = Publisher(writer, survey.indexed)
        publisher.publish(survey.at_once, survey.deleted)
        if request.prune and survey.changes.present_ids:
            discard_drafts(writer, keep=survey.changes.video_ids | publisher.videos.keys())
    tally.count([draft for draft in survey.at_once if draft.new_clips])
    tally.pruned = len(survey.deleted)
    tally.report()
    return publisher


def _work(publisher: Publisher, survey: Survey, tally: Tally, deadline: float, verbose: bool) -> None:
    from pipelines.cluster import ray_session, require_shared  # Ray takes seconds to import
    from pipelines.rounds import Rounds

    with ray_session(verbose):
        require_shared(f"{publisher.writer.index.root}/{MANIFEST}", "Put the index on S3, or on a shared disk.")
        if first := next((draft for draft in survey.queue if draft.new_clips), None):
            require_shared(first.row["uri"], "Put the archive on S3, or on a shared disk.")
        Rounds(publisher, survey.settings, survey.labelling, tally, deadline).work(survey.queue)
        if survey.labelling and not (survey.queue and time.time() > deadline):
            Rounds(publisher, survey.settings, without_sam2(survey.labelling), tally, deadline).work(survey.sourceless)
