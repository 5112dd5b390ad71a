"""Sequences in the MOTChallenge layout: a folder each, with `seqinfo.ini`, the frames, and `gt/gt.txt`."""

import configparser
import posixpath
from dataclasses import dataclass

import numpy as np

from tcam.errors import UsageError
from tcam.io.storage import exists, locate
from tcam.io.text import read_text

INFO = "seqinfo.ini"
TRUTH = "gt/gt.txt"
_DEFAULTS = [1.0, -1.0, -1.0]  # for the columns after the box: whether it counts, its class and its visibility


@dataclass(frozen=True)
class MotSequence:
    name: str
    frames: str  # the folder of pictures
    fps: float
    truth: np.ndarray  # (boxes, 9), in the columns of the file


def read_sequences(root: str, split: str | None = None) -> list[MotSequence]:
    """Reads the sequences in `root`, which is a sequence, a folder of them, or has such a folder for each split."""
    if split or exists(f"{root}/train"):
        root = f"{root}/{split or 'train'}"  # the only one whose truth is public
    filesystem, path = locate(root)
    entries = filesystem.ls(path, detail=False) if exists(root) else []
    names = sorted(posixpath.basename(entry) for entry in entries)
    folders = [root]
    if INFO not in names:
        folders = [f"{root}/{name}" for name in names if exists(f"{root}/{name}/{INFO}")]
    if not folders:
        raise UsageError(f"{root} has no MOTChallenge sequence, which is a folder with {INFO}, img1/ and {TRUTH}.")
    return [_sequence(folder) for folder in folders]


def _sequence(folder: str) -> MotSequence:
    parser = configparser.ConfigParser(interpolation=None)
    try:
        parser.read_string(read_text(f"{folder}/{INFO}").replace("\r", "\n"))
        fps = parser.getfloat("Sequence", "frameRate")
    except (configparser.Error, ValueError) as error:
        raise UsageError(f"{folder}/{INFO} needs a line such as frameRate=25 under [Sequence].") from error
    if not exists(f"{folder}/{TRUTH}"):
        raise UsageError(f"{folder} has no {TRUTH} to be scored against.")
    frames = f"{folder}/{parser.get('Sequence', 'imDir', fallback='img1')}"
    return MotSequence(posixpath.basename(folder), frames, fps, _read_truth(f"{folder}/{TRUTH}"))


def _read_truth(uri: str) -> np.ndarray:
    rows = []
    seen = set()
    for number, raw_line in enumerate(read_text(uri).splitlines(), 1):
        line = raw_line.replace('"', "").strip().rstrip(",; ")
        if not line:
            continue
        row = _numbers_in(line)
        if not 6 <= len(row) <= 10 or not np.isfinite(row).all() or row[0] < 1 or row[1] < 0:
            raise UsageError(f"{uri}, line {number}, should be frame,id,left,top,width,height, with frames from 1.")
        frame, object_id = row[:2]
        if (frame, object_id) in seen:
            raise UsageError(f"{uri}, line {number}, gives object {object_id:g} a second box on frame {frame:g}.")
        seen.add((frame, object_id))
        if len(row) == 10:
            row = row[:7]  # MOT15 ends with a place in the world, and has no class or visibility
        rows.append(row + _DEFAULTS[len(row) - 6 :])
    if not rows:
        raise UsageError(f"{uri} has no box.")
    return np.array(rows)


def _numbers_in(line: str) -> list[float]:
    """Splits a line at semicolons, commas or spaces. Returns nothing if any cell is not a number."""
    if ";" in line:
        cells = line.split(";")
    elif "," in line:
        cells = line.split(",")
    else:
        cells = line.split()
    try:
        return [float(cell) for cell in cells]
    except ValueError:
        return []
