"""AdamW with OneCycle, with no knowledge of where the examples come from or how many workers there are."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
import torch
from torch import Tensor, nn

from tcam.config.settings import Settings, TrainSettings
from tcam.devices import fast_type, to_device
from tcam.errors import TcamError, UsageError
from tcam.models.motion.header import ModelFile, require_fit
from tcam.models.motion.parallel import mean_over_workers
from tcam.stages.model_files import Network, load_model
from tcam.training.types import Example

RANDOM_START = "random"
TRUNK_SHAPE = ("temporal_width", "width", "heads")

Figures = dict[str, float]


class Trainer:
    def __init__(self, objective: nn.Module, plan: TrainSettings, steps: int) -> None:
        """`objective` is on its device already, and may be wrapped for DDP."""
        self.objective = objective
        self.done = 0  # steps
        self.device = next(objective.parameters()).device
        self.precision = _precision(plan.precision, self.device)
        self.scaler = torch.amp.GradScaler(self.device.type, enabled=self.precision == torch.float16)
        self.optimiser = torch.optim.AdamW(objective.parameters(), plan.learning_rate, weight_decay=0.05, fused=True)
        # OneCycle divides by the length of its warm-up, so that has to be more than one step.
        warm_up = min(0.9, max(0.05, 2 / steps))
        self.schedule = torch.optim.lr_scheduler.OneCycleLR(
            self.optimiser, plan.learning_rate, steps + 1, pct_start=warm_up
        )

    def step(self, examples: list[Example]) -> Figures:
        """Does one forward pass and one update, and returns the figures as means over the workers."""
        terms = self._forward(self.objective, examples, self.done)
        self.optimiser.zero_grad()
        self.scaler.scale(terms["loss"]).backward()
        self.scaler.unscale_(self.optimiser)
        terms["gradient_norm"] = nn.utils.clip_grad_norm_(self.objective.parameters(), 1.0).nan_to_num(posinf=0)
        means = mean_over_workers(torch.stack(list(terms.values())))
        figures = dict(zip(terms, means.tolist(), strict=True))
        if not np.isfinite(figures["loss"]):
            raise TcamError(f"The loss is {figures['loss']} at step {self.done + 1}. Lower train.learning_rate.")
        figures["learning_rate"] = float(self.schedule.get_last_lr()[0])
        self.scaler.step(self.optimiser)
        self.scaler.update()
        self._advance(1)
        return figures

    @torch.no_grad()
    def validate(self, batches: Iterable[list[Example]]) -> Iterator[tuple[Figures, int]]:
        """Yields the figures of each batch, and its size."""
        unwrapped = getattr(self.objective, "module", self.objective)  # without DDP, so no worker waits for another
        unwrapped.eval()
        for examples in batches:
            figures = {name: value.item() for name, value in self._forward(unwrapped, examples, 0).items()}
            yield figures, len(examples)
        unwrapped.train()

    def state(self) -> dict[str, Tensor]:
        """Returns the optimiser's state as flat tensors, for a checkpoint."""
        state = {}
        for number, moments in self.optimiser.state_dict()["state"].items():
            for name, value in moments.items():
                state[f"{number}.{name}"] = value
        return state

    def resume(self, state: dict[str, Tensor], done: int) -> None:
        """Loads what `state` returned, and moves the schedule on by `done` steps."""
        moments: dict[int, dict[str, Tensor]] = defaultdict(dict)
        for key, value in state.items():
            number, name = key.split(".")
            moments[int(number)][name] = value
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})
        self._advance(done)

    def _advance(self, steps: int) -> None:
        # On resuming, torch would warn that the optimiser has not stepped.
        with warnings.catch_warnings(action="ignore"):
            for _ in range(steps):
                self.schedule.step()
        self.done += steps

    def _forward(self, objective: nn.Module, examples: list[Example], step: int) -> dict[str, Tensor]:
        batch = {}
        for key in examples[0]:
            stacked = np.stack([example[key] for example in examples])
            batch[key] = to_device(stacked, self.device.type)
        with torch.autocast(self.device.type, self.precision, enabled=self.precision is not None):
            return objective(batch, step)


def _precision(name: str, device: torch.device) -> torch.dtype | None:
    if name == "auto" and device.type == "cuda":
        # Workers that scaled their losses differently would average gradients of unlike sizes.
        has_bfloat16 = torch.tensor([float(fast_type(device.type) == torch.bfloat16)], device=device)
        all_have_bfloat16 = mean_over_workers(has_bfloat16).item() > 1 - 1e-4
        return torch.bfloat16 if all_have_bfloat16 else torch.float16
    return {"bfloat16": torch.bfloat16, "float16": torch.float16}.get(name)


def mean_figures(weighted: Iterable[tuple[Figures, int]]) -> Figures:
    """Returns the weighted mean of each figure."""
    pairs = list(weighted)
    weights = [weight for _, weight in pairs]
    first_figures, _ = pairs[0]
    means = {}
    for name in first_figures:
        values = [figures[name] for figures, _ in pairs]
        means[name] = float(np.average(values, weights=weights))
    return means


def starting_point(settings: Settings) -> ModelFile | None:
    """Returns the model that training starts from, or None for random weights, and checks that it fits."""
    if settings.train.start == RANDOM_START:
        return None
    file = ModelFile.at(settings.train.start)
    if file.is_of_actions:
        raise UsageError(f"{file.name} is a model of actions, which only `bodies` and actions:PATH can start from.")
    require_fit(f"The model {file.name}", file.encoder, settings.encoder_name)
    theirs = load_model(file).settings
    for name in TRUNK_SHAPE:
        if getattr(theirs, name) != getattr(settings.model, name):
            raise UsageError(
                f"Training starts from {file.name}, which has model.{name}={getattr(theirs, name)}, "
                f"not {getattr(settings.model, name)}. To start afresh, pass --set train.start={RANDOM_START}."
            )
    return file


def start_from(model: Network, file: ModelFile) -> None:
    """Copies the file's weights into the parts that both networks have."""
    other = load_model(file)
    skipped_prefixes = []
    if type(other) is not type(model):
        # The starter's cross-attention is so sure of every mover that a ranking loss finds no slope between two.
        skipped_prefixes.append("cross_attention.")
    if getattr(other, "vocabulary", None) != getattr(model, "vocabulary", None):
        skipped_prefixes.append("text.")

    ours = dict(model.named_parameters())
    weights = {}
    for name, weight in other.named_parameters():
        if name in ours and weight.shape == ours[name].shape and not name.startswith(tuple(skipped_prefixes)):
            weights[name] = weight
    model.load_state_dict(weights, strict=False)
