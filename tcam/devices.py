"""Chooses the device that a model runs on, and the fastest way to compute on it."""

import logging
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from tcam.errors import TcamError

Items = TypeVar("Items", Sequence[Any], np.ndarray, Tensor)
Result = TypeVar("Result")


def best_device(asked: str = "auto") -> str:
    """Returns "cuda" or "cpu" for the setting `device`, which is auto, cpu or cuda."""
    if asked == "cpu":
        return "cpu"
    fault = gpu_fault()
    if fault is None:
        _disable_native_jit()
        return "cuda"
    if asked == "cuda":
        raise TcamError(f"device=cuda, but {fault}.")
    if torch.cuda.device_count():
        logging.getLogger(__name__).warning("The models run on the CPU, since %s.", fault)
    return "cpu"


@cache
def gpu_fault() -> str | None:
    """Returns why PyTorch cannot use a GPU here, or None if it can.

    It runs a small computation, since a card may be listed and still be too old for this PyTorch or its driver.
    """
    with warnings.catch_warnings(action="ignore"):
        try:
            if not torch.cuda.is_available():
                return "PyTorch finds no GPU that it can use"
            torch.ones(2, device="cuda").sum().item()
        except (RuntimeError, AssertionError) as error:
            cause = str(error).splitlines()[0]
            return f"PyTorch fails on this GPU ({cause})"
    return None


@cache
def _disable_native_jit() -> None:
    """Applies TORCH_DISABLE_NATIVE_JIT in a program that imported torch before `tcam` could set that variable."""
    native = getattr(torch.backends, "python_native", None)  # older releases of PyTorch compile nothing
    if native and os.environ.get("TORCH_DISABLE_NATIVE_JIT") == "1":
        for language in native.all_dsls:
            getattr(native, language).enabled = False


def fast_type(device: str, precision: str = "auto") -> torch.dtype:
    """Returns a 16-bit type if the hardware supports one. Emulated 16-bit types are slower than float32."""
    if precision == "float32":
        return torch.float32
    if device == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def autocast(device: str, dtype: torch.dtype) -> torch.autocast:
    """Returns a context that computes in this type. For float32 it does nothing."""
    return torch.autocast(device, dtype, enabled=dtype != torch.float32)


def quick_linear(weight: Tensor, bias: Tensor | None) -> Callable[[Tensor], Tensor]:
    """Returns the fastest function that applies a linear layer, for inference only.

    In float32 PyTorch multiplies with MKL, which does not use AVX-512 on AMD's processors. oneDNN does.
    """
    if has_avx512(weight.device.type) and weight.dtype == torch.float32:
        return partial(_linear_by_onednn, weight, bias)
    return partial(nn.functional.linear, weight=weight, bias=bias)


def speed_up_linears(model: nn.Module, device: str, dtype: torch.dtype = torch.float32) -> None:
    """Makes each linear layer of a model compute as `quick_linear` does."""
    if has_avx512(device) and dtype == torch.float32:
        for module in model.modules():
            if type(module) is nn.Linear:
                vars(module)["forward"] = partial(_linear_by_onednn, module.weight, module.bias)


def has_onednn(device: str) -> bool:
    return device == "cpu" and torch.backends.cpu.get_cpu_capability().startswith("AVX")


def encodes_in_8_bits(device: str, precision: str) -> bool:
    """An encoder does so on a processor that has no quick 16 bits, unless the user has named a precision."""
    return precision == "auto" and fast_type(device, precision) == torch.float32 and has_onednn(device)


def has_avx512(device: str) -> bool:
    return device == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX512"


def _linear_by_onednn(weight: Tensor, bias: Tensor | None, values: Tensor) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(values, weight, bias, "none", [], "")


def to_device(values: np.ndarray, device: str) -> Tensor:
    """Returns an array as a tensor on the device. Send images as bytes, and convert them to floats there."""
    tensor = torch.from_numpy(np.require(values, requirements="W"))
    if device != "cuda":
        return tensor
    # A copy from pinned memory overlaps with the GPU's other work.
    return tensor.pin_memory().to(device, non_blocking=True)


@dataclass
class Batching:
    """Runs work in batches. When a batch runs out of memory, the size is halved for it and for all later batches."""

    size: int

    def map(self, work: Callable[[Items], Result], items: Items) -> Iterator[Result]:
        """Yields the result of `work` for each batch of the items."""
        done = 0
        while done < len(items):
            batch = items[done : done + self.size]
            try:
                result = work(batch)
            except torch.OutOfMemoryError:
                if len(batch) == 1:
                    raise
                self.size = len(batch) // 2
            else:
                done += len(batch)
                yield result
