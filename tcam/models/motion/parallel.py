"""Sums over workers, so that their gradient equals that of one worker on their joint batch."""

import torch
import torch.distributed as dist
from torch import Tensor


def _workers() -> int:
    """Returns the number of workers. In validation it is one, since there they take different numbers of steps."""
    return dist.get_world_size() if dist.is_initialized() and torch.is_grad_enabled() else 1


def sum_over_workers(values: Tensor) -> Tensor:
    total = values.detach().to(torch.float32, copy=True)
    if _workers() > 1:
        dist.all_reduce(total)
    return total


def mean_over_workers(values: Tensor) -> Tensor:
    return sum_over_workers(values) / _workers()


def share_of_count(count: Tensor) -> Tensor:
    """Returns the divisor that turns a worker's sum into its part of the joint mean.

    DDP averages the workers, whose own counts of tracks or sentences differ.
    """
    return sum_over_workers(count).clamp(min=1) / _workers()
