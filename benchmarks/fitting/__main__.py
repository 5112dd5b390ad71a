"""`python -m benchmarks.fitting DATA WORK`, where WORK is the folder that the scoreboard has filled."""

import argparse
from itertools import chain
from pathlib import Path
from typing import cast

import pandas as pd

from benchmarks.fitting.labelled import real_shots
from benchmarks.fitting.links import link_examples
from benchmarks.fitting.movement import movement_examples
from benchmarks.fitting.regression import errors, fit, unseen_logits
from benchmarks.fitting.simulated import simulated_shots
from benchmarks.scoreboard.clips import SETS_WITH_BOXES
from tcam.models.motion.header import STARTER, ModelFile
from tcam.models.motion.network import MotionModel
from tcam.stages.model_files import load_model
from tcam.tracking import matching, movement
from tcam.tracking.segmenter import MotionSegmenter

SIMULATED_CLIPS = 200


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.fitting", description="Fits the tracker's weights.")
    parser.add_argument("data", type=Path, help="the folder with tracking/, targets/, davis/ and scenes/")
    parser.add_argument("work", type=Path, help="the scoreboard's folder, with the development part extracted")
    options = parser.parse_args()

    segmenter = MotionSegmenter(cast(MotionModel, load_model(ModelFile.at(STARTER))))
    real = (real_shots(options.data, options.work, set_name, segmenter) for set_name in SETS_WITH_BOXES)
    links = []
    movements = []
    for labelled in chain(*real, simulated_shots(SIMULATED_CLIPS, segmenter)):
        links.append(link_examples(labelled, segmenter))
        movements.append(movement_examples(labelled, segmenter))

    report("LINK_WEIGHTS, in tcam/tracking/matching.py", links, matching.LINK_WEIGHTS)
    report("WEIGHTS, in tcam/tracking/movement.py", movements, movement.WEIGHTS)


def report(title: str, parts: list[pd.DataFrame], shipped: dict[str, float]) -> None:
    examples = pd.concat([part for part in parts if len(part)], ignore_index=True).astype({"is_true": bool})
    names = list(shipped)
    print(f"\n{title}\nfitted:  {fit(examples, names)[names].round(1).to_dict()}\nshipped: {shipped}")
    print(f"On scenes that a fit has not seen:\n{errors(examples, unseen_logits(examples, names)).round(3)}")


if __name__ == "__main__":
    main()
