"""Finds out whether torch can use the GPUs that Ray counts. Ray also counts a Mac's, and a card with a bad driver."""

import logging
import os
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from tcam.errors import TcamError

_faults: dict[str, str | None] = {}  # why torch cannot use a node's GPUs, by node id


def count_usable_gpus(device: str) -> int:
    """Returns how many GPUs the setting `device` may use. It is all or none, since Ray could put an actor on any."""
    if device == "cpu":
        return 0
    nodes = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("GPU")]
    _test_new_nodes(nodes, warns=device == "auto")
    faults = [_faults[node["NodeID"]] for node in nodes if _faults[node["NodeID"]]]
    if device == "cuda" and faults:
        raise TcamError(f"device=cuda, but {faults[0]}.")
    if device == "cuda" and not nodes:
        raise TcamError("device=cuda, but the Ray cluster has no GPU.")
    if faults:
        return 0
    return int(sum(node["Resources"]["GPU"] for node in nodes))


def _test_new_nodes(nodes: list[dict[str, Any]], warns: bool) -> None:
    hosts = {node["NodeID"]: node["NodeManagerHostname"] for node in nodes if node["NodeID"] not in _faults}
    for node_id, fault in zip(hosts, faults_on(list(hosts)), strict=True):
        _faults[node_id] = f"on {hosts[node_id]}, {fault}" if fault else None
        if fault and warns:
            logging.getLogger("tcam").warning("The models run on the CPU, since %s.", _faults[node_id])


def faults_on(node_ids: list[str]) -> list[str | None]:
    """Returns, for each node, why torch cannot use its GPUs, or None if it can."""
    trials = []
    for node_id in node_ids:
        on_node = NodeAffinitySchedulingStrategy(node_id, soft=False)
        trials.append(_try_gpu.options(scheduling_strategy=on_node).remote())
    return ray.get(trials)


@ray.remote(num_cpus=0, max_calls=1)
def _try_gpu() -> str | None:
    """Tries this node's GPU without reserving it, since a reservation would wait while another job holds them all."""
    if not os.environ.get("CUDA_VISIBLE_DEVICES"):  # Ray may hide them from a task that reserves none
        os.environ.pop("CUDA_VISIBLE_DEVICES", None)
    from tcam.devices import gpu_fault

    return gpu_fault()
