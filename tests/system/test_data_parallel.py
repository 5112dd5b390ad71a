"""Training in two processes, without Ray."""

import json

import torch
import torch.distributed as dist

from tcam.training.preparation import UNKNOWN

from support.training import labelled_data, simulated_data, trainer_of


def gradient_of(trainer, batch):
    norm = trainer.step(batch)["gradient_norm"]
    return max(1, norm) * torch.cat([weight.grad.flatten() for weight in trainer.objective.parameters()])


def one_of_two_workers(rank, folder, jobs):
    dist.init_process_group("gloo", f"file://{folder}/meeting", rank=rank, world_size=2)
    wrap = torch.nn.parallel.DistributedDataParallel
    gradients = [gradient_of(trainer_of(data, 9, wrap), batch[rank::2]).tolist() for data, batch in jobs]
    (folder / f"{rank}.json").write_text(json.dumps(gradients))
    dist.destroy_process_group()


def test_two_workers_with_unequal_labels_get_the_gradient_of_one(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    jobs = [(data, list(data.held_out(0, 1))) for data in (labelled_data(tmp_path), simulated_data())]
    for name in ("target", "shown", "true"):
        jobs[0][1][0][name][0] = UNKNOWN
    torch.multiprocessing.spawn(one_of_two_workers, (tmp_path, jobs), nprocs=2)
    first, second = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(2))
    assert first == second
    for (data, batch), shared in zip(jobs, first, strict=True):
        alone = gradient_of(trainer_of(data, 9), batch)
        assert (alone - torch.tensor(shared)).norm() < 1e-4 * alone.norm()
