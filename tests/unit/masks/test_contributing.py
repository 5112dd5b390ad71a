"""The worked example of CONTRIBUTING.md."""

import re
from textwrap import dedent

import numpy as np

from tcam.index.clips import read_clips
from tcam.index.reader import Index

from support.processes import ROOT
from support.stored import STORED


def test_the_example_refiner_fills_a_dent_and_leaves_a_thin_corner():
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "CONTRIBUTING.md").read_text(), re.DOTALL)
    exec(dedent(code), example := {"__name__": __name__})
    index = Index(str(STORED / "index"))
    clip = next(read_clips(index.file_of, next(row for row in index.videos() if row["status"] == "ok")))
    square = np.pad(np.ones((20, 20), np.uint8), 5)
    dented, corner = square.copy(), square.copy()
    dented[10:15, 15:], corner[7:, 7:] = 0, 0
    regions = example["HullMasks"]().for_video({"uri": "v.mp4"})(clip, {0: dented, 1: corner}, {})
    assert np.array_equal([region.decode() for region in regions.values()], [square, corner])
    assert regions[0].columns()["mask_source"] == "hull"
