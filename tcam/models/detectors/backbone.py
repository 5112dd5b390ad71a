"""Makes the ResNet of a DETR quick, since it does nine tenths of the work. The forward pass stays transformers' own."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from tcam.models.quantised import quantised_convolution

NORM_EPSILON = 1e-5  # of transformers' frozen batch norm


def find_resnet(model: nn.Module) -> nn.Module | None:
    """Returns the backbone of a DETR that has the published ones' ResNet, and None for any other model."""
    if type(model).__name__ != "DetrForObjectDetection":
        return None
    backbone = model.get_submodule("model.backbone.model")
    architecture = getattr(backbone, "pretrained_cfg", {}).get("architecture")
    return backbone if architecture in ("resnet50", "resnet101") else None


def speed_up_resnet(resnet: nn.Module, dtype: torch.dtype) -> None:
    """Changes it in place, for inference in `dtype`. It still takes and gives 32 bits."""
    _fold_norms(resnet)
    resnet.to(memory_format=torch.channels_last)
    if dtype == torch.int8:
        _quantise(resnet)
    elif dtype != torch.float32:
        resnet.to(dtype)
        resnet.register_forward_pre_hook(lambda _, inputs: inputs[0].to(dtype))
        resnet.register_forward_hook(lambda _, inputs, features: [stage.float() for stage in features])


class _QuantisedConvolution(nn.Module):
    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__()
        self._convolve = quantised_convolution(
            convolution.get_parameter("weight").detach(),
            convolution.get_parameter("bias").detach(),
            convolution.stride[0],
            int(convolution.padding[0]),
        )

    def forward(self, values: Tensor) -> Tensor:
        return self._convolve(values)


def _fold_norms(resnet: nn.Module) -> None:
    """Merges each batch norm into the convolution before it."""
    for parent in list(resnet.modules()):
        for (_, convolution), (name, norm) in pairwise(list(parent.named_children())):
            if not (isinstance(convolution, nn.Conv2d) and hasattr(norm, "running_var")):
                continue
            mean, variance, gain, bias = map(norm.get_buffer, ("running_mean", "running_var", "weight", "bias"))
            convolution.weight, convolution.bias = nn.utils.fuse_conv_bn_weights(
                convolution.weight, convolution.bias, mean, variance, NORM_EPSILON, gain, bias
            )
            parent.set_submodule(name, nn.Identity())


def _quantise(resnet: nn.Module) -> None:
    for name, module in list(resnet.named_modules()):
        # The first convolution takes pixels, which unlike a ReLU's values can be negative.
        if isinstance(module, nn.Conv2d) and name != "conv1" and module.dilation == (1, 1):
            resnet.set_submodule(name, _QuantisedConvolution(module))
