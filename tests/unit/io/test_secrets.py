"""Credentials stay out of what is stored, and a file of weights runs no code."""

from pathlib import Path

import pytest
import torch

from tcam.archive.listing import list_archive
from tcam.config.settings import Settings
from tcam.encoders.open_clip import OpenClip
from tcam.errors import TcamError, UsageError
from tcam.io.credentials import redacted
from tcam.io.storage import absolute
from tcam.models.header import ModelFile
from tcam.points import TRACKERS


@pytest.mark.parametrize(
    "url",
    [
        "s3://me:hunter2@bucket/a.mp4",
        "s3://me:a/hunter2+b@bucket/a.mp4",
        "https://127.0.0.1/a.mp4?X-Amz-Signature=hunter2&X-Amz-Expires=60",
        "https://127.0.0.1/a.mp4?sv=1&sig=hunter2",
    ],
)
def test_a_list_with_credentials_is_refused_without_showing_them(tmp_path, url):
    (tmp_path / "list.txt").write_text(url)
    with pytest.raises(UsageError, match="holds credentials") as refusal:
        list_archive(str(tmp_path / "list.txt"))
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("url", ["s3://bucket/12:30 me@gate.mp4", "http://127.0.0.1:9000/a@b.mp4", "s3://b/what?.mp4"])
def test_an_odd_name_is_no_credential(url):
    assert absolute(url) == redacted(url) == url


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
