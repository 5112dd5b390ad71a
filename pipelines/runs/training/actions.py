"""Trains action models: the body network on simulated people, and a user's own actions on top of it."""

from collections import defaultdict
from typing import Any

import numpy as np

from pipelines.runs.action_clips import ActionClips
from pipelines.runs.executors import open_executor
from pipelines.runs.training.fitting import Request, fit, has_finished, result_of
from pipelines.terminal import console, progress
from tcam.config.presets import ACTION_TRAINING, BODY_TRAINING, PRESETS
from tcam.config.settings import Settings
from tcam.datasets.actions import LabelledSpan
from tcam.datasets.catalogue import BODIES
from tcam.errors import TcamError, UsageError
from tcam.io.storage import digest, require_writable
from tcam.models.motion.header import STARTER, ModelFile
from tcam.stages.annotation_config import AnnotationConfig
from tcam.text.bank import Action, built_in_bank
from tcam.training.actions import ActionData, PrepareActions, PreparedSpan, action_texts
from tcam.training.bodies import BodyData
from tcam.training.labelled import held_out_videos
from tcam.training.run import Run
from tcam.training.trainer import RANDOM_START
from tcam.types import Row


def train_bodies(request: Request) -> dict[str, Any]:
    """Trains the body network on simulated people."""
    settings = request.overrides.over(BODY_TRAINING)
    run = Run(request.run)
    recipe = {"dataset": BODIES} | settings.model_dump(include={"train"})
    start = None if settings.train.start == RANDOM_START else _action_model(_start(settings))
    if not has_finished(run, recipe):
        fit(run, settings, recipe, {}, start, lambda: BodyData(settings), request.verbose)
    return result_of(run)


def train_actions(request: Request) -> dict[str, Any]:
    """Teaches an action model the labels of a user's clips."""
    clips = ActionClips.read(request.dataset, request.split, request.tables)
    run = Run(request.run)
    settings = request.overrides.over(PRESETS["light"], ACTION_TRAINING)
    bank = built_in_bank()
    actions = clips.actions(bank)
    start = _start(settings)
    held_out = held_out_videos(sorted({span.uri for span in clips.spans}), settings.train.validation_share)
    recipe = {
        "dataset": f"actions:{clips.root}",
        "split": request.split,
        "labels": digest(repr(clips.spans).encode()),
        **settings.model_dump(include={"train"}),
        "extraction": settings.extraction,
    }
    if has_finished(run, recipe):
        return result_of(run)

    require_writable(clips.tables)
    index, videos = clips.indexed(request.overrides, start, bank.with_actions([*actions.values()]), request.verbose)
    config = AnnotationConfig.of(index)
    prepared = _prepare(clips, videos, config, actions, settings, request.verbose)
    training = [example for span, example in prepared if span.uri not in held_out]
    validation = [example for span, example in prepared if span.uri in held_out]
    if not training:
        raise TcamError("No clip is left to train on. An action is a person's, unless its label is like 'dog jumping'.")
    learnt = {actions[span.label].text for span, _ in prepared if span.uri not in held_out}
    unlearnt = {action.text for action in actions.values()} - learnt
    if unlearnt:
        console.print(f"No clip is left to learn these from: {', '.join(sorted(unlearnt))}.")

    data = ActionData(
        settings=settings,
        start=_action_model(start),
        names=sorted(learnt),
        texts=action_texts(config),
        usual=np.mean([example.features for example in training], axis=0),
        training=[example.uri for example in training],
        validation=[example.uri for example in validation or training],
    )
    if not validation:
        console.print("No held-out clip is left, so the figures below are from the training clips.")
    learnt_actions = [action for action in actions.values() if action.text in learnt]
    about = {
        "encoder": settings.encoder_name,
        "extraction": settings.extraction,
        "bank_actions": [action.model_dump(exclude_defaults=True) for action in learnt_actions],
    }
    fit(run, settings, recipe, about, None, lambda: data, request.verbose)
    return result_of(run)


def _prepare(
    clips: ActionClips,
    videos: list[Row],
    config: AnnotationConfig,
    actions: dict[str, Action],
    settings: Settings,
    verbose: bool,
) -> list[tuple[LabelledSpan, PreparedSpan]]:
    """Finds who acts in each span. Returns the spans that have an actor, each with its stored example."""
    spans_by_uri = defaultdict(list)
    for span in clips.spans:
        spans_by_uri[span.uri].append(span)
    jobs = [(video, spans_by_uri[video["uri"]]) for video in videos]

    prepared = []
    with (
        open_executor(settings, [video["size_bytes"] for video in videos], verbose) as executor,
        progress("Finding who acts", len(clips.spans)) as advance,
    ):
        for span, example in executor.run(PrepareActions, (config, actions), jobs):
            prepared.append((span, example))
            advance(1)

    missed = sorted(set(clips.spans) - {span for span, _ in prepared})
    if missed:
        console.print(
            f"{len(missed):,} of {len(clips.spans):,} clips or spans are left out, such as {missed[0].uri}. They show "
            "no object of their action's kind that moves and is large enough."
        )
    # Results arrive in any order, and training must not depend on it.
    return sorted(prepared, key=lambda pair: pair[1].uri)


def _start(settings: Settings) -> ModelFile:
    file = ModelFile.at(settings.train.start)
    if file.name != STARTER and not file.is_of_actions:
        raise UsageError(f"train.start has to be `starter` or a model of actions, which {file.name} is not.")
    return file


def _action_model(file: ModelFile) -> ModelFile:
    return file if file.is_of_actions else ModelFile.starter_actions()
