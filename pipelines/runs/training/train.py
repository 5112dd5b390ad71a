"""What `tcam train` does for each kind of data set."""

from typing import Any

from pipelines.runs.splits import Split
from pipelines.runs.training.actions import train_actions, train_bodies
from pipelines.runs.training.fitting import Request, fit, has_finished, result_of
from pipelines.runs.training.preparation import prepare
from tcam.datasets.catalogue import ACTIONS, BODIES, SIMULATED
from tcam.errors import UsageError
from tcam.io.storage import digest, require_writable
from tcam.training.labelled import held_out_videos
from tcam.training.preparation import video_key
from tcam.training.run import Run
from tcam.training.simulated import SimulatedData
from tcam.training.trainer import starting_point
from tcam.training.types import TrainingData


def train(request: Request) -> dict[str, Any]:
    """Trains a model, or carries on with an unfinished run, and returns its figures."""
    if request.dataset == BODIES:
        return train_bodies(request)
    if request.dataset.partition(":")[0] == ACTIONS:
        return train_actions(request)
    return _train_grounding(request)


def _train_grounding(request: Request) -> dict[str, Any]:
    source, settings = request.resolve()
    run = Run(request.run)
    recipe = {"dataset": source.name if source else SIMULATED} | settings.model_dump(include={"model", "train"})
    about: dict[str, Any] = {}
    if source:
        about = {"encoder": settings.encoder_name, "extraction": settings.extraction}
        recipe |= {"split": request.split, "extraction": settings.extraction}
    run.require_same(recipe)
    start = starting_point(settings)
    require_writable(run.root)
    if source:
        split = Split.read(source, request.split, settings)
        for video in split.videos:
            if not all(expression.has_truth for expression in video.expressions):
                raise UsageError(f"The split {request.split!r} of {source.name} has no masks to train on.")
        held_out = held_out_videos([video.name for video in split.videos], settings.train.validation_share)
        keys = [video_key(video) for video in split.videos]
        recipe["labels"] = digest(" ".join(keys).encode())
        about["sentences"] = split.sentences()

    def prepared() -> TrainingData:
        if source:
            return prepare(split, keys, held_out, request.verbose)
        return SimulatedData(settings)

    if not has_finished(run, recipe):
        fit(run, settings, recipe, about, start, prepared, request.verbose)
    return result_of(run)
