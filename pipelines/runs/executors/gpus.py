"""Finds out whether torch can use the GPUs that Ray counts. Ray counts a Mac's, and a card whatever its driver."""

import logging
import os

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from tcam.errors import TcamError

_faults: dict[str, str | None] = {}  # by node


def count_usable_gpus(device: str) -> int:
    """For the setting `device`. Ray could put an actor on any of them, so it is all or none."""
    nodes = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("GPU") and device != "cpu"]
    unknown = {node["NodeID"]: node["NodeManagerHostname"] for node in nodes if node["NodeID"] not in _faults}
    for node_id, fault in zip(unknown, faults_on(list(unknown)), strict=True):
        _faults[node_id] = fault and f"on {unknown[node_id]}, {fault}"
        if fault and device == "auto":
            logging.getLogger("tcam").warning("The models run on the CPU, since %s.", _faults[node_id])
    fault = next(filter(None, (_faults[node["NodeID"]] for node in nodes)), None)
    if device == "cuda" and (fault or not nodes):
        raise TcamError(f"device=cuda, but {fault or 'the Ray cluster has no GPU'}.")
    return 0 if fault else int(sum(node["Resources"]["GPU"] for node in nodes))


def faults_on(node_ids: list[str]) -> list[str | None]:
    there = (NodeAffinitySchedulingStrategy(node_id, soft=False) for node_id in node_ids)
    return ray.get([_try_gpu.options(scheduling_strategy=each).remote() for each in there])


@ray.remote(num_cpus=0, max_calls=1)
def _try_gpu() -> str | None:
    """It reserves none, or it would wait for as long as another job holds them all."""
    if not os.environ.get("CUDA_VISIBLE_DEVICES"):  # Ray may hide them from a task that reserves none
        os.environ.pop("CUDA_VISIBLE_DEVICES", None)
    from tcam.devices import gpu_fault

    return gpu_fault()
