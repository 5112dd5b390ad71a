"""Labelled actions: a folder of clips for each, or a CSV file of spans."""

import math
import re
from dataclasses import dataclass

from tcam.archive.listing import list_archive, named_video
from tcam.datasets.catalogue import TABLES_FOLDER
from tcam.datasets.labels import refusal
from tcam.errors import UsageError
from tcam.io.spreadsheet import Sheet, read_number
from tcam.io.storage import exists, is_folder, listed_location
from tcam.text.sentences import tidy

SPANS = "spans.csv"
TIMES = ("start_s", "end_s")
MAX_ACTIONS = 1000


@dataclass(frozen=True, order=True)
class LabelledSpan:
    uri: str
    label: str
    start_s: float = 0.0
    end_s: float = math.inf


def read_spans(root: str, split: str) -> list[LabelledSpan]:
    """Returns the labelled spans, sorted. If `root` has no folder or CSV file for each split, all of it is read."""
    spans = _find_spans(root, split)
    count = len({span.label for span in spans})
    if not 0 < count <= MAX_ACTIONS:
        raise UsageError(f"{root} has {count:,} actions. A data set holds from 1 to {MAX_ACTIONS:,}.")
    return sorted(set(spans))


def _find_spans(root: str, split: str) -> list[LabelledSpan]:
    if not is_folder(root):
        return _from_sheet(root)
    for name in (f"{split}.csv", SPANS):
        if exists(f"{root}/{name}"):
            return _from_sheet(f"{root}/{name}")
    if exists(f"{root}/{split}"):
        return read_spans(f"{root}/{split}", split)
    for other in ("train", "test", "train.csv", "test.csv"):
        if exists(f"{root}/{other}"):
            raise UsageError(f"{root} has {other}, but no split {split!r}. Name another with --split.")
    return _from_folders(root)


def _label(name: str) -> str:
    """Turns a folder's spelling, such as "kick_ball" or "KickBall", into plain words."""
    return tidy(re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", name))


def _from_folders(root: str) -> list[LabelledSpan]:
    videos = list_archive(root, index=f"{root}/{TABLES_FOLDER}").videos
    loose = [video.path for video in videos if "/" not in video.path]
    if loose:
        raise UsageError(
            f"{root}/{loose[0]} is in no action's folder. Put it in one, such as waving/, or label it in {SPANS}."
        )
    return [LabelledSpan(video.uri, _label(video.path.partition("/")[0])) for video in videos]


def _from_sheet(uri: str) -> list[LabelledSpan]:
    sheet = Sheet.at(uri, ["video"], ("action", *TIMES))
    columns = sheet.columns(("video", "action", *TIMES, "start", "end"))
    if "action" not in columns or "start" in columns or "end" in columns:
        raise UsageError(f"{uri} needs the columns video and action, and for spans start_s and end_s, in seconds.")
    folder = uri.rpartition("/")[0]
    spans = [_read_span(place, cells, folder) for place, cells in sheet.records()]

    problems = []
    for video_uri in sorted({span.uri for span in spans}):
        if named_video(uri, video_uri).problem:
            problems.append(f"the video {video_uri} is missing")
    if problems:
        raise refusal(uri, problems)
    return spans


def _read_span(place: str, cells: dict[str, str], folder: str) -> LabelledSpan:
    """Reads one row of a sheet in `folder`. A row with no times labels its whole video."""
    if not cells["video"]:
        raise UsageError(f"{place}, has no video.")
    label = _label(cells["action"])
    if not label:
        raise UsageError(f"{place}, has no action.")
    times_s = {}
    if any(cells.get(name) for name in TIMES):
        times_s = {name: read_number(place, cells, name) for name in TIMES}
    span = LabelledSpan(listed_location(cells["video"], folder), label, **times_s)
    if not 0 <= span.start_s < span.end_s:
        raise UsageError(f"{place}: start_s has to be 0 or more, and end_s above it.")
    return span
