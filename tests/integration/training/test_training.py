"""Training without Ray, on clips whose tracks are known and with synthetic embeddings."""

from dataclasses import replace
from itertools import count, islice

import numpy as np
import pytest
import torch

from tcam.config.presets import Overrides
from tcam.datasets.labels import ReferringExpression, Tube
from tcam.errors import UsageError
from tcam.evaluation.paper import TABLES
from tcam.models.motion.header import ModelFile
from tcam.stages.model_files import dump_model, load_model, load_optimiser
from tcam.training.labelled import held_out_videos
from tcam.training.preparation import UNKNOWN
from tcam.training.trainer import start_from, starting_point

from support.labelled import box_at
from support.served import DEVICES
from support.training import TEXTS, labelled_data, simulated_data, trainer_of

ABLATIONS = sorted({row.training for table in TABLES.values() for row in table.rows if row.training})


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
