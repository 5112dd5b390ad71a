"""The manual's plug-in, from its entry point to a named object."""

import re
import shutil

import pytest

import tcam

from support.commands import tcam_json
from support.plugins import install_detector
from support.processes import ROOT
from support.served import DOWNLOADS

pytestmark = [pytest.mark.needs("SigLIP"), pytest.mark.needs("DETR")]


def test_the_example_indexes_a_video_and_the_index_outlives_the_plug_in(real_data, tmp_path, monkeypatch):
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs/detectors.md").read_text(), re.DOTALL)[1]
    install_detector(tmp_path, monkeypatch, code)
    weights = DOWNLOADS["DETR"]()
    options = ["--set=detector=mine", f"--set=detector_weights={weights}"]
    assert tcam_json("index", real_data / "scenes/videos/short_17.mp4", tmp_path / "index", *options)["ok"] == 1

    shutil.rmtree(tmp_path / "site-packages")
    assert tcam_json("annotate", tmp_path / "index", "--force")["annotated"] == 1
    index = tcam.open_index(tmp_path / "index")
    assert index.table("videos").detector.tolist() == [f"mine {weights}"]
    assert "car" in set(index.table("detections").label)
    assert index.table("entities").query("carried_by.isna()").label.tolist() == ["car"]
