"""The manual's plug-in, from its entry point to a count."""

import re
import shutil

import pytest

import tcam
from tcam.datasets.drawn import FPS, Sprite, car, film
from tcam.video.writing import write_mp4

from support.commands import tcam_json
from support.plugins import install_detector
from support.processes import ROOT
from support.served import DOWNLOADS

pytestmark = [pytest.mark.needs("SigLIP"), pytest.mark.needs("DETR")]


def test_the_example_indexes_a_video_and_the_index_outlives_the_plug_in(tmp_path, monkeypatch):
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs/detectors.md").read_text(), re.DOTALL)[1]
    install_detector(tmp_path, monkeypatch, code)
    write_mp4(tmp_path / "car.mp4", film([Sprite(car(), lambda t: (150 + 100 * t, 210))], 2), FPS)
    weights = DOWNLOADS["DETR"]()
    options = ["--set=detector=mine", f"--set=detector_weights={weights}"]
    assert tcam_json("index", tmp_path / "car.mp4", tmp_path / "index", *options)["ok"] == 1

    shutil.rmtree(tmp_path / "site-packages")
    assert tcam_json("annotate", tmp_path / "index", "--force")["annotated"] == 1
    index = tcam.open_index(tmp_path / "index")
    assert index.table("videos").detector.tolist() == [f"mine {weights}"]
    assert "car" in set(index.table("detections").label)
    [crossing] = index.count(lines={"middle": [0.5, 0, 0.5, 1]}, events=True).itertuples()
    assert (crossing.label, crossing.time_s) == ("car", pytest.approx(0.9, abs=0.15))
