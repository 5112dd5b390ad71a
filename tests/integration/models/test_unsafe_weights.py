"""A file of weights runs no code, whichever model's library reads it."""

from pathlib import Path

import pytest
import torch

from tcam.config.settings import Settings
from tcam.errors import TcamError
from tcam.models.encoders.open_clip import OpenClip
from tcam.models.motion.header import ModelFile
from tcam.models.points import TRACKERS


class Marker:
    """Makes a file if it is ever unpickled in full."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def cotracker(file):
    pytest.importorskip("cotracker")
    return TRACKERS["cotracker3"](Settings(tracker="cotracker3", tracker_weights=str(file)), "cpu").predictor


LOADERS = {
    "model": lambda file: ModelFile.at(str(file)).header,
    "open_clip": lambda file: OpenClip("ViT-B-32", str(file), "cpu").encode_texts(["a dog"]),
    "cotracker3": cotracker,
}


@pytest.mark.parametrize("load", LOADERS.values(), ids=LOADERS)
def test_weights_that_hold_code_are_refused(tmp_path, load):
    torch.save({"weight": Marker(tmp_path / "ran")}, file := tmp_path / "weights.pth")
    with pytest.raises(TcamError):
        load(file)
    assert not (tmp_path / "ran").exists()
