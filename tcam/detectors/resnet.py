"""A ResNet of bottleneck blocks for inference, in floats or in 8 bits. Its weights have torchvision's names."""

from collections.abc import Callable
from functools import partial
from itertools import count, takewhile
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils import fuse_conv_bn_weights

from tcam.devices import has_onednn

WEIGHT_LEVELS = 63  # without VNNI, two products are added in 16 bits, which a weight of 8 bits would overflow

Layer = Callable[[Tensor], Tensor]


class ResNet:
    def __init__(self, weights: dict[str, Tensor], dtype: torch.dtype) -> None:
        def layer(name: str, norm: str, stride: int = 1, kind: torch.dtype = dtype) -> Layer:
            mean, variance, gain, bias = (
                weights[f"{norm}.{each}"].float() for each in ("running_mean", "running_var", "weight", "bias")
            )
            weight, shift = fuse_conv_bn_weights(
                weights[f"{name}.weight"].float(), None, mean, variance, 1e-5, gain, bias
            )
            return _convolution(weight.detach(), shift.detach(), stride, kind)

        self._floats = dtype if dtype.is_floating_point else torch.float32
        self._stem = layer("conv1", "bn1", 2, self._floats)
        self._blocks: list[tuple[list[Layer], Layer | None]] = []
        for stage in range(1, 5):
            names = (f"layer{stage}.{number}" for number in count())
            for number, name in enumerate(takewhile(lambda each: f"{each}.conv1.weight" in weights, names)):
                stride = 2 if stage > 1 and number == 0 else 1
                path = [layer(f"{name}.conv{n}", f"{name}.bn{n}", stride if n == 2 else 1) for n in (1, 2, 3)]
                shortcut = None if number else layer(f"{name}.downsample.0", f"{name}.downsample.1", stride)
                self._blocks.append((path, shortcut))

    def __call__(self, pixels: Tensor) -> Tensor:
        """(B, 3, height, width) to (B, C, height / 32, width / 32)."""
        values = F.max_pool2d(self._stem(pixels.to(self._floats, memory_format=torch.channels_last)), 3, 2, 1).relu_()
        for (first, second, third), shortcut in self._blocks:
            change = third(second(first(values).relu_()).relu_())
            values = change.add_(shortcut(values) if shortcut else values).relu_()
        return values


def _convolution(weight: Tensor, bias: Tensor, stride: int, dtype: torch.dtype) -> Layer:
    shape: dict[str, Any] = {
        "stride": [stride] * 2,
        "padding": [weight.shape[2] // 2] * 2,
        "dilation": [1, 1],
        "groups": 1,
    }
    if dtype == torch.int8:
        scales = weight.abs().amax(dim=(1, 2, 3)).clamp(min=1e-12) / WEIGHT_LEVELS
        codes = (weight / scales[:, None, None, None]).round().to(torch.int8)
        packed = torch.ops.onednn.qconv_prepack(codes, scales, 1.0, 0, *shape.values(), None)
        return partial(_in_8_bits, (packed, scales, torch.zeros(len(scales), dtype=torch.int64), bias, *shape.values()))
    weight, bias = weight.to(dtype, memory_format=torch.channels_last), bias.to(dtype)
    # On one thread, PyTorch would give a 1 x 1 convolution to MKL.
    convolve = torch.mkldnn_convolution if has_onednn(weight.device.type) else F.conv2d
    return partial(convolve, weight=weight, bias=bias, **shape)


def _in_8_bits(layer: tuple[object, ...], values: Tensor) -> Tensor:
    """The values come from a ReLU. Their scale is each picture's own, so that nothing has to be calibrated."""
    step = max(float(values.permute(0, 2, 3, 1).max()), 1e-12) / 255
    codes = torch.add(torch.tensor(0.5), values, alpha=1 / step).to(torch.int16).to(torch.uint8)
    return torch.ops.onednn.qconv_pointwise(codes, step, 0, *layer, 1.0, 0, torch.float32, "none", [], "")
