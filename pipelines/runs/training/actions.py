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
from tcam.datasets.catalogue import BODIES
from tcam.errors import TcamError, UsageError
from tcam.io.storage import digest, require_writable
from tcam.models.motion.header import STARTER, ModelFile
from tcam.stages.annotation_config import AnnotationConfig
from tcam.text.bank import built_in_bank
from tcam.training.actions import ActionData, PrepareActions, action_texts
from tcam.training.bodies import BodyData
from tcam.training.labelled import held_out_videos
from tcam.training.run import Run
from tcam.training.trainer import RANDOM_START


def train_bodies(request: Request) -> dict[str, Any]:
    settings, run = request.overrides.over(BODY_TRAINING), Run(request.run)
    recipe = {"dataset": BODIES} | settings.model_dump(include={"train"})
    start = None if settings.train.start == RANDOM_START else _action_model(_start(settings))
    if not has_finished(run, recipe):
        fit(run, settings, recipe, {}, start, lambda: BodyData(settings), request.verbose)
    return result_of(run)


def train_actions(request: Request) -> dict[str, Any]:
    clips, run = ActionClips.read(request.dataset, request.split, request.tables), Run(request.run)
    settings, bank = request.overrides.over(PRESETS["light"], ACTION_TRAINING), built_in_bank()
    actions, start = clips.actions(bank), _start(settings)
    held_out = held_out_videos(sorted({span.uri for span in clips.spans}), settings.train.validation_share)
    recipe: dict[str, Any] = {"dataset": f"actions:{clips.root}", "split": request.split}
    recipe["labels"] = digest(repr(clips.spans).encode())
    recipe |= settings.model_dump(include={"train"}) | {"extraction": settings.extraction}
    if has_finished(run, recipe):
        return result_of(run)
    require_writable(clips.tables)
    index, videos = clips.indexed(request.overrides, start, bank.with_actions([*actions.values()]), request.verbose)
    config, spans, prepared = AnnotationConfig.of(index), defaultdict(list), []
    for span in clips.spans:
        spans[span.uri].append(span)
    with (
        open_executor(settings, [video["size_bytes"] for video in videos], request.verbose) as executor,
        progress("Finding who acts", len(clips.spans)) as advance,
    ):
        for pair in executor.run(PrepareActions, (config, actions), [(video, spans[video["uri"]]) for video in videos]):
            prepared.append(pair)
            advance(1)
    if missed := sorted(set(clips.spans) - {span for span, _ in prepared}):
        console.print(
            f"{len(missed):,} of {len(clips.spans):,} clips or spans are left out, such as {missed[0].uri}. They show "
            "no object of their action's kind that moves and is large enough."
        )
    prepared.sort(key=lambda pair: pair[1].uri)
    training, validation = ([pair for pair in prepared if (pair[0].uri in held_out) == held] for held in (False, True))
    if not training:
        raise TcamError("No clip is left to train on. An action is a person's, unless its label is like 'dog jumping'.")
    learnt = {actions[span.label].text: actions[span.label] for span, _ in training}
    if unlearnt := sorted({action.text for action in actions.values()} - learnt.keys()):
        console.print(f"No clip is left to learn these from: {', '.join(unlearnt)}.")
    data = ActionData(
        settings=settings,
        start=_action_model(start),
        names=sorted(learnt),
        texts=action_texts(config),
        usual=np.mean([each.features for _, each in training], axis=0),
        training=[each.uri for _, each in training],
        validation=[each.uri for _, each in validation or training],
    )
    if not validation:
        console.print("No held-out clip is left, so the figures below are from the training clips.")
    about: dict[str, Any] = {"encoder": settings.encoder_name, "extraction": settings.extraction}
    about["bank_actions"] = [
        action.model_dump(exclude_defaults=True) for action in actions.values() if action.text in learnt
    ]
    fit(run, settings, recipe, about, None, lambda: data, request.verbose)
    return result_of(run)


def _start(settings: Settings) -> ModelFile:
    file = ModelFile.at(settings.train.start)
    if file.name != STARTER and not file.is_of_actions:
        raise UsageError(f"train.start has to be `starter` or a model of actions, which {file.name} is not.")
    return file


def _action_model(file: ModelFile) -> ModelFile:
    return file if file.is_of_actions else ModelFile.starter_actions()
