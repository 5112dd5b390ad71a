"""HOTA, IDF1 and MOTA, as TrackEval computes them."""

import tempfile
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from tcam.datasets.mot import MotSequence
from tcam.errors import TcamError, UsageError

FIGURES = ("HOTA", "DetA", "AssA", "IDF1", "MOTA")
LAST_CLASS = 13  # of MOT16 and its successors


def require_trackeval() -> None:
    if not find_spec("trackeval"):  # its own requirements would put a second OpenCV over ours
        raise TcamError("Scoring tracks needs TrackEval. Run `pip install --no-deps trackeval`.")


def score_tracks(found: Sequence[tuple[MotSequence, int, str]], pedestrians: bool) -> dict[str, Any]:
    """Takes each sequence with its number of frames and a tracker's lines. The figures go from 0 to 100.

    With `pedestrians`, true boxes of other classes are left out by the benchmark's rules.
    """
    from trackeval.metrics import CLEAR, HOTA, Identity

    metrics, quiet = [HOTA()], {"PRINT_CONFIG": False}
    metrics += [Identity(dict(quiet)), CLEAR(dict(quiet))]
    data = {sequence.name: _prepared(sequence, frames, lines, pedestrians) for sequence, frames, lines in found}
    results = [{name: metric.eval_sequence(each) for name, each in data.items()} for metric in metrics]
    rows = [
        {"sequence": name, "objects": each["num_gt_ids"], "entities": each["num_tracker_ids"]}
        | _figures([result[name] for result in results])
        for name, each in data.items()
    ]
    combined = [metric.combine_sequences(result) for metric, result in zip(metrics, results, strict=True)]
    return {"sequences": rows} | _figures(combined)


def _figures(results: list[dict[str, Any]]) -> dict[str, float]:
    values = {name: value for result in results for name, value in result.items()}
    return {name: 100 * float(np.mean(values[name])) for name in FIGURES}


def _prepared(sequence: MotSequence, frames: int, lines: str, pedestrians: bool) -> dict[str, Any]:
    from trackeval.datasets import MotChallenge2DBox

    if (last := sequence.truth[:, 0].max()) > frames:
        raise UsageError(f"{sequence.name} has {frames} frames, but frame {last:g} is labelled.")
    has_classes = np.isin(sequence.truth[:, 7], range(1, LAST_CLASS + 1)).all()
    with tempfile.TemporaryDirectory(prefix="tcam-") as folder:
        (found := Path(folder, "tcam")).mkdir()
        (found / "sequence.txt").write_text(lines)
        np.savetxt(Path(folder, "truth.txt"), sequence.truth, "%.10g", ",")
        config = {"GT_FOLDER": folder, "GT_LOC_FORMAT": "{gt_folder}/truth.txt", "SEQ_INFO": {"sequence": frames}}
        config |= {"TRACKERS_FOLDER": folder, "TRACKERS_TO_EVAL": ["tcam"], "TRACKER_SUB_FOLDER": ""}
        benchmark = "MOT20" if sequence.name.startswith("MOT20") else "MOT17" if has_classes else "MOT15"
        options = {"BENCHMARK": benchmark if pedestrians else "MOT15", "SKIP_SPLIT_FOL": True, "PRINT_CONFIG": False}
        reader = MotChallenge2DBox(config | options)
        return reader.get_preprocessed_seq_data(reader.get_raw_seq_data("tcam", "sequence"), "pedestrian")
