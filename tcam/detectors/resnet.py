"""A ResNet of bottleneck blocks for inference, in floats or in 8 bits. Its weights have torchvision's names."""

from functools import partial
from itertools import count, takewhile

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils import fuse_conv_bn_weights

from tcam.devices import has_onednn
from tcam.quantised import Layer, quantised_convolution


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
    padding = weight.shape[2] // 2
    if dtype == torch.int8:
        return quantised_convolution(weight, bias, stride, padding)
    weight, bias = weight.to(dtype, memory_format=torch.channels_last), bias.to(dtype)
    # On one thread, PyTorch would give a 1 x 1 convolution to MKL.
    convolve = torch.mkldnn_convolution if has_onednn(weight.device.type) else F.conv2d
    return partial(
        convolve, weight=weight, bias=bias, stride=[stride] * 2, padding=[padding] * 2, dilation=[1, 1], groups=1
    )
