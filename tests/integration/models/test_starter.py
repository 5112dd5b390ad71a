"""The shipped model on the simulator. It needs no download, but takes too long for a unit test."""

from tcam.config.settings import Settings, TrainSettings
from tcam.models.motion.header import ModelFile
from tcam.stages.model_files import load_model
from tcam.training.simulated import SimulatedData
from tcam.training.simulated_objective import SimulatedObjective
from tcam.training.trainer import Trainer


def test_the_starter_has_learnt_todays_simulator():
    starter = load_model(ModelFile.at("starter"))
    data = SimulatedData(Settings(train=TrainSettings(seed=11, validation_clips=40)))
    trainer = Trainer(SimulatedObjective(starter, TrainSettings()), TrainSettings(), 1)
    [(scores, _)] = trainer.validate([list(data.held_out(0, 1))])
    assert min(scores["moving_iou"], scores["words_iou"]) > 0.6
    assert scores["grounding_iou"] > 0.5
