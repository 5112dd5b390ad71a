"""Training without Ray, on clips whose tracks are known and with synthetic embeddings."""

import json
from dataclasses import replace
from itertools import count, islice

import numpy as np
import pytest
import torch
import torch.distributed as dist

from tcam.archive.listing import named_video
from tcam.config.presets import Overrides
from tcam.datasets.labels import LabelledVideo, ReferringExpression, Tube
from tcam.errors import UsageError
from tcam.evaluation.paper import TABLES
from tcam.masks.regions import encode_mask
from tcam.models.files import dump_model, load_model, load_optimiser
from tcam.models.header import ModelFile
from tcam.training.labelled import LabelledData, PreparedClip, held_out_videos, training_bank
from tcam.training.preparation import UNKNOWN, Prepare, examples_folder, prepared_clips, video_key
from tcam.training.simulated import SimulatedData
from tcam.training.trainer import Trainer, start_from, starting_point

from support.labelled import HeldClips, box_at, square_clip, unit_vectors
from support.served import DEVICES

TINY = ["model.anchors=128", "model.time_bins=4", "model.temporal_width=8", "model.width=16", "model.heads=2"]
TEXTS = ["a square moving right", "a wall"]
ABLATIONS = sorted({row.training for table in TABLES.values() for row in table.rows if row.training})


def mask_of(frame, inverted=False):
    mask, (x0, y0, x1, y1) = np.zeros((120, 240), bool), box_at(frame)
    mask[y0:y1, x0:x1] = True
    return {"size": [120, 240], "counts": encode_mask(mask ^ inverted)}


def labelled_data(folder, *assignments, preset=None, expressions=None):
    """The labelled frames lie between the tracked ones."""
    settings, frames = Overrides(preset, None, [*TINY, *assignments]).over(), range(1, 48, 6)
    expressions = expressions or [
        ReferringExpression(name=text, text=text, frames=frames, objects=(text,)) for text in TEXTS
    ]
    masks = {text: {frame: mask_of(frame, text == "a wall") for frame in frames} for text in TEXTS}
    video = LabelledVideo(name="v", entry=named_video("/", str(folder / "v")), expressions=expressions, masks=masks)
    index = HeldClips(folder, [square_clip(range(0, 24, 4)), square_clip(range(24, 48, 4), 1)])
    Prepare(index, settings.model_copy(update={"encoder": "open_clip"}), "cpu")((video, {"n_frames": 48}))  # only pools
    bank = training_bank(TEXTS, True)
    np.save(folder / "bank.npy", unit_vectors(len(bank), 16))
    rows = np.array([[1, 2], [0, 2]])
    clips = [
        PreparedClip(uri, rows) for uri in prepared_clips(examples_folder(index, settings.model), video_key(video))
    ]
    uri = str(folder / "bank.npy")
    return LabelledData(
        settings=settings, bank=bank, embeddings_uri=uri, training=clips, validation=clips, most_sentences=2
    )


def simulated_data(*assignments):
    return SimulatedData(Overrides(None, None, [*TINY, "train.validation_clips=4", *assignments]).over())


def trainer_of(data, steps, wrap=lambda objective: objective):
    torch.manual_seed(0)
    return Trainer(wrap(data.objective()), data.settings.train, steps)


def test_a_track_is_inside_if_it_mostly_is_and_a_mirror_swaps_the_words(tmp_path):
    data, sides = labelled_data(tmp_path), set()
    for example in map(data.example, range(12)):
        row = int(example["asked"][0] == 2)
        side, target = data.bank[example["asked"][row]].split()[-1], example["target"][row]
        sideways = example["tracks"][..., 3].sum(axis=1)
        assert set(np.sign(sideways[target == 1])) == {1 if side == "right" else -1}
        assert not sideways[target == 0].any()
        assert (example["target"][2:] == UNKNOWN).all()
        sides.add(side)
    assert sides == {"left", "right"}


def test_a_tube_labels_its_span_and_nothing_outside_its_window(tmp_path):
    tube = Tube(np.array([box_at(frame) for frame in range(10, 22)], float), window=range(5, 24))
    expressions = [ReferringExpression(name="0", text=TEXTS[0], frames=range(10, 22), tube=tube)]
    [example] = labelled_data(tmp_path, expressions=expressions).held_out(0, 1)
    assert example["shown"][0].tolist() == [UNKNOWN, 0, 1, 1]
    assert (example["tracks"][example["target"][0] == 1][..., 3] > 0).all()


def test_an_epoch_has_every_clip_once(tmp_path):
    data = labelled_data(tmp_path)
    clips = [data.example(number)["frames"].tobytes() for number in range(8)]
    assert [len(set(clips[first : first + 2])) for first in range(0, 8, 2)] == [2] * 4


def test_held_out_videos_depend_on_the_names_alone():
    names = list(map(str, range(30)))
    assert len(held := held_out_videos(names, 0.1)) == 3
    assert held == held_out_videos(names[::-1], 0.1)
    with pytest.raises(UsageError, match="two videos"):
        held_out_videos(["one"], 0.1)


@pytest.mark.parametrize("preset", [None, "paper"])
@pytest.mark.parametrize("setting", ABLATIONS)
def test_every_ablation_learns_and_leaves_no_weight_out_of_the_backward_pass(tmp_path, preset, setting):
    data = labelled_data(tmp_path, setting, "train.learning_rate=0.01", preset=preset)
    trainer, batch = trainer_of(data, 8), list(data.held_out(0, 1))
    losses = [trainer.step(batch)["loss"] for _ in range(8)]
    assert losses[-1] < losses[0]
    assert [name for name, weight in trainer.objective.named_parameters() if weight.grad is None] == []


@pytest.mark.parametrize(("setting", "notices"), [("model.motion=true", True), ("model.motion=false", False)])
def test_only_a_model_with_motion_notices_that_time_runs_backwards(tmp_path, setting, notices):
    data = labelled_data(tmp_path, setting)
    batch = {name: torch.from_numpy(values)[None] for name, values in next(data.held_out(0, 1)).items()}
    backwards = batch | {"tracks": batch["tracks"].flip(2) * torch.tensor([1] * 2 + [-1] * 7 + [1] * 8)}
    model = data.objective().model
    assert (
        torch.allclose(model.describe(batch).descriptors, model.describe(backwards).descriptors, atol=1e-5) != notices
    )


def test_training_on_the_simulator_lowers_the_loss_and_reaches_every_weight():
    data = simulated_data("train.learning_rate=0.01")
    trainer, batch = trainer_of(data, 30), list(data.held_out(0, 1))
    losses = [trainer.step(batch)["loss"] for _ in range(30)]
    assert losses[-1] < 0.7 * losses[0]
    assert [name for name, weight in trainer.objective.named_parameters() if not weight.grad.any()] == []


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
@pytest.mark.parametrize("labelled", [True, False])
def test_mixed_precision_gives_nearly_the_same_losses(tmp_path, device, precision, labelled):
    curves = []
    for setting in (f"train.precision={precision}", "train.precision=float32"):
        data = labelled_data(tmp_path, setting) if labelled else simulated_data(setting)
        trainer, batch = trainer_of(data, 50, lambda objective: objective.to(device)), list(data.held_out(0, 2))
        curves.append([trainer.step(batch)["loss"] for _ in range(2)])
    assert curves[0] == pytest.approx(curves[1], rel=0.05)
    assert curves[0] != curves[1]


def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(tmp_path):
    data = labelled_data(tmp_path)
    batches = list(islice(data.batches(map(data.example, count()), 2, None), 6))
    unbroken, resumed = trainer_of(data, 6), trainer_of(data, 6)
    for batch in batches[:3]:
        unbroken.step(batch)
    file = ModelFile.of("last", dump_model(unbroken.objective.model, {"encoder": "any"}, unbroken.state()))
    resumed.objective.model.load_state_dict(load_model(file).state_dict())
    resumed.resume(load_optimiser(file), 3)
    for batch in batches[3:]:
        assert unbroken.step(batch) == resumed.step(batch)
    torch.testing.assert_close(unbroken.objective.state_dict(), resumed.objective.state_dict(), atol=0, rtol=0)


def test_a_model_can_start_from_the_starter_but_not_from_one_of_another_encoder(tmp_path):
    data = labelled_data(tmp_path)
    settings = Overrides(assignments=["train.start=starter", "model.grounding=single_head"]).over()
    model, starter = replace(data, settings=settings).objective().model, load_model(ModelFile.at("starter"))
    start_from(model, starting_point(settings))
    for part in ("mfa", "text"):
        torch.testing.assert_close(getattr(model, part).state_dict(), getattr(starter, part).state_dict())
    (tmp_path / "other").write_bytes(dump_model(model, {"encoder": "open_clip RN50 openai"}))
    with pytest.raises(UsageError, match=r"open_clip RN50 openai.*siglip google/"):
        starting_point(Overrides(assignments=[f"train.start={tmp_path}/other"]).over())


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
