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

    metrics = [HOTA(), Identity({"PRINT_CONFIG": False}), CLEAR({"PRINT_CONFIG": False})]
    prepared = {sequence.name: _prepared(sequence, frames, lines, pedestrians) for sequence, frames, lines in found}
    results = []  # for each metric, by the sequence's name
    for metric in metrics:
        results.append({name: metric.eval_sequence(data) for name, data in prepared.items()})

    rows = []
    for name, data in prepared.items():
        counts = {"sequence": name, "objects": data["num_gt_ids"], "entities": data["num_tracker_ids"]}
        rows.append(counts | _figures([result[name] for result in results]))
    combined = [metric.combine_sequences(result) for metric, result in zip(metrics, results, strict=True)]
    return {"sequences": rows} | _figures(combined)


def _figures(results: list[dict[str, Any]]) -> dict[str, float]:
    values: dict[str, Any] = {}
    for result in results:
        values |= result
    return {name: 100 * float(np.mean(values[name])) for name in FIGURES}


def _prepared(sequence: MotSequence, frames: int, lines: str, pedestrians: bool) -> dict[str, Any]:
    """Returns the truth and the tracker's lines as TrackEval's metrics take them. Its reader only reads files."""
    from trackeval.datasets import MotChallenge2DBox

    last_frame = sequence.truth[:, 0].max()
    if last_frame > frames:
        raise UsageError(f"{sequence.name} has {frames} frames, but frame {last_frame:g} is labelled.")
    with tempfile.TemporaryDirectory(prefix="tcam-") as folder:
        tracker_folder = Path(folder, "tcam")
        tracker_folder.mkdir()
        (tracker_folder / "sequence.txt").write_text(lines)
        np.savetxt(Path(folder, "truth.txt"), sequence.truth, "%.10g", ",")
        config = {
            "GT_FOLDER": folder,
            "GT_LOC_FORMAT": "{gt_folder}/truth.txt",
            "SEQ_INFO": {"sequence": frames},
            "TRACKERS_FOLDER": folder,
            "TRACKERS_TO_EVAL": ["tcam"],
            "TRACKER_SUB_FOLDER": "",
            "BENCHMARK": _benchmark(sequence, pedestrians),
            "SKIP_SPLIT_FOL": True,
            "PRINT_CONFIG": False,
        }
        reader = MotChallenge2DBox(config)
        raw = reader.get_raw_seq_data("tcam", "sequence")
        return reader.get_preprocessed_seq_data(raw, "pedestrian")


def _benchmark(sequence: MotSequence, pedestrians: bool) -> str:
    """Returns the benchmark whose rules apply. Those of MOT15 ignore the classes of the true boxes."""
    if not pedestrians:
        return "MOT15"
    if sequence.name.startswith("MOT20"):
        return "MOT20"
    has_classes = np.isin(sequence.truth[:, 7], range(1, LAST_CLASS + 1)).all()
    return "MOT17" if has_classes else "MOT15"
