"""Motion Field Attention on the tracks of one body, and the model of actions that is built on it."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tcam.models.motion.layers import AttentionBlock
from tcam.models.points.bodies import CHANNELS, LEVELS
from tcam.text.bank import BODY_MOTIONS

WIDTH, PART_WIDTH, PARTS = 128, 64, 9
LONGEST_STEPS = 20  # that the network reads at once


def _convolve(inputs: int, outputs: int, stride: int) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class BodyNetwork(nn.Module):
    """Pools the tracks into nine parts of the body. The parts attend to each other, and then the steps do."""

    def __init__(self) -> None:
        super().__init__()
        self.field = nn.Sequential(_convolve(CHANNELS, 32, 2), _convolve(32, 48, 2), _convolve(48, PART_WIDTH, 2))
        self.places = nn.Parameter(0.1 * torch.randn(PARTS, PART_WIDTH))
        self.spatial = AttentionBlock(PART_WIDTH, heads=2)
        self.widen = nn.Sequential(nn.Linear(PARTS * PART_WIDTH, WIDTH), nn.LayerNorm(WIDTH))
        self.order = nn.ModuleList(nn.Conv1d(WIDTH, WIDTH, 3, padding=reach, dilation=reach) for reach in (1, 2))
        self.temporal = AttentionBlock(WIDTH, heads=4)
        self.norm = nn.LayerNorm(WIDTH)
        self.motions = nn.Linear(WIDTH, len(BODY_MOTIONS))

    def each_step(self, tracks: Tensor) -> Tensor:
        """(S, GRID, GRID, CHANNELS) bytes to (S, WIDTH)."""
        parts = self.field((tracks / LEVELS).permute(0, 3, 1, 2)).flatten(2).mT
        return self.widen(self.spatial(parts + self.places, None).flatten(1))

    def over_time(self, steps: Tensor, valid: Tensor) -> Tensor:
        """(B, S, WIDTH), and (B, S) for which steps there are, to descriptors (B, S, WIDTH)."""
        for layer in self.order:
            steps = steps + F.relu(layer((steps * valid[..., None]).mT)).mT
        return self.norm(self.temporal(steps, valid))

    def forward(self, tracks: Tensor, valid: Tensor) -> Tensor:
        known = self.each_step(tracks[valid])
        return self.over_time(known.new_zeros(*valid.shape, WIDTH).index_put((valid,), known), valid)

    def describe(self, tracks: Tensor) -> Tensor:
        """Descriptors (S, WIDTH) for any number of steps, as a mean over windows that overlap by half."""
        steps, length = self.each_step(tracks), min(len(tracks), LONGEST_STEPS)
        starts = torch.linspace(0, len(steps) - length, 1 - 2 * (length - len(steps)) // length).round().long()
        rows = (starts[:, None] + torch.arange(length)).to(steps.device)
        windows = self.over_time(steps[rows], torch.ones_like(rows, dtype=torch.bool)).flatten(0, 1)
        sums = torch.zeros_like(steps).index_add(0, rows.flatten(), windows)
        return sums / rows.flatten().bincount()[:, None]


class LearntActions(nn.Module):
    """What a user's clips add to the logits of their actions. It starts as nothing, so few clips change little."""

    usual: Tensor

    def __init__(self, names: Sequence[str], features: int) -> None:
        super().__init__()
        self.names = list(names)
        self.register_buffer("usual", torch.zeros(features))  # the mean features of the training clips
        self.weight = nn.Parameter(torch.zeros(len(names), features))
        self.bias = nn.Parameter(torch.zeros(len(names)))

    def forward(self, features: Tensor) -> Tensor:
        return F.linear(features - self.usual, self.weight, self.bias)


class ActionModel(nn.Module):
    def __init__(self, names: Sequence[str] = (), features: int = 0) -> None:
        super().__init__()
        self.body = BodyNetwork()
        self.learnt = LearntActions(names, features) if names else None
