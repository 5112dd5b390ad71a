"""Motion Field Attention on the tracks of one body, and the model of actions that is built on it."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tcam.models.motion.layers import AttentionBlock
from tcam.models.points.bodies import CHANNELS, LEVELS
from tcam.text.bank import BODY_MOTIONS

WIDTH = 128
PART_WIDTH = 64
PARTS = 9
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
        """Encodes each step's tracks on their own, from (S, GRID, GRID, CHANNELS) bytes to (S, WIDTH)."""
        field = (tracks / LEVELS).permute(0, 3, 1, 2)
        parts = self.field(field).flatten(2).mT  # (S, PARTS, PART_WIDTH)
        parts = self.spatial(parts + self.places, None)
        return self.widen(parts.flatten(1))

    def over_time(self, steps: Tensor, valid: Tensor) -> Tensor:
        """Turns steps (B, S, WIDTH) into descriptors of the same shape. `valid` (B, S) masks the padding."""
        for layer in self.order:
            masked = steps * valid[..., None]
            steps = steps + F.relu(layer(masked.mT)).mT
        return self.norm(self.temporal(steps, valid))

    def forward(self, tracks: Tensor, valid: Tensor) -> Tensor:
        encoded = self.each_step(tracks[valid])
        padded = encoded.new_zeros(*valid.shape, WIDTH).index_put((valid,), encoded)
        return self.over_time(padded, valid)

    def describe(self, tracks: Tensor) -> Tensor:
        """Returns descriptors (S, WIDTH) for any number of steps, as a mean over windows that overlap by half."""
        steps = self.each_step(tracks)
        length = min(len(tracks), LONGEST_STEPS)
        last_start = len(steps) - length
        n_windows = 1 + math.ceil(2 * last_start / length)
        starts = torch.linspace(0, last_start, n_windows).round().long()
        rows = (starts[:, None] + torch.arange(length)).to(steps.device)
        windows = self.over_time(steps[rows], torch.ones_like(rows, dtype=torch.bool)).flatten(0, 1)
        sums = torch.zeros_like(steps).index_add(0, rows.flatten(), windows)
        return sums / rows.flatten().bincount()[:, None]


class LearntActions(nn.Module):
    """A learnt correction to the logits of a user's actions. It starts at zero, so few clips change little."""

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
